"""The trial table: its columns, their types, and the rules that every analysis relies on."""

from collections.abc import Callable, Hashable

import numpy as np
import numpy.typing as npt
import pandas as pd

from rlwm.errors import InputError

PHASES = ("practice", "learning", "test")
COLUMNS = (
    "participant",
    "phase",
    "block",
    "trial",
    "set_size",
    "stimulus",
    "correct_action",
    "action",
    "correct",
    "rt_ms",
)
REQUIRED = ("participant", "block", "trial", "set_size", "stimulus", "action", "correct")
OPTIONAL = ("feedback", "points", "condition", "picture", "device")
DEVICES = ("keys", "touch")
MAX_SET_SIZE = 64
MAX_ACTIONS = 16

_LARGEST = 2**31 - 1
_RANGES = {
    "block": (0, _LARGEST),
    "trial": (0, _LARGEST),
    "set_size": (1, MAX_SET_SIZE),
    "stimulus": (1, MAX_SET_SIZE),
    "correct_action": (1, MAX_ACTIONS),
    "action": (1, MAX_ACTIONS),
    "correct": (0, 1),
    "feedback": (0, 1),
    "n_actions": (2, MAX_ACTIONS),
}
_TEXT, _NULLABLE = pd.StringDtype(na_value=np.nan), pd.Int64Dtype()
_MAY_BE_EMPTY = ("correct_action", "action", "correct", "feedback", "n_actions")
# A few slips in a file do not make its task a probabilistic one.
_UNRELIABLE_SHARE = 0.01

Place = Callable[[Hashable], str]


def _by_index(label: Hashable) -> str:
    return f"The trial at index {label}"


def as_trials(frame: pd.DataFrame, place: Place = _by_index) -> pd.DataFrame:
    """Check a trial table, and give a copy with the canonical types, order and a fresh index.

    `participant`, `phase` and `person` are `str`; `block`, `trial`, `set_size` and `stimulus` are
    `int64`; `correct_action`, `action`, `correct` and `n_actions` are nullable `Int64`; `rt_ms` is
    `float64`. Where present, `feedback` is `Int64`, `points` is `float64`, and `condition`,
    `picture` and `device` are `str`. Other columns are carried along. Participants keep the order
    in which they first appear, and each one's rows are in the order of play. `place` words a row's
    index in messages.
    """
    if missing := [name for name in REQUIRED if name not in frame]:
        raise InputError(
            f"The trial table has no column {', '.join(missing)}. "
            "For files with other column names, use rlwm.read_trials."
        )
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"The trial table has two columns named {repeated}.")
    absent = {"phase": "learning", "correct_action": np.nan, "rt_ms": np.nan}
    trials = frame.assign(**{name: absent[name] for name in absent if name not in frame})  # type: ignore[arg-type]
    _set_types(trials, place)
    _check_responses(trials, place)
    _complete_feedback(trials)
    return _in_order_of_play(trials, place).reset_index(drop=True)


def learning_trials(frame: pd.DataFrame) -> pd.DataFrame:
    """The checked rows of the learning phase, misses included, with a fresh index."""
    trials = as_trials(frame)
    is_learning = np.asarray(trials["phase"]) == "learning"
    if not is_learning.any():
        raise InputError("The trial table has no learning trials.")
    return trials if is_learning.all() else trials[is_learning].reset_index(drop=True)


def feedback_of(trials: pd.DataFrame) -> npt.NDArray[np.float64]:
    """1 or 0 for good or bad feedback, and NaN for a miss. Without the column, it is `correct`."""
    return _floats(trials["feedback" if "feedback" in trials else "correct"])


def has_unreliable_feedback(trials: pd.DataFrame) -> bool:
    """Whether more than a few right answers got bad feedback, or wrong ones good."""
    feedback = feedback_of(trials)
    misleading = feedback == 1 - _floats(trials["correct"])
    return bool(misleading.sum() > _UNRELIABLE_SHARE * np.isfinite(feedback).sum())


def _refuse(trials: pd.DataFrame, wrong: npt.ArrayLike, place: Place, message: str) -> None:
    """Stop at the first wrong row. `message` may name that row's cells in braces."""
    rows = np.flatnonzero(wrong)
    if rows.size:
        row = trials.iloc[rows[:1]].astype(object).iloc[0].fillna("")
        raise InputError(f"{place(row.name)}: {message.format_map(row)}")


def _floats(column: pd.Series) -> npt.NDArray[np.float64]:
    numbers = column if column.dtype.kind in "if" else pd.to_numeric(column, errors="coerce")
    return numbers.to_numpy(np.float64, na_value=np.nan)


def _as_text(column: pd.Series) -> pd.Series:
    # pandas reads whole-number labels as floats when one is missing, and 7.0 is participant 7.
    if column.dtype.kind == "f" and (column.dropna() % 1 == 0).all():
        column = column.astype("Int64")
    return column.astype("str")


