// No button changes its meaning under the pointer, whatever a colleague has just done.
// A button only ever has one meaning, and nothing else takes its place while it is pointed at.

/**
 * Shows or hides a control. While the pointer is in `region`, one that goes leaves its gap.
 * @param {HTMLElement} control
 * @param {boolean} isOffered
 * @param {HTMLElement} region
 */
export function offer(control, isOffered, region) {
  const leavesGap = !isOffered && !control.hidden && region.matches(":hover");
  control.hidden = !isOffered && !leavesGap;
  if (leavesGap === control.classList.contains("gap")) return;
  control.classList.toggle("gap", leavesGap);
  const close = () => control.classList.contains("gap") && offer(control, false, region);
  if (leavesGap) region.addEventListener("pointerleave", close, { once: true });
}

/**
 * Of two places for one button, that in which a new meaning may appear.
 * @param {HTMLElement[]} places
 * @param {HTMLElement | undefined} last where the meaning before it stood
 * @param {HTMLElement} region
 */
export function freePlace(places, last, region) {
  const avoided =
    places.find((place) => place.matches(":hover")) ?? (region.matches(":hover") && last);
  return places[0] === avoided ? places[1] : places[0];
}
