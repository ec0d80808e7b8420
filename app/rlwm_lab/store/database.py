"""Connections and transactions."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DataError, OperationalError
from sqlalchemy.orm import Session as Db

from rlwm_lab.settings import Settings
from rlwm_lab.store import clock, ledger, signals
from rlwm_lab.store.sqlite import LOCK_WAIT_S, Sqlite

__all__ = ["DataError", "Database", "Db", "OperationalError"]

# A connection that has gone silent, or a frozen process's lock, must not hold up trials for good.
POSTGRES_OPTIONS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 1000 * LOCK_WAIT_S,
    "options": f"-c lock_timeout={LOCK_WAIT_S}s",
}


class Database:
    """One process's way into the database. Whoever opens a transaction owns it."""

    def __init__(self, settings: Settings) -> None:
        settings.make_private()
        self.ledger = settings.ledger
        self.is_sqlite = settings.database_url is None
        self.engine = _sqlite(settings) if self.is_sqlite else _postgres(settings)
        self.url = self.engine.url.render_as_string(hide_password=False)
        self._sqlite = Sqlite(self.engine) if self.is_sqlite else None
        self.deliver_here: Callable[[list[signals.Signal]], None] | None = None

    @contextmanager
    def read(self) -> Iterator[Db]:
        # Without autoflush, an object that is changed here cannot ask for SQLite's write lock.
        with Db(self.engine, autoflush=False) as db:
            yield db

    def glance(self) -> AbstractContextManager[sa.Connection]:
        """For brief queries alone. On SQLite they wait for no writer and for no free connection."""
        return self._sqlite.glance() if self._sqlite else self.engine.connect()

    @contextmanager
    def write(self) -> Iterator[Db]:
        """Commits on leaving. On SQLite all others wait for it: keep it short."""
        with self._sqlite.turn() if self._sqlite else Db(self.engine, expire_on_commit=False) as db:
            yield db
            raised, noted = signals.raised_in(db), db.info.get("ledger", [])
            if not self.deliver_here:
                signals.send_with_commit(db, raised)
            db.commit()
        ledger.append(self.ledger, noted)
        if self.deliver_here and raised:
            self.deliver_here(raised)

    def check(self) -> None:
        """Raises `OperationalError` if the database does not answer."""
        with self.read() as db:
            db.execute(sa.select(1))

    def close(self) -> None:
        if self._sqlite:
            self._sqlite.close()
        self.engine.dispose()


def _engine(url: sa.URL, **options: Any) -> sa.Engine:
    # Parameters would carry names and tokens into error logs.
    return sa.create_engine(url, hide_parameters=True, pool_size=10, max_overflow=20, **options)


def _postgres(settings: Settings) -> sa.Engine:
    url = sa.make_url(str(settings.database_url)).set(drivername="postgresql+psycopg")
    engine = _engine(url, pool_pre_ping=True, connect_args=POSTGRES_OPTIONS)
    clock.follow(engine)
    return engine


def _sqlite(settings: Settings) -> sa.Engine:
    return _engine(sa.URL.create("sqlite", database=str(settings.sqlite_file.resolve())))
