// The live board: a row for everyone, and whoever needs a person first.

import { Actions } from "./actions.js";
import { chime } from "./chime.js";
import { byId, show } from "./dom.js";
import { Feed, showLineDown } from "./feed.js";
import { List } from "./list.js";
import { LiveRow, ResultRow } from "./rows.js";
import { fold, openAlerts, searchable } from "./words.js";

/** @import { Message, Row } from "./types.js" */

const AGES_MS = 5000;
const [SEEN, CALM] = [100, 200];
// A message with none of these cannot change who is listed, or in what order.
const ORDERING = ["alerts", "state", "step", "paused", "online", "stated_name", "job", "outcome"];
const TITLE = document.title;

/** @type {Map<number, Row>} */
const rows = new Map();
/** @type {Set<number>} */
const changed = new Set();
const live = new List(byId("live"), byId("live-more"), LiveRow);
const results = new List(byId("results"), byId("results-more"), ResultRow);
const actions = new Actions(rows, live);
let isPointedAt = false;
let isInOrder = true;
let isDue = false;

/** @param {Row} row */
const isLive = (row) => row.state !== "ended" || row.alerts.some((alert) => alert.active);
/** @param {Row} row */
const hasResults = (row) => Boolean(row.state === "ended" || row.job || row.outcome);
/** @param {Row} row */
const endedAt = (row) => (row.ended_at ? Date.parse(row.ended_at) : Number.MAX_SAFE_INTEGER);
/** @param {Row} row */
const needsPerson = (row) => row.alerts.some((alert) => alert.needs_person);

/** @param {Row} row */
function urgency(row) {
  const [first] = openAlerts(row);
  if (first?.needs_person) return first.rank;
  return first || row.paused || row.state === "waiting" ? SEEN : CALM;
}

/**
 * @param {Message} message
 * @param {boolean} isFirst
 */
function receive(message, isFirst) {
  const listed = new Set(message.rows?.map((row) => row.id));
  const gone = isFirst ? [...rows.keys()].filter((id) => !listed.has(id)) : (message.gone ?? []);
  for (const id of gone) rows.delete(id);
  let reorders = isFirst || gone.length > 0;
  for (const fields of message.rows ?? []) {
    const before = rows.get(fields.id);
    const row = /** @type {Row} */ ({ ...before, ...fields });
    rows.set(row.id, row);
    changed.add(row.id);
    if (fields.alerts && (before || !isFirst)) announce(row, before);
    reorders ||= ORDERING.some((name) => name in fields);
  }
  // A tab in the background draws nothing, but its title and its chime must still tell.
  if (reorders) showCounts();
  drawSoon(reorders);
}

/**
 * @param {Row} row
 * @param {Row | undefined} before
 */
function announce(row, before) {
  const known = new Set(before?.alerts.map((alert) => `${alert.kind} ${alert.times}`));
  const fresh = row.alerts.find(
    (alert) => alert.needs_person && !known.has(`${alert.kind} ${alert.times}`),
  );
  if (!fresh) return;
  show(byId("announcer"), `${row.participant}: ${fresh.title}`);
  chime();
}

function showCounts() {
  const all = [...rows.values()];
  const running = all.filter((row) => row.state !== "ended");
  const counts = {
    needs: all.filter(needsPerson).length,
    live: running.length,
    waiting: running.filter((row) => row.state === "waiting").length,
    offline: running.filter((row) => row.online === false).length,
    ended: all.length - running.length,
  };
  for (const [name, count] of Object.entries(counts)) {
    show(byId(`count-${name}`).querySelector("dd"), String(count), count ? "some" : "");
  }
  document.title = counts.needs ? `(${counts.needs}) ${TITLE}` : TITLE;
}

/** @param {boolean} reorder */
function drawSoon(reorder) {
  isInOrder &&= !reorder;
  if (!isDue) requestAnimationFrame(draw);
  isDue = true;
}

function draw() {
  isDue = false;
  for (const id of changed) {
    const row = rows.get(id);
    if (row) for (const list of [live, results]) list.views.get(id)?.draw(row);
  }
  changed.clear();
  if (!isInOrder) arrange();
  isInOrder = true;
}

function arrange() {
  const sought = fold(byId("find").value).trim();
  const found = [...rows.values()].filter(
    (row) => !sought || sought.split(/\s+/).every((word) => searchable(row).includes(word)),
  );
  const ranked = found.filter(isLive).map((row) => ({ row, urgency: urgency(row) }));
  ranked.sort((a, b) => a.urgency - b.urgency || a.row.id - b.row.id);
  const liveRows = ranked.map(({ row }) => row);
  const resultRows = found.filter(hasResults);
  resultRows.sort((a, b) => endedAt(b) - endedAt(a) || a.id - b.id);

  // Someone who has just finished stays in the first table for as long as it is held.
  live.arrange(liveRows, rows, isPointedAt);
  results.arrange(resultRows, rows, byId("results").tBodies[0].matches(":hover"));
  actions.offer(liveRows.filter((row) => row.state === "waiting"));
  byId("held").hidden = !live.isHeld;
  byId("nobody").hidden = live.views.size > 0 || sought !== "";
  byId("live").hidden = !byId("nobody").hidden;
  byId("results-section").hidden = !results.views.size;
  const studies = new Set(resultRows.map((row) => row.study_id));
  for (const links of byId("results-section").querySelectorAll("[data-downloads]")) {
    links.hidden = !studies.has(Number(links.dataset.downloads));
  }
}

/** @param {boolean} isNow */
function pointed(isNow) {
  if (isNow !== isPointedAt) drawSoon(true);
  isPointedAt = isNow;
}

byId("live").tBodies[0].addEventListener("pointermove", () => pointed(true));
byId("live").tBodies[0].addEventListener("pointerleave", () => pointed(false));
byId("results").tBodies[0].addEventListener("pointerleave", () => drawSoon(true));
byId("find").addEventListener("input", () => {
  pointed(false);
  drawSoon(true);
});
setInterval(() => {
  for (const row of rows.values()) if (row.alerts.length) changed.add(row.id);
  drawSoon(false);
}, AGES_MS);
new Feed(byId("board").dataset.socket, receive, showLineDown);
