/** Loads the page modules of a lab's own steps, alike for the participant and for the mirror. */

import { el } from "./dom.js";

/** @import { OwnModule, Page } from "./types.js" */
/** @import { PageView, Setup } from "./views.js" */

/** @type {Map<string, OwnModule>} */
const modules = new Map();
let nAttempts = 0;

/** The step's own fault, as against one of the connection. */
export class BrokenStep extends Error {}

/** @type {(base: string, folder: string) => Promise<OwnModule>} */
export async function loadOwnModule(base, folder) {
  const loaded = modules.get(folder);
  if (loaded) return loaded;
  // A browser remembers a failed import under its address, so each attempt has a new one.
  const url = `${base}/static/steps/${folder}/page.js?attempt=${nAttempts++}`;
  try {
    const module = await import(url);
    modules.set(folder, module);
    return module;
  } catch (error) {
    // An import does not say why it failed. This rejects if the server cannot be reached.
    if ((await fetch(url)).status >= 500) throw error;
    throw new BrokenStep(`The page of the step ${folder} does not load.`, { cause: error });
  }
}

/** Loads those that it can. @param {Setup} setup */
export function loadOwnModules({ base, steps = [] }) {
  const own = steps.filter((step) => step.kind === "own");
  return Promise.allSettled(own.map((step) => loadOwnModule(base, step.folder)));
}

/** @type {(view: PageView, setup: Setup) => {page: Page, texts: Setup["texts"]}} */
export function ownPage(view, setup) {
  const definition = setup.steps?.find((step) => step.folder === view.step)?.definition;
  if (!definition) throw new BrokenStep(`The study has no step ${view.step}.`);
  const { en: english } = definition.texts;
  const texts = {
    ...setup.texts,
    // A page of ours may have the same name. A bot shows only the step's name.
    [view.page]: "",
    [`${view.page}_title`]: view.page === "bot" ? definition.name : "",
    ...english,
    ...definition.texts[setup.language],
  };
  const draw = modules.get(view.step ?? "")?.pages?.[view.page];
  if (!(draw || texts[view.page] || texts[`${view.page}_title`])) {
    throw new BrokenStep(`The step ${view.step} has no page ${view.page}, and no text for one.`);
  }
  const extra = () => draw?.({ el, texts, values: view.values ?? {} }) ?? [];
  return { page: { buttons: view.isAsked ? ["continue"] : [], extra }, texts };
}
