"""What an export is made from, and what every format shares."""

import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from rlwm.common.writing import Chunks, Files, csv_bytes, pieces
from rlwm.exports.codebook import Variable, describe, row_meaning, unit_of, variables
from rlwm.variables import Variable as Declaration


@dataclass(frozen=True)
class Dataset:
    """A study's tables. Each is read once, in turn, so generators of pieces keep memory flat."""

    name: str
    data: Mapping[str, Chunks]
    """What was recorded: `trials`, and any of `go_no_go`, `sessions`, `events`, `late_records`.

    In the first two, a participant's rows must follow each other.
    """
    results: Mapping[str, Chunks] = field(default_factory=dict)
    """The tables of `Analysis.tables()`."""
    documents: Mapping[str, bytes] = field(default_factory=dict)
    """Other files by name, such as `settings.toml` and `report.html`. A workbook has the former."""
    descriptions: Mapping[str, str] = field(default_factory=dict)
    """The meaning of the study's own columns, such as its questions, by COLUMN or TABLE.COLUMN."""
    authors: Sequence[str] = ()
    variables: Sequence[Declaration] = ()
    """What its covariates mean."""

    @property
    def summary(self) -> str:
        return (
            f"Trial-level data of the study {self.name}, in which people did the reinforcement "
            "learning and working memory (RLWM) task. Exported by RLWM Lab."
        )


class Codebook:
    """The descriptions of the columns that an export has really written."""

    def __init__(self, dataset: Dataset) -> None:
        self._descriptions = dataset.descriptions
        self._declared = {variable.name: variable for variable in dataset.variables}
        self.tables: dict[str, list[Variable]] = {}

    def note(self, name: str, table: Chunks) -> Iterator[pd.DataFrame]:
        """Record a table's columns, and give its pieces. There is always at least one."""
        rest = pieces(table)
        first = next(rest, None)
        if first is None:
            first = pd.DataFrame(columns=[variable.column for variable in variables(name)])
        self.tables[name] = [self._variable(name, str(column)) for column in first.columns]
        return itertools.chain([first], (piece[first.columns] for piece in rest))

    def _variable(self, table: str, column: str) -> Variable:
        own = self._descriptions.get(f"{table}.{column}") or self._descriptions.get(column)
        known = None if own else describe(table, column)
        declared = self._declared.get(column)
        if declared and table in ("sessions", "summary"):
            meaning = known.description if known else own or declared.label or column
            description = f"{meaning.removesuffix('.')}. It is {declared.in_words()}."
            kind = "number" if declared.kind == "number" else "text"
            return Variable(column, known.type if known else kind, declared.unit, description)
        return known or Variable(column, "", unit_of(column), own or "A column of the study's own.")

    def csv_files(self, tables: Mapping[str, Chunks], folder: str = "") -> Files:
        for name, table in tables.items():
            yield f"{folder}{name}.csv", csv_bytes(self.note(name, table))

    def frame(self) -> pd.DataFrame:
        rows = [
            (table, *variable, row_meaning(table))
            for table, described in self.tables.items()
            for variable in described
        ]
        return pd.DataFrame(rows, columns=["table", *Variable._fields, "one_row_is"])


def documents(dataset: Dataset, folder: str = "") -> Files:
    for name, content in dataset.documents.items():
        yield f"{folder}{name}", [content]


def json_bytes(value: object) -> list[bytes]:
    return [json.dumps(value, indent=2, ensure_ascii=False).encode("utf-8"), b"\n"]
