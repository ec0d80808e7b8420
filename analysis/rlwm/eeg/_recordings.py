"""Finds and opens a person's epochs."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mne
import numpy as np
import pandas as pd

from rlwm.checks.history import Floats, Integers
from rlwm.errors import InputError

EpochSource = str | Path | Mapping[Any, mne.BaseEpochs] | Callable[[str], mne.BaseEpochs]
"""A path with `{participant}` in it, or epochs by participant."""

PLACEHOLDER = re.compile(r"\{participant(?::0(\d)d?)?\}")


@dataclass(frozen=True)
class Order:
    """One reading of where the epochs stood among the events before any was rejected."""

    n_events: int
    positions: Integers


@dataclass(frozen=True)
class Recording:
    """Epochs, with what their file says about the trials that they came from."""

    epochs: mne.BaseEpochs
    metadata: pd.DataFrame | None
    orders: list[Order]
    onsets_s: Floats
    """From the start of the acquisition. NaN where the file does not keep them."""


def epoch_path(pattern: str | Path, participant: str) -> Path:
    """The pattern filled in. `{participant:02}` pads with zeros, as in sub-01."""
    if not PLACEHOLDER.search(str(pattern)):
        raise InputError(
            f"{pattern} must contain {{participant}}, as in eeg/{{participant}}-epo.fif"
        )
    filled = PLACEHOLDER.sub(lambda found: participant.zfill(int(found[1] or 0)), str(pattern))
    return Path(filled).expanduser()


def first_time_s(
    continuous: str | Path | None, source: EpochSource, participant: str
) -> float | None:
    """When the continuous recording's first stored sample was taken, if that can be known.

    MNE counts events from the start of the acquisition, also after cropping, and an epochs file
    does not keep where its recording begins. EEGLAB counts from the first stored sample.
    """
    if continuous:
        paths = [epoch_path(continuous, participant)]
    elif isinstance(source, str | Path):
        epochs = epoch_path(source, participant)
        if epochs.suffix.lower() == ".set":
            return 0.0
        stem = re.sub(r"([-_]stim(ulus)?)?[-_]epo\.fif(\.gz)?$", "", epochs.name)
        beside = (epochs.with_name(f"{stem}{end}.fif") for end in ("_raw", "-raw", "_eeg"))
        paths = [path for path in beside if path.is_file()]
    else:
        return None
    for path in paths:
        with reading(path, "a continuous recording"):
            return float(mne.io.read_raw(path, verbose="error").first_time)
    return None


def has_epochs(source: EpochSource, participant: str) -> bool:
    if isinstance(source, str | Path):
        return epoch_path(source, participant).is_file()
    return participant in map(str, source) if isinstance(source, Mapping) else True


@contextmanager
def open_recording(source: EpochSource, participant: str) -> Iterator[Recording]:
    """The voltages of a FIF file stay on disk until they are asked for."""
    if isinstance(source, Mapping):
        yield _from_mne(source[next(key for key in source if str(key) == participant)])
        return
    if callable(source):
        yield _from_mne(source(participant))
        return
    path = epoch_path(source, participant)
    if not path.name.lower().endswith((".fif", ".fif.gz", ".set")):
        raise InputError(f"{path}: epochs must be in a .fif (MNE) or a .set (EEGLAB) file")
    with reading(path):
        recording = _from_eeglab(path) if path.suffix.lower() == ".set" else _from_fif(path)
    try:
        yield recording
    finally:
        # MNE has no public way to close the files, and leaves that to the garbage collector.
        for part in recording.epochs._raw or ():
            part.fid.close()


@contextmanager
def reading(what: object, kind: str = "epochs") -> Iterator[None]:
    """The readers meet a damaged or continuous file with errors of many types."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise InputError(f"{what} cannot be read as {kind}: {error}") from error


def _from_fif(path: Path) -> Recording:
    return _from_mne(mne.read_epochs(path, proj=False, preload=False, verbose="error"))


def _from_mne(epochs: mne.BaseEpochs) -> Recording:
    if not epochs.preload:
        epochs.drop_bad(verbose="error")
    # MNE logs as IGNORED both events of other kinds and epochs that indexing left out.
    candidates = np.flatnonzero([reasons != ("IGNORED",) for reasons in epochs.drop_log])
    orders = [
        Order(len(candidates), np.searchsorted(candidates, epochs.selection)),
        Order(len(epochs.drop_log), epochs.selection),
    ]
    # Events stay in samples of the continuous recording when epochs are resampled.
    onsets_s = epochs.events[:, 0] / epochs._raw_sfreq
    # Epochs built from an array without events are merely numbered.
    if len(onsets_s) > 1 and np.median(np.diff(np.sort(epochs.events[:, 0]))) <= 1:
        onsets_s[:] = np.nan
    return Recording(epochs, epochs.metadata, orders, onsets_s)


def _from_eeglab(path: Path) -> Recording:
    """MNE reads the voltages, but not the event fields that identify trials."""
    from pymatreader import read_mat

    header = read_mat(path, variable_names=["EEG", "event", "urevent"])
    header = header.get("EEG", header)
    events, originals = _struct_table(header.get("event")), _struct_table(header.get("urevent"))
    del header  # Older files hold the voltages in it too.
    epochs = mne.read_epochs_eeglab(path, eog="auto", verbose="error")
    locking = _locking_events(events, epochs)
    orders = [Order(len(epochs), np.arange(len(epochs)))]
    onsets_s = np.full(len(epochs), np.nan)
    if locking is not None and "urevent" in locking and len(originals):
        pointers = pd.to_numeric(locking["urevent"], errors="coerce")
        if pointers.between(1, len(originals)).all():
            rows = pointers.to_numpy(int) - 1
            kinds = originals["type"].astype(str)
            candidates = np.flatnonzero(kinds.isin(kinds.iloc[rows]))
            orders.insert(0, Order(len(candidates), np.searchsorted(candidates, rows)))
            onsets_s = (originals["latency"].to_numpy(float)[rows] - 1) / epochs.info["sfreq"]
    return Recording(epochs, locking, orders, onsets_s)


def _struct_table(struct: object) -> pd.DataFrame:
    """A MATLAB struct array as a table, with None in its empty fields."""
    if not isinstance(struct, dict):
        return pd.DataFrame()
    return pd.DataFrame(
        {
            field: [value if np.isscalar(value) else None for value in values]
            for field, values in struct.items()
        }
    )


def _locking_events(events: pd.DataFrame, epochs: mne.BaseEpochs) -> pd.DataFrame | None:
    """The event nearest to time 0 in each epoch. Latencies run on through the epochs, from 1."""
    if not {"epoch", "latency"} <= set(events):
        return None
    zero = (events["epoch"] - 1) * len(epochs.times) + 1 - epochs.tmin * epochs.info["sfreq"]
    nearest = (events["latency"] - zero).abs().groupby(events["epoch"]).idxmin()
    return events.loc[nearest].reset_index(drop=True) if len(nearest) == len(epochs) else None
