"""SQLite checkpoints only where we say, and waits for the disk on every connection."""

import sqlite3
from contextlib import closing

import sqlalchemy as sa

from rlwm_lab.store import sqlite, sqlite_log
from tests.support.offline import migrated


def test_a_connection_that_a_library_opens_is_protected_too(new_lab):
    lab = migrated(new_lab())
    engine = sa.create_engine(f"sqlite:///{lab.settings.sqlite_file}")  # as DBOS does
    with engine.connect() as connection:
        names = ("fullfsync", "synchronous", "wal_autocheckpoint")
        found = [connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in names]
    engine.dispose()
    assert found == [1, 2, 0]


def test_no_checkpoint_runs_while_anyone_could_commit(new_lab):
    path = migrated(new_lab()).settings.sqlite_file
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("CREATE TABLE filler AS SELECT zeroblob(100000)")
        size = path.stat().st_size
        writer.execute("BEGIN IMMEDIATE")
        assert not sqlite_log.checkpoint(path)
        assert path.stat().st_size == size
        writer.execute("COMMIT")
        assert sqlite_log.checkpoint(path)
        assert path.stat().st_size > size


def test_the_log_stays_short(new_lab, monkeypatch):
    monkeypatch.setattr(sqlite, "CHECKPOINTS_APART_S", 0)
    lab = migrated(new_lab())
    log, sizes = lab.settings.sqlite_file.with_suffix(".db-wal"), []
    for number in range(30):
        with lab.database.write() as db:
            db.execute(sa.text(f"CREATE TABLE filler{number} AS SELECT zeroblob(1000000)"))
        sizes.append(log.stat().st_size)
    assert max(sizes) < 2 * sqlite_log.LONGEST_LOG_BYTES
