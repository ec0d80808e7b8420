/** Builds elements. Every string becomes text, never markup. */

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} properties
 * @param {Child[]} children
 */
export function el(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return element;
}

/** @type {(label: string, className?: string) => HTMLElement} */
export const keycap = (label, className = "") => el("kbd", { className }, label);

/** @type {(points: number) => string} */
export const signed = (points) => (points < 0 ? `−${-points}` : points ? `+${points}` : "0");

/**
 * One line of a text, with its placeholders filled.
 * @param {string} text
 * @param {import("./views.js").Setup} setup
 * @param {Record<string, string | number>} values
 * @returns {Child[]}
 */
export function phrase(text, setup, values = {}) {
  const locale = setup.language.replace("_", "-");
  return text.split(/\{([a-z_]+)\}/).flatMap((/** @type {string} */ part, index) => {
    if (index % 2 === 0) return [part];
    if (part === "keys") {
      return new Intl.ListFormat(locale, { type: "disjunction" })
        .formatToParts(setup.keys)
        .map(({ type, value }) => (type === "element" ? keycap(value) : value));
    }
    const value = values[part]?.toLocaleString(locale) ?? `{${part}}`;
    return [part === "key" ? keycap(value) : value];
  });
}

/** @type {(answers: import("./views.js").Answers, setup: import("./views.js").Setup) => HTMLElement} */
export const reminder = (answers, setup) =>
  el("p", { className: "reminder" }, ...phrase(setup.texts[`reminder_${answers}`], setup));

/**
 * A text's paragraphs and lists.
 * @param {string | undefined} text
 * @param {import("./views.js").Setup} setup
 * @param {Record<string, string | number>} [values]
 */
export function prose(text, setup, values) {
  const parts = text?.split(/\n\s*\n|\n(?=- )/) ?? [];
  /** @type {HTMLElement[]} */
  const blocks = [];
  for (const part of parts) {
    const content = phrase(part.replace(/^- /, ""), setup, values);
    if (!part.startsWith("- ")) {
      blocks.push(el("p", {}, ...content));
      continue;
    }
    if (blocks.at(-1)?.tagName !== "UL") blocks.push(el("ul"));
    blocks.at(-1)?.append(el("li", {}, ...content));
  }
  return blocks;
}
