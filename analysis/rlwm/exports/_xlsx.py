"""One workbook, with a sheet for each table, the settings and the codebook.

It is written as a stream. The spreadsheet libraries hold all rows either in memory or in temporary
files, where those of a killed process would outlive any erasure.
"""

import itertools
import math
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import pandas as pd

from rlwm.common.writing import Files
from rlwm.exports._zip import zip_bytes
from rlwm.exports.dataset import Codebook, Dataset

MAX_ROWS = 1_048_576
"""Excel's limit for a sheet, header included. A longer table goes on in `trials 2` and so on."""
SETTINGS = "settings.toml"

_MAX_CELL_CHARACTERS = 32_767
_ROWS_AT_ONCE = 1000
# ECMA-376 writes what XML cannot hold as _xHHHH_, and so text of that form needs escaping too.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATION = f"{_SCHEMAS}/officeDocument/2006/relationships"
_FONT = '<sz val="11"/><name val="Calibri"/></font>'
_STYLES = (
    f'<styleSheet {_MAIN}><fonts count="2"><font>{_FONT}<font><b/>{_FONT}</fonts>'
    '<fills count="2"><fill><patternFill patternType="none"/></fill>'
    '<fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs>'
    '<cellXfs count="2"><xf xfId="0"/><xf xfId="0" fontId="1" applyFont="1"/></cellXfs>'
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
    "</styleSheet>"
)


def xlsx_bytes(dataset: Dataset) -> Iterator[bytes]:
    return zip_bytes(_parts(dataset))


def is_export(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as book:
        index = "xl/workbook.xml"
        return index in book.namelist() and b'name="codebook"' in book.read(index)


def _tables(dataset: Dataset) -> Iterator[tuple[str, Iterator[pd.DataFrame]]]:
    codebook = Codebook(dataset)
    for name, table in {**dataset.data, **dataset.results}.items():
        yield name, codebook.note(name, table)
    if settings := dataset.documents.get(SETTINGS):
        yield SETTINGS, iter([pd.DataFrame({"# One line a row": settings.decode().splitlines()})])
    yield "codebook", iter([codebook.frame()])


def _parts(dataset: Dataset) -> Files:
    titles: list[str] = []
    for name, pieces in _tables(dataset):
        first = next(pieces)
        rows = (row for piece in itertools.chain([first], pieces) for row in _rows(piece))
        ahead = list(itertools.islice(rows, 1))
        for number in itertools.count(1):
            titles.append(name if number == 1 else f"{name} {number}")
            some = itertools.chain(ahead, itertools.islice(rows, MAX_ROWS - 2))
            yield f"xl/worksheets/sheet{len(titles)}.xml", _sheet(list(map(str, first)), some)
            if not (ahead := list(itertools.islice(rows, 1))):
                break
    yield from ((path, [xml.encode()]) for path, xml in _index(titles).items())


def _rows(piece: pd.DataFrame) -> Iterator[str]:
    columns = (
        column.astype(object).where(column.notna(), None).tolist() for _, column in piece.items()
    )
    return map("".join, zip(*(map(_cell, column) for column in columns), strict=True))


def _cell(value: object, style: str = "") -> str:
    if isinstance(value, bool):
        return f'<c t="b"><v>{value:d}</v></c>'
    if isinstance(value, int | float) and math.isfinite(value):
        return f"<c><v>{value}</v></c>"
    if value is None:
        return "<c/>"
    # A line break in a cell is a line feed. Most readers would show a carriage return as its code.
    text = re.sub(r"\r\n?", "\n", str(value))[:_MAX_CELL_CHARACTERS]
    text = _UNWRITABLE.sub(lambda m: f"_x{ord(m[0]):04X}_", text)
    return f'<c t="inlineStr"{style}><is><t xml:space="preserve">{escape(text)}</t></is></c>'


def _sheet(header: Sequence[str], rows: Iterable[str]) -> Iterator[bytes]:
    widths = "".join(
        f'<col min="{n}" max="{n}" customWidth="1" '
        f'width="{80 if name == "description" else max(len(name) + 2, 12)}"/>'
        for n, name in enumerate(header, 1)
    )
    yield (
        f'<worksheet {_MAIN}><sheetViews><sheetView workbookViewId="0">'
        '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>'
        f"</sheetView></sheetViews>{widths and f'<cols>{widths}</cols>'}<sheetData>"
    ).encode()
    bold = "".join(_cell(name, ' s="1"') for name in header)
    lines = (f'<row r="{n}">{row}</row>' for n, row in enumerate(itertools.chain([bold], rows), 1))
    while some := "".join(itertools.islice(lines, _ROWS_AT_ONCE)):
        yield some.encode()
    yield b"</sheetData></worksheet>"


def _index(titles: Sequence[str]) -> dict[str, str]:
    """The parts that say what the workbook holds."""
    parts = {f"worksheets/sheet{n + 1}.xml": "worksheet" for n in range(len(titles))}
    parts["styles.xml"] = "styles"
    types = "".join(
        f'<Override PartName="/xl/{path}" '
        f'ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.{kind}+xml"/>'
        for path, kind in (parts | {"workbook.xml": "sheet.main"}).items()
    )
    sheets = "".join(
        f'<sheet name={quoteattr(title)} sheetId="{n}" r:id="r{n}"/>'
        for n, title in enumerate(titles, 1)
    )
    return {
        "xl/styles.xml": _STYLES,
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_RELATION}">'
        f"<bookViews><workbookView/></bookViews><sheets>{sheets}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": _relations(parts),
        "_rels/.rels": _relations({"xl/workbook.xml": "officeDocument"}),
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        '<Default Extension="rels" '
        f'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{types}</Types>',
    }


def _relations(parts: dict[str, str]) -> str:
    listed = "".join(
        f'<Relationship Id="r{n}" Type="{_RELATION}/{kind}" Target="{path}"/>'
        for n, (path, kind) in enumerate(parts.items(), 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{listed}</Relationships>'
