"""Each session's learning trials in the form that the recurrence reads."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rlwm.errors import InputError
from rlwm.models._recurrence import MAX_ACTIONS, MAX_STIMULI, Floats, Integers

_READ = ("block", "set_size", "stimulus", "action", "correct", "correct_action", "rt_ms")


@dataclass(frozen=True)
class TrialArrays:
    label: str
    rows: slice  # this session's rows in the table of learning trials, misses included
    counted: Integers  # the positions among those rows of the trials that the models see
    trials: NDArray[np.int32]  # one row for each counted trial; see `_recurrence`
    set_sizes: tuple[int, ...]
    n_actions: int

    @property
    def beyond_models(self) -> str:
        """Why the recurrence cannot run on these trials, or nothing if it can."""
        if self.n_actions > MAX_ACTIONS:
            return f"the trials use {self.n_actions} keys, and the models cover 2 to {MAX_ACTIONS}"
        if (largest := max(self.set_sizes, default=0)) > MAX_STIMULI:
            return f"a block has {largest} pictures, and the models cover up to {MAX_STIMULI}"
        return ""

    def random_numbers(self, seed: int) -> np.random.Generator:
        """Seeded by the trials, so that they differ between people but ignore label and order."""
        return np.random.default_rng([seed, zlib.crc32(self.trials.tobytes())])

    def require_modelled(self) -> None:
        if self.beyond_models:
            raise InputError(f"Participant {self.label}: {self.beyond_models}.")


def sessions(learning: pd.DataFrame, min_rt_ms: float | None = None) -> Iterator[TrialArrays]:
    """The sessions of a table that came from `learning_trials`, in its order."""
    codes, labels = pd.factorize(learning["participant"])
    edges = np.searchsorted(codes, np.arange(len(labels) + 1)).tolist()
    names = [name for name in (*_READ, "n_actions") if name in learning]
    columns = {name: learning[name].to_numpy(np.float64, na_value=np.nan) for name in names}
    for label, start, stop in zip(labels, edges, edges[1:], strict=False):
        own = {name: values[start:stop] for name, values in columns.items()}
        yield as_arrays(str(label), own, start, min_rt_ms)


def as_arrays(
    label: str, own: dict[str, Floats], start: int = 0, min_rt_ms: float | None = None
) -> TrialArrays:
    """A session from its columns, which begin at row `start` of the table."""
    rows = slice(start, start + len(own["action"]))
    keys = [own[name] for name in ("action", "correct_action", "n_actions") if name in own]
    n_actions = int(np.nanmax(np.concatenate([*keys, [2]])))
    is_counted = ~np.isnan(own["action"])
    if min_rt_ms is not None:
        is_counted &= ~(own["rt_ms"] <= min_rt_ms)
    counted = np.flatnonzero(is_counted)
    block, set_size, stimulus, action, correct, key = (own[name][counted] for name in _READ[:-1])

    starts_block = np.diff(block, prepend=-1) != 0
    set_sizes, size = np.unique(set_size, return_inverse=True)
    picture = pd.factorize(block * (stimulus.max(initial=0) + 1) + stimulus)[0]
    order, gap = np.argsort(picture, kind="stable"), np.zeros(len(picture))
    gap[order[1:]] = np.diff(order) * (np.diff(picture[order]) == 0)
    if np.isnan(key).any():
        key = np.where(np.isnan(key), _likely_keys(picture, action, correct, n_actions), key)
    columns = [starts_block, size, stimulus - 1, action - 1, correct, key - 1, gap]
    trials = np.column_stack(columns).astype(np.int32)
    return TrialArrays(label, rows, counted, trials, tuple(map(int, set_sizes)), n_actions)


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
