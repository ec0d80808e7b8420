"""Connections and transactions."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DataError, OperationalError
from sqlalchemy.orm import Session as Db

from rlwm_lab.settings import Settings
from rlwm_lab.store import ledger, signals
from rlwm_lab.store.bare import driver_of, on_driver

__all__ = ["DataError", "Database", "Db", "OperationalError", "bare_connection"]

LOCK_WAIT_S = 30
LOCK_TRY_MS = 18
# A connection that has gone silent, or a frozen process's lock, must not hold up trials for good.
POSTGRES_OPTIONS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 1000 * LOCK_WAIT_S,
    "options": f"-c lock_timeout={LOCK_WAIT_S}s",
}
SQLITE_PRAGMAS = (
    f"busy_timeout = {1000 * LOCK_WAIT_S}",
    "journal_mode = WAL",
    "synchronous = FULL",
    "fullfsync = ON",  # on macOS, a plain fsync leaves the data in the drive's cache
    "foreign_keys = ON",
    "secure_delete = ON",
)


class Database:
    """One process's way into the database. Whoever opens a transaction owns it."""

    def __init__(self, settings: Settings) -> None:
        settings.make_private()
        self.ledger = settings.ledger
        self.is_sqlite = settings.database_url is None
        self.engine = _sqlite(settings) if self.is_sqlite else _postgres(settings)
        self.url = self.engine.url.render_as_string(hide_password=False)
        # SQLite's own wait for its one write lock is a sleep and retry, which is slow and unfair.
        self._write_lock = threading.Lock()
        self._glance_lock = threading.Lock()
        self._kept: dict[bool, sa.Connection] = {}
        self.deliver_here: Callable[[list[signals.Signal]], None] | None = None

    @contextmanager
    def read(self) -> Iterator[Db]:
        # Without autoflush, an object that is changed here cannot ask for SQLite's write lock.
        with Db(self.engine, autoflush=False) as db:
            yield db

    @contextmanager
    def glance(self) -> Iterator[sa.Connection]:
        """For brief `Bare` queries alone. On SQLite they wait for no writer, and no transaction."""
        if self.is_sqlite:
            with self._glance_lock:
                yield self._keep(writes=False)
        else:
            with self.engine.connect() as connection:
                yield connection

    @contextmanager
    def write(self) -> Iterator[Db]:
        """Commits on leaving. On SQLite all others wait for it: keep it short."""
        turn = self._sqlite_turn() if self.is_sqlite else nullcontext(self.engine)
        with turn as writer, Db(writer, expire_on_commit=False) as db:
            yield db
            raised = signals.raised_in(db)
            if not self.deliver_here:
                signals.send_with_commit(db, raised)
            if db.in_transaction():
                db.commit()
            if isinstance(writer, sa.Connection):
                _commit_the_rest(writer)
        ledger.append(self.ledger, db.info.get("ledger", []))
        if self.deliver_here and raised:
            self.deliver_here(raised)

    @contextmanager
    def _sqlite_turn(self) -> Iterator[sa.Connection]:
        if not self._write_lock.acquire(timeout=LOCK_WAIT_S):
            raise OperationalError(None, None, TimeoutError("the database stays locked"))
        try:
            yield self._keep(writes=True)
        except BaseException:
            # A commit that fails can leave SQLite's transaction open, and its lock held.
            self._forget(True)
            raise
        finally:
            self._write_lock.release()

    def _keep(self, *, writes: bool) -> sa.Connection:
        """A connection that stays out of the pool, and so keeps SQLite's cache of pages."""
        if writes not in self._kept:
            self._kept[writes] = self.engine.connect().execution_options(writes=writes)
            if writes:
                on_driver(self._kept[writes], f"PRAGMA busy_timeout = {LOCK_TRY_MS}")
        return self._kept[writes]

    def _forget(self, writes: bool) -> None:
        if connection := self._kept.pop(writes, None):
            connection.invalidate()
            connection.close()

    def check(self) -> None:
        """Raises `OperationalError` if the database does not answer."""
        with self.read() as db:
            db.execute(sa.select(1))

    def close(self) -> None:
        for writes, lock in ((False, self._glance_lock), (True, self._write_lock)):
            if lock.acquire(timeout=1):  # or a background thread is still using it
                self._forget(writes)
                lock.release()
        self.engine.dispose()


def _engine(url: sa.URL, **options: Any) -> sa.Engine:
    # Parameters would carry names and tokens into error logs.
    return sa.create_engine(url, hide_parameters=True, pool_size=10, max_overflow=20, **options)


def _postgres(settings: Settings) -> sa.Engine:
    url = sa.make_url(str(settings.database_url)).set(drivername="postgresql+psycopg")
    return _engine(url, pool_pre_ping=True, connect_args=POSTGRES_OPTIONS)


def _sqlite(settings: Settings) -> sa.Engine:
    engine = _engine(sa.URL.create("sqlite", database=str(settings.sqlite_file.resolve())))

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _record: Any) -> None:
        connection.isolation_level = None
        for pragma in SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        # A transaction that reads and then writes must hold the lock from its first read.
        if connection.get_execution_options().get("writes"):
            _take_lock(connection)
        else:
            on_driver(connection, "BEGIN")

    return engine


def bare_connection(db: Db) -> sa.Connection:
    """Of a writing transaction. On SQLite the ORM begins its part only if it comes to be used."""
    if not isinstance(db.bind, sa.Connection):
        return db.connection()
    _take_lock(db.bind)
    return db.bind


def _commit_the_rest(connection: sa.Connection) -> None:
    connection.commit()
    if driver_of(connection).in_transaction:
        on_driver(connection, "COMMIT")


def _take_lock(connection: sa.Connection) -> None:
    """In short tries, as SQLite's pauses grow to 100 ms and miss the gaps between other writes."""
    give_up = time.monotonic() + LOCK_WAIT_S
    while not driver_of(connection).in_transaction:
        try:
            on_driver(connection, "BEGIN IMMEDIATE")
        except OperationalError as error:
            code = getattr(error.orig, "sqlite_errorname", "")
            if code not in ("SQLITE_BUSY", "SQLITE_BUSY_RECOVERY") or time.monotonic() > give_up:
                raise
