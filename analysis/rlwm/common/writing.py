"""Writing results: no cell can become a spreadsheet formula, and no file is left half done."""

import itertools
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rlwm.errors import InputError

UNFINISHED = ".rlwm-unfinished"
# Text that is already guarded gets one more apostrophe, so that taking one off is always right.
_RISKY = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_ROWS_AT_ONCE = 20_000

Chunks = pd.DataFrame | Iterable[pd.DataFrame]
"""A table, whole or as consecutive pieces with the same columns."""
Files = Iterable[tuple[str, Iterable[bytes]]]
"""Each file's path and content. Read a file's content to its end before taking the next file."""


def guard(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run."""
    return f"'{cell}" if isinstance(cell, str) and _RISKY.match(cell) else cell


def unguard(cell: str) -> str:
    """The inverse of `guard`."""
    return cell[1:] if cell.startswith("'") and _RISKY.match(cell, 1) else cell


def pieces(table: Chunks) -> Iterator[pd.DataFrame]:
    """The table in pieces of a bounded size. An empty table is one empty piece."""
    for frame in [table] if isinstance(table, pd.DataFrame) else table:
        for start in range(0, max(len(frame), 1), _ROWS_AT_ONCE):
            yield frame.iloc[start : start + _ROWS_AT_ONCE]


def _as_csv(frame: pd.DataFrame, *, header: bool, separator: str, missing: str) -> bytes:
    """Each distinct value of a column is formatted once, where `to_csv` formats every cell."""
    needs_quotes = re.compile(f'[{re.escape(separator)}"\r\n]').search

    def field(text: str | None) -> str:
        if text is None:
            return missing
        # Where a missing cell has a mark of its own, an empty text is written as "".
        is_quoted = needs_quotes(text) if text else missing
        return '"' + text.replace('"', '""') + '"' if is_quoted else text

    columns = []
    for _, cells in frame.items():
        is_mixed = cells.dtype == object  # where 1 and True would count as one value
        codes, distinct = pd.factorize(cells.map(_text) if is_mixed else cells)
        if cells.dtype.kind in "iuf":
            numbers = np.asarray(distinct)  # as a Python float, a float32 would gain digits
            fields = list(map(str, numbers if numbers.dtype == np.float32 else numbers.tolist()))
        else:
            fields = [field(cell if is_mixed else _text(cell)) for cell in distinct]
        # A missing cell's code is -1, which picks the last.
        columns.append(np.array([*fields, missing], object)[codes].tolist())
    heading = [[field(str(guard(name))) for name in frame]] if header else []
    lines = map(separator.join, itertools.chain(heading, zip(*columns, strict=True)))
    return "\n".join([*lines, ""]).encode()


def _text(cell: Any) -> str | None:
    if pd.api.types.is_bool(cell):  # base R reads True and False as text
        return "TRUE" if cell else "FALSE"
    return None if pd.isna(cell) is True else str(guard(cell))


def csv_bytes(table: Chunks, *, separator: str = ",", missing: str = "") -> Iterator[bytes]:
    """The table as UTF-8 CSV, a piece at a time, with every digit of its numbers."""
    columns = None
    for piece in pieces(table):
        first = columns is None
        columns = piece.columns if columns is None else columns
        yield _as_csv(piece[columns], header=first, separator=separator, missing=missing)


def csv_files(tables: Mapping[str, Chunks]) -> Files:
    return ((f"{name}.csv", csv_bytes(table)) for name, table in tables.items())


def write_csv(table: Chunks, path: str | Path) -> None:
    """Write a table, without its index. An earlier file is replaced only by a complete one."""
    write_files(Path(path).parent, [(Path(path).name, csv_bytes(table))])


def write_files(folder: str | Path, files: Files, earlier: Iterable[Path] = ()) -> list[Path]:
    """Put one run's files in place of the last run's, once all are whole, and list them.

    `earlier` are files of the last run, which go even if this run has none of their name. Any
    other file in the way must look like the one that replaces it, or nothing is written.
    """
    folder, earlier = Path(folder), set(earlier)
    staging = folder / UNFINISHED
    shutil.rmtree(staging, ignore_errors=True)  # that of a run that was killed
    staged: dict[Path, Path] = {}
    try:
        for name, content in files:
            new, target = staging / name, folder / name
            new.parent.mkdir(parents=True, exist_ok=True)
            with new.open("wb") as file:
                file.writelines(content)
            if target not in earlier and _differs(target, _mark(new)):
                raise InputError(
                    f"{target} was not written by this command, so nothing has been changed. "
                    "Move it away, or write somewhere else."
                )
            staged[target] = new
        for stale in earlier.difference(staged):
            stale.unlink(missing_ok=True)
        for target, new in staged.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            new.replace(target)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return list(staged)


def earlier_tables(folder: str | Path, tables: Mapping[str, Sequence[str]]) -> list[Path]:
    """The files that match a pattern and begin with its columns, so that they must be ours."""
    return [
        path
        for pattern, columns in tables.items()
        for path in Path(folder).glob(pattern)
        if not _differs(path, list(columns)[:2])
    ]


def _differs(path: Path, mark: object) -> bool:
    return path.exists() and path.stat().st_size > 0 and _mark(path) != mark


def _mark(path: Path) -> object:
    """What the files that one command writes under one name have in common."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        if path.suffix == ".html":
            return "RLWM Lab" in file.read()
        if path.suffix in (".csv", ".tsv"):
            return re.split("[,\t]", file.readline(10_000).strip().replace('"', ""))[:2]
    return None
