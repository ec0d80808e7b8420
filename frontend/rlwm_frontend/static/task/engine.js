/** Runs trials, frame by frame. Learning, test and go/no-go trials are all of this one form. */

import { Frames } from "./frames.js";
import { codeOf, writesCharacter } from "./keyboard.js";
import { sinceEpoch } from "./store.js";
import { playTone } from "./tones.js";
import { BLANK } from "./views.js";

/** @import { Answers, Pressed } from "./views.js" */

/**
 * @typedef {{action: number, time: number}} Press
 *
 * @typedef {object} PlannedFeedback
 * @property {(action: number | null) => import("./views.js").Feedback} of
 * @property {(action: number | null) => number | undefined} [points]
 * @property {number} delayMs
 * @property {number} ms
 * @property {boolean} hasTone
 * @property {(measured: object) => void} [save]
 *
 * @typedef {object} Trial
 * @property {import("./views.js").TrialView} lead what comes before the stimulus
 * @property {number} leadMs
 * @property {import("./views.js").TrialView} stimulus
 * @property {number} [stimulusMs] without it, the stimulus stays until the response or deadline
 * @property {number | null} deadlineMs
 * @property {string[]} codes the physical key of each action
 * @property {(action: number | null, measured: object) => Promise<void>} save
 * @property {PlannedFeedback} [feedback]
 */

const FOREVER = Number.POSITIVE_INFINITY;
// What is drawn at onset takes about a frame to reach the display. An earlier press saw nothing.
const LEAST_RT_MS = 15;

/** @param {number} ms */
const rounded = (ms) => Math.max(0, Math.round(ms * 100) / 100);

export class Engine {
  #screen;
  #attention;
  /** The last trial was taken off the screen before it had an answer, and comes again. */
  #isRepeating = false;

  /**
   * @param {import("./screen.js").Screen} screen
   * @param {import("./attention.js").Attention} attention
   */
  constructor(screen, attention) {
    this.#screen = screen;
    this.#attention = attention;
    this.frames = new Frames(screen.signal);
  }

  /**
   * Runs trials until `next` has none, and then gives true; or false, if it stopped at a boundary.
   * @param {() => Trial | null} next
   * @param {() => boolean} isPaused
   */
  async run(next, isPaused) {
    const mustStop = () => this.#attention.hasLapsed || isPaused();
    this.#screen.enterTrials();
    this.#attention.reset();
    await this.frames.start();
    let leadStart = this.frames.now;
    for (let trial = next(); trial; trial = next()) {
      this.frames.late = 0;
      this.#screen.show(trial.lead);
      await this.frames.until(leadStart + trial.leadMs, mustStop);
      // Nothing of this trial has been seen yet, so it can wait.
      if (mustStop()) return false;
      const endedAt = await this.#present(trial, leadStart);
      this.#isRepeating = endedAt === null;
      if (endedAt === null) return false;
      leadStart = endedAt;
    }
    return true;
  }

  /**
   * Gives the time from which the next trial's lead counts, or null if this one was interrupted.
   * @param {Trial} trial
   * @param {number} leadStart
   */
  async #present(trial, leadStart) {
    const { frames } = this;
    const onset = frames.now;
    const client_time_ms = sinceEpoch(onset);
    const { press, offset, pressed, hint } = await this.#collect(trial, onset);
    if (!press && this.#isInterrupted()) return null;
    const respondedAt = press?.time ?? frames.now;
    const action = press?.action ?? null;
    await this.#inFrames(
      trial.save(action, {
        client_time_ms,
        rt_ms: press && rounded(press.time - onset),
        fixation_planned_ms: trial.leadMs,
        fixation_ms: rounded(onset - leadStart),
        stimulus_planned_ms: trial.stimulusMs ?? trial.deadlineMs,
        stimulus_ms: rounded(offset - onset),
        feedback_delay_planned_ms: trial.feedback?.delayMs,
        feedback_planned_ms: trial.feedback?.ms,
        device: this.#screen.isTouch ? "touch" : "keys",
        fullscreen: this.#attention.isFullscreen,
        ...this.#disturbances(),
      }),
    );
    if (!trial.feedback) return trial.lead === BLANK ? offset : frames.now;

    const { of, points, delayMs, ms, hasTone, save } = trial.feedback;
    const shownAt = await frames.until(respondedAt + delayMs);
    this.#screen.show({
      kind: "feedback",
      feedback: of(action),
      points: points?.(action),
      pressed,
      hint: press ? undefined : hint,
    });
    if (hasTone) playTone(of(action) === "correct");
    const endedAt = await frames.until(shownAt + ms);
    this.#screen.show(BLANK);
    save?.({
      feedback_delay_ms: rounded(shownAt - respondedAt),
      feedback_ms: rounded(endedAt - shownAt),
      ...this.#disturbances(),
    });
    return endedAt;
  }

  /**
   * Shows the stimulus, and ends on a blank when the response has come or can no longer come.
   * @param {Trial} trial
   * @param {number} onset
   */
  async #collect({ stimulus, stimulusMs, deadlineMs, codes }, onset) {
    const { frames } = this;
    const screen = this.#screen;
    const opens = onset + LEAST_RT_MS;
    const closes = onset + (deadlineMs ?? FOREVER);
    /** @type {{press: Press | null, pressed?: Pressed, hint?: Answers}} */
    const response = { press: null };
    const listening = new AbortController();
    screen.show(stimulus);
    const take = (/** @type {Press} */ press) => {
      if (press.time < opens || press.time > closes) return;
      listening.abort();
      response.press = press;
      response.pressed = stimulus.kind === "shape" ? "space" : press.action;
      screen.add({ pressed: response.pressed });
    };
    const takeKey = (/** @type {KeyboardEvent} */ event) => {
      const action = codes.indexOf(codeOf(event)) + 1;
      if (action) return take({ action, time: event.timeStamp || performance.now() }); // iOS may give 0
      if (!writesCharacter(event)) return;
      response.hint = screen.answers;
      screen.add({ hint: response.hint });
    };
    if (screen.isTouch) screen.touches.listen(take, listening.signal);
    else screen.keyboard.listen(takeKey, listening.signal);
    try {
      const answered = () => frames.until(closes, () => response.press || this.#isInterrupted());
      const offset = await (stimulusMs ? frames.until(onset + stimulusMs) : answered());
      screen.show({ ...BLANK, pressed: response.pressed, hint: response.hint });
      await answered();
      // A finger that landed just in time may not have been told from a pinch yet.
      await frames.until(FOREVER, () => response.press || !screen.touches.isDeciding);
      return { ...response, offset };
    } finally {
      listening.abort();
    }
  }

  /**
   * Waits for `work` and ends within a frame, where the next screen can be timed.
   * @param {Promise<void>} work
   */
  async #inFrames(work) {
    let isSettled = false;
    Promise.allSettled([work]).then(() => {
      isSettled = true;
    });
    await this.frames.until(FOREVER, () => isSettled);
    await work;
  }

  /** A tablet that was locked or turned in mid-trial gave no fair chance to answer. */
  #isInterrupted() {
    return this.#screen.isTouch && this.#attention.hasLostFocus;
  }

  #disturbances() {
    const focused = !this.#attention.hasLostFocus && !this.#isRepeating;
    return { late_frames: this.frames.late, focused };
  }
}
