/** The first step: consent, identity, the study's questions, and the check of the equipment. */

import { codeOf } from "./keyboard.js";
import { allowSound, playTone } from "./tones.js";
import { pageView } from "./views.js";

/** @import { Sitting } from "./sitting.js" */
/** @typedef {(sitting: Sitting) => Promise<import("./store.js").Change>} Part */

const LEAST_WIDTH = 640;
const LEAST_HEIGHT = 400;
const POOR_ROUND_TRIP_MS = 500;
const PRESSES_TO_SUBSTITUTE = 3;

/** A phone, or a tablet without the trackpad that comes with a keyboard. */
export const isPhone = () =>
  /Mobi/.test(navigator.userAgent) ||
  (matchMedia("(pointer: coarse)").matches && !matchMedia("(any-pointer: fine)").matches);

/** @param {Sitting} sitting */
export async function welcome(sitting) {
  const { asks_identity, questions } = sitting.procedure;
  await sitting.start();
  await sitting.once("consent", () => consent(sitting));
  if (asks_identity) await sitting.once("identity", () => identity(sitting));
  if (questions.length) await sitting.once("questions", () => answers(sitting));
  await checkEquipment(sitting);
}

/** @type {Part} */
async function consent(sitting) {
  for (;;) {
    // The text can be amended while someone is reading it, and only the new one can be agreed to.
    const inForce = () => sitting.app.store.place?.state.consent;
    const { texts } = sitting.app.stage.setup;
    const { version, text } = inForce() ?? {
      version: sitting.procedure.consent_version,
      text: texts.consent,
    };
    const note = text === texts.consent ? undefined : "consent_changed";
    texts.consent = text;
    const { button } = await sitting.ask(
      "consent",
      { note },
      () => (inForce()?.text ?? text) !== text,
    );
    if (!button) continue;
    const agreed = button === "agree";
    if (!agreed && (await sitting.ask("decline")).button === "back") continue;
    return (place, add) => {
      add({ kind: "consent", version, agreed });
      if (!agreed) place.left = place.state.is_guest ? "requested" : "declined";
    };
  }
}

/** @type {Part} */
async function identity(sitting) {
  const { fields } = await sitting.ask("identity");
  return (_, add) => add({ kind: "identity", name: fields.name, contact: fields.contact });
}

/** @type {Part} */
async function answers(sitting) {
  const { fields } = await sitting.ask("questions");
  const given = sitting.procedure.questions
    .map(({ name }, index) => [name, fields[`answer_${index}`]])
    .filter(([, answer]) => answer);
  return (_, add) => add({ kind: "answers", answers: Object.fromEntries(given) });
}

/** Once for each computer. @param {Sitting} sitting */
export async function checkEquipment(sitting) {
  if (sitting.place.keyCodes.length) return;
  await sitting.ready("room");
  const refreshRate = sitting.engine.frames.measure();
  const [keyCodes, refresh_hz] = await Promise.all([checkKeys(sitting), refreshRate]);
  while (innerWidth < LEAST_WIDTH || innerHeight < LEAST_HEIGHT) {
    await sitting.ready("small_screen");
  }
  while (sitting.plan.design.feedback_tones && (await sitting.ask("sound")).button === "play") {
    allowSound();
    playTone(true);
  }
  const { isOffline, roundTripMs } = sitting.app.link;
  const isPoor = isOffline || (roundTripMs ?? 0) > POOR_ROUND_TRIP_MS;
  await sitting.ask("equipment", { values: { connection: isPoor ? "poor" : "good" } });
  await sitting.save((place, add) => {
    place.keyCodes = keyCodes;
    place.keyLabels = sitting.app.stage.setup.keys;
    add({ kind: "system", system: describeSystem(refresh_hz) });
  });
}

/**
 * Finds the physical key of each action. One that stands in for ours is named from then on.
 * @param {Sitting} sitting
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
