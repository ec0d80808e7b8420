"""A power analysis from its question to its tables, sentences and figures."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rlwm.common.figures import MUTED, figure, series_style, to_svg
from rlwm.common.progress import Progress, progress_bar
from rlwm.design import Design
from rlwm.errors import InputError
from rlwm.models._engine.layout import Floats
from rlwm.models.catalog import find_model
from rlwm.models.planning._precision import Precision, stability_of
from rlwm.models.planning._proposal import arranged, propose
from rlwm.models.planning.question import PROPOSED, TESTS, Question

GOAL = 0.8
MOST_PEOPLE = 5000
_LENGTHS = (0.25, 0.5, 2)
# Trials simulated for each design, and for each other length of the first. They set the time taken.
_TRIALS, _TRIALS_A_LENGTH = 300_000, 120_000


@dataclass(frozen=True)
class StudyPlan:
    """The answer to a `Question`.

    Attributes
    ----------
    question : Question
        What was asked.
    power : pandas.DataFrame
        `parameter`, `n_per_group`, `power` and `effect`, for the first design. `power_negligible`
        is the chance of concluding that the effect is negligible, if there is none.
    designs : pandas.DataFrame
        The same for every design, with its `minutes`, the parameter's `reliability` and `worth`,
        and `n_for_80` and `n_for_80_negligible`, the sizes that give 80% of each power.
    reliability : pandas.DataFrame
        `parameter`, `minutes`, `reliability` and `worth`, with fewer and more of the first
        design's blocks.
    curves : pandas.DataFrame
        `design`, `parameter`, `n_per_group` and `power`, at enough sizes to draw.
    proposed : Design or None
        The design that measures the first effect's parameter best, if that was asked and the
        first design is not as good.
    """

    question: Question
    power: pd.DataFrame
    designs: pd.DataFrame
    reliability: pd.DataFrame
    curves: pd.DataFrame
    proposed: Design | None

    def sentences(self) -> list[str]:
        """The answer in words: each design and effect, and then what was assumed."""
        question, said = self.question, []
        people = "people a group" if question.test == "group" else "people"
        for (design, parameter), rows in self.designs.groupby(["design", "parameter"], sort=False):
            first, size = rows.iloc[0], question.effects[str(parameter)]
            needed = _takes(first["n_for_80"]) if size else ""
            said.append(
                f"With the {design} design ({first['minutes']:.0f} min), power for {size:g} SD in "
                f"{parameter} is {_at_each_size(rows, 'power')} {people}.{needed} If there is no "
                f"effect, the power to call it negligible (within ±{question.smallest_effect:g} "
                f"SD) is {_at_each_size(rows, 'power_negligible')}."
                + _takes(first["n_for_80_negligible"])
            )
        if self.proposed:
            counts = sorted(Counter(self.proposed.set_sizes).items())
            blocks = ", ".join(f"{n} of set size {size}" for size, n in counts)
            said.append(
                f"The proposed design's blocks are {blocks}, with {self.proposed.presentations} "
                "presentations of each picture."
            )
        elif question.propose:
            said.append("No design was found that measures it better in that time.")
        return [*said, self._assumptions()]

    def _assumptions(self) -> str:
        question, pilot = self.question, self.question.population
        people = f"a pilot of {pilot.n_people}" if pilot else "the default prior"
        text = (
            f"Power is the chance that the 95% interval of {TESTS[question.test]} leaves out 0 in "
            f"the population fit of {question.model}. It follows from the Fisher information of "
            f"simulated sessions, with people as in {people}, and with nobody excluded."
        )
        if question.test == "change":
            stability = stability_of(question, next(iter(question.effects)))
            text += f" True values are taken to correlate {stability:.2f} between visits."
        return text

    def figures(self) -> dict[str, str]:
        """SVG documents: `power` against sample size, and `reliability` against minutes."""
        effects = self.question.effects
        with figure(len(effects), panel_inches=(4.6, 3.1)) as (power, axes):
            for ax, (parameter, size) in zip(axes, effects.items(), strict=True):
                own = self.curves[self.curves["parameter"] == parameter]
                for index, (name, rows) in enumerate(own.groupby("design", sort=False)):
                    asked = rows["n_per_group"].isin(self.question.participants).to_numpy()
                    style = series_style(index)
                    style.update(markevery=asked, label=name)
                    ax.plot(rows["n_per_group"], 100 * rows["power"], **style)
                ax.axhline(100 * GOAL, color=MUTED, linestyle=":", linewidth=0.8)
                ax.set(title=f"{size:g} SD in {parameter}", ylabel="Power (%)", ylim=(0, 101))
                ax.set(xlabel="People a group" if self.question.test == "group" else "People")
                ax.set_xlim(left=0)
                ax.legend(title="Design")
        with figure(panel_inches=(4.6, 3.1)) as (reliability, [ax]):
            for index, (name, rows) in enumerate(self.reliability.groupby("parameter", sort=False)):
                style = series_style(index) | {"linestyle": "-" if index < 8 else "--"}
                ax.plot(rows["minutes"], rows["reliability"], label=str(name), **style)
            ax.set(title="Expected reliability", xlabel="Minutes", xlim=(0, None), ylim=(0, 1))
            reliability.legend(loc="outside right center")
        return {"power": to_svg(power), "reliability": to_svg(reliability)}


def plan_study(question: Question, *, effort: float = 1.0, progress: Progress = False) -> StudyPlan:
    """Power against sample size, reliability against minutes, and a better design.

    Parameters
    ----------
    question : Question
        The model, the designs, the effects and the sample sizes.
    effort : float, default 1
        How many sessions are simulated, against the usual. Four times as many halve the error.
    progress : bool or callable, default False
        Whether to show a progress bar, or a function to call with a sentence every few seconds.

    Returns
    -------
    StudyPlan
        Its tables, sentences and figures.
    """
    model = find_model(question.model)
    question.require_answerable()

    n_designs = len(question.designs) + len(_lengths(question.design)) + 2 * question.propose
    bar = progress_bar(progress, "Simulating", n_designs, "step")

    def simulated(design: Design, n_trials: float) -> Precision:
        # A session has a cost of its own, and more short ones would add little.
        n = max(20, round(effort * n_trials / max(400, design.learning_trials[1] + 100)))
        precision = Precision.simulated(question, model, design, n)
        bar.update()
        return precision

    found = {name: simulated(design, _TRIALS) for name, design in question.designs.items()}
    own, proposed = next(iter(found.values())), None
    if question.propose:
        parameter = next(iter(question.effects))
        minutes, j = question.minutes or own.minutes, own.names.index(parameter)
        best = propose(question, model, parameter, minutes)
        bar.update()
        if best is None and minutes < own.minutes:
            raise InputError(
                f"No design of this kind fits in {minutes:g} minutes. Allow more time."
            )
        if best:
            other = simulated(best, _TRIALS)
            if minutes < own.minutes or other.worth[other.names.index(parameter)] > own.worth[j]:
                proposed, found[PROPOSED] = best, other
    lengths = [
        own,
        *(simulated(variant, _TRIALS_A_LENGTH) for variant in _lengths(question.design)),
    ]
    bar.close()
    reliability = pd.concat(
        map(_reliabilities, sorted(lengths, key=lambda precision: precision.minutes))
    )

    asked = sorted(set(question.participants))
    compared = _powers(question, found, asked)
    needed = compared["n_for_80"].fillna(0).astype(int).clip(upper=20 * asked[-1])
    drawn = np.geomspace(3, 1.3 * max(asked[-1], needed.max()), 60).round().astype(int)
    curves = _powers(question, found, sorted({*asked, *drawn.tolist()}))
    first = compared[compared["design"] == next(iter(found))]
    return StudyPlan(
        question,
        first[["parameter", "n_per_group", "power", "effect", "power_negligible"]].reset_index(
            drop=True
        ),
        compared,
        reliability.reset_index(drop=True),
        curves[["design", "parameter", "n_per_group", "power"]],
        proposed,
    )


def _lengths(design: Design) -> list[Design]:
    """With the same mix of set sizes, and in every condition."""
    least, counts = max(1, len(design.conditions)), Counter(design.set_sizes)
    found = {}
    for share in (*_LENGTHS, 4) if design.learning_trials[1] < 300 else _LENGTHS:
        blocks = Counter({size: max(least, round(n * share)) for size, n in counts.items()})
        if blocks != counts and blocks.total() <= 60:
            skips = design.test_skips_first_and_last and blocks.total() >= 3
            sizes = arranged(blocks)
            found[sizes] = design.changed(set_sizes=sizes, test_skips_first_and_last=skips)
    return list(found.values())


def _reliabilities(precision: Precision) -> pd.DataFrame:
    columns = {
        "minutes": precision.minutes,
        "reliability": precision.reliability,
        "worth": precision.worth,
    }
    return pd.DataFrame({"parameter": precision.names, **columns}).round(3)


def _powers(question: Question, found: dict[str, Precision], sizes: list[int]) -> pd.DataFrame:
    tables = []
    for name, precision in found.items():
        for parameter, effect in question.effects.items():
            power = precision.power(question, parameter, sizes).round(3)
            table = pd.DataFrame(
                {
                    "design": name,
                    "parameter": parameter,
                    "effect": effect,
                    "n_per_group": sizes,
                    "power": power,
                }
            )
            table["power_negligible"] = precision.power_negligible(
                question, parameter, sizes
            ).round(3)
            kinds = {"n_for_80": precision.power, "n_for_80_negligible": precision.power_negligible}
            for column, chance in kinds.items():
                needed = _needed(partial(chance, question, parameter))
                table[column] = pd.array([needed] * len(sizes), "Int64")
            tables.append(table.merge(_reliabilities(precision), on="parameter"))
    return pd.concat(tables, ignore_index=True)


def _needed(power: Callable[[int], Floats]) -> int | None:
    sizes = range(3, MOST_PEOPLE + 1)
    index = bisect_left(sizes, True, key=lambda n: power(n)[0] >= GOAL)
    return sizes[index] if index < len(sizes) else None


def _at_each_size(rows: pd.DataFrame, column: str) -> str:
    pairs = zip(rows[column], rows["n_per_group"], strict=True)
    return ", ".join(f"{power:.0%} with {n:,}" for power, n in pairs)


def _takes(needed: Any) -> str:
    return (
        f" {GOAL:.0%} takes {f'over {MOST_PEOPLE:,}' if pd.isna(needed) else f'{int(needed):,}'}."
    )
