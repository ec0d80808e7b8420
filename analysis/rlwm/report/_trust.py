"""How far the answer can be trusted: reliability, the design's limits, and the model's fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rlwm.checks.curves import over_people
from rlwm.checks.reliability import FEWEST_PEOPLE
from rlwm.common.words import counted, listing
from rlwm.models.catalog import find_model
from rlwm.report._answer import Effect, is_of_habit, parameter_label
from rlwm.report.wording import ABSENT, Cell, Table, label, number, percent
from rlwm.results import Results
from rlwm.robustness import HELD_OUT_MARGIN

_NEXT_TO_NOTHING, _LITTLE = 0.1, 0.3
_COMMON_SHARE = 0.75


def reliability(analysis: Results) -> Table:
    table = analysis.reliability
    kinds = {"split_half": "Split-half", "retest": "Retest ICC"}
    kinds = {name: words for name, words in kinds.items() if table[name].notna().any()}
    has_model = table["model"].notna().any()
    rows: list[list[Cell | str]] = []
    for row in table.to_dict("records"):
        name, model = row["measure"], row["model"]
        heading = Cell(label(name), "model-free")
        if pd.notna(model):
            meaning = find_model(model).parameter(name).meaning
            words = parameter_label(model, name)
            heading = Cell(words, meaning if words == label(name) else "")
        cells = [
            _correlation(*(row[kind + end] for end in ("", "_low", "_high"))) for kind in kinds
        ]
        share = row["pinned_down"]
        own = Cell(
            ABSENT if pd.isna(share) else f"{share:.0%}", tone="warn" if share < _LITTLE else ""
        )
        rows.append([heading, *cells, *([own] if has_model else [])])
    notes = {
        "split_half": "Split-half is Spearman's correlation between alternate blocks of a first "
        "visit, not corrected for their half length.",
        "retest": "The retest ICC of a measure is ICC(3,1) of the first two visits. That of a "
        "parameter is of its true values, free of measurement error, so it tends to exceed that of "
        "its estimates.",
    }
    note = [notes[kind] for kind in kinds] + (
        [
            "Estimates borrow from correlated parameters, and so can their reliability: the last "
            "column is the share of a parameter's spread that a session's own data reveal. These "
            "are the estimates of hierarchical.csv. Those of summary.csv borrow nothing, so that "
            "they are safe to test, and are less reliable."
        ]
        if has_model
        else []
    )
    header = ["Parameter or measure", *kinds.values(), *(["Own-data share"] if has_model else [])]
    return Table(
        "Reliability (95% interval)" if kinds else "Precision", header, rows, " ".join(note)
    )


def _correlation(value: float, low: float, high: float) -> Cell:
    if pd.isna(value):
        return Cell(ABSENT)
    return Cell(number(value, 2), f"({number(low, 2)} to {number(high, 2)})")


def limits(analysis: Results) -> Iterator[str]:
    """What this design, or this sample, cannot measure."""
    shares = analysis.reliability.set_index("measure")["pinned_down"].astype(float)
    for words, names in (
        ("next to nothing", shares.index[shares < _NEXT_TO_NOTHING]),
        ("little", shares.index[shares.between(_NEXT_TO_NOTHING, _LITTLE, inclusive="left")]),
    ):
        if len(names):
            yield (
                f"A session's own data say {words} about {listing(names)}. A person's estimate "
                "there comes mostly from other people and other parameters."
            )
    sizes = sorted(analysis.group_curves["set_size"].unique())
    if len(sizes) == 1:
        yield f"With set size {sizes[0]} alone, WM cannot be told from RL by its limited capacity."
    elif len(sizes) == 2:
        yield f"With set sizes {listing(sizes)} alone, capacity trades off against reliance on WM."
    if not analysis.has_rts:
        yield "There are no response times."
    if analysis.included(analysis.test_phase_summary).empty:
        yield "Without a test phase, nothing is known of retention."
    if analysis.persons.is_unique:
        yield "With one visit each, nothing is known of stability over time."
    if analysis.n_people < FEWEST_PEOPLE:
        yield f"Correlations between halves or visits need {FEWEST_PEOPLE} participants."


def commonly_reached(curves: pd.DataFrame) -> pd.DataFrame:
    """Where blocks end on performance, late iterations hold only the blocks that went badly."""
    most = curves.groupby("set_size")["n_trials"].transform("max")
    return curves[curves["n_trials"] >= _COMMON_SHARE * most]


@dataclass(frozen=True)
class Pattern:
    """Means across people with their intervals, and the models' means in the same cells."""

    name: str
    measure: str
    real: pd.DataFrame
    simulated: pd.DataFrame

    @property
    def models(self) -> list[str]:
        return list(self.simulated.dropna(subset=self.measure)["model"].unique())

    def beside(self, model: str) -> pd.DataFrame:
        """`real`, with the model's mean as `run`."""
        cell = self.simulated.columns.intersection(["set_size", "iteration"]).tolist()
        own = self.simulated.loc[self.simulated["model"] == model, [*cell, self.measure]]
        both = self.real.merge(own.rename(columns={self.measure: "run"}))
        return both.dropna(subset=[self.measure, "run"])


def patterns(analysis: Results) -> dict[str, Pattern]:
    """What a model should reproduce, as far as the data have it."""

    def by_set_size(table: pd.DataFrame, measure: str) -> pd.DataFrame:
        return over_people(analysis.per_person(table, ["set_size"]), ["set_size"], [measure])

    curves = commonly_reached(analysis.group_curves)
    errors = by_set_size(analysis.errors, "error_avoidance")
    tested = by_set_size(analysis.test_phase_summary, "accuracy")
    every = {
        "curves": Pattern("Learning curves", "accuracy", curves, analysis.simulated_curves),
        "rts": Pattern("Response times", "rt_ms", curves, analysis.simulated_curves),
        "errors": Pattern("Errors", "error_avoidance", errors, analysis.simulated_errors),
        "test": Pattern("Test phase", "accuracy", tested, analysis.simulated_test_phase),
    }
    return {key: table for key, table in every.items() if table.real[table.measure].notna().any()}


