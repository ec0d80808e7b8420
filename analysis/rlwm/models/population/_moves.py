"""The compiled Metropolis moves, which run eight chains at once, one in each lane.

A level is a set of groups of sessions (people, or single sessions), each with a deviation that is
normal with the level's precision. Each session's likelihood has a Gaussian surrogate, which with
that precision gives a Gaussian guess at the deviation's posterior. Both moves work in the
coordinates that whiten the guess. The guess only shapes proposals: the true likelihood judges them.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rlwm.models._bank import log_likelihood
from rlwm.models._layout import Floats, Integers
from rlwm.models._simd import WIDTH, Lanes, compiled, helper, load, log, spread, sqrt, store

# Proposals have the tails of Student's t, since likelihoods level off and the guess does not.
TAIL_DEGREES = 10.0
_ACCEPTANCE = 0.3


class Groups(NamedTuple):
    edges: Integers  # (groups + 1,): each group's first session
    curves: Floats  # (sessions, k, k): the surrogate is slopes · x - x · curves · x / 2
    slopes: Floats  # (sessions, k)


class State(NamedTuple):
    precision: Floats  # (k, k, lanes)
    deviations: Floats  # (groups, k, lanes)
    points: Floats  # (sessions, k, lanes)
    log_likelihoods: Floats  # (sessions, lanes)


@helper
def _guess(groups: Groups, g: int, state: State, root: Floats, pull: Floats) -> None:
    """The Cholesky `root` of the guess's precision, with its diagonal inverted.

    The whitened deviation is root' · deviation - `pull`.
    """
    k, curves = len(pull), groups.curves
    for i in range(k):
        slope = spread(0.0)
        for j in range(k):
            curve = 0.0
            for s in range(groups.edges[g], groups.edges[g + 1]):
                curve += curves[s, i, j]
                rest = load(state.points, s * k + j) - load(state.deviations, g * k + j)
                slope += groups.slopes[s, i] * (i == j) - curves[s, i, j] * rest
            if j <= i:
                entry = load(state.precision, i * k + j) + curve
                for m in range(j):
                    entry -= load(root, i * k + m) * load(root, j * k + m)
                entry = entry * load(root, j * k + j) if j < i else 1.0 / sqrt(entry)
                store(root, i * k + j, entry)
        for m in range(i):
            slope -= load(root, i * k + m) * load(pull, m)
        store(pull, i, slope * load(root, i * k + i))


@helper
def _whiten(root: Floats, pull: Floats, deviation: Floats, white: Floats) -> Lanes:
    """Fill `white`, and return its squared length."""
    k, length = len(pull), spread(0.0)
    for i in range(k):
        entry = load(deviation, i) / load(root, i * k + i) - load(pull, i)
        for j in range(i + 1, k):
            entry += load(root, j * k + i) * load(deviation, j)
        store(white, i, entry)
        length += entry * entry
    return length


@helper
def _colour(root: Floats, pull: Floats, white: Floats, deviation: Floats) -> None:
    k = len(pull)
    for i in range(k - 1, -1, -1):
        entry = load(white, i) + load(pull, i)
        for j in range(i + 1, k):
            entry -= load(root, j * k + i) * load(deviation, j)
        store(deviation, i, entry * load(root, i * k + i))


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
    chi_squares: Floats,
    exponentials: Floats,
    steps: Floats,
    tuning: float,
    redrawn: int,
) -> None:
    """Move each group by itself, with a few Crank-Nicolson steps around its guess.

    A step of 1 is a fresh draw from the guess, and the first step is always that long, so that
    chains cross between modes. Unless `redrawn` is -1, the last step instead draws that one
    parameter from the population, which frees a chain that is far out where the likelihood is flat.
    `normals` is (groups, steps, k, lanes), and `new` is room to work in.
    """
    k = now.points.shape[1]
    root, work = np.empty((k * k, WIDTH)), np.empty((4, k, WIDTH))
    pull, white, moved, gains = work[0], work[1], work[2], work[3]
    n_steps = normals.shape[1]
    for g in range(first, last):
        _guess(groups, g, now, root, pull)
        for n in range(n_steps):
            step, redraws = 1.0 if n == 0 else steps[g], redrawn >= 0 and n == n_steps - 1
            if redraws:
                ratio = _redraw(now, new, g, redrawn, load(normals[g, n], 0))
            else:
                before = TAIL_DEGREES + _whiten(root, pull, now.deviations[g], white)
                reach = step * sqrt(before / load(chi_squares, g * n_steps + n))
                kept, after = math.sqrt(1 - step * step), spread(TAIL_DEGREES)
                for j in range(k):
                    entry = kept * load(white, j) + reach * load(normals[g, n], j)
                    store(moved, j, entry)
                    after += entry * entry
                _colour(root, pull, moved, new.deviations[g])
                ratio = 0.5 * (TAIL_DEGREES + k) * log(after / before)
            store(gains, 0, ratio + _try(problem, groups, g, now, new, now.points))
            accepted = 0
            for lane in range(WIDTH):
                if gains[0, lane] > -exponentials[g, n, lane]:
                    accepted += 1
                    _accept(groups, g, lane, now, new)
            if n and not redraws:
                steps[g] = min(1.0, step * math.exp(tuning * (accepted / WIDTH - _ACCEPTANCE)))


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
    root, work = np.empty((k * k, WIDTH)), np.empty((2, k, WIDTH))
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


@compiled
def move_scales(
    log_scales: Floats,
    products: Floats,
    degrees: float,
    centre: Floats,
    width: float,
    normals: Floats,
    exponentials: Floats,
) -> None:
    """Update the (chains, k) scales of an inverse Wishart prior, one at a time.

    `products` is the precision times the prior's matrix at unit scales, entry by entry.
    """
    n_chains, k = log_scales.shape
    for chain in range(n_chains):
        own = log_scales[chain]
        for j in range(k):
            others = 0.0
            for i in range(k):
                others += products[chain, j, i] * math.exp(own[i]) * (i != j)
            old, new = own[j], own[j] + normals[chain, j] * 1.7 / math.sqrt(degrees + 1.5)
            gain = degrees * (new - old) - others * (math.exp(new) - math.exp(old))
            gain -= 0.5 * products[chain, j, j] * (math.exp(2 * new) - math.exp(2 * old))
            gain -= 0.5 * (new - old) * (new + old - 2 * centre[j]) / (width * width)
            if gain > -exponentials[chain, j]:
                own[j] = new
