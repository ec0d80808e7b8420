// What the board's buttons, boxes and keys do.

import { post } from "../staff/forms.js";
import { BASE, byId, show } from "./dom.js";
import { openDrawer } from "./drawer.js";
/** @import { Row } from "./types.js" */
/** @import { List } from "./list.js" */

export class Actions {
  /**
   * The step that each selected person was waiting for, which is the only one released.
   * @type {Map<number, number>}
   */
  #picked = new Map();
  /** @type {Row[]} */
  #waiting = [];
  #rows;
  #live;

  /**
   * @param {Map<number, Row>} rows
   * @param {List} live
   */
  constructor(rows, live) {
    this.#rows = rows;
    this.#live = live;
    for (const table of [byId("live"), byId("results")]) {
      table.tBodies[0].addEventListener("click", this.#onClick.bind(this));
      table.addEventListener("keydown", moveFocus);
    }
    byId("pick-all").addEventListener("change", () => {
      const picked = byId("pick-all").checked ? this.#waiting : [];
      this.#picked = new Map(picked.map((row) => [row.id, row.step]));
      this.#showPicked();
    });
    byId("release-selected").addEventListener("click", () => attempt(this.#releasePicked()));
  }

  /** @param {Row[]} waiting those who can be selected now */
  offer(waiting) {
    this.#waiting = waiting;
    const still = waiting.filter((row) => this.#picked.get(row.id) === row.step);
    this.#picked = new Map(still.map((row) => [row.id, row.step]));
    this.#showPicked();
  }

  #showPicked() {
    const count = this.#picked.size;
    for (const [id, view] of this.#live.views) view.parts.pick.checked = this.#picked.has(id);
    byId("pick-all").disabled = !this.#waiting.length;
    byId("pick-all").checked = count > 0 && count === this.#waiting.length;
    byId("release-selected").disabled = !count;
    show(byId("release-selected"), count ? `Release ${count} selected` : "Release selected");
  }

  #releasePicked() {
    const pairs = [...this.#picked].flatMap(([id, step]) => [
      ["session", String(id)],
      ["step", String(step)],
    ]);
    return post(`${BASE}/board/release`, new URLSearchParams(pairs));
  }

  /** @param {MouseEvent} event */
  #onClick(event) {
    const target = /** @type {HTMLElement} */ (event.target);
    const row = this.#rows.get(Number(target.closest("tr")?.dataset.id));
    if (!row || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (target.closest(".pick")) {
      if (!this.#picked.delete(row.id) && row.state === "waiting") {
        this.#picked.set(row.id, row.step);
      }
      return this.#showPicked();
    }
    event.preventDefault();
    // A double click's second half must not open the drawer where its button was.
    if (event.detail > 1) return;
    /** @type {import("./types.js").Action | null} */
    const action = JSON.parse(target.closest("button")?.value ?? "null");
    if (!action?.path) return attempt(openDrawer(row.id, action?.label === "Reply"));
    target.closest("tr")?.querySelector("a")?.focus({ preventScroll: true }); // the button will go
    attempt(post(`${BASE}/sessions/${row.id}/${action.path}`, new URLSearchParams(action.fields)));
  }
}

/** @param {Promise<unknown>} action */
function attempt(action) {
  const refusal = byId("refusal");
  refusal.hidden = true;
  action.catch((error) => {
    show(refusal, error.message);
    refusal.hidden = false;
  });
}

/** @param {KeyboardEvent} event */
function moveFocus(event) {
  const row = /** @type {Element} */ (event.target).closest("tr");
  const rows = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling };
  const link = rows[/** @type {"ArrowUp"} */ (event.key)]?.querySelector("a");
  if (!link) return;
  event.preventDefault();
  link.focus();
}
