"""Empirical-Bayes estimates: each person's parameters under a prior learned from the group.

On the search scale each parameter is normal across people, and capacity is categorical. The prior
is found by expectation-maximisation over importance samples. The usual Laplace approximation is
not enough here: it drives the prior of a weakly measured parameter into a bound.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rlwm.models._layout import Floats
from rlwm.models._parallel import in_threads
from rlwm.models._problem import Surface
from rlwm.models._scale import Scale
from rlwm.models._simd import WIDTH
from rlwm.models._trial_arrays import TrialArrays, checked, sessions
from rlwm.models.catalog import Model, Models
from rlwm.models.fitting import in_catalog_order
from rlwm.models.forward import checked_values, fitted_rows, models_in

MIN_PEOPLE = 5
_ROUNDS, _UPDATES_A_ROUND, _DRAWS = 3, 6, 192
# The typical spread counts as this many people, so that a small group's cannot collapse to zero.
_PSEUDO_PEOPLE = 2


class _Fitted(NamedTuple):
    session: TrialArrays
    values: dict[str, float]


def hierarchical(
    trials: pd.DataFrame,
    parameters: pd.DataFrame,
    models: Models = None,
    *,
    min_rt_ms: float | None = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Hierarchical estimates for the fitted people in both `trials` and the table from `fit`.

    A row has each parameter, and beside it the maximum-likelihood value as `NAME_ml`. A model
    with fewer than MIN_PEOPLE fitted people has no rows. `min_rt_ms` must be that of the fit.

    Parameters
    ----------
    trials : pandas.DataFrame
        The trial table, as `read_trials` gives it.
    parameters : pandas.DataFrame
        A parameter table, as `fit` gives it.
    models : Models, optional
        The models to use, or their names. By default, all.
    min_rt_ms : float, optional
        Skip trials whose RT is not above this, in ms. By default none is skipped.
    jobs : int, optional
        Threads to use. By default, one for each core.

    Returns
    -------
    pandas.DataFrame
        A row for each session and model.
    """
    everyone = list(sessions(checked(trials), min_rt_ms))
    found = models_in(parameters, models)
    table = pd.DataFrame(
        [row for model in found for row in _rows(model, everyone, parameters, jobs)]
    )
    names = [name + end for name in in_catalog_order(table.columns) for end in ("", "_ml")]
    return table.reindex(columns=["participant", "model", *names])


def _rows(
    model: Model, everyone: list[TrialArrays], parameters: pd.DataFrame, jobs: int | None
) -> list[dict[str, Any]]:
    known = fitted_rows(parameters, model)
    fits = [
        _Fitted(session, checked_values(model, session, known[session.label]))
        for session in everyone
        if session.label in known
    ]
    if len(fits) < MIN_PEOPLE:
        return []
    return [
        {"participant": session.label, "model": model.name, **estimate}
        | {f"{name}_ml": value for name, value in values.items()}
        for (session, values), estimate in zip(fits, _estimate(model, fits, jobs), strict=True)
    ]


class _Prior(NamedTuple):
    mean: Floats
    variance: Floats
    capacity_shares: Floats


class _Draws(NamedTuple):
    """Importance samples of one person's parameters."""

    points: Floats  # (capacities, draws, coordinates)
    log_ratios: Floats  # (capacities, draws): log likelihood less log density of the proposal


