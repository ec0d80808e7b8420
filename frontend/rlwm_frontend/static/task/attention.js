/**
 * Whether the participant is with the task: on this tab, in fullscreen, and not in the help panel.
 */

import { mayFillScreen } from "./device.js";

export class Attention {
  /** Something has drawn them away since `reset`, so trials wait at the next boundary. */
  hasLapsed = false;
  /** Whether the lapse took the keyboard or the eyes, which leaving fullscreen does not. */
  hasLostFocus = false;
  /** While the participant is in an outside task, leaving is no news. */
  mayLeave = false;
  #isFocused = true;
  #isFullscreen = false;
  #report;

  /** @param {(event: string) => void} report */
  constructor(report) {
    this.#report = report;
    addEventListener("blur", () => this.#setFocused(false));
    addEventListener("focus", () => this.#setFocused(true));
    document.addEventListener("visibilitychange", () => this.#setFocused(!document.hidden));
    document.addEventListener("fullscreenchange", () => this.#fullscreenChanged());
  }

  get isFullscreen() {
    return document.fullscreenElement !== null;
  }

  reset() {
    this.hasLapsed = this.hasLostFocus = document.hidden;
  }

  lapse() {
    this.hasLapsed = this.hasLostFocus = true;
  }

  /**
   * Browsers allow this only just after a press. Where it is refused, the task runs in its window.
   */
  async enterFullscreen() {
    if (this.isFullscreen || !mayFillScreen()) return;
    await document.documentElement.requestFullscreen?.().catch(() => {});
  }

  async leaveFullscreen() {
    if (this.isFullscreen) await document.exitFullscreen().catch(() => {});
  }

  /** @param {boolean} isFocused */
  #setFocused(isFocused) {
    if (!isFocused) this.lapse();
    if (isFocused === this.#isFocused || (this.mayLeave && !isFocused)) return;
    this.#isFocused = isFocused;
    this.#report(isFocused ? "focus_returned" : "focus_lost");
  }

  #fullscreenChanged() {
    if (this.isFullscreen === this.#isFullscreen) return;
    this.#isFullscreen = this.isFullscreen;
    this.hasLapsed ||= !this.isFullscreen;
    this.#report(this.isFullscreen ? "fullscreen_entered" : "fullscreen_left");
  }
}
