/** What the participant is told of a plan's feedback rules and its bonus. */

import { signed } from "../dom.js";
import { blocksOf } from "../plan.js";

/** @import { Plan } from "../types.js" */
/** @import { Line } from "../views.js" */

/** @param {Plan} plan */
const rulesOf = (plan) => blocksOf(plan).flatMap((block) => block.rule ?? []);

/** @param {Plan} plan */
const canMislead = (plan) => blocksOf(plan).some((block) => block.feedback);

/** @type {(plan: Plan) => Line[]} */
export function ruleLines(plan) {
  const rules = rulesOf(plan);
  const kinds = new Map(rules.map(({ points }) => [String(points), points]));
  const text = kinds.size > 1 ? "rule_points_in_some" : "rule_points";
  /** @type {Line[]} */
  const lines = [...kinds.values()].flatMap((points) =>
    points ? { text, values: { good: signed(points[0]), bad: signed(points[1]) } } : [],
  );
  const hasPoints = lines.length > 0;
  if (rules.some((rule) => rule.double_shares.length)) lines.push({ text: "rule_double" });
  if (hasPoints && plan.design.deadline_ms) lines.push({ text: "rule_miss" });
  if (hasPoints) lines.push({ text: "rule_collect" });
  if (canMislead(plan)) lines.push({ text: "rule_unreliable" });
  return lines;
}

/** @type {(plan: Plan, language: string) => Line[]} */
export function bonusLines({ design: { bonus } }, language) {
  if (!bonus) return [];
  const { format } = new Intl.NumberFormat(language.replace("_", "-"), {
    style: "currency",
    currency: bonus.currency,
    maximumFractionDigits: 6,
  });
  const values = { rate: format(bonus.rate), cap: format(bonus.cap), start: format(bonus.start) };
  const keys = [`bonus_${bonus.basis}`, ...(bonus.start ? ["bonus_start"] : [])];
  return keys.map((text) => ({ text, values }));
}

/**
 * The numbers of the quiz's questions.
 * @type {(plan: Plan) => number[]}
 */
export function quizOf(plan) {
  const hasPoints = rulesOf(plan).some((rule) => rule.points);
  return [1, 2, 3, ...(canMislead(plan) ? [4] : []), ...(hasPoints ? [5] : [])];
}
