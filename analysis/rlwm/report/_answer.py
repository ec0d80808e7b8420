"""The effects of the terms, as sentences and tables."""

import re
from dataclasses import dataclass, replace
from typing import Any

from rlwm.common.words import counted, listing
from rlwm.models.catalog import find_model
from rlwm.report.wording import (
    Cell,
    Interval,
    Table,
    amounts,
    label,
    levels,
    p_value,
    with_interval,
)
from rlwm.results import Question, Results

_PART = re.compile(r"(\w+)(?:\[(.*?)\])?(?::(?=\w)|$)", re.DOTALL)
MOST_SENTENCES = 8


@dataclass(frozen=True)
class Effect:
    """One term's effect on a parameter, or on a model-free measure, which has a `p`."""

    outcome: str
    name: str
    term: str
    natural: Interval
    in_sd: Interval
    planned: bool
    p: float | None = None
    baseline: Interval | None = None

    @property
    def is_clear(self) -> bool:
        return bool(self.in_sd[1] > 0 or self.in_sd[2] < 0)


def effects(analysis: Results) -> list[Effect]:
    """Those on the primary model's parameters, then the model-free ones."""

    def ends(row: dict[Any, Any], name: str) -> Interval:
        return row[name], row[f"{name}_low"], row[f"{name}_high"]

    found = []
    for row in analysis.effects.to_dict("records"):
        name = row["parameter"]
        values = ends(row, "natural"), ends(row, "in_sd"), row["planned"]
        words = parameter_label(analysis.primary_model, name)
        found.append(Effect(name, words, row["term"], *values, baseline=ends(row, "baseline")))
    for row in analysis.measure_effects.dropna(subset="p").to_dict("records"):
        name = row["measure"]
        values = (row["estimate"], row["low"], row["high"]), ends(row, "in_sd"), row["planned"]
        found.append(Effect(name, label(name), row["term"], *values, p=row["p"]))
    order = analysis.question.planned_outcomes
    return sorted(
        found,
        key=lambda effect: order.index(effect.outcome) if effect.outcome in order else len(order),
    )


def as_amended(analysis: Results) -> Results | None:
    """The analysis with the question and the effects of the plan's last amendment."""
    if analysis.amended_question is None:
        return None
    return replace(
        analysis,
        question=analysis.amended_question,
        effects=analysis.amended_effects.assign(planned=False),
        measure_effects=analysis.amended_measure_effects.assign(planned=False),
    )


def parameter_label(model: str, name: str) -> str:
    """A habit's rate must not pass for that of RL."""
    is_habit = getattr(find_model(model), "habit", False) and "learning_rate" in name
    return label(name) + (" of the habit" if is_habit and not name.startswith("wm_") else "")


def _level(column: str, level: str, question: Question) -> str:
    if label := question.variables[column].level_labels.get(level):
        return label if column in ("group", "visit") else f"{_plain(column, question)} {label}"
    return level if column == "group" and len(level) > 2 else f"{_plain(column, question)} {level}"


def _plain(column: str, question: Question) -> str:
    return question.variables[column].label or column.replace("_", " ")


def _unit(column: str, question: Question) -> str:
    unit = question.variables[column].unit
    return f"{_plain(column, question)} ({unit})" if unit else _plain(column, question)


def contrast(term: str, question: Question) -> str:
    """Such as `patients against controls`, `age`, or both joined by ×."""
    return " × ".join(
        " against ".join(
            _level(column, compared, question) for compared in (level, question.reference[column])
        )
        if level
        else _plain(column, question)
        for column, level in _PART.findall(term)
    )


def _holding(term: str, question: Question) -> str:
    """Beside an interaction, a term's effect is the one at the other term's reference."""
    own = {column for column, _ in _PART.findall(term)}
    wider = [names for written in question.terms if own < set(names := written.split(":"))]
    others = dict.fromkeys(name for names in wider for name in names if name not in own)
    where = [
        _level(name, question.reference[name], question)
        if name in question.reference
        else f"the mean {_plain(name, question)}"
        for name in others
    ]
    return f"for {listing(where)}" if where else ""


def sentence(effect: Effect, question: Question) -> str:
    (column, level), *others = _PART.findall(effect.term)
    is_up = effect.in_sd[0] > 0
    if others:
        rest = effect.term.removeprefix(f"{column}[{level}]:" if level else f"{column}:")
        first = contrast(effect.term.removesuffix(f":{rest}"), question)
        verb = "depended" if effect.is_clear else "did not clearly depend"
        claim = f": the effect of {first} {verb} on {contrast(rest, question)}"
    elif level:
        compared, other = (
            _level(column, level, question),
            _level(column, question.reference[column], question),
        )
        at = "at" if column == "visit" else "in"
        claim = (
            f" was {'higher' if is_up else 'lower'} {at} {compared} than {at} {other}"
            if effect.is_clear
            else f" did not clearly differ between {compared} and {other}"
        )
    else:
        verb = ("rose" if is_up else "fell") if effect.is_clear else "did not clearly change"
        claim = f" {verb} with {_plain(column, question)}"
    numeric = [_unit(name, question) for name, level in _PART.findall(effect.term) if not level]
    per = f" for each unit of {listing(numeric)}" if numeric else ""
    (size, low, high), unit = amounts(effect.outcome, effect.natural)
    (sds, fewest, most), _ = amounts("", effect.in_sd)
    start = ""
    if effect.baseline and not others:
        # With its interval, or a fall could seem to be more than there was to lose.
        typical, least, greatest = levels(effect.baseline)
        start = f", from a baseline of {typical} ({least} to {greatest})"
    if holding := _holding(effect.term, question):
        claim += f", {holding}"
    return (
        f"{effect.name}{claim}: {size}{unit}{per} "
        f"(95% interval {low} to {high}), or {sds} SD ({fewest} to {most}){start}."
    )


def scope(analysis: Results) -> str:
    """Who and what the effects are of."""
    question = analysis.question
    terms = listing(
        " × ".join(_plain(name, question) for name in term.split(":")) for term in question.terms
    )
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


def strongest(found: list[Effect]) -> list[Effect]:
    """The clear effects that are furthest from zero for their intervals."""
    clear = [effect for effect in found if effect.is_clear]
    clear.sort(key=lambda effect: -abs(effect.in_sd[0]) / (effect.in_sd[2] - effect.in_sd[1]))
    # Each kind gets its share, or precise model-free measures would crowd the parameters out.
    kinds = [[effect for effect in clear if (effect.p is None) == kind] for kind in (True, False)]
    share = MOST_SENTENCES // max(sum(map(bool, kinds)), 1)
    return [effect for kind in kinds for effect in kind[:share]]


def tables(found: list[Effect], question: Question) -> list[Table]:
    """One for each term."""
    made = []
    for term in dict.fromkeys(effect.term for effect in found):
        rows: list[list[Cell | str]] = [
            [
                Cell(effect.name, "model-free" if effect.p is not None else ""),
                with_interval(effect.outcome, effect.natural),
                with_interval("", effect.in_sd),
                "" if effect.p is None else p_value(effect.p),
                Cell("● Excludes 0") if effect.is_clear else Cell("○ Includes 0", tone="quiet"),
            ]
            for effect in found
            if effect.term == term
        ]
        is_slope = any(not level for _, level in _PART.findall(term))
        parts = [contrast(term, question), "per unit" if is_slope else "", _holding(term, question)]
        header = ["Outcome", "Effect (95% interval)", "In SDs", "p", "Interval"]
        made.append(Table(f"Effect of {', '.join(filter(None, parts))}", header, rows))
    return made
