// Only the cells that were changed are sent, so that a colleague's changes to others stay.

const sheet = document.querySelector("form#sheet");

sheet?.addEventListener("formdata", (event) => {
  for (const cell of sheet.querySelectorAll("input")) {
    if (cell.type === "text" && cell.value === cell.defaultValue) {
      /** @type {FormDataEvent} */ (event).formData.delete(cell.name);
    }
  }
});
