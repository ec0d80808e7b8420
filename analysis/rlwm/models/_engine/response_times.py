"""The two accounts of response times, compiled: `+rt`, and the race of `rlwm_lba`."""

import math
from typing import Any

import numpy as np

from rlwm.models._engine import layout as at
from rlwm.models._engine.layout import MAX_ACTIONS, MAX_STIMULI, Floats, Trials
from rlwm.models._engine.simd import (
    Lanes,
    exp,
    first,
    helper,
    inlined,
    load,
    log,
    maximum,
    minimum,
    normal,
    spread,
    store,
)

DEGREES_OF_FREEDOM = 7
_T_HEIGHT = math.gamma(4) / (math.gamma(3.5) * math.sqrt(7 * math.pi))

_NON_DECISION_MS, _DRIFT_SD, _LEAST_LIKELIHOOD = 150.0, 0.1, 1e-5
# What a race keeps: each key's drift, the block's mean policy, one softmax, the share of each
# picture's W that is left, and each picture's policy under RL.
_MEAN, _SOFTMAX, _LEFT = MAX_ACTIONS, 2 * MAX_ACTIONS, 3 * MAX_ACTIONS
_RL_POLICY = _LEFT + MAX_STIMULI
RACE_ROOM = _RL_POLICY + MAX_STIMULI * MAX_ACTIONS


@helper
def add_times(
    trials: Trials, times: Floats, inputs: Floats, choices: Floats, both: Floats, draws: Floats
) -> None:
    """Fill `both` with the likelihoods of the `choices`, times the density of each RT in ms.

    With `draws`, the first lane's model draws the RTs instead.
    """
    intercept = uncertainty = repeat = scale = width = height = spread(0.0)
    for t in range(len(trials)):
        if trials[t, at.STARTS_BLOCK]:
            cell = trials[t, at.CELL] * inputs.shape[1]
            intercept = load(inputs, cell + at.RT_INTERCEPT)
            intercept += load(inputs, cell + at.RT_SET_SIZE) * times[t, at.LOG_SET_SIZE]
            uncertainty = load(inputs, cell + at.RT_UNCERTAINTY)
            repeat, scale = load(inputs, cell + at.RT_REPEAT), load(inputs, cell + at.RT_SCALE)
            width, height = 1.0 / (DEGREES_OF_FREEDOM * scale * scale), _T_HEIGHT / scale
        p = load(choices, t)
        location = (
            intercept + uncertainty * (1.0 - p) - repeat * (1.0 if trials[t, at.GAP] == 1 else 0.0)
        )
        if len(draws):
            draws[at.TIME, t] = math.exp(first(location + scale * draws[at.TIME, t]))
        elif times[t, at.RT_MS] > 0:
            off = times[t, at.LOG_RT] - location
            base = 1.0 + off * off * width
            base *= base
            p *= height / (base * base * times[t, at.RT_MS])
        store(both, t, p)


@inlined
def _softmax(race: Any, to: Any, values: Any, row: Any, gain: Lanes, n_actions: Any) -> None:
    total = spread(1.0)
    for b in range(1, n_actions):
        race[to + b] = exp(gain * (values[row + b] - values[row]))
        total += race[to + b]
    race[to] = 1.0 / total
    for b in range(1, n_actions):
        race[to + b] *= race[to]


@helper
def set_drifts(
    race: Any, trials: Trials, t: int, q: Any, w: Any, weight: Lanes, inputs: Floats, cell: int
) -> None:
    """Each key's mean drift: its probability, over the entropy of the block's mean policy."""
    n_actions, size = trials[t, at.N_ACTIONS], trials[t, at.SET_SIZE]
    beta, kept = load(inputs, cell + at.BETA), 1.0 - load(inputs, cell + at.WM_DECAY)
    for b in range(n_actions):
        race[_MEAN + b] = spread(0.0)
    for s in range(size):
        row = s * MAX_ACTIONS
        if trials[t, at.STARTS_BLOCK] or s == trials[t - 1, at.STIMULUS]:
            _softmax(race, _RL_POLICY + row, q, row, beta, n_actions)
            race[_LEFT + s] = spread(1.0)
        race[_LEFT + s] *= kept
        _softmax(race, np.int64(_SOFTMAX), w, row, beta * race[_LEFT + s], n_actions)
        for b in range(n_actions):
            policy = weight * race[_SOFTMAX + b] + (1.0 - weight) * race[_RL_POLICY + row + b]
            race[_MEAN + b] += policy
            if s == trials[t, at.STIMULUS]:
                race[b] = policy
    entropy = spread(0.0)
    for b in range(n_actions):
        share = race[_MEAN + b] * (1.0 / size)
        entropy -= share * log(share)
    scale = load(inputs, cell + at.DRIFT_SCALE) * math.log(2) / maximum(entropy, 1e-12)
    for b in range(n_actions):
        race[b] *= scale


@helper
def race_likelihood(
    race: Any, n_actions: int, a: int, p: Lanes, rt_ms: float, inputs: Floats, cell: int
) -> Lanes:
    """The density of key `a` finishing first at `rt_ms` (Brown & Heathcote 2008).

    Without an RT it is `p`, the policy's probability of that key.
    """
    if not rt_ms > _NON_DECISION_MS:
        return maximum(p, _LEAST_LIKELIHOOD) if math.isnan(rt_ms) else spread(_LEAST_LIKELIHOOD)
    threshold = load(inputs, cell + at.THRESHOLD)
    start_range = minimum(load(inputs, cell + at.START_RANGE), threshold)
    sd = _DRIFT_SD * (rt_ms - _NON_DECISION_MS)
    likelihood, per_start = spread(1.0), 1.0 / start_range
    for b in range(n_actions):
        far = threshold * (1.0 / sd) - race[b] * (1.0 / _DRIFT_SD)
        near = far - start_range * (1.0 / sd)
        (below_far, at_far), (below_near, at_near) = normal(far), normal(near)
        if b == a:
            own = race[b] * (below_far - below_near) + _DRIFT_SD * (at_near - at_far)
        else:
            own = sd * (far * below_far + at_far - near * below_near - at_near)
        likelihood *= own * per_start
    return maximum(likelihood, _LEAST_LIKELIHOOD)


@helper
def run_race(race: Any, n_actions: int, inputs: Floats, cell: int, draws: Floats, t: int) -> int:
    """The winning key. Its time goes into `draws`, or NaN if every drift is negative."""
    threshold = first(load(inputs, cell + at.THRESHOLD))
    start_range = min(first(load(inputs, cell + at.START_RANGE)), threshold)
    winner, fastest = 0, -math.inf
    for b in range(n_actions):
        drift = first(race[b]) + _DRIFT_SD * draws[at.DRIFTS + b, t]
        speed = drift / (threshold - start_range * draws[at.STARTS + b, t])
        if speed > fastest:
            winner, fastest = b, speed
    draws[at.TIME, t] = _NON_DECISION_MS + 1 / fastest if fastest > 0 else math.nan
    return winner
