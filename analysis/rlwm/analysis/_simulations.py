"""Each session's simulations, which a server keeps so that one more session costs only its own."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import pandas as pd

from rlwm import models
from rlwm.checks.history import with_history
from rlwm.checks.validation import COLUMNS, N_RUNS, Simulated, Tally, stacked, summarise
from rlwm.models.catalog import FitSettings
from rlwm.trials import as_trials

_FORMAT = 1
"""Raise this when the simulations or their summaries change, and stored ones will be redone."""


def simulate_session(trials: pd.DataFrame, fits: pd.DataFrame, settings: FitSettings) -> Simulated:
    """Let each fitted model play one session, and sum up what it did.

    Parameters
    ----------
    trials : pandas.DataFrame
        The trial table of one session.
    fits : pandas.DataFrame
        Its rows of the parameter table.
    settings : FitSettings
        Those of the fits.

    Returns
    -------
    Simulated
        Its `to_bytes()` is for the `simulations` of `analyze`.
    """
    trials, fits = as_trials(trials), fits.dropna(subset="aic") if "aic" in fits else fits
    runs = models.validation_runs(
        trials, fits, n_runs=N_RUNS, min_rt_ms=settings.min_rt_ms, seed=settings.seed
    )
    test_sizes = trials.loc[trials["phase"] == "test", "set_size"].to_numpy()
    source = next(iter(_sources(fits, settings).values()), "")
    return summarise(with_history(trials), test_sizes, runs if len(fits) else (), source)


def _sources(fits: pd.DataFrame, settings: FitSettings) -> dict[str, str]:
    """For each participant, a digest that changes with their fits."""
    found: dict[str, list[tuple[str, float]]] = {}
    for label, *fit in fits.reindex(columns=["participant", "model", "nll"]).to_numpy().tolist():
        found.setdefault(label, []).append((fit[0], fit[1]))
    common = (_FORMAT, N_RUNS, settings.min_rt_ms, settings.seed)
    return {
        label: hashlib.sha256(repr((common, sorted(own))).encode()).hexdigest()
        for label, own in found.items()
    }


@dataclass(frozen=True)
class Simulations:
    """A table for each of `COLUMNS`, and the regressions on the runs of the sessions that count."""

    tables: dict[str, pd.DataFrame]
    regressions: pd.DataFrame


def simulate_study(
    trials: pd.DataFrame,
    fits: pd.DataFrame,
    estimates: pd.DataFrame,
    settings: FitSettings,
    stored: Mapping[str, bytes],
    counted: set[str],
) -> Simulations:
    """Simulate the parameter table `fits`, and `estimates` of a model that it lacks."""
    rows = trials.groupby("participant").indices

    def each(values: pd.DataFrame, kept: Mapping[str, bytes]) -> Iterator[tuple[str, Simulated]]:
        own = values.groupby("participant").indices
        for label, source in _sources(values, settings).items():
            packed = kept.get(label)
            found = Simulated.from_bytes(packed, source) if packed else None
            yield (
                label,
                found
                or simulate_session(trials.iloc[rows[label]], values.iloc[own[label]], settings),
            )

    tally, sessions = Tally(), []
    for values, kept in ((fits, stored), (estimates, {})):
        for label, simulation in each(values, kept):
            if label in counted:
                tally.add(simulation)
            sessions.append(
                (
                    label,
                    replace(simulation, parts={name: simulation.parts[name] for name in COLUMNS}),
                )
            )
    return Simulations({name: stacked(name, sessions) for name in COLUMNS}, tally.regressions())
