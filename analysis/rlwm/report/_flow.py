"""The flow of participants, from those invited to those analysed."""

from dataclasses import dataclass

import pandas as pd

from rlwm.report.wording import label

_STEPS = {
    "no_trials": ("On record", "did not begin"),
    "incomplete": ("Began learning", "did not finish"),
    "excluded": ("Finished learning", "excluded"),
}


@dataclass(frozen=True)
class Step:
    """`n` people got this far, and `n_lost` no further. `details` count those, or else all `n`."""

    name: str
    n: int
    loss: str
    n_lost: int
    details: list[str]


def flow(participants: pd.DataFrame, n_erased: int, n_declined: int) -> list[Step]:
    steps: list[Step] = []
    remaining = participants.assign(status=participants["status"].map(label, "ignore"))
    n_left = len(remaining) + n_erased + n_declined
    for loss, n_lost in (("erased", n_erased), ("declined consent", n_declined)):
        if n_lost:
            steps.append(Step("Not erased" if steps else "All sessions", n_left, loss, n_lost, []))
            n_left -= n_lost
    for reason, (name, loss) in _STEPS.items():
        lost = remaining[remaining["left_out"] == reason]
        if len(lost) or reason == "excluded":
            steps.append(Step(name, len(remaining), loss, len(lost), _counts(lost["status"])))
        remaining = remaining.drop(lost.index)
    details = _counts(remaining["status"]) + _counts("Group " + remaining["group"])
    return [*steps, Step("Analysed", len(remaining), "", 0, details)]


def _counts(column: pd.Series) -> list[str]:
    return [f"{name}: {n:,}" for name, n in column.value_counts().sort_index().items()]
