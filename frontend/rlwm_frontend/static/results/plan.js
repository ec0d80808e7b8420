// Offers the parameters of the chosen primary model, and ticks a term whose menu is used.

const menu = /** @type {HTMLSelectElement} */ (document.querySelector("[name=primary_model]"));

function show() {
  for (const outcomes of document.querySelectorAll("fieldset")) {
    if (outcomes.dataset.model) {
      outcomes.disabled = outcomes.dataset.model !== menu.value;
      outcomes.hidden = outcomes.disabled;
    }
  }
}

menu.addEventListener("change", show);
show();

// A shape or a reference level would be dropped if its term were not ticked.
for (const row of document.querySelectorAll(".terms tr")) {
  const term = /** @type {HTMLInputElement} */ (row.querySelector("[name=term]"));
  row.querySelector("select")?.addEventListener("change", () => {
    term.checked = true;
  });
}
