/** The participant's page. It plays the scene that fits, and changes scene when another does. */

import { Attention } from "./attention.js";
import { Bar } from "./bar.js";
import { deviceFor } from "./device.js";
import { Keyboard } from "./keyboard.js";
import { Stage } from "./render.js";
import { broken, sceneFor } from "./scenes.js";
import { Screen } from "./screen.js";
import { reportEvent, reportFeedback, Store } from "./store.js";
import { Sync } from "./sync.js";
import { Touches } from "./touches.js";
import { Changes } from "./waiting.js";
import { textsFor } from "./wording.js";

export class App {
  changes = new Changes();
  keyboard = new Keyboard();
  touches = new Touches();
  /** The last page is up, and no other follows. */
  isOver = false;
  /** @type {import("./scenes.js").Scene | undefined} */
  #scene;
  #playing = new AbortController();

  /** @param {import("./types.js").Boot} boot */
  constructor(boot) {
    const { base, token, language } = boot;
    const main = /** @type {HTMLElement} */ (document.querySelector(".stage"));
    this.boot = boot;
    this.stage = new Stage(main, { base, language, texts: {}, keys: [], questions: [] });
    this.store = new Store(token, this.changes);
    this.sync = new Sync(`${location.origin}${base}/p/${token}`, this.store, this.changes);
    this.attention = new Attention((event) => this.#reportWhileRunning(event));
    this.bar = new Bar(this);
    this.setUp(boot.wording, deviceFor(boot.responses));
    // Turning a tablet moves the buttons from under the fingers.
    matchMedia("(orientation: portrait)").addEventListener("change", () => {
      if (this.stage.setup.device === "touch") this.attention.lapse();
    });
  }

  /**
   * Words and lays out the page for what the participant answers with.
   * @param {Record<string, string>} wording the lab's own
   * @param {import("./types.js").Device | null} device
   */
  setUp(wording, device) {
    const { boot, stage } = this;
    const texts = { ...boot.defaults, ...wording };
    stage.setup.texts = textsFor(texts, Object.keys(wording), { ...boot, device });
    stage.setup.device = device ?? undefined;
    document.body.classList.toggle("touch", device === "touch");
    if (device === "touch") this.touches.start();
  }

  async start() {
    const { store, sync } = this;
    await store.open().catch(() => {
      store.hasFailed = true;
    });
    store.note(reportFeedback);
    this.#reportWhileRunning("page_reloaded");
    sync.connect();
    addEventListener("beforeunload", (event) => {
      if (sync.unsent.length && !store.isInOtherTab) event.preventDefault();
    });
    this.changes.follow(() => this.isOver || this.#play(sceneFor(this)));
  }

  /** @param {import("./scenes.js").Scene} scene */
  #play(scene) {
    if (scene === this.#scene) return;
    this.#scene = scene;
    this.#playing.abort();
    this.#playing = new AbortController();
    const { signal } = this.#playing;
    scene(this, new Screen(this, signal)).catch((error) => {
      if (signal.aborted) return;
      reportError(error);
      this.store.hasFailed = true;
      if (!this.isOver) this.#play(broken);
    });
  }

  /** @param {string} event */
  #reportWhileRunning(event) {
    const { place, isInOtherTab } = this.store;
    const isOurs = place?.state.status === "running" && place.state.run === place.run;
    if (isOurs && !place.left && !isInOtherTab) this.store.note(reportEvent(event));
  }
}

// Without its styles a trial would lack its cross and shapes, so the page's own message stays.
const styled = [...document.querySelectorAll(".frame, .stage")];
if (styled.every((part) => getComputedStyle(part).display === "grid")) {
  new App(JSON.parse(document.getElementById("boot")?.textContent ?? "")).start();
}
