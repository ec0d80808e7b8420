"""Posterior predictive checks (Gelman et al. 1996): do simulations look like the data?

Each statistic is a ratio of sums over a group's sessions. It is computed for the real choices, and
for each run of simulated ones, all of whose sessions take their parameters from one posterior draw.
"""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from rlwm.checks.errors import earlier_errors
from rlwm.checks.history import Flags, Floats, Integers, count_history, floats
from rlwm.checks.quality import n_actions

if TYPE_CHECKING:
    from rlwm.models.validation import Runs

EVERYONE = "everyone"
N_RUNS = 100
FALSE_ALARMS = 0.1
"""The most chance that a right model has of missing any statistic of a study."""
LEAST_GAP = 0.01
"""A gap of under one percentage point is no miss, however many people there are."""
LARGEST_SMALL_SET, LAST_EARLY_PRESENTATION, LONGEST_SHORT_DELAY = 3, 4, 4

_SIZES = ("small sets", "large sets")
STATISTICS = [
    *(("curves", f"{when} accuracy in {size}") for size in _SIZES for when in ("early", "late")),
    ("delay", "cost of a short delay"),
    ("delay", "cost of a long delay"),
    *(("errors", f"avoidance of errors in {size}") for size in _SIZES),
    *(("test", f"test accuracy in {size}") for size in _SIZES),
]
COLUMNS = ["check", "statistic", "group", "observed", "simulated", "low", "high", "passed"]

_BEARS_ON = {
    "curves": ("",),
    "delay": ("decay", "capacity", "wm_reliance", "wm_weight", "wm_focus"),
    "errors": ("learning_rate", "perseveration", "stickiness", "noise", "swap_share"),
    "test": ("learning_rate", "rl_decay", "test_beta"),
}


def bears_on(check: str, parameter: str) -> bool:
    """Whether a miss in this check casts doubt on the parameter's meaning."""
    return not parameter.startswith("rt_") and any(part in parameter for part in _BEARS_ON[check])


def session_sums(history: pd.DataFrame, tested: pd.DataFrame, runs: "Runs") -> Floats:
    """(STATISTICS, 2, 1 + runs): each numerator and denominator, for the data and then each run."""
    own = history.iloc[runs.counted]
    item, trial, size, iteration = (
        own[name].to_numpy() for name in ("item", "trial", "set_size", "iteration")
    )
    assert runs.actions is not None
    correct = np.vstack([floats(own["correct"]) == 1, runs.correct])
    actions = np.vstack([own["action"].to_numpy(int), runs.actions])
    is_small, is_early = size <= LARGEST_SMALL_SET, iteration <= LAST_EARLY_PRESENTATION
    sizes, stages = (is_small, ~is_small), (is_early & (iteration > 1), ~is_early)
    sums = [_ratio(correct, sized & stage) for sized in sizes for stage in stages]
    delay = count_history(item, trial, correct)[2]
    is_short = (delay > 1) & (delay <= LONGEST_SHORT_DELAY)
    sums.append(_difference(correct, size, delay == 1, is_short))
    sums.append(_difference(correct, size, is_short, delay > LONGEST_SHORT_DELAY))
    n_keys = int(n_actions(history).max())
    chosen, other = earlier_errors(item, actions, ~correct, n_keys)
    slipped = ~correct & (iteration > 1) & (n_keys > 2)
    sums += [_ratio(other - chosen, slipped & sized) for sized in sizes]
    if runs.test_correct is None or runs.test_rows is None:
        return np.array([*sums, *np.zeros((len(_SIZES), 2, len(correct)))])
    asked = tested.iloc[runs.test_rows]
    retained = np.vstack([floats(asked["correct"]) == 1, runs.test_correct])
    is_small = asked["set_size"].to_numpy() <= LARGEST_SMALL_SET
    return np.array([*sums, _ratio(retained, is_small), _ratio(retained, ~is_small)])


def _ratio(values: np.ndarray, used: Flags) -> Floats:
    used = np.broadcast_to(used, values.shape)
    return np.array([values.sum(axis=1, where=used), used.sum(axis=1)], float)


def _difference(correct: Flags, size: Integers, sooner: Flags, later: Flags) -> Floats:
    """Accuracy on one kind of trial less that on another, within each set size."""
    sums = np.zeros((2, len(correct)))
    for own in np.equal.outer(np.unique(size), size):
        right_soon, n_soon = _ratio(correct, own & sooner)
        right_later, n_later = _ratio(correct, own & later)
        weighted = right_soon * n_later - right_later * n_soon, n_soon * n_later
        sums += np.array(weighted) / np.maximum(n_soon + n_later, 1)
    return sums


def verdicts(sums: dict[str, Floats]) -> pd.DataFrame:
    """From each group's `session_sums`, added up. The others are also compared with the first.

    `low` and `high` are the limits within which the data pass. They allow for the number of rows.
    """
    first, *others = sums
    values = {
        group: own[:, 0] / np.where(own[:, 1] > 0, own[:, 1], np.nan)
        for group, own in ({EVERYONE: np.sum([*sums.values()], axis=0)} | sums).items()
    }
    values |= {f"{group} less {first}": values[group] - values[first] for group in others}
    rows = [
        (*names, group, row[0], row[1:].mean(), row[1:].std(ddof=1), len(row) - 1)
        for group, own in values.items()
        for names, row in zip(STATISTICS, own, strict=True)
        if np.isfinite(row).all()
    ]
    table = pd.DataFrame(rows, columns=[*COLUMNS[:5], "sd", "n_runs"])
    n_runs, sd = table["n_runs"].to_numpy(float), table["sd"].to_numpy(float)
    share = 1 - FALSE_ALARMS / 2 / max(len(table), 1)
    margin = np.maximum(stdtrit(n_runs - 1, share) * sd * np.sqrt(1 + 1 / n_runs), LEAST_GAP)
    table = table.assign(low=table["simulated"] - margin, high=table["simulated"] + margin)
    return table.assign(passed=table["observed"].between(table["low"], table["high"]))[COLUMNS]
