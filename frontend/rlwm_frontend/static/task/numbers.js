/**
 * Numbers as people type them, for participants' pages and staff's alike.
 *
 * A browser's own number field will not do: depending on its language, it drops a decimal comma or
 * a letter without a word, so that 1,5 becomes 15.
 */

/** @typedef {{min?: number | null, max?: number | null, isWhole?: boolean}} Allowed */
/** @typedef {"unreadable" | "ambiguous" | "not_whole" | "out_of_range"} Problem */

const NUMBER = /^[+-]?(\d+[.,]?\d*|[.,]\d+)$/;
const COULD_BE_THOUSANDS = /^[+-]?[1-9]\d{0,2}[.,]\d{3}$/;

/**
 * Either a comma or a point can be the decimal mark. Nothing may mark thousands.
 * @param {string} typed
 * @param {Allowed} allowed
 * @returns {{value: number, problem?: Problem}}
 */
export function readNumber(typed, { min, max, isWhole }) {
  // Keyboards for East Asian languages type full-width digits and marks.
  const text = typed
    .replace(/[\uff0b-\uff19]/g, (wide) => wide.normalize("NFKC"))
    .replace("−", "-")
    .trim();
  const value = Number(text.replace(",", "."));
  const isInRange = (/** @type {number} */ number) =>
    number >= (min ?? -Infinity) && number <= (max ?? Infinity);
  if (!NUMBER.test(text)) return { value, problem: "unreadable" };
  if (COULD_BE_THOUSANDS.test(text) && isInRange(1000 * value)) {
    return { value, problem: "ambiguous" };
  }
  if (isWhole && !Number.isInteger(value)) return { value, problem: "not_whole" };
  return isInRange(value) ? { value } : { value, problem: "out_of_range" };
}

/**
 * The two things that an ambiguous number could mean, each written so that it is not ambiguous.
 * @param {string} typed
 */
export const readingsOf = (typed) => ({
  whole: typed.trim().replace(/[.,]/, ""),
  fraction: `${typed.trim()}0`,
});
