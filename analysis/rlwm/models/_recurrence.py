"""The one recurrence behind every model's likelihood, simulation and latent values.

It runs eight parameter vectors at once, one in each lane. Q and W are held as distances from
chance, so that decay is a product, and a picture's decay is applied only when it is next seen.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlwm.models._simd import (
    Lanes,
    compiled,
    exp,
    exp_of_two,
    first,
    inlined,
    is_negative,
    load,
    on_stack,
    spread,
    store,
)

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

MAX_STIMULI = 16
MAX_ACTIONS = 4
_N_VALUES = MAX_STIMULI * MAX_ACTIONS
_N_POWERS = 16
_POWERS_HELD = _N_POWERS + 1

INPUTS = (
    *("learning_rate", "rl_decay", "wm_decay", "perseveration", "noise"),
    *("weight", "initial_bias", "stickiness", "beta"),
)
N_INPUTS = len(INPUTS)
RATE, RL_DECAY, WM_DECAY, PERSEVERATION, NOISE, WEIGHT, BIAS, STICKINESS, BETA = range(N_INPUTS)

# Columns of the trial array. All count from 0. SIZE indexes the person's set sizes, GAP is the
# number of trials since the stimulus was last seen (0 if never), and an ACTION of DRAW is chosen
# by the model.
STARTS_BLOCK, SIZE, STIMULUS, ACTION, REWARD, RIGHT_ACTION, GAP = range(7)
DRAW = -1

LATENTS = (
    *("q", "w", "delta", "wm_weight"),
    *("choice_probability", "rl_probability", "wm_probability"),
)


class Mechanisms(NamedTuple):
    n_actions: int
    coupled: bool
    habit: bool
    dynamic_weight: bool
    wm_perseverates: bool


@inlined
def _kept(powers: Any, n_trials: int) -> Lanes:
    """The share of a value that is left after so many trials."""
    kept = powers[n_trials & (_N_POWERS - 1)]
    while n_trials >= _N_POWERS:
        kept *= powers[_N_POWERS]
        n_trials -= _N_POWERS
    return kept


@inlined
def _odds(x: Lanes, y: Lanes, lanes_alike: bool) -> tuple[Lanes, Lanes]:
    """exp(x) and exp(y). Where the lanes differ by a nudge, the first one's tangent serves all."""
    if not lanes_alike:
        return exp(x), exp(y)
    at_x, at_y = exp_of_two(first(x), first(y))
    return at_x + at_x * (x - first(x)), at_y + at_y * (y - first(y))


@compiled
def run(
    trials: NDArray[np.int32],
    mechanisms: Mechanisms,
    inputs: Floats,
    lanes_alike: bool,
    likelihoods: Floats,
    draws: Floats,
    latents: Floats,
) -> None:
    """Fill `likelihoods` (trials, lanes) for `inputs` (set sizes, INPUTS, lanes).

    `lanes_alike` promises that the lanes' inputs differ only by nudges, which is faster.

    Where a trial's action is DRAW, the first lane's model chooses by that trial's uniform number
    in `draws`, and the choice replaces the number. Unless `latents` is empty, it receives the
    first lane's (trials, LATENTS).
    """
    n_actions = mechanisms.n_actions
    chance = 1.0 / n_actions
    q, w = on_stack(_N_VALUES), on_stack(_N_VALUES)
    q_powers, w_powers = on_stack(_POWERS_HELD), on_stack(_POWERS_HELD)
    q_powers[0] = w_powers[0] = spread(1.0)
    weight = spread(0.0)
    at, previous = -1, -1

    for t in range(len(trials)):
        if trials[t, STARTS_BLOCK]:
            at = trials[t, SIZE] * N_INPUTS
            weight, previous = load(inputs, at + WEIGHT), -1
            for n in range(_N_POWERS):
                q_powers[n + 1] = q_powers[n] * (1.0 - load(inputs, at + RL_DECAY))
                w_powers[n + 1] = w_powers[n] * (1.0 - load(inputs, at + WM_DECAY))
        row, gap = trials[t, STIMULUS] * MAX_ACTIONS, trials[t, GAP]
        if gap == 0:
            for b in range(MAX_ACTIONS):
                q[row + b] = w[row + b] = spread(0.0)
        q_kept, w_kept = _kept(q_powers, max(gap - 1, 0)), _kept(w_powers, max(gap - 1, 0))

        beta, noise = load(inputs, at + BETA), load(inputs, at + NOISE)
        q_gain, w_gain, pull = beta * q_kept, beta * w_kept, beta * load(inputs, at + STICKINESS)
        drawn = trials[t, ACTION] == DRAW
        a: Any = np.int64(trials[t, RIGHT_ACTION if drawn else ACTION])
        n_left = n_actions - 1 if drawn else 0
        while True:
            # Each softmax is 1 / sum(exp(logit - logit of a)).
            q_own, w_own, q_sum, w_sum = q[row + a], w[row + a], spread(1.0), spread(1.0)
            for step in range(n_actions - 1):
                b = step + (step >= a)
                sticky = pull * float((b == previous) - (a == previous))
                q_odds, w_odds = _odds(
                    q_gain * (q[row + b] - q_own) + sticky,
                    w_gain * (w[row + b] - w_own) + sticky,
                    lanes_alike,
                )
                q_sum, w_sum = q_sum + q_odds, w_sum + w_odds
            p_rl, p_wm = 1.0 / q_sum, 1.0 / w_sum
            p = (1.0 - noise) * (weight * p_wm + (1.0 - weight) * p_rl) + noise * chance
            if n_left == 0 or draws[t] < first(p):
                break
            draws[t] -= first(p)
            a, n_left = (a + 1) % n_actions, n_left - 1
        store(likelihoods, t, p)
        reward = float(trials[t, REWARD])
        if drawn:
            draws[t], reward = a, 1.0 if a == trials[t, RIGHT_ACTION] else 0.0
        previous = a
        if len(latents):
            latents[t, 0] = first(q[row + a] * q_kept) + chance
            latents[t, 1] = first(w[row + a] * w_kept) + chance
            latents[t, 3], latents[t, 4] = first(weight), first(p)
            latents[t, 5], latents[t, 6] = first(p_rl), first(p_wm)

        if mechanisms.dynamic_weight and reward:
            evidence = weight * (weight * p_wm + (1.0 - weight) * chance)
            weight = evidence / (evidence + (1.0 - weight) * p_rl)

        q_due, w_due = q_kept * q_powers[1], w_kept * w_powers[1]
        for b in range(MAX_ACTIONS):
            q[row + b], w[row + b] = q[row + b] * q_due, w[row + b] * w_due

        q_now = load(inputs, at + BIAS) * (1.0 - chance) if gap == 0 else q[row + a]
        w_now = w[row + a]
        target = reward - chance
        if mechanisms.coupled:
            delta = target - (weight * w_now + (1.0 - weight) * q_now)
            disappointed = is_negative(delta)
        else:
            delta = (1.0 - chance if mechanisms.habit else target) - q_now
            disappointed = spread(1.0 - reward)
        perseveration = load(inputs, at + PERSEVERATION)
        q[row + a] = q_now + load(inputs, at + RATE) * (1.0 - perseveration * disappointed) * delta
        neglect = perseveration * (1.0 - reward if mechanisms.wm_perseverates else 0.0)
        w[row + a] = w_now + (1.0 - neglect) * (target - w_now)

        if len(latents):
            latents[t, 2] = first(delta)
