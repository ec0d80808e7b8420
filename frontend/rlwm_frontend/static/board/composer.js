// The one-line forms for messages and notes. Nothing typed in them is lost.

import { post, showRefusal } from "../staff/forms.js";

/** Unsent text, by its form's address. It outlives the drawer. @type {Map<string, string>} */
const drafts = new Map();
/** One at a time, so that messages arrive in order. @type {Promise<unknown>} */
let sending = Promise.resolve();

addEventListener("beforeunload", (event) => {
  if ([...drafts.values()].some((text) => text.trim())) event.preventDefault();
});

/** @param {HTMLFormElement} form */
export function compose(form) {
  const url = form.getAttribute("action") ?? "";
  const field = /** @type {HTMLInputElement} */ (form.elements.namedItem("text"));
  /** @param {string} text */
  const write = (text) => {
    drafts.set(url, text);
    // The drawer may have been closed and opened again since.
    const shown = document.querySelector(`form[action="${url}"] [name=text]`);
    if (shown instanceof HTMLInputElement) shown.value = text;
  };
  field.value ||= drafts.get(url) ?? "";
  field.addEventListener("input", () => drafts.set(url, field.value));

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const text = field.value;
    const body = new FormData(form);
    write("");
    showRefusal(form, "");
    sending = sending
      .then(() => post(url, body))
      .catch((error) => {
        write(`${text} ${drafts.get(url)}`.trim());
        showRefusal(form, error.message);
      });
  });

  // It is added to the field and not sent, because arrow keys choose each option on their way.
  let chosen = "";
  const stock = form.querySelector("select");
  stock?.addEventListener("change", () => {
    const own = chosen ? field.value.replace(chosen, "") : field.value;
    chosen = stock.value;
    write(`${own.trim()} ${chosen}`.trim());
  });
  form.addEventListener("submit", () => {
    if (stock) stock.value = chosen = "";
  });
}
