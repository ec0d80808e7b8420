"""A bounded trust-region minimiser for the objective, compiled.

scipy's minimisers spend longer on one step than the recurrence takes for ten, and cannot use
the curvature that comes free with each gradient.
"""

from typing import NamedTuple

import numpy as np

from rlwm.models._engine.layout import CAPACITY, Floats, Integers
from rlwm.models._engine.likelihood import Problem
from rlwm.models._engine.objective import EDGE, MARGIN, derivatives
from rlwm.models._engine.simd import compiled, helper

_MAX_STEPS = 150
_MAX_SWEEPS = 60
_FIRST_RADIUS, _MAX_RADIUS, _MIN_RADIUS = 1.0, 3.0, 1e-6
_RIDGE = 1e-9
_REACH = 3.0


class Descents(NamedTuple):
    """Starting points, which `descend` replaces with the minima that they lead to."""

    points: Floats  # (n, coordinates)
    capacities: Floats  # (n,)
    held: Integers  # (n,): a coordinate that must not move, or -1
    costs: Floats  # (n,): the NLL
    slopes: Floats  # (n, coordinates)
    curves: Floats  # (n, coordinates, coordinates)


@helper
def _plan_step(
    x: Floats, slope: Floats, curve: Floats, held: int, radius: float, step: Floats, pull: Floats
) -> float:
    """Minimise the quadratic model within the bounds and the radius; return the expected gain."""
    for i in range(len(x)):
        step[i], pull[i] = 0.0, slope[i]
    gain = 0.0
    for _ in range(_MAX_SWEEPS):
        before = gain
        for i in range(len(x)):
            if i == held:
                continue
            wanted = step[i] - pull[i] / (curve[i, i] + _RIDGE)
            move = min(max(wanted, max(-radius, -EDGE - x[i])), min(radius, EDGE - x[i])) - step[i]
            gain -= move * (pull[i] + 0.5 * move * curve[i, i])
            step[i] += move
            for j in range(len(x)):
                pull[j] += move * curve[i, j]
        if gain - before <= 1e-4 * gain:
            break
    return gain


@helper
def _match_secant(curve: Floats, step: Floats, change: Floats, expected: Floats) -> None:
    """A damped BFGS update: make `curve` agree with the gradient's `change` over `step`."""
    modelled = seen = 0.0
    for i in range(len(step)):
        expected[i] = 0.0
        for j in range(len(step)):
            expected[i] += curve[i, j] * step[j]
        modelled += step[i] * expected[i]
        seen += step[i] * change[i]
    if modelled < 1e-12:
        return
    trust = 1.0 if seen >= 0.2 * modelled else 0.8 * modelled / (modelled - seen)
    seen = trust * seen + (1 - trust) * modelled
    for i in range(len(step)):
        change[i] = trust * change[i] + (1 - trust) * expected[i]
    for i in range(len(step)):
        for j in range(len(step)):
            curve[i, j] += change[i] * change[j] / seen - expected[i] * expected[j] / modelled


@helper
def _joins(descents: Descents, n: int, step: Floats, within: float) -> bool:
    """End descent `n` at an earlier one's minimum, if its next step leads to the floor of that."""
    points, curves, costs = descents.points, descents.curves, descents.costs
    for m in range(n):
        if (
            descents.capacities[m] != descents.capacities[n]
            or not 0 < costs[n] - costs[m] < 8 * within
        ):
            continue
        height = 0.0
        for i in range(len(step)):
            off = points[n, i] + step[i] - points[m, i]
            height += within * (off / _REACH) ** 2 + off * descents.slopes[m, i]
            for j in range(len(step)):
                height += 0.5 * off * curves[m, i, j] * (points[n, j] + step[j] - points[m, j])
        if height < within:
            costs[n] = costs[m]
            for i in range(len(step)):
                points[n, i], descents.slopes[n, i] = points[m, i], descents.slopes[m, i]
                for j in range(len(step)):
                    curves[n, i, j] = curves[m, i, j]
            return True
    return False


@compiled
def descend(
    problem: Problem,
    descents: Descents,
    n_known: int,
    tolerance: float,
    within: float,
    work: Floats,
) -> None:
    """Go downhill from each point until a step promises less than `tolerance`.

    The first `n_known` are minima already. A descent that comes `within` this much NLL of an
    earlier minimum, and close to it, ends there. `work` is (5 + 2 * coordinates, coordinates).
    """
    k = descents.points.shape[1]
    tried, new_slope, step, change, spare = work[0], work[1], work[2], work[3], work[4]
    new_curve, model = work[5 : 5 + k], work[5 + k :]
    for n in range(n_known, len(descents.points)):
        x, slope, curve = descents.points[n], descents.slopes[n], descents.curves[n]
        problem.constants[CAPACITY] = descents.capacities[n]
        radius, promised, length = _FIRST_RADIUS, 0.0, 0.0
        for i in range(k):
            step[i] = 0.0
        for n_step in range(_MAX_STEPS):
            for i in range(k):
                tried[i] = min(max(x[i] + step[i], -EDGE), EDGE)
            cost = derivatives(problem, np.int64(0), tried, MARGIN, new_slope, new_curve)
            if problem.failure[0]:
                return
            for i in range(k):
                change[i] = new_slope[i] - slope[i]
            gained = descents.costs[n] - cost
            if n_step == 0 or gained > 0:
                descents.costs[n] = cost
                for i in range(k):
                    x[i], slope[i] = tried[i], new_slope[i]
                    for j in range(k):
                        curve[i, j] = model[i, j] = new_curve[i, j]
            if n_step > 0:
                _match_secant(model, step, change, spare)
                if not gained > 0.1 * promised:
                    radius = 0.4 * length
                elif gained > 0.6 * promised:
                    radius = min(max(radius, 2 * length), _MAX_RADIUS)
            promised = _plan_step(x, slope, model, descents.held[n], radius, step, spare)
            length = 0.0
            for i in range(k):
                length = max(length, abs(step[i]))
            # From a distant start, the model can promise little in the middle of a long slope.
            sliding = descents.held[n] < 0 and gained > 10 * tolerance
            if (promised < tolerance and not sliding) or length < _MIN_RADIUS:
                break
            if within and _joins(descents, n, step, within):
                break
