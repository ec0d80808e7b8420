/** The parts that pages' forms are made of. */

import { el } from "./dom.js";

/** @import { PageView, Setup } from "./views.js" */

const MAX_ANSWER_CHARACTERS = 300;
const NOT_BLANK = ".*\\S.*";
export const MAX_MESSAGE_CHARACTERS = 4000;

/** @type {(setup: Setup, text: string, required?: boolean) => import("./dom.js").Child[]} */
export const caption = ({ texts }, text, required) => [
  text,
  !required && el("small", {}, ` (${texts.optional})`),
];

/** @type {(setup: Setup, label: string, input: Partial<HTMLInputElement>) => HTMLElement} */
export function field(setup, label, input) {
  return el(
    "label",
    { className: "field" },
    el("span", {}, ...caption(setup, label, input.required)),
    el("input", {
      maxLength: MAX_ANSWER_CHARACTERS,
      pattern: input.required ? NOT_BLANK : ".*",
      ...input,
    }),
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
