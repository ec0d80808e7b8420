"""Proposals for the move that changes the population and its sessions together."""

import math

import numpy as np

from rlwm.models._engine.layout import Floats, Integers
from rlwm.models.population._sampler.surrogate import transposed

_TARGET_ACCEPTANCE = 0.45  # near the optimum for a proposal in few dimensions
_TAIL_DEGREES = 4.0  # a proposal's tails must be heavier than the posterior's
# Slow parameters are found by how far they move in this many sweeps. The power makes the slowest
# get most of the proposals.
_LAG, _PICK_POWER = 4, 3


def coordinates(weights: Floats, covariance: Floats) -> Floats:
    """(..., k, columns + 1): each parameter's weights, and the logarithm of its SD."""
    log_sds = 0.5 * np.log(np.diagonal(covariance, 0, -2, -1))
    return np.concatenate([transposed(weights), log_sds[..., None]], axis=-1)


class PopulationProposal:
    """Proposals for the coordinates of a few parameters, from a t fitted to earlier draws of each.

    Those that have moved slowly are picked most. From 1 up, `size` is how many get a fresh draw.
    Below 1, it is the length of a preconditioned Crank-Nicolson step (Cotter et al. 2013) that one
    of them takes.
    """

    def __init__(self, draws: Floats, size: float) -> None:
        self.size, self._centres = size, draws.mean(axis=(0, 1))
        flat = (draws - self._centres).reshape(-1, *self._centres.shape).swapaxes(0, 1)
        covariances = transposed(flat) @ flat / flat.shape[1]
        self._chols = np.linalg.cholesky(covariances + 1e-12 * np.eye(flat.shape[2]))
        self._whiteners = np.linalg.inv(self._chols)
        jumps = ((draws[_LAG:] - draws[:-_LAG]) ** 2).mean(axis=(0, 1))
        self._pick_weights = (np.diagonal(covariances, 0, 1, 2) / jumps).max(axis=1) ** _PICK_POWER

    def tune(self, accepted: float, tuning: float) -> None:
        self.size = min(
            self.size * math.exp(tuning * (accepted - _TARGET_ACCEPTANCE)), len(self._centres)
        )

    def pick(self, count: int, rng: np.random.Generator) -> Integers:
        waits: Floats = rng.exponential(size=len(self._pick_weights)) / self._pick_weights
        return waits.argsort()[:count]

    def propose(self, here: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The step from `here` (chains, k, columns + 1), and the log of Hastings' ratio."""
        count, length = max(1, int(self.size + rng.random())), min(1.0, self.size)
        picked = self.pick(count, rng)
        white = self._whiteners[picked] @ (here - self._centres)[:, picked, :, None]
        degrees = _TAIL_DEGREES + white.shape[2]
        before = _TAIL_DEGREES + (white**2).sum(axis=2, keepdims=True)
        scale = length * np.sqrt(before / rng.chisquare(degrees, before.shape))
        moved = math.sqrt(1 - length**2) * white + scale * rng.standard_normal(white.shape)
        after = _TAIL_DEGREES + (moved**2).sum(axis=2, keepdims=True)
        step = np.zeros_like(here)
        step[:, picked] = (self._chols[picked] @ (moved - white))[..., 0]
        return step, 0.5 * degrees * np.log(after / before).sum(axis=(1, 2, 3))
