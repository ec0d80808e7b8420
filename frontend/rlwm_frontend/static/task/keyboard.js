/** Key presses that are meant for the task: fresh ones, outside the help panel and dialogs. */

/** Some remote desktops give no physical key. @param {KeyboardEvent} event */
export const codeOf = (event) => event.code || event.key;

/** @param {KeyboardEvent} event */
export const isSpaceOrEnter = (event) =>
  event.code === "Space" || [" ", "Enter"].includes(event.key);

/** @param {KeyboardEvent} event */
export const writesCharacter = ({ key }) =>
  [...key].length === 1 || key === "Process" || key === "Dead";

/** Tab leads to Help, and the others belong to the browser. @param {KeyboardEvent} event */
export const isAnyKey = ({ key }) => !/^(Tab|Escape|F\d+)$/.test(key);

export class Keyboard {
  /**
   * Not every system marks its repeats, so the keys that are down are kept too.
   * @type {Set<string>}
   */
  #down = new Set();
  /** @type {Set<(event: KeyboardEvent) => void>} */
  #listeners = new Set();

  constructor() {
    addEventListener("keydown", (event) => this.#pressed(event));
    addEventListener("keyup", (event) => this.#down.delete(codeOf(event)));
    // A key that comes up during either of these may send no event.
    for (const type of ["blur", "fullscreenchange"])
      addEventListener(type, () => this.#down.clear());
  }

  /** @type {(listener: (event: KeyboardEvent) => void, signal: AbortSignal) => void} */
  listen(listener, signal) {
    this.#listeners.add(listener);
    signal.addEventListener("abort", () => this.#listeners.delete(listener));
  }

  /** @param {KeyboardEvent} event */
  #pressed(event) {
    // macOS sends no keyup for a key that was pressed with Command.
    if (event.metaKey) return;
    const isHeld = event.repeat || this.#down.has(codeOf(event));
    this.#down.add(codeOf(event));
    const target = event.target instanceof Element ? event.target : document.body;
    if (target.closest("input, textarea")) return;
    const isForControl = isSpaceOrEnter(event) && target.closest("button, a");
    // Held down, these would press the next page's button too.
    if (isHeld && isForControl) event.preventDefault();
    if (isForControl || target.closest(".help, dialog")) return;
    if ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph")) return;
    // Firefox opens its search on some characters.
    if (event.key?.length === 1 && target.closest(".in-trials")) event.preventDefault();
    if (!isHeld) for (const listener of [...this.#listeners]) listener(event);
  }
}
