"""The population's side of the sampler: means, effects and covariances.

Each sweep draws them given the sessions' points (centred, which is exact and fast where the data
are strong), and then moves a few of them with the sessions carried along (which is fast where the
data are weak).
"""

from itertools import zip_longest

import numpy as np

from rlwm.models._layout import Floats, Integers
from rlwm.models._simd import WIDTH
from rlwm.models.population._chains import Chains, Level, by_chain
from rlwm.models.population._guide import Guide, coordinates
from rlwm.models.population._moves import carry_groups, move_scales
from rlwm.models.population._surrogate import transposed
from rlwm.models.population.prior import SCALE_WIDTH, Prior

# The share of sweeps in which everyone redraws one of the slow parameters from the population.
_REDRAWS = 0.6


class Hierarchy:
    """`design` is (sessions, columns): ones, then each term centred and scaled for its prior."""

    def __init__(self, chains: Chains, design: Floats, prior: Prior) -> None:
        self.chains, self.design, self.prior, self.rng = chains, design, prior, chains.rng
        k, q, n_levels = chains.k, design.shape[1], len(chains.levels)
        self._centre = np.vstack([prior.mean, np.zeros((q - 1, k))])
        self._firmness = np.vstack([prior.mean_sd, *[prior.effect_sd] * (q - 1)]) ** -2.0
        self.weights = np.repeat(self._centre[None], WIDTH, axis=0)  # (chains, columns, k)
        self._scale_centre = np.log(prior.sd) - 0.5 * np.log(n_levels)
        apart = SCALE_WIDTH * self.rng.standard_normal((n_levels, WIDTH, k))
        self._log_scales = self._scale_centre + apart
        self._matrices = [prior.wishart_matrix(within=bool(i)) for i in range(n_levels)]
        self._rows = [_constant_within(design, level) for level in chains.levels]
        self._below = np.tri(k, k, -1)
        self._guides: list[Guide] = []

    def covariances(self) -> Floats:
        """(chains, levels, k, k)."""
        precisions = np.array([level.now.precision for level in self.chains.levels])
        return np.linalg.inv(precisions.transpose(3, 0, 1, 2))

    def sweep(self, tuning: float) -> None:
        levels = self.chains.levels
        for level, guide in zip_longest(levels, self._guides):
            redraws = guide and self.rng.random() < _REDRAWS
            self.chains.move(level, tuning, int(guide.pick(1, self.rng)[0]) if redraws else -1)
            if len(levels) > 1:
                self._draw_people(*levels)
            for number in range(len(levels)):
                self._draw_population(number)
        for number, guide in enumerate(self._guides):
            self._carry(number, guide, tuning)

    def adapt(self, weights: Floats, covariances: Floats) -> None:
        """Guide the carrying moves by recent draws, which are (draws, chains, ...)."""
        sizes = [guide.size for guide in self._guides] or [1.0] * len(self.chains.levels)
        self._guides = [
            Guide(coordinates(weights, covariances[:, :, number]), size)
            for number, size in enumerate(sizes)
        ]

    def _draw_people(self, people: Level, sessions: Level) -> None:
        """Divide each session's deviation anew between the person and the session."""
        edges, counts = people.groups.edges, np.diff(people.groups.edges)
        whole = sessions.now.deviations + people.now.deviations.repeat(counts, axis=0)
        between, within = by_chain(people.now.precision), by_chain(sessions.now.precision)
        pulls = by_chain(np.add.reduceat(whole, edges[:-1])) @ within
        for count in np.unique(counts):
            own = pulls[:, counts == count]
            drawn = _normal(between + count * within, transposed(own), self.rng)
            people.now.deviations[counts == count] = drawn.transpose(2, 1, 0)
        sessions.now.deviations[:] = whole - people.now.deviations.repeat(counts, axis=0)

    def _draw_population(self, number: int) -> None:
        """Draw the weights, the covariance and its scales, given this level's groups."""
        level, rng, k = self.chains.levels[number], self.rng, self.chains.k
        columns, rows = self._rows[number]
        deviations, precision = by_chain(level.now.deviations), by_chain(level.now.precision)

        size, firmness = len(columns) * k, self._firmness[columns]
        joint = (rows.T @ rows)[:, None, :, None] * precision[:, None, :, None, :]
        joint = joint.reshape(WIDTH, size, size) + np.diag(firmness.ravel())
        pull = rows.T @ deviations @ precision
        pull -= firmness * (self.weights - self._centre)[:, columns]
        change = _normal(joint, pull.reshape(WIDTH, size, 1), rng).reshape(WIDTH, -1, k)
        self.weights[:, columns] += change
        deviations -= rows @ change
        level.now.deviations[:] = deviations.transpose(1, 2, 0)

        products = transposed(deviations) @ deviations
        scales = _outer(np.exp(self._log_scales[number]))
        scatter = self._matrices[number] * scales + products
        bartlett = rng.standard_normal((WIDTH, k, k)) * self._below
        squares = rng.chisquare(self.prior.degrees + level.n - np.arange(k), (WIDTH, k))
        bartlett.reshape(WIDTH, -1)[:, :: k + 1] = np.sqrt(squares)
        factor = np.linalg.solve(transposed(np.linalg.cholesky(scatter)), bartlett)
        precision = self._draw_scales(number, factor @ transposed(factor), products)
        level.now.precision[:] = precision.transpose(1, 2, 0)

    def _draw_scales(self, number: int, precision: Floats, products: Floats) -> Floats:
        """Move the scales under a fixed precision, and then with it. Returns the new precision.

        The first is fast where people are many, and the second where they are few. It has the same
        form as the first, in the scales' inverses and with the deviations' `products`.
        """
        log_scales, centre, prior = self._log_scales[number], self._scale_centre, self.prior
        shape, n = (2, *log_scales.shape), self.chains.levels[number].n
        first, second = zip(
            self.rng.normal(size=shape), self.rng.exponential(size=shape), strict=True
        )
        matrix = self._matrices[number]
        move_scales(log_scales, precision * matrix, prior.degrees, centre, SCALE_WIDTH, *first)
        unscaled, inverses = precision * _outer(np.exp(log_scales)), -log_scales
        move_scales(inverses, unscaled * products, float(n), -centre, SCALE_WIDTH, *second)
        log_scales[:] = -inverses
        return unscaled * _outer(np.exp(inverses))

    def _carry(self, number: int, guide: Guide, tuning: float) -> None:
        level = self.chains.levels[number]
        now = level.now
        here = coordinates(self.weights, np.linalg.inv(by_chain(now.precision)).astype(float))
        step, gain = guide.propose(here, self.rng)
        shift, stretch = transposed(step[:, :, :-1]), step[:, :, -1]
        shrink = np.exp(-stretch.T)
        new = level.new._replace(precision=now.precision * shrink * shrink[:, None])
        np.add(now.points, (self.design @ shift).transpose(1, 2, 0), out=new.points)
        gains = np.empty((level.n, WIDTH))
        self.chains.in_threads(carry_groups, level.groups, now, new, gains)

        scales = self._log_scales[number] - self._scale_centre
        gain += gains.sum(axis=0)
        gain -= (self._firmness * shift * (self.weights - self._centre + shift / 2)).sum(
            axis=(1, 2)
        )
        gain -= (stretch * (level.n + (scales + stretch / 2) / SCALE_WIDTH**2)).sum(axis=1)
        accepted = gain > -self.rng.exponential(size=WIDTH)
        for old, proposed in zip(now, new, strict=True):
            np.copyto(old, proposed, where=accepted)
        self.weights += shift * accepted[:, None, None]
        self._log_scales[number] += stretch * accepted[:, None]
        guide.tune(accepted.sum() / WIDTH, tuning)


def _outer(vectors: Floats) -> Floats:
    return vectors[:, :, None] * vectors[:, None]


def _normal(precision: Floats, pull: Floats, rng: np.random.Generator) -> Floats:
    """A draw for each column of `pull`, which is the precision times the mean."""
    noise = np.linalg.cholesky(precision) @ rng.standard_normal(pull.shape)
    return np.asarray(np.linalg.solve(precision, pull + noise), float)


def _constant_within(design: Floats, level: Level) -> tuple[Integers, Floats]:
    """The columns that have one value in each of the level's groups, and those values."""
    edges = level.groups.edges
    rows = design[edges[:-1]]
    columns = np.flatnonzero((rows.repeat(np.diff(edges), axis=0) == design).all(axis=0))
    return columns, rows[:, columns]
