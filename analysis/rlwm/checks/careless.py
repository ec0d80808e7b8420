"""Evidence that someone is guessing rather than learning, one answer at a time.

The table was estimated from 197 children and adults of Collins & Frank (2018), Master et al. (2020)
and Collins (2024), whose data Anne Collins published (github.com/AnneCollins/WMH, MIT licence).
`benchmarks/careless.py --table` prints it.
"""

from functools import cache
from math import log, sqrt

CARELESS_THRESHOLD = 10.0
SHRINKAGE = 0.2
# How far below zero the evidence can fall, so that someone who has been learning may have a lapse.
CREDIT = 4.0
LATE_ITERATION = 6

# A learner's accuracy with three keys, at set sizes 1 to 6, by the picture's last two outcomes
# (oldest first) and whether it has been answered five times already. Each cell has two guesses
# added, so that one which those people hardly reached stays near chance and weighs little.
LEARNER_ACCURACY: dict[tuple[str, bool], tuple[float, ...]] = {
    ("0", False): (0.56, 0.51, 0.51, 0.45, 0.42, 0.4),
    ("00", False): (0.96, 0.8, 0.61, 0.55, 0.5, 0.44),
    ("00", True): (0.33, 0.7, 0.59, 0.48, 0.48, 0.42),
    ("01", False): (0.98, 0.95, 0.92, 0.84, 0.78, 0.69),
    ("01", True): (0.56, 0.95, 0.92, 0.87, 0.81, 0.77),
    ("1", False): (0.95, 0.92, 0.91, 0.86, 0.82, 0.79),
    ("10", False): (0.17, 0.95, 0.83, 0.75, 0.62, 0.55),
    ("10", True): (0.33, 0.95, 0.94, 0.83, 0.74, 0.69),
    ("11", False): (0.99, 0.95, 0.96, 0.93, 0.92, 0.92),
    ("11", True): (1.0, 0.96, 0.97, 0.96, 0.96, 0.94),
}


@cache
def guessing_evidence(
    set_size: int, outcomes: str, late: bool, correct: bool, n_actions: int, reliability: float
) -> float:
    """The log-likelihood ratio of guessing to learning for one answer."""
    if not outcomes:
        return 0.0
    accuracies = LEARNER_ACCURACY[outcomes, late]
    known = max(0.0, accuracies[min(set_size, len(accuracies)) - 1] - 1 / 3) * 3 / 2
    if "1" not in outcomes:
        # Wrong answers teach only by ruling keys out, which tells more the fewer there are.
        known = min(known * 2 / (n_actions - 1), max(known, 0.9))
        # Nor do they rule anything out once feedback may mislead.
        known *= reliability**3
    chance = 1 / n_actions
    expected = chance + (1 - SHRINKAGE) * sqrt(reliability) * known * (1 - chance)
    return log(chance / expected) if correct else log((1 - chance) / (1 - expected))
