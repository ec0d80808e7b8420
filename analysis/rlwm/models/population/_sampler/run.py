"""Run the chains: warm-up, then as many sweeps as convergence takes."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Generic, NamedTuple, TypeVar

import joblib
import numpy as np
from numpy.typing import NDArray

from rlwm.common.progress import Progress, progress_bar
from rlwm.models._engine.bank import Bank
from rlwm.models._engine.layout import Floats, Integers
from rlwm.models.population._sampler.chains import Chains
from rlwm.models.population._sampler.convergence import r_hat_and_ess
from rlwm.models.population._sampler.hierarchy import Hierarchy
from rlwm.models.population._sampler.surrogate import MOST_OBSERVED
from rlwm.models.population.prior import Prior

MAX_R_HAT, MIN_ESS, MAX_SWEEPS = 1.01, 400, 200_000
# Only a small study gets all of those. Its sweeps are cheap, and it may have a minor mode that the
# chains must enter and leave many times. A larger one gets the same work, down to a least number.
_MOST_SESSION_SWEEPS, _LEAST_LIMIT = 5_000_000, 50_000
# Sweeps in each window of the warm-up, after which the proposals are fitted again.
_WARM_UP, _BRIEF_WARM_UP = (15, 25, 50, 110), (15, 25, 40, 70)
_FIRST_CHECK, _BRIEF_SWEEPS = 250, 160
_KEPT_OF_POPULATION, _KEPT_OF_SESSIONS = 1024, 160
# A chain can need thousands of sweeps to leave where it began, in a minor mode or far from the mean
# of a large study. So each check may discard one of these shares of the run as further warm-up.
_DISCARDED_SHARES = (0.0, 0.25, 0.5)
# The first gain of the Robbins-Monro tuning of step sizes, and the sweeps over which it halves.
_TUNING, _TUNING_HALVES_AFTER = 0.15, 20
# A run that falls short by some factor is lengthened by less than that, as R-hat and ESS are noisy
# and an overshoot is wasted. The limits keep the checks from being either too frequent or too rare.
_GROWTH_POWER, _LEAST_GROWTH, _MOST_GROWTH = 0.7, 1.12, 2
# With less work than this in a thread, waking it costs more than it saves.
_BLOCKS_A_THREAD = 250

_Draw = TypeVar("_Draw")


class Effort(NamedTuple):
    seed: int
    jobs: int | None
    progress: Progress
    brief: bool


class Posterior(NamedTuple):
    weights: Floats  # (chains, draws, columns of the design, k)
    covariances: Floats  # (chains, draws, levels, k, k)
    points: NDArray[np.float32]  # (sessions, draws of all chains, k)
    curvatures: Floats  # (sessions, k, k): the curvature of each likelihood's surrogate
    r_hat: Floats  # (columns + levels, k): the weights, then the SDs
    ess: Floats
    n_sweeps: int

    @property
    def converged(self) -> bool:
        return bool(self.r_hat.max() <= MAX_R_HAT and self.ess.min() >= MIN_ESS)


class Check(NamedTuple):
    shortfall: float  # the factor by which the draws miss the rule for stopping
    discarded: float  # the share of the run, from its start, that they leave out
    r_hat: Floats
    ess: Floats


class _Thinned(Generic[_Draw]):
    """Evenly spaced draws from a run of any length: between half of `most` and `most`."""

    def __init__(self, most: int) -> None:
        self.draws: list[_Draw] = []
        self._most, self._every = most, 1

    def wants(self, sweep: int) -> bool:
        if sweep % self._every == 0 and len(self.draws) == self._most:
            self.draws, self._every = self.draws[::2], 2 * self._every
        return sweep % self._every == 0


@contextmanager
def _threads(jobs: int | None, n_blocks: int) -> Iterator[tuple[ThreadPoolExecutor, int]]:
    n_threads = max(1, min(jobs or joblib.cpu_count(), n_blocks // _BLOCKS_A_THREAD))
    with ThreadPoolExecutor(n_threads) as pool:
        yield pool, n_threads


def sample_sessions(
    bank: Bank, mean: Floats, covariance: Floats, seed: int, n_sweeps: int
) -> Floats:
    """(sessions, draws, k) under a population that is known."""
    each_alone = np.arange(len(bank.has) + 1)
    chains = Chains(bank, each_alone, mean, covariance, np.random.default_rng(seed))
    for length in _BRIEF_WARM_UP:
        for _ in range(length):
            chains.sweep(_TUNING)
            chains.observe()
        chains.adapt()
    draws = []
    for _ in range(n_sweeps):
        chains.sweep(0.0)
        draws.append(chains.points.copy())
    chains.check()
    return np.concatenate(draws, axis=2).transpose(0, 2, 1)


def sample_population(
    bank: Bank, people: Integers, design: Floats, prior: Prior, effort: Effort
) -> Posterior:
    seed, jobs, progress, brief = effort
    windows = _BRIEF_WARM_UP if brief else _WARM_UP
    planned = _BRIEF_SWEEPS if brief else _FIRST_CHECK
    limit = min(MAX_SWEEPS, max(_LEAST_LIMIT, _MOST_SESSION_SWEEPS // len(design)))
    bar = progress_bar(progress, "Population fit", sum(windows) + planned, "sweep")
    with bar, _threads(jobs, int(bank.n_blocks.sum())) as threads:
        rng = np.random.default_rng(seed)
        chains = Chains(bank, people, prior.mean, prior.covariance(), rng, *threads)
        hierarchy = Hierarchy(chains, design, prior)
        for length in windows:
            recent = []
            for _ in range(length):
                hierarchy.sweep(_TUNING)
                chains.observe()
                recent.append((hierarchy.weights.copy(), hierarchy.covariances()))
                bar.update()
            chains.adapt()
            hierarchy.adapt(*map(np.array, zip(*recent, strict=True)))

        population: _Thinned[tuple[Floats, Floats]] = _Thinned(_KEPT_OF_POPULATION)
        sessions: _Thinned[NDArray[np.float32]] = _Thinned(2 * _KEPT_OF_SESSIONS)
        done, next_adaptation = 0, _FIRST_CHECK
        while True:
            for sweep in range(done, planned):
                hierarchy.sweep(_TUNING / (1 + sweep / _TUNING_HALVES_AFTER))
                if not brief and sweep % math.ceil(next_adaptation / MOST_OBSERVED) == 0:
                    chains.observe()
                if population.wants(sweep):
                    population.draws.append((hierarchy.weights.copy(), hierarchy.covariances()))
                if sessions.wants(sweep):
                    sessions.draws.append(chains.points.astype(np.float32))
                bar.update()
            chains.check()
            done = planned
            weights, covariances = map(np.array, zip(*population.draws, strict=True))
            shares = _DISCARDED_SHARES[:1] if brief else _DISCARDED_SHARES
            shortfall, discarded, r_hat, ess = best_check(weights, covariances, shares)
            if brief or shortfall <= 1 or done >= limit:
                break
            # Diminishing adaptation (Roberts & Rosenthal 2007) keeps the posterior as the limit.
            if done >= next_adaptation:
                chains.adapt()
                hierarchy.adapt(_after(0.25, weights), _after(0.25, covariances))
                next_adaptation = 2 * done
            growth = np.clip(shortfall**_GROWTH_POWER, _LEAST_GROWTH, _MOST_GROWTH)
            planned = min(limit, math.ceil(done * growth))
            bar.total = sum(windows) + planned
            bar.set_postfix_str(f"R-hat {r_hat.max():.3f}, ESS {ess.min():.0f}")
    kept = sessions.draws[int(discarded * len(sessions.draws)) :]
    kept = kept[:: math.ceil(len(kept) / _KEPT_OF_SESSIONS)]
    sessions.draws.clear()
    points = np.concatenate(kept, axis=2).transpose(0, 2, 1)
    weights, covariances = (_after(discarded, x).swapaxes(0, 1) for x in (weights, covariances))
    return Posterior(weights, covariances, points, chains.surrogates.curvatures, r_hat, ess, done)


def _after(share: float, draws: Floats) -> Floats:
    return draws[int(share * len(draws)) :]


def best_check(
    weights: Floats, covariances: Floats, shares: tuple[float, ...] = _DISCARDED_SHARES
) -> Check:
    """With the first share to discard that leaves converged draws, or else the nearest to it."""
    checks = []
    for share in shares:
        r_hat, ess = _diagnose(_after(share, weights), _after(share, covariances))
        shortfall = max(MIN_ESS / ess.min(), (r_hat.max() - 1) / (MAX_R_HAT - 1))
        checks.append(Check(shortfall, share, r_hat, ess))
        if shortfall <= 1:
            break
    return min(checks)


def _diagnose(weights: Floats, covariances: Floats) -> tuple[Floats, Floats]:
    watched = np.concatenate([weights, np.sqrt(np.diagonal(covariances, 0, -2, -1))], axis=2)
    n_draws, n_chains, *shape = watched.shape
    r_hat, ess = r_hat_and_ess(np.ascontiguousarray(watched.reshape(n_draws, n_chains, -1).T))
    return r_hat.reshape(shape), ess.reshape(shape)
