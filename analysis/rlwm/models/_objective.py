"""The negative log likelihood and its derivatives on the search scale, compiled.

A point on the search scale has one coordinate in [-EDGE, EDGE] for each continuous parameter.
The scale is logistic, since optima crowd near 0 and 1, but stretched to reach both exactly.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlwm.models._recurrence import N_INPUTS, SIZE, WEIGHT, Floats, Integers, Mechanisms, run
from rlwm.models._simd import (
    WIDTH,
    Lanes,
    any_negative,
    compiled,
    first,
    helper,
    load,
    log,
    on_stack,
    spread,
    store,
)

MARGIN = 0.01
EDGE = math.log((1 + MARGIN) / MARGIN)
_NUDGE = 1e-7
_RESCALE_BELOW = 1e-150


class Problem(NamedTuple):
    """One person's trials under one model, with room to work in. Not for sharing by threads."""

    trials: NDArray[np.int32]
    mechanisms: Mechanisms
    set_sizes: Floats
    constants: Floats  # (INPUTS,): the value of each input that no parameter drives
    drivers: Integers  # (INPUTS,): the family of parameters that drives each input, or -1
    members: Integers  # (set sizes, families): the coordinate that each family has there
    ranges: Floats  # (coordinates, 2): the values at -EDGE and at EDGE
    anchors: Integers  # (coordinates,): a coordinate whose value replaces that at EDGE, or -1
    values: Floats  # (coordinates, lanes)
    inputs: Floats  # (set sizes, INPUTS, lanes)
    likelihoods: Floats  # (passes, trials, lanes)
    moments: Floats  # (set sizes, passes * lanes, passes * lanes)
    no_draws: Floats
    no_latents: Floats


@helper
def _unit(x: float) -> float:
    if abs(x) >= EDGE:
        return 1.0 if x > 0 else 0.0
    return (1 + 2 * MARGIN) / (1 + math.exp(-x)) - MARGIN


@helper
def _run_lanes(problem: Problem, capacity: float, n_pass: Any, lanes_alike: Any) -> None:
    """Run the recurrence on `problem.values`, which arrive as shares of their ranges.

    Callers pass numpy scalars, since numba would compile everything again for each literal.
    """
    values, ranges, anchors = problem.values, problem.ranges, problem.anchors
    for anchored in range(2):
        for j in range(len(values)):
            if (anchors[j] >= 0) == anchored:
                end = load(values, anchors[j]) if anchored else spread(ranges[j, 1])
                store(values, j, ranges[j, 0] + (end - ranges[j, 0]) * load(values, j))
    for size in range(len(problem.set_sizes)):
        for i in range(N_INPUTS):
            value = spread(problem.constants[i])
            if problem.drivers[i] >= 0:
                value = load(values, problem.members[size, problem.drivers[i]])
            if i == WEIGHT and capacity < problem.set_sizes[size]:
                value *= capacity / problem.set_sizes[size]
            store(problem.inputs, size * N_INPUTS + i, value)
    run(
        problem.trials,
        problem.mechanisms,
        problem.inputs,
        lanes_alike,
        problem.likelihoods[n_pass],
        problem.no_draws,
        problem.no_latents,
    )


@helper
def _total(likelihoods: Floats) -> Lanes:
    """The NLL of each lane, with a logarithm only when the product is about to underflow."""
    nll, product = spread(0.0), spread(1.0)
    for t in range(likelihoods.shape[1]):
        product *= load(likelihoods, t)
        if any_negative(product - _RESCALE_BELOW):
            nll, product = nll - log(product), spread(1.0)
    return nll - log(product)


@compiled
def screen(problem: Problem, shares: Floats, capacity: float, nll: Floats) -> None:
    """Fill `nll` (n, lanes) for `shares` (n, coordinates, lanes) of the parameters' ranges."""
    n_coordinates = len(problem.values)
    for n in range(len(shares)):
        for j in range(n_coordinates):
            store(problem.values, j, load(shares, n * n_coordinates + j))
        _run_lanes(problem, capacity, np.int64(0), np.bool_(False))
        store(nll, n, _total(problem.likelihoods))


@helper
def _run_nudged(problem: Problem, x: Floats, capacity: float) -> None:
    """Lane 0 runs `x`, and lane 1 + f runs it with family f nudged away from the nearer bound.

    Blocks are independent, so one lane serves a family's parameters at every set size.
    """
    members = problem.members
    for n_pass in range(len(problem.likelihoods)):
        for j in range(len(x)):
            store(problem.values, j, spread(_unit(x[j])))
        for family in range(members.shape[1]):
            if (1 + family) // WIDTH == n_pass:
                for size in range(len(members)):
                    j = members[size, family]
                    nudged = x[j] - math.copysign(_NUDGE, x[j])
                    problem.values[j, (1 + family) % WIDTH] = _unit(nudged)
        _run_lanes(problem, capacity, n_pass, np.bool_(True))


@helper
def _sum_scores(problem: Problem) -> None:
    """Sum the products of every two lanes' changes in log likelihood, for each set size.

    Lane 0 has no change and stands for 1, which gives the plain sums.
    """
    likelihoods, moments, trials = problem.likelihoods, problem.moments, problem.trials
    n_passes, n_trials, sums = len(likelihoods), len(trials), on_stack(WIDTH)
    for row in range(moments.size // WIDTH):
        store(moments, row, spread(0.0))
    for t in range(n_trials):
        inverse = 1.0 / likelihoods[0, t, 0]
        for n_pass in range(n_passes):
            at = n_pass * n_trials + t
            store(likelihoods, at, load(likelihoods, at) * inverse - 1.0)
    for across in range(n_passes):
        for down in range(n_passes):
            t = 0
            while t < n_trials:
                size = trials[t, SIZE]
                for lane in range(WIDTH):
                    sums[lane] = spread(0.0)
                while t < n_trials and trials[t, SIZE] == size:
                    change = load(likelihoods, across * n_trials + t)
                    for lane in range(WIDTH):
                        sums[lane] += change * (likelihoods[down, t, lane] if down or lane else 1.0)
                    t += 1
                for lane in range(WIDTH):
                    at = ((size * n_passes + down) * WIDTH + lane) * n_passes + across
                    store(moments, at, load(moments, at) + sums[lane])


@helper
def evaluate(problem: Problem, x: Floats, capacity: float, slope: Floats, curve: Floats) -> float:
    """The NLL at `x`. Fills its gradient, and the outer product of the trials' gradients.

    That product (Berndt, Hall, Hall & Hausman 1974) stands in for the Hessian.
    """
    _run_nudged(problem, x, capacity)
    nll: float = first(_total(problem.likelihoods))
    _sum_scores(problem)
    members, moments = problem.members, problem.moments
    for i in range(len(x)):
        slope[i] = 0.0
        for j in range(len(x)):
            curve[i, j] = 0.0
    for size in range(len(members)):
        for f in range(members.shape[1]):
            i = members[size, f]
            per_step = math.copysign(1 / _NUDGE, x[i])
            slope[i] += moments[size, 0, 1 + f] * per_step
            for g in range(members.shape[1]):
                j = members[size, g]
                curve[i, j] += moments[size, 1 + f, 1 + g] * per_step / math.copysign(_NUDGE, x[j])
    # Near a weight of 1, `rlwm_2018` can be so steep that rounding makes the product singular.
    for i in range(len(x)):
        curve[i, i] *= 1 + 1e-9
    return nll
