"""The baseline of `fitting.py`: each model in plain numba, as a careful modeller would write it.

Scalar loops that allocate nothing on a trial, compiled for one model each, and scipy's L-BFGS-B
from 20 random starts, with the gradient compiled too. A whole capacity gets those starts at each
of its values.
"""

import math
from collections.abc import Callable
from functools import cache

import numba
import numpy as np
import pandas as pd
from scipy.optimize import minimize

import rlwm
from rlwm.trials import feedback_of

N_KEYS, N_STARTS, CHANCE = 3, 20, 1 / 3
INPUTS = (
    *("learning_rate", "negative_learning_rate", "wm_learning_rate", "wm_negative_learning_rate"),
    *("rl_decay", "wm_decay", "perseveration", "noise", "weight", "initial_bias", "stickiness"),
    *("capacity", "drift_scale", "start_range", "threshold", "loss_rate", "forgetting", "beta"),
)
# Where a modeller who knows the published fits would search.
BOUNDS = {"drift_scale": (0.1, 3), "start_range": (10, 500), "threshold": (50, 1000)}


@numba.njit(inline="always")
def softmax(values, s, beta, pull, previous, out):
    total = 0.0
    for b in range(N_KEYS):
        out[b] = math.exp(beta * (values[s, b] + (pull if b == previous else 0.0)))
        total += out[b]
    for b in range(N_KEYS):
        out[b] /= total


@numba.njit(inline="always")
def decay(values, size, rate):
    for s in range(size):
        for b in range(N_KEYS):
            values[s, b] += rate * (CHANCE - values[s, b])


@numba.njit
def race(q, w, size, s, a, t, weight, scale, start, threshold, room):
    by_rl, by_wm, mean, own = room[0], room[1], room[2], room[3]
    mean[:] = 0
    for picture in range(size):
        softmax(q, picture, 50.0, 0.0, -1, by_rl)
        softmax(w, picture, 50.0, 0.0, -1, by_wm)
        for b in range(N_KEYS):
            policy = weight * by_wm[b] + (1 - weight) * by_rl[b]
            mean[b] += policy / size
            if picture == s:
                own[b] = policy
    entropy, likelihood = 0.0, 1.0
    for b in range(N_KEYS):
        entropy -= mean[b] * math.log2(mean[b])
    for b in range(N_KEYS):
        drift = scale * own[b] / max(entropy, 1e-12)
        far = (threshold - t * drift) / (0.1 * t)
        near = far - start / (0.1 * t)
        below_far, below_near = math.erfc(-far / 2**0.5) / 2, math.erfc(-near / 2**0.5) / 2
        at = (math.exp(-far * far / 2) - math.exp(-near * near / 2)) / (2 * math.pi) ** 0.5
        if b == a:
            likelihood *= (drift * (below_far - below_near) - 0.1 * at) / start
        else:
            likelihood *= 0.1 * t * (far * below_far - near * below_near + at) / start
    return max(likelihood, 1e-5)


@cache
def compiled(model: rlwm.Model) -> Callable[..., float]:
    """The switches are constants, so numba drops what this model does not use."""
    beta, coupled, habit, races = float(model.beta or 0), model.coupled, model.habit, model.races
    dynamic, wm_perseverates, has_wm = model.dynamic_weight, model.wm_perseverates, model.has_wm
    rl_decays, gradual = model.drives("rl_decay"), model.drives("wm_learning_rate")
    has_rl = model.drives("learning_rate")

    @numba.njit(error_model="numpy")
    def nll(x, sources, constants, trials, rt_ms):
        q, w, room, p = np.empty((8, 3)), np.empty((8, 3)), np.empty((4, 3)), constants.copy()
        by_rl, by_wm, total, weight, previous = room[0], room[1], 0.0, 0.0, -1
        for t in range(len(trials)):
            size, s, a, r = trials[t, 1], trials[t, 2], trials[t, 3], trials[t, 4]
            if trials[t, 0]:
                for i in range(len(p)):
                    p[i] = x[sources[size, i]] if sources[size, i] >= 0 else constants[i]
                for smaller in range(size if gradual else 0):
                    p[8] = min(p[8], x[sources[smaller, 8]] if sources[smaller, 8] >= 0 else 1)
                q[:], w[:], previous, weight = CHANCE, CHANCE, -1, p[8] * min(1, p[11] / size)
            p_rl = p_wm = CHANCE
            if races:
                late, start = rt_ms[t] - 150, min(p[13], p[14])
                both = race(q, w, size, s, a, late, weight, p[12], start, p[14], room)
                total -= math.log(both if late > 0 else 1e-5)
            else:
                if has_rl:
                    softmax(q, s, beta, p[10], previous, by_rl)
                    p_rl = by_rl[a]
                if has_wm:
                    softmax(w, s, beta, p[10], previous, by_wm)
                    p_wm = by_wm[a]
                total -= math.log((1 - p[7]) * (weight * p_wm + (1 - weight) * p_rl) + p[7] / 3)
            if dynamic and r:
                evidence = weight * (weight * p_wm + (1 - weight) * CHANCE)
                weight = evidence / (evidence + (1 - weight) * p_rl)
            if rl_decays:
                decay(q, size, min(p[4], p[5]))
            if has_wm and not races:
                decay(w, size, p[5])
            if trials[t, 5]:
                q[s, a] = CHANCE + p[9] * (1 - CHANCE)
            expected = weight * w[s, a] + (1 - weight) * q[s, a] if coupled else q[s, a]
            delta, previous = (1 if habit else r) - expected, a
            if gradual:
                q[s, a] += p[1 - r] * delta
                w[s, a] += p[3 - r] * (r - w[s, a])
            else:
                q[s, a] += p[0] * delta * (1 - p[6] if (delta < 0 if coupled else not r) else 1)
                w[s, a] += (r - w[s, a]) * (1 - p[6] if wm_perseverates and not r else 1)
            if races:
                decay(w, size, p[5])
        return total

    return nll


