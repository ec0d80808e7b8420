"""The rules that the live and the final checks share (Weydmann et al. 2023)."""

from math import inf, sqrt
from typing import Any

FASTEST_RT_MS = 200.0
SLOWEST_RT_SDS = 3
CRITERION_ACCURACY = 0.75
CRITERION_PRESENTATIONS = 2


def rt_bounds_ms(n: int, total_ms: float, total_squares: float) -> tuple[float, float]:
    """The RTs outside which a trial is an outlier, from the sums over a person's `n` RTs."""
    if n < 2:
        return FASTEST_RT_MS, inf
    mean = total_ms / n
    variance = max(0.0, (total_squares - total_ms * mean) / (n - 1))
    # The margin keeps rounding error from making outliers of RTs that are all the same.
    return FASTEST_RT_MS, mean + SLOWEST_RT_SDS * sqrt(variance) + 1e-6


def reliability(n_misleading: Any, n_answered: Any) -> Any:
    """Of feedback so far: 1 if it was all true, and 0 if half was. Takes numbers or arrays.

    It is rounded to twentieths, so a slip or two in a long file change nothing.
    """
    lost = (40 * n_misleading + n_answered // 2) // n_answered
    return (20 - lost) * (lost < 20) / 20


def criterion(reliability: Any, n_actions: Any) -> Any:
    """The final accuracy to exceed: nearer to chance, the less the feedback tells."""
    return CRITERION_ACCURACY - (1 - reliability) * (CRITERION_ACCURACY - 1 / n_actions)