def _set_types(trials: pd.DataFrame, place: Place) -> None:
    """Columns that have their type are left alone: setting one costs more than checking it."""
    for name in {"participant", "phase", "person", "condition", "picture", "device"}.intersection(
        trials.columns
    ):
        if (column := trials[name]).dtype != _TEXT:
            trials[name] = _as_text(column)
    for name, (low, high) in _RANGES.items():
        if name not in trials:
            continue
        column, may_be_empty = trials[name], name in _MAY_BE_EMPTY
        values = _floats(column)
        empty = pd.isna(column.array) & may_be_empty
        whole = (values >= low) & (values <= high) & (values == np.floor(values))
        limits = f"from {low}" if high == _LARGEST else f"from {low} to {high}"
        message = f'{name} is "{{{name}}}", but it must be a whole number {limits}'
        _refuse(trials, ~(whole | empty), place, message)
        if column.dtype != (_NULLABLE if may_be_empty else np.int64):
            numbers = np.where(empty, 0, values).astype(np.int64)
            trials[name] = pd.arrays.IntegerArray(numbers, empty) if may_be_empty else numbers
    rt_ms = _floats(trials["rt_ms"])
    usable = (np.isfinite(rt_ms) & (rt_ms >= 0)) | trials["rt_ms"].isna().to_numpy()
    _refuse(trials, ~usable, place, 'rt_ms is "{rt_ms}", but it must be a number from 0, or empty')
    trials["rt_ms"] = rt_ms
    if "points" in trials:
        points = _floats(trials["points"])
        unusable = ~np.isfinite(points) & trials["points"].notna().to_numpy()
        _refuse(trials, unusable, place, 'points is "{points}", but it must be a number, or empty')
        trials["points"] = points


def _check_responses(trials: pd.DataFrame, place: Place) -> None:
    action, key, correct = (_floats(trials[n]) for n in ("action", "correct_action", "correct"))
    missed = np.isnan(action)
    rules = {
        "stimulus is {stimulus}, but set_size is {set_size}; stimuli count from 1 in each block": (
            trials["stimulus"].to_numpy() > trials["set_size"].to_numpy()
        ),
        "action is {action}, but correct is empty": ~missed & np.isnan(correct),
        "correct is 1, but action is empty": missed & (correct == 1),
        "correct is {correct}, but action is {action} and correct_action is {correct_action}": (
            ~missed & ~np.isnan(key) & ((action == key) != (correct == 1))
        ),
    }
    if "n_actions" in trials:
        message = "action or correct_action is above n_actions, which is {n_actions}"
        rules[message] = np.fmax(action, key) > _floats(trials["n_actions"])
    for message, wrong in rules.items():
        _refuse(trials, wrong, place, message)
    for name in ("correct", "rt_ms", "points"):
        if name in trials and not pd.isna(trials[name].array)[missed].all():
            trials[name] = trials[name].mask(missed)


def _complete_feedback(trials: pd.DataFrame) -> None:
    if "feedback" in trials:
        feedback, correct = _floats(trials["feedback"]), _floats(trials["correct"])
        none = np.isnan(correct) | (np.asarray(trials["phase"]) == "test")
        if (np.isnan(feedback) != none).any():
            numbers = np.where(none, 0, np.where(np.isnan(feedback), correct, feedback))
            trials["feedback"] = pd.arrays.IntegerArray(numbers.astype(np.int64), none)


def _in_order_of_play(trials: pd.DataFrame, place: Place) -> pd.DataFrame:
    person, labels = pd.factorize(np.asarray(trials["participant"]))
    blank = np.array([*(not label.strip() for label in labels), True])
    _refuse(trials, blank[person], place, "participant is empty")
    codes, names = pd.factorize(np.asarray(trials["phase"]))
    phase = np.array([*(PHASES.index(n) if n in PHASES else -1 for n in names), -1])[codes]
    _refuse(trials, phase < 0, place, 'phase is "{phase}", but it must be ' + " or ".join(PHASES))

    # The test phase mixes the pictures of all blocks, so there only `trial` gives the order.
    in_test = phase == PHASES.index("test")
    group = (person * len(PHASES) + phase) * (_LARGEST + 1) + np.where(in_test, 0, trials["block"])
    order = np.lexsort((trials["trial"].to_numpy(), group))
    if (np.diff(order) < 0).any():
        trials, group, in_test = trials.iloc[order], group[order], in_test[order]

    def repeats(values: npt.ArrayLike) -> npt.NDArray[np.bool_]:
        return np.asarray(np.diff(values, prepend=-1) == 0)

    twice = "participant {participant} has trial {trial} of {phase} block {block} twice"
    _refuse(trials, repeats(group) & repeats(trials["trial"]), place, twice)
    resized = repeats(group) & ~in_test & ~repeats(trials["set_size"])
    _refuse(trials, resized, place, "set_size changes to {set_size} within block {block}")
    if "condition" in trials:
        conditions = pd.factorize(np.asarray(trials["condition"]))[0]
        message = 'condition changes to "{condition}" within block {block}; rename that column'
        in_learning = np.asarray(trials["phase"]) == "learning"
        _refuse(trials, repeats(group) & in_learning & ~repeats(conditions), place, message)
    return trials
