"""The one recurrence behind every built-in model's likelihood, simulation and latent values.

It runs eight parameter vectors at once, one in each lane. Q and W are held as distances from
chance, so that decay is a product, and a picture's decay is applied only when it is next seen.
"""

from functools import cache
from typing import Any

import numpy as np

from rlwm.models._engine import block_history as past
from rlwm.models._engine import layout as at
from rlwm.models._engine.block_history import HISTORY_ROOM
from rlwm.models._engine.layout import MAX_ACTIONS, MAX_STIMULI, Floats, Mechanisms, Trials
from rlwm.models._engine.response_times import RACE_ROOM, race_likelihood, run_race, set_drifts
from rlwm.models._engine.simd import (
    Lanes,
    c_function,
    exp,
    exp_of_two,
    first,
    floats_on_stack,
    inlined,
    is_negative,
    load,
    minimum,
    on_stack,
    spread,
    store,
    unpack,
)

_N_VALUES = MAX_STIMULI * MAX_ACTIONS
_N_INPUTS = len(at.INPUTS)
_N_POWERS = 16
_POWERS_HELD = _N_POWERS + 1


@inlined
def _kept(q_powers: Any, w_powers: Any, n_trials: int) -> tuple[Lanes, Lanes]:
    """The shares of Q and W that are left after so many trials."""
    q_kept, w_kept = q_powers[n_trials & (_N_POWERS - 1)], w_powers[n_trials & (_N_POWERS - 1)]
    while n_trials >= _N_POWERS:
        q_kept, w_kept = q_kept * q_powers[_N_POWERS], w_kept * w_powers[_N_POWERS]
        n_trials -= _N_POWERS
    return q_kept, w_kept


@inlined
def _odds(x: Lanes, y: Lanes, lanes_alike: bool) -> tuple[Lanes, Lanes]:
    """exp(x) and exp(y). Where the lanes differ by a nudge, the first one's tangent serves all."""
    if not lanes_alike:
        return exp(x), exp(y)
    at_x, at_y = exp_of_two(first(x), first(y))
    return at_x + at_x * (x - first(x)), at_y + at_y * (y - first(y))


@inlined
def _extend(
    history: Any, trials: Trials, t: int, inputs: Floats, cell: int, pulls: Any, biases: Any
) -> tuple[Lanes, Lanes]:
    """What `wmh_extended` changes in one choice.

    Fills `biases` with each key's whole pull, and gives the share of RL's weight that goes to WM
    and the factor on the inverse temperature.
    """
    stimulus, gap = trials[t, at.STIMULUS], trials[t, at.GAP]
    recent, spillover = past.recency(gap), load(inputs, cell + at.KEY_SPILLOVER)
    for b in range(trials[t, at.N_ACTIONS]):
        biases[b] = pulls[b] - spillover * past.outcomes_elsewhere(history, stimulus, b, recent)
    if gap == 0 and history[past.LAST_GUESS] >= 0:
        biases[int(history[past.LAST_GUESS])] += load(inputs, cell + at.GUESS_REPETITION)
    precision = exp(load(inputs, cell + at.ERROR_CARRYOVER) * -history[past.ERROR_TRACE])
    return load(inputs, cell + at.WM_FOCUS) * recent, precision


