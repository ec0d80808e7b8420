// Leaving a page asks first if any of its forms has been changed and not sent.
//
// It holds for every form that posts, so no page has to ask for it. A script that changes a form in
// another way than through its fields, as by moving a row, sets `data-changed` on it.

/** Forms that have been sent as they stand. @type {WeakSet<HTMLFormElement>} */
export const sent = new WeakSet();

/** @param {Element} field */
function isEdited(field) {
  if (field instanceof HTMLSelectElement) {
    const first = [...field.options].findLastIndex((option) => option.defaultSelected);
    return field.length > 0 && field.selectedIndex !== Math.max(first, 0);
  }
  if (field instanceof HTMLInputElement && ["checkbox", "radio"].includes(field.type)) {
    return field.checked !== field.defaultChecked;
  }
  const isTyped = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
  return isTyped && field.value !== field.defaultValue;
}

/** @param {HTMLFormElement} form */
function isUnsaved(form) {
  if (form.getAttribute("method") !== "post" || sent.has(form)) return false;
  // A dialog that was closed has been given up, and a password is nobody's work.
  if (form.matches("dialog:not([open]) *, :has([type=password], [autocomplete=one-time-code])")) {
    return false;
  }
  const fields = [...form.elements].filter((field) => field.matches("[name]:enabled"));
  return "changed" in form.dataset || fields.some(isEdited);
}

for (const type of ["input", "change"]) {
  document.addEventListener(type, ({ target }) => sent.delete(/** @type {any} */ (target).form));
}

addEventListener("beforeunload", (event) => {
  if (![...document.forms].some(isUnsaved)) return;
  event.preventDefault();
  // If they stay, the form whose saving was to load the next page must work again.
  for (const form of document.forms) form.ariaBusy = null;
});
