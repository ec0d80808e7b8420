/** What the learning and test steps share: a picture, and one of the keys. */

import { drawMs } from "../plan.js";
import { reportFeedback } from "../store.js";
import { FIXATION } from "../views.js";

/** @import { Trial } from "../engine.js" */
/** @import { StepContext } from "../step-context.js" */
/** @import { Block, Position } from "../types.js" */

const MAX_UNREPORTED_FEEDBACK = 100;

/**
 * @param {StepContext} context
 * @param {{phase: string, block: number, trial: number}} name
 * @param {Block} block
 * @param {number} stimulus
 * @param {(position: Position, action: number | null) => void} pass
 * @returns {Trial}
 */
export function pictureTrial(context, name, block, stimulus, pass) {
  const { design } = context.plan;
  return {
    lead: FIXATION,
    leadMs: drawMs(design.fixation_ms),
    stimulus: { kind: "stimulus", picture: block.pictures[stimulus - 1] },
    deadlineMs: design.deadline_ms,
    codes: context.place.keyCodes,
    save: (action, measured) =>
      context.save((place, add) => {
        const round_trip_ms = context.app.sync.roundTripMs;
        add({ kind: "trial", ...name, stimulus, action, round_trip_ms, ...measured });
        pass(place.position, action);
        if (place.shown.length >= MAX_UNREPORTED_FEEDBACK) reportFeedback(place, add);
      }),
  };
}
