/** Guards what is typed into a form: a reload does not lose it, and no stray Enter passes it by. */

/**
 * Keeps the text in a form's fields with the stored place, until the form is sent.
 * @param {HTMLFormElement} form
 * @param {string} key tells this form from the session's others
 * @param {import("./store.js").Store} store
 */
export function keepDraft(form, key, store) {
  /** @type {NodeListOf<HTMLInputElement>} */
  const found = form.querySelectorAll("textarea, input:not([type=radio], [type=checkbox])");
  const fields = [...found];
  if (!fields.length) return;
  for (const field of fields) {
    field.value = store.place?.drafts?.[key]?.[field.name] ?? "";
    field.dispatchEvent(new Event("input"));
  }
  /** @param {Record<string, string> | undefined} draft */
  const save = (draft) =>
    store.note((place) => {
      place.drafts = { ...place.drafts, [key]: draft };
    }, "relaxed");
  form.addEventListener("input", () =>
    save(Object.fromEntries(fields.map(({ name, value }) => [name, value]))),
  );
  form.addEventListener("submit", () => save(undefined));
}

/**
 * While an optional field is empty, Enter goes on to the next field, and from the last to the
 * button. A key that is held down sends nothing.
 * @param {HTMLFormElement} form
 */
export function guardEnter(form) {
  form.addEventListener("keydown", (event) => {
    const { key, repeat, target } = event;
    if (key !== "Enter" || target instanceof HTMLTextAreaElement) return;
    if (repeat) return event.preventDefault();
    if (!(target instanceof HTMLInputElement)) return;
    const answers = new FormData(form);
    const fields = [...form.querySelectorAll("input")].filter(({ type }) => type !== "checkbox");
    const isPassedOver = (/** @type {HTMLInputElement} */ { name, required }) =>
      !required && !answers.get(name);
    if (!fields.some(isPassedOver)) return;
    event.preventDefault();
    const next = fields.slice(fields.indexOf(target)).find(({ name }) => name !== target.name);
    (next ?? form.querySelector("button"))?.focus();
  });
}
