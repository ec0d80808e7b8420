"""Eight Markov chains over every session's parameters and the population they come from."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import numpy as np

from rlwm.models._engine.bank import Bank, log_likelihood
from rlwm.models._engine.layout import Floats, Integers
from rlwm.models._engine.simd import WIDTH
from rlwm.models.population._sampler.moves import Groups, State, move_groups
from rlwm.models.population._sampler.surrogate import Surrogates, find_modes, transposed

# The length of a Hamiltonian path is random, and is an angle in radians. These are cumulative
# probabilities and their angles: nine in ten go beyond a quarter turn, so that successive draws are
# negatively correlated. The few short paths lead out of places where the surrogate is wrong.
_ANGLES = (0.0, 0.1, 0.11, 1.0), (0.0, 0.8, 1.6, 3.0)
# Every so many sweeps, everyone also redraws one parameter from the population.
REDRAW_EVERY = 5


def by_chain(lanes: Floats) -> Floats:
    """From the moves' layout, with chains last, to that of numpy's algebra, with chains first."""
    return np.ascontiguousarray(lanes.transpose(2, 0, 1))


class Level:
    """People, or sessions: groups that each deviate from their mean by a multivariate normal."""

    def __init__(self, groups: Groups, now: State) -> None:
        self.groups, self.now = groups, now
        self.new = State(now.precision, *(np.zeros_like(part) for part in now[1:]))
        self.n = len(now.deviations)
        self.steps = np.ones(self.n)


class Chains:
    """The sessions' side of the sampler. By itself it samples under a population that is fixed.

    `people` holds each person's first session, and the number of sessions at its end. Where
    someone has several, sessions form a second level within the people.
    """

    def __init__(
        self,
        bank: Bank,
        people: Integers,
        mean: Floats,
        covariance: Floats,
        rng: np.random.Generator,
        pool: Executor | None = None,
        n_threads: int = 1,
    ) -> None:
        self.bank, self.rng, self._pool = bank, rng, pool
        self._problems = [bank.problem() for _ in range(n_threads)]
        n, self.k = bank.has.shape
        precision = np.asarray(np.linalg.inv(covariance), float)
        self.points, self.surrogates = _start(bank, mean, covariance, precision, rng)
        self.log_likelihoods = np.zeros((n, WIDTH))
        for i in range(n):
            log_likelihood(self._problems[0], i, self.points[i], self.log_likelihoods[i])
        self.check()

        deviations = self.points - mean[:, None]
        parts = [(people, deviations)]
        if len(people) <= n:
            counts = np.diff(people)
            own = np.add.reduceat(deviations, people[:-1]) / (counts + 0.5)[:, None, None]
            parts = [(people, own), (np.arange(n + 1), deviations - own.repeat(counts, axis=0))]
        lanes = np.repeat(len(parts) * precision[:, :, None], WIDTH, axis=2)
        surrogates = (
            self.surrogates.curvatures,
            self.surrogates.slopes,
            self.surrogates.coefficients,
        )
        self.levels = [
            Level(
                Groups(edges.astype(np.int64), *surrogates, self.surrogates.links),
                State(lanes.copy(), part, self.points, self.log_likelihoods),
            )
            for edges, part in parts
        ]

    def check(self) -> None:
        """Raise if a lab's own model has failed."""
        for problem in self._problems:
            self.bank.check(problem)

    def in_threads(self, move: Callable[..., None], groups: Groups, *arguments: Any) -> None:
        """Groups are independent and the random numbers given, so threads change no result."""
        n, n_threads = len(groups.edges) - 1, len(self._problems)
        calls = [
            (problem, n * t // n_threads, n * (t + 1) // n_threads, groups)
            for t, problem in enumerate(self._problems)
        ]
        pool = self._pool
        others = [pool.submit(move, *call, *arguments) for call in calls[1:]] if pool else []
        move(*calls[0], *arguments)
        for other in others:
            other.result()

    def move(self, level: Level, tuning: float, redrawn: int = -1) -> None:
        rng, shape = self.rng, (level.n, WIDTH)
        normals = rng.standard_normal((level.n, self.k if redrawn < 0 else 1, WIDTH))
        random = normals, np.interp(rng.random(shape), *_ANGLES), rng.standard_exponential(shape)
        settings = level.steps, tuning, redrawn
        self.in_threads(move_groups, level.groups, level.now, level.new, *random, *settings)

    def observe(self) -> None:
        """Add the present draw to those that the surrogates will be fitted to."""
        self.surrogates.observe(self.points, self.log_likelihoods)

    def sweep(self, tuning: float) -> None:
        for level in self.levels:
            self.move(level, tuning)
            if (redrawn := int(self.rng.integers(REDRAW_EVERY * self.k))) < self.k:
                self.move(level, tuning, redrawn)

    def adapt(self) -> None:
        self.check()
        self.surrogates.refit()


def _start(
    bank: Bank, mean: Floats, covariance: Floats, precision: Floats, rng: np.random.Generator
) -> tuple[Floats, Surrogates]:
    """Chains scattered around two modes of each session, and the first surrogates.

    One search begins at the mean and one at a random point, so that chains start in both of the
    learning rate's modes wherever the two searches end apart.
    """
    n, k = bank.has.shape
    random_offset = rng.standard_normal((n, k)) @ np.linalg.cholesky(covariance).T
    searches = [find_modes(bank, mean + share * random_offset, mean, precision) for share in (0, 1)]
    scattered = []
    for modes, curvatures in searches:
        chol = np.linalg.cholesky(curvatures + precision)
        noise = np.linalg.solve(transposed(chol), rng.standard_normal((n, k, WIDTH // 2)))
        scattered.append(modes[:, :, None] + noise)
    modes, curvatures = searches[0]
    surrogates = Surrogates(bank, modes, curvatures, (modes - mean) @ precision)
    return np.concatenate(scattered, axis=2), surrogates
