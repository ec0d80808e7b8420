/** The go/no-go task: space for the circle, nothing for the square. */

import { el } from "../dom.js";
import { drawMs } from "../plan.js";
import { BLANK } from "../views.js";
import { sleep } from "../waiting.js";

/** @import { PlannedFeedback, Trial } from "../engine.js" */
/** @import { StepContext } from "../step-context.js" */
/** @import { Extra, StepModule } from "../types.js" */
/** @param {StepContext} context */
async function goNoGo(context) {
  const { go_no_go_practice: practice, go_no_go: main, design } = context.plan;
  const done = () => context.place.position.go_no_go;
  await context.open(() => context.ready("go_no_go"));
  if (done() < practice.length) await runPhase(context, "practice", practice, done);
  if (practice.length && done() === practice.length) {
    await context.report("break_started");
    await context.ready("go_no_go_main");
    await context.report("break_ended");
  }
  await runPhase(context, "main", main, () => done() - practice.length);
  // The last shape has its blank too, or a late press would turn the next page.
  await sleep(design.go_no_go_blank_ms[0], context.screen.signal);
}

/**
 * @param {StepContext} context
 * @param {"practice" | "main"} phase
 * @param {boolean[]} isGo
 * @param {() => number} done
 */
function runPhase(context, phase, isGo, done) {
  return context.runTrials(() =>
    done() < isGo.length ? shapeTrial(context, phase, done() + 1, isGo[done()]) : null,
  );
}

/** @type {(context: StepContext, phase: string, trial: number, go: boolean) => Trial} */
function shapeTrial(context, phase, trial, go) {
  const { design } = context.plan;
  /** @type {PlannedFeedback} */
  const feedback = {
    of: (action) => (go === Boolean(action) ? "correct" : go ? "miss" : "wrong"),
    delayMs: 0,
    ms: drawMs(design.feedback_ms),
    hasTone: false,
  };
  return {
    lead: BLANK,
    leadMs: drawMs(design.go_no_go_blank_ms),
    stimulus: { kind: "shape", shape: go ? "go" : "no_go" },
    stimulusMs: design.go_no_go_stimulus_ms,
    deadlineMs: design.go_no_go_deadline_ms,
    codes: ["Space", " "],
    feedback: phase === "practice" ? feedback : undefined,
    save: (_, measured) =>
      context.save((place, add) => {
        const round_trip_ms = context.app.sync.roundTripMs;
        add({ kind: "go_no_go", phase, trial, round_trip_ms, ...measured });
        place.position.go_no_go += 1;
      }),
  };
}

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

/** @type {StepModule} */
export const step = {
  run: goNoGo,
  record: "go_no_go",
  answers: "space",
  hasTrialsBehind: (position) => position.go_no_go > 0,
  pages: {
    go_no_go: { buttons: ["continue"], extra: shapes },
    go_no_go_main: { buttons: ["continue"], extra: shapes },
  },
};
