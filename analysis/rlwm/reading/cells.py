"""A file's table, whatever its format, and its cells as labels and as numbers."""

import datetime
import math
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

from rlwm.common.words import numbers_in
from rlwm.common.writing import unguard
from rlwm.errors import InputError
from rlwm.variables.missing import MARKERS

Array = npt.NDArray[Any]

# Task software writes None where no key was pressed.
_NOTHING = MARKERS | {"none"}
_FOOTERS = ("total", "totals", "sum", "mean", "average")
_WORDINGS = {"StartDate": "Start Date", "ResponseId": "Response ID"}
_WHOLE = re.compile(r"\+?(-?\d+)(?:[.,]0*)?")


class NoTrialsError(InputError):
    """A file that holds something other than learning trials."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(f"{cause} {advice}".strip())
        self.cause = cause


def as_text(cell: object) -> str:
    """A cell of any format as a person would have typed it."""
    if isinstance(cell, str):
        return unguard(cell.strip())
    if isinstance(cell, float | np.floating):
        return "" if math.isnan(cell) else repr(float(cell)).removesuffix(".0")
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    return "" if cell is None else str(cell)


def as_label(text: str) -> str:
    """One spelling for a label: "M" is "m", "3.0" is "3", and "NaN" is empty."""
    label = unicodedata.normalize("NFKC", text).casefold().replace("−", "-")
    whole = _WHOLE.fullmatch(label)
    return "" if label in _NOTHING else whole[1] if whole else label


def quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'


@dataclass(frozen=True)
class Labels:
    """`codes` index `names`, in order of first appearance. An empty cell is -1."""

    codes: Array
    names: list[str]

    def map(self, convert: Callable[[str], object], dtype: npt.DTypeLike) -> Array:
        return np.array([convert(name) for name in [*self.names, ""]], dtype)[self.codes]


@dataclass(frozen=True, eq=False)
class Column:
    """Work on text is done once for each distinct cell, which keeps long files fast."""

    file: str
    name: str
    values: Array
    rows: Array

    def take(self, which: Array) -> "Column":
        return replace(self, values=self.values[which], rows=self.rows[which])

    @cached_property
    def texts(self) -> Labels:
        codes, distinct = pd.factorize(self.values)
        return Labels(codes, [as_text(cell) for cell in distinct.tolist()])

    def spelled(self, spell: Callable[[str], str]) -> Labels:
        names: dict[str, int] = {}
        spellings = map(spell, self.texts.names)
        codes = [names.setdefault(name, len(names)) if name else -1 for name in spellings]
        return Labels(np.array([*codes, -1])[self.texts.codes], list(names))

    @cached_property
    def labels(self) -> Labels:
        return self.spelled(as_label)

    @cached_property
    def filled(self) -> Array:
        return ~np.isnan(self.numbers) if self._is_numeric else self.labels.codes >= 0

    @property
    def _is_numeric(self) -> bool:
        return self.values.dtype.kind in "iuf"

    @cached_property
    def numbers(self) -> Array:
        """NaN where a cell is empty or holds no number."""
        if self._is_numeric:
            return self.values.astype(np.float64)
        return np.array(numbers_in([*self.texts.names, ""]))[self.texts.codes]

    @cached_property
    def is_whole(self) -> bool:
        numbers = self.numbers
        return bool(((numbers == np.floor(numbers)) & (np.abs(numbers) < 2**31)).all())

    def text(self, index: int) -> str:
        return as_text(self.values[index])

    def refuse(self, wrong: Array, problem: str | Callable[[int], str]) -> None:
        """Stop at the first wrong cell with "FILE, row N: NAME is "TEXT", but PROBLEM"."""
        if wrong.any():
            index = int(np.argmax(wrong))
            cell = quoted(self.text(index)) if self.text(index) else "empty"
            reason = problem if isinstance(problem, str) else problem(index)
            where = f"{self.file}, row {self.rows[index]}"
            raise InputError(f"{where}: {self.name} is {cell}, but {reason}")


@dataclass(frozen=True)
class Table:
    """One sheet. Rows are numbered as a spreadsheet shows them. Two columns may share a name."""

    name: str
    columns: list[Column]
    label: str = ""
    """What names the participant when no column does."""
    notes: tuple[str, ...] = ()
    separator: str = ""

    @property
    def header(self) -> list[str]:
        return [column.name for column in self.columns]


def table_of(name: str, header: list[str], cells: pd.DataFrame, first_row: int) -> Table:
    """The table of some parsed cells, less empty rows, repeats of the header and a total."""
    rows = np.arange(len(cells)) + first_row
    arrays = [values.to_numpy() for _, values in cells.items()]
    columns = [Column(name, *pair, rows) for pair in zip(header, arrays, strict=True)]
    empty, repeated = np.arange(len(rows)), np.arange(len(rows))
    for column in columns:
        if empty.size:
            empty = empty[column.take(empty).texts.map(lambda text: not text, bool)]
        if repeated.size and column.name:
            repeated = repeated[column.take(repeated).texts.map(column.name.__eq__, bool)]
    kept = np.delete(np.arange(len(rows)), np.concatenate([empty, repeated]))
    if kept.size and columns and columns[0].text(kept[-1]).casefold() in _FOOTERS:
        kept = kept[:-1]
    kept = kept[_n_further_headers([column.take(kept[:2]) for column in columns]) :]
    if len(kept) < len(rows):
        columns = [column.take(kept) for column in columns]
    return Table(name, columns)


def _n_further_headers(first_rows: list[Column]) -> int:
    """Qualtrics puts its questions' wording below the header, and its own IDs below that."""
    for row in reversed(range(len(first_rows[0].rows) if first_rows else 0)):
        cells = {column.name: column.text(row) for column in first_rows}
        if all(cell.startswith('{"ImportId"') for cell in cells.values()):
            return row + 1
        if row == 0 and any(cells.get(name) == text for name, text in _WORDINGS.items()):
            return 1
    return 0
