"""DataFrames in the database. pandas' own JSON would round their numbers."""

import gzip
import io
import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rlwm_lab.tables.results import Row
from rlwm_lab.tables.runs import RunTable


def _plain(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype(object).where(frame.notna(), None)


def rows_of(frame: pd.DataFrame) -> list[Row]:
    return [
        {str(name): cell for name, cell in row.items()} for row in _plain(frame).to_dict("records")
    ]


def pack(frame: pd.DataFrame) -> str:
    columns = _plain(frame).to_dict("list")
    return json.dumps({name: [str(frame[name].dtype), cells] for name, cells in columns.items()})


def as_run_table(run_id: int, name: str, frame: pd.DataFrame) -> RunTable:
    """Compressed, as a run is stored in one transaction while trials wait."""
    loose = frame.columns[frame.dtypes == "object"]
    frame = frame.assign(**{name: frame[name].convert_dtypes() for name in loose})
    content = gzip.compress(frame.to_csv(index=False).encode(), 1)
    dtypes = frame.dtypes.astype(str).to_dict()
    return RunTable(run_id=run_id, name=name, dtypes=dtypes, content=content)


def as_frame(table: RunTable) -> pd.DataFrame:
    return pd.read_csv(
        io.BytesIO(gzip.decompress(table.content)),
        dtype=defaultdict(lambda: "str", table.dtypes),
        keep_default_na=False,
        na_values=[""],
    )


def unpack_all(packed: Mapping[int, str], dtypes: Mapping[str, str]) -> pd.DataFrame:
    """Sessions' tables as one, with their `session_id`. Columns that one lacks are empty."""
    tables = {key: json.loads(text) for key, text in packed.items()}
    lengths = [len(next(iter(table.values()))[1]) for table in tables.values()]
    joined = {"session_id": as_column(np.repeat(list(tables), lengths).tolist(), "int64")}
    for name in dict.fromkeys(name for table in tables.values() for name in table):
        cells: list[Any] = []
        for table, length in zip(tables.values(), lengths, strict=True):
            cells += table[name][1] if name in table else [None] * length
        joined[name] = as_column(cells, dtypes[name])
    return pd.DataFrame(joined)


def as_column(cells: Any, dtype: str) -> Any:
    """pandas would look at each cell in Python, to see if it is missing."""
    if dtype not in ("Int64", "boolean", "float64"):
        return pd.Series(cells, dtype=dtype)
    numbers = np.array(cells, float)
    if dtype == "float64":
        return numbers
    is_missing = np.isnan(numbers)
    numbers[is_missing] = 0
    if dtype == "boolean":
        return pd.arrays.BooleanArray(numbers.astype(bool), is_missing)
    if np.abs(numbers).max(initial=0) >= 2**53:  # a seed, which a float would round
        return pd.Series(cells, dtype=dtype)
    return pd.arrays.IntegerArray(numbers.astype(np.int64), is_missing)
