"""The model-free checks, run on the choices of fitted models, one session at a time."""

import io
import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from rlwm.checks.errors import ERROR_MEASURES, earlier_errors
from rlwm.checks.history import Floats, Integers, count_history, floats
from rlwm.checks.quality import n_actions
from rlwm.checks.regressions import PER_PERSON_TERMS, Regressions, one_persons_weights

if TYPE_CHECKING:
    from rlwm.models.validation import Runs

N_RUNS = 100
COLUMNS = {
    "curves": ["set_size", "iteration", "accuracy", "rt_ms"],
    "errors": ["set_size", *ERROR_MEASURES],
    "test_phase": ["set_size", "accuracy"],
    "weights": list(PER_PERSON_TERMS),
}
# A kind of trial is one number, made of set size, block, delay, previous correct and outcome.
_KINDS = (2**7, 2**31, 2**12, 2**11, 2)
_SESSIONS_BETWEEN_MERGES = 100


@dataclass(frozen=True)
class Simulated:
    """What the models did on one session's trials.

    `parts` has an array for each of `COLUMNS`, and `tally`, which counts each kind of trial. A
    row begins with its model's place in `models`. `source` tells what was simulated.
    """

    source: str
    models: list[str]
    parts: dict[str, np.ndarray]

    @property
    def curves(self) -> pd.DataFrame:
        """Mean accuracy by model, set size and iteration."""
        return stacked("curves", [("", self)]).drop(columns=["participant", "rt_ms"])

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        for array in (np.array([self.source, *self.models]), *self.parts.values()):
            np.save(file, np.asfortranarray(array))  # a column at a time packs far smaller
        return zlib.compress(file.getvalue(), 1)

    @classmethod
    def from_bytes(cls, packed: bytes, source: str) -> Self | None:
        """What was packed, unless it came from another source."""
        file = io.BytesIO(zlib.decompress(packed))
        found, *models = np.load(file).tolist()
        if found != source:
            return None
        return cls(source, models, {name: np.load(file) for name in (*COLUMNS, "tally")})


def summarise(
    history: pd.DataFrame, test_sizes: Integers, runs: Iterable["Runs"], source: str
) -> Simulated:
    """One session's `validation_runs`. `test_sizes` are the set sizes of its test trials."""
    item, trial, size, block, iteration = (
        history[name].to_numpy() for name in ("item", "trial", "set_size", "block", "iteration")
    )
    n_keys = int(n_actions(history).max())
    usual_ms = floats(history["rt_ms"].mask(history["rt_outlier"]))
    parts = {name: [np.empty((0, 1 + len(columns)))] for name, columns in COLUMNS.items()}
    parts["tally"], models = [np.empty((0, 3), int)], list[str]()
    for run in runs:
        played = run.counted
        rt_ms = np.full(run.correct.shape, np.nan) if run.rt_ms is None else run.rt_ms
        # The data's curve lacks outliers, so the model's must too.
        usual = (rt_ms >= np.fmin.reduce(usual_ms)) & (rt_ms <= np.fmax.reduce(usual_ms))
        steps = np.column_stack([size, iteration])[played]
        curves = _means(steps, np.ones_like(usual), run.correct)
        own = {"curves": np.column_stack([curves, _means(steps, usual, rt_ms)[:, -1]])}

        chosen, other = earlier_errors(item[played], np.asarray(run.actions), ~run.correct, n_keys)
        counted = ~run.correct & (iteration[played] > 1) & (n_keys > 2)
        own["errors"] = _means(size[played, None], counted, chosen, other, other - chosen)
        if run.test_correct is not None:
            sizes = test_sizes[run.test_rows, None]
            own["test_phase"] = _means(sizes, np.ones_like(run.test_correct), run.test_correct)

        correct = np.zeros((len(run.correct), len(history)), bool)
        correct[:, played] = run.correct
        _, n_right, delay = count_history(item, trial, correct)
        kind = np.ravel_multi_index((size, block, delay, n_right, correct), _KINDS, "clip")
        kinds, counts = np.unique(kind.take(played, axis=1), return_counts=True)
        own["tally"] = np.column_stack([kinds, counts])
        predictors, right = _predictors(kinds)
        own["weights"] = one_persons_weights(predictors[:, :3], right, counts / len(correct))[None]
        for name, rows in own.items():
            parts[name].append(np.insert(rows, 0, len(models), axis=1))
        models.append(run.model)
    return Simulated(source, models, {name: np.concatenate(rows) for name, rows in parts.items()})


