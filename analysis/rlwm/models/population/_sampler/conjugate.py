"""The population given the sessions' points, which needs no likelihood. Compiled, in lanes."""

import math
from typing import NamedTuple

import numpy as np

from rlwm.models._engine.layout import Floats, Integers
from rlwm.models._engine.simd import (
    WIDTH,
    Lanes,
    compiled,
    exp,
    helper,
    is_negative,
    load,
    log,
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
from rlwm.models.population.prior import SCALE_WIDTH


class Layer(NamedTuple):
    """A level's share of the population, and its prior."""

    weights: Floats  # (columns, k, lanes), the same array in all levels
    log_scales: Floats  # (k, lanes)
    precision: Floats  # (k, k, lanes)
    deviations: Floats  # (groups, k, lanes)
    axes: Floats  # (axes, columns): orthonormal changes of the weights, each with one prior
    rows: Floats  # (axes, groups): what each does to a group's mean
    prior_precision: Floats  # (axes, k): the precision of that prior
    centre: Floats  # (columns, k)
    scale_centre: Floats  # (k,)
    matrix: Floats  # (k, k), of the inverse Wishart
    degrees: float


@compiled
def draw_people(edges: Integers, people: Layer, sessions: Layer, normals: Floats) -> None:
    """Divide each session's deviation anew between the person and the session."""
    k, counted = len(people.precision), 0
    chol, work = np.empty((k, k, WIDTH)), np.empty((2, k, WIDTH))
    whole, drawn = work[0], work[1]
    for g in range(len(edges) - 1):
        own, count = people.deviations[g], edges[g + 1] - edges[g]
        if count != counted:
            for i in range(k):
                copy(chol[i], 1.0, people.precision[i])
                add(chol[i], count, sessions.precision[i])
            cholesky(chol)
            counted = count
        clear(whole)
        for s in range(edges[g], edges[g + 1]):
            add(sessions.deviations[s], 1.0, own)
            add(whole, 1.0, sessions.deviations[s])
        for i in range(k):
            store(drawn, i, dot(sessions.precision[i], whole))
        solve(chol, drawn)
        add(drawn, 1.0, normals[g])
        solve_transposed(chol, drawn)
        copy(own, 1.0, drawn)
        for s in range(edges[g], edges[g + 1]):
            add(sessions.deviations[s], -1.0, own)


@compiled
def draw_weights(layer: Layer, relaxation: float, normals: Floats) -> None:
    """Along each axis, keep the share `relaxation` of the distance from the conditional mean.

    A share of 0 is a Gibbs draw, and a negative one is over-relaxation (Adler 1981).
    """
    k, deviations = len(layer.precision), layer.deviations
    chol, work = np.empty((k, k, WIDTH)), np.empty((2, k, WIDTH))
    summed, change = work[0], work[1]
    for a in range(len(layer.axes)):
        axis, row, length = layer.axes[a], layer.rows[a], 0.0
        clear(summed)
        for g in range(len(row)):
            add(summed, row[g], deviations[g])
            length += row[g] * row[g]
        for i in range(k):
            copy(chol[i], length, layer.precision[i])
            store(chol[i], i, load(chol[i], i) + layer.prior_precision[a, i])
            gradient = dot(layer.precision[i], summed)
            for c in range(len(axis)):
                off = load(layer.weights[c], i) - layer.centre[c, i]
                gradient -= layer.prior_precision[a, i] * axis[c] * off
            store(change, i, (1 - relaxation) * gradient)
        cholesky(chol)
        solve(chol, change)
        add(change, math.sqrt(1 - relaxation * relaxation), normals[a])
        solve_transposed(chol, change)
        for c in range(len(axis)):
            add(layer.weights[c], axis[c], change)
        for g in range(len(row)):
            add(deviations[g], -row[g], change)


@compiled
def draw_covariance(
    layer: Layer, relaxation: float, normals: Floats, chis: Floats, exponentials: Floats
) -> None:
    """Draw the precision by Bartlett's decomposition, and then its prior's scales.

    The scales move under a fixed precision, which is fast where people are many, and then with it,
    which is fast where they are few. `normals` is (k + 2, k, lanes). `relaxation` is as for the
    weights, and `chis` (k, lanes) serve where it is 0.
    """
    k, precision, n = len(layer.precision), layer.precision, float(len(layer.deviations))
    work, scales = np.zeros((4, k, k, WIDTH)), np.empty((k, WIDTH))
    products, chol, columns, old = work[0], work[1], work[2], work[3]
    for g in range(len(layer.deviations)):
        for i in range(k):
            add(products[i], load(layer.deviations[g], i), layer.deviations[g])
    for i in range(k):
        store(scales, i, exp(load(layer.log_scales, i)))
        for j in range(i + 1):
            prior = layer.matrix[i, j] * load(scales, i) * load(scales, j)
            store(chol[i], j, prior + load(products[i], j))
    cholesky(chol)
    _decompose(precision, chol, columns, old)
    noise_sd = math.sqrt(1 - relaxation * relaxation)
    for j in range(k):
        clear(columns[j])
        chi, normal = 1.0 / load(old[j], j), load(normals[j], j)
        chi = _next_chi(chi, layer.degrees + n - j, relaxation, normal, load(exponentials[2], j))
        store(columns[j], j, chi if relaxation else load(chis, j))
        for i in range(j + 1, k):
            store(columns[j], i, relaxation * load(old[i], j) + noise_sd * load(normals[i], j))
        solve_transposed(chol, columns[j])
    for i in range(k):
        clear(precision[i])
        for j in range(k):
            add(precision[i], load(columns[j], i), columns[j])
        for j in range(k):
            store(old[i], j, load(precision[i], j) * layer.matrix[i, j])
            store(products[i], j, load(precision[i], j) * load(products[i], j))
    _update_scales(layer, old, layer.degrees, 1.0, scales, normals[k], exponentials[0])
    _update_scales(layer, products, n, -1.0, scales, normals[k + 1], exponentials[1])
    for i in range(k):
        for j in range(k):
            store(precision[i], j, load(precision[i], j) * load(scales, i) * load(scales, j))


@helper
def _decompose(precision: Floats, chol: Floats, work: Floats, bartlett: Floats) -> None:
    """Fill `bartlett` with the Cholesky factor of cholᵀ · precision · chol."""
    for i in range(len(chol)):
        copy(work[i], 1.0, precision[i])
        times_transposed(chol, work[i])
    for i in range(len(chol)):
        for j in range(len(chol)):
            store(bartlett[i], j, load(work[j], i))
        times_transposed(chol, bartlett[i])
    cholesky(bartlett)


@helper
def _next_chi(
    old: Lanes, degrees: float, relaxation: float, normal: Lanes, exponential: Lanes
) -> Lanes:
    """A Metropolis step for a chi variable, proposed as if it were normal around its mode."""
    mode = math.sqrt(degrees - 1)
    new = mode + relaxation * (old - mode) + math.sqrt((1 - relaxation * relaxation) / 2) * normal
    log_ratio = 0.5 * (degrees - 1) * log(new * new / (old * old))
    log_ratio += (new - old) * (0.5 * (new + old) - 2 * mode)
    return old + (new - old) * is_negative(0.0 - log_ratio - exponential) * is_negative(0.0 - new)


@helper
def _update_scales(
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
    # About 2.4 SDs of log f, the best width for a random walk in one dimension (Gelman et al.
    # 1996). Its precision is near 2 · degrees from the data, and 3 from the prior.
    step_sd = 1.7 / math.sqrt(degrees + 1.5)
    for j in range(k):
        store(factors, j, exp(load(layer.log_scales, j) * max(sign, 0.0)))
    for j in range(k):
        step, old = load(normals, j) * step_sd, load(factors, j)
        rise = old * (exp(step) - 1.0)
        slope = dot(products[j], factors) + 0.5 * rise * load(products[j], j)
        off = load(layer.log_scales, j) - layer.scale_centre[j]
        log_ratio = (
            degrees * step - rise * slope - step * (sign * off + 0.5 * step) / SCALE_WIDTH**2
        )
        accepted = is_negative(0.0 - log_ratio - load(exponentials, j))
        store(factors, j, old + accepted * rise)
        store(layer.log_scales, j, load(layer.log_scales, j) + accepted * sign * step)
