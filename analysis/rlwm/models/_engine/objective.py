"""The negative log likelihood and its derivatives, compiled.

A point on the search scale has one coordinate in [-EDGE, EDGE] for each continuous parameter.
The scale is logistic, since optima crowd near 0 and 1, but stretched to reach both exactly.
"""

import math
from typing import Any

import numpy as np

from rlwm.models._engine.layout import CAPACITY, CELL, Floats
from rlwm.models._engine.likelihood import Problem, from_shares, run_lanes, session_total
from rlwm.models._engine.simd import (
    WIDTH,
    compiled,
    first,
    helper,
    inlined,
    load,
    on_stack,
    spread,
    store,
)

MARGIN = 0.01
EDGE = math.log((1 + MARGIN) / MARGIN)
_NUDGE = 1e-7


@inlined
def _share(x: float, margin: float) -> float:
    if margin and abs(x) >= EDGE:
        return 1.0 if x > 0 else 0.0
    return (1 + 2 * margin) / (1 + math.exp(-x)) - margin


@compiled
def screen(problem: Problem, shares: Floats, capacity: float, nll: Floats) -> None:
    """Fill `nll` (n, lanes) for `shares` (n, coordinates, lanes) of the parameters' ranges."""
    n_coordinates, only = len(problem.values), np.int64(0)
    problem.constants[CAPACITY] = capacity
    for n in range(len(shares)):
        for j in range(n_coordinates):
            store(problem.values, j, load(shares, n * n_coordinates + j))
        from_shares(problem)
        run_lanes(problem, only, only, np.bool_(False))
        store(nll, n, 0.0 - session_total(problem, only))


@inlined
def _run_nudged(problem: Problem, session: Any, x: Floats, margin: float) -> None:
    """Lane 0 runs `x`, and lane 1 + g runs it with group g nudged away from the nearer bound."""
    for n_pass in range(len(problem.likelihoods)):
        for j in range(len(x)):
            store(problem.values, j, spread(_share(x[j], margin)))
            lane = 1 + problem.groups[j] - n_pass * WIDTH
            if 0 <= lane < WIDTH:
                problem.values[j, lane] = _share(x[j] - math.copysign(_NUDGE, x[j]), margin)
        from_shares(problem)
        run_lanes(problem, session, n_pass, np.bool_(True))


@inlined
def _sum_scores(problem: Problem, session: Any) -> None:
    """Sum the products of every two lanes' changes in log likelihood, for each cell.

    Lane 0 has no change and stands for 1, which gives the plain sums. Of two passes' products,
    only those with the earlier pass down the side are filled.
    """
    likelihoods, moments, sums = problem.likelihoods, problem.moments, on_stack(WIDTH)
    trials = problem.trials[problem.edges[session] : problem.edges[session + 1]]
    n_passes, stride = len(likelihoods), likelihoods.shape[1]
    for row in range(moments.size // WIDTH):
        store(moments, row, spread(0.0))
    for n_pass in range(n_passes - 1, -1, -1):
        for t in range(len(trials)):
            row, inverse = n_pass * stride + t, 1.0 / first(load(likelihoods, t))
            store(likelihoods, row, load(likelihoods, row) * inverse - 1.0)
    for across in range(n_passes):
        for down in range(across + 1):
            stop = 0
            while stop < len(trials):
                start, cell = stop, trials[stop, CELL]
                while stop < len(trials) and trials[np.uint64(stop), CELL] == cell:
                    stop += 1
                for lane in range(WIDTH):
                    sums[lane] = spread(0.0)
                side, ones = likelihoods[down, start:stop], down == 0
                for t in range(len(side)):
                    change = load(likelihoods, across * stride + start + t)
                    sums[0] += change * (1.0 if ones else side[t, 0])
                    for lane in range(1, WIDTH):
                        sums[lane] += change * side[t, lane]
                for lane in range(WIDTH):
                    row = ((cell * n_passes + down) * WIDTH + lane) * n_passes + across
                    store(moments, row, load(moments, row) + sums[lane])


@inlined
def _slot(problem: Problem, cell: int, n: int, x: Floats) -> tuple[Any, Any, float]:
    """A coordinate that acts in a cell, its lane, and the NLL's slope for each change there."""
    if n < problem.members.shape[1]:
        j = problem.members[cell, n]
        return j, 1 + n, math.copysign(1 / _NUDGE, x[j])
    capacity, reliance = problem.weighing[0], problem.weighing[1]
    values, ranges, ratio = problem.values, problem.ranges, 0.0
    if values[capacity, 0] < problem.set_sizes[cell]:
        # The chain rule, through weight = reliance · capacity / set size.
        ratio = (ranges[capacity, 1] - ranges[capacity, 0]) * values[reliance, 0]
        ratio *= (math.cosh(x[reliance] / 2) / math.cosh(x[capacity] / 2)) ** 2
        ratio /= values[capacity, 0]
    return capacity, 1 + problem.groups[reliance], ratio * math.copysign(1 / _NUDGE, x[reliance])


@helper
def derivatives(
    problem: Problem, session: Any, x: Floats, margin: Any, slope: Floats, curve: Floats
) -> float:
    """The NLL at `x`. Fills its gradient, and the outer product of the trials' gradients.

    That product (Berndt, Hall, Hall & Hausman 1974) stands in for the Hessian. `margin` is
    MARGIN for the search scale, and 0 for a plain logistic one.
    """
    _run_nudged(problem, session, x, margin)
    nll: float = -first(session_total(problem, session))
    _sum_scores(problem, session)
    members, moments = problem.members, problem.moments
    for i in range(len(x)):
        slope[i] = 0.0
        for j in range(len(curve)):
            curve[j, i] = 0.0
    n_slots = members.shape[1] + (len(problem.weighing) > 0)
    for cell in range(len(members)):
        for f in range(n_slots):
            i, lane, per_step = _slot(problem, cell, f, x)
            if i < 0:
                continue
            slope[i] += moments[cell, 0, lane] * per_step
            for g in range(f, n_slots):
                j, other, per_other = _slot(problem, cell, g, x)
                if j >= 0:
                    product = moments[cell, min(lane, other), max(lane, other)]
                    curve[i, j] += product * per_step * per_other
                    curve[j, i] = curve[i, j]
    # Near a weight of 1, `rlwm_2018` can be so steep that rounding makes the product singular.
    for i in range(len(curve)):
        curve[i, i] *= 1 + 1e-9
    return nll
