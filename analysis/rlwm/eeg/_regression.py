"""One person's regression at every electrode and time point, and their corrected ERPs."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rlwm.checks.estimation import independent_columns, z_scores
from rlwm.checks.history import Flags, Floats, floats
from rlwm.eeg.settings import Lock

MIN_TRIALS = 20
VALUE: dict[Lock, str] = {"stimulus": "q", "feedback": "delta"}


def main_terms(lock: Lock) -> list[str]:
    return ["set_size", "delay", VALUE[lock]]


def terms(lock: Lock) -> list[str]:
    main = main_terms(lock)
    return [*main, *map(":".join, combinations(main, 2)), "log_rt", "trial"]


def enters_regression(trials: pd.DataFrame) -> Flags:
    """Correct trials with a set size of 2 or more and a delay. An RT is needed if any has one."""
    timed = trials["rt_ms"].gt(0) | bool(trials["rt_ms"].isna().all())
    kept = trials["correct"].eq(1) & trials["set_size"].ge(2) & trials["delay"].notna() & timed
    return kept.to_numpy(bool)


def standardized(table: pd.DataFrame) -> pd.DataFrame:
    scores = z_scores(np.nan_to_num(table.to_numpy(float)), np.ones(len(table)))
    return pd.DataFrame(scores, table.index, table.columns)


def with_intercept(predictors: pd.DataFrame) -> pd.DataFrame:
    """An intercept and those predictors whose weights the data determine."""
    design = predictors.assign(intercept=1.0)[["intercept", *predictors]]
    return design.iloc[:, independent_columns(design.to_numpy())]


def design_matrix(trials: pd.DataFrame, lock: Lock) -> pd.DataFrame:
    """Z-scored regressors and the products of the main three, for trials that all enter."""
    logged = trials.assign(log_rt=np.log(floats(trials["rt_ms"])))
    design = standardized(logged[[*main_terms(lock), "log_rt", "trial"]])
    for first, second in combinations(main_terms(lock), 2):
        design[f"{first}:{second}"] = design[first] * design[second]
    return with_intercept(design[terms(lock)])


@dataclass(frozen=True)
class SessionFit:
    """Arrays are shaped (channels, times)."""

    weights: dict[str, Floats]
    """On z-scored voltage, for each term that this person's trials determine."""
    mean_uv: Floats
    inverse_sd: Floats
    """0 where the voltage is flat, as at the reference."""

    def index(self, voltages_uv: Floats, mask: Floats) -> Floats:
        """The dot product of each trial, z-scored as in the regression, with a mask."""
        per_uv = mask * self.inverse_sd
        return np.asarray(
            np.einsum("ect,ct->e", voltages_uv, per_uv) - np.vdot(self.mean_uv, per_uv)
        )


def regress(
    voltages_uv: Floats, trials: pd.DataFrame, lock: Lock
) -> tuple[SessionFit, dict[tuple[str, str], Floats]]:
    """The fit of voltages shaped (trials, channels, times), and corrected ERPs by term and level.

    A corrected ERP is the voltage less what all other regressors predict, in microvolts.
    """
    design = design_matrix(trials, lock)
    predictors = design.to_numpy()
    # `mne.stats.linear_regression` gives the same weights, but spends most of its time on p values.
    weights_uv = np.tensordot(np.linalg.pinv(predictors), voltages_uv, 1)
    sd = voltages_uv.std(axis=0, ddof=1)
    inverse_sd = 1 / np.where(sd > 1e-9 * sd.max(), sd, np.inf)
    weights = dict(zip(design.columns[1:], weights_uv[1:] * inverse_sd, strict=True))
    names, averagers, others = [], [], []
    for term in design.columns.intersection([*main_terms(lock), "log_rt"]):
        levels = _levels(trials, term)
        for level in np.unique(levels):
            averager = (levels == level) / np.sum(levels == level)
            names.append((term, str(level)))
            averagers.append(averager)
            others.append(averager @ predictors * ~design.columns.isin(["intercept", term]))
    erps = np.tensordot(np.reshape(averagers, (-1, len(trials))), voltages_uv, 1)
    erps -= np.tensordot(np.reshape(others, (-1, design.shape[1])), weights_uv, 1)
    fit = SessionFit(weights, voltages_uv.mean(axis=0), inverse_sd)
    return fit, dict(zip(names, erps, strict=True))


def _levels(trials: pd.DataFrame, term: str) -> NDArray[np.str_]:
    values = floats(trials["rt_ms" if term == "log_rt" else term])
    if term == "set_size":
        return values.astype(int).astype(str)
    if term == "delay":
        return np.where(values < 5, values.astype(int).astype(str), "5 or more")
    quartile = 1 + np.searchsorted(np.quantile(values, [0.25, 0.5, 0.75]), values)
    return np.char.add("quartile ", quartile.astype(str))
