"""Sessions and a model as compiled code takes them."""

import math
from collections.abc import Sequence

import numpy as np

from rlwm.models._engine import recurrence
from rlwm.models._engine.layout import (
    NO_DRAWS,
    NO_LATENTS,
    Flags,
    Floats,
    Integers,
    Mechanisms,
    Trials,
)
from rlwm.models._engine.likelihood import Problem
from rlwm.models._engine.own import kernel
from rlwm.models._engine.scale import Scale
from rlwm.models._engine.simd import WIDTH
from rlwm.models._engine.trial_arrays import TrialArrays
from rlwm.models.model import Model


def mechanisms(model: Model) -> Mechanisms:
    switches = (bool(getattr(model, name)) for name in Mechanisms._fields[:-2])
    own = kernel.address(model) if model.own else 0
    return Mechanisms._make((*switches, own, recurrence.compiled_run().address))


def new_problem(
    scale: Scale, trials: Trials, times: Floats, edges: Integers, lanes_part: Flags
) -> Problem:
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
        lanes_part=lanes_part,
        no_draws=NO_DRAWS,
        no_latents=NO_LATENTS,
    )


def check(problem: Problem, scale: Scale, sessions: Sequence[TrialArrays]) -> None:
    """Raise an InputError if a lab's own code has failed."""
    if problem.failure[0]:
        session = sessions[int(problem.failure[0]) - 1]
        values = dict(zip(scale.names, problem.failure[1:].tolist(), strict=True))
        raise kernel.explained(scale.model, session, values)


def aligned(*shape: int) -> Floats:
    """An array whose rows of lanes do not straddle cache lines."""
    room = np.zeros(math.prod(shape) + WIDTH)
    start = -room.ctypes.data // room.itemsize % WIDTH
    return room[start : start + math.prod(shape)].reshape(shape)
