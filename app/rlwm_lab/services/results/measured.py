"""A step's stored trials as a DataFrame.

Fetching their rows would be half of an export's time, so sessions that have ended have a packed
copy. It counts only while the session has received no further record.
"""

import json
import struct
import zlib
from collections.abc import Collection, Mapping
from typing import Any, cast

import numpy as np
import pandas as pd
from sqlalchemy import select

from rlwm_lab.domain.extent import Extent
from rlwm_lab.domain.steps import TRIAL_TABLES
from rlwm_lab.domain.steps.base import TrialTable
from rlwm_lab.services.jobs.queue import database_turns
from rlwm_lab.services.results import caches
from rlwm_lab.services.results.frames import as_column
from rlwm_lab.store.database import Database, Db
from rlwm_lab.tables import Table
from rlwm_lab.tables.sessions import Session

Cells = dict[str, np.ndarray]  # by column, as floats or texts
Received = Mapping[int, int]  # the number of records, by session id

_DTYPES = {int: "Int64", float: "float64", bool: "boolean", str: "str"}


def dtypes_of(table: TrialTable) -> dict[str, str]:
    stored = {
        one.name: _DTYPES[one.type.python_type] for one in Table.metadata.tables[table.stored].c
    }
    del stored["session_id"]
    return {name: stored[name] for name in (*table.leading, *stored)}


def measured(
    db: Db, table: TrialTable, dtypes: dict[str, str], sessions: Received, extent: Extent
) -> pd.DataFrame:
    """These columns and `session_id`, of the trials within that extent, in the order of play."""
    dtypes = {"session_id": "int64"} | dtypes
    read, layout = dtypes | {"run": "Int64", "seq": "Int64"}, _layout(table)
    packed = {
        id_: content.removeprefix(stamp)
        for (id_, _), content in caches.read(db, "trials", sessions, table.stored).items()
        if content.startswith(stamp := _stamp(sessions[id_], layout))
    }
    parts = [_fetch(db, table, read, sessions.keys() - packed.keys())]
    parts += [_unpack(content, layout) for content in packed.values()]
    cells = {name: np.concatenate([part[name] for part in parts]) for name in read}
    order = np.lexsort([cells[name] for name in ("seq", "run", "session_id")])
    order = order[_is_within(cells, extent)[order]]
    columns = {name: as_column(cells[name][order], kind) for name, kind in dtypes.items()}
    return pd.DataFrame(columns, copy=False)


def pack_ended(database: Database, study_id: int) -> None:
    """Give a present copy to each of a study's sessions that has ended."""
    ended = select(Session.id, Session.progress).filter_by(study_id=study_id)
    with database.read() as db:
        # Counted before the rows are read, so that a copy never has less than its stamp says.
        rows = db.execute(
            ended.where(Session.started_at.is_not(None), Session.ended_at.is_not(None))
        )
        sessions = {id_: sum(progress.stored) for id_, progress in rows}
    for table in TRIAL_TABLES:
        layout = _layout(table)
        stamps = {id_: _stamp(n_records, layout) for id_, n_records in sessions.items()}
        with database.read() as db:
            outdated = stamps.keys() - caches.beginning_so(db, "trials", table.stored, stamps)
        for ids in database_turns(sorted(outdated)):
            with database.read() as db:
                cells = _fetch(db, table, layout, ids)
            copies = {
                (id_, table.stored): stamps[id_] + _pack(cells, cells["session_id"] == id_)
                for id_ in ids
            }
            caches.write(database, "trials", copies)


def _is_within(cells: Cells, extent: Extent) -> np.ndarray:
    is_within = np.zeros(len(cells["seq"]), bool)
    for session_id in np.unique(cells["session_id"]):
        theirs = cells["session_id"] == session_id
        for run, last_seq in enumerate(extent.last_seqs.get(int(session_id), ()), start=1):
            is_within |= theirs & (cells["run"] == run) & (cells["seq"] <= last_seq)
    return is_within


def _layout(table: TrialTable) -> dict[str, str]:
    return {"session_id": "int64"} | dtypes_of(table)


def _stamp(n_records: int, layout: dict[str, str]) -> bytes:
    return struct.pack("<II", n_records, zlib.crc32(repr(layout).encode()))


def _fetch(db: Db, table: TrialTable, dtypes: dict[str, str], ids: Collection[int]) -> Cells:
    stored = Table.metadata.tables[table.stored].c
    chosen = select(*(stored[name] for name in dtypes)).where(stored.session_id.in_(ids))
    # SQLAlchemy's rows would double the time, and a list of the driver's add a quarter.
    fields = [(name, object if kind == "str" else float) for name, kind in dtypes.items()]
    found = db.connection().execute(chosen)
    cells = np.fromiter(cast(Any, found.cursor), fields)
    return {name: cells[name] for name in dtypes}


def _pack(cells: Cells, rows: np.ndarray) -> bytes:
    """A line of JSON with each text column's values, and all columns as floats."""
    columns, texts = {name: column[rows] for name, column in cells.items()}, {}
    for name, column in columns.items():
        if column.dtype == object:
            columns[name], values = pd.factorize(column)
            texts[name] = values.tolist()
    numbers = np.array(list(columns.values()), "<f8")
    return zlib.compress(json.dumps(texts).encode() + b"\n" + numbers.tobytes(), 1)


def _unpack(packed: bytes, layout: dict[str, str]) -> Cells:
    texts, _, numbers = zlib.decompress(packed).partition(b"\n")
    cells = dict(zip(layout, np.frombuffer(numbers, "<f8").reshape(len(layout), -1), strict=True))
    for name, values in json.loads(texts).items():
        cells[name] = np.array([*values, None], object)[cells[name].astype(int)]  # -1 is missing
    return cells
