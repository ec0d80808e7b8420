/** The check of room, keyboard, screen, sound and connection. */

import { el, keycap } from "./dom.js";
import { codeOf } from "./keyboard.js";
import { allowSound, playTone } from "./tones.js";
import { pageView } from "./views.js";

/** @import { StepContext } from "./step-context.js" */
/** @import { Extra, Page } from "./types.js" */

const LEAST_WIDTH = 640;
const LEAST_HEIGHT = 400;
const POOR_ROUND_TRIP_MS = 500;
const PRESSES_TO_SUBSTITUTE = 3;

/** A phone, or a tablet without the trackpad that comes with a keyboard. */
export const isPhone = () =>
  /Mobi/.test(navigator.userAgent) ||
  (matchMedia("(pointer: coarse)").matches && !matchMedia("(any-pointer: fine)").matches);

/** @type {Extra} */
const responseKeys = (view, setup) => [
  el(
    "div",
    { className: "keys" },
    ...setup.keys.map((key, index) => keycap(key, index < (view.checked ?? 0) ? "checked" : "")),
  ),
];

/** @type {Extra} */
const checks = (view, { texts }) => {
  const poor = view.values?.connection === "poor";
  return [
    el(
      "ul",
      { className: "checks" },
      el("li", {}, texts.check_keyboard),
      el("li", {}, texts.check_screen),
      poor
        ? el("li", { className: "poor" }, texts.check_connection_poor)
        : el("li", {}, texts.check_connection),
    ),
  ];
};

/** @type {Record<string, Page>} */
export const EQUIPMENT_PAGES = {
  room: { buttons: ["ready"] },
  keyboard: { extra: responseKeys },
  small_screen: { buttons: ["continue"] },
  sound: { buttons: ["continue", "play"] },
  equipment: { buttons: ["continue"], extra: checks },
};

/** Once for each computer. @param {StepContext} context */
export async function checkEquipment(context) {
  if (context.place.keyCodes.length) return;
  await context.ready("room");
  const refreshRate = context.engine.frames.measure();
  const [keyCodes, refresh_hz] = await Promise.all([checkKeys(context), refreshRate]);
  while (innerWidth < LEAST_WIDTH || innerHeight < LEAST_HEIGHT) {
    await context.ready("small_screen");
  }
  while (context.plan.design.feedback_tones && (await context.ask("sound")).button === "play") {
    allowSound();
    playTone(true);
  }
  const { isOffline, roundTripMs } = context.app.sync;
  const isPoor = isOffline || (roundTripMs ?? 0) > POOR_ROUND_TRIP_MS;
  await context.ask("equipment", { values: { connection: isPoor ? "poor" : "good" } });
  await context.save((place, add) => {
    place.keyCodes = keyCodes;
    place.keyLabels = context.app.stage.setup.keys;
    add({ kind: "system", system: describeSystem(refresh_hz) });
  });
}

/**
 * Finds the physical key of each action. One that stands in for ours is named from then on.
 * @param {StepContext} context
 */
async function checkKeys({ app, screen, plan }) {
  const { keys } = plan.design;
  const labels = [...keys];
  app.stage.setup.keys = labels;
  /** @type {string[]} */
  const codes = [];
  for (const key of keys) {
    const details = { values: { key }, checked: codes.length };
    screen.show(pageView("keyboard", details));
    let others = /** @type {string[]} */ ([]);
    const press = await screen.key((event) => {
      const code = codeOf(event);
      if (!writesCharacter(event) || codes.includes(code)) return false;
      const isTaken = !event.key.trim() || keys.some((other) => standsFor(event, other));
      const mayStandIn = !isTaken && [...event.key].length === 1;
      others = mayStandIn ? [...others.filter((other) => other === code), code] : [];
      if (standsFor(event, key) || others.length >= PRESSES_TO_SUBSTITUTE) return true;
      screen.show(pageView("keyboard", { ...details, note: "keyboard_other" }));
      return false;
    });
    if (!standsFor(press, key)) labels[codes.length] = press.key.toLowerCase();
    codes.push(codeOf(press));
  }
  return codes;
}

/** @param {KeyboardEvent} event */
export const writesCharacter = ({ key }) =>
  [...key].length === 1 || key === "Process" || key === "Dead";

/**
 * A Latin layout must give the letter itself. On any other, the key in its usual place will do.
 * @type {(event: KeyboardEvent, key: string) => boolean}
 */
function standsFor(event, key) {
  if (event.key.toLowerCase() === key) return true;
  const places = [`Key${key.toUpperCase()}`, `Digit${key}`];
  return !/^[a-z]$/i.test(event.key) && places.includes(event.code);
}

/** @param {number} refreshHz */
function describeSystem(refreshHz) {
  return {
    browser: navigator.userAgent.slice(0, 300),
    refresh_hz: Math.round(refreshHz * 10) / 10,
    clock_resolution_ms: clockResolutionMs(),
    screen_width: Math.round(screen.width),
    screen_height: Math.round(screen.height),
    pixel_ratio: devicePixelRatio,
    isolated: crossOriginIsolated,
  };
}

function clockResolutionMs() {
  const ticks = Array.from({ length: 5 }, () => {
    const start = performance.now();
    let now = start;
    while (now === start) now = performance.now();
    return now - start;
  });
  return Math.round(Math.min(...ticks) * 1000) / 1000;
}
