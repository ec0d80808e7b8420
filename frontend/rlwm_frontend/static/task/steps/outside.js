/** A link to another task or questionnaire. */

import { link } from "../fields.js";

/** @import { StepContext } from "../step-context.js" */
/** @import { Extra, StepModule } from "../types.js" */

/** @param {StepContext} context */
async function outside(context) {
  const { attention, stage } = context.app;
  const details = { link: context.step.url };
  const onPage = new AbortController();
  const opened = (/** @type {Event} */ { target }) => {
    if (target instanceof HTMLAnchorElement) context.start().catch(() => {});
  };
  for (const type of ["click", "auxclick"]) stage.element.addEventListener(type, opened, onPage);
  attention.mayLeave = true;
  try {
    await attention.leaveFullscreen();
    await context.ask("outside", details);
  } finally {
    attention.mayLeave = false;
    onPage.abort();
  }
  await context.start();
}

/** @type {Extra} */
const outsideLink = (view, { texts }) => [link(view, texts.link_outside, "_blank")];

/** @type {StepModule} */
export const step = {
  run: outside,
  pages: {
    outside: { buttons: ["finished"], isDecision: true, extra: outsideLink },
  },
};
