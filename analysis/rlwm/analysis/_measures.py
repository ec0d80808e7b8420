"""The model-free measures of each session, or of any part of one."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from rlwm.analysis._kept import Kept, Shelf, Tables
from rlwm.checks.curves import retention
from rlwm.checks.errors import errors
from rlwm.checks.history import with_history
from rlwm.checks.quality import quality
from rlwm.checks.regressions import PER_PERSON_TERMS, person_weights
from rlwm.checks.replication import PUBLISHED_SIGNS, Slopes, set_size_slopes, trial_slopes
from rlwm.trials import COLUMNS, OPTIONAL

_CHECKED = [*COLUMNS, *OPTIONAL, "n_actions", "round_trip_ms"]


@dataclass(frozen=True)
class Checks:
    """Every check that needs only a session's own trials."""

    quality: pd.DataFrame
    tested: pd.DataFrame
    errors: pd.DataFrame
    weights: pd.DataFrame
    slope_table: pd.DataFrame

    @property
    def slopes(self) -> Slopes:
        table = self.slope_table.set_index("participant")
        return {key: table[" ".join(key)] for key in PUBLISHED_SIGNS}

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


class Checker:
    """Checks sessions or parts of them, or takes from `shelf` what has not changed."""

    def __init__(
        self, trials: pd.DataFrame, careless_threshold: float, shelf: Shelf | None
    ) -> None:
        self._trials = trials[trials.columns.intersection(_CHECKED)]
        self._threshold = careless_threshold
        self._kept = Kept(shelf, self._trials, careless_threshold)
        self.history = with_history(self._trials)

    def whole(self) -> Checks:
        return Checks(**self._kept.tables("whole", self._trials, self._check))

    def measures(
        self, part: str, trials: pd.DataFrame, choose: Callable[[pd.DataFrame], pd.DataFrame]
    ) -> pd.DataFrame:
        """Of the rows that `choose` takes from `trials`. Each `part` always means the same rows."""

        def compute(own: pd.DataFrame) -> Tables:
            measures = Checks(**self._check(choose(own))).measures
            return {"measures": measures.rename_axis("participant").reset_index()}

        return self._kept.tables(part, trials, compute)["measures"].set_index("participant")

    def _check(self, trials: pd.DataFrame) -> Tables:
        history = self.history if trials is self._trials else with_history(trials)
        tested, mistakes = retention(trials, history), errors(history)
        slopes = trial_slopes(history)
        slopes |= set_size_slopes(tested, "retention_loss")
        slopes |= set_size_slopes(mistakes, "error_avoidance")
        slope_table = pd.DataFrame({" ".join(key): one for key, one in slopes.items()})
        return {
            "quality": quality(history, self._threshold),
            "tested": tested,
            "errors": mistakes,
            "weights": person_weights(history),
            "slope_table": slope_table.rename_axis("participant").reset_index(),
        }
