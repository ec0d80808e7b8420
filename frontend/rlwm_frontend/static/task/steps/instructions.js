/** The instructions of the learning task, and the quiz on them. */

import { el } from "../dom.js";
import { choice } from "../fields.js";
import { bonusLines, quizOf, ruleLines } from "./feedback-rules.js";

/** @import { StepContext } from "../step-context.js" */
/** @import { Extra, Page } from "../types.js" */
/** @import { PageDetails } from "../views.js" */

/**
 * Goes back and forth through the pages until every question has had its right answer.
 * @param {StepContext} context
 */
export async function instruct(context) {
  const pages = pagesBeforeQuiz(context);
  let questions = quizOf(context.plan);
  let index = 0;
  while (questions.length) {
    if (index < pages.length) {
      const { button } = await context.ready(...pages[index]);
      await context.start();
      index += button === "previous" ? -1 : 1;
      continue;
    }
    const { button, fields } = await context.ready("quiz", { quiz: questions });
    if (button === "previous") {
      index -= 1;
      continue;
    }
    questions = questions.filter((number) => fields[`quiz_${number}`] !== "right");
    if (!questions.length) return;
    await context.report("comprehension_failed");
    if ((await context.ask("quiz_failed", { quiz: questions })).button === "reread") index = 0;
  }
}

/** @type {(context: StepContext) => [string, PageDetails][]} */
function pagesBeforeQuiz({ plan, procedure }) {
  const { deadline_ms } = plan.design;
  const lines = [...ruleLines(plan), ...bonusLines(plan, procedure.language)];
  const deadline = deadline_ms
    ? { note: "instructions_deadline", values: { seconds: deadline_ms / 1000 } }
    : {};
  /** @type {[string, PageDetails][]} */
  const pages = [
    ["instructions", deadline],
    ["rules", {}],
  ];
  return lines.length ? [...pages, ["rule", { lines }]] : pages;
}

/** @type {Extra} */
const quiz = (view, setup) =>
  (view.quiz ?? [1, 2, 3]).map((number) => {
    const name = `quiz_${number}`;
    const order = number % 2 === 0 ? ["wrong", "right"] : ["right", "wrong"];
    const options = order.map((value) => [value, setup.texts[`${name}_${value}`]]);
    return choice(setup, setup.texts[name], { name, required: true }, options);
  });

/** @type {Extra} */
const corrections = (view, { texts }) =>
  (view.quiz ?? []).map((number) =>
    el(
      "p",
      { className: "note" },
      `${texts[`quiz_${number}`]} `,
      el("strong", {}, texts[`quiz_${number}_right`]),
    ),
  );

/** @type {Page} */
const WITH_BACK = { buttons: ["continue", "previous"], isDecision: false };

/** @type {Record<string, Page>} */
export const INSTRUCTION_PAGES = {
  instructions: { buttons: ["continue"] },
  rules: WITH_BACK,
  rule: WITH_BACK,
  quiz: { ...WITH_BACK, extra: quiz },
  quiz_failed: { buttons: ["continue", "reread"], isDecision: false, extra: corrections },
};
