"""Cheap stand-ins for each session's likelihood, from which the sampler shapes proposals."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from rlwm.models._bank import Bank, information
from rlwm.models._layout import Floats, Integers
from rlwm.models._scale import Scale
from rlwm.models._simd import WIDTH, compiled, load, store
from rlwm.models.population._algebra import cholesky, dot, solve, solve_transposed

_NEWTON_STEPS = 12
MOST_OBSERVED = 128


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


class Links(NamedTuple):
    """From a point to features: each coordinate's share of its range, or for one that acts as a
    multiple of another, (offset + share) times the other's feature.
    """

    pairs: Integers  # (links, 2): such a coordinate and the other, which is linked earlier or never
    offsets: Floats

    @classmethod
    def of(cls, scale: Scale) -> "Links":
        pairs = [(j, scale.anchors[j]) for j in scale.order if scale.anchors[j] >= 0]
        offsets = [0.0] * len(pairs)
        if len(scale.weighing):
            low, high = scale.ranges[scale.weighing[0]]
            pairs, offsets = [*pairs, tuple(scale.weighing)], [*offsets, low / (high - low or 1)]
        return cls(np.array(pairs, np.int64).reshape(-1, 2), np.array(offsets, float))

    def features(self, points: Floats) -> Floats:
        """Of (sessions, k, draws)."""
        features: Floats = expit(points)
        for (j, other), offset in zip(self.pairs, self.offsets, strict=True):
            features[:, j] = (offset + features[:, j]) * features[:, other]
        return features

    def gradients(self, points: Floats, slopes: Floats) -> Floats:
        """In the points, from `slopes` in the features, which are overwritten."""
        shares, features = expit(points), self.features(points)
        for (j, other), offset in zip(self.pairs[::-1], self.offsets[::-1], strict=True):
            slopes[:, other] += slopes[:, j] * (offset + shares[:, j])
            slopes[:, j] *= features[:, other]
        return np.asarray(slopes * shares * (1 - shares))


class Surrogates:
    """Two for each session, with x its point and f its features.

    `shapes` holds the log likelihood f · bends · f / 2 + rises · f + tilts · x, which levels off
    towards a bound and has curved ridges, as real ones do. `curves` and `slopes` hold the Gaussian
    nearest to it, slopes · x - x · curves · x / 2.
    """

    def __init__(self, bank: Bank, at: Floats, curves: Floats, slopes: Floats) -> None:
        """From the likelihood's curvature and gradient `at` one point of each session."""
        (n, k), self._has, self.links = bank.has.shape, bank.has, Links.of(bank.scale)
        self.curves, self.slopes = curves, slopes + _times(curves, at)
        rates = self.links.gradients(at[..., None], np.tile(np.eye(k), (n, 1, 1)))
        inverse = np.linalg.inv(rates + 1e-9 * np.eye(k))
        bends = -inverse @ curves @ transposed(inverse)
        rises = inverse @ slopes[..., None] - bends @ self.links.features(at[..., None])
        self.shapes = np.dstack([bends, rises, np.zeros((n, k))])
        self._seen, self._n_seen = np.empty((MOST_OBSERVED, n, k + 1, WIDTH), np.float32), 0

    def observe(self, points: Floats, log_likelihoods: Floats) -> None:
        place = self._seen[self._n_seen % MOST_OBSERVED]
        place[:, :-1], place[:, -1] = points, log_likelihoods
        self._n_seen += 1

    def refit(self) -> None:
        """Fit them, in place, to the draws observed since the last call."""
        n, k = self._has.shape
        for start in range(0, n, WIDTH):
            own = slice(start, start + WIDTH)
            seen = self._seen[: self._n_seen, own].transpose(1, 2, 0, 3).astype(float, order="C")
            points, heights = np.split(seen.reshape(len(seen), k + 1, -1), [k], axis=1)
            has = self._has[own, :, None]
            gradients = _reshape(self.shapes[own], self.links, has, points, heights)
            _straighten(self.curves[own], self.slopes[own], has, points, gradients)
        self._n_seen = 0


def _reshape(
    shapes: Floats, links: Links, has: NDArray[np.bool_], points: Floats, heights: Floats
) -> Floats:
    """Correct `shapes` by a ridge regression of their errors, and give their new gradients.

    `points` is (sessions, k, draws). What the draws say nothing about stays as it was.
    """
    k, features = points.shape[1], links.features(points)
    bends, rises, tilts = np.split(shapes, [k, k + 1], axis=2)
    fitted = (features * (bends @ features / 2 + rises) + tilts * points).sum(axis=1, keepdims=True)
    per_unit, per_point = (has / (x.std(axis=2, keepdims=True) + 1e-9) for x in (features, points))
    centres, (i, j) = features.mean(axis=2, keepdims=True), np.triu_indices(k)
    parts = np.concatenate([features * per_unit, points * per_point, heights - fitted], axis=1)
    parts -= parts.mean(axis=2, keepdims=True)
    lanes = np.ascontiguousarray(np.resize(parts, (WIDTH, *parts.shape[1:])).T)
    found = _regress(lanes).T[: len(parts), 1:, None]
    half = np.zeros(bends.shape)
    half[:, i, j] = found[:, 2 * k :, 0]
    change = (half + transposed(half)) * per_unit * transposed(per_unit)
    bends += change
    rises += found[:, :k] * per_unit - change @ centres
    tilts += found[:, k : 2 * k] * per_point
    return links.gradients(points, bends @ features + rises) + tilts


@compiled
def _regress(draws: Floats) -> Floats:
    """From (draws, 2k + 1, sessions): the weights on the last of 1, the others, and the products of
    the first k. BLAS would round differently with each number of threads, and a seed not repeat.
    """
    k = draws.shape[1] // 2
    size = 1 + 2 * k + k * (k + 1) // 2
    products, found = np.zeros((size, size, WIDTH)), np.zeros((size, WIDTH))
    terms = np.ones((size + 1, WIDTH, WIDTH))
    for start in range(0, len(draws), WIDTH):
        for d in range(WIDTH):
            draw, row = draws[start + d], 1 + 2 * k
            for i in range(2 * k):
                store(terms[1 + i], d, load(draw, i))
            for i in range(k):
                for j in range(i, k):
                    store(terms[row], d, load(draw, i) * load(draw, j))
                    row += 1
            store(terms[size], d, load(draw, 2 * k))
        for i in range(size):
            store(found, i, load(found, i) + dot(terms[i], terms[size]))
            for j in range(i + 1):
                store(products[i], j, load(products[i], j) + dot(terms[i], terms[j]))
    for i in range(size):
        store(products[i], i, load(products[i], i) + 1.0)
    cholesky(products)
    solve(products, found)
    solve_transposed(products, found)
    return found


def _straighten(
    curves: Floats, slopes: Floats, has: NDArray[np.bool_], points: Floats, gradients: Floats
) -> None:
    """Move the Gaussians towards the regression of the gradients on the points."""
    (_, k, n), means = points.shape, points.mean(axis=2)
    off = transposed(points - means[..., None])
    root = np.linalg.cholesky(transposed(off) @ off / n + 1e-9 * np.eye(k))
    inverse = transposed(np.linalg.inv(root))
    white = -transposed(root) @ (gradients @ off / n) @ inverse
    values, vectors = np.linalg.eigh((white + transposed(white)) / 2)
    factor = inverse @ vectors * np.sqrt(values.clip(0, 2))[:, None] * has
    curves += n / (n + 10 * k) * (factor @ transposed(factor) - curves)
    slopes[:] = _times(curves, means) + gradients.mean(axis=2)
