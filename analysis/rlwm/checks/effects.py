"""Effects of groups, covariates and visits on a model-free measure, with the person as the unit.

statsmodels' clustered errors are too small for a few dozen people, so these are Bell and
McCaffrey's (2002), with their degrees of freedom. For two groups the errors are Welch's.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.special import nctdtrinc, stdtr, stdtrit

from rlwm.checks.estimation import independent_columns
from rlwm.checks.history import Floats, Integers
from rlwm.checks.reliability import FEWEST_PEOPLE

_COLUMNS = [
    "measure",
    "term",
    "estimate",
    "low",
    "high",
    "in_sd",
    "in_sd_low",
    "in_sd_high",
    "p",
    "n",
    "in_sd_90_low",
    "in_sd_90_high",
    "in_sd_error",
]
_MOST_CORRELATION = 0.99


def measure_effects(
    measures: pd.DataFrame, design: pd.DataFrame, persons: pd.Series, within: Collection[str] = ()
) -> pd.DataFrame:
    """Regress each column of `measures` on those of `design`. All three share their rows.

    People have a random intercept. The effects named in `within` are of each person against
    themselves, so that who drops out cannot pass for a change between visits. `in_sd` is in SDs
    of what the terms leave unexplained, and is empty for under `FEWEST_PEOPLE`, whose SD is too
    uncertain. `n` counts people.
    """
    # In their own units, a brain volume beside a 0/1 term would look collinear with it.
    rows, units = [], design.std().replace(0, 1)
    design = design / units
    for measure in measures.columns:
        known = measures[measure].notna().to_numpy()
        person = pd.factorize(persons[known])[0]
        x = np.column_stack([np.ones(len(person)), design[known].to_numpy(float)])
        n = np.bincount(person)
        if len(n) < 3 or len(x) <= x.shape[1] or len(independent_columns(x)) < x.shape[1]:
            continue
        y = measures.loc[known, measure].to_numpy(float)
        residuals = y - x @ np.linalg.lstsq(x, y)[0]
        if (sd := np.sqrt(residuals @ residuals / (len(x) - x.shape[1]))) < 1e-9:
            continue
        both = np.column_stack([x, y])
        means = np.column_stack([np.bincount(person, column) / n for column in both.T])[person]
        between = _clustered(both - _share(person, residuals / sd)[:, None] * means, person)
        paired = _clustered(both - means, person) if within and (n > 1).sum() > 2 else {}
        for at, term in enumerate(design.columns, 1):
            is_paired = term in within
            if found := (paired if is_paired else between).get(at):
                estimate, se, freedom = found[0] / units[term], found[1] / units[term], found[2]
                se = se if found[1] > 1e-9 * sd else np.nan
                t, margin = estimate / se, se * stdtrit(freedom, 0.975)
                # The noncentral t allows for the SD's own error, and leaves out 0 when p < .05.
                error = se / sd if len(n) >= FEWEST_PEOPLE else np.nan
                low, high, *narrow = nctdtrinc(freedom, [0.975, 0.025, 0.95, 0.05], t) * error
                own = estimate, estimate - margin, estimate + margin, t * error, low, high
                p = 2 * stdtr(freedom, -abs(t))
                rows.append((measure, term, *own, p, (n > is_paired).sum(), *narrow, error))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _share(person: Integers, residuals: Floats) -> Floats:
    """How much of its person's mean to take from each row, to make the rows independent."""
    n = np.bincount(person)
    own = residuals - (np.bincount(person, residuals) / n)[person]
    correlation = np.clip(1 - own @ own / max(len(person) - len(n), 1), 0, _MOST_CORRELATION)
    return np.asarray(1 - np.sqrt((1 - correlation) / (1 + (n - 1) * correlation)))[person]


def _clustered(columns: Floats, person: Integers) -> dict[int, tuple[float, float, float]]:
    """Regress the last column on the rest: each one's weight, error and degrees of freedom."""
    if not (kept := independent_columns(columns[:, :-1].round(12))):
        return {}
    x, y = columns[:, kept], columns[:, -1]
    inverse = np.linalg.inv(x.T @ x)
    estimate = inverse @ x.T @ y
    # Everyone gets as many rows as the one who has most. The rows of zeros change nothing.
    place = pd.Series(person).groupby(person).cumcount().to_numpy()
    own = np.zeros((person.max() + 1, place.max() + 1, x.shape[1] + 1))
    own[person, place] = np.column_stack([x, y - x @ estimate])
    own, residuals = own[..., :-1], own[..., -1]
    room, axes = np.linalg.eigh(np.eye(own.shape[1]) - own @ inverse @ own.mT)
    stretch = np.where(room > 1e-9, room, np.inf) ** -0.5
    weights = (axes * stretch[:, None]) @ axes.mT @ own @ inverse
    se = np.sqrt((np.einsum("prk,pr->pk", weights, residuals) ** 2).sum(axis=0))
    squares, lever = (weights**2).sum(axis=1).T, (own.mT @ weights).transpose(2, 0, 1)
    shared = np.einsum("kpi,ij,kpj->kp", lever, inverse, lever)
    cross = inverse @ lever.mT @ lever
    spread = (squares * (squares - 2 * shared)).sum(axis=1) + (cross * cross.mT).sum(axis=(1, 2))
    freedom = (squares - shared).sum(axis=1) ** 2 / np.maximum(spread, 1e-300)
    return dict(zip(kept, zip(estimate, se, freedom, strict=True), strict=True))
