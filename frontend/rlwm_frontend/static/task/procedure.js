/** Takes the participant through the steps, from wherever the stored place is. */

import { checkEquipment } from "./equipment.js";
import { STEPS } from "./steps/index.js";
import { pageView } from "./views.js";
/** @import { StepContext } from "./step-context.js" */

/** @param {StepContext} context */
export async function takeSteps(context) {
  while (context.step) {
    await awaitRelease(context);
    const { run, record, isUntimed, answers } = STEPS[context.step.kind];
    context.screen.answers = answers;
    if (record && !isUntimed) await checkEquipment(context);
    await run(context);
    await context.save((place, add) => {
      add({ kind: "step_done", step: place.step });
      place.step += 1;
      place.passed = [];
    });
  }
  // The server ends the session once it holds everything, and that ends this scene.
  await context.screen.until(pageView("wait_upload"), () => false);
}

/**
 * The last known state is stored, so a step that was released needs no connection.
 * @param {StepContext} context
 */
async function awaitRelease(context) {
  const { screen, procedure } = context;
  const { step } = context.place;
  const state = () => context.app.store.place?.state;
  await screen.until(pageView("wait_upload"), () => state()?.step === step);
  const followsIdentity = procedure.asks_identity && procedure.steps[step - 1]?.kind === "welcome";
  const page = pageView(followsIdentity ? "wait_identity" : "wait_release");
  await screen.until(page, () => state()?.released);
}
