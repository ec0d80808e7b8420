/**
 * Draws the pages between trials. Each is a form, so that the keyboard works as it does anywhere.
 */

import { el, phrase, prose, reminder } from "./dom.js";
import { BEFORE_TRIALS, EQUIPMENT_PAGES } from "./equipment.js";
import { link } from "./fields.js";
import { ownPage } from "./own-pages.js";
import { STEPS } from "./steps/index.js";

/** @import { Extra } from "./types.js" */

/** @import { PageView, Setup } from "./views.js" */

/** @type {Extra} */
const completion = (view, setup) => [
  !!view.code && el("p", { className: "code" }, view.code),
  ...(view.code && view.text ? prose(setup.texts.keep_code, setup) : []),
  ...(typeof view.points === "number"
    ? prose(setup.texts.complete_points, setup, { points: view.points })
    : []),
  ...(view.bonus ? prose(setup.texts.complete_bonus, setup, { bonus: view.bonus }) : []),
  link(view, setup.texts.link_return, "_self"),
];

/** @type {Extra} */
const dots = () => [el("div", { className: "dots" }, el("i"), el("i"), el("i"))];

/** @type {Record<string, import("./types.js").Page>} */
export const PAGES = {
  ...EQUIPMENT_PAGES,
  ...Object.assign({}, ...Object.values(STEPS).map((step) => step.pages)),
  start: { buttons: ["start"] },
  phone: {},
  wait_identity: { extra: dots },
  wait_release: { extra: dots },
  wait_upload: { extra: dots },
  wait_pictures: { extra: dots },
  paused: { extra: dots },
  resume: BEFORE_TRIALS,
  away: BEFORE_TRIALS,
  returned: BEFORE_TRIALS,
  elsewhere: { buttons: ["here"], isDecision: true },
  other_tab: { buttons: ["this_tab"], isDecision: true },
  resync: { buttons: ["continue"] },
  broken: { buttons: ["retry"] },
  complete: { extra: completion },
  stopped: {},
  withdrawn: {},
  erasure: {},
  erasure_held: {},
  erased: {},
  requested: {},
  declined: {},
  gone: {},
};

/** @type {(view: PageView, setup: Setup) => HTMLElement} */
export function drawPage(view, setup) {
  const { page, texts } = view.step ? ownPage(view, setup) : { ...setup, page: PAGES[view.page] };
  const { extra, isDecision = page.buttons?.length !== 1 } = page;
  // A tablet's buttons cannot have been mixed up, so there is nothing to check again.
  const buttons = (page.buttons ?? []).filter(
    (button) => button !== "recheck" || setup.device !== "touch",
  );
  const title = phrase(texts[`${view.page}_title`], setup, view.values);
  const lines = (view.lines ?? []).map(({ text, values }) =>
    el("li", {}, ...phrase(texts[text], setup, values)),
  );
  const form = el(
    "form",
    { className: "page", autocomplete: "off" },
    title.some(Boolean) && el("h1", { tabIndex: -1 }, ...title),
    ...prose(texts[view.text ?? view.page] || undefined, setup, view.values),
    lines.length > 0 && el("ul", {}, ...lines),
    ...(extra?.(view, setup) ?? []),
    view.reminder && reminder(view.reminder, setup),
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
  if (buttons.length) form.append(actions(buttons, texts, isSimple && setup.device !== "touch"));
  return form;
}

/** @type {(buttons: string[], texts: Setup["texts"], hasHint: boolean) => HTMLElement} */
function actions(buttons, texts, hasHint) {
  const [main, ...others] = buttons.map((value, index) =>
    el(
      "button",
      // One can go back from a form that is not filled in.
      { value, className: index ? "" : "primary", formNoValidate: value === "previous" },
      texts[`button_${value}`],
    ),
  );
  return el(
    "div",
    { className: "actions" },
    main,
    hasHint && el("small", {}, texts.space_hint),
    ...others,
  );
}
