"""The regressors as BIDS events files. Needs no MNE."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from rlwm.checks.history import floats
from rlwm.common.writing import Files, csv_bytes, earlier_tables, write_files
from rlwm.errors import InputError
from rlwm.exports.bids import Subjects

TASK = "rlwm"

_COLUMNS = {
    "block": "Block, from 1",
    "trial": "Trial within the block, from 1",
    "set_size": "Number of stimuli in the block",
    "stimulus": "Stimulus within the block, from 1",
    "action": "Key pressed, from 1",
    "correct": "1 if the key was right and 0 if it was wrong",
    "iteration": "Presentation of this stimulus, from 1",
    "previous_correct": "Earlier correct answers to this stimulus",
    "delay": "Trials since this stimulus was last answered correctly",
    "q": "Value that reinforcement learning gave the chosen key",
    "w": "Value that working memory gave the chosen key",
    "delta": "Reward prediction error of reinforcement learning",
    "wm_weight": "Weight of working memory in the choice",
    "choice_probability": "Probability of the chosen key under the model",
    "model": "The fitted model behind q, w, delta, wm_weight and choice_probability",
}
_SIDECAR = {
    "trial_type": {
        "Description": "The event of the trial. Both of its rows have the same regressors",
        "Levels": {"stimulus": "The stimulus appears", "feedback": "The feedback appears"},
    },
    **{name: {"Description": meaning} for name, meaning in _COLUMNS.items()},
}


def with_onsets(
    regressors: pd.DataFrame,
    stimulus: str | None = None,
    feedback: str | None = None,
    first_onset_s: float | None = None,
) -> pd.DataFrame:
    """Adds `stimulus_onset_s` and `feedback_onset_s` from the named columns, or else from ours.

    A column is in seconds unless its name ends in `_ms`. `first_onset_s` shifts each person's
    clock so that their first learning stimulus falls then. It defaults to 0 for our own columns,
    whose zero is arbitrary.

    Parameters
    ----------
    regressors : pandas.DataFrame
        The table from `trial_regressors`.
    stimulus : str, optional
        The column of stimulus onsets.
    feedback : str, optional
        The column of feedback onsets, on the same clock.
    first_onset_s : float, optional
        When each session's first learning stimulus falls.

    Returns
    -------
    pandas.DataFrame
        The regressors with their onsets, in s.

    Examples
    --------
    >>> import rlwm
    >>> trials = rlwm.simulate("rlwm_2018", design="short")
    >>> trials["shown_s"] = 2.0 * trials.index
    >>> timed = rlwm.eeg.with_onsets(rlwm.eeg.trial_regressors(trials), stimulus="shown_s")
    >>> timed["stimulus_onset_s"].diff().iloc[1:3].tolist()
    [2.0, 2.0]
    """
    for named in (stimulus, feedback):
        if named and named not in regressors:
            known = ", ".join(regressors.columns)
            raise InputError(f"the trials have no column {named}. They have {known}")
    first, second = (
        _seconds(regressors, stimulus or "client_time_ms"),
        _seconds(regressors, feedback),
    )
    if not stimulus:
        first_onset_s = first_onset_s or 0.0
        if feedback:
            raise InputError("name the column of stimulus onsets too, so that both share a clock")
        # On a miss, the stimulus stays until the deadline.
        waited = _seconds(regressors, "rt_ms").fillna(_seconds(regressors, "stimulus_ms"))
        second = first + waited + _seconds(regressors, "feedback_delay_ms")
    shift: pd.Series | float = 0.0
    if first_onset_s is not None:
        shift = first_onset_s - first.groupby(regressors["participant"]).transform("first")
    return regressors.assign(stimulus_onset_s=first + shift, feedback_onset_s=second + shift)


def write_events(regressors: pd.DataFrame, folder: str | Path) -> list[str]:
    """Writes each person's `events.tsv`, and their sidecar. Returns those who have no onsets.

    `regressors` is from `with_onsets` or is the `indices` of an analysis. An event whose onset
    is unknown is left out, unless all of that person's are.

    Parameters
    ----------
    regressors : pandas.DataFrame
        The regressors with their onsets.
    folder : str or Path
        Where to write. It is made if need be.

    Returns
    -------
    list[str]
        The sessions that have no onsets.

    Examples
    --------
    >>> import rlwm
    >>> trials = rlwm.simulate("rlwm_2018", design="short")
    >>> trials["shown_s"] = 2.0 * trials.index
    >>> timed = rlwm.eeg.with_onsets(rlwm.eeg.trial_regressors(trials), stimulus="shown_s")
    >>> rlwm.eeg.write_events(timed, "events")  # nobody lacks onsets
    []
    """
    write_files(folder, event_files(regressors), earlier_events(Path(folder)))
    onsets = regressors.groupby("participant", sort=False)[["stimulus_onset_s", "feedback_onset_s"]]
    return [str(participant) for participant, n in onsets.count().sum(axis=1).items() if not n]


def earlier_events(folder: Path) -> list[Path]:
    """Beside our sidecar, so that no other software's events are taken for ours."""
    sidecar = folder / f"task-{TASK}_events.json"
    if not (sidecar.is_file() and b"wm_weight" in sidecar.read_bytes()):
        return []
    return earlier_tables(folder, {f"sub-*_task-{TASK}_events.tsv": ["onset", "duration"]})


def event_files(regressors: pd.DataFrame) -> Files:
    subjects = Subjects()
    for participant, own in regressors.groupby("participant", sort=False):
        events = pd.concat([_events(own, "stimulus"), _events(own, "feedback")])
        if events["onset"].notna().any():
            events = events.dropna(subset="onset").sort_values("onset", kind="stable")
        else:
            events = events.sort_index(kind="stable")
        name = f"{subjects.label(str(participant))}_task-{TASK}_events.tsv"
        events["participant"] = participant
        yield name, csv_bytes(events, separator="\t", missing="n/a")
    sidecar = _SIDECAR | {"participant": {"Description": "The name in the trial table"}}
    yield f"task-{TASK}_events.json", [json.dumps(sidecar, indent=2).encode()]


def _seconds(trials: pd.DataFrame, column: str | None) -> pd.Series:
    if column is None or column not in trials:
        return pd.Series(np.nan, trials.index)
    try:
        values = pd.to_numeric(trials[column]).astype(float)
    except ValueError as error:
        raise InputError(f"the times in {column} must be numbers: {error}") from error
    return values / 1000 if column.endswith("_ms") else values


def _events(trials: pd.DataFrame, kind: str) -> pd.DataFrame:
    """Events are impulses, as a model of evoked responses or of BOLD takes them."""
    timing = {
        "onset": trials[f"{kind}_onset_s"].round(6),
        "duration": 0,
        "trial_type": kind,
        "response_time": (floats(trials["rt_ms"]) / 1000).round(6),
    }
    regressors = trials[list(_COLUMNS)].astype({"correct": "Int64", "delay": "Int64"})
    return pd.concat([pd.DataFrame(timing), regressors], axis=1)