@inlined
def _run(
    trials: Trials,
    times: Floats,
    mechanisms: Mechanisms,
    inputs: Floats,
    lanes_alike: Any,
    likelihoods: Floats,
    draws: Floats,
    latents: Floats,
    n_actions: Any,
    general: Any,
) -> None:
    chance, races = 1.0 / n_actions, general and mechanisms.races
    q, w, race = on_stack(_N_VALUES), on_stack(_N_VALUES), on_stack(RACE_ROOM)
    q_powers, w_powers, rates = on_stack(_POWERS_HELD), on_stack(_POWERS_HELD), on_stack(4)
    q_powers[0] = w_powers[0] = spread(1.0)
    # Each key's pull, which is 0 for all but the previous one.
    pulls, previous, cell = on_stack(MAX_ACTIONS), 0, -1
    for b in range(MAX_ACTIONS):
        pulls[b] = spread(0.0)
    weight = beta = pull = noise = spread(0.0)
    history, extended_pulls = floats_on_stack(HISTORY_ROOM), on_stack(MAX_ACTIONS)

    for t in range(len(trials)):
        if trials[t, at.STARTS_BLOCK]:
            cell, size = trials[t, at.CELL] * _N_INPUTS, trials[t, at.SET_SIZE]
            pulls[previous] = spread(0.0)
            weight = load(inputs, cell + at.WEIGHT)
            weight *= minimum(load(inputs, cell + at.CAPACITY) / size, 1.0)
            beta, noise = load(inputs, cell + at.BETA), load(inputs, cell + at.NOISE)
            pull = beta * load(inputs, cell + at.STICKINESS)
            heeded = 1.0 - load(inputs, cell + at.PERSEVERATION)
            # RL's and then WM's, after bad feedback and after good.
            rates[0] = load(inputs, cell + at.BAD_RATE) * heeded
            rates[1] = load(inputs, cell + at.RATE)
            rates[2] = load(inputs, cell + at.WM_BAD_RATE)
            rates[3] = load(inputs, cell + at.WM_RATE)
            if mechanisms.wm_perseverates:
                rates[2] *= heeded
            for n in range(_N_POWERS):
                q_powers[n + 1] = q_powers[n] * (1.0 - load(inputs, cell + at.RL_DECAY))
                w_powers[n + 1] = w_powers[n] * (1.0 - load(inputs, cell + at.WM_DECAY))
            for n in range(size * MAX_ACTIONS):
                q[n] = w[n] = spread(0.0)
            if mechanisms.extended:
                past.forget_block(history)
        stimulus, gap = trials[t, at.STIMULUS], trials[t, at.GAP]
        row = stimulus * MAX_ACTIONS
        q_kept, w_kept = _kept(q_powers, w_powers, max(gap - 1, 0))
        q_due, w_due = q_kept * q_powers[1], w_kept * w_powers[1]
        is_test = trials[t, at.IS_TEST]
        if is_test:
            weight = pulls[previous] = spread(0.0)
            beta = load(inputs, cell + at.TEST_BETA)

        drawn = general and trials[t, at.ACTION] == at.DRAW
        a: Any = np.int64(trials[t, at.RIGHT_ACTION if drawn else at.ACTION])
        n_left = n_actions - 1 if drawn else 0
        if races and not is_test:
            # In this model W decays after it is written, and so once more before it is read.
            w_kept = w_due
            set_drifts(race, trials, t, q, w, weight, inputs, cell)
            if drawn:
                a, n_left = run_race(race, n_actions, inputs, cell, draws, t), 0
        q_gain, w_gain, wm_share, biases = beta * q_kept, beta * w_kept, weight, pulls
        extended = mechanisms.extended and not is_test
        if extended:
            biases = extended_pulls
            focus, precision = _extend(history, trials, t, inputs, cell, pulls, biases)
            q_gain, w_gain = q_gain * precision, w_gain * precision
            wm_share = weight + focus * (1.0 - weight)
        while True:
            # Each softmax is 1 / sum(exp(logit - logit of a)).
            q_own, w_own, q_sum, w_sum = q[row + a], w[row + a], spread(1.0), spread(1.0)
            for step in range(n_actions - 1):
                b = step + (step >= a)
                sticky = biases[b] - biases[a]
                q_odds, w_odds = _odds(
                    q_gain * (q[row + b] - q_own) + sticky,
                    w_gain * (w[row + b] - w_own) + sticky,
                    lanes_alike,
                )
                q_sum, w_sum = q_sum + q_odds, w_sum + w_odds
            inverse = 1.0 / (q_sum * w_sum)
            p_rl, p_wm = w_sum * inverse, q_sum * inverse
            p = (1.0 - noise) * (wm_share * p_wm + (1.0 - wm_share) * p_rl) + noise * chance
            if extended:
                swapped = past.swap_probability(history, t, stimulus, a, n_actions)
                p += noise * load(inputs, cell + at.SWAP_SHARE) * (swapped - chance)
            if n_left == 0 or draws[at.CHOICE, t] < first(p):
                break
            draws[at.CHOICE, t] -= first(p)
            a, n_left = (a + 1) % n_actions, n_left - 1
        store(likelihoods, t, p)
        reward: Any = np.int64(trials[t, at.REWARD])
        if drawn:
            draws[at.CHOICE, t] = a
            reward = np.int64(draws[at.IF_WRONG + (a == trials[t, at.RIGHT_ACTION]), t])
        if is_test:
            continue
        if races and not drawn:
            rt_ms = times[t, at.RT_MS]
            store(likelihoods, t, race_likelihood(race, n_actions, a, p, rt_ms, inputs, cell))
        pulls[previous] = spread(0.0)
        pulls[a], previous = pull, a
        if extended:
            past.remember(history, t, stimulus, gap, a, reward)
        if general and len(latents):
            for b in range(n_actions):
                latents[t, at.ALL_Q + b] = first(q[row + b] * q_kept) + chance
                latents[t, at.ALL_W + b] = first(w[row + b] * w_kept) + chance
            latents[t, 0], latents[t, 1] = latents[t, at.ALL_Q + a], latents[t, at.ALL_W + a]
            latents[t, 3], latents[t, 4] = first(wm_share), first(p)
            latents[t, 5], latents[t, 6] = first(p_rl), first(p_wm)

        if mechanisms.dynamic_weight and reward:
            evidence = weight * (weight * p_wm + (1.0 - weight) * chance)
            weight = evidence / (evidence + (1.0 - weight) * p_rl)

        q_now = load(inputs, cell + at.BIAS) * (1.0 - chance) if gap == 0 else q_own * q_due
        w_now = w_own * w_due
        for step in range(n_actions - 1):
            b = step + (step >= a)
            q[row + b], w[row + b] = q[row + b] * q_due, w[row + b] * w_due
        target = reward - chance
        if mechanisms.coupled:
            delta = target - (weight * w_now + (1.0 - weight) * q_now)
            rate = rates[1] + (rates[0] - rates[1]) * is_negative(delta)
        else:
            delta = (1.0 - chance if mechanisms.habit else target) - q_now
            rate = rates[reward]
        q[row + a] = q_now + rate * delta
        w[row + a] = w_now + rates[2 + reward] * (target - w_now)

        if general and len(latents):
            latents[t, 2] = first(delta)


