// The session view: the panel, and around it figures, plots, fits, the timeline and the replay.

import { el } from "../task/dom.js";
import { drawCurves, drawRts } from "./charts.js";
import { BASE, byId, show } from "./dom.js";
import { showLineDown } from "./feed.js";
import { Panel } from "./panel.js";
import { offerReplay } from "./replay.js";
import { percent } from "./words.js";

/** @import { Entry, Message, Row, Trial } from "./types.js" */

const SECONDS = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const MARKS = { alert: "mark warn", control: "mark fine", event: "", chat: "", note: "mark seen" };

const root = byId("session");
const session = Number(root.dataset.session);
/** @type {Trial[]} */
let trials = [];
let hasEnded = false;
let fitsAsked = 0;

const panel = new Panel(root, {
  onGone: () => location.assign(root.dataset.board),
  onDown: showLineDown,
  onNews,
  onEntries(entries, isFirst) {
    if (isFirst) byId("timeline").replaceChildren();
    for (const entry of entries) addToTimeline(entry);
  },
});

/**
 * @param {Row} row
 * @param {Message} message
 * @param {boolean} isFirst
 */
function onNews(row, message, isFirst) {
  const changed = message.rows?.[0] ?? {};
  if (isFirst) trials = [];
  trials = trials.concat(message.trials ?? []);
  drawFigures(row);
  if (message.trials || "slowest_ms" in changed) {
    drawCurves(trials, chosenModel());
    drawRts(trials, row);
  }
  if (["job", "outcome", "status"].some((name) => name in changed)) loadFits();
  if (row.state === "ended" && !hasEnded) offerReplay(panel.mirror, session);
  hasEnded = row.state === "ended";
}

/** @param {Row} row */
function drawFigures(row) {
  const isRunning = row.state !== "ended";
  const figures = {
    progress: isRunning && (row.total ? `${row.done}/${row.total}` : "–"),
    left: isRunning && `${row.minutes_left} min`,
    accuracy: percent(row.accuracy),
    outliers: row.n_rt_outliers,
    missed: row.n_missed,
    "round-trip": isRunning && (row.online ? `${row.round_trip_ms ?? "–"} ms` : "Offline"),
    drops: row.drops,
  };
  for (const [name, value] of Object.entries(figures)) {
    show(byId(`stat-${name}`), String(value));
    byId(`stat-${name}`).parentElement.hidden = value === false;
  }
}

/** What was done offline arrives late, and goes where it belongs. @param {Entry} entry */
function addToTimeline(entry) {
  const item = Object.assign(timelineItem(entry), { at: Date.parse(entry.time) });
  const earlier = [...byId("timeline").children].find((other) => other.at <= item.at);
  byId("timeline").insertBefore(item, earlier ?? null);
}

/** @param {Entry} entry */
function timelineItem({ time, title, group, detail, text, author }) {
  const about = [detail, author && `by ${author}`].filter(Boolean).join(", ");
  const what = el(
    "div",
    {},
    el("span", { className: MARKS[group] }, title),
    " ",
    el("small", {}, about),
  );
  if (text) what.append(el("p", {}, text));
  return el("li", {}, el("small", {}, SECONDS.format(new Date(time))), what);
}

async function loadFits() {
  const asked = ++fitsAsked;
  const response = await fetch(`${BASE}/sessions/${session}/fits`);
  const html = await response.text();
  if (!response.ok || asked !== fitsAsked) return;
  byId("fits").innerHTML = html;
  drawCurves(trials, chosenModel());
}

function chosenModel() {
  const chosen = byId("fits").querySelector("[name=model]:checked");
  return chosen && { name: chosen.value, points: JSON.parse(chosen.dataset.curve) };
}

byId("fits").addEventListener("change", () => drawCurves(trials, chosenModel()));
loadFits();
