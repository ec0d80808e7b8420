/**
 * Tells a finger that means a button from a palm, a pinch or a swipe.
 *
 * It reads touch events and not pointer events, because only they can keep a browser from zooming,
 * scrolling or opening a menu in every engine.
 */

import { isPinchZoomed } from "./device.js";

/**
 * @typedef {object} Finger
 * @property {Touch} touch as it landed
 * @property {number} time when it landed
 * @property {boolean} isStray it landed together with another finger, or slid away
 */

// The two fingers of a pinch land within this time of each other.
const TOGETHER_MS = 100;
// In CSS pixels, of which a tablet has five or six to a millimetre. A flat thumb is smaller.
const PALM_RADIUS = 60;
const SWIPE_DISTANCE = 40;

/** @param {Touch} touch */
const isPalm = ({ radiusX, radiusY }) => Math.max(radiusX, radiusY) >= PALM_RADIUS;

/** @type {(target: EventTarget | null, selector: string) => HTMLElement | null} */
const closest = (target, selector) => (target instanceof Element ? target.closest(selector) : null);

export class Touches {
  /** The last finger to land, while it is down. @type {Finger | undefined} */
  #finger;
  /** Runs while that finger is on a button, and may yet turn out to be no answer. */
  #timer = 0;
  /** @type {Set<(press: import("./engine.js").Press) => void>} */
  #listeners = new Set();

  /** Until this is called, touches are left to the browser. */
  start() {
    const active = { passive: false };
    addEventListener("touchstart", this.#landed, active);
    addEventListener("touchmove", this.#moved, active);
    addEventListener("touchend", this.#lifted, active);
    addEventListener("touchcancel", this.#lifted, active);
  }

  /** A finger is on a button, and it is too early to say whether it is alone. */
  get isDeciding() {
    return this.#timer !== 0;
  }

  /**
   * A press has the time at which the finger landed, and comes up to `TOGETHER_MS` later.
   * @type {(listener: (press: import("./engine.js").Press) => void, signal: AbortSignal) => void}
   */
  listen(listener, signal) {
    this.#listeners.add(listener);
    signal.addEventListener("abort", () => this.#listeners.delete(listener));
  }

  /** @param {TouchEvent} event */
  #landed = (event) => {
    const isInTrial =
      closest(event.target, ".in-trials") && !closest(event.target, ".bar, .help, dialog");
    // Someone whose page is still enlarged must be able to pinch it back.
    const isOurs = closest(event.target, ".pad") || (isInTrial && !isPinchZoomed());
    if (isOurs && event.cancelable) event.preventDefault();
    const time = event.timeStamp || performance.now();
    for (const touch of event.changedTouches) {
      // Fingers that land at one instant on two elements are listed in the events of both.
      if (touch.target !== event.target || isPalm(touch)) continue;
      const isStray = time - (this.#finger?.time ?? -Infinity) < TOGETHER_MS;
      this.#decide(!isStray);
      this.#finger = { touch, time, isStray };
      if (!isStray && closest(touch.target, ".pad button")) {
        this.#timer = setTimeout(() => this.#decide(true), TOGETHER_MS);
      }
    }
  };

  /** @param {TouchEvent} event */
  #moved = (event) => {
    const [finger, now] = [this.#finger, this.#fingerIn(event)];
    if (!finger || !now) return;
    const { clientX, clientY } = finger.touch;
    const distance = Math.hypot(now.clientX - clientX, now.clientY - clientY);
    // A palm begins as a small contact, and grows.
    finger.isStray ||= distance > SWIPE_DISTANCE || isPalm(now);
    if (finger.isStray) this.#decide(false);
  };

  /** A system cancels a touch that it takes for a palm or a gesture. @param {TouchEvent} event */
  #lifted = (event) => {
    const finger = this.#finger;
    if (!finger || !this.#fingerIn(event)) return;
    const isTap = event.type === "touchend" && !finger.isStray;
    this.#decide(isTap);
    this.#finger = undefined;
    // While anything else rests on the screen, a browser makes no click of a tap.
    const control = closest(
      finger.touch.target,
      ":is(.page, .bar, .help, dialog) :is(button, label, a)",
    );
    if (!isTap || !event.touches.length || !control) return;
    if (event.cancelable) event.preventDefault();
    control.click();
  };

  /** @param {TouchEvent} event */
  #fingerIn(event) {
    const wanted = this.#finger?.touch.identifier;
    return [...event.changedTouches].find(({ identifier }) => identifier === wanted);
  }

  /** @param {boolean} isAnswer */
  #decide(isAnswer) {
    if (!this.isDeciding || !this.#finger) return;
    clearTimeout(this.#timer);
    this.#timer = 0;
    if (!isAnswer) return;
    const { touch, time } = this.#finger;
    const action = Number(closest(touch.target, ".pad button")?.dataset.action);
    for (const listener of [...this.#listeners]) listener({ action, time });
  }
}
