/** The first step: consent, identity, the study's questions, and the check of the equipment. */

import { checkEquipment } from "../equipment.js";
import { choice, field, numberIn } from "../fields.js";

/** @import { Extra, StepModule } from "../types.js" */
/** @import { StepContext } from "../step-context.js" */
/** @typedef {(context: StepContext) => Promise<import("../store.js").Change>} Part */

/** The button that agrees, on each of the three pages that ask. */
const AGREEING = { consent: "agree", guardian_consent: "permit", assent: "assent" };

/** @param {StepContext} context */
async function welcome(context) {
  const { asks_identity, questions } = context.procedure;
  await context.start();
  const isChild = context.plan.design.for_children;
  if (isChild && !context.place.passed.includes("consent")) {
    await context.once("guardian_consent", () => consent(context, "guardian_consent"));
  }
  await context.once("consent", () => consent(context, isChild ? "assent" : "consent"));
  if (asks_identity) await context.once("identity", () => identity(context));
  if (questions.length) await context.once("questions", () => answers(context));
  await checkEquipment(context);
}

/**
 * @param {StepContext} context
 * @param {"consent" | "guardian_consent" | "assent"} agreement its page, and the key of its text
 * @returns {ReturnType<Part>}
 */
async function consent(context, agreement) {
  for (;;) {
    // The text can be amended while someone is reading it, and only the new one can be agreed to.
    const inForce = () => context.app.store.place?.state[agreement];
    const { texts } = context.app.stage.setup;
    const { version, text } = inForce() ?? {
      version: context.procedure.consent_version,
      text: texts[agreement],
    };
    const note = text === texts[agreement] ? undefined : "consent_changed";
    texts[agreement] = text;
    const { button } = await context.ask(
      agreement,
      { note },
      () => (inForce()?.text ?? text) !== text,
    );
    if (!button) continue;
    const agreed = button === AGREEING[agreement];
    if (!agreed && (await context.ask("decline")).button === "back") continue;
    return (place, add) => {
      add({ kind: "consent", agreement, version, agreed });
      if (!agreed) place.left = place.state.is_guest ? "requested" : "declined";
    };
  }
}

/** @type {Part} */
async function identity(context) {
  const { fields } = await context.ask("identity");
  return (_, add) => add({ kind: "identity", name: fields.name, contact: fields.contact });
}

/** @type {Part} */
async function answers(context) {
  const { fields } = await context.ask("questions");
  const given = context.procedure.questions.flatMap((question, index) => {
    const typed = fields[`answer_${index}`];
    if (!typed) return [];
    const answer = question.kind === "number" ? String(numberIn(typed, question).value) : typed;
    return [[question.name, answer]];
  });
  return (_, add) => add({ kind: "answers", answers: Object.fromEntries(given) });
}

/** @type {Extra} */
const identityFields = (_, setup) => [
  field(setup, setup.texts.identity_name, { name: "name", required: true, autocomplete: "name" }),
  field(setup, setup.texts.identity_contact, { name: "contact" }),
];

/** @type {Extra} */
const questions = (_, setup) =>
  setup.questions.map(({ name, kind, label, choices, required, minimum, maximum }, index) => {
    const question = label || setup.texts[`question_${name}`] || name;
    const input = { name: `answer_${index}`, required };
    if (kind === "text") return field(setup, question, input);
    if (kind === "number") return field(setup, question, input, { minimum, maximum });
    const options = choices.map((value) => [value, setup.texts[`choice_${value}`] ?? value]);
    return choice(setup, question, input, options);
  });

/** @type {StepModule} */
export const step = {
  run: welcome,
  pages: {
    consent: { buttons: [AGREEING.consent, "decline"] },
    guardian_consent: { buttons: [AGREEING.guardian_consent, "decline"] },
    assent: { buttons: [AGREEING.assent, "dissent"] },
    decline: { buttons: ["back", "end"] },
    identity: { buttons: ["continue"], extra: identityFields },
    questions: { buttons: ["continue"], extra: questions },
  },
};
