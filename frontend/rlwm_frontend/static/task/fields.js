/** The parts that pages' forms are made of. */

import { el, phrase } from "./dom.js";
import { readingsOf, readNumber } from "./numbers.js";

/** @import { PageView, Setup } from "./views.js" */

const MAX_ANSWER_CHARACTERS = 300;
const NOT_BLANK = ".*\\S.*";
export const MAX_MESSAGE_CHARACTERS = 4000;

/** @type {(setup: Setup, text: string, required?: boolean) => import("./dom.js").Child[]} */
export const caption = ({ texts }, text, required) => [
  text,
  !required && el("small", {}, ` (${texts.optional})`),
];

/**
 * Keeps the field's form from being sent while `problemOf` names a text that says what is wrong.
 * @template {HTMLInputElement | HTMLTextAreaElement} Field
 * @param {Field} input
 * @param {Setup} setup
 * @param {(typed: string) => [string, Record<string, string | number>] | undefined} problemOf
 */
function checked(input, setup, problemOf) {
  input.addEventListener("input", () => {
    const [text, values] = problemOf(input.value) ?? [];
    input.setCustomValidity(text ? phrase(setup.texts[text], setup, values).join("") : "");
  });
  return input;
}

/**
 * Not by `maxLength`, which cuts a pasted text short without a word.
 * @template {HTMLInputElement | HTMLTextAreaElement} Field
 * @param {Field} input
 * @param {Setup} setup
 * @param {number} maximum
 */
export const limited = (input, setup, maximum) =>
  checked(input, setup, ({ length }) =>
    length > maximum ? ["too_long", { maximum, length }] : undefined,
  );

/** @typedef {{minimum?: number | null, maximum?: number | null}} Range */

/** @type {(typed: string, range: Range) => ReturnType<typeof readNumber>} */
export const numberIn = (typed, { minimum, maximum }) =>
  readNumber(typed, { min: minimum, max: maximum });

/** @type {(setup: Setup, input: Partial<HTMLInputElement>, range: Range) => HTMLInputElement} */
export function numberInput(setup, input, range) {
  const field = el("input", { inputMode: "decimal", pattern: patternOf(input), ...input });
  return checked(field, setup, (typed) => {
    const { value, problem } = numberIn(typed, range);
    if (!problem || !typed.trim()) return undefined;
    if (problem !== "out_of_range") return [`number_${problem}`, readingsOf(typed)];
    const [minimum, maximum] = [range.minimum ?? -Infinity, range.maximum ?? Infinity];
    return [value < minimum ? "number_too_small" : "number_too_large", { minimum, maximum }];
  });
}

/** @param {Partial<HTMLInputElement>} input */
const patternOf = ({ required }) => (required ? NOT_BLANK : ".*");

/**
 * A line of text or, given its range, a number.
 * @param {Setup} setup
 * @param {string} label
 * @param {Partial<HTMLInputElement>} input
 * @param {Range} [range]
 */
export function field(setup, label, input, range) {
  return el(
    "label",
    { className: "field" },
    el("span", {}, ...caption(setup, label, input.required)),
    range
      ? numberInput(setup, input, range)
      : limited(el("input", { pattern: patternOf(input), ...input }), setup, MAX_ANSWER_CHARACTERS),
  );
}

/**
 * @param {Setup} setup
 * @param {string} label
 * @param {Partial<HTMLInputElement>} input
 * @param {string[][]} options each a value and its label
 */
export function choice(setup, label, input, options) {
  return el(
    "fieldset",
    {},
    el("legend", {}, ...caption(setup, label, input.required)),
    ...options.map(([value, text]) =>
      el("label", { className: "option" }, el("input", { type: "radio", value, ...input }), text),
    ),
  );
}

/** @type {(view: PageView, label: string, target: string) => import("./dom.js").Child} */
export function link({ link: href }, label, target) {
  if (!href || !/^https?:\/\//i.test(href)) return null;
  return el("a", { className: "button", href, target, rel: "noreferrer" }, label);
}
