"""Pairs each epoch with its trial, or stops. A shift by one would ruin every result silently."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rlwm.checks.history import Integers
from rlwm.eeg._recordings import Recording
from rlwm.eeg.settings import Lock
from rlwm.errors import InputError

ADVICE = "Give the epochs metadata with the columns block and trial"


@dataclass(frozen=True)
class Match:
    epochs: Integers
    """The epochs that belong to learning trials."""
    rows: pd.Index
    """The label, in the trial table, of each one's trial."""
    rule: str
    covers_misses: bool | None = None
    """Whether missed trials had events. None if the match does not depend on it."""


def match_epochs(recording: Recording, trials: pd.DataFrame, lock: Lock) -> Match:
    """Matches by metadata or else by event order. `trials` are one person's, of every phase."""
    who = f"participant {trials['participant'].iloc[0]}, {lock}-locked epochs"
    metadata = pd.DataFrame() if recording.metadata is None else recording.metadata
    metadata = metadata.rename(columns=lambda name: str(name).strip().lower())
    metadata = metadata.loc[:, ~metadata.columns.duplicated()].dropna(axis=1, how="all")
    if {"block", "trial"} <= set(metadata):
        match = _by_metadata(metadata, trials, who)
    else:
        match = _by_order(recording, trials, who)
    _cross_check(metadata, trials, match, who)
    return match


def check_rules_agree(matches: dict[str, Match], lock: Lock) -> None:
    """Catches a person whose count fits only because as many events were lost as were missed."""
    examples = {match.covers_misses: person for person, match in matches.items()}
    if True in examples and False in examples:
        odd = examples[False]
        raise InputError(
            f"participant {odd}, {lock}-locked epochs: the {len(matches[odd].epochs)} epochs fit "
            f"only if missed trials have no events, but those of participant {examples[True]} "
            f"do have them, so events may be lost. {ADVICE}"
        )


def _by_metadata(metadata: pd.DataFrame, trials: pd.DataFrame, who: str) -> Match:
    learning = trials[trials["phase"] == "learning"]
    epochs = np.arange(len(metadata))
    if "phase" in metadata:
        phases = metadata["phase"].astype(str).str.lower()
        epochs = np.flatnonzero(~phases.isin(["practice", "test"]))
    named = metadata.iloc[epochs][["block", "trial"]]
    keys = pd.MultiIndex.from_frame(named.apply(pd.to_numeric, errors="coerce").astype(float))
    found = pd.MultiIndex.from_frame(learning[["block", "trial"]].astype(float)).get_indexer(keys)
    faults = {
        "name no learning trial": found < 0,
        "repeat the trial of another epoch": keys.duplicated(),
    }
    for fault, wrong in faults.items():
        if wrong.any():
            block, trial = named[wrong].iloc[0]
            raise InputError(
                f"{who}: {wrong.sum()} of {len(epochs)} epochs {fault}, the first being block "
                f"{block}, trial {trial}. The table has {len(learning)} learning trials. Blocks "
                "count from 1, trials from 1 within a block, and a phase column marks practice"
            )
    return Match(epochs, learning.index[found], "metadata")


def _by_order(recording: Recording, trials: pd.DataFrame, who: str) -> Match:
    learning = trials[trials["phase"] == "learning"]
    spans = {
        "learning trials": learning,
        "practice and learning trials": trials[trials["phase"] != "test"],
        "learning and test trials": trials[trials["phase"] != "practice"],
        "trials of every phase": trials,
    }
    readings: dict[bytes, Match] = {}
    for order in recording.orders:
        for name, span in spans.items():
            answered = span[span["action"].notna()]
            for rule, rows in ((name, span), (f"answered {name}", answered)):
                if len(rows) == order.n_events:
                    labels = rows.index[order.positions]
                    epochs = np.flatnonzero(labels.isin(learning.index))
                    misses = None if len(answered) == len(span) else rows is span
                    match = Match(epochs, labels[epochs], f"order of {rule}", misses)
                    readings.setdefault(labels.to_numpy().tobytes(), match)
    if len(readings) == 1:
        return readings.popitem()[1]
    n_epochs, n_events = len(recording.epochs), recording.orders[0].n_events
    counts = (
        f"{who}: the file has {n_epochs} epochs and records {n_events - n_epochs} as rejected, "
        f"{n_events} in all, and the table has {len(learning)} learning trials, "
        f"{learning['action'].count()} of them answered"
    )
    if readings:
        rules = " and the ".join(match.rule for match in readings.values())
        raise InputError(f"{counts}. Both the {rules} would fit. {ADVICE}")
    raise InputError(f"{counts}, so they cannot be matched in order. {ADVICE}")


def _cross_check(metadata: pd.DataFrame, trials: pd.DataFrame, match: Match, who: str) -> None:
    """What both the metadata and the table know must agree, which exposes swapped files."""
    for column in metadata.columns.intersection(["set_size", "correct"]):
        theirs = pd.to_numeric(metadata[column], errors="coerce").astype(float).to_numpy()
        ours = trials.loc[match.rows, column].to_numpy(float, na_value=np.nan)
        if wrong := np.sum(abs(theirs[match.epochs] - ours) > 0):
            raise InputError(
                f"{who}: {column} in the metadata differs from the table in {wrong} of "
                f"{len(ours)} epochs. Check that the file is this person's"
            )
