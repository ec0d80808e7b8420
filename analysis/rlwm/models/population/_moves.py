"""The compiled Metropolis moves, which run eight chains at once, one in each lane.

A level is a set of groups of sessions (people, or single sessions), each with a deviation that is
normal with the level's precision. With that precision, the sessions' Gaussian surrogates give a
Gaussian guess at the deviation's posterior. Both moves work in the coordinates that whiten the
guess. Surrogates only shape proposals: the true likelihood judges them.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rlwm.models._bank import log_likelihood
from rlwm.models._layout import Floats, Integers
from rlwm.models._simd import WIDTH, Lanes, compiled, exp, helper, load, log, spread, sqrt, store
from rlwm.models.population._algebra import (
    add,
    cholesky,
    clear,
    copy,
    dot,
    solve,
    solve_transposed,
    times_transposed,
)
from rlwm.models.population._surrogate import Links

_LEAPS, _ACCEPTANCE = 9, 0.3
# A surrogate can be steep where it was never fitted. No kick is harder than this.
_HARDEST = 20.0


class Groups(NamedTuple):
    edges: Integers  # (groups + 1,): each group's first session
    curves: Floats  # (sessions, k, k), and the rest: see `Surrogates`
    slopes: Floats  # (sessions, k)
    shapes: Floats  # (sessions, k, k + 2)
    links: Links


class State(NamedTuple):
    precision: Floats  # (k, k, lanes)
    deviations: Floats  # (groups, k, lanes)
    points: Floats  # (sessions, k, lanes)
    log_likelihoods: Floats  # (sessions, lanes)


@helper
def _guess(groups: Groups, g: int, state: State, root: Floats, pull: Floats) -> None:
    """The Cholesky `root` of the guess's precision.

    The whitened deviation is root' · deviation - `pull`.
    """
    k = len(pull)
    clear(pull)
    for i in range(k):
        copy(root[i], 1.0, state.precision[i])
    for s in range(groups.edges[g], groups.edges[g + 1]):
        for i in range(k):
            slope, curves = load(pull, i) + groups.slopes[s, i], groups.curves[s, i]
            for j in range(k):
                rest = load(state.points, s * k + j) - load(state.deviations, g * k + j)
                slope -= curves[j] * rest
                store(root, i * k + j, load(root, i * k + j) + curves[j])
            store(pull, i, slope)
    cholesky(root)
    solve(root, pull)


@helper
def _whiten(root: Floats, pull: Floats, deviation: Floats, white: Floats) -> None:
    copy(white, 1.0, deviation)
    times_transposed(root, white)
    add(white, -1.0, pull)


@helper
def _colour(root: Floats, pull: Floats, white: Floats, deviation: Floats) -> None:
    copy(deviation, 1.0, white)
    add(deviation, 1.0, pull)
    solve_transposed(root, deviation)


@helper
def _force(groups: Groups, g: int, now: State, deviation: Floats, work: Floats) -> None:
    """Fill `work[0]` with the gradient of the group's log posterior, as `shapes` have it."""
    force, shares, features, slopes = work[0], work[1], work[2], work[3]
    k, (pairs, offsets) = len(deviation), groups.links
    for i in range(k):
        store(force, i, 0.0 - dot(now.precision[i], deviation))
    for s in range(groups.edges[g], groups.edges[g + 1]):
        for j in range(k):
            x = load(now.points, s * k + j) - load(now.deviations, g * k + j) + load(deviation, j)
            store(shares, j, 1.0 / (1.0 + exp(0.0 - x)))
        copy(features, 1.0, shares)
        for n in range(len(pairs)):
            j, other = pairs[n, 0], pairs[n, 1]
            store(features, j, (offsets[n] + load(shares, j)) * load(features, other))
        for i in range(k):
            shape, slope = groups.shapes[s, i], spread(groups.shapes[s, i, k])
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
            store(force, i, load(force, i) + slope + groups.shapes[s, i, k + 1])


@helper
def _log_determinant(root: Floats, k: int) -> Lanes:
    product = spread(1.0)
    for i in range(k):
        product *= load(root, i * k + i)
    return 0.0 - log(product)


