"""Which mail a study sends to its participants, and at which hours."""

from datetime import datetime, time, timedelta
from typing import Literal

from pydantic import BaseModel, Field

MailKind = Literal["invitation", "reminder", "visit_open"]
MAIL_KINDS: dict[MailKind, str] = {
    "invitation": "Invitation",
    "reminder": "Reminder of an appointment",
    "visit_open": "Next visit is open",
}
# Mail goes from the first of these hours until the second, on the participant's clock.
FIRST_HOUR, LAST_HOUR = 8, 20
MAX_REMINDER_HOURS = 14 * 24


class MailSettings(BaseModel, frozen=True):
    switched_on: frozenset[MailKind] = frozenset()
    reminder_hours: int = Field(
        24, ge=1, le=MAX_REMINDER_HOURS, title="Hours before the appointment"
    )
    time_zone: str = ""  # for people whose own is not known
    reply_to: str = ""


def is_daytime(local: datetime) -> bool:
    return FIRST_HOUR <= local.hour < LAST_HOUR


def daytime_from(local: datetime) -> datetime:
    """That moment, or the next morning if it is at night."""
    if is_daytime(local):
        return local
    day = local.date() + timedelta(days=1 if local.hour >= LAST_HOUR else 0)
    return datetime.combine(day, time(FIRST_HOUR), local.tzinfo)


def daytime_before(local: datetime) -> datetime:
    """That moment, or at the latest the start of the last hour of daytime before it."""
    if FIRST_HOUR <= local.hour < LAST_HOUR - 1:
        return local
    day = local.date() - timedelta(days=1 if local.hour < FIRST_HOUR else 0)
    return datetime.combine(day, time(LAST_HOUR - 1), local.tzinfo)