def run(given: Any) -> None:
    """Fill `likelihoods` (trials, lanes). `layout` describes the arrays.

    `lanes_alike` promises that the lanes' inputs differ only by nudges, which is faster. Choices
    are drawn by the first lane's model, whose values also fill `latents` unless that is empty.
    """
    trials, times, mechanisms, inputs, lanes_alike, likelihoods, draws, latents = unpack(given)
    n_actions, three = np.int64(trials[0, at.N_ACTIONS]), np.int64(3)
    yes, no = np.bool_(True), np.bool_(False)
    # Each call becomes a copy without the branches that its constants rule out.
    if n_actions != 3 or mechanisms.races or len(draws) or len(latents):
        alike = lanes_alike
        _run(trials, times, mechanisms, inputs, alike, likelihoods, draws, latents, n_actions, yes)
    elif lanes_alike:
        _run(trials, times, mechanisms, inputs, yes, likelihoods, draws, latents, three, no)
    else:
        _run(trials, times, mechanisms, inputs, no, likelihoods, draws, latents, three, no)


@cache
def compiled_run() -> Any:
    """`run` as a C function, which `likelihood.play` calls by its address."""
    table, switches = np.empty((0, 0)), (False,) * (len(Mechanisms._fields) - 2)
    trials, inputs = np.empty((0, 0), np.int32), np.empty((0, 0, 0))
    mechanisms = Mechanisms._make((*switches, 0, 0))
    return c_function(run, (trials, table, mechanisms, inputs, False, table, table, table))
