export const pages = {
  digit: ({ el, values }) => [
    el("p", { style: "font-size: 6em; text-align: center" }, values.digit),
  ],
  recall: ({ el, texts }) => [
    el(
      "label",
      { className: "field" },
      texts.recall_label,
      el("input", { name: "typed", autofocus: true }),
    ),
  ],
};

export async function run(step) {
  await step.ask("instructions");
  for (;;) {
    // After a reload, or on another computer, `count` and `last` say where the person was.
    const length = 3 + Math.floor(step.count / 2);
    const isFirst = step.count % 2 === 0;
    if (length > step.settings.longest || (isFirst && step.last?.n_right === 0)) return;

    const digits = Array.from({ length }, () => String(1 + Math.floor(9 * Math.random())));
    for (const digit of digits) {
      await step.show("digit", 0.2 * step.settings.digit_ms, { digit: "" });
      await step.show("digit", 0.8 * step.settings.digit_ms, { digit });
    }
    const { fields, rt_ms } = await step.ask("recall");
    const [shown, typed] = [digits.join(""), fields.typed.replace(/\D/g, "").slice(0, 20)];
    const correct = typed === shown;
    const n_right = (isFirst ? 0 : step.last.n_right) + Number(correct);
    await step.record({ length, shown, typed, correct, n_right }, rt_ms);
  }
}
