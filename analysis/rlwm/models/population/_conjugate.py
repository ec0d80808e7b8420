"""The population given the sessions' points, which needs no likelihood. Compiled, in lanes."""

import math
from typing import NamedTuple

import numpy as np

from rlwm.models._layout import Floats, Integers
from rlwm.models._simd import WIDTH, Lanes, compiled, exp, helper, is_negative, load, log, store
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
from rlwm.models.population.prior import SCALE_WIDTH


class Layer(NamedTuple):
    """A level's share of the population, and its prior."""

    weights: Floats  # (columns, k, lanes), the same array in all levels
    log_scales: Floats  # (k, lanes)
    precision: Floats  # (k, k, lanes)
    deviations: Floats  # (groups, k, lanes)
    axes: Floats  # (axes, columns): orthonormal changes of the weights, each with one prior
    rows: Floats  # (axes, groups): what each does to a group's mean
    firmness: Floats  # (axes, k): the precision of that prior
    centre: Floats  # (columns, k)
    scale_centre: Floats  # (k,)
    matrix: Floats  # (k, k), of the inverse Wishart
    degrees: float


@compiled
def draw_people(edges: Integers, people: Layer, sessions: Layer, normals: Floats) -> None:
    """Divide each session's deviation anew between the person and the session."""
    k, counted = len(people.precision), 0
    root, work = np.empty((k, k, WIDTH)), np.empty((2, k, WIDTH))
    whole, drawn = work[0], work[1]
    for g in range(len(edges) - 1):
        own, count = people.deviations[g], edges[g + 1] - edges[g]
        if count != counted:
            for i in range(k):
                copy(root[i], 1.0, people.precision[i])
                add(root[i], count, sessions.precision[i])
            cholesky(root)
            counted = count
        clear(whole)
        for s in range(edges[g], edges[g + 1]):
            add(sessions.deviations[s], 1.0, own)
            add(whole, 1.0, sessions.deviations[s])
        for i in range(k):
            store(drawn, i, dot(sessions.precision[i], whole))
        solve(root, drawn)
        add(drawn, 1.0, normals[g])
        solve_transposed(root, drawn)
        copy(own, 1.0, drawn)
        for s in range(edges[g], edges[g + 1]):
            add(sessions.deviations[s], -1.0, own)


@compiled
def draw_weights(layer: Layer, kept: float, normals: Floats) -> None:
    """Along each axis, keep the share `kept` of the distance from the conditional mean.

    A negative share overshoots (Adler 1981), so that weakly known means drift on, not to and fro.
    """
    k, deviations = len(layer.precision), layer.deviations
    root, work = np.empty((k, k, WIDTH)), np.empty((2, k, WIDTH))
    summed, change = work[0], work[1]
    for a in range(len(layer.axes)):
        axis, row, length = layer.axes[a], layer.rows[a], 0.0
        clear(summed)
        for g in range(len(row)):
            add(summed, row[g], deviations[g])
            length += row[g] * row[g]
        for i in range(k):
            copy(root[i], length, layer.precision[i])
            store(root[i], i, load(root[i], i) + layer.firmness[a, i])
            pull = dot(layer.precision[i], summed)
            for c in range(len(axis)):
                off = load(layer.weights[c], i) - layer.centre[c, i]
                pull -= layer.firmness[a, i] * axis[c] * off
            store(change, i, (1 - kept) * pull)
        cholesky(root)
        solve(root, change)
        add(change, math.sqrt(1 - kept * kept), normals[a])
        solve_transposed(root, change)
        for c in range(len(axis)):
            add(layer.weights[c], axis[c], change)
        for g in range(len(row)):
            add(deviations[g], -row[g], change)


