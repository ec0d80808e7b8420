"""What was computed from each session alone, kept so that the next analysis need not redo it."""

import hashlib
import json
from collections.abc import Callable, MutableMapping
from functools import cached_property
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from rlwm.errors import InputError

Shelf = MutableMapping[tuple[str, str], bytes]
"""By participant, and the name of what was computed."""
Tables = dict[str, pd.DataFrame]

_FORMAT = 1
"""Raise this when the checks change within a release, and kept ones will be redone."""


class Kept:
    """`trials` are whole sessions, with only the columns that matter. `settings` also count."""

    def __init__(self, shelf: Shelf | None, trials: pd.DataFrame, settings: object) -> None:
        self._shelf, self._trials, self._settings = shelf, trials, settings

    def tables(
        self, name: str, trials: pd.DataFrame, compute: Callable[[pd.DataFrame], Tables]
    ) -> Tables:
        """`compute(trials)`, whose rows each rest on one `participant` alone, and are in order."""
        if self._shelf is None or trials.empty:
            return compute(trials)
        labels, shelf = trials["participant"].unique().tolist(), self._shelf
        outdated = [
            one for one in labels if not shelf.get((one, name), b"").startswith(self._digests[one])
        ]
        if outdated:
            try:
                fresh = compute(trials[trials["participant"].isin(outdated)])
            except InputError:  # they have too few trials by themselves
                fresh = compute(trials)
            for label, own in _split(fresh, outdated).items():
                shelf[label, name] = self._digests[label] + json.dumps(own).encode()
        return _join([json.loads(shelf[one, name][len(self._digests[one]) :]) for one in labels])

    @cached_property
    def _digests(self) -> dict[str, bytes]:
        common = (_FORMAT, version("rlwm-lab"), self._settings, list(self._trials))
        rows = pd.util.hash_pandas_object(self._trials, index=False).to_numpy()
        return {
            str(label): hashlib.sha256(repr(common).encode() + rows[own].tobytes()).digest()
            for label, own in self._trials.groupby("participant").indices.items()
        }


def _split(tables: Tables, labels: list[str]) -> dict[str, dict[str, Any]]:
    """For each participant and table, the columns' types and their rows."""
    found: dict[str, dict[str, Any]] = {label: {} for label in labels}
    for name, table in tables.items():
        dtypes = table.dtypes.astype(str).to_dict()
        cells = np.where(table.isna(), None, table.to_numpy(object))  # type: ignore[call-overload]
        rows = table.groupby("participant").indices
        for label in labels:
            found[label][name] = dtypes, cells[rows.get(label, np.empty(0, int))].tolist()
    return found


def _join(sessions: list[dict[str, Any]]) -> Tables:
    tables = {}
    for name in sessions[0]:
        dtypes = max((one[name] for one in sessions), key=lambda own: len(own[1]))[0]
        rows = [row for one in sessions for row in one[name][1]]
        tables[name] = pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes)
    return tables
