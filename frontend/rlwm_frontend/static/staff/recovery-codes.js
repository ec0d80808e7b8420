document.addEventListener("posted", (event) => {
  const codes = /** @type {CustomEvent} */ (event).detail.codes.join("\n");
  const section = /** @type {HTMLElement} */ (document.querySelector("#recovery"));
  section.querySelector("pre")?.replaceChildren(codes);
  section.querySelector("button")?.setAttribute("data-copy", codes);
  /** @type {HTMLElement} */ (event.target).hidden = true;
  section.hidden = false;
  section.querySelector("h1")?.focus();
});
