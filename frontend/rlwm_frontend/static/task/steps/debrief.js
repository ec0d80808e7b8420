/** The last step: what the study is about, and a box for comments. */

import { el } from "../dom.js";
import { caption, limited, MAX_MESSAGE_CHARACTERS } from "../fields.js";

/** @import { StepContext } from "../step-context.js" */
/** @import { Extra, StepModule } from "../types.js" */

/** @param {StepContext} context */
async function debrief(context) {
  await context.start();
  await context.once("comment", async () => {
    const { comment } = (await context.ask("debrief")).fields;
    return (_, add) => comment && add({ kind: "comment", text: comment });
  });
}

/** @type {Extra} */
const commentBox = (_, setup) => [
  el(
    "label",
    { className: "field" },
    el("span", {}, ...caption(setup, setup.texts.debrief_comment, false)),
    limited(el("textarea", { name: "comment", rows: 3 }), setup, MAX_MESSAGE_CHARACTERS),
  ),
];

/** @type {StepModule} */
export const step = {
  run: debrief,
  pages: {
    debrief: { buttons: ["finish"], extra: commentBox },
  },
};
