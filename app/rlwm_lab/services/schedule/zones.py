"""Time zones as people name them, in English, Portuguese or Spanish."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from babel import Locale
from babel.core import get_global

from rlwm.common.words import fold
from rlwm.errors import InputError

LOCALES = ("en", "pt", "pt_PT", "es", "es_419")
# An offset in brackets, as lists of zones put before a city, and the words round "Brasília".
_AROUND = re.compile(r"\((?:UTC|GMT)[^)]*\)|\b(?:time|hor[aá]rio|hora|fuso|d[aeo]|del)\b", re.I)
# Each is one zone's name, and also that of a well-known place in another.
_IN_SEVERAL_COUNTRIES = ("georgia", "victoria", "sanjuan", "cordoba", "larioja", "sanluis")


@cache
def zone_names() -> list[str]:
    regions = ("Africa", "America", "Antarctica", "Asia", "Atlantic", "Australia", "Europe")
    prefixes = tuple(f"{region}/" for region in (*regions, "Indian", "Pacific", "US", "Canada"))
    return [*sorted(name for name in available_timezones() if name.startswith(prefixes)), "UTC"]


def zone_named(text: str) -> ZoneInfo:
    """The zone of an IANA name or of its city. Offsets are refused, as they miss summer time."""
    name = _by_spelling().get(_spelling(text)) or _city_in_country(text)
    if name is None:
        raise InputError(
            f'"{text:.60}" is not a time zone; give one such as America/Sao_Paulo, or its city'
        )
    return ZoneInfo(name)


def is_zone(text: str) -> bool:
    return _spelling(text) in _by_spelling() or _city_in_country(text) is not None


def country_of(zone: str) -> str | None:
    countries = get_global("zone_territories")
    return countries.get(zone) or countries.get(get_global("zone_aliases").get(zone, ""))


def _city_in_country(text: str) -> str | None:
    """Such as "Lisboa, Portugal". Santiago in Spain is not the zone of Santiago."""
    city, _, country = map(_spelling, text.rpartition(","))
    zone = _by_spelling().get(city)
    is_there = any(
        its_zone == zone and _spelling(name) == country for name, its_zone in _countries()
    )
    return zone if is_there else None


def _spelling(text: str) -> str:
    return fold(_AROUND.sub("", text.replace("_", " ")))


@cache
def _by_spelling() -> dict[str, str]:
    """A name counts only if the clocks of all the zones that it may mean agree."""
    n_aliases, known = Counter(get_global("zone_aliases").values()), set(zone_names())
    found: dict[str, str] = {}
    for names in (_countries(), _shared_times(), _cities(), _official_names()):
        meant = defaultdict(set)
        for name, zone in names:
            if zone in known:
                meant[_spelling(name)].add(zone)
        for spelling, zones in meant.items():
            if len(zones) == 1 or len(set(map(_offsets, zones))) == 1:
                found[spelling] = max(sorted(zones), key=lambda zone: n_aliases[zone])
    return {
        name: zone for name, zone in found.items() if name and name not in _IN_SEVERAL_COUNTRIES
    }


@cache
def _offsets(zone: str) -> tuple[timedelta | None, ...]:
    weeks = (datetime.now(UTC) + timedelta(weeks=n) for n in range(53))
    return tuple(moment.astimezone(ZoneInfo(zone)).utcoffset() for moment in weeks)


def _official_names() -> Iterator[tuple[str, str]]:
    """IANA's, with its older ones such as Brazil/East. Those in capitals are mostly offsets."""
    current, every = set(zone_names()), available_timezones()
    yield from ((name, name) for name in current)
    for name, zone in get_global("zone_aliases").items():
        if name in every and name not in current and not name.isupper():
            yield name, zone


def _cities() -> Iterator[tuple[str, str]]:
    for zone in zone_names():
        if not zone.startswith(("US/", "Canada/")) and zone.count("/") == 1:
            yield zone.rpartition("/")[2], zone
    for locale in map(Locale.parse, LOCALES):
        for zone, about in locale.time_zones.items():
            if "city" in about:
                yield about["city"], zone


@cache
def _countries() -> list[tuple[str, str]]:
    locales = list(map(Locale.parse, LOCALES))
    return [
        (locale.territories[country], zone)
        for zone in zone_names()
        for locale in locales
        if (country := country_of(zone)) in locale.territories
    ]


def _shared_times() -> Iterator[tuple[str, str]]:
    """Such as "Horário de Brasília" or "Central European Time", and the names that Windows has."""
    windows = get_global("windows_zone_mapping").items()
    yield from ((name, zone) for name, zone in windows if name.endswith("Time"))
    for locale in map(Locale.parse, LOCALES):
        for zone, shared in get_global("meta_zones").items():
            if name := locale.meta_zones.get(shared, {}).get("long", {}).get("generic"):
                yield name, zone