class _Member:
    """One person of the group. `own` are the group's coordinates that this person has."""

    def __init__(self, fit: _Fitted, model: Model, names: list[str], capacities: Floats) -> None:
        self.surface, self.capacities = Surface(fit.session, model), capacities
        scale = self.surface.scale
        self.own = np.array([names.index(name) for name in scale.names], np.int64)
        self.optimum = scale.points(np.array([fit.values[name] for name in scale.names]))
        self.modes: Floats | None = None
        self.rng = fit.session.random_numbers(0)

    def _locate(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """The posterior's mode at each capacity, and the curvature there."""
        n, starts = len(self.capacities), self.modes
        if starts is None:
            starts = np.repeat([self.optimum, mean], n, axis=0)
        capacities, penalty = (
            np.resize(self.capacities, len(starts)),
            np.array([mean, 1 / variance]),
        )
        found = self.surface.descend(starts, capacities, 0.05, prior=penalty)
        best = found.costs.reshape(-1, n).argmin(axis=0) * n + np.arange(n)
        self.modes = found.points[best]
        return self.modes, found.curves[best]

    def draw(self, prior: _Prior, n: int) -> _Draws:
        """Draw around the posterior's mode at each capacity, and some from the prior itself.

        The latter keep the weights bounded, and find the modes that the descents miss.
        """
        mean, variance, capacities = prior.mean[self.own], prior.variance[self.own], self.capacities
        modes, curves = self._locate(mean, variance)
        modes = modes[:, None]
        # Tempering the likelihood widens the proposal only where the data narrow the prior.
        roots = np.linalg.cholesky((curves + np.diag(1 / variance)) / 2)

        n_near = n - n // 8
        normal = self.rng.standard_normal((len(capacities), n, len(mean)))
        near = modes + normal[:, :n_near] @ np.linalg.inv(roots)
        points = np.concatenate([near, mean + normal[:, n_near:] * np.sqrt(variance)], axis=1)
        log_height = np.log(np.diagonal(roots, 0, 1, 2)).sum(axis=1, keepdims=True)
        log_near = log_height - 0.5 * (((points - modes) @ roots) ** 2).sum(axis=2)
        log_far = -0.5 * ((points - mean) ** 2 @ (1 / variance) + np.log(variance).sum())
        log_proposal = np.logaddexp(log_near + np.log(n_near), log_far + np.log(n - n_near))
        nll = [
            self.surface.screen(own.reshape(n // WIDTH, WIDTH, len(mean)), capacity).ravel()
            for own, capacity in zip(points, capacities, strict=True)
        ]
        return _Draws(points, -np.array(nll) - log_proposal)

    def weigh(self, draws: _Draws, prior: _Prior) -> Floats:
        """Each draw's share of the posterior."""
        squares = (draws.points - prior.mean[self.own]) ** 2 @ (1 / prior.variance[self.own])
        log_weights = draws.log_ratios - 0.5 * squares + np.log(prior.capacity_shares)[:, None]
        weights: Floats = np.exp(log_weights - log_weights.max())
        return np.asarray(weights / weights.sum())

    def estimate(self, prior: _Prior, n: int) -> dict[str, float]:
        """The posterior means, and the most probable capacity."""
        draws, scale = self.draw(prior, n), self.surface.scale
        weights = self.weigh(draws, prior)
        means = np.tensordot(weights, scale.values(draws.points)).clip(*scale.ranges.T)
        estimate = dict(zip(scale.names, means.tolist(), strict=True))
        if self.surface.model.whole_capacity:
            estimate["capacity"] = self.capacities[weights.sum(axis=1).argmax()]
        return estimate


def _estimate(model: Model, fits: list[_Fitted], jobs: int | None) -> Iterator[dict[str, float]]:
    scale = Scale(model, tuple({cell for session, _ in fits for cell in session.cells}))
    fixed = [model.fixed.get("capacity", np.inf)]
    capacities = np.array(model.capacities if model.whole_capacity else fixed, float)
    members = [_Member(fit, model, scale.names, capacities) for fit in fits]
    n_draws = _DRAWS if len(capacities) == 1 else _DRAWS // 2

    optima = np.full((len(members), len(scale.names)), np.nan)
    for row, member in zip(optima, members, strict=True):
        row[member.own] = member.optimum
    mean = np.nanmean(optima, axis=0)
    evenly = np.full(len(capacities), 1 / len(capacities))
    prior = _Prior(mean, (2 * scale.typical_sd) ** 2, evenly)
    for _ in range(_ROUNDS):
        drawn = list(in_threads(partial(_Member.draw, prior=prior, n=n_draws), members, jobs))
        for _ in range(_UPDATES_A_ROUND):
            prior = _update(prior, members, drawn, scale)
    return in_threads(partial(_Member.estimate, prior=prior, n=3 * n_draws), members, jobs)


def _update(prior: _Prior, members: list[_Member], drawn: list[_Draws], scale: Scale) -> _Prior:
    """One step of expectation-maximisation."""
    n, sums, squares = np.zeros((3, len(prior.mean)))
    counts = np.ones(len(prior.capacity_shares))
    for member, draws in zip(members, drawn, strict=True):
        weights = member.weigh(draws, prior)
        flat, points = weights.ravel(), draws.points.reshape(weights.size, len(member.own))
        n[member.own] += 1
        sums[member.own] += flat @ points
        squares[member.own] += flat @ points**2
        counts += weights.sum(axis=1)
    spread = squares - sums**2 / n + _PSEUDO_PEOPLE * scale.typical_sd**2
    return _Prior(sums / n, spread / (n + _PSEUDO_PEOPLE), counts / counts.sum())
