"""A questionnaire's items, as a PI pastes or uploads them, and back again."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Sequence

from rlwm.common.words import could_be_thousands
from rlwm.errors import InputError
from rlwm.variables.missing import is_marker
from rlwm_lab.domain.preview import IGNORE, NOT_STORED, UNDECIDED, Choices, Column, Preview
from rlwm_lab.domain.questionnaires import MAX_ITEMS, Item
from rlwm_lab.services.studies.columns import Sheet

HEADINGS = {
    "name": "name, id, variable, item name, item id, nome, nombre",
    "text": "text, item text, question, wording, statement, texto, pergunta, pregunta",
    "subscale": "subscale, subscales, factor, subescala",
    "reversed": "reversed, reverse, reverse scored, reverse coded, invertido",
    "check": "check, attention check, expected",
    "min": "min, minimum, mínimo",
    "max": "max, maximum, máximo",
    "alert": "alert, alerts, alerta",
}
_YES, _NO = (
    {"yes", "y", "true", "1", "x", "r", "sim", "si", "verdadeiro", "verdadero"},
    {"", "no", "n", "false", "0", "nao", "falso"},
)
_NOTES = ("note", "notes", "remarks", "comment", "comments", "source", "notas")
_BARE_HEADING = re.compile(rb"(?i)\A\s*(?:text|item|question)(?=[\r\n])")


def slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text.casefold()).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9]+", "_", plain).strip("_")


_FIELD_OF = {slug(word): field for field, words in HEADINGS.items() for word in words.split(", ")}


def pasted(text: str) -> bytes:
    """A table from the form, with the quotation marks that belong to its items kept as such.

    A reader of CSV takes any at the start of a cell for the format's own. They can be that only
    around a whole cell and, in a list or cells copied from a spreadsheet, only where it needs them.
    """
    heading = text.lstrip().partition("\n")[0]
    is_copied = "\t" in heading or bool(_BARE_HEADING.match(text.encode()))
    separator = "\t" if is_copied else max(",;|", key=heading.count)
    ends = rf"(?=[{separator}\r\n]|\Z)"
    cells = rf' *"(?P<inside>(?:[^"]|"")*+)" *{ends}|[^{separator}\r\n]+'

    def as_meant(cell: re.Match[str]) -> str:
        inside = cell["inside"]
        is_needless = is_copied and '"' not in heading and not re.search('["\t\n]', inside or "")
        if not cell[0].lstrip().startswith('"') or not (inside is None or is_needless):
            return cell[0]
        return '"' + cell[0].replace('"', '""') + '"'

    return re.sub(cells, as_meant, text).encode()


ROLES = {name: name.capitalize() for name in HEADINGS} | NOT_STORED


def read_items(name: str, content: bytes) -> tuple[Item, ...]:
    items, preview = preview_items(name, content, Choices())
    if preview.all_doubts:
        raise InputError(preview.all_doubts[0])
    return items


def preview_items(name: str, content: bytes, choices: Choices) -> tuple[tuple[Item, ...], Preview]:
    """A column that is not understood is a doubt: passing over it could lose a scoring key."""
    # In a bare list of items, a comma is punctuation. A second heading makes tabs the separator.
    content = _BARE_HEADING.sub(b"text\tname", content)
    sheet = Sheet.read(name, content, [*_FIELD_OF, "item"], MAX_ITEMS)
    preview = Preview(ROLES, _columns(name, sheet, choices), header=list(HEADINGS))
    fields = {column.role: column.cells for column in preview.columns}
    if "text" not in fields and not preview.all_doubts:
        preview.doubts.append(f"{name} needs a column headed text.")
    items = []
    for row, place in enumerate([] if preview.all_doubts else sheet.places):
        cells = {field: fields[field][row] if field in fields else "" for field in HEADINGS}
        cells = {k: "" if k != "text" and is_marker(v) else v for k, v in cells.items()}
        try:
            items.append(_item(row + 1, cells))
        except InputError as error:
            preview.doubts.append(f"{place}: {error}")
            break
    preview.rows = _rows(items)
    return tuple(items), preview


def _columns(name: str, sheet: Sheet, choices: Choices) -> list[Column]:
    slugs = list(map(slug, sheet.headings))
    has_text = any(_FIELD_OF.get(text) == "text" for text in slugs)
    known = _FIELD_OF | {"item": "name" if has_text else "text"} | dict.fromkeys(_NOTES, IGNORE)
    columns: list[Column] = []
    for place, (heading, cells) in enumerate(sheet.columns):
        column = Column(heading, cells, choices.role(place, known.get(slugs[place], UNDECIDED)))
        is_repeated = column.role != IGNORE and column.role in (earlier.role for earlier in columns)
        if column.role not in ROLES or is_repeated:
            column.doubt = (
                f'{name} has a column "{heading:.60}". Its first row must name the columns, '
                f"each once, from: {', '.join(HEADINGS)}."
            )
        columns.append(column)
    return columns


def _item(place: int, cells: dict[str, str]) -> Item:
    name = slug(cells["name"]) or str(place)
    if re.match(r"[-+−–]\d", cells["reversed"]):
        raise InputError(
            f'reversed is "{cells["reversed"]:.40}". In a key of 1 and −1, a 1 means the opposite '
            "of yes. Write yes for each reversed item, and leave the others empty"
        )
    if slug(cells["reversed"]) not in _YES | _NO or (
        cells["reversed"] and not slug(cells["reversed"])
    ):
        raise InputError(f'reversed is "{cells["reversed"]:.40}", but it must be yes, no or empty')
    subscales = [
        subscale.strip() for subscale in re.split("[,;]", cells["subscale"]) if subscale.strip()
    ]
    expected, minimum, maximum = (
        _number(field, cells[field]) if cells[field] else None for field in ("check", "min", "max")
    )
    return Item(
        name=f"q{name}" if name[0].isdigit() else name,
        text=cells["text"].replace("\r\n", "\n"),
        subscales=tuple(slug(subscale) or subscale for subscale in subscales),
        reversed=slug(cells["reversed"]) in _YES,
        expected=expected,
        minimum=minimum,
        maximum=maximum,
        alerts=tuple(_number("alert", alert) for alert in re.findall(r"[^\s,;]+", cells["alert"])),
    )


def _number(field: str, cell: str) -> float:
    if could_be_thousands(cell):
        raise InputError(f'{field} is "{cell}": write it without a mark for thousands')
    try:
        number = float(cell.replace("−", "-").replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f'{field} is "{cell:.40}", but it must be a number or empty')
    return number


def items_text(items: Sequence[Item]) -> str:
    """What `read_items` reads as these items."""
    csv.writer(out := io.StringIO(), lineterminator="\n").writerows([HEADINGS, *_rows(items)])
    return out.getvalue()


def _rows(items: Sequence[Item]) -> list[tuple[str, ...]]:
    def number(value: float | None) -> str:
        text = "" if value is None else repr(value).removesuffix(".0")
        return text + ("0" if re.search(r"\.\d{3}$", text) else "")  # or it might be thousands

    return [
        (
            *(item.name, item.text, "; ".join(item.subscales), "yes" if item.reversed else ""),
            *map(number, (item.expected, item.minimum, item.maximum)),
            " ".join(map(number, item.alerts)),
        )
        for item in items
    ]
