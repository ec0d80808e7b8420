/** A lab's own step. `OwnStep` is all that its page.js is given; docs/writing-a-step.md has it. */

import { BrokenStep, loadOwnModule } from "../own-pages.js";
import { pageView } from "../views.js";
import { sleep } from "../waiting.js";

/** @import { StepContext } from "../step-context.js" */
/** @import { StepModule } from "../types.js" */
/** @typedef {Record<string, string | number>} Values */

const RETRY_MS = 1500;
// As in domain/steps/own.py and domain/records.py.
const MAX_RECORDS = 5000;
const MAX_CHARACTERS = 300;

class OwnStep {
  #context;
  #folder;

  /** @param {StepContext} context */
  constructor(context) {
    this.#context = context;
    this.#folder = context.step.folder;
    this.settings = { ...context.step.settings };
  }

  get count() {
    return this.#context.place.position.own[this.#folder]?.count ?? 0;
  }

  get last() {
    return this.#context.place.position.own[this.#folder]?.last ?? null;
  }

  /** @type {(page: string, ms: number, values?: Values) => Promise<void>} */
  async show(page, ms, values) {
    this.#context.screen.show(pageView(page, { step: this.#folder, values }));
    await sleep(ms, this.#context.screen.signal);
  }

  /** @type {(page: string, values?: Values) => Promise<{fields: Values, rt_ms: number}>} */
  async ask(page, values) {
    await this.#context.heedPause();
    const shownAt = performance.now();
    // The label keeps what was typed on one trial's page from coming back on the next.
    const details = { step: this.#folder, values, isAsked: true, label: `${this.count}` };
    const { fields } = await this.#context.ask(page, details);
    return { fields, rt_ms: Math.round(performance.now() - shownAt) };
  }

  /** @type {(cells: Record<string, unknown>, rt_ms?: number | null) => Promise<void>} */
  async record(cells, rt_ms = null) {
    const [step, trial] = [this.#folder, this.count + 1];
    const { columns } = this.#context.step.definition;
    const wrong = Object.keys(cells).find((name) => !isAllowed(columns[name], cells[name]));
    if (wrong || trial > MAX_RECORDS || !(rt_ms === null || rt_ms >= 0)) {
      throw new BrokenStep(`The step ${step} made a record that it may not: ${wrong ?? trial}.`);
    }
    await this.#context.save((place, add) => {
      add({ kind: "own", step, trial, cells, rt_ms });
      place.position.own[step] = { count: trial, last: cells };
    });
    await this.#context.heedPause();
  }
}

/**
 * The server checks this too, but by then the participant would have gone on in vain.
 * @type {(column: {kind: string, pattern: string} | undefined, value: unknown) => boolean}
 */
function isAllowed(column, value) {
  if (!column || value === null) return Boolean(column);
  if (column.kind === "number") return Number.isFinite(value);
  if (column.kind === "boolean") return typeof value === "boolean";
  const isText = typeof value === "string" && value.length <= MAX_CHARACTERS;
  return isText && new RegExp(`^(?:${column.pattern})$`).test(value);
}

/** Waits for the connection for as long as it takes. @param {StepContext} context */
async function loaded({ app, step, screen }) {
  for (;;) {
    try {
      return await loadOwnModule(app.boot.base, step.folder);
    } catch (error) {
      if (error instanceof BrokenStep) throw error;
      screen.show(pageView("wait_pictures"));
      await sleep(RETRY_MS, screen.signal);
    }
  }
}

/** A broken step calls for help, and then lets the session go on. @param {StepContext} context */
async function own(context) {
  await context.start();
  try {
    await (await loaded(context)).run(new OwnStep(context));
  } catch (error) {
    if (context.screen.signal.aborted || context.app.store.hasFailed) throw error;
    console.error(error);
    await context.report("step_failed");
    await context.report("help_asked");
    await context.ask("step_failed", { values: { name: context.step.definition.name } });
  }
}

/** @type {StepModule} */
export const step = {
  run: own,
  record: "own",
  isUntimed: true,
  pages: { step_failed: { buttons: ["continue"], isDecision: true } },
};
