"""The model-free checks, run on the choices of fitted models."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rlwm.checks.history import Floats, Integers, count_history
from rlwm.checks.regressions import Regressions, one_persons_weights, weights_table

if TYPE_CHECKING:
    from rlwm.models.validation import Runs

N_RUNS = 100
_PEOPLE_BETWEEN_MERGES = 50


@dataclass(frozen=True)
class Validation:
    """`curves` has a row for each participant, model, set size and iteration.

    `regressions` are pooled over all runs of the people who count. `weights` are the per-person
    ones of one model, from a person's runs together, weighed as one run against the prior.
    """

    curves: pd.DataFrame
    regressions: pd.DataFrame
    weights: pd.DataFrame


class _Tally:
    """How many trials there were of each kind, without keeping the trials."""

    def __init__(self) -> None:
        self.parts: list[tuple[Integers, Floats]] = []

    def add(self, kinds: Integers, counts: Floats) -> None:
        self.parts.append((kinds, counts))
        if len(self.parts) > _PEOPLE_BETWEEN_MERGES:
            self.parts = [self.merged()]

    def merged(self) -> tuple[Integers, Floats]:
        kinds, counts = map(np.concatenate, zip(*self.parts, strict=True))
        distinct, index = np.unique(kinds, return_inverse=True)
        return distinct, np.bincount(index, counts).astype(float)


class _Kinds:
    """Numbers each combination of set size, block, delay, previous correct and outcome."""

    def __init__(self, history: pd.DataFrame) -> None:
        blocks = history.groupby(["set_size", "block"])
        self.blocks = blocks.size().index.to_frame().to_numpy()
        self.block = blocks.ngroup().to_numpy()
        longest = int(history["trial"].max() - history["trial"].min()) + 1
        self.shape = (len(self.blocks), longest, int(history["iteration"].max()), 2)

    def predictors(self, kinds: Integers) -> tuple[Floats, Floats]:
        """The pooled regression's predictors, and the outcome."""
        block, delay, previous_correct, correct = np.unravel_index(kinds, self.shape)
        set_size, number = self.blocks[block].T
        columns = [set_size, delay, previous_correct, number]
        return np.column_stack(columns).astype(float), correct.astype(float)


def validate(
    history: pd.DataFrame, runs: Iterable["Runs"], counted: set[str], weighed_model: str | None
) -> Validation:
    """Summarise `validation_runs`. Only the participants in `counted` enter the regressions."""
    kinds, tallies = _Kinds(history), defaultdict[str, _Tally](_Tally)
    picture, trial = history["item"].to_numpy(), history["trial"].to_numpy()
    steps = history.groupby(["set_size", "iteration"])
    step = steps.ngroup().to_numpy()
    curves, weights = {}, {}
    for participant, model, rows, played, outcomes in runs:
        own, index = np.unique(step[rows][played], return_inverse=True)
        curves[participant, model] = own, np.bincount(index, outcomes.mean(0)) / np.bincount(index)
        if participant not in counted:
            continue
        correct = np.zeros((len(outcomes), rows.stop - rows.start), bool)
        correct[:, played] = outcomes
        _, previous_correct, delay = count_history(picture[rows], trial[rows], correct)
        parts = (kinds.block[rows], delay, previous_correct, correct)
        kind = np.ravel_multi_index(parts, kinds.shape).take(played, axis=1)
        distinct, counts = np.unique(kind, return_counts=True)
        tallies[model].add(distinct, counts.astype(float))
        if model == weighed_model:
            predictors, right = kinds.predictors(distinct)
            weights[participant] = one_persons_weights(
                predictors[:, :3], right, counts / len(outcomes)
            )
    pooled = [_pooled(kinds, tally).assign(model=model) for model, tally in tallies.items()]
    table = pd.concat([Regressions().table.assign(model=""), *pooled], ignore_index=True)
    table.insert(0, "model", table.pop("model"))
    every_step = steps.size().index.to_frame(index=False)
    return Validation(_curve_table(curves, every_step), table, weights_table(weights))


def _pooled(kinds: _Kinds, tally: _Tally) -> pd.DataFrame:
    distinct, counts = tally.merged()
    result = Regressions()
    result.add_pooled("correct", *kinds.predictors(distinct), counts)
    return result.table


def _curve_table(
    curves: dict[tuple[str, str], tuple[Integers, Floats]], steps: pd.DataFrame
) -> pd.DataFrame:
    owners = pd.DataFrame(list(curves), columns=["participant", "model"], dtype="str")
    lengths = [len(own) for own, _ in curves.values()]
    step = np.concatenate([np.empty(0, int), *(own for own, _ in curves.values())])
    accuracy = np.concatenate([np.empty(0), *(means for _, means in curves.values())])
    table = owners.loc[owners.index.repeat(lengths)].reset_index(drop=True)
    return table.join(steps.iloc[step].reset_index(drop=True)).assign(accuracy=accuracy)
