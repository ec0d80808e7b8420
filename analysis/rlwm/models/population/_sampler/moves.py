"""The compiled Metropolis moves, which run eight chains at once, one in each lane of a vector.

A level is a set of groups of sessions (people, or single sessions). Each group has a deviation from
the population's mean, which is normal with the level's precision. Combined with the sessions'
Gaussian surrogates, that gives a Gaussian approximation of the deviation's posterior. Both moves
work in the coordinates in which this approximation is standard normal ("whitened"). The surrogates
only shape proposals, which are accepted or rejected by the true likelihood.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rlwm.models._engine.bank import log_likelihood
from rlwm.models._engine.layout import Floats, Integers
from rlwm.models._engine.simd import (
    WIDTH,
    Lanes,
    compiled,
    exp,
    helper,
    load,
    log,
    spread,
    sqrt,
    store,
)
from rlwm.models.population._sampler.algebra import (
    add,
    cholesky,
    clear,
    copy,
    dot,
    solve,
    solve_transposed,
    times_transposed,
)
from rlwm.models.population._sampler.surrogate import Links

# Each step costs a gradient of the surrogate, which is small beside one true likelihood.
_N_LEAPFROG_STEPS = 9
# Paths are shortened only for a group whose acceptance falls below this. Most stay well above it.
_TARGET_ACCEPTANCE = 0.3
# A surrogate can be steep where it was never fitted, so its gradient is clipped smoothly to this.
_MAX_GRADIENT_NORM = 20.0


class Groups(NamedTuple):
    edges: Integers  # (groups + 1,): each group's first session
    curvatures: Floats  # (sessions, k, k), and the rest: see `Surrogates`
    slopes: Floats  # (sessions, k)
    coefficients: Floats  # (sessions, k, k + 2)
    links: Links


class State(NamedTuple):
    precision: Floats  # (k, k, lanes)
    deviations: Floats  # (groups, k, lanes)
    points: Floats  # (sessions, k, lanes)
    log_likelihoods: Floats  # (sessions, lanes)


@helper
def _approximate(groups: Groups, g: int, state: State, chol: Floats, white_mean: Floats) -> None:
    """Fill in the Gaussian approximation of a group's posterior.

    `chol` is the Cholesky factor L of its precision, and the whitened deviation is
    Lᵀ · deviation − `white_mean`.
    """
    k = len(white_mean)
    clear(white_mean)
    for i in range(k):
        copy(chol[i], 1.0, state.precision[i])
    for s in range(groups.edges[g], groups.edges[g + 1]):
        for i in range(k):
            slope, curvatures = load(white_mean, i) + groups.slopes[s, i], groups.curvatures[s, i]
            for j in range(k):
                rest = load(state.points, s * k + j) - load(state.deviations, g * k + j)
                slope -= curvatures[j] * rest
                store(chol, i * k + j, load(chol, i * k + j) + curvatures[j])
            store(white_mean, i, slope)
    cholesky(chol)
    solve(chol, white_mean)


@helper
def _whiten(chol: Floats, white_mean: Floats, deviation: Floats, white: Floats) -> None:
    copy(white, 1.0, deviation)
    times_transposed(chol, white)
    add(white, -1.0, white_mean)


@helper
def _unwhiten(chol: Floats, white_mean: Floats, white: Floats, deviation: Floats) -> None:
    copy(deviation, 1.0, white)
    add(deviation, 1.0, white_mean)
    solve_transposed(chol, deviation)


@helper
def _surrogate_gradient(
    groups: Groups, g: int, now: State, deviation: Floats, work: Floats
) -> None:
    """Fill `work[0]` with the gradient of the group's log posterior under the surrogates."""
    gradient, shares, features, slopes = work[0], work[1], work[2], work[3]
    k, (pairs, offsets) = len(deviation), groups.links
    for i in range(k):
        store(gradient, i, 0.0 - dot(now.precision[i], deviation))
    for s in range(groups.edges[g], groups.edges[g + 1]):
        for j in range(k):
            x = load(now.points, s * k + j) - load(now.deviations, g * k + j) + load(deviation, j)
            store(shares, j, 1.0 / (1.0 + exp(0.0 - x)))
        copy(features, 1.0, shares)
        for n in range(len(pairs)):
            j, other = pairs[n, 0], pairs[n, 1]
            store(features, j, (offsets[n] + load(shares, j)) * load(features, other))
        for i in range(k):
            shape, slope = groups.coefficients[s, i], spread(groups.coefficients[s, i, k])
            for j in range(k):
                slope += shape[j] * load(features, j)
            store(slopes, i, slope)
        for n in range(len(pairs) - 1, -1, -1):
            j, other = pairs[n, 0], pairs[n, 1]
            slope = load(slopes, j)
            store(slopes, other, load(slopes, other) + slope * (offsets[n] + load(shares, j)))
            store(slopes, j, slope * load(features, other))
        for i in range(k):
            slope = load(slopes, i) * load(shares, i) * (1.0 - load(shares, i))
            store(gradient, i, load(gradient, i) + slope + groups.coefficients[s, i, k + 1])


