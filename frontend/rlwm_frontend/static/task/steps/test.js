/** The test phase: earlier pictures again, without feedback. */

import { picturesOf } from "../plan.js";
import { pictureTrial } from "./picture-trial.js";

/** @import { StepContext } from "../step-context.js" */
/** @import { StepModule } from "../types.js" */

/** @param {StepContext} context */
async function test(context) {
  await context.prepare(picturesOf(context.plan));
  await context.open(() => context.ready("test"));
  await context.runTrials(() => {
    const done = context.place.position.test;
    if (done >= context.plan.test.length) return null;
    const [block, stimulus] = context.plan.test[done];
    const name = { phase: "test", block, trial: done + 1 };
    return pictureTrial(context, name, context.plan.learning[block - 1], stimulus, (position) => {
      position.test += 1;
    });
  });
}

/** @type {StepModule} */
export const step = {
  run: test,
  record: "trial",
  answers: "keys",
  hasTrialsBehind: (position) => position.test > 0,
  pages: {
    test: { buttons: ["continue"] },
  },
};
