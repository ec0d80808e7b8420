/** Keeps one channel to the server open: a socket if it can, and HTTP while it cannot. */

import { openHttp, openSocket } from "./channels.js";
import { sleep, waitFor } from "./waiting.js";

/** @import { Channel, Hear, ToServer } from "./channels.js" */

const SOCKET_HEAD_START_MS = 1500;
const RETRY_MS = 1000;
const LONGEST_SOCKET_WAIT_MS = 30_000;

export class Connection {
  /** The channel that the server was last heard on, while it lasts. @type {Channel | undefined} */
  channel;
  /** Neither way works just now. */
  isDown = false;
  /** @type {Set<Channel>} */
  #open = new Set();
  #life = new AbortController();
  #socketIsUp = false;
  #isPolling = false;
  #retrySocket = () => {};
  #url;
  #hello;
  #hear;
  #onChannel;

  /**
   * @param {string} url
   * @param {ToServer} hello
   * @param {(message: import("./types.js").FromServer) => void} hear
   * @param {() => void} onChannel called when `channel` has changed
   */
  constructor(url, hello, hear, onChannel) {
    this.#url = url;
    this.#hello = hello;
    this.#hear = hear;
    this.#onChannel = onChannel;
    this.#keepSocket().catch(this.#unlessClosed);
  }

  close() {
    this.#life.abort();
    for (const channel of this.#open) channel.close();
  }

  /** @param {unknown} error */
  #unlessClosed = (error) => {
    if (!this.#life.signal.aborted) throw error;
  };

  async #keepSocket() {
    const poll = () => this.#keepPolling().catch(this.#unlessClosed);
    for (let waitMs = RETRY_MS; ; waitMs = Math.min(2 * waitMs, LONGEST_SOCKET_WAIT_MS)) {
      const began = performance.now();
      const headStart = setTimeout(poll, SOCKET_HEAD_START_MS);
      await this.#use(openSocket);
      clearTimeout(headStart);
      this.#socketIsUp = false;
      poll();
      if (performance.now() - began > LONGEST_SOCKET_WAIT_MS) waitMs = RETRY_MS;
      await waitFor(this.#life.signal, (resolve) => {
        this.#retrySocket = () => resolve(undefined);
        setTimeout(resolve, spread(waitMs));
      });
    }
  }

  async #keepPolling() {
    if (this.#isPolling) return;
    this.#isPolling = true;
    for (let isRetry = false; !this.#socketIsUp; isRetry = true) {
      // When the network is back, the socket need not sit out its wait.
      await this.#use(openHttp, isRetry ? () => this.#retrySocket() : undefined);
      if (!this.#socketIsUp) await sleep(spread(RETRY_MS), this.#life.signal);
    }
    this.#isPolling = false;
  }

  /**
   * @param {import("./channels.js").Open} open
   * @param {() => void} [onFirstWord]
   */
  async #use(open, onFirstWord) {
    this.#life.signal.throwIfAborted();
    /** @type {Hear} */
    const hear = (message, channel) => {
      if (channel !== this.channel) {
        const earlier = [...this.#open].filter((other) => other !== channel);
        this.#socketIsUp = open === openSocket;
        if (this.#socketIsUp) for (const other of earlier) other.close();
        this.isDown = false;
        this.#setChannel(channel);
        onFirstWord?.();
      }
      this.#hear(message);
    };
    const channel = open(this.#url, this.#hello, hear);
    this.#open.add(channel);
    await channel.ended;
    this.#open.delete(channel);
    if (this.channel && this.channel !== channel) return;
    this.isDown ||= open === openHttp;
    this.#setChannel(undefined);
  }

  /** @param {Channel | undefined} channel */
  #setChannel(channel) {
    this.channel = channel;
    if (!this.#life.signal.aborted) this.#onChannel();
  }
}

/** So that everyone does not come back at the same instant after a restart. @param {number} ms */
const spread = (ms) => ms * (0.5 + Math.random());
