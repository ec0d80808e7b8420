"""A Gaussian stand-in for each session's likelihood, from which the sampler shapes proposals."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlwm.models._bank import Bank, information
from rlwm.models._layout import Floats

_NEWTON_STEPS = 12


def transposed(matrices: NDArray[Any]) -> Floats:
    return np.swapaxes(matrices, -1, -2)


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray(matrices @ vectors[..., None])[..., 0]


def climb(bank: Bank, starts: Floats, mean: Floats, precision: Floats) -> tuple[Floats, Floats]:
    """Points near each session's posterior mode above `starts`, and the likelihood's curvature."""
    problem, (n, k) = bank.problem(), starts.shape
    best, heights, reach = starts.copy(), np.full(n, -np.inf), np.ones(n)
    slopes, curves, points = np.zeros((n, k)), np.zeros((n, k, k)), starts.copy()
    slope, curve = np.zeros((n, k)), np.zeros((n, k, k))
    for _ in range(_NEWTON_STEPS):
        found = np.array([information(problem, i, points[i], slope[i], curve[i]) for i in range(n)])
        bank.check(problem)
        pull = (points - mean) @ precision
        found -= 0.5 * (pull * (points - mean)).sum(axis=1)
        up = (found > heights) & np.isfinite(curve).all(axis=(1, 2))
        best[up], heights[up], slopes[up], curves[up] = (
            part[up] for part in (points, found, slope - pull, curve)
        )
        reach = np.where(up, np.minimum(1, 2 * reach), reach / 3)
        step = np.linalg.solve(curves + precision, slopes[..., None])[..., 0]
        length = np.sqrt((step @ precision * step).sum(axis=1))
        points = best + step * (reach / np.maximum(1, length / 2))[:, None]
    return best, curves


class Moments:
    """Sums over draws of each session's point and of the prior's gradient there.

    The posterior's gradient has mean 0 and covariance -I with the point (Stein's identity), so
    these give the regression of the likelihood's gradient on the point without computing it.
    """

    def __init__(self, n_sessions: int, k: int) -> None:
        self.n = 0
        self.sums, self.products = np.zeros((n_sessions, 2 * k)), np.zeros((n_sessions, 2 * k, k))

    def add(self, points: Floats, prior_gradients: Floats) -> None:
        """Both are (sessions, k, lanes)."""
        both = np.concatenate([points, prior_gradients], axis=1)
        self.n += points.shape[2]
        self.sums += both.sum(axis=2)
        self.products += both @ transposed(points)

    def centred(self) -> tuple[Floats, Floats]:
        """The means (sessions, 2k), and their covariances with the point (sessions, 2k, k)."""
        means, k = self.sums / self.n, self.products.shape[2]
        return means, self.products / self.n - means[:, :, None] * means[:, None, :k]

    def refit(self, curves: Floats, slopes: Floats, has: Floats, trust: float) -> None:
        """Move the surrogates towards these draws' by the share `trust`, in place."""
        k = slopes.shape[1]
        means, covariances = self.centred()
        root = np.linalg.cholesky(covariances[:, :k] + 1e-9 * np.eye(k))
        inverse = np.linalg.inv(root)
        white = transposed(root) @ covariances[:, k:] @ transposed(inverse)
        values, vectors = np.linalg.eigh(np.eye(k) + (white + transposed(white)) / 2)
        factor = (
            transposed(inverse) @ vectors * np.sqrt(values.clip(0, 2))[:, None] * has[..., None]
        )
        curves += trust * (factor @ transposed(factor) - curves)
        slopes[:] = _times(curves, means[:, :k]) - means[:, k:] * has
