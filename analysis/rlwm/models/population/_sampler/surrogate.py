"""Cheap stand-ins for each session's likelihood, from which the sampler shapes proposals."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from rlwm.models._engine.bank import Bank, information
from rlwm.models._engine.layout import Floats, Integers
from rlwm.models._engine.scale import Scale
from rlwm.models._engine.simd import WIDTH, compiled, load, store
from rlwm.models.population._sampler.algebra import cholesky, dot, solve, solve_transposed

_NEWTON_STEPS = 12  # the modes only start the chains, so they need not be exact
MOST_OBSERVED = 128  # sweeps that are kept for the next refit
# In units of the draws' own spread, where a Gaussian that describes them has a curvature of 1.
_MAX_CURVATURE = 2
# The old Gaussian weighs as much as this many draws for each parameter.
_DRAWS_OF_THE_OLD = 10


def transposed(matrices: NDArray[Any]) -> Floats:
    return np.swapaxes(matrices, -1, -2)


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray(matrices @ vectors[..., None])[..., 0]


def find_modes(
    bank: Bank, starts: Floats, mean: Floats, precision: Floats
) -> tuple[Floats, Floats]:
    """Points near each session's posterior mode above `starts`, and the likelihood's curvature."""
    problem, (n, k) = bank.problem(), starts.shape
    best, log_densities, step_size = starts.copy(), np.full(n, -np.inf), np.ones(n)
    slopes, curvatures, points = np.zeros((n, k)), np.zeros((n, k, k)), starts.copy()
    slope, curvature = np.zeros((n, k)), np.zeros((n, k, k))
    for _ in range(_NEWTON_STEPS):
        found = np.array(
            [information(problem, i, points[i], slope[i], curvature[i]) for i in range(n)]
        )
        bank.check(problem)
        prior_gradient = (points - mean) @ precision
        found -= 0.5 * (prior_gradient * (points - mean)).sum(axis=1)
        is_better = (found > log_densities) & np.isfinite(curvature).all(axis=(1, 2))
        best[is_better], log_densities[is_better], slopes[is_better], curvatures[is_better] = (
            part[is_better] for part in (points, found, slope - prior_gradient, curvature)
        )
        step_size = np.where(is_better, np.minimum(1, 2 * step_size), step_size / 3)
        step = np.linalg.solve(curvatures + precision, slopes[..., None])[..., 0]
        length = np.sqrt((step @ precision * step).sum(axis=1))
        points = best + step * (step_size / np.maximum(1, length / 2))[:, None]
    return best, curvatures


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
    """Two approximations of each session's log likelihood, with x its point and f its features.

    The quadratic one is f · hessian · f / 2 + gradient · f + linear · x, and `coefficients` holds
    these three side by side. It levels off towards a bound and has curved ridges, as real
    likelihoods do. The Gaussian one is slopes · x − x · curvatures · x / 2.
    """

    def __init__(self, bank: Bank, at: Floats, curvatures: Floats, slopes: Floats) -> None:
        """From the likelihood's curvature and gradient `at` one point of each session."""
        (n, k), self._has, self.links = bank.has.shape, bank.has, Links.of(bank.scale)
        self.curvatures, self.slopes = curvatures, slopes + _times(curvatures, at)
        rates = self.links.gradients(at[..., None], np.tile(np.eye(k), (n, 1, 1)))
        inverse = np.linalg.inv(rates + 1e-9 * np.eye(k))
        hessian = -inverse @ curvatures @ transposed(inverse)
        gradient = inverse @ slopes[..., None] - hessian @ self.links.features(at[..., None])
        self.coefficients = np.dstack([hessian, gradient, np.zeros((n, k))])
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
            points, log_densities = np.split(seen.reshape(len(seen), k + 1, -1), [k], axis=1)
            has = self._has[own, :, None]
            gradients = _refit_quadratic(
                self.coefficients[own], self.links, has, points, log_densities
            )
            _refit_gaussian(self.curvatures[own], self.slopes[own], has, points, gradients)
        self._n_seen = 0


def _refit_quadratic(
    coefficients: Floats,
    links: Links,
    has: NDArray[np.bool_],
    points: Floats,
    log_densities: Floats,
) -> Floats:
    """Correct `coefficients` by a ridge regression of their errors, and give their new gradients.

    `points` is (sessions, k, draws). What the draws say nothing about stays as it was.
    """
    k, features = points.shape[1], links.features(points)
    hessian, gradient, linear = np.split(coefficients, [k, k + 1], axis=2)
    fitted = (features * (hessian @ features / 2 + gradient) + linear * points).sum(
        axis=1, keepdims=True
    )
    per_unit, per_point = (has / (x.std(axis=2, keepdims=True) + 1e-9) for x in (features, points))
    centres, (i, j) = features.mean(axis=2, keepdims=True), np.triu_indices(k)
    parts = np.concatenate(
        [features * per_unit, points * per_point, log_densities - fitted], axis=1
    )
    parts -= parts.mean(axis=2, keepdims=True)
    lanes = np.ascontiguousarray(np.resize(parts, (WIDTH, *parts.shape[1:])).T)
    found = _regress(lanes).T[: len(parts), 1:, None]
    half = np.zeros(hessian.shape)
    half[:, i, j] = found[:, 2 * k :, 0]
    change = (half + transposed(half)) * per_unit * transposed(per_unit)
    hessian += change
    gradient += found[:, :k] * per_unit - change @ centres
    linear += found[:, k : 2 * k] * per_point
    return links.gradients(points, hessian @ features + gradient) + linear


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


def _refit_gaussian(
    curvatures: Floats, slopes: Floats, has: NDArray[np.bool_], points: Floats, gradients: Floats
) -> None:
    """Move the Gaussians towards the regression of the gradients on the points."""
    (_, k, n), means = points.shape, points.mean(axis=2)
    off = transposed(points - means[..., None])
    chol = np.linalg.cholesky(transposed(off) @ off / n + 1e-9 * np.eye(k))
    inverse = transposed(np.linalg.inv(chol))
    white = -transposed(chol) @ (gradients @ off / n) @ inverse
    values, vectors = np.linalg.eigh((white + transposed(white)) / 2)
    factor = inverse @ vectors * np.sqrt(values.clip(0, _MAX_CURVATURE))[:, None] * has
    curvatures += n / (n + _DRAWS_OF_THE_OLD * k) * (factor @ transposed(factor) - curvatures)
    slopes[:] = _times(curvatures, means) + gradients.mean(axis=2)
