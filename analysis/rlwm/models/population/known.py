"""What follows from a population that is taken as known: estimates, people, and precision."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rlwm.errors import InputError
from rlwm.models._engine.bank import Bank
from rlwm.models.catalog import Model, find_model
from rlwm.models.population._sample import estimates_table, gather, require_options
from rlwm.models.population._sampler.run import sample_sessions
from rlwm.models.population._tables import session_figures
from rlwm.models.population._unbounded import natural, scale_among, scale_for, unbounded
from rlwm.models.population.prior import Prior, as_population, moments
from rlwm.models.population.summary import Population

_SET_SIZES = (2, 3, 4, 5, 6)
_ESTIMATE_SWEEPS, _INFORMATION_SWEEPS = 250, 100


def default_population(
    model: str | Model, set_sizes: Iterable[int] = _SET_SIZES, conditions: Iterable[str] = ()
) -> Population:
    """The people of public studies, on whom the default prior is centred.

    Parameters
    ----------
    model : str or Model
        A model, or its name.
    set_sizes : iterable of int, optional
        Those of the design, for a model whose parameters differ by set size.
    conditions : iterable of str, optional
        Those of the design, for a model whose parameters differ by condition.

    Returns
    -------
    Population
        A parameter that was not estimated from them has the model's typical values.
    """
    model = find_model(model)
    scale = scale_for(model, set_sizes, conditions)
    return as_population(model, scale.names, *moments(scale, None))


def estimate_sessions(
    trials: pd.DataFrame,
    model: str | Model,
    population: Population | None = None,
    *,
    min_rt_ms: float | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Each session's estimates and intervals as one more member of a population.

    Parameters
    ----------
    trials : pandas.DataFrame
        The trial table, as `read_trials` gives it.
    model : str or Model
        A model, or its name.
    population : Population, optional
        That of a fit. By default, that of public studies, widened for children and patients.
    min_rt_ms : float, optional
        Skip trials whose RT is not above this, in ms. By default none is skipped.
    seed : int, default 0
        The same seed gives the same result.

    Returns
    -------
    pandas.DataFrame
        As `PopulationFit.estimates`.
    """
    model = find_model(model)
    require_options(min_rt_ms, seed)
    sample = gather(trials, model, min_rt_ms)
    bank = Bank(sample.arrays, model)
    mean, covariance = moments(bank.scale, population)
    if population is None:
        covariance = Prior.around(mean, covariance).covariance()
    points = sample_sessions(bank, mean, covariance, seed, _ESTIMATE_SWEEPS)
    return estimates_table(sample, list(bank.names), session_figures(bank, points)[0])


def information(
    trials: pd.DataFrame,
    model: str | Model,
    population: Population | None = None,
    *,
    seed: int = 0,
) -> pd.DataFrame:
    """The Fisher information that one session like these gives about the population's mean.

    With `J` this matrix, the mean of n people has the covariance ``inv(J) / n``, and with `S` the
    population's `residual_covariance`, a session's reliability is ``diag(S @ J @ S) / diag(S)``.

    Parameters
    ----------
    trials : pandas.DataFrame
        Sessions of people from the population, usually simulated.
    model : str or Model
        A model, or its name.
    population : Population, optional
        By default, that of public studies.
    seed : int, default 0
        The same seed gives the same result.

    Returns
    -------
    pandas.DataFrame
        A row and a column for each parameter, on the unbounded scale.
    """
    model = find_model(model)
    require_options(None, seed)
    bank = Bank(gather(trials, model, None).arrays, model)
    mean, covariance = moments(bank.scale, population, residual=True)
    whiten = np.linalg.inv(np.linalg.cholesky(covariance))
    points = (sample_sessions(bank, mean, covariance, seed, _INFORMATION_SWEEPS) - mean) @ whiten.T
    # A score is the posterior mean here. The two halves' product is free of the sampler's noise.
    early, late = (half.mean(axis=1) for half in np.split(points, 2, axis=1))
    explained = (early.T @ late + late.T @ early) / (2 * len(points))
    # The sample's own spread is divided out, since it strays from the population's by chance.
    flat = points.reshape(-1, len(mean))
    rescale = np.linalg.inv(np.linalg.cholesky(flat.T @ flat / len(flat)))
    shares, axes = np.linalg.eigh(rescale @ explained @ rescale.T)
    factor = whiten.T @ axes * np.sqrt(shares.clip(1e-4, 1))
    return pd.DataFrame(factor @ factor.T, bank.names, bank.names)


def draw_people(
    model: str | Model,
    n: int,
    population: Population | None = None,
    *,
    shift: Mapping[str, ArrayLike] | None = None,
    set_sizes: Iterable[int] = _SET_SIZES,
    conditions: Iterable[str] = (),
    seed: int = 0,
) -> pd.DataFrame:
    """True parameter values of people from a population, for `simulate`.

    Parameters
    ----------
    model : str or Model
        A model, or its name.
    n : int
        How many people.
    population : Population, optional
        That of a pilot. By default, that of public studies.
    shift : mapping, optional
        An effect by parameter, in SDs on the unbounded scale: one number, or one for each person.
    set_sizes : iterable of int, optional
        Those of the design, for a model whose parameters differ by set size.
    conditions : iterable of str, optional
        Those of the design, for a model whose parameters differ by condition.
    seed : int, default 0
        The same seed gives the same result.

    Returns
    -------
    pandas.DataFrame
        `participant`, and a column for each parameter in natural units.
    """
    model = find_model(model)
    scale = scale_for(model, set_sizes, conditions)
    mean, covariance = moments(scale, population, residual=True)
    points = np.random.default_rng(seed).multivariate_normal(mean, covariance, n, method="cholesky")
    for name, size in (shift or {}).items():
        if name not in scale.names:
            raise InputError(
                f"Model {model.name} has no parameter {name}. It has {', '.join(scale.names)}."
            )
        j = scale.names.index(name)
        points[:, j] += np.asarray(size, float) * np.sqrt(covariance[j, j])
    people = pd.DataFrame(natural(scale, points), columns=scale.names)
    people.insert(0, "participant", [str(number + 1) for number in range(n)])
    return people


def to_unbounded(model: str | Model, table: pd.DataFrame) -> pd.DataFrame:
    """A table with its parameters moved from natural units to the scale of effects and draws.

    Parameters
    ----------
    model : str or Model
        A model, or its name.
    table : pandas.DataFrame
        A column for each of the model's parameters. Other columns are carried along.

    Returns
    -------
    pandas.DataFrame
        The logit of each value's share of its range.
    """
    scale = scale_among(find_model(model), map(str, table))
    points = unbounded(scale, table[scale.names].to_numpy(float))
    return table.assign(**dict(zip(scale.names, points.T, strict=True)))


def to_natural(model: str | Model, table: pd.DataFrame) -> pd.DataFrame:
    """The inverse of `to_unbounded`.

    Parameters
    ----------
    model : str or Model
        A model, or its name.
    table : pandas.DataFrame
        A column for each of the model's parameters. Other columns are carried along.

    Returns
    -------
    pandas.DataFrame
        The same table in natural units.
    """
    scale = scale_among(find_model(model), map(str, table))
    values = natural(scale, table[scale.names].to_numpy(float))
    return table.assign(**dict(zip(scale.names, values.T, strict=True)))
