"""The order of a block's pictures, after Collins (2018).

Every picture appears once before any repeats. After that the gaps between showings of a picture
are spread evenly over 1 to 2·ns − 1, so that delay is not confounded with set size.
"""

import math
from functools import lru_cache
from random import Random

# Evening out the gaps takes a search, so each shape of block has a pool of patterns, found when
# first needed. A block takes one of them and gives its places to the pictures at random.
POOL_SIZE = 1024
_TEMPERATURE = 1.0
_STEPS_PER_TRIAL = 150
_ATTEMPTS = 30


def draw_sequence(rng: Random, set_size: int, n_trials: int) -> list[int]:
    """`n_trials` stimuli, numbered from 1, each as often as the others or once more."""
    stimuli = rng.sample(range(1, set_size + 1), set_size)
    return [stimuli[place] for place in _pattern(set_size, n_trials, rng.randrange(POOL_SIZE))]


@lru_cache(maxsize=32 * POOL_SIZE)
def _pattern(set_size: int, n_trials: int, index: int) -> bytes:
    rng = Random(f"{set_size} {n_trials} {index}")
    attempts = []
    # A search can wander into a corner, and a fresh start is the quickest way out.
    for _ in range(_ATTEMPTS):
        excess, order = _even_out(rng, set_size, n_trials)
        if not excess:
            return order
        attempts.append((excess, order))
    return min(attempts)[1]


def _even_out(rng: Random, set_size: int, n_trials: int) -> tuple[int, bytes]:
    """Swap neighbouring trials (Metropolis) until the gaps' counts differ by one at most.

    Gives the best order met, and its distance from that goal.
    """
    order = [trial % set_size for trial in range(n_trials)]
    if set_size == 1 or n_trials < set_size + 2:
        return 0, bytes(order)
    random = rng.random
    longest = 2 * set_size - 1
    # The gap back to a trial's previous showing and on to its next, which is 0 after the last.
    back = [set_size] * n_trials
    ahead = [set_size] * (n_trials - set_size) + [0] * set_size
    counts = [0] * (longest + 1)
    counts[set_size] = n_trials - set_size
    each, spare = divmod(n_trials - set_size, longest)
    # The sum of squared counts is least exactly when the counts are as even as they can be.
    excess = counts[set_size] ** 2 - spare * (each + 1) ** 2 - (longest - spare) * each**2
    best, least = bytes(order), excess
    # Even counts need the gaps to add up to a certain length; this is how much there is to lose.
    slack = spare * set_size - spare * (spare + 1) // 2

    for _ in range(_STEPS_PER_TRIAL * n_trials):
        left = set_size + int(random() * (n_trials - set_size - 1))
        right = left + 1
        if order[left] == order[right] or back[left] == longest or ahead[right] == longest:
            continue
        lost = bool(ahead[left]) - bool(ahead[right])
        if lost > slack:
            continue
        moves = [(back[left], 1), (back[right], -1), (ahead[left], -1), (ahead[right], 1)]
        change = _shift(counts, moves, undo=False)
        if change > 0 and random() > math.exp(-change / _TEMPERATURE):
            _shift(counts, moves, undo=True)
            continue
        _swap(order, back, ahead, left)
        excess += change
        slack -= lost
        if excess < least:
            best, least = bytes(order), excess
            if not excess:
                break
    return least, best


def _shift(counts: list[int], moves: list[tuple[int, int]], *, undo: bool) -> int:
    """Lengthen or shorten gaps by one, and give the change in the sum of squared counts."""
    change = 0
    for gap, step in moves:
        if gap:
            old, new = (gap + step, gap) if undo else (gap, gap + step)
            counts[old] -= 1
            change += 2 * (counts[new] - counts[old])
            counts[new] += 1
    return change


def _swap(order: list[int], back: list[int], ahead: list[int], left: int) -> None:
    right = left + 1
    for trial, step in ((left, 1), (right, -1)):
        ahead[trial - back[trial]] += step
        back[trial] += step
        if ahead[trial]:
            back[trial + ahead[trial]] -= step
            ahead[trial] -= step
    for values in (order, back, ahead):
        values[left], values[right] = values[right], values[left]