@helper
def _log_determinant(chol: Floats, k: int) -> Lanes:
    product = spread(1.0)
    for i in range(k):
        product *= load(chol, i * k + i)
    return 0.0 - log(product)


@helper
def _evaluate(
    problem: Any, groups: Groups, g: int, now: State, new: State, shifted: Floats
) -> Lanes:
    """Fill in the sessions of `new`, and return its log density less that of `now`.

    `shifted` holds the new points as they would be with the old deviations.
    """
    k, log_ratio = now.points.shape[1], spread(0.0)
    for s in range(groups.edges[g], groups.edges[g + 1]):
        for j in range(k):
            change = load(new.deviations, g * k + j) - load(now.deviations, g * k + j)
            store(new.points, s * k + j, load(shifted, s * k + j) + change)
        log_likelihood(problem, s, new.points[s], new.log_likelihoods[s])
        log_ratio += load(new.log_likelihoods, s) - load(now.log_likelihoods, s)
    for i in range(k):
        before, after = spread(0.0), spread(0.0)
        for j in range(k):
            before += load(now.precision, i * k + j) * load(now.deviations, g * k + j)
            after += load(new.precision, i * k + j) * load(new.deviations, g * k + j)
        log_ratio += 0.5 * before * load(now.deviations, g * k + i)
        log_ratio -= 0.5 * after * load(new.deviations, g * k + i)
    return log_ratio


@compiled
def move_groups(
    problem: Any,
    first: int,
    last: int,
    groups: Groups,
    now: State,
    new: State,
    normals: Floats,
    angles: Floats,
    exponentials: Floats,
    steps: Floats,
    tuning: float,
    redrawn: int,
) -> None:
    """Move each group by itself, at the cost of one likelihood for each of its sessions.

    Unless `redrawn` is -1, that one parameter is drawn from the population instead, which frees a
    chain that is far out where the likelihood is flat, and crosses between modes. `normals` is
    (groups, k, lanes) and is overwritten. `new` is scratch space.
    """
    k = now.points.shape[1]
    chol, work, log_ratios = np.empty((k, k, WIDTH)), np.empty((6, k, WIDTH)), np.empty(WIDTH)
    for g in range(first, last):
        if redrawn >= 0:
            ratio = _propose_from_population(now, new, g, redrawn, load(normals[g], 0))
        else:
            angle = load(angles, g) * steps[g]
            ratio = _propose_hamiltonian(
                groups, g, now, new.deviations[g], normals[g], angle, chol, work
            )
        store(log_ratios, 0, ratio + _evaluate(problem, groups, g, now, new, now.points))
        accepted = 0
        for lane in range(WIDTH):
            if log_ratios[lane] > -exponentials[g, lane]:
                accepted += 1
                _accept(groups, g, lane, now, new)
        if redrawn < 0:
            steps[g] = min(
                1.0, steps[g] * math.exp(tuning * (accepted / WIDTH - _TARGET_ACCEPTANCE))
            )


