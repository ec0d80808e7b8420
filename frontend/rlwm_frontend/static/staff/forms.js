// Forms post in the background, so that a refusal shows beside them and nothing typed is lost.
//
// `data-confirm` on a form or its button asks first. `data-plain` leaves a form to the browser, for
// one that answers with a page or a file. An answer without a redirect resets the form, unless it
// has `data-keep`, and fires `posted` on it. A button with `data-copy` copies that text.

import "./numbers.js";
import "./preview.js";
import { sent } from "./unsaved.js";

const UNREACHABLE = "The server cannot be reached. Check the connection and try again.";
const REACHABLE_AGAIN =
  "The connection is back. Look whether that was saved, and if not, try again.";
const LOOK_EVERY_MS = 2000;
let isAwaitingServer = false;

/** Once the server answers, no message on the page says that it cannot be reached. */
async function awaitServer() {
  if (isAwaitingServer) return;
  isAwaitingServer = true;
  do await new Promise((resolve) => setTimeout(resolve, LOOK_EVERY_MS));
  while (!(await fetch(`${document.body.dataset.base}/healthz`).catch(() => null))?.ok);
  isAwaitingServer = false;
  for (const message of document.querySelectorAll("[role=alert], output")) {
    if (message.textContent === UNREACHABLE) message.textContent = REACHABLE_AGAIN;
  }
}

/**
 * Post to one of our addresses. Rejects with the server's own message.
 * @param {string} url
 * @param {FormData | URLSearchParams} [body]
 * @param {(share: number) => void} [onProgress]
 * @returns {Promise<any>} the JSON answer, if there is one
 */
export async function post(url, body, onProgress) {
  // Not fetch, which says nothing of how far an upload has come.
  const request = new XMLHttpRequest();
  request.open("POST", url);
  request.responseType = "json";
  request.setRequestHeader("Accept", "application/json");
  if (onProgress) request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(body);
  });
  const { status, response: answer } = request;
  // A proxy answers 502 for a server that is down.
  if (!status || status === 502) {
    awaitServer();
    throw new Error(UNREACHABLE);
  }
  if (status >= 400 && !answer?.preview)
    throw new Error(answer?.message ?? `The server answered ${status}.`);
  if (answer?.location) goTo(new URL(answer.location, location.href));
  return answer;
}

/** @param {URL} target */
function goTo(target) {
  const samePage = target.pathname === location.pathname && target.search === location.search;
  if (samePage) {
    history.replaceState(null, "", target);
    location.reload();
  } else {
    location.assign(target);
  }
}

/**
 * @param {HTMLFormElement} form
 * @param {string} text empty to take the last one away
 */
export function showRefusal(form, text) {
  form.querySelector(":scope > [role=alert]")?.remove();
  if (!text) return;
  const message = document.createElement("p");
  message.className = "message bad";
  message.role = "alert";
  message.textContent = text;
  form.append(message);
  message.scrollIntoView({ block: "nearest" });
}

/** @param {HTMLFormElement} form */
function uploadProgress(form) {
  const label = Object.assign(document.createElement("label"), { className: "field" });
  const bar = document.createElement("progress");
  /** @param {number} share */
  const show = (share) => {
    const isSent = share >= 1;
    if (isSent) bar.removeAttribute("value");
    else bar.value = share;
    label.replaceChildren(isSent ? "Reading the files…" : `Sent ${Math.floor(share * 100)}%`, bar);
  };
  if (!form.querySelector("[type=file]")) return null;
  show(0);
  form.append(label);
  return { show, label };
}

document.addEventListener("submit", async (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const button = event.submitter;
  // Attributes, because a field named "action" or "method" hides the form's own property.
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  const question = button?.dataset.confirm ?? form.dataset.confirm;
  const goesAhead = form.ariaBusy !== "true" && (!question || confirm(question));
  if (goesAhead && "plain" in form.dataset) return void sent.add(form);
  if (goesAhead && button?.hasAttribute("data-plain")) return;
  event.preventDefault();
  if (!goesAhead) return;

  const url = button?.getAttribute("formaction") ?? form.getAttribute("action") ?? location.href;
  showRefusal(form, "");
  form.ariaBusy = "true";
  sent.add(form);
  const progress = uploadProgress(form);
  try {
    const answer = await post(url, new FormData(form, button), progress?.show);
    if (answer?.location) return;
    if ("keep" in form.dataset) sent.delete(form);
    if (sent.has(form)) form.reset();
    form.dispatchEvent(new CustomEvent("posted", { bubbles: true, detail: answer }));
  } catch (error) {
    sent.delete(form);
    showRefusal(form, /** @type {Error} */ (error).message);
  }
  progress?.label.remove();
  form.ariaBusy = "false";
});

// The back button may bring a page back just as it was left, in the middle of a post.
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

document.addEventListener("click", async (event) => {
  const button = /** @type {Element} */ (event.target).closest("[data-copy]");
  if (!(button instanceof HTMLElement)) return;
  const text = button.dataset.copy ?? "";
  // Browsers give no clipboard to a page on plain HTTP.
  if (!navigator.clipboard) return void prompt("Copy this:", text);
  await navigator.clipboard.writeText(text);
  button.dataset.label ??= button.textContent ?? "";
  button.textContent = "Copied";
  setTimeout(() => button.replaceChildren(button.dataset.label ?? ""), 1500);
});
