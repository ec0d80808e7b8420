"""Each session's trials in the form that the models read."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from rlwm.errors import InputError
from rlwm.models._engine import layout as at
from rlwm.models._engine.layout import MAX_ACTIONS, MAX_STIMULI, Floats, Integers, Trials
from rlwm.models.model import Model
from rlwm.trials import as_trials

MIN_TRIALS = 20
_READ = ("block", "set_size", "stimulus", "action", "correct", "correct_action")
_IF_PRESENT = ("rt_ms", "n_actions", "feedback")


class Rows(NamedTuple):
    """The trials that one model plays, in its order."""

    trials: Trials
    times: Floats
    learning: Integers  # where each counted learning trial is among them
    test: Integers  # and each counted test trial


@dataclass(frozen=True)
class TrialArrays:
    label: str
    rows: slice  # this session's rows in the table of learning trials, misses included
    counted: Integers  # the positions among those rows of the trials that the models see
    trials: Trials  # one row for each counted trial; see `_layout`
    times: Floats
    cells: tuple[tuple[int, str], ...]  # each set size and condition that go together
    n_actions: int
    test_counted: Integers  # as `counted`, among the session's test trials
    test_trials: Trials

    @property
    def set_sizes(self) -> tuple[int, ...]:
        return tuple(sorted({size for size, _ in self.cells}))

    @property
    def conditions(self) -> tuple[str, ...]:
        return tuple(sorted({condition for _, condition in self.cells if condition}))

    @property
    def beyond_models(self) -> str:
        """Why the recurrence cannot run on these trials, or nothing if it can."""
        if self.n_actions > MAX_ACTIONS:
            return f"the trials use {self.n_actions} keys, and the models cover 2 to {MAX_ACTIONS}"
        if (largest := max(self.set_sizes, default=0)) > MAX_STIMULI:
            return f"a block has {largest} pictures, and the models cover up to {MAX_STIMULI}"
        return ""

    def rows_for(self, model: Model) -> Rows:
        if model.test:
            return self._with_test
        return Rows(self.trials, self.times, np.arange(len(self.trials)), self.test_counted[:0])

    @cached_property
    def _with_test(self) -> Rows:
        trials = np.concatenate([self.trials, self.test_trials])
        times = np.concatenate([self.times, np.full((len(self.test_trials), 3), np.nan)])
        order = np.argsort(trials[:, at.BLOCK], kind="stable")
        learning, test = np.split(np.argsort(order), [len(self.trials)])
        return Rows(trials[order], times[order], learning, test)

    def random_numbers(self, seed: int) -> np.random.Generator:
        """Seeded by the trials, so that they differ between people but ignore label and order."""
        return np.random.default_rng([seed, zlib.crc32(self.trials[:, : at.IS_TEST].tobytes())])

    def require_modelled(self) -> None:
        if self.beyond_models:
            raise InputError(f"Participant {self.label}: {self.beyond_models}.")


def refusal(session: TrialArrays, model: Model) -> str:
    """Why a model cannot be fitted to a session, or nothing if it can."""
    if len(session.trials) < MIN_TRIALS:
        return f"{len(session.trials)} usable trials, and a fit needs {MIN_TRIALS}"
    if model.has_rts and (n := (session.times[:, at.RT_MS] > 0).sum()) < MIN_TRIALS:
        return f"{n} trials with a response time, and {model.name} needs {MIN_TRIALS}"
    if model.test and not len(session.test_trials):
        return f"no usable test trials, which {model.name} needs"
    if model.by_condition and not all(condition for _, condition in session.cells):
        return f"a block has no condition, which {model.name} needs"
    return session.beyond_models


def checked(trials: pd.DataFrame) -> pd.DataFrame:
    """The table as `sessions` takes it."""
    trials = as_trials(trials)
    if not (np.asarray(trials["phase"]) == "learning").any():
        raise InputError("The trial table has no learning trials.")
    return trials


def sessions(trials: pd.DataFrame, min_rt_ms: float | None = None) -> Iterator[TrialArrays]:
    """The sessions with learning trials in a table that came from `as_trials`, in its order."""
    codes, labels = pd.factorize(np.asarray(trials["participant"]))
    names = [name for name in (*_READ, *_IF_PRESENT) if name in trials]
    columns = {name: trials[name].to_numpy(np.float64, na_value=np.nan) for name in names}
    conditions: list[str] = []
    if "condition" in trials:
        columns["condition"], found = pd.factorize(trials["condition"], sort=True)
        conditions = [str(condition) for condition in found]
    phase = np.asarray(trials["phase"])
    learning, test = np.flatnonzero(phase == "learning"), np.flatnonzero(phase == "test")
    edges, test_edges = (
        np.searchsorted(codes[rows], np.arange(len(labels) + 1)).tolist()
        for rows in (learning, test)
    )
    for n, label in enumerate(labels):
        if edges[n] < edges[n + 1]:
            own, tested = (
                {name: values[rows] for name, values in columns.items()}
                for rows in (learning[edges[n] : edges[n + 1]], test[slice(*test_edges[n : n + 2])])
            )
            yield as_arrays(str(label), own, edges[n], min_rt_ms, conditions, tested)


def as_arrays(
    label: str,
    own: dict[str, Floats],
    start: int = 0,
    min_rt_ms: float | None = None,
    conditions: Sequence[str] = (),
    tested: dict[str, Floats] | None = None,
) -> TrialArrays:
    """A session from its learning columns, which begin at row `start`, and those of its test.

    The column `condition` indexes `conditions`, or is -1.
    """
    rows = slice(start, start + len(own["action"]))
    keys = [own[name] for name in ("action", "correct_action", "n_actions") if name in own]
    n_actions = int(np.nanmax(np.concatenate([*keys, [2]])))
    counted = _counted(own, min_rt_ms)
    block, set_size, stimulus, action, correct, key = (own[name][counted] for name in _READ)
    reward = own.get("feedback", own["correct"])[counted]
    reward = np.where(np.isnan(reward), correct, reward)

    starts_block = np.diff(block, prepend=-1) != 0
    names = ["", *conditions]
    condition = own["condition"][counted] + 1 if conditions else 0
    pairs, cell = np.unique(set_size * len(names) + condition, return_inverse=True)
    cells = tuple((pair // len(names), names[pair % len(names)]) for pair in map(int, pairs))
    picture = pd.factorize(block * (stimulus.max(initial=0) + 1) + stimulus)[0]
    order, gap = np.argsort(picture, kind="stable"), np.zeros(len(picture))
    gap[order[1:]] = np.diff(order) * (np.diff(picture[order]) == 0)
    if np.isnan(key).any():
        key = np.where(np.isnan(key), _likely_keys(picture, action, correct, n_actions), key)
    columns = [starts_block, cell, stimulus - 1, action - 1, reward, key - 1, gap]
    trials = np.empty((len(counted), at.BLOCK + 1), np.int32)
    for n, column in enumerate([*columns, 0, set_size, n_actions, block]):
        trials[:, n] = column
    rt_ms = own["rt_ms"][counted] if "rt_ms" in own else np.full(len(counted), np.nan)
    times = np.column_stack([rt_ms, np.log(np.where(rt_ms > 0, rt_ms, np.nan)), np.log(set_size)])
    test = counted[:0], trials[:0]
    if tested and len(tested["action"]) and len(trials):
        test = _test_trials(trials, tested, min_rt_ms)
    return TrialArrays(label, rows, counted, trials, times, cells, n_actions, *test)


def _counted(own: dict[str, Floats], min_rt_ms: float | None) -> Integers:
    is_counted = ~np.isnan(own["action"])
    if min_rt_ms is not None:
        is_counted &= ~(own["rt_ms"] <= min_rt_ms)
    return np.flatnonzero(is_counted)


def _test_trials(
    learning: Trials, tested: dict[str, Floats], min_rt_ms: float | None
) -> tuple[Integers, Trials]:
    """The answered test trials of pictures that were answered in learning, and their rows."""
    pictures = learning[:, [at.BLOCK, at.STIMULUS]].tolist()
    last_seen = {(block, stimulus + 1): t for t, (block, stimulus) in enumerate(pictures)}
    counted = _counted(tested, min_rt_ms)
    asked = zip(*(tested[name][counted].tolist() for name in ("block", "stimulus")), strict=True)
    last = np.array([last_seen.get(picture, -1) for picture in asked], np.int64)
    usable = (last >= 0) & (tested["action"][counted] <= learning[0, at.N_ACTIONS])
    counted, last = counted[usable], last[usable]
    trials, key = learning[last], tested["correct_action"][counted]
    trials[:, at.GAP] = np.searchsorted(learning[:, at.BLOCK], trials[:, at.BLOCK], "right") - last
    trials[:, at.ACTION] = tested["action"][counted] - 1
    trials[:, at.RIGHT_ACTION] = np.where(
        key <= learning[0, at.N_ACTIONS], key - 1, trials[:, at.RIGHT_ACTION]
    )
    trials[:, [at.STARTS_BLOCK, at.REWARD, at.IS_TEST]] = 0, 0, 1
    return counted, trials


def _likely_keys(picture: Integers, action: Floats, correct: Floats, n_actions: int) -> Floats:
    """The right keys of a file that lacks them, which only simulation needs.

    It is the key last (or else next) rewarded for that picture. Where none was, or that key has
    just failed, it is the one that failed least.
    """
    rewarded = pd.Series(np.where(correct == 1, action, np.nan))
    nearest = rewarded.groupby(picture).ffill().groupby(picture).bfill().to_numpy()
    failures = np.zeros((picture.max() + 1, n_actions))
    np.add.at(failures, (picture, action.astype(int) - 1), 1 - correct)
    by_trial = failures[picture]
    by_trial[np.arange(len(action)), action.astype(int) - 1] = np.inf
    unknown = np.isnan(nearest) | ((nearest == action) & (correct == 0))
    return np.where(unknown, by_trial.argmin(axis=1) + 1, nearest)
