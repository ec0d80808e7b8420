/** Instructions, practice and the learning blocks. */

import { BEFORE_TRIALS } from "../equipment.js";
import { isAnyKey } from "../keyboard.js";
import { blocksOf, drawMs, passLearningTrial, picturesOf, progressAfter } from "../plan.js";
import { sleep } from "../waiting.js";
import { ruleLines } from "./feedback-rules.js";
import { INSTRUCTION_PAGES, instruct } from "./instructions.js";
import { pictureTrial } from "./picture-trial.js";

/** @import { Trial } from "../engine.js" */
/** @import { StepContext } from "../step-context.js" */
/** @import { Block, StepModule } from "../types.js" */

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

/** @type {(context: StepContext, block: Block) => Promise<void>} */
async function preview({ screen, plan }, { phase, number, pictures, rule }) {
  const block = phase === "practice" ? 0 : number;
  const shown = { pictures, block, blocks: plan.learning.length, points: rule?.points };
  screen.enterTrials();
  screen.show({ kind: "preview", ...shown, ready: false });
  await sleep(plan.design.preview_ms, screen.signal);
  screen.show({ kind: "preview", ...shown, ready: true });
  await (screen.isTouch ? screen.button(() => true) : screen.key(isAnyKey));
}

/** @type {(context: StepContext, finished: Block) => Promise<void>} */
async function takeBreak(context, { phase, number }) {
  const values = { block: number, blocks: context.plan.learning.length };
  await context.report("break_started");
  if (phase === "practice") await context.goOn("practice_done", { lines: ruleLines(context.plan) });
  else await context.goOn("break", { values, progress: progressAfter(context.plan, number) });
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

/** @type {StepModule} */
export const step = {
  run: learning,
  record: "trial",
  answers: "keys",
  hasTrialsBehind: ({ block, outcomes }) => block > 0 || outcomes.length > 0,
  pages: {
    ...INSTRUCTION_PAGES,
    practice_done: BEFORE_TRIALS,
    break: BEFORE_TRIALS,
  },
};
