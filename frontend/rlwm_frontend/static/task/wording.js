/** Chooses among a text's variants, such as `test`, `touch.test` and `child.touch.test`. */

/**
 * @typedef {object} Audience
 * @property {import("./types.js").Responses} [responses] what the study allows
 * @property {boolean} [for_children]
 * @property {import("./types.js").Device | null} [device] what this participant answers with
 */

/** The prefixes that apply, the most particular first. @param {Audience} audience */
function prefixesFor({ responses, for_children, device }) {
  const isTouch = device === "touch" || responses === "touch";
  return [
    ...(for_children && isTouch ? ["child.touch."] : []),
    ...(responses === "either" ? ["either."] : []),
    ...(isTouch ? ["touch."] : []),
    ...(for_children ? ["child."] : []),
    "",
  ];
}

/**
 * Each text under its plain key. A lab's own wording comes before any variant of ours, since its
 * ethics committee may have approved those very words.
 * @param {Record<string, string>} texts
 * @param {string[]} reworded the keys of the lab's own
 * @param {Audience} audience
 * @returns {Record<string, string>}
 */
export function textsFor(texts, reworded, audience) {
  const prefixes = prefixesFor(audience);
  const own = new Set(reworded);
  return Object.fromEntries(
    Object.keys(texts).map((key) => {
      const variants = prefixes.map((prefix) => prefix + key).filter((variant) => variant in texts);
      return [key, texts[variants.find((variant) => own.has(variant)) ?? variants[0]]];
    }),
  );
}
