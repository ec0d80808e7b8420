/** What the steps of a session are made of: pages, saved parts, pauses and runs of trials. */

import { Engine } from "./engine.js";
import { checkKeysAgain } from "./equipment.js";
import { STEPS } from "./steps/index.js";
import { reportEvent, reportFeedback } from "./store.js";
import { allowSound } from "./tones.js";
import { pageView } from "./views.js";
import { sleep } from "./waiting.js";

/** @import { Change } from "./store.js" */
/** @import { Place, Snapshot } from "./types.js" */
/** @import { PageDetails } from "./views.js" */

const RETRY_MS = 1500;

export class StepContext {
  /**
   * @param {import("./main.js").App} app with a run that has begun
   * @param {import("./screen.js").Screen} screen
   */
  constructor(app, screen) {
    const { plan, procedure } = /** @type {Snapshot} */ (app.store.script);
    this.app = app;
    this.screen = screen;
    this.plan = plan;
    this.procedure = procedure;
    this.engine = new Engine(screen, app.attention);
  }

  get place() {
    this.screen.signal.throwIfAborted();
    return /** @type {Place} */ (this.app.store.place);
  }

  get step() {
    return this.procedure.steps[this.place.step];
  }

  /** @param {Change} change */
  async save(change) {
    this.screen.signal.throwIfAborted();
    await this.app.store.update(change);
  }

  /** @param {string} event */
  report(event) {
    return this.save(reportEvent(event));
  }

  /**
   * Does a part of the step once: what it gives is saved with the mark that it has been done.
   * @param {string} name
   * @param {() => Promise<Change | undefined>} work
   */
  async once(name, work) {
    if (this.place.passed.includes(name)) return;
    const change = await work();
    await this.save((place, add) => {
      change?.(place, add);
      place.passed.push(name);
    });
  }

  /** Tells the experimenter that the participant has taken the step up. */
  start() {
    return this.once("start", async () => reportEvent("step_started"));
  }

  /**
   * Opens a step of trials with its instructions; or with a welcome back, if they are behind.
   * @param {() => Promise<unknown>} instruct
   */
  async open(instruct) {
    const { passed, position } = this.place;
    if (passed.includes("instructions") || STEPS[this.step.kind].hasTrialsBehind?.(position)) {
      return this.goOn("returned");
    }
    await this.once("instructions", async () => void (await instruct()));
    await this.start();
  }

  /**
   * Shows a page until it is answered. An experimenter's pause comes first.
   * @param {string} page
   * @param {PageDetails} [details]
   * @param {() => boolean} [isOutdated] ends it without an answer, with the button ""
   */
  async ask(page, details, isOutdated = () => false) {
    for (;;) {
      await this.heedPause();
      const answer = await this.screen.ask(
        pageView(page, details),
        () => this.#isPaused || isOutdated(),
      );
      if (answer.button || isOutdated()) return answer;
    }
  }

  /**
   * A page that leads to trials. Its press is what lets a browser fill the screen and make sound.
   * @param {string} page
   * @param {PageDetails} [details]
   */
  async ready(page, details) {
    const answer = await this.ask(page, details);
    if (this.plan.design.feedback_tones) allowSound();
    await this.app.attention.enterFullscreen();
    return answer;
  }

  /**
   * A page after a pause or a break. It names the keys, and lets them be checked again.
   * @param {string} page
   * @param {PageDetails} [details]
   */
  async goOn(page, details) {
    const shown = { ...details, reminder: this.screen.answers };
    while ((await this.ready(page, shown)).button === "recheck") await checkKeysAgain(this);
  }

  async heedPause() {
    if (!this.#isPaused) return;
    const reminder = this.place.keyCodes.length ? this.screen.answers : undefined;
    this.screen.show(pageView("paused", { reminder }));
    await this.report("paused");
    await this.app.changes.until(() => !this.#isPaused, this.screen.signal);
    await this.report("resumed");
  }

  /**
   * Runs trials until `next` has none, through any pauses.
   * @param {() => import("./engine.js").Trial | null} next
   */
  async runTrials(next) {
    while (!(await this.engine.run(next, () => this.#isPaused))) {
      const page = this.app.attention.hasLapsed ? "away" : "resume";
      await this.save(reportFeedback);
      await this.goOn(page);
    }
    await this.save(reportFeedback);
  }

  /** Loads and decodes pictures, for as long as it takes. @param {string[]} ids */
  async prepare(ids) {
    const load = async () => {
      for (;;) {
        const [{ status }] = await Promise.allSettled([this.app.stage.prepare(ids)]);
        if (status === "fulfilled") return;
        await sleep(RETRY_MS, this.screen.signal);
      }
    };
    await this.screen.during(pageView("wait_pictures"), load());
  }

  get #isPaused() {
    return this.app.store.place?.state.paused ?? false;
  }
}
