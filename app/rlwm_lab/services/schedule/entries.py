"""What is typed about a participant, in a form or in a spreadsheet's row, checked."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from rlwm.common.words import fold
from rlwm.errors import InputError
from rlwm_lab.domain.procedure import Language
from rlwm_lab.services.schedule import times, zones
from rlwm_lab.services.schedule.times import DateOrder
from rlwm_lab.services.studies.invitations import Invitee, check_code
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.studies import Identity

FIELDS = ("name", "email", "phone", "code", "language", "time_zone", "appointment", "experimenter")
MAX_FIELD_CHARACTERS = 200

_LANGUAGE_WORDS: dict[Language, str] = {
    "en": "en enus engb english ingles",
    "pt_BR": "pt ptbr portuguese portugues brazilianportuguese portuguesbrasil",
    "es": "es eses esmx spanish espanol espanhol castellano",
}

Cells = Mapping[str, str]


@dataclass(frozen=True)
class Booking:
    starts_at: datetime
    time_zone: str
    experimenter: Staff | None


@dataclass(frozen=True)
class Entry:
    invitee: Invitee
    booking: Booking | None


def read_entry(cells: Cells, team: Sequence[Staff], order: DateOrder | None = None) -> Entry:
    identity = Identity(**read_contact(cells))
    if not (fold(identity.name) or identity.email or identity.phone or cells["code"]):
        raise InputError("a participant needs a name, an e-mail address, a phone number or a code")
    identity.time_zone = zones.zone_named(cells["time_zone"]).key if cells["time_zone"] else ""
    invitee = Invitee(identity, read_language(cells["language"]), check_code(cells["code"]))
    return Entry(invitee, read_booking(cells, team, order) if cells["appointment"] else None)


def read_contact(cells: Cells) -> dict[str, str]:
    contact = {name: _tidy(cells[name]) for name in ("name", "email", "phone")}
    for name, value in contact.items():
        if len(value) > MAX_FIELD_CHARACTERS:
            raise InputError(f"the {name} has more than {MAX_FIELD_CHARACTERS} characters")
    if contact["email"] and not re.fullmatch(r"[^@\s,;<>]+@[^@\s,;<>]+", contact["email"]):
        raise InputError(f'"{contact["email"]}" is not an e-mail address')
    if contact["phone"] and not re.fullmatch(
        r"\(?\+?[0-9 ()./\u2010-\u2015-]{5,}", contact["phone"]
    ):
        raise InputError(f'"{contact["phone"]}" is not a phone number, such as +55 51 91234 5678')
    return contact


def read_booking(cells: Cells, team: Sequence[Staff], order: DateOrder | None = None) -> Booking:
    if not cells["time_zone"]:
        raise InputError("an appointment needs the participant's time zone")
    zone = zones.zone_named(cells["time_zone"])
    starts_at = times.moment(cells["appointment"], zone, order)
    return Booking(starts_at, zone.key, _experimenter(cells["experimenter"], team))


def read_language(text: str) -> Language | None:
    for language, words in _LANGUAGE_WORDS.items():
        if fold(text) in words.split():
            return language
    if text:
        raise InputError(f'the language is "{text:.40}", but it must be en, pt_BR or es')
    return None


def _experimenter(text: str, team: Sequence[Staff]) -> Staff | None:
    if not text:
        return None
    found = [member for member in team if member.username == text.lower()]
    found = found or [member for member in team if fold(member.name) == fold(text)]
    if len(found) != 1:
        known = ", ".join(member.username for member in team[:20])
        raise InputError(f'"{text:.60}" is not one member of the team; use one of: {known}')
    return found[0]


def _tidy(text: str) -> str:
    # Contacts copied from a phone come with invisible direction marks.
    return " ".join(re.sub("[\0\u200b\u200e\u200f\u202a-\u202e]", "", text).split())
