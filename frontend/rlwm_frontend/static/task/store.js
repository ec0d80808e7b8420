/**
 * A session's script, place and outbox in IndexedDB. Only the tab that opened it last may write.
 */

import { openDB } from "../vendor/idb/index.js";

/** @import { Begun, Draft, Outgoing, Place, Snapshot, State } from "./types.js" */
/** @typedef {(place: Place, add: (draft: Draft) => void) => void} Change */

const STORES = ["scripts", "places", "outbox"];

const MAX_DRIFT_MS = 250;

let origin = performance.timeOrigin;

/** A recent time of this page's clock, in ms since 1970. That clock stops while a computer sleeps. */
export function sinceEpoch(ms = performance.now()) {
  const drift = Date.now() - performance.now() - origin;
  if (Math.abs(drift) > MAX_DRIFT_MS) origin += drift;
  return origin + ms;
}
const openDatabase = async () =>
  openDB("rlwm-lab", 1, {
    upgrade(db) {
      db.createObjectStore("scripts");
      db.createObjectStore("places", { keyPath: "token" });
      db.createObjectStore("outbox", { keyPath: ["token", "run", "seq"] });
    },
  });

export class Store {
  /** @type {Snapshot | undefined} */
  script;
  /** @type {Place | undefined} */
  place;
  /** Oldest first. @type {Outgoing[]} */
  outbox = [];
  isInOtherTab = false;
  hasFailed = false;
  #tab = crypto.getRandomValues(new Uint32Array(4)).join("-");
  #token;
  #changes;
  #db;
  #tabs;

  /**
   * @param {string} token
   * @param {import("./waiting.js").Changes} changes
   */
  constructor(token, changes) {
    this.#token = token;
    this.#changes = changes;
    this.#tabs = new BroadcastChannel(`rlwm:${token}`);
    this.#db = openDatabase();
  }

  /** Reads what is stored, and takes it over from any other tab. */
  async open() {
    const tx = (await this.#db).transaction(STORES, "readwrite");
    const places = tx.objectStore("places");
    const place = await places.get(this.#token);
    if (place) await places.put(Object.assign(place, { tab: this.#tab }));
    this.script = await tx.objectStore("scripts").get(this.#token);
    this.outbox = await tx.objectStore("outbox").getAll(this.#ownRecords());
    await tx.done;
    this.place = place;
    this.#tabs.postMessage("opened");
    this.#tabs.onmessage = () => {
      this.isInOtherTab = true;
      this.#changes.notify();
    };
  }

  /**
   * Starts from the server's place. Earlier runs' records stay, to be sent.
   * @param {Begun} begun
   */
  async startRun({ run, script, position, consented, state }) {
    /** @type {Place} */
    const place = {
      token: this.#token,
      tab: this.#tab,
      run,
      seq: 0,
      step: state.step,
      passed: consented ? ["consent"] : [],
      position,
      keyCodes: this.place?.keyCodes ?? [],
      keyLabels: this.place?.keyLabels,
      device: this.place?.device,
      shown: [],
      left: null,
      lastChatRead: this.place?.lastChatRead ?? 0,
      state: { ...state, order: 0 }, // so that the next state is answered with a receipt
    };
    const tx = (await this.#db).transaction(STORES, "readwrite", { durability: "strict" });
    await Promise.all([
      tx.objectStore("scripts").put(script, this.#token),
      tx.objectStore("places").put(place),
      tx.done,
    ]);
    Object.assign(this, { script, place });
    this.#changes.notify();
  }

  /**
   * Changes the place and adds records, all or nothing. When it resolves, they are on the disk.
   * @param {Change} change
   * @param {IDBTransactionDurability} durability "relaxed" may be lost in a power cut
   */
  async update(change, durability = "strict") {
    try {
      const tx = (await this.#db).transaction(["places", "outbox"], "readwrite", { durability });
      const [{ place, added }] = await Promise.all([this.#write(tx, change), tx.done]);
      this.place = place;
      this.outbox.push(...added);
    } catch (error) {
      this.hasFailed = true;
      throw error;
    } finally {
      this.#changes.notify();
    }
  }

  /**
   * An update that nothing waits for. A failure shows in `hasFailed`.
   * @param {Change} change
   * @param {IDBTransactionDurability} [durability]
   */
  note(change, durability) {
    if (this.place) this.update(change, durability).catch(() => {});
  }

  /**
   * @param {import("../vendor/idb/index.js").IDBPTransaction<unknown, string[], "readwrite">} tx
   * @param {Change} change
   */
  async #write(tx, change) {
    /** @type {Place} */
    const place = await tx.objectStore("places").get(this.#token);
    // The other tab's broadcast may come late, so this check is the one that counts.
    if (place && place.tab !== this.#tab) {
      this.isInOtherTab = true;
      throw new Error("Another tab has the session.");
    }
    /** @type {Outgoing[]} */
    const added = [];
    change(place, (draft) => {
      const seq = ++place.seq;
      const record = { client_time_ms: sinceEpoch(), ...draft, seq };
      added.push({ token: this.#token, run: place.run, seq, record });
    });
    const outbox = tx.objectStore("outbox");
    await Promise.all([
      tx.objectStore("places").put(place),
      ...added.map((entry) => outbox.add(entry)),
    ]);
    return { place, added };
  }

  /** Drops a run's records up to `seq`. @type {(run: number, seq: number) => Promise<void>} */
  async drop(run, seq) {
    this.outbox = this.outbox.filter((entry) => entry.run !== run || entry.seq > seq);
    this.#changes.notify();
    const range = IDBKeyRange.bound([this.#token, run, 0], [this.#token, run, seq]);
    // Records that stay behind are sent again, which does no harm.
    await (await this.#db).delete("outbox", range).catch(() => {});
  }

  /** Leaves nothing of the session on this computer. */
  async forget() {
    Object.assign(this, { place: undefined, outbox: [] });
    const tx = (await this.#db).transaction(STORES, "readwrite");
    await Promise.all([
      tx.objectStore("outbox").delete(this.#ownRecords()),
      tx.objectStore("scripts").delete(this.#token),
      tx.objectStore("places").delete(this.#token),
      tx.done,
    ]);
  }

  #ownRecords() {
    return IDBKeyRange.bound([this.#token, 0], [this.#token, Number.POSITIVE_INFINITY]);
  }
}

/** Moves the measured feedback durations to the outbox. @type {Change} */
export function reportFeedback(place, add) {
  if (place.shown.length) add({ kind: "feedback", shown: place.shown.splice(0) });
}

/** @type {(event: string) => Change} */
export const reportEvent = (event) => (_, add) => add({ kind: "event", event });

/** Takes in the server's state, and says so if it holds an order. @type {(state: State) => Change} */
export const receiveState = (state) => (place, add) => {
  const isNew = state.order > (place.state.order ?? 0) && state.run === place.run;
  if (isNew) add({ kind: "receipt", delivered: state.order });
  place.state = state;
};

/** Staff's messages that have not been on the screen yet. @param {Place | undefined} place */
export const unreadOf = (place) =>
  place?.state.chat.filter((line) => line.from_staff && line.id > place.lastChatRead) ?? [];

/** @type {Change} */
export function markRead(place, add) {
  const shown = unreadOf(place).at(-1)?.id;
  if (!shown) return;
  place.lastChatRead = shown;
  add({ kind: "receipt", shown });
}
