/**
 * Draws the pages between trials. Each is a form, so that the keyboard works as it does anywhere.
 */

import { el, keycap, phrase, prose } from "./dom.js";

/** @import { PageView, Setup } from "./views.js" */
/** @typedef {(view: PageView, setup: Setup) => import("./dom.js").Child[]} Extra */

const MAX_ANSWER_CHARACTERS = 300;
const NOT_BLANK = ".*\\S.*";
export const MAX_MESSAGE_CHARACTERS = 4000;

/** @type {Extra} */
const responseKeys = (view, setup) => [
  el(
    "div",
    { className: "keys" },
    ...setup.keys.map((key, index) => keycap(key, index < (view.checked ?? 0) ? "checked" : "")),
  ),
];

/** @type {Extra} */
const shapes = (_, { texts }) => [
  el(
    "div",
    { className: "legend" },
    ...["go", "no_go"].map((shape) =>
      el("p", {}, el("span", { className: `shape ${shape}` }), texts[`shape_${shape}`]),
    ),
  ),
];

/** @type {Extra} */
const identity = (_, setup) => [
  field(setup, setup.texts.identity_name, { name: "name", required: true, autocomplete: "name" }),
  field(setup, setup.texts.identity_contact, { name: "contact" }),
];

/** @type {Extra} */
const questions = (_, setup) =>
  setup.questions.map(({ name, kind, label, choices, required, minimum, maximum }, index) => {
    const question = label || setup.texts[`question_${name}`] || name;
    const input = { name: `answer_${index}`, required };
    if (kind === "text") return field(setup, question, input);
    const range = { min: `${minimum ?? ""}`, max: `${maximum ?? ""}`, step: "any" };
    if (kind === "number") return field(setup, question, { ...input, type: "number", ...range });
    const options = choices.map((value) => [value, setup.texts[`choice_${value}`] ?? value]);
    return choice(setup, question, input, options);
  });

/** @type {Extra} */
const quiz = (_, setup) =>
  [1, 2, 3].map((number) => {
    const name = `quiz_${number}`;
    const order = number === 2 ? ["wrong", "right"] : ["right", "wrong"];
    const options = order.map((value) => [value, setup.texts[`${name}_${value}`]]);
    return choice(setup, setup.texts[name], { name, required: true }, options);
  });

/** @type {Extra} */
const comment = (_, setup) => [
  el(
    "label",
    { className: "field" },
    el("span", {}, ...caption(setup, setup.texts.debrief_comment, false)),
    el("textarea", { name: "comment", rows: 3, maxLength: MAX_MESSAGE_CHARACTERS }),
  ),
];

/** @type {Extra} */
const checks = (view, { texts }) => {
  const poor = view.values?.connection === "poor";
  return [
    el(
      "ul",
      { className: "checks" },
      el("li", {}, texts.check_keyboard),
      el("li", {}, texts.check_screen),
      poor
        ? el("li", { className: "poor" }, texts.check_connection_poor)
        : el("li", {}, texts.check_connection),
    ),
  ];
};

/** @type {Extra} */
const outsideLink = (view, { texts }) => [link(view, texts.link_outside, "_blank")];

/** @type {Extra} */
const completion = (view, { texts }) => [
  el("p", { className: "code" }, String(view.code)),
  link(view, texts.link_return, "_self"),
];

/** @type {Extra} */
const dots = () => [el("div", { className: "dots" }, el("i"), el("i"), el("i"))];

/**
 * A page's buttons, of which the first is the main one, and what it shows below its text.
 * @type {Record<string, {buttons?: string[], extra?: Extra, isDecision?: boolean}>}
 */
export const PAGES = {
  start: { buttons: ["start"] },
  phone: {},
  consent: { buttons: ["agree", "decline"] },
  decline: { buttons: ["back", "end"] },
  identity: { buttons: ["continue"], extra: identity },
  questions: { buttons: ["continue"], extra: questions },
  room: { buttons: ["ready"] },
  keyboard: { extra: responseKeys },
  small_screen: { buttons: ["continue"] },
  sound: { buttons: ["continue", "play"] },
  equipment: { buttons: ["continue"], extra: checks },
  instructions: { buttons: ["continue"] },
  rules: { buttons: ["continue"] },
  quiz: { buttons: ["continue"], extra: quiz },
  quiz_failed: { buttons: ["continue"] },
  practice_done: { buttons: ["continue"] },
  break: { buttons: ["continue"] },
  go_no_go: { buttons: ["continue"], extra: shapes },
  go_no_go_main: { buttons: ["continue"], extra: shapes },
  outside: { buttons: ["finished"], isDecision: true, extra: outsideLink },
  test: { buttons: ["continue"] },
  debrief: { buttons: ["finish"], extra: comment },
  wait_identity: { extra: dots },
  wait_release: { extra: dots },
  wait_upload: { extra: dots },
  wait_pictures: { extra: dots },
  paused: { extra: dots },
  resume: { buttons: ["continue"] },
  away: { buttons: ["continue"] },
  returned: { buttons: ["continue"] },
  elsewhere: { buttons: ["here"], isDecision: true },
  other_tab: { buttons: ["this_tab"], isDecision: true },
  resync: { buttons: ["continue"] },
  broken: { buttons: ["retry"] },
  complete: { extra: completion },
  stopped: {},
  withdrawn: {},
  erasure: {},
  erased: {},
  requested: {},
  declined: {},
  gone: {},
};

/** @type {(view: PageView, setup: Setup) => HTMLElement} */
export function drawPage(view, setup) {
  const { texts } = setup;
  const { buttons = [], extra, isDecision = buttons.length !== 1 } = PAGES[view.page];
  const title = phrase(texts[`${view.page}_title`], setup, view.values);
  const form = el(
    "form",
    { className: "page", autocomplete: "off" },
    el("h1", { tabIndex: -1 }, ...title),
    ...prose(texts[view.page], setup, view.values),
    ...(extra?.(view, setup) ?? []),
    ...(view.said ?? []).map((text) =>
      el("p", { className: "said" }, el("small", {}, texts.chat_staff), text),
    ),
    !!view.note && el("p", { className: "note" }, ...phrase(texts[view.note], setup, view.values)),
    view.progress !== undefined &&
      el("progress", { value: view.progress, ariaLabel: texts.progress }),
  );
  // Where there is something to fill in, open or decide, a stray space must not move on.
  const isSimple = !isDecision && !form.querySelector("input, textarea, a");
  form.classList.toggle("simple", isSimple);
  form.classList.toggle("decision", isDecision);
  if (buttons.length) form.append(actions(buttons, texts, isSimple));
  return form;
}

/** @type {(buttons: string[], texts: Setup["texts"], isSimple: boolean) => HTMLElement} */
function actions(buttons, texts, isSimple) {
  return el(
    "div",
    { className: "actions" },
    ...buttons.map((value, index) =>
      el("button", { value, className: index ? "" : "primary" }, texts[`button_${value}`]),
    ),
    isSimple && el("small", {}, texts.space_hint),
  );
}

/** @type {(setup: Setup, text: string, required?: boolean) => import("./dom.js").Child[]} */
const caption = ({ texts }, text, required) => [
  text,
  !required && el("small", {}, ` (${texts.optional})`),
];

/** @type {(setup: Setup, label: string, input: Partial<HTMLInputElement>) => HTMLElement} */
function field(setup, label, input) {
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
function choice(setup, label, input, options) {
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
function link({ link: href }, label, target) {
  if (!href || !/^https?:\/\//i.test(href)) return null;
  return el("a", { className: "button", href, target, rel: "noreferrer" }, label);
}
