/** Draws views, alike for the participant, the experimenter's mirror and a replay. */

import { el, keycap, phrase, prose, reminder, signed } from "./dom.js";
import { loadOwnModules } from "./own-pages.js";
import { buttonLabels, Pad } from "./pad.js";
import { drawPage } from "./pages.js";
import { textsFor } from "./wording.js";

/** @import { PreviewView, Setup, View } from "./views.js" */

const PICTURE_ID = /^(builtin|own)\/[\w-]+\.\w+$/;

export class Stage {
  /**
   * Kept for the life of the page, so that none is fetched twice.
   * @type {Map<string, HTMLImageElement>}
   */
  #pictures = new Map();
  #pad = new Pad();
  /** @type {HTMLElement | undefined} */
  #hint;

  /**
   * @param {HTMLElement} element with the class `stage`, whose size sets the scale
   * @param {Setup} setup
   */
  constructor(element, setup) {
    this.element = element;
    this.setup = setup;
  }

  /** @param {View} view */
  show(view) {
    this.element.replaceChildren(this.#draw(view));
    this.element.dataset.view = view.kind === "page" ? view.page : view.kind;
    this.surround(view);
  }

  /** Draws what lies around a view, and leaves the view itself as it is. @param {View} view */
  surround({ pad, pressed, hint }) {
    this.#pad.show(this.element, this.setup, pad);
    this.#pad.mark(pressed);
    this.#hint?.remove();
    this.#hint = hint && reminder(hint, this.setup);
    if (this.#hint) this.element.after(this.#hint);
  }

  /**
   * Loads and decodes pictures. After a failure it can be called again.
   * @param {string[]} ids
   */
  async prepare(ids) {
    const decode = async (/** @type {string} */ id) => {
      try {
        await this.#picture(id).decode();
      } catch (error) {
        this.#pictures.delete(id);
        throw error;
      }
    };
    await Promise.all(ids.map(decode));
  }

  /** @param {string} id */
  #picture(id) {
    if (!PICTURE_ID.test(id)) throw new TypeError(`${id} is not a picture's id`);
    const { base, texts } = this.setup;
    const picture =
      this.#pictures.get(id) ??
      el("img", { src: `${base}/pictures/${id}`, alt: texts.picture, decoding: "sync" });
    this.#pictures.set(id, picture);
    return picture;
  }

  /** @type {(view: View) => HTMLElement} */
  #draw(view) {
    switch (view.kind) {
      case "page":
        return drawPage(view, this.setup);
      case "preview":
        return this.#preview(view);
      case "stimulus":
        return el("div", { className: "stimulus" }, this.#picture(view.picture));
      case "shape":
        return el("div", { className: `shape ${view.shape === "go" ? "go" : "no_go"}` });
      case "feedback":
        if (view.points !== undefined && view.feedback !== "miss") {
          const kind = ["wrong", "", "correct"][Math.sign(view.points) + 1];
          return el("div", { className: `feedback points ${kind}` }, signed(view.points));
        }
        return el(
          "div",
          { className: `feedback ${view.feedback}` },
          el("span", { className: "mark" }),
          this.setup.texts[`feedback_${view.feedback}`],
          view.points !== undefined && el("span", {}, signed(view.points)),
        );
      case "fixation":
        return el("div", { className: "fixation" });
      default:
        return el("div");
    }
  }

  /** @param {PreviewView} view */
  #preview({ pictures, block, blocks, points, ready }) {
    const { setup } = this;
    const title = block ? setup.texts.preview_block : setup.texts.preview_practice;
    const [good, bad] = points?.map(signed) ?? [];
    const stakes = points
      ? [" · ", ...phrase(setup.texts.preview_points, setup, { good, bad })]
      : [];
    return el(
      "div",
      { className: "preview" },
      el("h1", {}, ...phrase(title, setup, { block, blocks }), ...stakes),
      ...prose(setup.texts.preview, setup),
      el("div", { className: "pictures" }, ...pictures.map((id) => this.#picture(id))),
      setup.device !== "touch" &&
        el("div", { className: "keys" }, ...setup.keys.map((key) => keycap(key))),
      el("p", { className: ready ? "prompt ready" : "prompt" }, setup.texts.preview_ready),
    );
  }
}

/**
 * A stage for a staff page. It fills `host`, takes no input, and shows which key was pressed.
 * @param {HTMLElement} host
 * @param {Setup & import("./wording.js").Audience & {reworded?: string[]}} setup
 */
export function createMirror(host, setup) {
  /** @type {(device: import("./types.js").Device, keys: string[]) => Setup} */
  const setupOn = (device, keys) => {
    const texts = textsFor(setup.texts, setup.reworded ?? [], { ...setup, device });
    return { ...setup, device, keys, texts };
  };
  const onComputer = setupOn("keys", setup.keys);
  const onTablet = setupOn("touch", buttonLabels(setup.keys));
  const stage = new Stage(el("div", { className: "stage" }), setup);
  const keys = [...setup.keys, "␣"].map((key) => keycap(key));
  const presses = el("div", { className: "presses" }, ...keys);
  const lang = setup.language.replace("_", "-");
  host
    .attachShadow({ mode: "open" })
    .append(
      ...["stage.css", "controls.css"].map((name) =>
        el("link", { rel: "stylesheet", href: new URL(name, import.meta.url).href }),
      ),
      el("div", { className: "frame", inert: true, lang }, stage.element, presses),
    );
  return {
    /** A picture that does not load is tried again when it is shown. @param {string[]} ids */
    prepare: (ids) => Promise.allSettled([stage.prepare(ids), loadOwnModules(setup)]),
    /** @param {View} view */
    show(view) {
      const pressed = view.pressed === "space" ? keys.length : view.pressed;
      for (const [index, key] of keys.entries()) {
        key.classList.toggle("pressed", index + 1 === pressed);
      }
      stage.setup = view.device === "touch" ? onTablet : onComputer;
      presses.classList.toggle("unused", view.device === "touch");
      try {
        stage.show(view);
      } catch {
        // The view comes from a participant's browser, and may be anything.
        stage.show({ kind: "blank" });
      }
    },
  };
}
