"""Accuracy and RT by set size and iteration, for each participant and over people."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from rlwm.checks.history import is_final

_HIGHEST = {"accuracy": 1}
_SIGNED = ("retention_loss", "error_avoidance")


def learning_curves(history: pd.DataFrame) -> pd.DataFrame:
    """One row for each participant, set size and iteration of `with_history(trials)`.

    `accuracy` is over answered trials, and `rt_ms` is their mean RT without outliers.
    """
    trials = history.assign(rt_ms=history["rt_ms"].mask(history["rt_outlier"]))
    return _summarise(trials, ["participant", "set_size", "iteration"], rt="mean")


def retention(trials: pd.DataFrame, history: pd.DataFrame) -> pd.DataFrame:
    """The test phase of `as_trials(trials)`, by participant and the set size of learning.

    `accuracy` is over answered trials. `rt_ms` is their median, as outliers are not defined here.
    `learned_accuracy` is over the last two presentations in the blocks that were tested, and
    `retention_loss` is that less `accuracy` (Collins 2018).
    """
    columns = ["participant", "set_size", "block", "correct", "rt_ms"]
    tested = trials.loc[trials["phase"].isin(["test"]), columns]
    final = history.loc[is_final(history), columns[:4]].astype({"participant": "str"})
    learned = final.merge(tested[columns[:3]].drop_duplicates()).groupby(columns[:2])["correct"]
    order = pd.CategoricalDtype(tested["participant"].unique())
    tested = tested.astype({"participant": order, "correct": float})
    table = _summarise(tested, columns[:2], rt="median")
    table = table.join(learned.mean().rename("learned_accuracy"), on=columns[:2])
    return table.assign(retention_loss=table["learned_accuracy"] - table["accuracy"])


def _summarise(trials: pd.DataFrame, by: list[str], rt: str) -> pd.DataFrame:
    cells = trials.groupby(by)
    n_trials = cells.size()
    columns = {
        "n_trials": n_trials,
        "n_missed": n_trials - cells["correct"].count(),
        "accuracy": cells["correct"].mean(),
        "rt_ms": cells["rt_ms"].agg(rt),
    }
    return pd.DataFrame(columns).reset_index().astype({"participant": "str"})


def per_person(table: pd.DataFrame, persons: pd.Series, by: Sequence[str] = ()) -> pd.DataFrame:
    """A row for each person and cell, as the mean of their visits, with `n_trials` summed.

    `persons` is indexed by participant, and other participants are left out.
    """
    cells = table.assign(person=table["participant"].map(persons).astype("str")).groupby(
        ["person", *by], sort=False
    )
    means = cells.mean(numeric_only=True)
    if "n_trials" in table:
        means["n_trials"] = cells["n_trials"].sum()
    return means.reset_index()


def over_people(table: pd.DataFrame, by: Sequence[str], measures: Sequence[str]) -> pd.DataFrame:
    """Means of a table with one row a person in each cell, so that everyone weighs the same.

    Each measure gets `_low` and `_high`, its 95% t interval, which one person does not have.
    """
    cells = table.groupby(list(by))
    means = pd.DataFrame({"n_people": cells.size(), "n_trials": cells["n_trials"].sum()})
    for measure in measures:
        values = cells[measure].agg(["mean", "sem", "count"])
        margin = values["sem"] * stdtrit(np.maximum(values["count"] - 1, 1), 0.975)
        lowest, highest = (None if measure in _SIGNED else 0), _HIGHEST.get(measure)
        means[measure] = values["mean"]
        means[f"{measure}_low"] = (values["mean"] - margin).clip(lower=lowest)
        means[f"{measure}_high"] = (values["mean"] + margin).clip(upper=highest)
    return means.reset_index()
