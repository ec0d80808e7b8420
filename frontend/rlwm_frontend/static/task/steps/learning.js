/** Instructions, practice and the learning blocks. */

import { writesCharacter } from "../equipment.js";
import { choice } from "../fields.js";
import { isSpaceOrEnter } from "../keyboard.js";
import { blocksOf, drawMs, passLearningTrial, picturesOf, progressAfter } from "../plan.js";
import { sleep } from "../waiting.js";
import { bonusLines, quizOf, ruleLines } from "./feedback-rules.js";
import { pictureTrial } from "./picture-trial.js";

/** @import { Trial } from "../engine.js" */
/** @import { StepContext } from "../step-context.js" */
/** @import { Block, Extra, StepModule } from "../types.js" */

/** @param {StepContext} context */
async function learning(context) {
  const blocks = blocksOf(context.plan);
  await context.prepare(picturesOf(context.plan));
  await context.open(() => instruct(context));
  while (context.place.position.block < blocks.length) {
    const index = context.place.position.block;
    const block = blocks[index];
    await context.prepare(block.pictures);
    if (!context.place.position.outcomes.length) await preview(context, block);
    await context.runTrials(() =>
      context.place.position.block === index ? learningTrial(context, block) : null,
    );
    if (index + 1 < blocks.length) await takeBreak(context, block);
  }
}

/** @param {StepContext} context */
async function instruct(context) {
  const { plan, procedure } = context;
  const { deadline_ms } = plan.design;
  const lines = [...ruleLines(plan), ...bonusLines(plan, procedure.language)];
  const deadline = deadline_ms
    ? { note: "instructions_deadline", values: { seconds: deadline_ms / 1000 } }
    : {};
  for (;;) {
    await context.ready("instructions", deadline);
    await context.start();
    await context.ask("rules");
    if (lines.length) await context.ask("rule", { lines });
    const { fields } = await context.ask("quiz", { quiz: quizOf(plan) });
    if (Object.values(fields).every((answer) => answer === "right")) break;
    await context.report("comprehension_failed");
    await context.ask("quiz_failed");
  }
  await context.app.attention.enterFullscreen();
}

/** @type {(context: StepContext, block: Block) => Promise<void>} */
async function preview({ screen, plan }, { phase, number, pictures, rule }) {
  const block = phase === "practice" ? 0 : number;
  const shown = { pictures, block, blocks: plan.learning.length, points: rule?.points };
  screen.enterTrials();
  screen.show({ kind: "preview", ...shown, ready: false });
  await sleep(plan.design.preview_ms, screen.signal);
  screen.show({ kind: "preview", ...shown, ready: true });
  await screen.key((event) => writesCharacter(event) || isSpaceOrEnter(event));
}

/** @type {(context: StepContext, finished: Block) => Promise<void>} */
async function takeBreak(context, { phase, number }) {
  const values = { block: number, blocks: context.plan.learning.length };
  await context.report("break_started");
  if (phase === "practice")
    await context.ready("practice_done", { lines: ruleLines(context.plan) });
  else await context.ready("break", { values, progress: progressAfter(context.plan, number) });
  await context.report("break_ended");
}

/** @type {(context: StepContext, block: Block) => Trial} */
function learningTrial(context, block) {
  const { design } = context.plan;
  const done = context.place.position.outcomes.length;
  const stimulus = block.sequence[done];
  const rightAction = block.correct_actions[stimulus - 1];
  const name = { phase: block.phase, block: block.number, trial: done + 1 };
  const side = (/** @type {number} */ action) => Number(action === rightAction);
  const isGood = (/** @type {number} */ action) => (block.feedback?.[done] ?? [0, 1])[side(action)];
  return {
    ...pictureTrial(context, name, block, stimulus, (position, action) =>
      passLearningTrial(position, block, action === rightAction),
    ),
    feedback: {
      of: (action) => (action ? (isGood(action) ? "correct" : "wrong") : "miss"),
      points: (action) => (action ? block.points?.[done][side(action)] : block.rule?.points?.[1]),
      delayMs: drawMs(design.feedback_delay_ms),
      ms: drawMs(design.feedback_ms),
      hasTone: design.feedback_tones,
      save: (measured) =>
        context.app.store.note((place) => place.shown.push({ ...name, ...measured }), "relaxed"),
    },
  };
}

/** @type {Extra} */
const quiz = (view, setup) =>
  (view.quiz ?? [1, 2, 3]).map((number) => {
    const name = `quiz_${number}`;
    const order = number % 2 === 0 ? ["wrong", "right"] : ["right", "wrong"];
    const options = order.map((value) => [value, setup.texts[`${name}_${value}`]]);
    return choice(setup, setup.texts[name], { name, required: true }, options);
  });

/** @type {StepModule} */
export const step = {
  run: learning,
  record: "trial",
  hasTrialsBehind: ({ block, outcomes }) => block > 0 || outcomes.length > 0,
  pages: {
    instructions: { buttons: ["continue"] },
    rules: { buttons: ["continue"] },
    rule: { buttons: ["continue"] },
    quiz: { buttons: ["continue"], extra: quiz },
    quiz_failed: { buttons: ["continue"] },
    practice_done: { buttons: ["continue"] },
    break: { buttons: ["continue"] },
  },
};
