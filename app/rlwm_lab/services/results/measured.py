"""A step's stored trials as a DataFrame."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, cast

import numpy as np
import pandas as pd
from sqlalchemy import select

from rlwm_lab.domain.steps.base import TrialTable
from rlwm_lab.services.results.frames import as_column
from rlwm_lab.store.database import Db
from rlwm_lab.tables import Table

_DTYPES = {int: "Int64", float: "float64", bool: "boolean", str: "str"}


def dtypes_of(table: TrialTable) -> dict[str, str]:
    stored = {
        one.name: _DTYPES[one.type.python_type] for one in Table.metadata.tables[table.stored].c
    }
    del stored["session_id"]
    return {name: stored[name] for name in (*table.leading, *stored)}


def measured(
    db: Db, table: TrialTable, dtypes: dict[str, str], session_ids: Collection[int], as_of: datetime
) -> pd.DataFrame:
    """These columns and `session_id`, of the trials received by then, in the order of play."""
    dtypes = {"session_id": "int64"} | dtypes
    stored = Table.metadata.tables[table.stored].c
    chosen = select(*(stored[name] for name in dtypes)).where(
        stored.session_id.in_(session_ids), stored.received_time_ms <= as_of.timestamp() * 1000
    )
    # SQLAlchemy's rows would double the time, and a list of the driver's add a quarter.
    fields = [(name, object if kind == "str" else float) for name, kind in dtypes.items()]
    found = db.connection().execute(chosen)
    cells = np.fromiter(cast(Any, found.cursor), fields)
    order = np.lexsort([cells[name] for name in ("seq", "run", "session_id")])
    columns = {name: as_column(cells[name][order], kind) for name, kind in dtypes.items()}
    return pd.DataFrame(columns, copy=False)
