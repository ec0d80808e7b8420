// The participant's screen, drawn from their browser's views by the task's own code.

import { createMirror } from "../task/render.js";
import { BASE, show } from "./dom.js";

/** @import { Row } from "./types.js" */

export class Mirror {
  /** @type {ReturnType<typeof createMirror> | undefined} */
  #stage;
  /** @type {any} */
  #view;
  #isAsked = false;
  #hasEnded = false;
  #isHidden = false;
  #cover = "";
  #screen;
  #note;
  #session;

  /**
   * @param {HTMLElement} element
   * @param {number} session
   */
  constructor(element, session) {
    [this.#screen, this.#note] = /** @type {HTMLElement[]} */ ([...element.children]);
    this.#session = session;
  }

  /** @param {any} view */
  show(view) {
    this.#view = view;
    this.#stage?.show(view);
    show(this.#note, this.#cover);
  }

  /**
   * Cover the screen whenever it would be out of date.
   * @param {Row} row
   */
  follow(row) {
    if (!this.#isAsked) this.#load();
    if (this.#isHidden) return;
    this.#cover = row.state !== "ended" && !row.online ? "Offline: there is nothing to mirror" : "";
    if (row.state === "stopping") this.#cover = "The stop has not reached them yet";
    if (row.state !== "ended") {
      show(this.#note, this.#cover || (this.#view ? "" : "Waiting for their screen…"));
    } else if (!this.#hasEnded) {
      this.#hasEnded = true;
      show(this.#note, "The session has ended");
    }
  }

  async #load() {
    this.#isAsked = true;
    const response = await fetch(`${BASE}/sessions/${this.#session}/stage`).catch(() => null);
    this.#isAsked = Boolean(response?.ok);
    if (!response?.ok) return;
    const { setup, pictures, hidden } = await response.json();
    this.#isHidden = Boolean(hidden);
    if (hidden) return show(this.#note, "Hidden: their screen would give their condition away");
    this.#stage = createMirror(this.#screen, setup);
    const redraw = () => this.#view && this.#stage?.show(this.#view);
    redraw();
    this.#stage.prepare(pictures).then(redraw);
  }
}
