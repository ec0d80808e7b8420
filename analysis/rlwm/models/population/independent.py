"""Estimates that are safe to test in other software.

A t test or a correlation takes each estimate for a separate measurement of one parameter. Those of
a population fit are not. They are drawn towards their group's mean, and a difference in one
parameter spreads to those that correlate or trade off with it.

So this fit knows no group, covariate or person, and what each parameter took from the others is
then taken out again. On the unbounded scale, a shift d in true values moves the posterior means by
A·d, where A = B·Σ⁻¹, B is the covariance of those means and Σ that of true values. Multiplying by
the inverse of A leaves in each estimate only the shift in its own parameter. These are the
efficient scores of the population's mean. They are noisy, so each is last shrunk by its own
reliability, which changes no test.
"""

import numpy as np
import pandas as pd

from rlwm.common.progress import Progress
from rlwm.models._engine.bank import Bank
from rlwm.models._engine.layout import Floats
from rlwm.models.catalog import Model, find_model
from rlwm.models.population._sample import estimates_table, gather, require_options
from rlwm.models.population._sampler.run import Effort, sample_population
from rlwm.models.population._tables import session_figures
from rlwm.models.population._unbounded import natural
from rlwm.models.population.prior import Prior, moments

# With fewer sessions than this for each parameter, A cannot be estimated and stays in.
SESSIONS_A_PARAMETER = 2
# Where the trials reveal less of the variance than this, the rest is mostly the sampler's noise.
_LEAST_REVEALED = 0.02


def independent_estimates(
    trials: pd.DataFrame,
    model: str | Model,
    *,
    by_condition: bool = False,
    min_rt_ms: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress = None,
) -> pd.DataFrame:
    """Each session's estimates, free of groups, covariates and the other parameters.

    They are less reliable than those of `fit_population`, but a t test or a correlation on them
    finds absent effects at about its nominal rate.

    Parameters
    ----------
    trials : pandas.DataFrame
        The trial table, as `read_trials` gives it. Each session counts as a separate person.
    model : str or Model
        A model, or its name.
    by_condition : bool, default False
        Whether each session gets estimates for each condition of its blocks.
    min_rt_ms : float, optional
        Skip trials whose RT is not above this, in ms. By default none is skipped.
    seed : int, default 0
        The same seed gives the same result.
    jobs : int, optional
        The most threads to use. By default, one for each core.
    progress : bool or callable, optional
        As for `fit_population`.

    Returns
    -------
    pandas.DataFrame
        As `PopulationFit.estimates`. An interval is the posterior's, widened to hold the estimate.

    Examples
    --------
    >>> import rlwm
    >>> trials = rlwm.simulate("classic", design="short", n_participants=4)
    >>> len(rlwm.models.population.independent_estimates(trials, "classic"))
    4
    """
    model = find_model(model)
    require_options(min_rt_ms, seed, jobs)
    sample = gather(trials, model, min_rt_ms, formula="condition" if by_condition else "")
    bank, n = Bank(sample.arrays, model), len(sample.arrays)
    prior, effort = Prior.around(*moments(bank.scale, None)), Effort(seed, jobs, progress, True)
    points = sample_population(bank, np.arange(n + 1), np.ones((n, 1)), prior, effort).points
    figures = session_figures(bank, points)[0]
    if n >= SESSIONS_A_PARAMETER * len(bank.names) > SESSIONS_A_PARAMETER:
        values = np.where(bank.has, natural(bank.scale, _unmixed(points.astype(float))), np.nan)
        low, high = np.minimum(figures[..., 1], values), np.maximum(figures[..., 2], values)
        figures = np.stack([values, low, high], axis=2)
    return estimates_table(sample, list(bank.names), figures)


def _unmixed(points: Floats) -> Floats:
    """(sessions, k) from the posterior's (sessions, draws, k)."""
    centre = points.mean(axis=(0, 1))
    spread = np.cov(points.reshape(-1, len(centre)).T)
    root = np.linalg.cholesky(spread)
    white = np.linalg.solve(root, (points.mean(axis=1) - centre).T).T
    revealed, axes = np.linalg.eigh(white.T @ white / len(white))
    unmix = root @ axes / revealed.clip(_LEAST_REVEALED, 1) @ axes.T
    reliability = np.diag(spread) / np.diag(unmix @ root.T)
    return np.asarray(centre + reliability * (white @ unmix.T))
