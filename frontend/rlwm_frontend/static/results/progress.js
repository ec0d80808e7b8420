// Follows the worker. A report that is being read is never swapped under the reader.

const EVERY_MS = 2000;

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const { url, state } = element("progress").dataset;
const shown = JSON.parse(state ?? "");

// A download may be waiting for the very results whose arrival reloads the page, which would end it.
let hasFollowedLink = false;
addEventListener("beforeunload", () => {
  hasFollowedLink = true;
});

async function look() {
  const response = await fetch(url ?? "");
  if (!response.ok) return;
  const now = await response.json();
  const isNewer = now.run !== shown.run;
  // A run that has been deleted, as after an erasure, must not stay on the screen.
  const mustGo = (shown.run && !now.run) || (now.is_withdrawn && !shown.is_withdrawn);
  // Nobody is kept with a report that lacks its effects or no longer holds, unless they are reading.
  const isUnread = !document.querySelector("iframe")?.contentWindow?.scrollY;
  const isBetter = isNewer && isUnread && (!shown.is_complete || shown.is_withdrawn);
  if (mustGo || ((isBetter || now.failed !== shown.failed) && !hasFollowedLink)) location.reload();
  element("working").hidden = !now.wait;
  if (element("working").textContent !== now.wait) element("working").textContent = now.wait;
  element("newer").hidden = !isNewer;
}

setInterval(() => document.hidden || look().catch(() => {}), EVERY_MS);