@compiled
def draw_covariance(
    layer: Layer, kept: float, normals: Floats, chis: Floats, exponentials: Floats
) -> None:
    """Draw the precision by Bartlett's decomposition, and then its prior's scales.

    The scales move under a fixed precision, which is fast where people are many, and then with it,
    which is fast where they are few. `normals` is (k + 2, k, lanes). `kept` is as for the weights,
    and `chis` (k, lanes) serve where it is 0.
    """
    k, precision, n = len(layer.precision), layer.precision, float(len(layer.deviations))
    work, scales = np.zeros((4, k, k, WIDTH)), np.empty((k, WIDTH))
    products, root, columns, old = work[0], work[1], work[2], work[3]
    for g in range(len(layer.deviations)):
        for i in range(k):
            add(products[i], load(layer.deviations[g], i), layer.deviations[g])
    for i in range(k):
        store(scales, i, exp(load(layer.log_scales, i)))
        for j in range(i + 1):
            prior = layer.matrix[i, j] * load(scales, i) * load(scales, j)
            store(root[i], j, prior + load(products[i], j))
    cholesky(root)
    _decompose(precision, root, columns, old)
    fresh = math.sqrt(1 - kept * kept)
    for j in range(k):
        clear(columns[j])
        chi, normal = 1.0 / load(old[j], j), load(normals[j], j)
        chi = _next_chi(chi, layer.degrees + n - j, kept, normal, load(exponentials[2], j))
        store(columns[j], j, chi if kept else load(chis, j))
        for i in range(j + 1, k):
            store(columns[j], i, kept * load(old[i], j) + fresh * load(normals[i], j))
        solve_transposed(root, columns[j])
    for i in range(k):
        clear(precision[i])
        for j in range(k):
            add(precision[i], load(columns[j], i), columns[j])
        for j in range(k):
            store(old[i], j, load(precision[i], j) * layer.matrix[i, j])
            store(products[i], j, load(precision[i], j) * load(products[i], j))
    _stretch(layer, old, layer.degrees, 1.0, scales, normals[k], exponentials[0])
    _stretch(layer, products, n, -1.0, scales, normals[k + 1], exponentials[1])
    for i in range(k):
        for j in range(k):
            store(precision[i], j, load(precision[i], j) * load(scales, i) * load(scales, j))


@helper
def _decompose(precision: Floats, root: Floats, work: Floats, bartlett: Floats) -> None:
    """Fill `bartlett` with the root of root' · precision · root."""
    for i in range(len(root)):
        copy(work[i], 1.0, precision[i])
        times_transposed(root, work[i])
    for i in range(len(root)):
        for j in range(len(root)):
            store(bartlett[i], j, load(work[j], i))
        times_transposed(root, bartlett[i])
    cholesky(bartlett)


@helper
def _next_chi(old: Lanes, degrees: float, kept: float, normal: Lanes, exponential: Lanes) -> Lanes:
    """A Metropolis step for a chi variable, proposed as if it were normal around its mode."""
    mode = math.sqrt(degrees - 1)
    new = mode + kept * (old - mode) + math.sqrt((1 - kept * kept) / 2) * normal
    gain = 0.5 * (degrees - 1) * log(new * new / (old * old))
    gain += (new - old) * (0.5 * (new + old) - 2 * mode)
    return old + (new - old) * is_negative(0.0 - gain - exponential) * is_negative(0.0 - new)


@helper
def _stretch(
    layer: Layer,
    products: Floats,
    degrees: float,
    sign: float,
    factors: Floats,
    normals: Floats,
    exponentials: Floats,
) -> None:
    """Metropolis steps for factors f, of density Π fᵢ^degrees · exp(-f · products · f / 2).

    With a `sign` of 1 they are the scales. With -1 they divide the scales.
    """
    k = len(factors)
    for j in range(k):
        store(factors, j, exp(load(layer.log_scales, j) * max(sign, 0.0)))
    for j in range(k):
        step, old = load(normals, j) * (1.7 / math.sqrt(degrees + 1.5)), load(factors, j)
        rise = old * (exp(step) - 1.0)
        slope = dot(products[j], factors) + 0.5 * rise * load(products[j], j)
        off = load(layer.log_scales, j) - layer.scale_centre[j]
        gain = degrees * step - rise * slope - step * (sign * off + 0.5 * step) / SCALE_WIDTH**2
        accepted = is_negative(0.0 - gain - load(exponentials, j))
        store(factors, j, old + accepted * rise)
        store(layer.log_scales, j, load(layer.log_scales, j) + accepted * sign * step)
