"""The model-free measures of each session, or of any part of one."""

from dataclasses import dataclass

import pandas as pd

from rlwm.checks.curves import retention
from rlwm.checks.errors import errors
from rlwm.checks.history import with_history
from rlwm.checks.quality import quality
from rlwm.checks.regressions import PER_PERSON_TERMS, person_weights
from rlwm.checks.replication import Slopes, set_size_slopes, trial_slopes
from rlwm.trials import COLUMNS, OPTIONAL

_CHECKED = [*COLUMNS, *OPTIONAL, "n_actions", "round_trip_ms"]


@dataclass(frozen=True)
class Checks:
    """Every check that needs only a session's own trials."""

    history: pd.DataFrame
    quality: pd.DataFrame
    tested: pd.DataFrame
    errors: pd.DataFrame
    weights: pd.DataFrame
    slopes: Slopes

    @property
    def measures(self) -> pd.DataFrame:
        """Those of `MEASURES` that come from the RLWM task, indexed by participant."""
        answered = self.tested["n_trials"] - self.tested["n_missed"]
        weights = self.weights.set_index("participant")[list(PER_PERSON_TERMS[1:4])]
        parts: list[pd.DataFrame | pd.Series] = [
            self.quality.set_index("participant")[["accuracy", "final_accuracy", "median_rt_ms"]],
            self.slopes["correct", "set_size"].rename("set_size_slope"),
            self.slopes["correct", "delay"].rename("delay_slope"),
            _mean(self.errors, "error_avoidance", self.errors["n_trials"]),
            _mean(self.tested, "accuracy", answered).rename("test_accuracy"),
            _mean(self.tested, "retention_loss", answered),
            weights.add_suffix("_effect"),
        ]
        return pd.concat(parts, axis=1, sort=False).astype(float)


def _mean(table: pd.DataFrame, name: str, weights: pd.Series) -> pd.Series:
    weights = weights.where(table[name].notna())
    sums = pd.DataFrame({"total": table[name] * weights, "n": weights})
    sums = sums.groupby(table["participant"]).sum()
    return (sums["total"] / sums["n"]).rename(name)


def check(trials: pd.DataFrame, careless_threshold: float) -> Checks:
    """Of whole sessions, or of any part of their blocks."""
    trials = trials[trials.columns.intersection(_CHECKED)]
    history = with_history(trials)
    tested, mistakes = retention(trials, history), errors(history)
    slopes = trial_slopes(history)
    slopes |= set_size_slopes(tested, "retention_loss")
    slopes |= set_size_slopes(mistakes, "error_avoidance")
    checked, weights = quality(history, careless_threshold), person_weights(history)
    return Checks(history, checked, tested, mistakes, weights, slopes)
