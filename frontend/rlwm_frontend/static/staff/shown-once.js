// This page answered a post. Reloading it goes back, instead of posting again.

history.replaceState(null, "", document.querySelector("a[data-back]")?.getAttribute("href"));
