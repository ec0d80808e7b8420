/** Moving through a plan. The server does the same in `rlwm.plan` and `domain.steps`. */

/** @import { Block, Plan, Position, Range } from "./types.js" */

/** @type {(plan: Plan) => Block[]} */
export const blocksOf = (plan) =>
  plan.practice ? [plan.practice, ...plan.learning] : plan.learning;

/** @type {(plan: Plan) => string[]} */
export const picturesOf = (plan) => blocksOf(plan).flatMap((block) => block.pictures);

/** @type {(range: Range) => number} */
export const drawMs = ([low, high]) => Math.round(low + Math.random() * (high - low));

/**
 * Whether a block ends after these trials.
 * @type {(block: Block, outcomes: boolean[]) => boolean}
 */
export function isOver({ sequence, pictures, stop }, outcomes) {
  if (outcomes.length >= sequence.length) return true;
  if (!stop) return false;
  const histories = stop.per_stimulus
    ? pictures.map((_, index) => outcomes.filter((_, trial) => sequence[trial] === index + 1))
    : [outcomes];
  return histories.every(
    (history) =>
      history.length >= stop.minimum &&
      history.slice(-stop.window).filter(Boolean).length >= stop.correct,
  );
}

/** @type {(position: Position, block: Block, correct: boolean) => void} */
export function passLearningTrial(position, block, correct) {
  position.outcomes.push(correct);
  if (!isOver(block, position.outcomes)) return;
  position.block += 1;
  position.outcomes = [];
}

/**
 * The share of the learning blocks' trials that lie in the first `done` blocks.
 * @type {(plan: Plan, done: number) => number}
 */
export function progressAfter({ learning }, done) {
  const trials = (/** @type {Block[]} */ blocks) =>
    blocks.reduce((sum, block) => sum + block.sequence.length, 0);
  return trials(learning.slice(0, done)) / trials(learning);
}
