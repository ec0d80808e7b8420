// Offers the chosen model's parameters, and waits for the worker's answer.

import { byId } from "../board/dom.js";

const EVERY_MS = 1500;

const form = byId("question");
const { model, parameter, test } = form.elements;
/** @type {Record<string, Record<string, string>>} */
const meanings = JSON.parse(form.dataset.parameters);

const SHOWN_FIRST = parameter.value;

function follow() {
  const [offered, chosen] = [meanings[model.value], parameter.value];
  const options = Object.keys(offered).map(
    (name) => new Option(name, name, name === SHOWN_FIRST, name === chosen),
  );
  parameter.replaceChildren(...options);
  byId("meaning").textContent = offered[parameter.value];
  byId("stability").hidden = test.value !== "change";
}

async function look() {
  const response = await fetch(byId("working").dataset.url).catch(() => null);
  const { answered, progress } = response?.ok ? await response.json() : {};
  if (answered) return location.reload();
  if (progress && progress !== byId("working").textContent) byId("working").textContent = progress;
  setTimeout(look, EVERY_MS);
}

form.addEventListener("change", follow);
follow();
if (byId("working")) look();