@helper
def _propose_hamiltonian(
    groups: Groups,
    g: int,
    now: State,
    deviation: Floats,
    momentum: Floats,
    angle: Lanes,
    chol: Floats,
    work: Floats,
) -> Lanes:
    """Propose a `deviation` by split Hamiltonian Monte Carlo (Shahbaba et al. 2014).

    The Gaussian part of the dynamics is solved exactly, as a rotation of position and momentum.
    Between rotations, the momentum is updated by the gradient of what the Gaussian leaves out. Each
    part is reversible and preserves volume whatever that gradient is, so the surrogates may be
    wrong (Neal 2011). Returns the kinetic energy that was lost.
    """
    gradient, white_mean, white = work[0], work[4], work[5]
    _approximate(groups, g, now, chol, white_mean)
    _whiten(chol, white_mean, now.deviations[g], white)
    energy, tangent = 0.5 * dot(momentum, momentum), angle * (0.25 / _N_LEAPFROG_STEPS)
    # From the tangent of half the angle, which needs no trigonometric function.
    sine = 2.0 * tangent / (1.0 + tangent * tangent)
    cosine = 1.0 - tangent * sine
    for half in range(2 * _N_LEAPFROG_STEPS):
        for j in range(len(white)):
            position, old_momentum = load(white, j), load(momentum, j)
            store(white, j, cosine * position + sine * old_momentum)
            store(momentum, j, cosine * old_momentum - sine * position)
        if half % 2 == 0:
            _unwhiten(chol, white_mean, white, deviation)
            _surrogate_gradient(groups, g, now, deviation, work)
            solve(chol, gradient)
            add(gradient, 1.0, white)
            add(
                momentum,
                4.0 * tangent / sqrt(1.0 + dot(gradient, gradient) * _MAX_GRADIENT_NORM**-2),
                gradient,
            )
    _unwhiten(chol, white_mean, white, deviation)
    return energy - 0.5 * dot(momentum, momentum)


@helper
def _propose_from_population(now: State, new: State, g: int, j: int, normal: Lanes) -> Lanes:
    """Propose parameter `j` given the group's others, and return the log of Hastings' ratio."""
    k, old = len(now.precision), spread(0.0)
    chol = sqrt(load(now.precision, j * k + j))
    for i in range(k):
        store(new.deviations, g * k + i, load(now.deviations, g * k + i))
        old += load(now.precision, j * k + i) * load(now.deviations, g * k + i) / chol
    store(new.deviations, g * k + j, load(now.deviations, g * k + j) + (normal - old) / chol)
    return 0.5 * (normal * normal - old * old)


@helper
def _accept(groups: Groups, g: int, lane: int, now: State, new: State) -> None:
    for s in range(groups.edges[g], groups.edges[g + 1]):
        now.log_likelihoods[s, lane] = new.log_likelihoods[s, lane]
        for j in range(now.points.shape[1]):
            now.points[s, j, lane] = new.points[s, j, lane]
            now.deviations[g, j, lane] = new.deviations[g, j, lane]


@compiled
def move_with_population(
    problem: Any, first: int, last: int, groups: Groups, now: State, new: State, log_ratios: Floats
) -> None:
    """Move each group into a proposed population, keeping its whitened deviation.

    A parameter that the data pin down stays where it is, as in a centred model, and one that they
    say nothing about moves with the population, as in a non-centred one (Papaspiliopoulos
    et al. 2007). `new` arrives with its precision, and with its points shifted by the change in
    their means. `log_ratios` (groups, lanes) gets the change in log density, with the Jacobian and
    without the prior's normalising constant.
    """
    k = now.points.shape[1]
    chol, work = np.empty((k, k, WIDTH)), np.empty((2, k, WIDTH))
    white_mean, white = work[0], work[1]
    between = State(new.precision, now.deviations, new.points, now.log_likelihoods)
    for g in range(first, last):
        _approximate(groups, g, now, chol, white_mean)
        _whiten(chol, white_mean, now.deviations[g], white)
        log_ratio = _log_determinant(chol, k)
        _approximate(groups, g, between, chol, white_mean)
        _unwhiten(chol, white_mean, white, new.deviations[g])
        log_ratio -= _log_determinant(chol, k)
        store(log_ratios, g, log_ratio + _evaluate(problem, groups, g, now, new, new.points))
