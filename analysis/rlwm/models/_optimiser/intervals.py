"""95% profile-likelihood intervals.

A value is inside a parameter's interval when the other parameters can be set to bring the NLL
within 1.92 of its minimum. Unlike a standard error, that holds at a bound and with several modes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlwm.models._engine.layout import Floats, Integers
from rlwm.models._engine.objective import EDGE
from rlwm.models._optimiser.search import Minima
from rlwm.models._optimiser.surface import Surface

# Half the 95th percentile of chi-squared with one degree of freedom.
NLL_ALLOWED = 1.920729410347062
_ROOT_ALLOWED = NLL_ALLOWED**0.5
_LONGEST_STRIDE = 2.0
_MAX_ROUNDS = 25
_TOLERANCE = 0.01


class Profile(NamedTuple):
    intervals: dict[str, tuple[float, float]]
    lowest: Minima  # the best point that was met, in case it beats the best mode


def profile(surface: Surface, modes: Minima) -> Profile:
    modes = modes.pick(np.flatnonzero(modes.nll < modes.nll[0] + NLL_ALLOWED))
    scale, model = surface.scale, surface.model
    intervals, lowest = _Walks(surface, modes, np.flatnonzero(scale.anchors < 0)).run()
    for j in np.flatnonzero(scale.anchors >= 0):
        turned = Surface(surface.session, model, lead=scale.names[j])
        there = modes._replace(points=turned.scale.points(scale.values(modes.points)))
        more, low = _Walks(turned, there, np.array([j])).run()
        intervals |= more
        if low.nll[0] < lowest.nll[0]:
            lowest = low._replace(points=scale.points(turned.scale.values(low.points)))
    if model.integer:
        # The largest that was tried also stands for any above it.
        most = modes.capacities.max()
        most = model.whole_values[-1] if most == surface.capacities[-1] else most
        intervals[model.integer] = (float(modes.capacities.min()), float(most))
    return Profile(intervals, lowest)


class _Walks:
    """Walks from the modes toward both ends of each coordinate's interval, all in step.

    Each seeks the position at which the root of the NLL's rise, which is nearly straight, meets
    the limit. Positions are signed so that every walk goes upward. `reach` is the furthest
    position known to be inside at each end.
    """

    def __init__(self, surface: Surface, modes: Minima, coordinates: Integers) -> None:
        self.surface, self.coordinates = surface, coordinates
        self.best, self.lowest = modes.nll[0], modes.pick(slice(1))
        held, sign = np.repeat(coordinates, 2), np.tile([-1.0, 1.0], len(coordinates))
        positions = modes.points[:, held] * sign
        self.reach = positions.max(axis=0)
        mode, self.end = np.indices(positions.shape).reshape(2, -1)
        self.held, self.sign = held[self.end], sign[self.end]
        self.points, self.capacities = modes.points[mode], modes.capacities[mode]
        self.inside, self.inside_root = positions[mode, self.end], self._root(modes.nll[mode])
        self.outside, self.outside_root = np.full((2, len(mode)), np.inf)
        # The added curvature shortens the first stride where the surface looks flat.
        variances = np.diagonal(np.linalg.inv(modes.curves + 0.3 * np.eye(surface.k)), 0, 1, 2)
        stride = np.sqrt(2 * (NLL_ALLOWED - self.inside_root**2) * variances[mode, self.held])
        self.next = self.inside + np.clip(stride, 1e-3, _LONGEST_STRIDE)

    def run(self) -> Profile:
        # The best mode goes first, since most walks from the others then end at one probe.
        best, others = np.split(np.arange(len(self.end)), [len(self.reach)])
        self._walk(best)
        ahead = np.minimum(self.reach[self.end[others]], self.inside[others] + _LONGEST_STRIDE)
        self.next[others] = np.where(ahead > self.inside[others], ahead, self.next[others])
        self._walk(others)
        scale, limits = self.surface.scale, np.zeros((2, self.surface.k))
        limits[:, self.coordinates] = self.reach.reshape(-1, 2).T * [[-1], [1]]
        low, high = scale.values(limits).tolist()
        return Profile({scale.names[j]: (low[j], high[j]) for j in self.coordinates}, self.lowest)

    def _walk(self, going: Integers) -> None:
        for _ in range(_MAX_ROUNDS):
            going = going[self.reach[self.end[going]] < np.minimum(self.outside[going], EDGE)]
            if not going.size:
                break
            going = going[~self._advance(going)]

    def _root(self, nll: Floats) -> Floats:
        return np.asarray(np.sqrt(np.maximum(nll - self.best, 0)))

    def _probe(self, walks: Integers, at: Floats) -> Floats:
        """Minimise with each walk held `at` a position, and narrow its bracket."""
        points = self.points[walks]
        points[np.arange(len(walks)), self.held[walks]] = self.sign[walks] * at
        found = self.surface.descend(points, self.capacities[walks], _TOLERANCE, self.held[walks])
        if found.costs.min() < self.lowest.nll[0]:
            self.lowest = Minima.of(found).pick(found.costs.argsort()[:1])
        root = self._root(found.costs)
        within = root < _ROOT_ALLOWED
        self.points[walks[within]] = found.points[within]
        self.inside[walks[within]], self.inside_root[walks[within]] = at[within], root[within]
        self.outside[walks[~within]], self.outside_root[walks[~within]] = at[~within], root[~within]
        return root

    def _advance(self, walks: Integers) -> NDArray[np.bool_]:
        """Take one step of these walks, and say which have ended."""
        # Ground that another walk has covered needs no second look.
        covered = np.minimum(self.reach[self.end[walks]], self.inside[walks] + _LONGEST_STRIDE)
        at = np.maximum(self.next[walks], covered).clip(max=EDGE)
        stride, root_before = at - self.inside[walks], self.inside_root[walks]
        root = self._probe(walks, at)

        inside, gap = self.inside[walks], _ROOT_ALLOWED - self.inside_root[walks]
        bracketed = np.isfinite(self.outside[walks])
        width = np.where(bracketed, self.outside[walks] - inside, _LONGEST_STRIDE)
        ended: NDArray[np.bool_] = (np.abs(root - _ROOT_ALLOWED) < 0.05) | (width < 1e-4)
        share = gap / (self.outside_root[walks] - self.inside_root[walks])
        between = width * np.where(ended, share, share.clip(0.1, 0.9))
        onward = gap * stride / np.maximum(root - root_before, 1e-9)
        onward = np.minimum(onward, np.where(ended, 0.1, _LONGEST_STRIDE))
        self.next[walks] = np.minimum(inside + np.where(bracketed, between, onward), EDGE)
        # A walk that ends where another did has a worse idea of the slope there.
        further = ended & (at > self.reach[self.end[walks]])
        np.maximum.at(self.reach, self.end[walks], np.where(further, self.next[walks], inside))
        return ended
