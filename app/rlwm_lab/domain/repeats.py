"""A study's visits after the first, and when each is due."""

from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from rlwm.errors import InputError
from rlwm_lab.domain.questionnaires import Part

MAX_REPEATS = 20
MAX_DAYS_APART = 3650


class Repeat(Part, frozen=True):
    """Days count from the end of the visit before."""

    earliest_days: float = 7
    latest_days: float | None = None

    def check(self) -> None:
        latest = MAX_DAYS_APART if self.latest_days is None else self.latest_days
        if not 0 <= self.earliest_days <= MAX_DAYS_APART or latest > MAX_DAYS_APART:
            raise InputError(f"Visits can be 0 to {MAX_DAYS_APART:,} days apart.")
        if self.latest_days is not None and latest <= self.earliest_days:
            raise InputError("A visit's last day must come after its first.")

    def after(self, ended_at: datetime) -> "Window":
        latest = None if self.latest_days is None else ended_at + timedelta(self.latest_days)
        return Window(ended_at + timedelta(self.earliest_days), latest)


class Window(NamedTuple):
    """`opens_at` is None while the visit before has not begun. A late visit can still be done."""

    opens_at: datetime | None = None
    late_at: datetime | None = None

    def state(self, time: datetime) -> Literal["not_due", "due", "late"]:
        if self.opens_at is None or time < self.opens_at:
            return "not_due"
        return "late" if self.late_at and time > self.late_at else "due"
