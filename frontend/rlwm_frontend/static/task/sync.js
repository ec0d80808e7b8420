/** The browser's side of the protocol: it empties the outbox, and keeps the server's state. */

import { Connection } from "./connection.js";
import { STEPS } from "./steps/index.js";
import { receiveState, sinceEpoch } from "./store.js";

/** @import { Ack, FromServer, Outgoing } from "./types.js" */

const MAX_BATCH_RECORDS = 200;
const MAX_BATCH_CHARACTERS = 100_000; // at most three bytes each, and the server takes 512 kB
const ACK_WAIT_MS = 20_000;
const RETRY_MS = 1000;
const WATCH_MS = 10_000;
const PINGS_TO_CATCH_UP = 3;
// Once one of these is refused, the server refuses all that follow.
const MOVES_THE_PLACE = [
  "consent",
  "step_done",
  ...Object.values(STEPS).map((step) => step.record),
];

export class Sync {
  /** @type {number | null} */
  roundTripMs = null;
  /** The session has been erased. */
  isGone = false;
  /** The server is not where this browser is, and never will be. Only a new run mends that. */
  isOutOfStep = false;
  /** @type {Connection | undefined} */
  #connection;
  /** One is under way at a time. @type {{records: Outgoing[], sentAt: number} | undefined} */
  #batch;
  /** Runs that the server takes no records of. @type {Set<number>} */
  #unwanted = new Set();
  #stateVersion = "";
  #pingsBehind = 0;
  #watchedUntil = 0;
  /** @type {import("./views.js").View | undefined} */
  #view;
  #url;
  #store;
  #changes;

  /**
   * @param {string} url
   * @param {import("./store.js").Store} store
   * @param {import("./waiting.js").Changes} changes
   */
  constructor(url, store, changes) {
    this.#url = url;
    this.#store = store;
    this.#changes = changes;
    changes.follow(() => this.#upload());
  }

  get unsent() {
    return this.#store.outbox.filter(({ run }) => !this.#unwanted.has(run));
  }

  get isOffline() {
    return this.#connection?.isDown ?? false;
  }

  connect() {
    const run = this.#store.place?.run;
    if (!run) return;
    const onChannel = () => {
      this.#batch = undefined;
      this.#changes.notify();
    };
    const hello = { type: "hello", run };
    this.#connection = new Connection(
      this.#url,
      hello,
      (message) => this.#hear(message),
      onChannel,
    );
  }

  disconnect() {
    this.#connection?.close();
    this.#connection = this.#batch = undefined;
  }

  /** Starts a new run, which takes the session over from any other. */
  async begin() {
    this.disconnect();
    const request = { method: "POST", signal: AbortSignal.timeout(ACK_WAIT_MS) };
    const url = `${this.#url}/begin?after=${this.#store.place?.run ?? 0}`;
    const response = await fetch(url, request).catch(() => null);
    const answer = await response?.json().catch(() => null);
    const hasBegun = response?.ok && answer;
    if (hasBegun) {
      await this.#store.startRun(answer);
      this.#unwanted.clear();
      this.isOutOfStep = false;
      this.#pingsBehind = 0;
      this.#changes.notify();
    }
    this.connect();
    if (hasBegun) return "begun";
    if (answer && response?.status === 409) return "in_use";
    return answer && [404, 422].includes(response?.status ?? 0) ? "refused" : "unreachable";
  }

  /** Passes a view on to the mirror, if anyone has it open. */
  mirror(view = this.#view) {
    this.#view = view;
    if (!view || performance.now() > this.#watchedUntil) return;
    // An address can be long, and can hold a platform's secret.
    const shown =
      view.kind === "page" ? { ...view, link: view.link && "https://", said: undefined } : view;
    this.#connection?.channel?.send({ type: "screen", view: shown });
  }

  #upload() {
    const channel = this.#connection?.channel;
    if (!channel || this.#batch) return;
    const records = oldestBatch(this.unsent);
    if (!records.length) return;
    this.#batch = { records, sentAt: performance.now() };
    const batch = { run: records[0].run, records: records.map((entry) => entry.record) };
    channel.send({ type: "records", ...batch, sent_ms: sinceEpoch() });
  }

  /** @param {FromServer} message */
  #hear(message) {
    switch (message.type) {
      case "ack":
        return this.#acknowledged(message);
      case "state":
        this.#stateVersion = message.version;
        return this.#store.note(receiveState(message), "relaxed");
      case "ping":
        this.roundTripMs = message.round_trip_ms ?? this.roundTripMs;
        return this.#pinged(message.sent_ms);
      case "watch":
        this.#watchedUntil = performance.now() + WATCH_MS;
        return this.mirror();
      case "problem":
        return this.#problem(message.code);
    }
  }

  /** Answered here and not on a timer, which a background tab throttles. @param {number} sent_ms */
  #pinged(sent_ms) {
    const { place } = this.#store;
    const channel = this.#connection?.channel;
    if (!place || !channel) return;
    channel.send({ type: "pong", sent_ms, run: place.run, state_version: this.#stateVersion });
    if (this.#batch && performance.now() - this.#batch.sentAt > ACK_WAIT_MS) channel.close();
    // All is sent, yet the step has not ended there: a refusal was lost, or a backup restored.
    const isBehind = !this.unsent.length && place.state.step < place.step;
    this.#pingsBehind = isBehind ? this.#pingsBehind + 1 : 0;
    this.isOutOfStep ||= this.#pingsBehind > PINGS_TO_CATCH_UP;
    this.#changes.notify();
  }

  /** @param {Ack} ack */
  #acknowledged({ run, first, stored, refused }) {
    const { place } = this.#store;
    const records = this.#batch?.records;
    // Over HTTP, the answer to a batch that was sent twice can come after the next has left.
    if (!place || records?.[0].run !== run || records[0].seq !== first) return;
    // The server has lost what it once acknowledged, as after a restore.
    if (stored < first - 1) return this.#holdBack(run);
    const wasRefused = records.some(
      ({ seq, record }) =>
        MOVES_THE_PLACE.includes(record.kind) && refused.some((refusal) => refusal.seq === seq),
    );
    if (run === place.run) this.isOutOfStep ||= wasRefused || stored > place.seq;
    this.#batch = undefined;
    this.#store.drop(run, stored);
  }

  /**
   * Keeps a run's records until the next has begun, when the server sets them aside.
   * @param {number} run
   */
  #holdBack(run) {
    this.#unwanted.add(run);
    this.isOutOfStep ||= run === this.#store.place?.run;
    this.#batch = undefined;
    this.#changes.notify();
  }

  /** @param {"malformed" | "retry" | "gone"} code */
  #problem(code) {
    const batch = this.#batch;
    if (code === "gone") {
      this.isGone = true;
      this.disconnect();
    } else if (code === "retry") {
      setTimeout(() => {
        if (this.#batch === batch) this.#batch = undefined;
        this.#upload();
      }, RETRY_MS);
    } else if (batch) {
      this.#holdBack(batch.records[0].run);
    }
    this.#changes.notify();
  }
}

/** The first records of the first run, as many as one message takes. @param {Outgoing[]} outbox */
function oldestBatch(outbox) {
  let characters = 0;
  return outbox.slice(0, MAX_BATCH_RECORDS).filter(({ run, record }, index) => {
    characters += JSON.stringify(record).length;
    return index === 0 || (run === outbox[0].run && characters <= MAX_BATCH_CHARACTERS);
  });
}
