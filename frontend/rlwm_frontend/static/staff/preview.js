// Shows the server's preview of a file in a form's `data-preview`, and asks again after a change.
//
// Of the preview's own fields, only those that somebody has changed are sent. The server proposes
// the others anew, so that they follow each choice.

/** @param {EventTarget | null} target */
function previewOf(target) {
  const form = target instanceof Element ? target.closest("form") : null;
  const preview = form?.querySelector("[data-preview]");
  return form && preview ? { form, preview } : null;
}

document.addEventListener("posted", (event) => {
  const found = previewOf(event.target);
  const html = /** @type {CustomEvent} */ (event).detail?.preview;
  if (!found || !html) return;
  const { form, preview } = found;
  const isFirst = !preview.hasChildNodes();
  const focused = document.activeElement?.getAttribute("name");
  const opened = [...preview.querySelectorAll("details[open]")].map((details) => details.id);
  preview.innerHTML = html;
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  const field = focused && form.elements.namedItem(focused);
  if (field instanceof HTMLElement) field.focus();
  if (isFirst) preview.scrollIntoView({ block: "start" });
});

document.addEventListener("change", ({ target }) => {
  const found = previewOf(target);
  if (!found?.preview.hasChildNodes() || !(target instanceof HTMLElement)) return;
  const { form, preview } = found;
  // The choices were about another file.
  if (target.matches("[type=file]")) return preview.replaceChildren();
  if (preview.contains(target)) target.dataset.chosen = "";
  // Nothing is stored that has not been shown as it will be.
  preview.querySelector("[name=store]")?.setAttribute("disabled", "");
  const check = () => {
    if (form.ariaBusy === "true") setTimeout(check, 100);
    else if (preview.hasChildNodes()) form.requestSubmit(form.querySelector("[data-checks]"));
  };
  check();
});

document.addEventListener("formdata", (event) => {
  const proposed = previewOf(event.target)?.preview.querySelectorAll(
    ":is(input, select, textarea):not([data-chosen])",
  );
  for (const field of proposed ?? []) event.formData.delete(field.getAttribute("name") ?? "");
});
