// One row of the board's two tables.

import { el } from "../task/dom.js";
import { BASE, byId, fromTemplate, partsOf, show } from "./dom.js";
import { drawSparkline } from "./sparkline.js";
import { freePlace } from "./steady.js";
import * as words from "./words.js";

/** @import { Action, Row } from "./types.js" */

const NAMES_STUDIES = "namesStudies" in byId("board").dataset;
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });

/**
 * The one thing that a row's button does.
 * @param {Row} row
 * @returns {Action | null}
 */
function nextAction(row) {
  const kind = row.alerts.find((alert) => alert.needs_person)?.kind;
  if (kind === "answer_alert") return { label: "Open" };
  if (kind === "help_asked" || kind === "chat") {
    return { label: row.status === "running" ? "Reply" : "Open" };
  }
  if (kind === "withdrawal_asked" || row.alerts.some((alert) => alert.kind === "erasure_asked"))
    return { label: "Open" };
  if (kind && kind !== "waiting_for_release") {
    return { label: "Acknowledge", path: "acknowledge", fields: { kind } };
  }
  if (row.state === "waiting") {
    if (row.asks_identity && !row.confirmed && row.step === 1) return { label: "Check identity" };
    return { label: "Release", path: "release", fields: { step: String(row.step) } };
  }
  return row.paused ? { label: "Resume", path: "resume" } : null;
}

class RowView {
  /**
   * @param {string} template
   * @param {Row} row
   */
  constructor(template, row) {
    this.element = fromTemplate(byId(template));
    this.element.dataset.id = String(row.id);
    this.parts = partsOf(this.element);
    this.parts.code.href = `${BASE}/sessions/${row.id}`;
    show(this.parts.code, row.participant);
  }

  /** @param {Row} row */
  draw(row) {
    show(this.parts.name, words.joined(row.name || row.stated_name, NAMES_STUDIES && row.study));
  }
}

export class LiveRow extends RowView {
  #meaning = "";
  /** @type {HTMLElement | undefined} */
  #place;

  /** @param {Row} row */
  constructor(row) {
    super("live-row", row);
    this.parts.pick.ariaLabel = `Select ${row.participant}`;
  }

  /** @param {Row} row */
  draw(row) {
    super.draw(row);
    this.#drawAttention(row);
    this.#drawCourse(row);
    this.#drawAnswers(row);
    this.#drawPresence(row);
  }

  /** @param {Row} row */
  #drawAttention(row) {
    const { alert, others, about, pick } = this.parts;
    const [first, ...rest] = words.openAlerts(row);
    const tone = first?.needs_person ? first.tone : "seen";
    const past = words
      .pastAlerts(row)
      .map((alert) => words.alertTitle(alert, row))
      .join(", ");
    show(alert, first ? words.alertTitle(first, row) : "", first ? `badge mark ${tone}` : "");
    show(others, rest.length ? `+${rest.length}` : "");
    show(about, first ? words.aboutAlert(first) : past && `Earlier: ${past}`);
    const hint = [first, ...rest].map((alert) => (alert ? `${alert.title}. ${alert.advice}` : ""));
    alert.parentElement.title = hint.join("\n\n");
    if (this.element.className !== tone) this.element.className = tone;

    this.#offer(nextAction(row));
    pick.hidden = row.state !== "waiting";
  }

  /** @param {Action | null} action */
  #offer(action) {
    const meaning = JSON.stringify(action);
    if (meaning === this.#meaning) return;
    this.#meaning = meaning;
    this.#place?.replaceChildren();
    if (!action) return;
    const className = action.path === "release" ? "small primary" : "small";
    this.#place = freePlace([...this.parts.act.children], this.#place, this.element);
    this.#place.append(el("button", { className, value: meaning }, action.label));
  }
  /** @param {Row} row */
  #drawCourse(row) {
    const { step, place, bar, done, left } = this.parts;
    const hasEnded = row.state === "ended";
    const total = hasEnded ? 0 : row.total;
    show(step, hasEnded ? row.badge.label : row.steps[row.step]);
    show(place, words.place(row));
    place.title = place.textContent;
    bar.hidden = hasEnded;
    bar.value = total ? row.done / total : 0;
    show(done, total ? `${row.done}/${total}` : "");
    show(left, hasEnded ? "" : `${row.minutes_left} min left`);
  }

  /** @param {Row} row */
  #drawAnswers(row) {
    const { accuracy, missed, spark, rt, outliers } = this.parts;
    show(accuracy, words.percent(row.accuracy));
    show(missed, words.counted(row.n_missed, "miss", "misses"));
    drawSparkline(spark, row);
    show(rt, row.rts_ms.length ? `${row.rts_ms.at(-1)} ms` : "");
    show(outliers, words.counted(row.n_rt_outliers, "outlier"));
  }

  /** @param {Row} row */
  #drawPresence(row) {
    const { line, round_trip, focus } = this.parts;
    const isLive = row.state !== "ended";
    if (!isLive || row.online === null) show(line, isLive ? "Connecting" : "", "muted");
    else show(line, row.online ? "Online" : "Offline", row.online ? "mark fine" : "mark bad");
    const isHeard = isLive && row.online;
    const roundTrip = isHeard && row.round_trip_ms !== null && `${row.round_trip_ms} ms`;
    show(round_trip, words.joined(roundTrip, words.counted(row.drops, "drop")));
    if (!isHeard) show(focus, "–", "muted");
    else if (!row.focused) show(focus, "Away", "mark warn");
    else show(focus, row.fullscreen ? "Full screen" : "Windowed", "muted");
  }
}

export class ResultRow extends RowView {
  /** @param {Row} row */
  constructor(row) {
    super("result-row", row);
  }

  /** @param {Row} row */
  draw(row) {
    super.draw(row);
    const { status, when, accuracy, criterion, flags, incidents, parameters, model } = this.parts;
    const { label, tone } = row.badge;
    const { outcome } = row;
    show(status, label, `badge ${tone}`);
    show(when, row.ended_at ? CLOCK.format(new Date(row.ended_at)) : "");
    show(accuracy, words.percent(outcome?.final_accuracy ?? null));
    if (!outcome) show(criterion, "", "");
    else if (outcome.meets_criterion) show(criterion, "Meets the criterion", "");
    else show(criterion, "Below the criterion", "mark warn");
    const careless = outcome?.careless_at_trial && "Careless";
    show(flags, words.joined(careless, words.counted(row.n_rt_outliers, "RT outlier")));
    const misses = words.counted(row.n_missed, "miss", "misses");
    show(incidents, words.joined(misses, words.counted(row.drops, "drop")));
    const values = Object.entries(outcome?.parameters ?? {});
    const estimates = values.map(([name, numbers]) => {
      const [value, low, high] = numbers.map(
        (number) => number && Number(number.toFixed(number < 0.1 ? 3 : 2)),
      );
      return `${name}\u00a0${value}${low === null ? "" : `\u00a0[${low},\u00a0${high}]`}`;
    });
    const fitted = words.joined(outcome?.model, outcome?.is_doubtful && "not converged");
    show(model, words.fitNews(row) || fitted, row.job?.failed ? "mark bad" : "");
    show(parameters, row.job?.error ?? words.joined(...estimates));
  }
}
