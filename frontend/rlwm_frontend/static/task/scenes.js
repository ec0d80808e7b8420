/** What the page is doing, which follows from what is stored and from what the server says. */

import { deviceFor, isTouchFirst, isWindowTooSmall } from "./device.js";
import { isSpaceOrEnter } from "./keyboard.js";
import { forgetOfflineCopy, keepOfflineCopy } from "./offline.js";
import { loadOwnModules } from "./own-pages.js";
import { buttonLabels } from "./pad.js";
import { picturesOf } from "./plan.js";
import { takeSteps } from "./procedure.js";
import { StepContext } from "./step-context.js";
import { markRead, reportFeedback, unreadOf } from "./store.js";
import { pageView } from "./views.js";

/** @import { App } from "./main.js" */
/** @import { Screen } from "./screen.js" */
/** @typedef {(app: App, screen: Screen) => Promise<void>} Scene */

const REDIRECT_AFTER_MS = 3000;
const READING_A_BONUS_MS = 7000;
const NOTING_A_CODE_MS = 60_000;
// The newest thing that the page needs. Without it, a session would begin and never upload.
const IS_TOO_OLD = !("toWellFormed" in String.prototype);

/** @type {(app: App) => Scene} */
export function sceneFor({ boot, store, sync }) {
  const { place } = store;
  // A withdrawal that cannot reach the server must not look as if it had.
  const left = sync.isOutOfStep ? null : place?.left;
  const status = left ?? place?.state.status ?? boot.status;
  if (store.isInOtherTab) return inOtherTab;
  if (sync.isGone || boot.status === "gone") return gone;
  if (store.hasFailed || IS_TOO_OLD) return broken;
  if (status !== "invited" && status !== "running") return ended;
  if (!place) return status === "invited" ? invited : elsewhere;
  if (place.state.run > place.run) return elsewhere;
  const differs = place.state.run < place.run || place.state.step > place.step;
  return differs || sync.isOutOfStep ? outOfStep : underWay;
}

/**
 * A recruit has already read the welcome and pressed Start, on the open link's page.
 * @type {Scene}
 */
async function invited(app, screen) {
  if (location.hash === "#welcomed" && app.stage.setup.device) {
    await checkDevice(screen);
    if ((await app.sync.begin()) === "begun") return;
  }
  await offerToBegin(app, screen, "start");
}
/** @type {Scene} */
const elsewhere = (app, screen) => offerToBegin(app, screen, "elsewhere");
/** @type {Scene} */
const outOfStep = (app, screen) => offerToBegin(app, screen, "resync");
/** @type {Scene} */
const inOtherTab = (app, screen) => offerToReload(app, screen, "other_tab");
/** @type {Scene} */
export const broken = (app, screen) => offerToReload(app, screen, "broken");

/**
 * A run begins only on a press, because it ends the run of any other computer.
 * @type {(app: App, screen: Screen, page: string) => Promise<void>}
 */
async function offerToBegin({ stage, sync }, screen, page) {
  if (!stage.setup.device) return screen.show(pageView("phone"));
  for (let outcome; ; ) {
    await screen.ask(pageView(page, { note: outcome }));
    await checkDevice(screen);
    outcome = await sync.begin();
    if (outcome === "begun") return;
    // The link was used or erased meanwhile, and its page says which.
    if (outcome === "refused") return location.reload();
  }
}

/** Whatever could turn someone away comes before their link is used, and so before consent. @param {Screen} screen */
async function checkDevice(screen) {
  while (isWindowTooSmall()) await screen.ask(pageView("small_screen"));
  if (screen.isTouch || !isTouchFirst()) return;
  // To a browser, a tablet with a pen looks like one with a keyboard and its trackpad.
  screen.show(pageView("needs_keyboard"));
  await screen.key(isSpaceOrEnter);
}

/** @type {(app: App, screen: Screen, page: string) => Promise<void>} */
async function offerToReload({ sync, store }, screen, page) {
  if (store.isInOtherTab) sync.disconnect();
  await screen.ask(pageView(page));
  location.reload();
}

/** @type {Scene} */
async function underWay(app, screen) {
  const { boot, stage, bar } = app;
  const context = new StepContext(app, screen);
  const { plan, procedure } = context;
  // The study may have been edited since the page was loaded. The script is what is consented to.
  const { keys, responses = "keys", for_children = false } = plan.design;
  const isAsLoaded =
    procedure.language === boot.language &&
    responses === (boot.responses ?? "keys") &&
    for_children === (boot.for_children ?? false);
  if (!isAsLoaded) return location.reload();
  const device = context.place.device ?? deviceFor(responses);
  if (!device && !context.place.keyCodes.length) return screen.show(pageView("phone"));
  app.setUp(procedure.texts[procedure.language] ?? {}, device ?? "keys");
  stage.setup.keys = context.place.keyLabels ?? (screen.isTouch ? buttonLabels(keys) : keys);
  stage.setup.questions = procedure.questions;
  stage.setup.steps = procedure.steps;
  bar.open(procedure, screen.signal);
  const pictures = picturesOf(plan);
  // Each step makes sure of its own pictures. This is a head start.
  Promise.allSettled([stage.prepare(pictures), loadOwnModules(stage.setup)]).then(() =>
    keepOfflineCopy(boot, pictures, screen.signal),
  );
  await takeSteps(context);
}

/** @type {Scene} */
async function ended(app, screen) {
  const { boot, store, sync } = app;
  if (store.place) await store.update(reportFeedback);
  const said = unreadOf(store.place).map((line) => line.text);
  if (said.length) await store.update(markRead);
  // Only the server knows what becomes of a request for erasure.
  const isAnswered = () => store.place?.left !== "erasure" || store.place.state.erasure;
  await screen.until(pageView("wait_upload", { said }), () => !sync.unsent.length && isAnswered());

  const { place } = store;
  const known = place?.state ?? boot;
  const { status, erasure, redirect_url: url, bonus, bonus_points: points } = known;
  const page = erasure === "held" ? "erasure_held" : (place?.left ?? status);
  const isUsed = !place && page !== "complete";
  const hasLeft = page !== "complete" && page !== "stopped";
  const note = (hasLeft && wayBack(app)) || (isUsed ? "used" : undefined);
  // SONA takes no code: the way back grants the credit.
  const text = page === "complete" && url && boot.platform === "sona" ? "credited" : undefined;
  const code = text && !boot.needs_code_later ? null : known.completion_code;
  screen.show(pageView(page, { code, link: url, bonus, points, text, note, said }));
  await leaveNothing(app);
  const waitMs =
    REDIRECT_AFTER_MS + (bonus ? READING_A_BONUS_MS : 0) + (text && code ? NOTING_A_CODE_MS : 0);
  if (place && url && !said.length) setTimeout(() => location.assign(url), waitMs);
}

/** @type {Scene} */
async function gone(app, screen) {
  const isErased = app.store.place?.left === "erasure";
  screen.show(isErased ? pageView("erased", { note: wayBack(app) }) : pageView("gone"));
  await leaveNothing(app);
}

/** What a recruit who leaves has to do on their platform. @param {App} app */
const wayBack = ({ boot }) => (boot.platform ? `leave_${boot.platform}` : undefined);

/** @param {App} app */
async function leaveNothing(app) {
  app.isOver = true;
  app.sync.disconnect();
  await app.store.forget();
  await Promise.all([app.attention.leaveFullscreen(), forgetOfflineCopy(app.boot)]);
}
