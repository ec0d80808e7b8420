"""DataFrames in the database. pandas' own JSON would round their numbers."""

import json

import pandas as pd

from rlwm_lab.tables.results import Row


def _plain(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype(object).where(frame.notna(), None)


def rows_of(frame: pd.DataFrame) -> list[Row]:
    return [
        {str(name): cell for name, cell in row.items()} for row in _plain(frame).to_dict("records")
    ]


def pack(frame: pd.DataFrame) -> str:
    columns = _plain(frame).to_dict("list")
    return json.dumps({name: [str(frame[name].dtype), cells] for name, cells in columns.items()})


def unpack(packed: str) -> pd.DataFrame:
    columns = json.loads(packed).items()
    return pd.DataFrame({name: pd.Series(cells, dtype=dtype) for name, (dtype, cells) in columns})