@helper
def _try(problem: Any, groups: Groups, g: int, now: State, new: State, shifted: Floats) -> Lanes:
    """Fill in the sessions of `new`, and return its gain in log density over `now`.

    `shifted` holds the new points as they would be with the old deviations.
    """
    k, gain = now.points.shape[1], spread(0.0)
    for s in range(groups.edges[g], groups.edges[g + 1]):
        for j in range(k):
            change = load(new.deviations, g * k + j) - load(now.deviations, g * k + j)
            store(new.points, s * k + j, load(shifted, s * k + j) + change)
        log_likelihood(problem, s, new.points[s], new.log_likelihoods[s])
        gain += load(new.log_likelihoods, s) - load(now.log_likelihoods, s)
    for i in range(k):
        before, after = spread(0.0), spread(0.0)
        for j in range(k):
            before += load(now.precision, i * k + j) * load(now.deviations, g * k + j)
            after += load(new.precision, i * k + j) * load(new.deviations, g * k + j)
        gain += 0.5 * before * load(now.deviations, g * k + i)
        gain -= 0.5 * after * load(new.deviations, g * k + i)
    return gain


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
    (groups, k, lanes) and is overwritten. `new` is room to work in.
    """
    k = now.points.shape[1]
    root, work, gains = np.empty((k, k, WIDTH)), np.empty((6, k, WIDTH)), np.empty(WIDTH)
    for g in range(first, last):
        if redrawn >= 0:
            ratio = _redraw(now, new, g, redrawn, load(normals[g], 0))
        else:
            angle = load(angles, g) * steps[g]
            ratio = _glide(groups, g, now, new.deviations[g], normals[g], angle, root, work)
        store(gains, 0, ratio + _try(problem, groups, g, now, new, now.points))
        accepted = 0
        for lane in range(WIDTH):
            if gains[lane] > -exponentials[g, lane]:
                accepted += 1
                _accept(groups, g, lane, now, new)
        if redrawn < 0:
            steps[g] = min(1.0, steps[g] * math.exp(tuning * (accepted / WIDTH - _ACCEPTANCE)))


@helper
def _glide(
    groups: Groups,
    g: int,
    now: State,
    deviation: Floats,
    speed: Floats,
    angle: Lanes,
    root: Floats,
    work: Floats,
) -> Lanes:
    """Propose a `deviation` by a Hamiltonian path, and return the kinetic energy that it lost.

    The path turns exactly as the guess would have it, with kicks for what the guess leaves out.
    Whatever the kicks, it can be retraced and keeps volume, so the surrogates may be wrong.
    """
    force, pull, white = work[0], work[4], work[5]
    _guess(groups, g, now, root, pull)
    _whiten(root, pull, now.deviations[g], white)
    energy, tangent = 0.5 * dot(speed, speed), angle * (0.25 / _LEAPS)
    sine = 2.0 * tangent / (1.0 + tangent * tangent)
    cosine = 1.0 - tangent * sine
    for half in range(2 * _LEAPS):
        for j in range(len(white)):
            place, pace = load(white, j), load(speed, j)
            store(white, j, cosine * place + sine * pace)
            store(speed, j, cosine * pace - sine * place)
        if half % 2 == 0:
            _colour(root, pull, white, deviation)
            _force(groups, g, now, deviation, work)
            solve(root, force)
            add(force, 1.0, white)
            add(speed, 4.0 * tangent / sqrt(1.0 + dot(force, force) * _HARDEST**-2), force)
    _colour(root, pull, white, deviation)
    return energy - 0.5 * dot(speed, speed)


@helper
def _redraw(now: State, new: State, g: int, j: int, normal: Lanes) -> Lanes:
    """Propose parameter `j` given the group's others, and return the log of Hastings' ratio."""
    k, old = len(now.precision), spread(0.0)
    root = sqrt(load(now.precision, j * k + j))
    for i in range(k):
        store(new.deviations, g * k + i, load(now.deviations, g * k + i))
        old += load(now.precision, j * k + i) * load(now.deviations, g * k + i) / root
    store(new.deviations, g * k + j, load(now.deviations, g * k + j) + (normal - old) / root)
    return 0.5 * (normal * normal - old * old)


@helper
def _accept(groups: Groups, g: int, lane: int, now: State, new: State) -> None:
    for s in range(groups.edges[g], groups.edges[g + 1]):
        now.log_likelihoods[s, lane] = new.log_likelihoods[s, lane]
        for j in range(now.points.shape[1]):
            now.points[s, j, lane] = new.points[s, j, lane]
            now.deviations[g, j, lane] = new.deviations[g, j, lane]


@compiled
def carry_groups(
    problem: Any, first: int, last: int, groups: Groups, now: State, new: State, gains: Floats
) -> None:
    """Carry each group into another population, keeping its whitened deviation.

    A parameter that the data pin down stays where it is, as in a centred model, and one that they
    say nothing about moves with the population, as in a non-centred one. `new` arrives with its
    precision, and its points shifted by the change in their means. `gains` (groups, lanes) gets
    the change in log density, with the Jacobian and without the prior's normalising constant.
    """
    k = now.points.shape[1]
    root, work = np.empty((k, k, WIDTH)), np.empty((2, k, WIDTH))
    pull, white = work[0], work[1]
    between = State(new.precision, now.deviations, new.points, now.log_likelihoods)
    for g in range(first, last):
        _guess(groups, g, now, root, pull)
        _whiten(root, pull, now.deviations[g], white)
        gain = _log_determinant(root, k)
        _guess(groups, g, between, root, pull)
        _colour(root, pull, white, new.deviations[g])
        gain -= _log_determinant(root, k)
        store(gains, g, gain + _try(problem, groups, g, now, new, new.points))
