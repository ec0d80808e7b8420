"""The effects of the terms, as sentences and tables."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from math import isnan
from typing import Any

import pandas as pd

from rlwm.checks.reliability import FEWEST_PEOPLE
from rlwm.common.words import counted, listing
from rlwm.models.catalog import find_model
from rlwm.report import _terms
from rlwm.report._terms import contrast, factor_words, holding, level_words
from rlwm.report.wording import Cell, Interval, Table, amounts, label, levels, with_interval
from rlwm.results import Question, Results
from rlwm.robustness import EVERYONE, UNFLAGGED, WIDER_PRIORS, WITHOUT_PARAMETER
from rlwm.variables.terms import factors

Row = dict[Any, Any]
LEADING = ("accuracy", "capacity", "wm_decay", "decay", "learning_rate")
"""The outcomes that a report without a plan begins with."""
MOST_SENTENCES = 12
LARGEST_IN_SD = 5
"""Beyond this, an effect in SDs says only that people hardly differ within their groups."""
_MISSES = {
    "curves": "the learning curves",
    "delay": "the cost of a delay",
    "errors": "the pattern of errors",
    "test": "the test phase",
}
_VARIATIONS = {
    EVERYONE: "with nobody excluded",
    UNFLAGGED: "without those flagged or below the criterion",
    WIDER_PRIORS: "with priors twice as wide",
}


@dataclass(frozen=True)
class Effect:
    """One term's effect on a parameter or a model-free measure.

    `natural` is for a round step of a number, and `in_sd` for one SD of it. `row` is its table's.
    """

    outcome: str
    name: str
    term: str
    natural: Interval
    in_sd: Interval
    row: Row
    variations: list[Row] = field(default_factory=list)

    @property
    def is_model_free(self) -> bool:
        return "measure" in self.row

    @property
    def planned(self) -> bool:
        return bool(self.row.get("planned"))

    @property
    def conclusion(self) -> str:
        return str(self.row["conclusion"])

    @property
    def is_clear(self) -> bool:
        return self.conclusion in ("higher", "lower")

    @property
    def depends(self) -> bool:
        return bool(self.row["robustness"] == "depends")


def ends(row: Row, name: str, factor: float = 1) -> Interval:
    low, high = (f"{name}_low", f"{name}_high") if name != "estimate" else ("low", "high")
    return row[name] * factor, row[low] * factor, row[high] * factor


def effects(analysis: Results) -> list[Effect]:
    """In the order of the plan's outcomes, and then of those that lead."""
    question, found = analysis.question, []
    kinds = {
        ("parameter", "natural"): (analysis.effects, analysis.robustness),
        ("measure", "estimate"): (
            analysis.measure_effects.dropna(subset="p"),
            analysis.measure_robustness,
        ),
    }
    for (key, natural), (table, variations) in kinds.items():
        varied = {keys: own.to_dict("records") for keys, own in variations.groupby([key, "term"])}
        for row in table.to_dict("records"):
            outcome, term = row[key], row["term"]
            name = (
                parameter_label(question.model, outcome) if key == "parameter" else label(outcome)
            )
            sizes = (
                ends(row, natural, _terms.step(term, question)),
                ends(row, "in_sd", question.units[term]),
            )
            found.append(Effect(outcome, name, term, *sizes, row, varied.get((outcome, term), [])))
    order = [*question.planned_outcomes, *LEADING]
    return sorted(found, key=lambda e: order.index(e.outcome) if e.outcome in order else len(order))


def as_amended(analysis: Results) -> Results | None:
    """The analysis with the question and the effects of the plan's last amendment."""
    if analysis.amended_question is None:
        return None
    return replace(
        analysis,
        question=analysis.amended_question,
        effects=analysis.amended_effects,
        robustness=analysis.amended_robustness,
        measure_effects=analysis.amended_measure_effects,
        measure_robustness=analysis.amended_measure_robustness,
    )


