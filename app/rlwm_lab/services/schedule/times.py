"""Time zones, dates and times of day, as people write them."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, date, datetime, time
from functools import cache
from typing import Literal
from zoneinfo import ZoneInfo, available_timezones

from rlwm.errors import InputError

DateOrder = Literal["day_first", "month_first"]

_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?!\d)")
_CLOCK = re.compile(r"(\d\d?)(?:[:h](\d\d)?(?::\d\d(?:\.0+)?)?)?\s*(?:([ap])\.?\s?m\.?)?")


def fold(text: str) -> str:
    """Text without case, accents or punctuation, so that "São Paulo" equals "sao_paulo"."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


@cache
def zone_names() -> list[str]:
    regions = ("Africa", "America", "Antarctica", "Asia", "Atlantic", "Australia", "Europe")
    prefixes = tuple(f"{region}/" for region in (*regions, "Indian", "Pacific", "US", "Canada"))
    return [*sorted(name for name in available_timezones() if name.startswith(prefixes)), "UTC"]


@cache
def _zones_by_spelling() -> dict[str, str]:
    # Cities only from the Area/City names: "Eastern" and "San Juan" are in several countries.
    regional = [name for name in zone_names() if not name.startswith(("US/", "Canada/"))]
    cities = [name for name in regional if name.count("/") == 1]
    by_city = {fold(name.rpartition("/")[2]): name for name in cities}
    return by_city | {fold(name): name for name in zone_names()}


def zone_named(text: str) -> ZoneInfo:
    """The zone of an IANA name or of its city. Offsets are refused, as they miss summer time."""
    name = _zones_by_spelling().get(fold(text))
    if name is None:
        raise InputError(
            f'"{text:.60}" is not a time zone; give one such as America/Sao_Paulo, or its city'
        )
    return ZoneInfo(name)


def date_order(texts: Iterable[str]) -> DateOrder | None:
    """The order that a column's dates reveal, by a number above 12."""
    for text in texts:
        if found := _YEAR_LAST.match(text):
            if int(found[1]) > 12:
                return "day_first"
            if int(found[2]) > 12:
                return "month_first"
    return None


def moment(text: str, zone: ZoneInfo, order: DateOrder | None = None) -> datetime:
    """The moment at which the clocks of `zone` show this date and time."""
    try:
        day, rest = _split_date(text.strip(), order)
        local = datetime.combine(day, _clock(rest.lstrip("T, ").lower()), zone)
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
    return date(year + 2000 if year < 100 else year, month, day), text[found.end() :]


def _clock(text: str) -> time:
    found = _CLOCK.fullmatch(text)
    if not found or text.isdigit() or (found[3] and not 1 <= int(found[1]) <= 12):
        raise ValueError(text)
    hour = int(found[1])
    if found[3]:
        hour = hour % 12 + (12 if found[3] == "p" else 0)
    return time(hour, int(found[2] or 0))
