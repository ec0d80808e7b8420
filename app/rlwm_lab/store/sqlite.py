"""SQLite's engine, its one write lock, and the two connections that a process keeps."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session as Db

from rlwm_lab.store import sqlite_log

LOCK_WAIT_S = 30
LOCK_TRY_MS = 18
# While a backup is reading, the log stays long, and a checkpoint after each commit would be futile.
CHECKPOINTS_APART_S = 0.25
PRAGMAS = (f"busy_timeout = {1000 * LOCK_WAIT_S}", "journal_mode = WAL", "foreign_keys = ON")


class Sqlite:
    """Its connections stay out of the pool, and so keep SQLite's cache of pages."""

    def __init__(self, engine: sa.Engine) -> None:
        sa.event.listen(engine, "connect", _configure)
        sa.event.listen(engine, "begin", _begin)
        self._engine = engine
        self._path = Path(str(engine.url.database))
        self._next_checkpoint = 0.0
        # SQLite's own wait for its one write lock is a sleep and retry, which is slow and unfair.
        self._write_lock = threading.Lock()
        self._glance_lock = threading.Lock()
        self._writer: tuple[sa.Connection, Db] | None = None
        self._glancer: sa.Connection | None = None

    @contextmanager
    def glance(self) -> Iterator[sa.Connection]:
        with self._glance_lock:
            if self._glancer is None:
                self._glancer = self._engine.connect().execution_options(glances=True)
            yield self._glancer

    @contextmanager
    def turn(self) -> Iterator[Db]:
        """This process's one writing session, which the caller commits."""
        if not self._write_lock.acquire(timeout=LOCK_WAIT_S):
            raise OperationalError(None, None, TimeoutError("the database stays locked"))
        try:
            _, db = self._writer = self._writer or self._new_writer()
            yield db
            db.info.clear()
            if db.identity_map:
                db.close()
            self._checkpoint_if_due()
        except BaseException:
            # A commit that fails can leave SQLite's transaction open, and its lock held.
            self._drop_writer()
            raise
        finally:
            self._write_lock.release()

    def close(self) -> None:
        # A background thread may still be using either.
        if self._glance_lock.acquire(timeout=1):
            if connection := self._glancer:
                self._glancer = None
                connection.close()
            self._glance_lock.release()
        if self._write_lock.acquire(timeout=1):
            self._drop_writer()
            self._write_lock.release()

    def _checkpoint_if_due(self) -> None:
        if time.monotonic() >= self._next_checkpoint and sqlite_log.is_long(self._path):
            sqlite_log.checkpoint(self._path)
            self._next_checkpoint = time.monotonic() + CHECKPOINTS_APART_S

    def _new_writer(self) -> tuple[sa.Connection, Db]:
        connection = self._engine.connect().execution_options(writes=True)
        connection.connection.cursor().execute(f"PRAGMA busy_timeout = {LOCK_TRY_MS}")
        return connection, Db(connection, expire_on_commit=False)

    def _drop_writer(self) -> None:
        if self._writer:
            (connection, db), self._writer = self._writer, None
            try:
                db.close()
            finally:
                connection.invalidate()
                connection.close()


@sa.event.listens_for(sa.Engine, "connect")
def _protect(connection: Any, _record: Any) -> None:
    """Every engine of the process is covered, because the job queue makes its own."""
    if isinstance(connection, sqlite3.Connection):
        sqlite_log.protect(connection)


def _configure(connection: Any, _record: Any) -> None:
    connection.isolation_level = None
    for pragma in PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: sa.Connection) -> None:
    # A transaction that reads and then writes must hold the lock from its first read.
    options = connection.get_execution_options()
    if options.get("writes"):
        _take_lock(connection)
    elif not options.get("glances"):  # each of their queries sees what is committed by then
        connection.exec_driver_sql("BEGIN")


def _take_lock(connection: sa.Connection) -> None:
    """In short tries, as SQLite's pauses grow to 100 ms and miss the gaps between other writes."""
    give_up = time.monotonic() + LOCK_WAIT_S
    while time.monotonic() < give_up:
        # Past SQLAlchemy, whose errors keep the callers' frames alive until garbage is collected.
        # A result that one of them left unread would then hold this connection at an old state.
        try:
            connection.connection.cursor().execute("BEGIN IMMEDIATE")
            return
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorname", "") not in (
                "SQLITE_BUSY",
                "SQLITE_BUSY_RECOVERY",
            ):
                break
    connection.exec_driver_sql("BEGIN IMMEDIATE")  # raises the error that callers expect
