"""Clears what the database's files still hold of erased rows.

PostgreSQL keeps deleted rows until it rewrites their tables. SQLite's
`secure_delete` overwrites the rows themselves, but only in the write-ahead log until that is
written back, and not the stale copies that moving rows between pages has left. VACUUM takes those.
"""

import time
from datetime import timedelta
from pathlib import Path

from sqlalchemy import select, text, update
from sqlalchemy.exc import OperationalError

from rlwm_lab.services.erasure.discarding import delete_discarded
from rlwm_lab.store import sqlite_log
from rlwm_lab.store.database import Database
from rlwm_lab.store.schema import Table, now
from rlwm_lab.store.sqlite import LOCK_WAIT_S
from rlwm_lab.tables.erasure import Erasure
from rlwm_lab.tables.presence import Presence

# VACUUM keeps trials waiting, so for a larger file it waits until nobody is taking part.
QUICK_BYTES = 20_000_000
LONGEST_WAIT = timedelta(hours=24)
SETTLING_S = 0.2
_PENDING = select(Erasure.mark, Erasure.erased_at).filter_by(scrubbed=False)
_OLDER_TRANSACTION = text(
    "SELECT 1 FROM pg_stat_activity WHERE age(backend_xid) > age(CAST(:id AS xid)) "
    "OR datname = current_database() AND age(backend_xmin) > age(CAST(:id AS xid))"
)


def scrub(database: Database, overwritten: set[str] | None = None) -> None:
    """Do what is pending, as far as the moment allows.

    A caller who repeats this keeps `overwritten`: the erasures that only await the rewrite.
    """
    overwritten = set() if overwritten is None else overwritten
    with database.glance() as connection:
        pending = dict(connection.execute(_PENDING).all())
    delete_discarded(database)  # after the look, or a later erasure's rows could be left
    if not pending:
        return
    with database.read() as db:
        is_quiet = db.scalar(select(Presence.session_id).filter_by(online=True).limit(1)) is None
    may_be_slow = is_quiet or min(pending.values()) < now() - LONGEST_WAIT
    # Trials wait while the log is emptied, so that is done once, and not on every look.
    if database.is_sqlite and not pending.keys() <= overwritten:
        if not sqlite_log.empty(_file_of(database)):
            return
        overwritten.update(pending)
    clear = _clear_sqlite if database.is_sqlite else _clear_postgres
    if clear(database, may_be_slow):
        with database.write() as db:
            db.execute(update(Erasure).where(Erasure.mark.in_(pending)).values(scrubbed=True))


def _clear_postgres(database: Database, may_be_slow: bool) -> bool:
    with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        size = connection.scalar(text("SELECT pg_database_size(current_database())"))
        if not (may_be_slow or size < QUICK_BYTES):
            return False
        # A rewrite keeps the rows that an older transaction, such as a backup, can still see.
        present = {"id": connection.scalar(text("SELECT pg_current_xact_id()::xid::text"))}
        time.sleep(SETTLING_S)
        if connection.scalar(_OLDER_TRANSACTION, present):
            return False
        try:
            # Trials queue behind a rewrite that waits for its lock, so it does not wait long.
            connection.execute(text("SET lock_timeout = '200ms'"))
            for table in Table.metadata.sorted_tables:
                connection.execute(text(f'VACUUM (FULL, ANALYZE) "{table.name}"'))
        except OperationalError:
            return False
        finally:
            connection.invalidate()
    return True


def _clear_sqlite(database: Database, may_be_slow: bool) -> bool:
    """Write the file anew from its live rows. False if a reader still holds the old pages."""
    path = _file_of(database)
    if not ((may_be_slow or path.stat().st_size < QUICK_BYTES) and sqlite_log.empty(path)):
        return False
    with sqlite_log.connected(path, LOCK_WAIT_S) as connection:
        connection.execute("VACUUM")
    return any(sqlite_log.empty(path) for _ in range(10))


def _file_of(database: Database) -> Path:
    return Path(str(database.engine.url.database))
