// A device that the task would turn away gets no button, and so takes no place.

import { isPhone } from "../task/equipment.js";

const phone = /** @type {HTMLTemplateElement} */ (document.querySelector("#phone"));
if (isPhone()) phone.parentElement?.replaceChildren(phone.content);