def leading(found: list[Effect], question: Question) -> list[Effect]:
    """The planned effects. Without any, the usual outcomes under the first terms of interest."""
    if planned := [effect for effect in found if effect.planned]:
        return planned
    own = [
        e for e in found if not any(f.name in question.confounds for f in factors(e.term))
    ] or found
    usual = [effect for effect in own if effect.outcome in LEADING]
    terms = list(dict.fromkeys(effect.term for effect in usual))
    n_terms = max(MOST_SENTENCES * len(terms) // max(len(usual), 1), 1)
    return [effect for term in terms[:n_terms] for effect in usual if effect.term == term]


def parameter_label(model: str, name: str) -> str:
    """A habit's rate must not pass for that of RL."""
    return label(name) + (" of the habit" if is_of_habit(model, name) else "")


def is_of_habit(model: str, name: str) -> bool:
    return find_model(model).habit and "learning_rate" in name and not name.startswith("wm_")


def claim(effect: Effect, question: Question) -> str:
    """What can be concluded, such as `Capacity was lower in patients than in controls`."""
    (first, *others), within = _terms.parts(effect.term, question)
    kind = ("higher", "lower", "negligible", "unclear").index(effect.conclusion)
    if others:
        verb = ("depended", "depended", "depended negligibly", "did not clearly depend")[kind]
        rest = " × ".join(factor_words(factor, question) for factor in others)
        said = f": the effect of {factor_words(first, question)} {verb} on {rest}"
    elif first.level:
        compared, other = (
            level_words(first.name, level, question)
            for level in (first.level, question.reference[first.name])
        )
        at = "at" if first.name == "visit" else "in"
        verb = (
            "differed negligibly" if effect.conclusion == "negligible" else "did not clearly differ"
        )
        said = f" {verb} between {compared} and {other}"
        if effect.is_clear:
            said = f" was {effect.conclusion} {at} {compared} than {at} {other}"
    else:
        verbs = ("rose", "fell", "changed negligibly", "did not clearly change")
        if first.is_squared:
            verbs = (
                "curved upward",
                "curved downward",
                "curved negligibly",
                "did not clearly curve",
            )
        said = f" {verbs[kind]} with {_terms.plain(first.name, question)}"
    where = [
        f" in {within}" if within else "",
        f", {held}" if (held := holding(effect.term, question)) else "",
    ]
    return effect.name + said + "".join(where)


def size(effect: Effect, question: Question) -> str:
    (change, low, high), unit = amounts(effect.outcome, effect.natural)
    words = f"{change}{unit}{_terms.per_step(effect.term, question)} (95% interval {low} to {high})"
    if in_sd := _in_sd(effect, question):
        is_slope = _terms.numbers(effect.term, question)
        words += f", or {in_sd}" + (" for each SD" if is_slope else "")
    if "baseline" in effect.row and len(factors(effect.term)) == 1:
        # With its interval, or a fall could seem to be more than there was to lose.
        typical, least, greatest = levels(ends(effect.row, "baseline"))
        words += f", from a baseline of {typical} ({least} to {greatest})"
    return words


def _in_sd(effect: Effect, question: Question) -> str:
    if question.n_people < FEWEST_PEOPLE or any(map(isnan, effect.in_sd)):
        return ""
    nearer, further = sorted(map(abs, effect.in_sd[1:]))
    if further > LARGEST_IN_SD:
        return f"at least {min(nearer, LARGEST_IN_SD):.1f} SD" if effect.is_clear else ""
    sds, fewest, most = amounts("", effect.in_sd)[0]
    return f"{sds} SD ({fewest} to {most})"


def variation_words(row: Row) -> str:
    if row["variation"] == WITHOUT_PARAMETER:
        return f"under {row['model']}, which needs no such parameter"
    if row["variation"] != row.get("model"):
        return str(_VARIATIONS.get(row["variation"], row["variation"]))
    is_habit = is_of_habit(row["model"], row["parameter"])
    return f"under {row['model']}" + (" (a habit's rate)" if is_habit else "")


def caveats(effect: Effect, question: Question) -> Iterator[str]:
    """Whether it holds, and what else stands against it."""
    overturning: dict[str, list[str]] = {}
    for row in effect.variations:
        if row["overturns"]:
            overturning.setdefault(row["conclusion"], []).append(variation_words(row))
    if overturning:
        others = "; ".join(f"{found} {listing(words)}" for found, words in overturning.items())
        yield f"This depends on the analysis: it is {others}."
    elif counting := [row for row in effect.variations if row["counts"]]:
        n = len(counting)
        yield f"This holds in the {counted(n, 'variation')} that count{'s' if n == 1 else ''}."
        if not (effect.is_model_free or any(row["variation"] == row["model"] for row in counting)):
            yield "No other model that counts has this parameter."
    else:
        yield "This holds, as no variation applies to it."
    if confounds := question.confounded.get(effect.term):
        yield f"It cannot be told apart from the difference in {listing(confounds)}."
    if missed := effect.row.get("missed_checks"):
        yield f"The model misses {listing(_MISSES[check] for check in missed.split())}."


def sentence(effect: Effect, question: Question) -> str:
    return " ".join(
        [f"{claim(effect, question)}: {size(effect, question)}.", *caveats(effect, question)]
    )


def scope(analysis: Results) -> str:
    """Who and what the effects are of."""
    question = analysis.question
    terms = listing(_terms.term_words(term, question) for term in question.terms)
    each = ", each with the others held constant" if len(question.terms) > 1 else ""
    model = f" Parameters are those of {question.model}." if len(analysis.effects) else ""
    return f"Effects of {terms} in {counted(question.n_people, 'participant')}{each}.{model}"


def unanswered(analysis: Results, found: list[Effect]) -> list[str]:
    """The plan's outcomes for which there is no planned effect."""
    plan = analysis.settings.plan
    answered = [effect.outcome for effect in found if effect.planned]
    return [
        label(name)
        for name in (plan.outcomes if plan and plan.terms else ())
        if not any(outcome == name or outcome.startswith(f"{name}_") for outcome in answered)
    ]


def tables(found: list[Effect], question: Question) -> Iterator[Table]:
    """One for each term."""
    for term in dict.fromkeys(effect.term for effect in found):
        rows: list[list[Cell | str]] = [
            [
                Cell(effect.name, "model-free" if effect.is_model_free else ""),
                with_interval(effect.outcome, effect.natural),
                _sd_cell(effect, question),
                Cell(effect.conclusion, tone="" if effect.is_clear else "quiet"),
                Cell("depends", tone="warn") if effect.depends else "holds",
                _bayes_factor(effect, question),
            ]
            for effect in found
            if effect.term == term
        ]
        caption = contrast(term, question) + _terms.per_step(term, question)
        header = ["Outcome", "Effect (95% interval)", "In SDs", "Conclusion", "Robustness"]
        yield Table(
            f"Effect of {', '.join(filter(None, [caption, holding(term, question)]))}",
            [*header, "Bayes factor (prior SD)"],
            rows,
        )


def _sd_cell(effect: Effect, question: Question) -> Cell:
    value, _, interval = _in_sd(effect, question).partition(" SD")
    return Cell(value, interval.strip())


def _bayes_factor(effect: Effect, question: Question) -> Cell:
    if pd.isna(factor := effect.row.get("bayes_factor")):
        return Cell("")
    prior_sd = effect.row["prior_sd"] * question.units[effect.term]
    return Cell(
        "over 100" if factor > 100 else f"{factor:.2g}" if factor < 10 else f"{factor:.0f}",
        f"({prior_sd:.2g})",
    )


def variations_table(found: list[Effect], question: Question) -> Table:
    rows: list[list[Cell | str]] = [
        [
            Cell(effect.name, contrast(effect.term, question)),
            Cell(variation_words(row), tone="prose"),
            with_interval("", ends(row, "in_sd", question.units[effect.term])),
            Cell(row["conclusion"], tone="warn" if row["overturns"] else ""),
            "counts" if row["counts"] else Cell("only shown", tone="quiet"),
        ]
        for effect in found
        for row in effect.variations
    ]
    header = ["Effect", "Variation", "In SDs (95% interval)", "Conclusion", "Weight"]
    note = "robustness.csv and measure_robustness.csv have these for every effect."
    return Table("The first effects under each variation", header, rows, note)
