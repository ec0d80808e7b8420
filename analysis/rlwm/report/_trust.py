"""How far the answer can be trusted: reliability, the design's limits, and the model's fit."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from rlwm.checks.curves import over_people
from rlwm.checks.reliability import FEWEST_PEOPLE
from rlwm.common.words import listing
from rlwm.models.catalog import find_model
from rlwm.report._answer import parameter_label
from rlwm.report.wording import ABSENT, Cell, Table, amounts, label, number
from rlwm.results import Results

_NEXT_TO_NOTHING, _LITTLE = 0.1, 0.3
_COMMON_SHARE = 0.75
_REPRODUCED_SHARE = 0.8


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
        pinned = Cell(
            ABSENT if pd.isna(share) else f"{share:.0%}", tone="warn" if share < _LITTLE else ""
        )
        rows.append([heading, *cells, *([pinned] if has_model else [])])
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
            "column is the share of a parameter's spread that a session's own data pin down."
        ]
        if has_model
        else []
    )
    header = ["Parameter or measure", *kinds.values(), *(["Pinned down"] if has_model else [])]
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


def reproduction(analysis: Results) -> Table:
    model, rows = analysis.primary_model, list[list[Cell | str]]()
    simulated = set(analysis.simulated_curves["model"])
    model = model if model in simulated else find_model(model).choice_model
    for pattern in patterns(analysis).values() if model in simulated else ():
        both, name = pattern.beside(model), pattern.measure
        if both.empty:
            rows.append([pattern.name, ABSENT, ABSENT, ABSENT, Cell("Not modelled", tone="quiet")])
            continue
        gaps = (both["run"] - both[name]).abs()
        (mean, _, most), unit = amounts(name, (gaps.mean(), 0, gaps.max()))
        judged = both.dropna(subset=f"{name}_low")
        n = judged["run"].between(judged[f"{name}_low"], judged[f"{name}_high"]).sum()
        verdict = Cell("Too few people", tone="quiet")
        if analysis.n_people >= FEWEST_PEOPLE:
            is_close = n >= _REPRODUCED_SHARE * len(judged)
            verdict = (
                Cell("✓ Reproduced", tone="good") if is_close else Cell("✕ Missed", tone="bad")
            )
        within = f"{n} of {len(judged)}" if len(judged) else ABSENT
        rows.append([pattern.name, mean[1:] + unit, most[1:] + unit, within, verdict])
    header = ["Pattern", "Mean gap", "Largest gap", "Points within the interval", "Verdict"]
    note = (
        f"A pattern counts as reproduced where the simulations lie within the data's 95% interval "
        f"at {_REPRODUCED_SHARE:.0%} of its points. The models were fitted to these data, "
        "and a small or varied sample is an easy test, so read the gaps too."
    )
    return Table(f"Simulations of {model} against the data", header, rows, note)