def _means(keys: Integers, used: np.ndarray, *measures: np.ndarray) -> Floats:
    """Each distinct row of `keys`, followed by the mean of each (runs, trials) measure there."""
    code = np.ravel_multi_index(tuple(keys.T), keys.max(axis=0, initial=0) + 1)
    _, first, cell = np.unique(code, return_index=True, return_inverse=True)
    n = np.bincount(cell, used.sum(axis=0))
    sums = [np.bincount(cell, measure.sum(axis=0, where=used)) for measure in measures]
    return np.column_stack([keys[first], *(total / np.where(n, n, np.nan) for total in sums)])


def _predictors(kinds: Integers) -> tuple[Floats, Floats]:
    """The pooled regression's predictors, and the outcome."""
    size, block, delay, n_right, correct = np.unravel_index(kinds, _KINDS)
    return np.column_stack([size, delay, n_right, block]).astype(float), correct.astype(float)


def stacked(part: str, sessions: list[tuple[str, Simulated]]) -> pd.DataFrame:
    """One of `COLUMNS` for several participants, as a table."""
    arrays = [session.parts[part] for _, session in sessions]
    rows = np.concatenate([np.empty((0, 1 + len(COLUMNS[part]))), *arrays])
    lengths = [len(array) for array in arrays]
    models = np.array([model for _, session in sessions for model in session.models], object)
    before = np.cumsum([0, *(len(session.models) for _, session in sessions)])[:-1]
    labels = {
        "participant": np.repeat(np.array([label for label, _ in sessions], object), lengths),
        "model": models[rows[:, 0].astype(int) + np.repeat(before, lengths)],
    }
    table = pd.DataFrame(rows[:, 1:], columns=COLUMNS[part])
    whole = {"set_size": int, "iteration": int} if part != "weights" else {}
    table = table.astype({name: kind for name, kind in whole.items() if name in table})
    return pd.DataFrame(labels, dtype="str").join(table)


class Tally:
    """How many simulated trials there were of each kind, without keeping the trials."""

    def __init__(self) -> None:
        self._parts = defaultdict[str, list[Integers]](list)

    def add(self, session: Simulated) -> None:
        rows = session.parts["tally"]
        starts = np.searchsorted(rows[:, 0], range(1, len(session.models)))
        for model, own in zip(session.models, np.split(rows[:, 1:], starts), strict=False):
            self._parts[model].append(own)
            if len(self._parts[model]) > _SESSIONS_BETWEEN_MERGES:
                self._parts[model] = [self._merged(model)]

    def _merged(self, model: str) -> Integers:
        kinds, counts = np.concatenate(self._parts[model]).T
        index, distinct = pd.factorize(kinds, sort=True)
        return np.column_stack([distinct, np.bincount(index, counts).astype(int)])

    def regressions(self) -> pd.DataFrame:
        """The pooled logistic regressions on each model's runs."""
        tables = [Regressions().table.assign(model="")]
        for model in self._parts:
            kinds, counts = self._merged(model).T
            result = Regressions()
            result.add_pooled("correct", *_predictors(kinds), counts.astype(float))
            tables.append(result.table.assign(model=model))
        table = pd.concat(tables, ignore_index=True)
        table.insert(0, "model", table.pop("model"))
        return table
