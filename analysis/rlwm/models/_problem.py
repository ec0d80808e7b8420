"""Sessions and a model as compiled code takes them, and one session's likelihood surface."""

import math
from collections.abc import Sequence

import numpy as np

from rlwm.models import _own_code
from rlwm.models._layout import NO_DRAWS, NO_LATENTS, Floats, Integers, Mechanisms, Trials
from rlwm.models._likelihood import Problem
from rlwm.models._objective import screen
from rlwm.models._scale import Scale, scale_of, to_shares
from rlwm.models._simd import WIDTH
from rlwm.models._trial_arrays import TrialArrays
from rlwm.models._trust_region import Descents, descend
from rlwm.models.model import Model


def mechanisms(model: Model) -> Mechanisms:
    switches = (bool(getattr(model, name)) for name in Mechanisms._fields[:-1])
    return Mechanisms._make((*switches, _own_code.address(model) if model.own else 0))


def new_problem(scale: Scale, trials: Trials, times: Floats, edges: Integers) -> Problem:
    (constants, sources), (groups, members, n_choice_groups) = scale.wiring, scale.lanes
    n_passes, longest = members.shape[1] // WIDTH + 1, int(np.diff(edges).max())
    return Problem(
        trials=trials,
        times=times,
        edges=edges,
        mechanisms=mechanisms(scale.model),
        constants=constants.copy(),
        sources=sources,
        ranges=scale.ranges,
        anchors=scale.anchors,
        order=scale.order,
        groups=groups,
        members=members,
        n_choice_groups=n_choice_groups,
        weighing=scale.weighing,
        set_sizes=np.array([size for size, _ in scale.cells], np.int64),
        values=aligned(len(scale.names), WIDTH),
        inputs=aligned(*sources.shape, WIDTH),
        choices=aligned(n_passes, longest if scale.model.rt else 0, WIDTH),
        likelihoods=aligned(n_passes, longest, WIDTH),
        moments=aligned(len(sources), n_passes * WIDTH, n_passes * WIDTH),
        failure=np.zeros(1 + len(scale.names)),
        no_draws=NO_DRAWS,
        no_latents=NO_LATENTS,
    )


def check(problem: Problem, scale: Scale, sessions: Sequence[TrialArrays]) -> None:
    """Raise an InputError if a lab's own code has failed."""
    if problem.failure[0]:
        session = sessions[int(problem.failure[0]) - 1]
        values = dict(zip(scale.names, problem.failure[1:].tolist(), strict=True))
        raise _own_code.explained(scale.model, session, values)


def aligned(*shape: int) -> Floats:
    """An array whose rows of lanes do not straddle cache lines."""
    room = np.zeros(math.prod(shape) + WIDTH)
    start = -room.ctypes.data // room.itemsize % WIDTH
    return room[start : start + math.prod(shape)].reshape(shape)


class Surface:
    def __init__(self, session: TrialArrays, model: Model, lead: str = "") -> None:
        self.session, self.model = session, model
        self.scale = scale_of(model, session.cells, lead)
        self.k = len(self.scale.names)
        rows = session.rows_for(model)
        edges = np.array([0, len(rows.trials)], np.int64)
        self._problem = new_problem(self.scale, rows.trials, rows.times, edges)
        self._work = np.zeros((5 + 2 * self.k, self.k))

    @property
    def capacities(self) -> list[float]:
        """The capacities that differ in effect: all from the largest set size up are alike."""
        if not self.model.whole_capacity:
            return [float(self.model.fixed.get("capacity", np.inf))]
        largest, offered = max(self.session.set_sizes), sorted(set(self.model.capacities))
        ample = [capacity for capacity in offered if capacity >= largest]
        return [float(capacity) for capacity in offered if capacity not in ample[1:]]

    def screen(self, points: Floats, capacity: float) -> Floats:
        """The NLL at each of (n, WIDTH) points."""
        nll = np.empty(points.shape[:2])
        screen(self._problem, to_shares(points).transpose(0, 2, 1).copy(), capacity, nll)
        check(self._problem, self.scale, [self.session])
        return nll

    def descend(
        self,
        points: Floats,
        capacities: Floats,
        tolerance: float,
        held: Integers | None = None,
        known: Descents | None = None,
        within: float = 0.0,
    ) -> Descents:
        """The local minimum below each point, after any `known`; see `_trust_region.descend`."""
        n, k = points.shape
        descents = Descents(
            np.array(points, order="C"),
            np.array(capacities, np.float64),
            np.full(n, -1, np.int64) if held is None else held.astype(np.int64),
            np.zeros(n),
            np.zeros((n, k)),
            np.zeros((n, k, k)),
        )
        if known:
            descents = Descents._make(map(np.concatenate, zip(known, descents, strict=True)))
        descend(self._problem, descents, len(descents.costs) - n, tolerance, within, self._work)
        check(self._problem, self.scale, [self.session])
        return descents
