/** A tablet's response buttons. They lie outside the stage, so they stay as its views change. */

import { el } from "./dom.js";

/** @import { Answers, Pressed, Setup } from "./views.js" */

/** What the buttons that stand for these keys are called. @param {string[]} keys */
export const buttonLabels = (keys) => keys.map((_, index) => `${index + 1}`);

export class Pad {
  element = el("section", { className: "pad" });
  /** @type {Answers | undefined} */
  #answers;

  /**
   * @param {HTMLElement} stage the element that it goes below
   * @param {Setup} setup
   * @param {Answers} [answers] without it, there are no buttons
   */
  show(stage, { keys, texts }, answers) {
    if (answers === this.#answers) return;
    this.#answers = answers;
    if (!answers) return this.element.remove();
    // A word or a shape on the go/no-go button would be a second stimulus.
    const labels = answers === "space" ? [""] : buttonLabels(keys);
    this.element.ariaLabel = texts["touch.pad"];
    this.element.replaceChildren(
      ...labels.map((label, index) => {
        const ariaLabel = label || texts["touch.shape_go"];
        const button = el("button", { type: "button", tabIndex: -1, ariaLabel }, label);
        button.dataset.action = `${index + 1}`;
        return button;
      }),
    );
    stage.after(this.element);
  }

  /** @param {Pressed} [pressed] */
  mark(pressed) {
    const action = pressed === "space" ? 1 : pressed;
    for (const [index, button] of [...this.element.children].entries()) {
      button.classList.toggle("pressed", index + 1 === action);
    }
  }
}
