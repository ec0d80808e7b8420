// The experimenter's side of the chat.

import { el } from "../task/dom.js";
import { show } from "./dom.js";
import { delivery } from "./words.js";

/** @import { Entry, Row } from "./types.js" */

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });

export class Chat {
  #log;
  #lastNote;
  /** Tells the server which of their messages a reply answers. @type {HTMLInputElement} */
  #read;
  #onScreen = new IntersectionObserver((entries) => this.#noteRead(entries));
  /** What is said under each of our messages, by its id. @type {Map<number, HTMLElement>} */
  #deliveries = new Map();
  /** @param {Record<string, any>} parts */
  constructor({ chat, say, "last-note": lastNote }) {
    this.#log = chat;
    this.#lastNote = lastNote;
    this.#read = say.elements.read;
    /** @type {HTMLInputElement} */
    this.field = say.elements.text;
  }

  /**
   * @param {Row | null} row none before they begin
   * @param {Entry[]} entries
   * @param {boolean} afresh
   */
  add(row, entries, afresh) {
    if (afresh) this.#log.replaceChildren();
    const lines = entries.filter((entry) => entry.group === "chat");
    for (const { id, author, time, text } of lines) {
      const who = el("small", {}, `${author ?? "Participant"}, ${CLOCK.format(new Date(time))}`);
      if (author) this.#deliveries.set(id, el("small", { className: "delivery" }));
      const line = el(
        "p",
        { className: author ? "ours" : "" },
        who,
        text,
        this.#deliveries.get(id),
      );
      line.dataset.entry = String(id);
      this.#log.append(line);
      if (!author) this.#onScreen.observe(line);
    }
    for (const [id, element] of this.#deliveries) show(element, row ? delivery(row, id) : "");
    if (lines.length) this.#log.scrollTop = this.#log.scrollHeight;
    const note = entries.findLast((entry) => entry.group === "note");
    if (note && this.#lastNote) show(this.#lastNote, `Last note, by ${note.author}: ${note.text}`);
  }

  /** @param {IntersectionObserverEntry[]} entries */
  #noteRead(entries) {
    for (const { target, isIntersecting } of entries) {
      const id = Number(/** @type {HTMLElement} */ (target).dataset.entry);
      if (isIntersecting) this.#read.value = String(Math.max(Number(this.#read.value), id));
    }
  }
}
