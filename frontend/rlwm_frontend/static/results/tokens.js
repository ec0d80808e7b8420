document.querySelector("#new-token")?.addEventListener("posted", async (event) => {
  const { token } = /** @type {CustomEvent} */ (event).detail;
  const made = /** @type {HTMLElement} */ (document.querySelector("#made"));
  made.querySelector("code")?.replaceChildren(token);
  made.querySelector("button")?.setAttribute("data-copy", token);
  made.hidden = false;
  // A reload would take the token off the page, so only the list is fetched again.
  const html = await (await fetch(location.href)).text();
  const list = new DOMParser().parseFromString(html, "text/html").querySelector("#made + .scrolls");
  if (!list) return;
  document.querySelector("#made + .scrolls")?.remove();
  made.after(list);
});
