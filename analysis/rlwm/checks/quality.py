"""Each participant's data quality: misses, RT outliers, the criterion and careless responding."""

import numpy as np
import pandas as pd

from rlwm.checks.careless import CARELESS_THRESHOLD, CREDIT, LATE_ITERATION, guessing_evidence
from rlwm.checks.history import floats, is_final
from rlwm.checks.rules import criterion, reliability
from rlwm.trials import feedback_of


def quality(history: pd.DataFrame, careless_threshold: float = CARELESS_THRESHOLD) -> pd.DataFrame:
    """One row for each participant of `with_history(trials)`. These are flags, not exclusions.

    Parameters
    ----------
    history : pandas.DataFrame
        The table from `with_history`.
    careless_threshold : float, optional
        The evidence of guessing at which a session is flagged.

    Returns
    -------
    pandas.DataFrame
        Misses, RT outliers, the criterion and careless responding.

    References
    ----------
    Weydmann et al. (2023). Switching to online: Testing the validity of supervised remote testing
    for online reinforcement learning experiments. doi:10.3758/s13428-022-01982-6

    Examples
    --------
    >>> import rlwm
    >>> from rlwm.checks.quality import quality
    >>> from rlwm.checks.history import with_history
    >>> trials = rlwm.simulate("classic", design="short", n_participants=4)
    >>> len(quality(with_history(trials)))
    4
    """
    right = history["correct"].fillna(0)
    columns = {
        "missed": history["correct"].isna(),
        "outlier": history["rt_outlier"],
        "right": right,
        "reliability": _reliability(history),
        "n_actions": n_actions(history),
        "final": right.where(is_final(history)),
        "rt_ms": history["rt_ms"].mask(history["rt_outlier"]),
    }
    by_person = pd.DataFrame(columns).groupby(history["participant"])
    final_accuracy = by_person["final"].mean()
    needed = criterion(by_person["reliability"].last(), by_person["n_actions"].max())
    table = pd.DataFrame(
        {
            "n_trials": by_person.size(),
            "n_missed": by_person["missed"].sum(),
            "n_rt_outliers": by_person["outlier"].sum(),
            "final_accuracy": final_accuracy,
            "criterion": needed,
            "meets_criterion": final_accuracy > needed,
            "careless_at_trial": _careless_at_trial(history, careless_threshold),
            "accuracy": by_person["right"].mean(),
            "median_rt_ms": by_person["rt_ms"].median(),
        }
    )
    if "round_trip_ms" in history:
        round_trip_ms = pd.to_numeric(history["round_trip_ms"], errors="coerce").astype(float)
        latency = round_trip_ms.groupby(history["participant"])
        table["median_round_trip_ms"] = latency.median()
        table["p95_round_trip_ms"] = latency.quantile(0.95)
    return table.reset_index().astype({"participant": "str"})


def n_actions(history: pd.DataFrame) -> pd.Series:
    """The number of keys on each trial: as stated, or else the highest that its session has."""
    highest = np.fmax(floats(history["action"]), floats(history["correct_action"]))
    inferred = pd.Series(highest, history.index).groupby(history["participant"]).transform("max")
    stated = history["n_actions"].astype(float) if "n_actions" in history else inferred
    return stated.fillna(inferred).fillna(2).clip(lower=2).astype(int)


def _reliability(history: pd.DataFrame) -> pd.Series:
    """Of the feedback that a participant has had, up to each trial."""
    correct = history["correct"]
    counts = pd.DataFrame({"misleading": feedback_of(history) == 1 - correct, "n": correct.notna()})
    counts = counts.groupby(history["participant"]).cumsum()
    so_far: pd.Series = reliability(counts["misleading"], counts["n"].clip(lower=1))
    return so_far


def _careless_at_trial(history: pd.DataFrame, threshold: float) -> pd.Series:
    """`LiveChecks.careless_at_trial` for everyone at once."""
    answered = history["correct"].notna()
    answers = history.loc[answered, ["participant", "set_size", "correct", "item"]]
    earlier = answers.groupby("item")["correct"]
    situations = pd.DataFrame(
        {
            "set_size": answers["set_size"],
            "before_last": earlier.shift(2, fill_value=-1),
            "last": earlier.shift(1, fill_value=-1),
            "late": earlier.cumcount() >= LATE_ITERATION - 1,
            "correct": answers["correct"],
            "n_actions": n_actions(history)[answered],
            "reliability": _reliability(history)[answered],
        }
    )
    alike = situations.groupby(list(situations.columns))
    evidence = [_evidence(*situation) for situation in alike.size().index]
    steps = pd.Series(np.take(evidence, alike.ngroup()), answers.index)
    # A sum that is held at a floor is the plain sum, raised by the most that it fell below.
    total = steps.groupby(answers["participant"]).cumsum()
    cusum = total - (total.groupby(answers["participant"]).cummin() + CREDIT).clip(upper=0)
    number = history.groupby("participant").cumcount() + 1
    return number.where(cusum >= threshold).groupby(history["participant"]).min().astype("Int64")


def _evidence(
    set_size: int,
    before_last: float,
    last: float,
    late: bool,
    correct: float,
    n_keys: int,
    truth: float,
) -> float:
    outcomes = "".join(f"{outcome:.0f}" for outcome in (before_last, last) if outcome >= 0)
    return guessing_evidence(set_size, outcomes, late, bool(correct), n_keys, truth)