@numba.njit(error_model="numpy")
def two_rates(x, sources, constants, trials, rt_ms):
    """The model of examples/two_rates.py."""
    q, chances, total = np.empty((8, 3)), np.empty(3), 0.0
    for t in range(len(trials)):
        size, s, a, r = trials[t, 1], trials[t, 2], trials[t, 3], trials[t, 4]
        if trials[t, 0]:
            q[:] = CHANCE
        softmax(q, s, x[3], 0.0, -1, chances)
        total -= math.log(chances[a])
        decay(q, size, x[2])
        q[s, a] += x[1 - r] * (r - q[s, a])
    return total


@cache
def with_gradient(nll: Callable[..., float]) -> Callable[..., tuple[float, np.ndarray]]:
    """Forward differences on shares of the ranges. scipy's own would double the time."""

    @numba.njit
    def both(shares, low, span, sources, constants, trials, rt_ms):
        x, slope = low + span * shares, np.empty(len(shares))
        here = nll(x, sources, constants, trials, rt_ms)
        for i in range(len(x)):
            step, before = 1e-8 if shares[i] < 0.5 else -1e-8, x[i]
            x[i] += step * span[i]
            slope[i] = (nll(x, sources, constants, trials, rt_ms) - here) / step
            x[i] = before
        return here, slope

    return both


class PlainFitter:
    """One person's fit. Arranging the trials and compiling happen here, outside the timing."""

    def __init__(self, trials: pd.DataFrame, model: rlwm.Model) -> None:
        own = trials[trials["phase"] == "learning"].dropna(subset="action")
        columns = (
            *(~own.duplicated("block"), own["set_size"], own["stimulus"] - 1, own["action"] - 1),
            *(feedback_of(own), ~own.duplicated(["block", "stimulus"])),
        )
        table = np.column_stack([np.asarray(column, np.int64) for column in columns])
        sizes = sorted(own["set_size"].unique())
        names = model.parameter_names(sizes)
        self.names = [name for name in names if name != model.integer]
        sources = np.full((9, len(INPUTS)), -1)
        for size in sizes:
            for free, name in zip(model.free, model.parameter_names([size]), strict=True):
                if name in self.names:
                    sources[size, [*map(INPUTS.index, model.targets(free))]] = self.names.index(
                        name
                    )
        known = {name: model.parameter(name) for name in self.names}
        self.bounds = np.array(
            [BOUNDS.get(n, (value.low, value.high)) for n, value in known.items()]
        )
        capacities = model.whole_values if model.integer else [model.fixed.get("capacity", 9)]
        self.nll = two_rates if model.own else compiled(model)
        rt_ms, at = own["rt_ms"].to_numpy(float, copy=True), np.array(INPUTS) == "capacity"
        self.cases = [(sources, at * float(capacity), table, rt_ms) for capacity in capacities]
        self.both, middle = with_gradient(self.nll), self.bounds.mean(axis=1)
        self.both(middle * 0, middle, middle, *self.cases[0])

    def at(self, fit: pd.Series) -> float:
        """The NLL at our own estimates, to show that the model is the same."""
        return min(self.nll(fit[self.names].to_numpy(float), *case) for case in self.cases)

    def fit(self) -> float:
        (low, high), k = self.bounds.T, len(self.names)
        starts, bounds = np.random.default_rng(0).random((N_STARTS, k)), [(0, 1)] * k
        options = {"method": "L-BFGS-B", "jac": True, "bounds": bounds}
        return min(
            float(minimize(self.both, x, (low.copy(), high - low, *case), **options).fun)
            for case in self.cases
            for x in starts
        )
