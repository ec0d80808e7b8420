// A row in words. The board and the session view say the same.

import { serverNow } from "./feed.js";

/** @import { Alert, Row } from "./types.js" */

/** @param {number | null} share */
export const percent = (share) => (share === null ? "–" : `${Math.round(share * 100)}%`);

/**
 * Nothing for none.
 * @param {number} count
 * @param {string} singular
 */
export function counted(count, singular, plural = `${singular}s`) {
  return count ? `${count} ${count === 1 ? singular : plural}` : "";
}

/** @param {unknown[]} parts Those that are empty or false are left out. */
export const joined = (...parts) => parts.filter(Boolean).join(" · ");

/** @param {string} time */
export function ago(time) {
  const seconds = Math.max(0, (serverNow() - Date.parse(time)) / 1000);
  if (seconds < 10) return "just now";
  if (seconds < 60) return `${Math.floor(seconds / 10) * 10} s ago`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 120 ? `${minutes} min ago` : `${Math.floor(minutes / 60)} h ago`;
}

/** @param {Row} row */
function pause({ paused, is_holding, ordered, delivered }) {
  if (paused && is_holding) return "Paused";
  return `${paused ? "Pause" : "Resume"} ${delivered < ordered ? "requested" : "delivered"}`;
}

/**
 * How far one of staff's messages has come.
 * @param {Row} row
 * @param {number} id
 */
export function delivery({ ordered, delivered, shown, state }, id) {
  if (id > ordered) return "";
  if (id <= shown) return "Shown";
  if (id > delivered) return "Not delivered yet";
  return state === "ended" ? "Not shown" : "Delivered, not shown yet";
}

/** @param {Row} row */
export function place(row) {
  if (row.state === "ended") return "";
  if (row.state === "stopping") return row.badge.label;
  if (row.paused || row.is_holding) return joined(pause(row), row.state === "working" && row.place);
  const states = { waiting: "Not released", ready: "Not started", break: "On a break" };
  return row.state === "working" ? row.place : states[row.state];
}

/**
 * @param {Alert} alert
 * @param {Row} row knows of a drop before the alert does
 */
export function alertTitle({ kind, active, title, times }, { online }) {
  const name = kind === "connection_lost" && !active && online ? "Connection restored" : title;
  return times > 1 && kind !== "waiting_for_release" ? `${name} ×${times}` : name;
}

/** @param {Alert} alert */
export function aboutAlert(alert) {
  const seen = alert.acknowledged_by && `seen by ${alert.acknowledged_by}`;
  return joined(ago(alert.raised_at), seen || alert.detail, !seen && !alert.active && "over");
}

/**
 * The alerts that need a person, and then those that someone has seen but still hold.
 * @param {Row} row
 */
export function openAlerts({ alerts }) {
  const seen = alerts.filter((alert) => alert.active && !alert.needs_person);
  return [...alerts.filter((alert) => alert.needs_person), ...seen];
}

/** @param {Row} row */
export function pastAlerts({ alerts }) {
  const past = alerts.filter((alert) => !alert.active && !alert.needs_person);
  return past.filter(({ kind }) => kind !== "waiting_for_release" && kind !== "chat");
}

/**
 * Why there is no fit to show, if there is none.
 * @param {Row} row
 */
export function fitNews({ job, outcome, state }) {
  if (job) return job.failed ? "Fitting failed" : "Fitting…";
  if (outcome) return outcome.model ? "" : "Could not be fitted";
  return state === "ended" ? "Not fitted" : "";
}

/** Without case, accents or punctuation. @param {string} text */
export const fold = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}\s]/gu, "");

/** What Find looks in: whatever the row says in words. @param {Row} row */
export function searchable(row) {
  const isLive = row.state !== "ended";
  const course = isLive ? [row.steps[row.step], place(row)] : [row.badge.label];
  const line = isLive && row.online !== null && (row.online ? "Online" : "Offline");
  const alerts = [...openAlerts(row), ...pastAlerts(row)].map((alert) => alertTitle(alert, row));
  const who = [row.participant, row.name, row.stated_name, row.study];
  return fold(joined(...who, ...course, line, ...alerts, row.outcome?.model));
}
