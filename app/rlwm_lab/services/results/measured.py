"""A step's stored trials as a DataFrame."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from sqlalchemy import select

from rlwm_lab.domain.extent import Extent
from rlwm_lab.domain.steps.base import TrialTable
from rlwm_lab.services.results.frames import as_column
from rlwm_lab.store.database import Db
from rlwm_lab.tables import Table

_DTYPES = {int: "Int64", float: "float64", bool: "boolean", str: "str"}


def dtypes_of(table: TrialTable) -> dict[str, str]:
    stored = {
        column.name: _DTYPES[column.type.python_type]
        for column in Table.metadata.tables[table.stored].c
    }
    del stored["session_id"]
    return {name: stored[name] for name in (*table.leading, *stored)}


def measured(
    db: Db, table: TrialTable, dtypes: dict[str, str], session_ids: Collection[int], extent: Extent
) -> pd.DataFrame:
    """These columns and `session_id`, of the trials within that extent, in the order of play."""
    dtypes = {"session_id": "int64"} | dtypes
    read = dtypes | {"run": "Int64", "seq": "Int64"}
    stored = Table.metadata.tables[table.stored].c
    chosen = select(*(stored[name] for name in read)).where(stored.session_id.in_(session_ids))
    fields = [(name, object if kind == "str" else float) for name, kind in read.items()]
    cells = np.fromiter(map(tuple, db.connection().execute(chosen).all()), fields)
    order = np.lexsort([cells[name] for name in ("seq", "run", "session_id")])
    order = order[_is_within(cells, extent)[order]]
    columns = {name: as_column(cells[name][order], kind) for name, kind in dtypes.items()}
    return pd.DataFrame(columns, copy=False)


def _is_within(cells: np.ndarray, extent: Extent) -> np.ndarray:
    is_within = np.zeros(len(cells), bool)
    session_ids, runs, seqs = (cells[name].copy() for name in ("session_id", "run", "seq"))
    for session_id in np.unique(session_ids):
        theirs = session_ids == session_id
        for run, last_seq in enumerate(extent.last_seqs.get(int(session_id), ()), start=1):
            is_within |= theirs & (runs == run) & (seqs <= last_seq)
    return is_within
