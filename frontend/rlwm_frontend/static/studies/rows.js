// Lists in a form whose rows can be added, moved and removed.

document.addEventListener("click", (event) => {
  const button = /** @type {Element} */ (event.target).closest("button");
  if (button?.form && (button.dataset.add || button.dataset.row)) button.form.dataset.changed = "";
  if (button?.dataset.add) addRow(button.dataset.add);
  const row = button?.closest("li");
  if (!button || !row) return;
  // The neighbour is what moves, so that the pressed button keeps the focus.
  const { previousElementSibling: above, nextElementSibling: below } = row;
  if (button.dataset.row === "up" && above) row.after(above);
  if (button.dataset.row === "down" && below) row.before(below);
  if (button.dataset.row === "remove") row.remove();
});

/** @param {string} listId */
function addRow(listId) {
  const list = /** @type {HTMLElement} */ (document.getElementById(listId));
  const template = /** @type {HTMLTemplateElement} */ (document.getElementById(`new-${listId}`));
  list.append(template.content.cloneNode(true));
  /** @type {HTMLElement} */ (list.querySelector("li:last-child :is(input, select)")).focus();
}

// A step shows the settings of its own kind.
document.addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLSelectElement) || target.name !== "step_kind") return;
  const row = /** @type {HTMLElement} */ (target.closest("li"));
  for (const field of row.querySelectorAll("label")) {
    field.hidden = field.dataset.of?.split(" ").includes(target.value) === false;
  }
});
