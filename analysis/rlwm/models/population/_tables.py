"""From the posterior's draws to the tables of a population fit."""

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from rlwm.models._engine.bank import Bank
from rlwm.models._engine.layout import Floats
from rlwm.models.model import Model
from rlwm.models.population._effects import interval
from rlwm.models.population._sampler.run import Posterior
from rlwm.models.population._unbounded import natural
from rlwm.models.population.formula import Terms
from rlwm.models.population.prior import Prior, as_population
from rlwm.models.population.summary import Population

_SESSIONS_AT_ONCE = 64


def session_figures(bank: Bank, points: NDArray[np.floating]) -> tuple[Floats, NDArray[np.float32]]:
    """(sessions, k, 3) of means and intervals, and all draws, both in natural units."""
    figures, values = np.empty((*bank.has.shape, 3)), np.empty(points.shape, np.float32)
    for start in range(0, len(points), _SESSIONS_AT_ONCE):
        own = slice(start, start + _SESSIONS_AT_ONCE)
        own_values = np.where(
            bank.has[own, None], natural(bank.scale, points[own].astype(float)), np.nan
        )
        low, high = np.quantile(own_values, (0.025, 0.975), axis=1)
        # A small, far mode can pull a mean out of the interval.
        figures[own] = np.stack([own_values.mean(axis=1).clip(low, high), low, high], axis=2)
        values[own] = own_values
    figures[:, _is_biased(bank), 1:] = np.nan
    return figures, values


def draws_dataset(
    posterior: Posterior, names: list[str], terms: Terms, effects: Floats
) -> xr.Dataset:
    each = ("chain", "draw", "parameter")
    sds = np.sqrt(np.diagonal(posterior.covariances, 0, -2, -1))
    between = sds[:, :, 0]
    correlation = posterior.covariances[:, :, 0] / between[..., None] / between[..., None, :]
    variables: dict[str, tuple[tuple[str, ...], Floats]] = {
        "mean": (each, posterior.weights[:, :, 0]),
        "sd": (each, between),
        "correlation": ((*each, "other"), correlation),
    }
    coordinates = {"chain": range(len(sds)), "draw": range(sds.shape[1])}
    labels = {"parameter": names, "other": names}
    if terms.names:
        variables["effect"] = ("chain", "draw", "term", "parameter"), effects
        labels["term"] = terms.names
    if sds.shape[2] > 1:
        variables["sd_within"] = each, sds[:, :, 1]
        variables["icc"] = each, between**2 / (sds**2).sum(axis=2)
    return xr.Dataset(variables, {**coordinates, **labels})


def _session_sd(posterior: Posterior) -> Floats:
    return np.asarray(np.diagonal(posterior.covariances, 0, -2, -1).sum(axis=2) ** 0.5)


def spread_table(posterior: Posterior, bank: Bank, draws: xr.Dataset, prior: Prior) -> pd.DataFrame:
    means = draws["mean"].to_numpy()
    variance = np.median(_session_sd(posterior), axis=(0, 1)) ** 2
    # Under a prior without correlations, nothing is borrowed from other parameters.
    left = (
        np.diagonal(np.linalg.inv(posterior.curvatures + np.diag(1 / variance)), 0, 1, 2) / variance
    )
    icc = draws["icc"].to_numpy() if "icc" in draws else np.full((1, 1, len(variance)), np.nan)
    table = pd.DataFrame(
        {
            "parameter": bank.names,
            **interval("typical", natural(bank.scale, means)),
            "mean": np.median(means, axis=(0, 1)),
            "sd": np.median(draws["sd"], axis=(0, 1)),
            "pinned_down": (1 - left.mean(axis=0, where=bank.has)).clip(0, 1),
            **interval("icc", icc),
            "prior_mean": prior.mean,
            "prior_sd": prior.sd,
        }
    )
    table.loc[_is_biased(bank), ["typical_low", "typical_high"]] = np.nan
    return table


def _is_biased(bank: Bank) -> list[bool]:
    return [bank.model.is_biased(name) for name in bank.names]


def diagnostics_table(posterior: Posterior, names: list[str], terms: Terms) -> pd.DataFrame:
    kinds = [
        ("mean", ""),
        *(("effect", term) for term in terms.names),
        ("sd", ""),
        ("sd_within", ""),
    ]
    rows = [(kind, name, term) for kind, term in kinds[: len(posterior.ess)] for name in names]
    table = pd.DataFrame(rows, columns=["quantity", "parameter", "term"])
    return table.assign(r_hat=posterior.r_hat.ravel(), ess_bulk=posterior.ess.ravel())


def population_of(
    posterior: Posterior, model: Model, design: Floats, spread: pd.DataFrame, n_people: int
) -> Population:
    weights = posterior.weights.reshape(-1, *posterior.weights.shape[2:])
    average = weights.mean(axis=0)
    residual = posterior.covariances.sum(axis=2).mean(axis=(0, 1))
    explained = design[:, 1:] @ average[1:]
    doubt = np.atleast_2d(np.cov(weights[:, 0].T))
    return as_population(
        model,
        spread["parameter"].tolist(),
        average[0],
        residual + explained.T @ explained / len(design) + doubt,
        residual_covariance=residual.tolist(),
        icc=spread["icc"].tolist() if spread["icc"].notna().all() else None,
        n_people=n_people,
    )
