// A device that the task would turn away gets no button, and so takes no place.

import { deviceFor } from "../task/device.js";

const phone = /** @type {HTMLTemplateElement} */ (document.querySelector("#phone"));
const responses = /** @type {import("../task/types.js").Responses} */ (phone.dataset.responses);
if (!deviceFor(responses)) phone.parentElement?.replaceChildren(phone.content);
