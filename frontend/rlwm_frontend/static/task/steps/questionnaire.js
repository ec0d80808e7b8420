/** One of the study's questionnaires, an item at a time. No view holds an answer. */

import { el, keycap, prose } from "../dom.js";
import { numberIn, numberInput } from "../fields.js";

/** @import { StepContext } from "../step-context.js" */
/** @import { Extra, Questionnaire, StepModule } from "../types.js" */
/** @import { PageView, Setup } from "../views.js" */

/** @param {StepContext} context */
async function questionnaire(context) {
  /** @type {{label: string, content: Questionnaire}} */
  const { label, content } = /** @type {any} */ (context.step);
  const done = () => context.place.position.items[label] ?? 0;
  if (!done()) {
    await context.once("opening", async () => void (await context.ask("questionnaire", { label })));
  }
  await context.start();
  for (;;) {
    if (context.place.passed.includes(`alert ${done()}`) && content.support) {
      await context.once(`support ${done()}`, async () => {
        return void (await context.ask("support", { label }));
      });
    }
    if (done() === content.items.length) return;
    const number = done() + 1;
    await context.heedPause();
    const shownAt = performance.now();
    const details = { label, values: { number }, progress: done() / content.items.length };
    const { fields } = await context.ask("item", details);
    const answer = fields.answer ? numberIn(fields.answer, {}).value : null;
    const rt_ms = Math.round(performance.now() - shownAt);
    await context.save((place, add) => {
      add({ kind: "item", questionnaire: label, trial: number, answer, rt_ms });
      place.position.items[label] = number;
      const isAlarming = answer !== null && content.items[number - 1].alerts.includes(answer);
      if (isAlarming) place.passed.push(`alert ${number}`);
    });
  }
}

/** @type {(view: PageView, setup: Setup) => Questionnaire | undefined} */
const contentOf = (view, setup) =>
  setup.steps?.find((step) => view.label && step.label === view.label)?.content;

/** @type {(part: "instructions" | "support") => Extra} */
const ownText = (part) => (view, setup) => {
  const content = contentOf(view, setup);
  const title = part === "instructions" && content?.title;
  return [title && el("h2", {}, title), ...prose(content?.[part] || undefined, setup)];
};

/** @type {Extra} */
function item(view, setup) {
  const content = contentOf(view, setup);
  const asked = content?.items[Number(view.values?.number) - 1];
  if (!content || !asked) return [];
  const answers =
    asked.minimum === null ? options(content, setup) : numberBox(asked, content, setup);
  const box = el("fieldset", { className: "item", tabIndex: -1 });
  box.append(el("legend", {}, asked.text), ...answers);
  box.onkeydown = (event) => chooseByKey(box, event);
  // A focused option would look like a suggestion.
  const first = asked.minimum === null ? box : box.querySelector("input");
  queueMicrotask(() => first?.focus({ preventScroll: true }));
  const stem = prose(content.instructions || undefined, setup);
  return [stem.length > 0 && el("div", { className: "stem" }, ...stem), box];
}

/**
 * An empty field is never an answer: skipping has a box of its own.
 * @type {(asked: Questionnaire["items"][0], content: Questionnaire, setup: Setup) => HTMLElement[]}
 */
function numberBox(asked, { may_skip }, setup) {
  const input = numberInput(
    setup,
    { name: "answer", required: true, ariaLabel: asked.text },
    asked,
  );
  const skip = el("input", { type: "checkbox", name: "skip" });
  skip.onchange = () => {
    input.disabled = skip.checked;
  };
  const locale = setup.language.replace("_", "-");
  const range = [asked.minimum, asked.maximum].map((bound) =>
    bound?.toLocaleString(locale, { useGrouping: false, maximumFractionDigits: 9 }),
  );
  return [
    el("label", { className: "field" }, input),
    el("small", {}, range.join(" – ")),
    ...(may_skip ? [el("label", { className: "option" }, skip, setup.texts.item_skip)] : []),
  ];
}

/** @type {(content: Questionnaire, setup: Setup) => HTMLElement[]} */
function options({ scale, may_skip }, { texts, device }) {
  const areDigits = scale.every(({ value }) => value >= 0 && value <= 9);
  const keyOf = (/** @type {number} */ index) =>
    areDigits ? `${scale[index].value}` : scale.length <= 9 ? `${index + 1}` : "";
  const all = scale.map(({ value, label }, index) => [
    `${value}`,
    label,
    device === "touch" ? "" : keyOf(index),
  ]);
  if (may_skip) all.push(["", texts.item_skip, ""]);
  return [
    ...all.map(([value, label, key]) => {
      const input = el("input", { type: "radio", name: "answer", value, required: true });
      input.dataset.key = key;
      const shown = label || (key === value ? "" : value);
      return el("label", { className: "option" }, input, key && keycap(key), shown);
    }),
    el("small", {}, texts.item_hint),
  ];
}

/** @type {(box: HTMLElement, event: KeyboardEvent) => void} */
function chooseByKey(box, event) {
  if (event.ctrlKey || event.altKey || event.metaKey) return;
  const inputs = [...box.querySelectorAll("input")].filter(({ type }) => type === "radio");
  const isFirstArrow = event.target === box && event.key?.startsWith("Arrow");
  const chosen = isFirstArrow ? inputs[0] : inputs.find(({ dataset }) => dataset.key === event.key);
  if (!chosen) return;
  event.preventDefault();
  chosen.checked = true;
  chosen.focus();
}

/** @type {StepModule} */
export const step = {
  run: questionnaire,
  record: "item",
  isUntimed: true,
  pages: {
    questionnaire: { buttons: ["continue"], extra: ownText("instructions") },
    item: { buttons: ["continue"], extra: item },
    support: { buttons: ["continue"], isDecision: true, extra: ownText("support") },
  },
};
