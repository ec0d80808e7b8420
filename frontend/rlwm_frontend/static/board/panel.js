// One session's mirror, alerts, controls and chat: the board's drawer, and half the session view.

import { Chat } from "./chat.js";
import { compose } from "./composer.js";
import { fromTemplate, partsOf, show } from "./dom.js";
import { Feed } from "./feed.js";
import { Mirror } from "./mirror.js";
import { offer } from "./steady.js";
import * as words from "./words.js";

/** @import { Entry, Message, Row } from "./types.js" */
/**
 * @typedef {object} Listeners
 * @property {() => void} onGone the participant has been erased
 * @property {(isDown: boolean) => void} [onDown]
 * @property {(entries: Entry[], isFirst: boolean) => void} [onEntries] also before they begin
 * @property {(row: Row, message: Message, isFirst: boolean) => void} [onNews]
 */

const WATCH_MS = 2500;

export class Panel {
  /** @type {Row | null} */
  #row = null;
  /** @type {Map<string, {element: HTMLElement, parts: Record<string, any>}>} */
  #alerts = new Map();
  #askedAt = -Infinity;
  #root;
  #parts;
  #listeners;
  #chat;
  #feed;

  /**
   * @param {HTMLElement} root holds the parts of templates/board/parts.html
   * @param {Listeners} listeners
   */
  constructor(root, listeners) {
    const session = Number(root.dataset.session);
    this.#root = root;
    this.#parts = partsOf(root);
    this.#listeners = listeners;
    this.#chat = new Chat(this.#parts);
    this.messageField = this.#chat.field;
    this.mirror = new Mirror(this.#parts.mirror, session);
    wireDialogs(root);
    for (const form of root.querySelectorAll("form")) if (form.matches(".say")) compose(form);
    const onDown = listeners.onDown ?? (() => {});
    this.#feed = new Feed(`/sessions/${session}/socket`, this.#receive.bind(this), onDown);
  }

  close() {
    this.#feed.close();
  }

  /**
   * @param {Message} message
   * @param {boolean} isFirst
   */
  #receive(message, isFirst) {
    if (message.screen) return this.mirror.show(message.screen);
    if (message.gone?.length || (isFirst && this.#row && !message.rows)) {
      return this.#listeners.onGone();
    }
    this.#listeners.onEntries?.(message.entries ?? [], isFirst);
    if (!this.#row && !message.rows) return this.#chat.add(null, message.entries ?? [], isFirst);
    const row = /** @type {Row} */ ({ ...this.#row, ...message.rows?.[0] });
    if (isFirst || (row.online && !this.#row?.online)) this.#askedAt = -Infinity;
    this.#row = row;
    this.#watch(row);
    this.#drawControls(row);
    this.#drawAlerts(row);
    this.#chat.add(row, message.entries ?? [], isFirst);
    this.#listeners.onNews?.(row, message, isFirst);
  }

  /**
   * The server's beat calls this, so a mirror that cannot be seen soon costs nothing.
   * @param {Row} row
   */
  #watch(row) {
    this.mirror.follow(row);
    if (document.hidden || row.state === "ended") return;
    if (performance.now() - this.#askedAt < WATCH_MS) return;
    this.#askedAt = performance.now();
    this.#feed.send("watch");
  }

  /** @param {Row} row */
  #drawControls(row) {
    const { summary, release, pause, resume, stop, erase, identity, stated } = this.#parts;
    const isRunning = row.status === "running";
    const course = [row.steps[row.step], words.place(row), row.online === false && "Offline"];
    show(summary, row.state === "ended" ? row.badge.label : words.joined(...course));
    release.elements.step.value = row.step;
    // Each keeps its own place, so that a click meant for one never lands on another.
    release.querySelector("button").disabled = row.state !== "waiting";
    pause.querySelector("button").disabled = !isRunning || row.paused;
    resume.querySelector("button").disabled = !row.paused;
    for (const part of [release, pause, resume, stop, this.#parts.say, this.#parts["say-hint"]]) {
      offer(part, isRunning, this.#root);
    }
    show(erase, isRunning ? "Stop and erase…" : "Erase…");
    offer(identity, isRunning && row.asks_identity && !row.confirmed, this.#root);
    identity.querySelector("button").disabled = !row.stated;
    show(stated, row.stated ? words.joined(row.stated_name, row.stated_contact) : "Nothing yet");
  }

  /**
   * A new alert goes below the others, so that no button moves while it is being reached for.
   * @param {Row} row
   */
  #drawAlerts(row) {
    const open = words.openAlerts(row).filter(({ kind }) => kind !== "waiting_for_release");
    for (const [kind, { element }] of this.#alerts) {
      if (open.some((alert) => alert.kind === kind)) continue;
      offer(element, false, this.#root);
    }
    for (const alert of open) {
      if (this.#alerts.get(alert.kind)?.element.hidden) this.#forgetAlert(alert.kind);
      const { element, parts } = this.#alerts.get(alert.kind) ?? this.#addAlert(alert.kind);
      element.className = alert.needs_person ? alert.tone : "seen";
      show(parts.title, words.alertTitle(alert, row), `mark ${element.className}`);
      show(parts.about, words.aboutAlert(alert));
      show(parts.advice, alert.advice ?? "");
      show(parts.answers, alert.answers?.join("\n") ?? "");
      // A safety answer is not acknowledged. It stays until its follow-up is recorded.
      parts["follow-up"].hidden = alert.kind !== "answer_alert";
      offer(parts.acknowledge, alert.needs_person && parts["follow-up"].hidden, this.#root);
    }
  }

  /** @param {string} kind */
  #forgetAlert(kind) {
    this.#alerts.get(kind)?.element.remove();
    this.#alerts.delete(kind);
  }

  /** @param {string} kind */
  #addAlert(kind) {
    const element = fromTemplate(this.#parts["alert-template"]);
    /** @type {HTMLInputElement} */ (element.querySelector("input")).value = kind;
    const view = { element, parts: partsOf(element) };
    view.parts.acknowledge.hidden = kind === "answer_alert";
    this.#alerts.set(kind, view);
    this.#parts.alerts.append(element);
    return view;
  }
}

/** @param {HTMLElement} root */
function wireDialogs(root) {
  for (const dialog of root.querySelectorAll("dialog")) {
    const opener = root.querySelector(`[data-opens="${dialog.dataset.dialog}"]`);
    opener?.addEventListener("click", () => dialog.showModal());
    dialog.querySelector("[data-closes]")?.addEventListener("click", () => dialog.close());
    dialog.addEventListener("posted", () => dialog.close());
  }
}
