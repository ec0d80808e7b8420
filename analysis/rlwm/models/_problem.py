"""One person's likelihood surface under one model, as the searches see it."""

import math

import numpy as np

from rlwm.models._objective import EDGE, MARGIN, Problem, screen
from rlwm.models._recurrence import INPUTS, Floats, Integers
from rlwm.models._simd import WIDTH
from rlwm.models._trial_arrays import TrialArrays
from rlwm.models._trust_region import Descents, descend
from rlwm.models.catalog import PARAMETERS, Model, family_of
from rlwm.models.forward import NO_DRAWS, NO_LATENTS, fixed_inputs, mechanisms


def to_shares(points: Floats) -> Floats:
    """From the search scale to shares of each range, which are exactly 0 and 1 at the edges."""
    shares = (1 + 2 * MARGIN) / (1 + np.exp(-points)) - MARGIN
    return np.where(np.abs(points) >= EDGE - 1e-12, points > 0, shares)


def from_shares(shares: Floats) -> Floats:
    shares = np.clip(shares, 0, 1)
    return np.clip(np.log((shares + MARGIN) / (1 + MARGIN - shares)), -EDGE, EDGE)


class Scale:
    """The map between a model's continuous parameters and the search scale.

    Where RL must decay no faster than WM, `rl_decay` is searched as a share of `wm_decay`. With
    `rl_decay_leads` it is the other way round, so that `rl_decay` can be held at a value.
    """

    def __init__(
        self, model: Model, set_sizes: tuple[int, ...], rl_decay_leads: bool = False
    ) -> None:
        self.names = [name for name in model.parameter_names(set_sizes) if name != "capacity"]
        known = [PARAMETERS[family_of(name)] for name in self.names]
        self.ranges = np.array([(one.low, one.high) for one in known]).reshape(-1, 2)
        self.anchors = np.full(len(self.names), -1, np.int64)
        if model.rl_decays_slower:
            self._order_decays(model, rl_decay_leads)
        ends = np.array([one.typical for one in known]).reshape(-1, 2).T
        # A share is at its least where its anchor is at its most.
        crossed = np.where(self.anchors >= 0, ends[::-1], ends)
        typical = self.points(crossed)
        self.typical_mean = typical.mean(axis=0)
        self.typical_sd = np.maximum(np.abs(typical[1] - typical[0]) / 3.92, 0.01)

    def _order_decays(self, model: Model, rl_decay_leads: bool) -> None:
        at = {name: j for j, name in enumerate(self.names)}
        if "rl_decay" in at and "wm_decay" in at:
            if rl_decay_leads:
                self.ranges[at["wm_decay"]] = (1, 0)
                self.anchors[at["wm_decay"]] = at["rl_decay"]
            else:
                self.anchors[at["rl_decay"]] = at["wm_decay"]
        elif "rl_decay" in at:
            self.ranges[at["rl_decay"], 1] = model.fixed["wm_decay"]
        elif "wm_decay" in at:
            self.ranges[at["wm_decay"], 0] = model.fixed["rl_decay"]

    def _spans(self, values: Floats) -> Floats:
        ends = np.where(self.anchors >= 0, values[..., self.anchors], self.ranges[:, 1])
        return np.asarray(ends - self.ranges[:, 0])

    def values(self, points: Floats) -> Floats:
        shares, starts = to_shares(points), self.ranges[:, 0]
        unanchored = starts + (self.ranges[:, 1] - starts) * shares
        return np.asarray(starts + self._spans(unanchored) * shares)

    def points(self, values: Floats) -> Floats:
        spans = self._spans(values)
        return from_shares((values - self.ranges[:, 0]) / np.where(spans == 0, 1, spans))


class Surface:
    def __init__(self, session: TrialArrays, model: Model, rl_decay_leads: bool = False) -> None:
        self.session, self.model = session, model
        self.scale = Scale(model, session.set_sizes, rl_decay_leads)
        self.k = len(self.scale.names)
        self._problem = _problem(session, model, self.scale)
        self._work = np.zeros((5 + 2 * self.k, self.k))

    @property
    def capacities(self) -> list[float]:
        """The capacities that differ in effect: all from the largest set size up are alike."""
        if "capacity" not in self.model.free:
            return [float(self.model.fixed.get("capacity", np.inf))]
        largest, offered = max(self.session.set_sizes), sorted(set(self.model.capacities))
        ample = [capacity for capacity in offered if capacity >= largest]
        return [float(capacity) for capacity in offered if capacity not in ample[1:]]

    def screen(self, points: Floats, capacity: float) -> Floats:
        """The NLL at each of (n, WIDTH) points."""
        nll = np.empty(points.shape[:2])
        screen(self._problem, to_shares(points).transpose(0, 2, 1).copy(), capacity, nll)
        return nll

    def descend(
        self,
        points: Floats,
        capacities: Floats,
        tolerance: float,
        held: Integers | None = None,
        prior: Floats | None = None,
    ) -> Descents:
        """The local minimum below each point; see `descent.descend`."""
        n, k = points.shape
        descents = Descents(
            np.array(points, order="C"),
            np.array(capacities, np.float64),
            np.full(n, -1, np.int64) if held is None else held.astype(np.int64),
            np.zeros(n),
            np.zeros((n, k)),
            np.zeros((n, k, k)),
        )
        prior = np.zeros((2, k)) if prior is None else np.ascontiguousarray(prior)
        descend(self._problem, descents, prior, tolerance, self._work)
        return descents


def _problem(session: TrialArrays, model: Model, scale: Scale) -> Problem:
    families = [family_of(name) for name in model.free if name != "capacity"]
    drivers = np.full(len(INPUTS), -1, np.int64)
    for number, family in enumerate(families):
        drivers[[INPUTS.index(target) for target in PARAMETERS[family].drives]] = number
    members = [
        [scale.names.index(name) for name in model.parameter_names([size]) if name != "capacity"]
        for size in session.set_sizes
    ]
    n_sizes, n_passes = len(session.set_sizes), math.ceil((1 + len(families)) / WIDTH)
    return Problem(
        trials=session.trials,
        mechanisms=mechanisms(model, session.n_actions),
        set_sizes=np.array(session.set_sizes, np.float64),
        constants=fixed_inputs(model),
        drivers=drivers,
        members=np.array(members, np.int64),
        ranges=scale.ranges,
        anchors=scale.anchors,
        values=_aligned(len(scale.names), WIDTH),
        inputs=_aligned(n_sizes, len(INPUTS), WIDTH),
        likelihoods=_aligned(n_passes, len(session.trials), WIDTH),
        moments=_aligned(n_sizes, n_passes * WIDTH, n_passes * WIDTH),
        no_draws=NO_DRAWS,
        no_latents=NO_LATENTS,
    )


def _aligned(*shape: int) -> Floats:
    """An array whose rows of lanes do not straddle cache lines."""
    room = np.zeros(math.prod(shape) + WIDTH)
    start = -room.ctypes.data // room.itemsize % WIDTH
    return room[start : start + math.prod(shape)].reshape(shape)
