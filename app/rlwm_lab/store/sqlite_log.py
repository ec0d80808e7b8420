"""SQLite's write-ahead log, and the checkpoints that copy it into the database file.

SQLite before 3.51.3 can lose a commit that restarts the log just as a checkpoint begins (the
"WAL-reset bug"), and most Pythons come with such a version. So no connection checkpoints by itself,
and ours run only while we hold the write lock, when nobody can commit. The checkpoint modes that
take that lock themselves will not do: if they cannot get it, they go on without it.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

LONGEST_LOG_BYTES = 4_000_000  # about where SQLite itself would checkpoint
BRIEF_WAIT_S = 0.05
# The log's header, and one frame with a page of the usual size.
ONE_PAGE_LOG_BYTES = 32 + 24 + 4096
PRAGMAS = (
    "synchronous = FULL",
    "fullfsync = ON",  # on macOS, a plain fsync leaves the data in the drive's cache
    "secure_delete = ON",
    "wal_autocheckpoint = 0",
    # A log that restarts is cut back to this size, so a longer file means a checkpoint is due.
    f"journal_size_limit = {LONGEST_LOG_BYTES}",
)


def protect(connection: sqlite3.Connection) -> None:
    """Every connection to the database needs this before it writes or checkpoints."""
    for pragma in PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


@contextmanager
def connected(path: Path, wait_s: float) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path, timeout=wait_s, isolation_level=None)) as connection:
        protect(connection)
        yield connection


def checkpoint(path: Path) -> bool:
    """Says whether all of the log was copied. A writer or an earlier reader can prevent that."""
    # The database may be locked or its disk full. The log has the commits, so it can wait.
    with (
        suppress(sqlite3.OperationalError),
        connected(path, BRIEF_WAIT_S) as holder,
        connected(path, BRIEF_WAIT_S) as copier,
    ):
        holder.execute("BEGIN IMMEDIATE")
        is_busy, n_pages, n_copied = copier.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        return not is_busy and n_copied == n_pages
    return False


def is_long(path: Path) -> bool:
    return _log_bytes(path) > LONGEST_LOG_BYTES


def empty(path: Path) -> bool:
    """Take all that has been committed so far out of the log's file. Says whether that worked."""
    if not checkpoint(path):
        return False
    # The first commit after a whole checkpoint restarts the log, and cuts its file to the limit
    # of its own connection. This one writes a single page, which has nobody's data.
    before = _log_bytes(path)
    with suppress(sqlite3.OperationalError), connected(path, BRIEF_WAIT_S) as connection:
        connection.execute("PRAGMA journal_size_limit = 0")
        connection.execute("PRAGMA user_version = 0")
        after = _log_bytes(path)
        # If another connection restarted the log first, the file may only have been cut in part.
        return after <= ONE_PAGE_LOG_BYTES or after < min(before, LONGEST_LOG_BYTES)
    return False


def _log_bytes(path: Path) -> int:
    try:
        return path.with_name(f"{path.name}-wal").stat().st_size
    except FileNotFoundError:
        return 0
