"""The regressions of Weydmann et al. (2023), pooled, and of Collins & Frank (2018), per person."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr

from rlwm.checks import estimation
from rlwm.checks.estimation import NotEstimable, Regression
from rlwm.checks.history import Floats, floats, people

PREDICTORS = ("set_size", "delay", "previous_correct", "block")
_MAIN = PREDICTORS[:3]
_PAIRS = tuple(combinations(range(len(_MAIN)), 2))
PER_PERSON_TERMS = ("intercept", *_MAIN, *(f"{_MAIN[a]}:{_MAIN[b]}" for a, b in _PAIRS))
PRIOR_SD = 2.5

_COLUMNS: dict[str, Any] = {
    "analysis": "str",
    "outcome": "str",
    "term": "str",
    "estimate": float,
    "se": float,
}
_COLUMNS |= {"p": float, "n": int, "r_squared": float}
_ESTIMATORS: dict[str, Callable[[Floats, Floats, Floats], Regression]] = {
    "correct": estimation.logistic,
    "log_rt": estimation.linear,
}


@dataclass
class Regressions:
    """Rows of the regression table, and a sentence for each thing that could not be estimated."""

    rows: list[tuple[Any, ...]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows, columns=list(_COLUMNS)).astype(_COLUMNS)

    def add_pooled(self, outcome: str, predictors: Floats, values: Floats, counts: Floats) -> None:
        """Add `pooled` and `pooled_cooks`. Each row of `predictors` stands for `counts` trials."""
        analysis = "pooled"
        try:
            if not len(values):
                raise NotEstimable("no trial has that measure")
            design = np.column_stack(
                [np.ones(len(values)), estimation.z_scores(predictors, counts)]
            )
            first = self._add_fit(analysis, outcome, design, values, counts)
            analysis, kept = "pooled_cooks", first.cooks_distance <= 4 / first.n
            self._add_fit(analysis, outcome, design[kept], values[kept], counts[kept])
        except NotEstimable as reason:
            self.notes.append(f"There is no {analysis} regression of {outcome}: {reason}.")

    def _add_fit(
        self, analysis: str, outcome: str, design: Floats, values: Floats, counts: Floats
    ) -> Regression:
        kept = estimation.independent_columns(design)
        every_term = ("intercept", *PREDICTORS)
        terms = [every_term[column] for column in kept]
        if absent := [term for term in every_term if term not in terms]:
            design = design[:, kept]
        fit = _ESTIMATORS[outcome](design, values, counts)
        if absent:
            self.notes.append(
                f"The {analysis} regression of {outcome} leaves out {' and '.join(absent)}, "
                "for lack of variation apart from the other predictors."
            )
        for row in zip(terms, fit.estimate, fit.se, fit.p, strict=True):
            self.rows.append((analysis, outcome, *row, fit.n, fit.r_squared))
        return fit

    def add_per_person(self, weights: pd.DataFrame) -> None:
        """Add the t-test of each of `person_weights` across people."""
        for term in PER_PERSON_TERMS:
            values = weights[term].dropna()
            if n := len(values):
                mean, se = values.mean(), values.std() / np.sqrt(n)
                p = 2 * stdtr(n - 1, -abs(mean / se)) if se > 0 else np.nan
                self.rows.append(("per_person", "correct", term, mean, se, p, n, np.nan))


def is_of_regression(note: str) -> bool:
    """Whether a note is one of those that `Regressions` makes."""
    return note.startswith(("There is no pooled", "The pooled"))


def regressions(history: pd.DataFrame, weights: pd.DataFrame | None = None) -> Regressions:
    """All regressions over `with_history(trials)`. Pass `person_weights` if they are at hand.

    Parameters
    ----------
    history : pandas.DataFrame
        The table from `with_history`.
    weights : pandas.DataFrame, optional
        The table from `person_weights`. Where people have several visits, give their means.

    Returns
    -------
    Regressions
        The table of weights, and notes on what could not be estimated.

    References
    ----------
    Weydmann et al. (2023). Switching to online: Testing the validity of supervised remote testing
    for online reinforcement learning experiments. doi:10.3758/s13428-022-01982-6

    Examples
    --------
    >>> import rlwm
    >>> from rlwm.checks.regressions import regressions
    >>> from rlwm.checks.history import with_history
    >>> trials = rlwm.simulate("classic", design="short", n_participants=4)
    >>> found = regressions(with_history(trials))
    >>> len(found.rows) > 0
    True
    """
    result = Regressions()
    predictors = history[list(PREDICTORS)].fillna({"delay": 0})
    cells = predictors.assign(correct=history["correct"]).value_counts(sort=False).sort_index()
    rows = cells.index.to_frame().to_numpy(float)
    result.add_pooled("correct", rows[:, :-1], rows[:, -1], floats(cells))
    timed = history["rt_ms"].notna() & ~history["rt_outlier"]
    log_rt = np.log(history["rt_ms"][timed].to_numpy())
    result.add_pooled("log_rt", predictors[timed].to_numpy(float), log_rt, np.ones(len(log_rt)))
    result.add_per_person(person_weights(history) if weights is None else weights)
    return result


def person_weights(history: pd.DataFrame) -> pd.DataFrame:
    """Each participant's logistic weights, one column a term; NaN where their data has none."""
    predictors, correct = history[list(_MAIN)].to_numpy(float), history["correct"].to_numpy()
    weights = {
        participant: one_persons_weights(
            predictors[rows], correct[rows], 1 - np.isnan(correct[rows])
        )
        for participant, rows in people(history)
    }
    return weights_table(weights)


def weights_table(weights: dict[str, Floats]) -> pd.DataFrame:
    """`one_persons_weights` by participant, as a table."""
    table = pd.DataFrame(list(weights.values()), columns=list(PER_PERSON_TERMS), dtype=float)
    table.insert(0, "participant", pd.Series(list(weights), dtype="str"))
    return table


def one_persons_weights(predictors: Floats, correct: Floats, counts: Floats) -> Floats:
    """The weights of `PER_PERSON_TERMS`, from rows of set size, delay and previous correct."""
    weights = np.full(len(PER_PERSON_TERMS), np.nan)
    used = (predictors[:, 1] > 0) & (counts > 0)
    if used.any():
        z = estimation.z_scores(-1 / predictors[used], counts[used])
        design = np.column_stack([np.ones(len(z)), z, *(z[:, a] * z[:, b] for a, b in _PAIRS)])
        varies = design.any(axis=0)
        with suppress(NotEstimable):
            weights[varies] = estimation.logistic_weights(
                design[:, varies], correct[used], counts[used], PRIOR_SD
            )
    return weights
