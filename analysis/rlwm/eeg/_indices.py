"""What follows from the per-trial indices: learning curves, the test of accounts, and the link."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from rlwm.eeg._regression import MIN_TRIALS, enters_regression, standardized, with_intercept
from rlwm.eeg.settings import EegSettings, Lock

INDICES: dict[str, tuple[Lock, str]] = {
    "swm": ("stimulus", "set_size"),
    "sq": ("stimulus", "q"),
    "fpe": ("feedback", "delta"),
}
LINK_TERMS = ["delta", "set_size", "swm", "sq"]
SUCCESSIVE_ORDERS = {"sq_then_swm": ("sq", "swm"), "swm_then_sq": ("swm", "sq")}


def index_curves(indices: pd.DataFrame) -> pd.DataFrame:
    """Each index on correct trials by set size and iteration: the mean of people's means."""
    keys = ["index", "set_size", "iteration"]
    long = _long(indices[indices["correct"] == 1], list(INDICES), ["set_size", "iteration"])
    people = long.groupby([*keys, "participant"], observed=True)["value"].mean()
    return people.groupby(keys).agg(mean="mean", se="sem", n="count").reset_index()


def changes(indices: pd.DataFrame, settings: EegSettings) -> pd.DataFrame:
    """Each person's change from a stimulus's first correct trial to its second, by set size.

    `fpe_beyond_model` is FPE less its regression on the δ of the fitted model.
    """
    correct = indices[(indices["correct"] == 1) & (indices["set_size"] >= 2)]
    correct = correct.assign(fpe_beyond_model=_beyond_model(correct))
    low = correct["set_size"] <= settings.largest_low_set_size
    early = correct.assign(load=np.where(low, "low", "high"))[correct["previous_correct"] <= 1]
    long = _long(early, [*INDICES, "fpe_beyond_model"], ["load", "previous_correct"])
    means = long.groupby(["index", "participant", "load", "previous_correct"], observed=True)
    steps = means["value"].mean().unstack().reindex(columns=[0, 1])
    change = (steps[1] - steps[0]).unstack().reindex(columns=["low", "high"]).dropna()
    change["low_minus_high"] = change["low"] - change["high"]
    return change.rename_axis(columns=None).reset_index()


def change_tests(by_person: pd.DataFrame) -> pd.DataFrame:
    """Tests of the columns of `changes` across people."""
    long = by_person.melt(["index", "participant"], var_name="contrast", value_name="estimate")
    return across_people(long.sort_values("index", kind="stable"), ["index", "contrast"])


def favoured_account(tests: pd.DataFrame, alpha: float) -> str | None:
    """One of cooperative, competitive and undecided. None without an FPE at both loads.

    If WM lends its expectation to RL, δ falls faster at low set sizes. If WM holds RL back, it
    falls more slowly there.
    """
    row = tests[(tests["index"] == "fpe_beyond_model") & (tests["contrast"] == "low_minus_high")]
    if row.empty:
        return None
    if not row["p"].item() < alpha:
        return "undecided"
    return "cooperative" if row["estimate"].item() < 0 else "competitive"


def link_weights(indices: pd.DataFrame) -> pd.DataFrame:
    """Each person's regression of FPE on δ, set size, SWM and SQ, all z-scored.

    `plain` enters them together. The other analyses enter δ and set size, and then regress what
    remains on one index and what remains of that on the other.
    """
    rows = []
    for participant, scores in _link_scores(indices):
        plain, _ = _least_squares(scores["fpe"], scores[LINK_TERMS])
        rows += [(participant, "plain", *weight) for weight in plain.items()]
        for analysis, order in SUCCESSIVE_ORDERS.items():
            remainder = scores["fpe"]
            for step in (["delta", "set_size"], *([index] for index in order)):
                weights, remainder = _least_squares(remainder, scores[step])
                rows += [(participant, analysis, *weight) for weight in weights.items()]
    return pd.DataFrame(rows, columns=["participant", "analysis", "term", "estimate"])


def link_correlations(indices: pd.DataFrame) -> pd.DataFrame:
    """Each person's Pearson correlations among the regressors of the link."""
    rows = [
        (participant, first, second, scores[first].corr(scores[second]))
        for participant, scores in _link_scores(indices)
        for first, second in combinations([term for term in LINK_TERMS if scores[term].any()], 2)
    ]
    return pd.DataFrame(rows, columns=["participant", "first", "second", "r"])


def across_people(estimates: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A two-sided t test of `estimate` against 0 for each value of the keys."""
    groups = estimates.astype({"estimate": float}).groupby(keys, sort=False)["estimate"]
    tests = groups.agg(estimate="mean", se="sem", n="count").reset_index()
    tests["t"] = tests["estimate"] / tests["se"]
    tests["p"] = 2 * stats.t.sf(tests["t"].abs(), tests["n"] - 1)
    return tests[[*keys, "estimate", "se", "t", "p", "n"]]


def _long(trials: pd.DataFrame, indices: list[str], keys: list[str]) -> pd.DataFrame:
    keys = ["participant", *keys]
    return trials[keys + indices].melt(keys, var_name="index").dropna(subset="value")


def _beyond_model(trials: pd.DataFrame) -> pd.Series:
    remainders = pd.Series(np.nan, trials.index)
    for _, own in trials.dropna(subset="fpe").groupby("participant", observed=True):
        remainders[own.index] = _least_squares(own["fpe"], standardized(own[["delta"]]))[1]
    return remainders


def _link_scores(indices: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """An index that a person lacks is all zeros, and so drops out of their regression."""
    for participant, own in indices.groupby("participant", observed=True, sort=False):
        present = [index for index in ("swm", "sq") if own[index].notna().any()]
        usable = own[enters_regression(own)].dropna(subset=["fpe", *present])
        if present and len(usable) >= MIN_TRIALS:
            yield str(participant), standardized(usable[["fpe", *LINK_TERMS]])


def _least_squares(outcome: pd.Series, predictors: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """The weights and the residuals."""
    design = with_intercept(predictors)
    weights = pd.Series(np.linalg.lstsq(design, outcome)[0], design.columns)
    return weights.drop("intercept"), outcome - design @ weights
