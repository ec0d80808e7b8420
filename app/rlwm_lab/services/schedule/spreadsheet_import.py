"""A spreadsheet of participants."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from rlwm.errors import InputError
from rlwm.words import fold
from rlwm_lab.domain.covariates import Sifted, sift
from rlwm_lab.services.schedule import times, zones
from rlwm_lab.services.schedule.entries import FIELDS, Cells, Entry, read_entry
from rlwm_lab.services.schedule.times import DateOrder
from rlwm_lab.services.studies.invitations import MAX_INVITATIONS_AT_ONCE
from rlwm_lab.tables.accounts import Staff

MAX_LIST_BYTES = 5_000_000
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
    "data e hora, agendamento, fecha, fecha y hora, cita",
    "time": "time, appointment time, hora, horário",
    "experimenter": "experimenter, researcher, experimentador, pesquisador, investigador",
}
_FIELD_OF = {fold(word): field for field, words in HEADINGS.items() for word in words.split(", ")}
_FILLERS = (
    "participant participants participante s of the do da de del number número home work "
    "main other primary secondary alternative principal alternativo residencial "
    "your seu sua su tu personal pessoal contact contato contacto preferred"
)
# A person may have several, of which the first in the order of HEADINGS is kept.
_CONTACTS = ("email", "phone")


@dataclass(frozen=True)
class PeopleList:
    entries: list[Entry]
    other_columns: Sifted
    unused_sheets: list[str]


def read_list(
    name: str,
    content: bytes,
    team: Sequence[Staff],
    defaults: Cells,
    order: DateOrder | None,
    known: Collection[str] = (),
) -> PeopleList:
    """Every row, or an `InputError` that lists the wrong ones.

    `defaults` fill empty cells, and `known` are the covariates that the study has.
    """
    rows, others, unused_sheets = _read_rows(name, content)
    sifted = sift(others, known)
    order = order or times.date_order(cells["appointment"] for cells in rows.values())
    entries, problems = [], []
    for at, (number, cells) in enumerate(rows.items()):
        try:
            filled = {field: cell or defaults.get(field, "") for field, cell in cells.items()}
            entries.append(replace(read_entry(filled, team, order), covariates=sifted.row(at)))
        except InputError as error:
            problems.append(f"{name}, row {number}: {error}")
    if problems:
        more = len(problems) - _PROBLEMS_SHOWN
        ending = [f"… and {more} more rows."] if more > 0 else []
        raise InputError("\n".join(["Nobody was added.", *problems[:_PROBLEMS_SHOWN], *ending]))
    return PeopleList(entries, sifted, unused_sheets)


def _read_rows(
    name: str, content: bytes
) -> tuple[dict[int, Cells], dict[str, list[str]], list[str]]:
    from rlwm.reading import read_table  # the web process needs pandas for little else

    if len(content) > MAX_LIST_BYTES:
        raise InputError(f"{name} is larger than {MAX_LIST_BYTES // 10**6} MB.")
    expected = [word for words in HEADINGS.values() for word in words.split(", ")]
    table = read_table(name, content=content, expected=expected)
    if not 1 <= len(table) <= MAX_INVITATIONS_AT_ONCE:
        raise InputError(
            f"{name} must have 1 to {MAX_INVITATIONS_AT_ONCE:,} rows below its header."
        )
    fields = _fields(name, list(table.columns))
    for index, (_, column) in enumerate(table.items()):
        # Under any heading, America/Sao_Paulo is a time zone, and skipping it books a wrong hour.
        if (
            not fields[index]
            and "time_zone" not in fields
            and column.isin(zones.zone_names()).any()
        ):
            fields[index] = "time_zone"
    rows = {}
    preferred = sorted(range(len(fields)), key=lambda index: _rank(str(table.columns[index])))
    for number, *values in table.itertuples(name=None):
        cells = dict.fromkeys(HEADINGS, "")
        for index in preferred:
            if field := fields[index]:
                cells[field] = cells[field] or values[index]
        cells["name"] = f"{cells['name']} {cells['surname']}".strip()
        cells["appointment"] = f"{cells['appointment']} {cells['time']}".strip()
        rows[number] = {field: cells[field] for field in FIELDS}
    others = {
        str(heading): cells.tolist()
        for (heading, cells), field in zip(table.items(), fields, strict=True)
        if not field
    }
    return dict(rows), others, table.attrs["other_sheets"]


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


def _fields(name: str, headings: list[str]) -> list[str | None]:
    fields = list(map(_field, headings))
    if not {"name", "email", "phone", "code"} & set(fields):
        raise InputError(
            f"{name} needs a column headed name, email, phone or code. "
            f"Its header has: {', '.join(headings):.200}"
        )
    for index, field in enumerate(fields):
        if field and field not in _CONTACTS and fields.index(field) < index:
            raise InputError(
                f'{name}: the columns "{headings[fields.index(field)]}" and "{headings[index]}" '
                "mean the same. Delete or rename one."
            )
    return fields
