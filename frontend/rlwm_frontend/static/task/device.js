/** What the participant has in front of them, and whether the study can be done on it. */

/** @import { Device, Responses } from "./types.js" */

// In CSS pixels. A browser's window on a 1280 × 720 screen at 200% zoom is about 640 × 270.
const LEAST_WINDOW = { width: 512, height: 240 };
const LEAST_WINDOW_WITH_LARGE_TYPE = { width: 640, height: 400 };
const USUAL_TYPE_PX = 16;
// The shorter side of a screen, in CSS pixels. Phones end near 450, and tablets begin near 530.
const LEAST_TABLET_SIDE = 500;

/** Whether a finger, and no mouse or trackpad, is the main way to point. */
export const isTouchFirst = () => matchMedia("(pointer: coarse)").matches;

/** A phone that asks for desktop sites no longer says "Mobile", and an iPad sometimes does. */
function isPhone() {
  const saysSo = /Mobi/.test(navigator.userAgent) && !/iPad/.test(navigator.userAgent);
  return saysSo || (isTouchFirst() && Math.min(screen.width, screen.height) < LEAST_TABLET_SIDE);
}

/**
 * What the participant will answer with, or null if the study cannot be done here.
 * @type {(responses?: Responses) => Device | null}
 */
export function deviceFor(responses = "keys") {
  if (isPhone()) return null;
  if (responses === "either") return isTouchFirst() ? "touch" : "keys";
  if (responses === "touch") return isTouchFirst() || navigator.maxTouchPoints > 0 ? "touch" : null;
  // A tablet's keyboard comes with a trackpad.
  return isTouchFirst() && !matchMedia("(any-pointer: fine)").matches ? null : "keys";
}

/** A browser that is set to large type leaves less room for the pictures. */
export function isWindowTooSmall() {
  const typePx = Number.parseFloat(getComputedStyle(document.documentElement).fontSize);
  const { width, height } = typePx > USUAL_TYPE_PX ? LEAST_WINDOW_WITH_LARGE_TYPE : LEAST_WINDOW;
  return innerWidth < width || innerHeight < height;
}

/** In full screen, an iPad takes quick taps for typing, and covers the page with a warning. */
export const mayFillScreen = () => !(isTouchFirst() && navigator.vendor.startsWith("Apple"));

/** Whether a pinch has enlarged the page, which a browser's own zoom does not count as. */
export const isPinchZoomed = () => (visualViewport?.scale ?? 1) > 1.01;

/**
 * Trials undo a pinch, which could leave the buttons off the screen. Pages allow one.
 * @param {boolean} isAllowed
 */
export function allowPinchZoom(isAllowed) {
  const content = `width=device-width, initial-scale=1${isAllowed ? "" : ", maximum-scale=1"}`;
  document.querySelector("meta[name=viewport]")?.setAttribute("content", content);
}
