// Keeps the banner of open safety answers true on a page that stays open.

const REFRESH_EVERY_MS = 10_000;
const banner = /** @type {HTMLElement} */ (document.getElementById("safety"));

async function refresh() {
  const asJson = { headers: { Accept: "application/json" } };
  const response = await fetch(banner.dataset.url ?? "", asJson).catch(() => null);
  if (!response?.ok) return;
  const { open } = await response.json();
  const count = /** @type {HTMLElement} */ (banner.querySelector("strong"));
  // A screen reader would announce the same number again.
  if (count.textContent !== String(open)) count.textContent = open;
  banner.hidden = !open;
}

setInterval(refresh, REFRESH_EVERY_MS);
document.addEventListener("visibilitychange", refresh);
