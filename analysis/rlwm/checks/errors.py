"""Whether people avoid the wrong keys that they have tried (Collins 2024).

WM does so at low set sizes. At high ones RL would too, while a habit repeats them.
"""

import numpy as np
import pandas as pd

from rlwm.checks.history import Flags, Floats, Integers, count_before, floats
from rlwm.checks.quality import n_actions

ERROR_MEASURES = ["chosen_before", "other_before", "error_avoidance"]


def earlier_errors(
    item: Integers, action: Integers, wrong: Flags, n_keys: Integers | int
) -> tuple[Floats, Floats]:
    """How often each trial's key had been a wrong answer to its picture, and another wrong key.

    `action` and `wrong` are (trials,), or (runs, trials). Two keys leave no other wrong one.
    """
    keys = np.unique(action[wrong])
    of_key = np.equal.outer(keys, action) & wrong
    before = count_before(item, of_key)
    chosen = (before * of_key).sum(axis=0)
    n_others = np.where(np.greater(n_keys, 2), np.subtract(n_keys, 2), np.nan)
    return chosen.astype(float), (before.sum(axis=0) - chosen) / n_others


def errors(history: pd.DataFrame) -> pd.DataFrame:
    """Means over errors after a picture's first showing, by participant and set size."""
    wrong = floats(history["correct"]) == 0
    action = history["action"].fillna(0).to_numpy(np.int8)
    chosen, other = earlier_errors(
        history["item"].to_numpy(), action, wrong, n_actions(history).to_numpy()
    )
    table = history[["participant", "set_size"]].assign(chosen_before=chosen, other_before=other)
    cells = table[wrong & (history["iteration"] > 1) & ~np.isnan(other)].groupby(
        ["participant", "set_size"]
    )
    means: pd.DataFrame = cells.mean()
    means.insert(0, "n_trials", cells.size())
    means["error_avoidance"] = means["other_before"] - means["chosen_before"]
    return means.reset_index().astype({"participant": "str"})
