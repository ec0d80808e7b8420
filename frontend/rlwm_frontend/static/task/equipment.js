/** The check of room, keys or buttons, sound and connection. */

import { el, keycap, phrase } from "./dom.js";
import { codeOf, writesCharacter } from "./keyboard.js";
import { allowSound, playTone } from "./tones.js";
import { pageView } from "./views.js";

/** @import { StepContext } from "./step-context.js" */
/** @import { Extra, Page, Place } from "./types.js" */

const POOR_ROUND_TRIP_MS = 500;
const PRESSES_TO_SUBSTITUTE = 3;

/** @type {Extra} */
const responseKeys = (view, setup) => [
  // On a tablet these would look like buttons to touch.
  setup.device !== "touch" &&
    el(
      "div",
      { className: "keys" },
      ...setup.keys.map((key, index) => keycap(key, index < (view.checked ?? 0) ? "checked" : "")),
    ),
];

/** @type {Extra} */
const checks = (view, setup) => {
  const { texts } = setup;
  const poor = view.values?.connection === "poor";
  return [
    el(
      "ul",
      { className: "checks" },
      el("li", {}, texts.check_keyboard, " ", ...phrase(texts.reminder_keys, setup)),
      el("li", {}, texts.check_screen),
      poor
        ? el("li", { className: "poor" }, texts.check_connection_poor)
        : el("li", {}, texts.check_connection),
    ),
  ];
};

/** A page from which trials go on. @type {Page} */
export const BEFORE_TRIALS = { buttons: ["continue", "recheck"], isDecision: false };

/** @type {Record<string, Page>} */
export const EQUIPMENT_PAGES = {
  room: { buttons: ["ready"] },
  keyboard: { extra: responseKeys },
  needs_keyboard: {},
  small_screen: { buttons: ["continue"] },
  sound: { buttons: ["continue", "play"] },
  equipment: { ...BEFORE_TRIALS, extra: checks },
};

/** Once for each computer. @param {StepContext} context */
export async function checkEquipment(context) {
  if (context.place.keyCodes.length) return;
  await context.ready("room");
  const refreshRate = context.engine.frames.measure();
  const check = context.screen.isTouch ? checkButtons : checkKeys;
  let [keyCodes, refresh_hz] = await Promise.all([check(context), refreshRate]);
  while (context.plan.design.feedback_tones && (await context.ask("sound")).button === "play") {
    allowSound();
    playTone(true);
  }
  const { isOffline, roundTripMs } = context.app.sync;
  const isPoor = isOffline || (roundTripMs ?? 0) > POOR_ROUND_TRIP_MS;
  const values = { connection: isPoor ? "poor" : "good" };
  for (;;) {
    const { button } = await context.ask("equipment", { values, lines: substitutes(context) });
    if (button !== "recheck") break;
    keyCodes = await checkKeys(context);
  }
  await context.save((place, add) => {
    keepKeys(context, place, keyCodes);
    add({ kind: "system", system: describeSystem(refresh_hz) });
  });
}

/** Later in the session, for someone whose keys are not the ones they want. @param {StepContext} context */
export async function checkKeysAgain(context) {
  const keyCodes = await checkKeys(context);
  await context.save((place) => keepKeys(context, place, keyCodes));
}

/** @type {(context: StepContext, place: Place, keyCodes: string[]) => void} */
function keepKeys({ app }, place, keyCodes) {
  const { keys, device } = app.stage.setup;
  Object.assign(place, { keyCodes, keyLabels: keys, device });
}

/** A line for each key that stands in for one of the study's. @param {StepContext} context */
function substitutes({ app, screen, plan }) {
  return plan.design.keys.flatMap((planned, index) => {
    const key = app.stage.setup.keys[index];
    const values = { key, planned: planned.toUpperCase() };
    return screen.isTouch || key === planned ? [] : { text: "key_substituted", values };
  });
}

/** Has each of a tablet's buttons touched in turn. @param {StepContext} context */
async function checkButtons({ app, screen }) {
  const labels = app.stage.setup.keys;
  for (const [index, key] of labels.entries()) {
    const wanted = index + 1;
    screen.show({ ...pageView("keyboard", { values: { key } }), pad: "keys", pressed: wanted });
    await screen.button((action) => action === wanted);
  }
  return labels;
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
