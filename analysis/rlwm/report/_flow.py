"""The flow of participants, from those invited to those analysed."""

from dataclasses import dataclass

import pandas as pd

from rlwm.report.wording import label

_STEPS = {
    "no_trials": ("On record", "without learning trials"),
    "incomplete": ("Began learning", "have not finished it"),
    "rule": ("Finished learning", "left out by the plan's rules"),
    "excluded": ("Finished learning", "excluded"),
}
_RULES = {
    "min_final_accuracy": "Low accuracy",
    "max_missed_share": "Missed trials",
    "min_median_rt_ms": "Too fast",
    "careless": "Careless",
}


@dataclass(frozen=True)
class Step:
    """`n` sessions got this far, and `n_lost` no further. `details` count those, or all `n`."""

    name: str
    n: int
    loss: str
    n_lost: int
    details: list[str]


def flow(participants: pd.DataFrame, n_erased: int, n_declined: int) -> list[Step]:
    steps: list[Step] = []
    remaining = participants.assign(
        status=participants["status"].replace("running", "under_way").map(label, "ignore")
    )
    n_left = len(remaining) + n_erased + n_declined
    for loss, n_lost in (("erased", n_erased), ("did not consent", n_declined)):
        if n_lost:
            steps.append(Step("Not erased" if steps else "All sessions", n_left, loss, n_lost, []))
            n_left -= n_lost
    for reason, (name, loss) in _STEPS.items():
        lost = remaining[remaining["left_out"] == reason]
        if len(lost) or reason == "excluded":
            name = "Met the rules" if steps and steps[-1].name == name else name
            details = _counts(lost["rule"].map(_RULES) if reason == "rule" else lost["status"])
            steps.append(Step(name, len(remaining), loss, len(lost), details))
        remaining = remaining.drop(lost.index)
    people = remaining.drop_duplicates("person")
    details = _counts(remaining["status"]) + (
        [f"People: {len(people):,}"] if len(people) < len(remaining) else []
    )
    details += _counts("Group " + people["group"])
    return [*steps, Step("Analysed", len(remaining), "", 0, details)]


def _counts(column: pd.Series) -> list[str]:
    return [f"{name}: {n:,}" for name, n in column.value_counts().sort_index().items()]
