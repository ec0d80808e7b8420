"""The parameters of the built-in models, and how tables name them."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from rlwm.errors import InputError

PER_SET_SIZE, PER_CONDITION = "_N", "_CONDITION"
# Tables put these after a parameter's name, for its interval and its maximum-likelihood value.
RESERVED_ENDINGS = ("low", "high", "ml")
SMALLEST_EFFECT = 0.5
"""In SDs between people: the smallest effect that matters, unless a plan says otherwise."""
# A fit searches once for each value of an integer.
MAX_WHOLE_VALUES = 20


@dataclass(frozen=True)
class Parameter:
    """What a parameter means, and the values that it may take.

    Parameters
    ----------
    meaning : str
        A few words, for tables and the codebook.
    low, high : float, default 0 and 1
        Its bounds, which a fit may reach.
    typical : tuple of float, optional
        The central 95% of people. Searches start there, and simulations draw from it. By
        default, the middle 80% of the range.
    drives : tuple of str, optional
        For the built-in recurrence: the inputs that it sets, if not the one of its own name.
    integer : bool, default False
        Whether a model of your own gets only whole numbers, as for a count of pictures.
    """

    meaning: str
    low: float = 0.0
    high: float = 1.0
    typical: tuple[float, float] = (math.nan, math.nan)
    drives: tuple[str, ...] = ()
    integer: bool = False

    def __post_init__(self) -> None:
        span = self.high - self.low
        if not 0 <= span < math.inf:
            raise InputError(f'Parameter "{self.meaning}": give finite bounds, the lower first.')
        if self.integer and (self.low % 1 or self.high % 1 or span >= MAX_WHOLE_VALUES):
            raise InputError(
                f'Parameter "{self.meaning}": an integer needs whole bounds, with at most '
                f"{MAX_WHOLE_VALUES} values from one to the other."
            )
        if math.isnan(self.typical[0]):
            object.__setattr__(self, "typical", (self.low + span / 10, self.high - span / 10))
        if not self.low <= self.typical[0] <= self.typical[1] <= self.high:
            raise InputError(f'Parameter "{self.meaning}": typical must lie within its bounds.')


PARAMETERS = {
    "learning_rate": Parameter("Learning rate of RL", typical=(0.01, 0.2)),
    "negative_learning_rate": Parameter(
        "Learning rate of RL after bad feedback", typical=(0.002, 0.08)
    ),
    "wm_learning_rate": Parameter("Learning rate of WM", typical=(0.15, 0.95)),
    "wm_negative_learning_rate": Parameter(
        "Learning rate of WM after bad feedback", typical=(0.02, 0.7)
    ),
    "decay": Parameter(
        "Forgetting a trial, RL and WM", typical=(0.02, 0.25), drives=("rl_decay", "wm_decay")
    ),
    "wm_decay": Parameter("Forgetting a trial in WM", typical=(0.05, 0.35)),
    "rl_decay": Parameter("Forgetting a trial in RL", typical=(0.005, 0.1)),
    "perseveration": Parameter("Neglect of negative feedback", typical=(0.15, 0.9)),
    "noise": Parameter("Share of random choices", typical=(0.005, 0.12)),
    "wm_reliance": Parameter(
        "Reliance on WM, within its capacity", typical=(0.65, 0.99), drives=("weight",)
    ),
    "wm_weight": Parameter("Weight of WM in the choice", typical=(0.2, 0.95), drives=("weight",)),
    "initial_bias": Parameter("Preference for the first key tried", typical=(0.0, 0.05)),
    "stickiness": Parameter("Tendency to repeat a key", -1, 1, (-0.03, 0.05)),
    "swap_share": Parameter(
        "Share of lapses that answer the picture which was expected", typical=(0.7, 0.99)
    ),
    "wm_focus": Parameter("Extra weight of WM for a picture just seen", typical=(0.3, 0.95)),
    "key_spillover": Parameter(
        "Avoidance of a key just rewarded for another picture", -3, 3, (-0.3, 1.0)
    ),
    "guess_repetition": Parameter(
        "Tendency to try the same key first for each new picture", -6, 6, (-1.5, 2.5)
    ),
    "error_carryover": Parameter("Loss of precision after recent errors", 0, 6, (0.5, 3)),
    "beta": Parameter("Inverse temperature of the softmax", 0, 150, (5, 60)),
    "capacity": Parameter("Number of pictures that WM holds", 1, 8, (2, 5)),
    "drift_scale": Parameter("Drift of an accumulator, for a sure choice", 0.05, 5, (0.65, 1.2)),
    "start_range": Parameter("Range of an accumulator's start", 1, 3000, (130, 250)),
    "threshold": Parameter("Evidence needed to respond", 1, 3000, (200, 350)),
    "rt_intercept": Parameter("Log RT in ms of a sure choice of one picture", 3, 10, (5.55, 6.3)),
    "rt_set_size": Parameter("Rise of log RT with log set size", -1, 1.5, (0.15, 0.45)),
    "rt_uncertainty": Parameter("Rise of log RT for an unlikely choice", -2, 2, (0.0, 0.45)),
    "rt_repeat": Parameter("Fall of log RT when a picture repeats", -1, 1.5, (0.0, 0.25)),
    "rt_scale": Parameter("Spread of log RT", 0.02, 2, (0.16, 0.34)),
    "test_beta": Parameter("Inverse temperature in the test phase", 0, 300, (4, 60)),
}
RT_PARAMETERS = tuple(name for name in PARAMETERS if name.startswith("rt_"))
# What `wmh_extended` adds to `wmh_2024`. Each does nothing at 0.
EXTENSIONS = ("swap_share", "wm_focus", "key_spillover", "guess_repetition", "error_carryover")


def family_of(name: str, families: Collection[str] = PARAMETERS) -> str:
    """`wm_weight` for `wm_weight`, `wm_weight_N`, `wm_weight_3` and `wm_weight_gain` alike."""
    stem = name
    if name.rpartition("_")[2] not in RESERVED_ENDINGS:
        while stem and stem not in families:
            stem = stem.rpartition("_")[0]
    return stem or name


def condition_ending(condition: str) -> str:
    """A condition as it ends a parameter's name."""
    ending = "_".join(condition.split())
    return f"{ending}_condition" if ending.rpartition("_")[2] in RESERVED_ENDINGS else ending


def parameter_columns(columns: Iterable[str]) -> list[str]:
    """The parameters among a table's columns, in the catalog's order and then in their own.

    One that is freed by condition, or of a lab's own model, is known by the columns beside it.
    """
    names, places = dict.fromkeys(map(str, columns)), {n: i for i, n in enumerate(PARAMETERS)}

    def is_parameter(name: str) -> bool:
        stem, _, ending = name.rpartition("_")
        known = name in places or (stem in places and ending.isdigit())
        return known or f"{name}_ml" in names or {f"{name}_low", f"{name}_high"} <= names.keys()

    def place(name: str) -> tuple[int, int, str]:
        family = family_of(name)
        if family not in places:
            return len(places), 0, ""
        return places[family], len(name) if name[-1].isdigit() else 0, name

    return sorted(filter(is_parameter, names), key=place)
