"""A spreadsheet of participants."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rlwm.common.words import fold
from rlwm.errors import InputError
from rlwm_lab.domain.preview import VARIABLE_ROLES, Choices, Column
from rlwm_lab.services.schedule import times, zones
from rlwm_lab.services.schedule.entries import FIELDS, Cells, Entry, read_entry
from rlwm_lab.services.schedule.times import DateOrder
from rlwm_lab.services.studies.columns import Sheet
from rlwm_lab.services.studies.invitations import MAX_INVITATIONS_AT_ONCE
from rlwm_lab.tables.accounts import Staff

_PROBLEMS_SHOWN = 8

# Headings in English, Portuguese and Spanish. Case, accents and punctuation do not matter.
HEADINGS = {
    "name": "name, full name, participant name, first name, given name, nome, nome completo, "
    "nombre, nombre completo",
    "surname": "surname, last name, family name, sobrenome, apellido, apellidos",
    "email": "email, email address, mail, endereço de email, correo, correo electrónico",
    "phone": "whatsapp, mobile, cell, cellphone, celular, móvil, telemóvel, phone, telephone, "
    "tel, telefone, fone, teléfono, landline, fixo, fijo",
    "code": "code, participant code, código",
    "language": "language, idioma, língua",
    "time_zone": "time zone, tz, fuso, fuso horário, zona horaria",
    "appointment": "appointment, date, appointment date, date time, date and time, data, "
    "data e hora, data hora, data horário, fecha hora, agendamento, fecha, fecha y hora, cita",
    "time": "time, appointment time, hora, horário",
    "experimenter": "experimenter, researcher, experimentador, pesquisador, investigador",
}
_FIELD_OF = {fold(word): field for field, words in HEADINGS.items() for word in words.split(", ")}
_FILLERS = (
    "participant participants participante s of the do da de del number número home work "
    "main other primary secondary alternative principal alternativo residencial "
    "your seu sua su tu personal pessoal contact contato contacto preferred "
    "session sessão sesión visit visita test teste testing and e y la"
)
_PARTICIPANT = ("participant", "participante", "subject", "sujeito", "sujeto", "person", "pessoa")
_CITY = {"city", "town", "cidade", "ciudad", "municipio"}
_TIME_OR_DATE = re.compile(r"\d[:h]\d\d|\d[/.-]\d\d?[/.-]\d\d")
# A person may have several, of which the first in the order of HEADINGS is kept.
_CONTACTS = ("email", "phone")


ROLES = {
    "name": "Name",
    "surname": "Surname",
    "email": "E-mail address",
    "phone": "Phone",
    "code": "Your own code",
    "language": "Language",
    "appointment": "Date of the appointment",
    "time": "Time of the appointment",
    "time_zone": "Time zone, or its city",
    "experimenter": "Experimenter",
} | VARIABLE_ROLES


@dataclass(frozen=True)
class PeopleList:
    """`columns` has None for each that may be a variable. With `problems`, it has no entries."""

    sheet: Sheet
    columns: list[Column | None]
    entries: list[Entry]
    problems: list[str]


def read_list(
    name: str,
    content: bytes,
    team: Sequence[Staff],
    defaults: Cells,
    order: DateOrder | None,
    choices: Choices,
) -> PeopleList:
    """`defaults` fill empty cells."""
    expected = [word for words in HEADINGS.values() for word in words.split(", ")]
    sheet = Sheet.read(name, content, [*expected, *_PARTICIPANT], MAX_INVITATIONS_AT_ONCE)
    columns = _columns(sheet, choices)
    fields = {place: column for place, column in enumerate(columns) if column and not column.doubt}
    if problems := _wrong_columns(name, sheet, list(fields.values())):
        return PeopleList(sheet, columns, [], problems)
    rows = [dict.fromkeys(HEADINGS, "") for _ in sheet.places]
    for column in sorted(fields.values(), key=lambda column: _rank(column.heading)):
        for cells, cell in zip(rows, column.cells, strict=True):
            cells[column.role] = cells[column.role] or cell
    for cells in rows:
        cells["name"] = f"{cells['name']} {cells['surname']}".strip()
        cells["appointment"] = f"{cells['appointment']} {cells['time']}".strip()
    order = order or times.date_order(cells["appointment"] for cells in rows)
    entries = []
    for place, cells in zip(sheet.places, rows, strict=True):
        try:
            filled = {field: cells[field] or defaults.get(field, "") for field in FIELDS}
            entries.append(read_entry(filled, team, order))
        except InputError as error:
            problems.append(f"{place}: {error}")
    if (more := len(problems) - _PROBLEMS_SHOWN) > 0:
        problems[_PROBLEMS_SHOWN:] = [f"… and {more} more rows."]
    return PeopleList(sheet, columns, [] if problems else entries, problems)


def _columns(sheet: Sheet, choices: Choices) -> list[Column | None]:
    roles = [choices.role(place, _field(name) or "") for place, name in enumerate(sheet.headings)]
    doubts = {}
    for place, (heading, cells) in enumerate(sheet.columns):
        given = list(filter(None, cells))
        if roles[place] or not given:
            continue
        is_booked = "appointment" in roles
        n_places = sum(map(zones.is_zone, given)) if is_booked and "time_zone" not in roles else 0
        if fold(heading) in _PARTICIPANT:
            role = (
                "code" if all(re.fullmatch(r"[\w-]*\d[\w-]*", cell) for cell in given) else "name"
            )
            roles[place] = "" if role in roles else role
        elif ("time_zone" not in roles and not set(given).isdisjoint(zones.zone_names())) or (
            is_booked and "time_zone" not in roles and _CITY.intersection(_words(heading))
        ):
            roles[place] = "time_zone"
        elif 2 * n_places >= len(given):
            doubts[place] = f"{heading} has places. If people are there, it is their time zone."
        elif not is_booked and all(map(_TIME_OR_DATE.search, given)) and not _is_birth(heading):
            doubts[place] = f"{heading} has dates or times, which may be those of appointments."
    return [
        Column(heading, cells, roles[place], doubt=doubts.get(place, ""))
        if roles[place] in HEADINGS or place in doubts
        else None
        for place, (heading, cells) in enumerate(sheet.columns)
    ]


def _is_birth(heading: str) -> bool:
    return bool(re.search("birth|dob|nasc|nacim", fold(heading)))


def _words(heading: str) -> list[str]:
    words = map(fold, re.split(r"[\W\d_]+", re.sub(r"(?i)\be-mail", "email", heading)))
    return [word for word in words if word and word not in map(fold, _FILLERS.split())]


def _rank(heading: str) -> int:
    """A mobile comes before a landline, as it is the one that takes a message."""
    order = list(_FIELD_OF)
    return min((order.index(word) for word in _words(heading) if word in order), default=0)


def _field(heading: str) -> str | None:
    """Words such as "of the participant" change nothing, and any heading about a zone is one."""
    words = _words(heading)
    for contact in _CONTACTS:
        if words and all(_FIELD_OF.get(word) == contact for word in words):
            return contact
    is_zone = re.search("timezone|fuso|zonahorari|husohorari", "".join(words))
    is_theirs = not any(_FIELD_OF.get(word) == "experimenter" for word in words)
    is_numbered = any(map(str.isdigit, heading))  # "Date 2" is not the appointment
    found = _FIELD_OF.get(fold(heading)) or _FIELD_OF.get("" if is_numbered else "".join(words))
    return found or ("time_zone" if is_zone and is_theirs else None)


def _wrong_columns(name: str, sheet: Sheet, columns: list[Column]) -> list[str]:
    roles = [column.role for column in columns]
    if not {"name", "email", "phone", "code"} & set(roles):
        return [
            f"{name} needs a column headed name, email, phone or code. "
            f"Its header has: {', '.join(sheet.headings):.200}"
        ]
    return [
        f'{name}: the columns "{columns[roles.index(column.role)].heading}" and '
        f'"{column.heading}" mean the same. Choose another meaning for one.'
        for place, column in enumerate(columns)
        if column.role not in _CONTACTS and roles.index(column.role) < place
    ]
