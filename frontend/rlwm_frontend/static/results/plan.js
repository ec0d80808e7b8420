// Offers the parameters of the chosen primary model.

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
