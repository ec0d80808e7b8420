/** Every kind of step, as in rlwm_lab.domain.steps. */

import { step as debrief } from "./debrief.js";
import { step as go_no_go } from "./go_no_go.js";
import { step as learning } from "./learning.js";
import { step as outside } from "./outside.js";
import { step as own } from "./own.js";
import { step as questionnaire } from "./questionnaire.js";
import { step as test } from "./test.js";
import { step as welcome } from "./welcome.js";

/** @type {Record<string, import("../types.js").StepModule>} */
export const STEPS = { welcome, learning, go_no_go, outside, questionnaire, test, debrief, own };
