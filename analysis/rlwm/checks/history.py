"""What came before each learning trial: the columns that every model-free check builds on."""

from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

from rlwm.checks.rules import CRITERION_PRESENTATIONS, rt_bounds_ms
from rlwm.trials import learning_trials

Integers = npt.NDArray[np.integer[Any]]
Floats = npt.NDArray[np.float64]
Flags = npt.NDArray[np.bool_]


def with_history(trials: pd.DataFrame) -> pd.DataFrame:
    """The rows of `learning_trials(trials)`, with each one's history within its block and picture.

    A miss counts as a presentation that was not correct. `participant` becomes categorical and
    `correct` a float. The added columns are:

    - `item`: a number shared by the presentations of one picture to one participant;
    - `iteration`: the presentation, from 1;
    - `previous_correct`: how many earlier presentations were answered correctly;
    - `delay`: trials since the last of those, or NaN if there was none;
    - `rt_outlier`: whether the RT is outside that participant's bounds.

    Parameters
    ----------
    trials : pandas.DataFrame
        The trial table, as `read_trials` gives it.

    Returns
    -------
    pandas.DataFrame
        A row for each learning trial.

    Examples
    --------
    >>> import rlwm
    >>> from rlwm.checks.history import with_history
    >>> trials = rlwm.simulate("classic", design="short")
    >>> int(with_history(trials)["iteration"].min())
    1
    """
    history = learning_trials(trials)
    person, labels = pd.factorize(np.asarray(history["participant"]))
    history["participant"] = pd.Categorical.from_codes(person, pd.Index(labels, dtype="str"))
    history["correct"] = floats(history["correct"])
    new_block = (np.diff(person, prepend=-1) != 0) | (np.diff(history["block"], prepend=-1) != 0)
    stimulus = history["stimulus"].to_numpy()
    picture = np.cumsum(new_block) * (stimulus.max() + 1) + stimulus
    iteration, previous_correct, delay = count_history(
        picture, history["trial"].to_numpy(), history["correct"].to_numpy() == 1
    )
    return history.assign(
        item=picture,
        iteration=iteration,
        previous_correct=previous_correct,
        delay=np.where(previous_correct > 0, delay, np.nan),
        rt_outlier=_rt_outliers(person, history["rt_ms"].to_numpy()),
    )


def count_history(
    picture: Integers, trial: Integers, correct: Flags
) -> tuple[Integers, Integers, Integers]:
    """Iteration, previous correct answers, and delay (0 where undefined) of trials in play order.

    `correct` is (trials,), or (runs, trials) for simulations; the last two results share its shape.
    """
    order, back, first = _by_picture(picture)
    position = np.arange(len(order), dtype=np.int32)
    right = correct.take(order, axis=-1)
    previous_correct = _since(first, right)
    last_right = np.roll(np.maximum.accumulate(right * position, axis=-1), 1, axis=-1)
    number = trial[order].astype(np.int32)
    delay = (number - number.take(last_right)) * (previous_correct > 0)
    iteration = position - first + 1
    return iteration[back], previous_correct.take(back, axis=-1), delay.take(back, axis=-1)


def count_before(picture: Integers, flags: Flags) -> Integers:
    """How many earlier trials of the same picture are flagged. Trials are the last axis."""
    order, back, first = _by_picture(picture)
    return _since(first, flags.take(order, axis=-1)).take(back, axis=-1)


def _by_picture(picture: Integers) -> tuple[Integers, Integers, Integers]:
    """The order that sorts by picture, its inverse, and where each sorted row's picture begins."""
    order = np.argsort(picture, kind="stable")
    position, back = np.arange(len(order), dtype=np.int32), np.empty_like(order)
    back[order] = position
    starts = np.where(np.diff(picture[order], prepend=-1), position, 0)
    return order, back, np.maximum.accumulate(starts)


def _since(first: Integers, flags: Flags) -> Integers:
    before = np.cumsum(flags, axis=-1, dtype=np.int32) - flags
    return np.asarray(before - before.take(first, axis=-1))


def is_final(history: pd.DataFrame) -> pd.Series:
    """Whether each trial is one of its picture's last two presentations."""
    last = history.groupby("item")["iteration"].transform("max")
    return last - history["iteration"] < CRITERION_PRESENTATIONS


def floats(column: pd.Series) -> Floats:
    """A column of any numeric or boolean type as floats, with NaN for what is missing."""
    return column.to_numpy(np.float64, na_value=np.nan)


def people(history: pd.DataFrame) -> list[tuple[str, slice]]:
    """Each participant and their rows, which are consecutive."""
    starts = np.flatnonzero(np.diff(history["participant"].cat.codes, prepend=-1)).tolist()
    rows = map(slice, starts, [*starts[1:], len(history)])
    return list(zip(history["participant"].iloc[starts], rows, strict=False))


def _rt_outliers(person: Integers, rt_ms: Floats) -> Flags:
    timed = ~np.isnan(rt_ms)
    known = np.where(timed, rt_ms, 0)
    sums = (np.bincount(person, weights) for weights in (timed, known, known * known))
    bounds = np.array([rt_bounds_ms(*row) for row in zip(*sums, strict=True)])
    return np.asarray((rt_ms < bounds[person, 0]) | (rt_ms > bounds[person, 1]))
