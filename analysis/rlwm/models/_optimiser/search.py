"""The search for the maximum-likelihood parameters.

Most surfaces have one or two basins, and a first round of descents finds each several times.
Some, above all those of `rlwm_2018`, have dozens, and get further rounds.
"""

from typing import NamedTuple

import numpy as np

from rlwm.models._engine.layout import Floats, Integers
from rlwm.models._engine.objective import EDGE
from rlwm.models._engine.simd import WIDTH
from rlwm.models._optimiser.surface import Surface
from rlwm.models._optimiser.trust_region import Descents

_ROUGH, _CLOSE, _FINE = 5e-3, 1e-4, 1e-6
_FRESH_STARTS, _HOPS = 12, 10
_MAX_ROUNDS = 6
# Minima further than this above the lowest matter neither to it nor to the intervals.
_NEAR = 2.5
# Later rounds leave out a capacity whose best is this far above the lowest.
_HOPELESS = 6.0
# A descent that comes this near a known minimum, in NLL, is taken to end there.
_JOINS = 0.5


class Minima(NamedTuple):
    points: Floats
    capacities: Floats
    nll: Floats
    curves: Floats

    @classmethod
    def of(cls, found: Descents) -> "Minima":
        return cls(found.points, found.capacities, found.costs, found.curves)

    def pick(self, which: Integers | slice) -> "Minima":
        return Minima(*(field[which] for field in self))

    def join(self, other: "Minima") -> "Minima":
        return Minima(*map(np.concatenate, zip(self, other, strict=True)))

    def distinct(self, resolution: float) -> tuple["Minima", Integers]:
        """Those near the lowest, in order, without repeats; and how often each was found."""
        order = np.lexsort((self.nll, self.capacities))
        order = order[self.nll[order] < self.nll.min() + _NEAR]
        nll, capacities = self.nll[order], self.capacities[order]
        edges = np.ones(len(order) + 1, bool)
        edges[1:-1] = (nll[1:] - nll[:-1] > resolution) | (capacities[1:] != capacities[:-1])
        firsts = edges.nonzero()[0]
        by_nll = nll[firsts[:-1]].argsort(kind="stable")
        return self.pick(order[firsts[by_nll]]), firsts[by_nll + 1] - firsts[by_nll]


def search(surface: Surface, seed: int) -> Minima:
    """The distinct minima near the lowest, that one first."""
    rng = np.random.default_rng(seed)
    timing = _timing(surface)
    # A dynamic weight makes narrow basins, even where one wide basin takes nearly every descent.
    min_rounds = 4 if surface.model.dynamic_weight else 1
    ends, hopeful = None, surface.capacities
    for n_rounds in range(1, _MAX_ROUNDS + 1):
        ends = surface.descend(*_fresh(surface, hopeful, timing, rng), _ROUGH, None, ends, _JOINS)
        hops = _hops(surface, hopeful, Minima.of(ends), rng)
        ends = surface.descend(*hops, _ROUGH, None, ends, _JOINS)
        found = Minima.of(ends)
        if n_rounds >= min_rounds and _is_explored(found):
            break
        hopeful = np.unique(found.capacities[found.nll < found.nll.min() + _HOPELESS]).tolist()
    return polish(surface, found)


def _timing(surface: Surface) -> Floats:
    """Where the coordinates of `+rt` start. They are a regression, much the same in every basin."""
    scale = surface.scale
    if not len(scale.timing):
        return np.empty(0)
    found = surface.descend(scale.typical_mean[None], np.array(surface.capacities[-1:]), 0.1)
    return np.asarray(found.points[0, scale.timing])


def _is_explored(found: Minima) -> bool:
    """Minima that were found only once suggest others that were not found at all."""
    times_found = found.distinct(0.05)[1]
    return bool(times_found[0] >= 4 and (times_found == 1).sum() <= 2)


def polish(surface: Surface, found: Minima) -> Minima:
    """Follow each distinct minimum further, which merges those on one ridge, and the best fully."""
    near = found.distinct(0.01)[0]
    if len(near.nll) == 1:
        return Minima.of(surface.descend(near.points, near.capacities, _FINE))
    near = Minima.of(surface.descend(near.points, near.capacities, _CLOSE)).distinct(0.01)[0]
    best = Minima.of(surface.descend(near.points[:1], near.capacities[:1], _FINE))
    return best.join(near.pick(slice(1, None)))


def _fresh(
    surface: Surface, capacities: list[float], timing: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """New points, each the best of WIDTH: the best overall would share one basin.

    They range from wholly typical values to values from anywhere in the bounds.
    """
    scale, starts = surface.scale, []
    n = min(_FRESH_STARTS, 8 * max(surface.k - len(timing), 1))
    shape = (n, WIDTH, surface.k)
    for capacity in capacities:
        typical = rng.normal(scale.typical_mean, 1.5 * scale.typical_sd, shape).clip(-EDGE, EDGE)
        strays = rng.random(shape) < np.arange(n)[:, None, None] / (n - 1)
        points = np.where(strays, rng.uniform(-EDGE, EDGE, shape), typical)
        points[:, :, scale.timing] = timing
        starts.append(points[np.arange(n), surface.screen(points, capacity).argmin(axis=1)])
    return np.concatenate(starts), np.repeat(capacities, n)


def _hops(
    surface: Surface, capacities: list[float], found: Minima, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The best minima, shaken, at any capacity, with some coordinates drawn anew."""
    best = found.distinct(0.02)[0]
    timing = surface.scale.timing
    n = min(_HOPS, 2 * max(surface.k - len(timing), 1)) * len(capacities)
    shape = (n, surface.k)
    points = best.points[(rng.random(n) ** 2 * min(len(best.nll), 8)).astype(int)]
    points += rng.normal(0, surface.scale.typical_sd, shape) * rng.random((n, 1))
    redrawn = rng.random(shape) < 0.6 * np.arange(n)[:, None] / (n - 1)
    # Half of the new values land on a bound, where narrow basins hide.
    points = np.where(redrawn, rng.uniform(-2 * EDGE, 2 * EDGE, shape), points).clip(-EDGE, EDGE)
    points[:, timing] = best.points[0, timing]
    return points, np.resize(capacities, n)
