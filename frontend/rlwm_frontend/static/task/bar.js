/**
 * What surrounds the stage: whether answers are saved, the help panel with its chat, and
 * withdrawal.
 */

import { allowPinchZoom } from "./device.js";
import { el, prose, reminder } from "./dom.js";
import { limited, MAX_MESSAGE_CHARACTERS } from "./fields.js";
import { settle } from "./settle.js";
import { STEPS } from "./steps/index.js";
import { markRead, reportEvent } from "./store.js";
import { keepDraft } from "./typing.js";

// An upload that is over sooner is not worth a flicker.
const SLOW_UPLOAD_MS = 500;

export class Bar {
  #app;
  #status = el("p", { className: "saving", role: "status" });
  #panel = el("aside", { className: "help", hidden: true });
  #chat = el("div", { className: "chat", role: "log", tabIndex: 0 });
  #asked = el("small", { role: "status" });
  #keys = el("div");
  #hasAsked = false;
  #chatShown = "";
  #lastChatRead = 0;
  #isInTrials = false;
  /** @type {number | undefined} */
  #unsentSince;

  /** @param {import("./main.js").App} app */
  constructor(app) {
    this.#app = app;
  }

  get #texts() {
    return this.#app.stage.setup.texts;
  }

  /**
   * Shows the bar until `signal` aborts.
   * @param {import("./types.js").Procedure} procedure
   * @param {AbortSignal} signal
   */
  open(procedure, signal) {
    const texts = this.#texts;
    const dialog = this.#withdrawal();
    const withdraw = () => {
      this.#app.attention.lapse();
      dialog.showModal();
      settle(dialog);
      dialog.querySelector("button")?.focus();
    };
    const buttons = el(
      "nav",
      {},
      el("button", { name: "help", onclick: () => this.#askForPanel() }, texts.button_help),
      el("button", { name: "withdraw", onclick: withdraw }, texts.button_withdraw),
    );
    const watched = el("p", {}, texts.watched);
    const bar = el("footer", { className: "bar" }, this.#status, watched, buttons);
    this.#fillPanel(procedure.steps.some((step) => step.needs_release));
    document.body.append(this.#panel, bar, dialog);
    signal.addEventListener("abort", () => {
      for (const part of [this.#panel, bar, dialog]) part.remove();
    });
    this.#app.changes.follow(() => this.#refresh(), signal);
  }

  /**
   * Trials close the panel and hold messages back. A page lets them through.
   * @param {boolean} isInTrials
   */
  setInTrials(isInTrials) {
    this.#isInTrials = isInTrials;
    document.body.classList.toggle("in-trials", isInTrials);
    if (this.#app.stage.setup.device === "touch") allowPinchZoom(!isInTrials);
    if (isInTrials) this.#panel.hidden = true;
    // Someone who is writing a message keeps the keyboard, or their next space would turn the page.
    if (isInTrials || !document.activeElement?.closest(".help, dialog")) this.#focusStage();
    this.#refresh();
  }

  #focusStage() {
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    const { element } = this.#app.stage;
    const first = element.querySelector("[autofocus]") ?? element.querySelector("h1");
    if (first instanceof HTMLElement) first.focus({ preventScroll: true });
  }

  #refresh() {
    if (!this.#panel.isConnected) return;
    if (!this.#isInTrials) this.#refreshStatus();
    const { place } = this.#app.store;
    const newest = place?.state.chat.findLast((line) => line.from_staff)?.id ?? 0;
    if (newest > Math.max(place?.lastChatRead ?? 0, this.#lastChatRead) && !this.#isInTrials) {
      this.#panel.hidden = false;
    }
    if (this.#panel.hidden) return;
    this.#refreshKeys();
    this.#refreshChat();
    this.#refreshCall();
    if (newest <= this.#lastChatRead) return;
    this.#lastChatRead = newest;
    this.#app.store.note(markRead, "relaxed");
  }

  #refreshStatus() {
    const { unsent, isOffline } = this.#app.sync;
    if (!unsent.length) this.#unsentSince = undefined;
    else if (this.#unsentSince === undefined) {
      this.#unsentSince = performance.now();
      setTimeout(() => this.#refresh(), SLOW_UPLOAD_MS + 1);
    }
    const isSlow = performance.now() - (this.#unsentSince ?? Number.NaN) >= SLOW_UPLOAD_MS;
    const state = isOffline ? "offline" : isSlow ? "saving" : "saved";
    if (this.#status.dataset.state === state) return;
    this.#status.dataset.state = state;
    this.#status.textContent = this.#texts[`status_${state}`];
  }

  #refreshKeys() {
    const { stage, store } = this.#app;
    const kind = store.script?.procedure.steps[store.place?.step ?? 0]?.kind;
    const line = reminder((kind && STEPS[kind].answers) || "keys", stage.setup);
    if (line.textContent !== this.#keys.textContent) this.#keys.replaceChildren(line);
  }

  #refreshCall() {
    const isUnsent = this.#app.store.outbox.some(({ record }) => record.event === "help_asked");
    this.#hasAsked ||= isUnsent;
    const text = isUnsent ? this.#texts.not_sent : this.#hasAsked ? this.#texts.help_asked : "";
    if (this.#asked.textContent !== text) this.#asked.textContent = text;
  }

  #refreshChat() {
    const { place, outbox } = this.#app.store;
    const held = place?.state.chat ?? [];
    const unsent = outbox
      .filter(({ record }) => record.kind === "chat")
      .map(({ record }) => ({ from_staff: false, text: String(record.text) }));
    const lines = [...held, ...unsent];
    const shown = `${held.at(-1)?.id} ${lines.length} ${unsent.length}`;
    if (shown === this.#chatShown) return;
    this.#chatShown = shown;
    const { chat_staff, chat_you, not_sent } = this.#texts;
    this.#chat.replaceChildren(
      ...lines.map(({ from_staff, text }, index) => {
        const state = index >= held.length && ` · ${not_sent}`;
        const author = el("small", {}, from_staff ? chat_staff : chat_you, state);
        return el("p", { className: from_staff ? "staff" : "" }, author, text);
      }),
    );
    this.#chat.scrollTop = this.#chat.scrollHeight;
  }

  #askForPanel() {
    this.#app.attention.lapse();
    this.#panel.hidden = false;
    this.#refresh();
    // On a tablet, the message box would bring up a keyboard that covers the panel.
    const isTouch = this.#app.stage.setup.device === "touch";
    this.#panel.querySelector(isTouch ? "button" : "input")?.focus();
  }

  /** @param {boolean} isSupervised */
  #fillPanel(isSupervised) {
    const texts = this.#texts;
    const close = () => {
      this.#panel.hidden = true;
      this.#focusStage();
    };
    const call = () => this.#app.store.note(reportEvent("help_asked"));
    this.#panel.ariaLabel = this.#chat.ariaLabel = texts.help_title;
    this.#panel.onkeydown = (event) => void (event.key === "Escape" && close());
    this.#panel.replaceChildren(
      el(
        "header",
        {},
        el("h2", {}, texts.help_title),
        el("button", { name: "close", onclick: close }, texts.button_close),
      ),
      this.#keys,
      ...prose(isSupervised ? texts.help : texts.help_unsupervised, this.#app.stage.setup),
      el("button", { name: "call", onclick: call }, texts.button_call),
      this.#asked,
      this.#chat,
      this.#messageForm(),
    );
  }

  #messageForm() {
    const input = limited(
      el("input", { name: "message" }),
      this.#app.stage.setup,
      MAX_MESSAGE_CHARACTERS,
    );
    const send = (/** @type {Event} */ event) => {
      event.preventDefault();
      const text = input.value.trim();
      input.value = "";
      if (text) this.#app.store.note((_, add) => add({ kind: "chat", text }));
    };
    const form = el(
      "form",
      { onsubmit: send, autocomplete: "off" },
      el("label", { className: "field" }, el("span", {}, this.#texts.chat_message), input),
      el("button", { className: "primary" }, this.#texts.button_send),
    );
    keepDraft(form, "chat", this.#app.store);
    return form;
  }

  #withdrawal() {
    const texts = this.#texts;
    const erase = el("input", { type: "checkbox", name: "erase" });
    // Enter here would press the form's first button, which stays.
    erase.onkeydown = (event) => void (event.key === "Enter" && event.preventDefault());
    const isGuest = this.#app.store.place?.state.is_guest;
    const withdraw = () =>
      this.#app.store.note((place, add) => {
        add({ kind: "withdrawal", erase: erase.checked });
        const hasConsented = place.step > 0 || place.passed.includes("consent");
        const leaving = hasConsented ? "withdrawn" : "declined";
        place.left = place.state.is_guest ? "requested" : erase.checked ? "erasure" : leaving;
      });
    const form = el(
      "form",
      { method: "dialog" },
      el("h2", {}, texts.withdraw_title),
      ...prose(isGuest ? texts.withdraw_guest : texts.withdraw, this.#app.stage.setup),
      el("label", { className: "option" }, erase, texts.withdraw_erase),
      el(
        "div",
        { className: "actions" },
        el("button", { value: "stay", className: "primary" }, texts.button_stay),
        el("button", { value: "withdraw", onclick: withdraw }, texts.button_withdraw),
      ),
    );
    const onclose = () => this.#focusStage();
    return el("dialog", { ariaLabel: texts.withdraw_title, onclose }, form);
  }
}
