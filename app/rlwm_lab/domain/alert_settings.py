"""A study's thresholds, and its own words for what to do."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from rlwm.checks.careless import CARELESS_THRESHOLD
from rlwm_lab.domain.alert_kinds import KINDS

SHORTEST_RUN = 3
LEAST_EVIDENCE = 5.0
MAX_ADVICE_CHARACTERS = 1000
MAX_STOCK_REPLIES = 30


def _threshold(default: float, least: float, most: float, title: str, description: str) -> Any:
    return Field(default, ge=least, le=most, title=title, description=description)


class Thresholds(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    latency_ms: int = _threshold(
        500, 10, 60_000, "High latency (ms)", "A round trip this long, three times in a row."
    )
    idle_s: int = _threshold(60, 1, 21_600, "Idle in a task (s)", "No answer for this long.")
    reading_s: int = _threshold(
        300, 1, 21_600, "Idle while reading (s)", "The same for consent, instructions and debrief."
    )
    resume_s: int = _threshold(
        120, 1, 21_600, "Did not resume (s)", "After a release, or from the start of a break."
    )
    gap_min: float = _threshold(
        15, 0.01, 360, "Long gap (min)", "Between two steps, or between two trials."
    )
    rt_outlier_run: int = _threshold(
        7, SHORTEST_RUN, 1000, "RT outliers in a row", "Below 200 ms, or above the mean + 3 SD."
    )
    miss_run: int = _threshold(
        5, SHORTEST_RUN, 1000, "Misses in a row", "Trials that wanted a key and got none."
    )
    same_key_run: int = _threshold(
        8, SHORTEST_RUN, 1000, "Wrong presses of one key", "With no other key in between."
    )
    careless_evidence: float = _threshold(
        CARELESS_THRESHOLD,
        LEAST_EVIDENCE,
        1000,
        "Evidence of guessing",
        "Higher is slower and surer. The final checks use it too.",
    )


Advice = Annotated[str, Field(max_length=MAX_ADVICE_CHARACTERS)]


class AlertSettings(BaseModel, frozen=True):
    thresholds: Thresholds = Thresholds()
    switched_off: frozenset[str] = frozenset()
    advice: dict[str, Advice] = {}  # by kind, where the lab has replaced ours
    # If empty, ours in the session's language.
    stock_replies: tuple[Advice, ...] = Field((), max_length=MAX_STOCK_REPLIES)

    # Who is shown the question and the answer of a safety answer. All of the team hear of it.
    safety_readers: Literal["pis", "team"] = "pis"

    def advice_for(self, kind: str) -> str:
        return self.advice.get(kind, KINDS[kind].advice)
