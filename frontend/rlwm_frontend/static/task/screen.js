/** One scene's hold on the stage. Once its signal aborts, it can neither draw nor be answered. */

import { isSpaceOrEnter } from "./keyboard.js";
import { settle } from "./settle.js";
import { guardEnter, keepDraft } from "./typing.js";
import { BLANK } from "./views.js";
import { waitFor } from "./waiting.js";

/** @import { Answers, PageView, Pressed, View } from "./views.js" */
/** @typedef {{button: string, fields: Record<string, string>}} Answer */

// A wait that is over sooner is not worth a page.
const SHORT_WAIT_MS = 400;

export class Screen {
  /** @type {View} */
  #view = BLANK;
  /** What the present step's trials are answered with. @type {Answers | undefined} */
  answers;
  #app;

  /**
   * @param {import("./main.js").App} app
   * @param {AbortSignal} signal
   */
  constructor(app, signal) {
    this.#app = app;
    this.signal = signal;
    this.keyboard = app.keyboard;
    this.touches = app.touches;
  }

  get isTouch() {
    return this.#app.stage.setup.device === "touch";
  }

  /** @param {View} view */
  show(view) {
    this.signal.throwIfAborted();
    const pad = view.kind === "page" ? view.pad : this.answers;
    this.#view = this.isTouch ? { ...view, device: "touch", pad } : view;
    this.#app.stage.show(this.#view);
    this.#app.sync.mirror(this.#view);
    if (view.kind !== "page") return;
    this.#app.stage.element.scrollTop = 0;
    this.#app.bar.setInTrials(false);
  }

  /**
   * Adds to the view without drawing it again. Only a tablet and the mirror show a press.
   * @param {{pressed?: Pressed, hint?: Answers}} surroundings
   */
  add(surroundings) {
    this.#view = { ...this.#view, ...surroundings };
    this.#app.stage.surround(this.#view);
    this.#app.sync.mirror(this.#view);
  }

  enterTrials() {
    this.signal.throwIfAborted();
    this.#app.bar.setInTrials(true);
  }

  /**
   * Shows a page until one of its buttons is pressed.
   * @param {PageView} view
   * @param {() => boolean} [givesWay] ends a page that has no fields, with the button ""
   * @returns {Promise<Answer>}
   */
  ask(view, givesWay) {
    this.show(view);
    const form = /** @type {HTMLFormElement} */ (this.#app.stage.element.firstElementChild);
    const main = form.querySelector("button");
    if (form.classList.contains("decision")) settle(form);
    keepDraft(form, JSON.stringify([view.page, view.label, view.values]), this.#app.store);
    guardEnter(form);
    // The second click of a double click was meant for the page before.
    form.onclick = ({ detail, target }) => detail < 2 || !(target instanceof HTMLButtonElement);
    return waitFor(this.signal, (resolve, during) => {
      // This stays after the answer, so that a second click cannot load another page.
      form.onsubmit = (event) => {
        event.preventDefault();
        const button = /** @type {HTMLButtonElement} */ (event.submitter).value;
        const entries = [...new FormData(form)].map(([name, value]) => [name, `${value}`.trim()]);
        resolve({ button, fields: Object.fromEntries(entries) });
      };
      this.keyboard.listen((event) => {
        if (!isSpaceOrEnter(event) || !form.classList.contains("simple")) return;
        event.preventDefault();
        form.requestSubmit(main);
      }, during);
      if (!givesWay || form.querySelector("input, textarea")) return;
      this.#app.changes.follow(() => givesWay() && resolve({ button: "", fields: {} }), during);
    });
  }

  /**
   * Shows a page while `work` goes on, unless that is over at once.
   * @param {PageView} view
   * @param {Promise<unknown>} work
   */
  async during(view, work) {
    const timer = setTimeout(() => this.signal.aborted || this.show(view), SHORT_WAIT_MS);
    this.#app.stage.element.querySelector("form")?.setAttribute("inert", "");
    await work.finally(() => clearTimeout(timer));
    this.signal.throwIfAborted();
  }

  /** @type {(view: PageView, condition: () => unknown) => Promise<void>} */
  until(view, condition) {
    return this.during(view, this.#app.changes.until(condition, this.signal));
  }

  /** @type {(accepts: (event: KeyboardEvent) => boolean) => Promise<KeyboardEvent>} */
  key(accepts) {
    return waitFor(this.signal, (resolve, during) =>
      this.keyboard.listen((event) => accepts(event) && resolve(event), during),
    );
  }

  /** Waits for one of a tablet's buttons. @param {(action: number) => boolean} accepts */
  button(accepts) {
    return waitFor(this.signal, (resolve, during) =>
      this.touches.listen(({ action }) => accepts(action) && resolve(action), during),
    );
  }
}
