"""CSV, TSV and xlsx as people save them: any separator, a title above the header, empty rows."""

import codecs
import csv
import io
import itertools
import re
import zipfile
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import pandas as pd
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from rlwm.errors import InputError
from rlwm.reading._limits import Allowance
from rlwm.reading._sources import open_zip, parsing, unpacked
from rlwm.reading.cells import NoTrialsError, Table, as_text, table_of

_BYTE_ORDER_MARKS = {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_SEPARATORS = (",", ";", "\t", "|")
_HEAD_ROWS = 50
_HEAD_CHARACTERS = 120_000
_CELLS_AT_ONCE = 1_000_000
_SHARED_TEXT_USE = re.compile(rb"""\st\s*=\s*["']s["'][^<>]*>\s*<(?:\w+:)?v>\s*(\d{1,12})""")


@dataclass(frozen=True)
class Expected:
    """What the caller knows of a table's header."""

    is_known: Callable[[str], bool]
    is_text: Callable[[str], bool] = lambda _: True
    """Whether a column's cells must stay as written. Numbers parse faster, but lose "007"."""
    least_known: int = 1
    """With fewer known names than this, a row may be a title or data."""


def plain(name: str) -> str:
    """A column's name without letter case and punctuation: "Set Size" is "setsize"."""
    return re.sub(r"[\W_]", "", name.casefold())


def expecting(names: Collection[str]) -> Expected:
    known = {plain(name) for name in names}
    return Expected(lambda name: plain(name) in known)


def decode(name: str, content: bytes) -> str:
    """By its byte-order mark, or else as UTF-8, or else as Excel on Windows saves it."""
    marked = [encoding for mark, encoding in _BYTE_ORDER_MARKS.items() if content.startswith(mark)]
    try:
        text = content.decode(marked[0] if marked else "utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")
    if "\0" in text:
        raise InputError(f"{name} is not text that can be read. Save it as CSV in UTF-8.")
    return text


def _header_row(head: Sequence[Sequence[object]], expected: Expected) -> tuple[int, int, int]:
    """The header's count of known names, its count of names, and its index among the first rows."""
    rows = [[text for text in map(as_text, row) if text] for row in head] or [[]]
    known = [len(set(filter(expected.is_known, row))) for row in rows]
    widest = max(map(len, rows))
    index = max(range(len(rows)), key=lambda index: known[index])
    if known[index] < expected.least_known:
        index = next(index for index, row in enumerate(rows) if 2 * len(row) > widest or not widest)
    return known[index], len(rows[index]), index


def _split(text: str, separator: str) -> list[tuple[list[str], int]]:
    """The first rows, each with the offset at which the next begins."""
    lines = io.StringIO(text[:_HEAD_CHARACTERS], newline="")
    rows = csv.reader(iter(lines.readline, ""), delimiter=separator, skipinitialspace=True)
    return [(row, lines.tell()) for row in itertools.islice(rows, _HEAD_ROWS)]


def text_table(name: str, text: str, expected: Expected, allowance: Allowance) -> Table:
    if hint := re.match(r'"?sep=."?(?=[\r\n])', text):
        text = text[hint.end() :]
    with parsing(name, "a table"):
        heads = {separator: _split(text, separator) for separator in _SEPARATORS}
        found = {s: _header_row([row for row, _ in heads[s]], expected) for s in _SEPARATORS}
        separator = max(found, key=lambda s: (found[s][0], _regularity(heads[s], found[s][2])))
        _, n_names, index = found[separator]
        if not n_names:
            raise NoTrialsError(f"{name} is empty.")
        names, start = heads[separator][index]
        header = [as_text(cell) for cell in names]
        widths = [len(row) for row, _ in heads[separator][index + 1 :] if any(row)]
        # R writes row names without a name of their own above them.
        if widths and min(widths) == len(header) + 1 and _has_row_names(heads[separator][index:]):
            header.insert(0, "")
        n_lines = text.count("\n") + text.count("\r") - text.count("\r\n")
        allowance.check_table(name, n_lines - (index + 1), len(header))
        _check_ending(name, text, separator, widths)
        body = text.encode("utf-8")[len(text[:start].encode("utf-8")) :]
        cells = _parse(name, body, separator, header, expected, first_row=index + 2)
    return replace(table_of(name, header, cells, first_row=index + 2), separator=separator)


def _regularity(head: list[tuple[list[str], int]], index: int) -> int:
    """How many cells are in rows as wide as the header, leaving each row's first aside."""
    widths = [len(row) for row, _ in head[index:]]
    return widths.count(widths[0]) * (widths[0] - 1) if widths else 0


def _has_row_names(head: list[tuple[list[str], int]]) -> bool:
    rows = [row for row, _ in head[1:] if any(row)]
    return [row[0] for row in rows] == [str(n + 1) for n in range(len(rows))] and all(
        row[-1] for row in rows
    )


def _check_ending(name: str, text: str, separator: str, widths: list[int]) -> None:
    """A row that was cut off would otherwise pass for a miss."""
    last = text[max(text.rfind("\n"), text.rfind("\r")) + 1 :]
    if len(widths) > 10 and '"' not in last and 1 < last.count(separator) + 1 < min(widths[:-1]):
        raise InputError(f"{name} ends in the middle of a row. Copy it again, or delete that row.")


def _parse(
    name: str, body: bytes, separator: str, header: list[str], expected: Expected, first_row: int
) -> pd.DataFrame:
    # Two spare columns take trailing separators, and show up rows with too many cells.
    width = len(header)
    as_written = [index for index, column in enumerate(header) if expected.is_text(column)]
    # The parser takes its width from its first row, so that row is ours.
    opening = separator * (width + 1) + "\n"
    too_long = f"more cells than the header. Is there a {separator!r} in a cell without quotes?"
    try:
        with pd.read_csv(
            io.BytesIO(opening.encode("utf-8") + body),
            sep=separator,
            header=0,
            names=range(width + 2),
            dtype=dict.fromkeys(as_written, object),
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
            chunksize=_CELLS_AT_ONCE // width,
        ) as chunks:
            cells = pd.concat(chunks)
    except pd.errors.ParserError as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise InputError(f"{name}, row {int(line[1]) + first_row - 2}: {too_long}") from error
        if "EOF inside string" in str(error):
            raise InputError(f"{name} has a quotation mark that is never closed.") from error
        raise
    spare = cells.iloc[:, width:].notna().to_numpy().any(axis=1)
    if spare.any() or not isinstance(cells.index, pd.RangeIndex):
        raise InputError(f"{name}, row {spare.argmax() + first_row}: {too_long}")
    return cells.iloc[:, :width]


def workbook_tables(
    name: str, content: bytes, expected: Expected, allowance: Allowance
) -> list[Table]:
    """The visible sheets that hold anything."""
    with parsing(name, "an xlsx workbook"):
        _check_workbook(name, content, allowance)
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            titles = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            if is_export := {"trials", "codebook"} <= set(titles):
                titles = [title for title in titles if re.fullmatch(r"trials( \d+)?", title)]
            loaded = ((t, book.get_sheet_by_name(t, load_merged_cells=False)) for t in titles)
            sheets = {title: _rows(sheet) for title, sheet in loaded}
    if is_export:
        sheets = {"trials": [row for rows in sheets.values() for row in rows]}
    sheets = {title: rows for title, rows in sheets.items() if rows}
    if not sheets:
        raise NoTrialsError(f"{name} is empty.")
    tables = []
    for title, rows in sheets.items():
        place = name if len(sheets) == 1 else f"{name}, sheet {title}"
        index = _header_row(rows[:_HEAD_ROWS], expected)[2]
        header = [as_text(cell) for cell in rows[index]]
        allowance.check_table(place, len(rows) - (index + 1), len(header))
        cells = pd.DataFrame(rows[index + 1 :], columns=range(len(header)), dtype=object)
        tables.append(replace(table_of(place, header, cells, index + 2), label=title))
    return tables


def _rows(sheet: CalamineSheet) -> list[list[object]]:
    """An error such as #REF! stays visible, as it would otherwise pass for a miss."""
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    return [[cell.value if isinstance(cell, CellError) else cell for cell in row] for row in rows]


def _check_workbook(name: str, content: bytes, allowance: Allowance) -> None:
    """A sheet is loaded as a full rectangle, so one far cell could exhaust the memory."""
    archive = open_zip(name, content, allowance)
    most, n_cells = allowance.limits.objects, 0
    long_texts = _long_shared_texts(archive)
    for member in archive.infolist():
        xml = unpacked(archive, member)
        if b"sheetData" in xml:
            # Counted first, since finding the span takes memory for each row and cell.
            allowance.check(name, xml.count(b"row") / 2, allowance.limits.rows, "rows")
            n_cells += _span(xml)
            allowance.check(name, n_cells, most, "cells in a workbook")
            uses = _SHARED_TEXT_USE.finditer(xml) if long_texts else ()
            allowance.spend(name, sum(long_texts.get(int(use[1]), 0) for use in uses), at_once=0)


def _long_shared_texts(archive: zipfile.ZipFile) -> dict[int, int]:
    """Their lengths by number. Stored once, each is copied for every cell that shows it."""
    tables = (m for m in archive.infolist() if m.filename.lower().endswith("sharedstrings.xml"))
    texts = (re.split(rb"<(?:\w+:)?si[\s>/]", unpacked(archive, table))[1:] for table in tables)
    return {n: len(text) for table in texts for n, text in enumerate(table) if len(text) > 100}


def _span(xml: bytes) -> int:
    """About how many cells a sheet spans. A cell gives its address or follows the last."""
    letters = set(re.findall(rb"""\sr\s*=\s*["']([A-Za-z]+)\d""", xml))
    digits = set(re.findall(rb"""\sr\s*=\s*["'][A-Za-z]*(\d{1,12})""", xml))
    rows = re.split(rb"<(?:\w+:)?row[\s>/]", xml)
    longest = max(row.count(b"<c") + row.count(b":c") for row in rows[1:] or [b""])
    return max([longest, *map(_column_number, letters)]) * max([len(rows), *map(int, digits)])


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[:9].upper()[::-1]))