def checks(analysis: Results) -> Table:
    """A row for each statistic, and a column for each group and difference."""
    table = analysis.model_checks
    groups, rows = table["group"].unique().tolist(), list[list[Cell | str]]()
    for statistic, own in table.groupby("statistic", sort=False):
        found = {row["group"]: _check(row) for row in own.to_dict("records")}
        rows.append([str(statistic).capitalize(), *(found.get(group, ABSENT) for group in groups)])
    note = (
        "The data, and under them the limits of simulations from the posterior. A right model "
        "passes the whole table about nine times in ten. Small sets have up to 3 pictures, and "
        "early is presentations 2 to 4. A delay counts trials since a picture's last right answer: "
        "the cost of a short one is accuracy after 1 less that after 2 to 4, and of a long one the "
        "further fall. Avoidance below 0 means that errors repeat."
    )
    return Table(f"Checks of {analysis.primary_model}", ["Statistic", *groups], rows, note)


def _check(row: dict[Any, Any]) -> Cell:
    observed, low, high = (
        number(row[name], 2) if row["check"] == "errors" else percent(row[name]).replace("-", "−")
        for name in ("observed", "low", "high")
    )
    mark, tone = ("✓", "") if row["passed"] else ("✕ Missed:", "bad")
    return Cell(f"{mark} {observed}", f"({low} to {high})", tone)


def by_group(analysis: Results) -> pd.DataFrame:
    """For each group, how many sessions finished, were left out, and were flagged but analysed."""
    table = analysis.inclusion.merge(analysis.quality.drop(columns="n_trials"))
    table = table[table["left_out"] != "incomplete"]
    counts = {
        "Finished": True,
        "Left out by a rule": table["left_out"] == "rule",
        "Excluded": table["left_out"] == "excluded",
        "Analysed": table["included"],
        "Of those, below the criterion": table["included"] & ~table["meets_criterion"].astype(bool),
        "Of those, flagged as careless": table["included"] & table["careless_at_trial"].notna(),
    }
    groups = table["group"].fillna("No group" if table["group"].notna().any() else "Everyone")
    return pd.DataFrame(counts, table.index).groupby(groups).sum()


def flags(analysis: Results) -> Table:
    counts = by_group(analysis)
    rows: list[list[Cell | str]] = [
        [str(group), *(f"{n:,}" for n in own)] for group, own in counts.iterrows()
    ]
    note = "A flag alone excludes nobody. The list of participants marks each one."
    return Table("Flags and exclusions by group", ["Group", *counts.columns], rows, note)


def flags_in_words(analysis: Results) -> str:
    counts, said = by_group(analysis), []
    kinds = {
        "Left out": (counts["Finished"] - counts["Analysed"], counts["Finished"]),
        "Below the criterion but analysed": (counts.iloc[:, -2], counts["Analysed"]),
        "Flagged as careless but analysed": (counts.iloc[:, -1], counts["Analysed"]),
    }
    unit = " visits" if analysis.has_visits else ""
    for words, (some, all_) in kinds.items():
        if some.any():
            shares = (
                f"{some[g]:,} of {all_[g]:,}{unit}" + (f" in {g}" if len(counts) > 1 else "")
                for g in counts.index
            )
            said.append(f"{words}: {listing(shares)}.")
    return " ".join(said)


def summary(analysis: Results, leading: list[Effect]) -> Iterator[str]:
    """What a reader should know before believing the first effects."""
    began = analysis.inclusion.query("n_trials > 0")["person"].nunique()
    visits = f", with {counted(analysis.n_included, 'visit')}" if analysis.has_visits else ""
    everyone = counted(began, "participant")
    yield f"{analysis.n_people:,} of {everyone} analysed{visits}. {flags_in_words(analysis)}"
    if fit := analysis.population:
        n, passed = len(analysis.model_checks), analysis.model_checks["passed"].sum()
        fitted = f"The fit of {fit.model} {'converged' if fit.converged else 'did not converge'}"
        said = [f"{fitted}, and its simulations pass {passed} of {n} checks."]
        own = analysis.held_out.get(find_model(fit.model).choice_model, 0) - HELD_OUT_MARGIN
        if better := [name for name, score in analysis.held_out.items() if score < own]:
            said.append(f"Held-out blocks are predicted clearly better by {listing(better)}.")
        yield " ".join(said)
    outcomes = {effect.outcome: effect.name for effect in leading}
    halves = (
        analysis.reliability.set_index("measure")["split_half"].reindex(list(outcomes)).dropna()
    )
    if len(halves):
        each = (f"{outcomes[str(name)]} {number(value, 2)}" for name, value in halves.items())
        yield f"Split-half reliability: {'; '.join(each)}."
    if any(is_of_habit(analysis.primary_model, name) for name in outcomes):
        yield (
            "This model's learning rate is a habit's, which ignores reward. Only a negligible "
            "effect on RL's own rate, as in rlwm_2024, would show that RL is spared."
        )
    if confounds := analysis.question.confounds:
        yield f"Sessions differed in their {listing(confounds)}, and the effects allow for that."
    if leading and analysis.question.n_people < FEWEST_PEOPLE:
        yield f"With under {FEWEST_PEOPLE} participants, effects are not given in SDs."
