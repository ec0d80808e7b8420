// Number fields, which are text fields with an `inputmode`: "numeric" for whole numbers, and
// "decimal" for any. `data-min` and `data-max` give their range.

import { readingsOf, readNumber } from "../task/numbers.js";

const NUMBER_FIELD = "input:is([inputmode=numeric], [inputmode=decimal])";

/**
 * The number as the server reads it, or why it is none. What the page came with is left alone.
 * @param {HTMLInputElement} field
 * @returns {{text: string, problem: string}}
 */
function read({ value: typed, defaultValue, inputMode, dataset }) {
  if (typed === defaultValue || !typed.trim()) return { text: typed.trim(), problem: "" };
  const [min, max] = [dataset.min, dataset.max].map((bound) => (bound ? Number(bound) : null));
  const isWhole = inputMode === "numeric";
  const { value, problem } = readNumber(typed, { min, max, isWhole });
  if (!problem) return { text: String(value), problem: "" };
  const { whole, fraction } = readingsOf(typed);
  const bounds = [min !== null && `at least ${min}`, max !== null && `at most ${max}`];
  const messages = {
    unreadable: "Type a number, without a unit or a mark for thousands.",
    ambiguous: `That could be read in two ways. Type ${whole}${isWhole ? "" : ` or ${fraction}`}.`,
    not_whole: "Type a whole number.",
    out_of_range: `Type a number that is ${bounds.filter(Boolean).join(" and ")}.`,
  };
  return { text: typed, problem: messages[problem] };
}

document.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLInputElement && target.matches(NUMBER_FIELD)) {
    target.setCustomValidity(read(target).problem);
  }
});

document.addEventListener("formdata", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  /** @type {NodeListOf<HTMLInputElement>} */
  const found = form.querySelectorAll(`${NUMBER_FIELD}:enabled`);
  // Rows share their fields' names, and the server pairs their values by order.
  for (const { name } of found) event.formData.delete(name);
  for (const field of found) event.formData.append(field.name, read(field).text);
});
