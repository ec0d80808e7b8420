"""What `wmh_extended` remembers of a block besides its values, compiled.

All of it follows from the pictures, the person's own keys and their feedback. No parameter has a
part in it, so it is held as plain numbers, which all lanes share. docs/models.md has the equations.
"""

from typing import Any

from rlwm.models._engine.layout import MAX_ACTIONS, MAX_STIMULI
from rlwm.models._engine.simd import inlined

# The error trace is a running mean over about this many trials of learned pictures.
_ERROR_SPAN = 8

# Where each part starts in the array. Keys are held as numbers, with -1 for none.
ERROR_TRACE, LAST_GUESS, _OUTCOMES = range(3)  # then each key's trace of outcomes
_N_LEARNED = _OUTCOMES + MAX_ACTIONS  # for each key, how many pictures it was last rewarded for,
_SUM_OF_SEEN = _N_LEARNED + MAX_ACTIONS  # and the sum of the trials at which those were last seen
_LEARNED_KEY = _SUM_OF_SEEN + MAX_ACTIONS  # each picture's last rewarded key
_OWN_OUTCOMES = _LEARNED_KEY + MAX_STIMULI  # each picture's share of `_OUTCOMES`, as last seen
HISTORY_ROOM = _OWN_OUTCOMES + MAX_STIMULI * MAX_ACTIONS


@inlined
def forget_block(history: Any) -> None:
    for n in range(HISTORY_ROOM):
        history[n] = 0.0
    history[LAST_GUESS] = -1.0
    for stimulus in range(MAX_STIMULI):
        history[_LEARNED_KEY + stimulus] = -1.0


@inlined
def recency(gap: int) -> float:
    """1 for the last trial's picture, half as much for each trial since, and 0 for a new one."""
    return 1.0 / (1 << min(gap - 1, 62)) if gap else 0.0


@inlined
def outcomes_elsewhere(history: Any, stimulus: int, key: int, recent: float) -> Any:
    """The key's recent rewards less its failures, for the other pictures."""
    return history[_OUTCOMES + key] - recent * history[_OWN_OUTCOMES + stimulus * MAX_ACTIONS + key]


@inlined
def swap_probability(history: Any, t: int, stimulus: int, key: int, n_actions: int) -> Any:
    """The chance that the picture which is expected on trial `t` has this key.

    Each learned picture is expected in proportion to the trials since it was last seen. Someone who
    has not learned the present picture guesses.
    """
    if history[_LEARNED_KEY + stimulus] < 0:
        return 1.0 / n_actions
    total = 0.0
    for other in range(n_actions):
        total += t * history[_N_LEARNED + other] - history[_SUM_OF_SEEN + other]
    return (t * history[_N_LEARNED + key] - history[_SUM_OF_SEEN + key]) / total


@inlined
def remember(history: Any, t: int, stimulus: int, gap: int, action: int, reward: int) -> None:
    if gap == 0:
        history[LAST_GUESS] = action
    own, kept = _OWN_OUTCOMES + stimulus * MAX_ACTIONS, 0.5 * recency(gap)
    for key in range(MAX_ACTIONS):
        outcome = (2.0 * reward - 1.0) * (key == action)
        history[_OUTCOMES + key] = 0.5 * history[_OUTCOMES + key] + outcome
        history[own + key] = kept * history[own + key] + outcome
    learned = int(history[_LEARNED_KEY + stimulus])
    if learned >= 0:
        history[ERROR_TRACE] += (1 - reward - history[ERROR_TRACE]) / _ERROR_SPAN
        history[_N_LEARNED + learned] -= 1
        history[_SUM_OF_SEEN + learned] -= t - gap
    if reward:
        history[_LEARNED_KEY + stimulus] = learned = action
    if learned >= 0:
        history[_N_LEARNED + learned] += 1
        history[_SUM_OF_SEEN + learned] += t
