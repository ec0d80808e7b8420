// Follows the worker. A report that is being read is never swapped under the reader.

const EVERY_MS = 2000;

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const shown = element("progress").dataset;

// A download may be waiting for the very results whose arrival reloads the page, which would end it.
let hasFollowedLink = false;
addEventListener("beforeunload", () => {
  hasFollowedLink = true;
});

async function look() {
  const response = await fetch(shown.url ?? "");
  if (!response.ok) return;
  const { pending, failed, as_of, is_complete, wait } = await response.json();
  // Results that have been withdrawn, as after an erasure, must not stay on the screen.
  if (Boolean(as_of) !== Boolean(shown.asOf) || String(failed) !== shown.failed) location.reload();
  // Nobody is kept with a report that only promises its effects, unless they are reading it.
  const isUnread = !document.querySelector("iframe")?.contentWindow?.scrollY;
  if (is_complete && shown.complete === "false" && isUnread && !hasFollowedLink) location.reload();
  element("working").hidden = pending === 0;
  if (element("working").textContent !== wait) element("working").textContent = wait;
  element("newer").hidden = as_of === shown.asOf;
}

setInterval(() => document.hidden || look().catch(() => {}), EVERY_MS);
