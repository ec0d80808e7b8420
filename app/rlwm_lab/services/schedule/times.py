"""Dates and times of day, as people write them."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time
from functools import cache
from typing import Literal
from zoneinfo import ZoneInfo

from babel.dates import get_day_names, get_month_names

from rlwm.common.words import fold
from rlwm.errors import InputError
from rlwm_lab.services.schedule.zones import LOCALES

DateOrder = Literal["day_first", "month_first"]

_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?!\d)")
_DAY, _MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th|º|°)?", r"(?P<month>[^\W\d_]{3,})"
_YEAR, _GAP = r"(?P<year>\d{4}|\d\d)(?![\d:h])", r"[\s,./-]*(?:(?:del?|of)\s+)?"
_WITH_MONTH_NAME = [
    re.compile(_GAP.join(parts))
    for parts in ((_DAY, _MONTH, _YEAR), (_MONTH, _DAY + r"\b", _YEAR), (_YEAR, _MONTH, _DAY))
]
_WEEKDAY = re.compile(r"([^\W\d_]+(?:-feira)?)[\s.,]+")
_TIME_FIRST = re.compile(r"(\d\d?[:h]\d\d(?:\s*[ap]\.?m\.?)?)[\s,]+(?:on\s+)?(.+)")
_CLOCK = re.compile(
    r"[\st,–-]*(?:(?:at|[àa]s|a las?)\s+)?"
    r"(?P<hour>\d\d?)(?:\s*[:.h]\s*(?P<minute>\d\d)(?::\d\d(?:\.0+)?)?)?"
    r"\s*(?P<unit>h(?:s|rs?|oras?)?|m(?:in)?)?\.?\s*(?:(?P<half>[ap])\.?\s?m\.?)?"
)


@cache
def _months() -> dict[str, int]:
    return {
        fold(name): number
        for locale in (*LOCALES, "en_GB")
        for width in ("wide", "abbreviated")
        for number, name in get_month_names(width, locale=locale).items()
    }


@cache
def _weekdays() -> set[str]:
    names = {fold(name) for locale in LOCALES for name in get_day_names(locale=locale).values()}
    return names | {name[:3] for name in names} | {name.removesuffix("feira") for name in names}


def _date_first(text: str) -> str:
    """Less its weekday. In Spanish "mar" is Tuesday and March, so a whole date stays as it is."""
    text = text.strip().lower()
    if turned := _TIME_FIRST.fullmatch(text):
        text = f"{turned[2]} {turned[1]}"
    found = _WEEKDAY.match(text)
    is_weekday = found and fold(found[1]) in _weekdays() and not _with_month_name(text)
    return text[found.end() :] if found and is_weekday else text


def _with_month_name(text: str) -> re.Match[str] | None:
    matches = (pattern.match(text) for pattern in _WITH_MONTH_NAME)
    return next((match for match in matches if match and fold(match["month"]) in _months()), None)


def date_order(texts: Iterable[str]) -> DateOrder | None:
    """The order that a column's dates reveal, by a number above 12."""
    for text in texts:
        if found := _YEAR_LAST.match(_date_first(text)):
            if int(found[1]) > 12:
                return "day_first"
            if int(found[2]) > 12:
                return "month_first"
    return None


def moment(text: str, zone: ZoneInfo, order: DateOrder | None = None) -> datetime:
    """The moment at which the clocks of `zone` show this date and time."""
    try:
        day, rest = _split_date(_date_first(text), order)
        local = datetime.combine(day, _clock(rest), zone)
    except InputError:
        raise
    except ValueError:
        raise InputError(
            f'"{text:.60}" is not a date with a time; write it like 2027-03-15 14:30'
        ) from None
    if not 2000 <= local.year <= 2100:
        raise InputError(f'the year of "{text}" must be between 2000 and 2100')
    if local.utcoffset() != local.replace(fold=1).utcoffset():
        raise InputError(
            f"the clocks of {zone.key} change at {local:%Y-%m-%d %H:%M}, which they skip or show "
            "twice; choose another time"
        )
    return local.astimezone(UTC)


def _split_date(text: str, order: DateOrder | None) -> tuple[date, str]:
    if found := _YEAR_FIRST.match(text):
        return date(*map(int, found.groups())), text[found.end() :]
    if found := _with_month_name(text):
        day, month = int(found["day"]), _months()[fold(found["month"])]
        return _date(int(found["year"]), month, day), text[found.end() :]
    found = _YEAR_LAST.match(text)
    if not found:
        raise ValueError(text)
    day, month, year = map(int, found.groups())
    if order is None and day != month:
        raise InputError(
            f'"{found[0]}" could have the day or the month first; say which under "Dates"'
        )
    if order == "month_first":
        day, month = month, day
    return _date(year, month, day), text[found.end() :]


def _date(year: int, month: int, day: int) -> date:
    return date(year + 2000 if year < 100 else year, month, day)


def _clock(text: str) -> time:
    """A bare number is refused, as 2 may be 14:00."""
    found = _CLOCK.fullmatch(text)
    if not found or not (found["minute"] or found["half"] or (found["unit"] or "")[:1] == "h"):
        raise ValueError(text)
    hour = int(found["hour"])
    if found["half"]:
        if not 1 <= hour <= 12:
            raise ValueError(text)
        hour = hour % 12 + (12 if found["half"] == "p" else 0)
    return time(hour, int(found["minute"] or 0))
