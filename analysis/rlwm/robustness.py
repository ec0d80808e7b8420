"""What an effect's interval lets one conclude, and whether that holds under other choices."""

import numpy as np
import pandas as pd

HELD_OUT_MARGIN = 0.002
"""How much worse than the primary model another may predict, in nats a trial, and still count."""

EVERYONE, UNFLAGGED, WIDER_PRIORS = "everyone", "without flagged", "wider priors"
WITHOUT_PARAMETER = "without the parameter"


def concluded(effects: pd.DataFrame, units: pd.Series, smallest_effect: float) -> pd.DataFrame:
    """With `conclusion`. `units` is each row's: 1 for a level, and its SD for a number."""
    bound = smallest_effect / units.astype(float)
    is_small = (effects["in_sd_90_low"] > -bound) & (effects["in_sd_90_high"] < bound)
    cases = {"higher": effects["low"] > 0, "lower": effects["high"] < 0, "negligible": is_small}
    conclusion = np.select([case.to_numpy(bool) for case in cases.values()], list(cases), "unclear")
    return effects.assign(conclusion=pd.Series(conclusion, effects.index, "str"))


def judged(
    effects: pd.DataFrame, variations: pd.DataFrame, outcome: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The effects with `robustness`, and their variations with `overturns`.

    A variation overturns an effect if it counts, leads to another conclusion, and moves the effect
    by more than its own uncertainty. The column `outcome` names each row's parameter or measure.
    """
    keys, compared = [outcome, "term"], ["conclusion", "in_sd", "in_sd_error"]
    both = effects[[*keys, *compared]].merge(variations, on=keys, suffixes=("_primary", ""))
    stays = (both["in_sd"] - both["in_sd_primary"]).abs() <= both["in_sd_error_primary"]
    differs = both["conclusion"] != both["conclusion_primary"]
    both["overturns"] = both["counts"].astype(bool) & differs & ~stays
    overturned = pd.MultiIndex.from_frame(both.loc[both["overturns"], keys])
    depends = pd.MultiIndex.from_frame(effects[keys]).isin(overturned)
    robustness = pd.Series(np.where(depends, "depends", "holds"), effects.index, "str")
    leading = [*keys, "variation", "counts", "overturns"]
    return effects.assign(robustness=robustness), both[list(dict.fromkeys([*leading, *variations]))]
