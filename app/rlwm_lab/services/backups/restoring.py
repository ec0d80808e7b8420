"""Replaces a database's contents with a backup's, in one transaction."""

import io
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import filelock
import psycopg
import sqlalchemy as sa
from alembic import command
from alembic.script import ScriptDirectory
from psycopg import sql

from rlwm.errors import InputError
from rlwm_lab.services.accounts import audit, second_factor
from rlwm_lab.services.alerts import safety
from rlwm_lab.services.backups import counters, encryption, folder, offsite
from rlwm_lab.services.backups.archive import Backup, Rows, reflect, write
from rlwm_lab.services.backups.later_changes import LaterChanges, catch_up
from rlwm_lab.services.erasure import scrubbing
from rlwm_lab.services.jobs import queue
from rlwm_lab.services.mail import outbox
from rlwm_lab.services.retention import rules as retention
from rlwm_lab.settings import LEDGER, Settings
from rlwm_lab.store import ledger, migrate
from rlwm_lab.store.database import Database
from rlwm_lab.store.schema import Table
from rlwm_lab.store.signals import CHANNEL
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.studies import Study

STILL_RUNNING = "A server is running on this installation. Stop it, and then restore."


@contextmanager
def server_stopped(database: Database, settings: Settings) -> Iterator[None]:
    """A server would go on acknowledging trials that the restore is about to replace."""
    if not database.is_sqlite:
        listening = sa.text(
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND query = :query"
        )
        with database.read() as db:
            if db.scalar(listening, {"query": f"LISTEN {CHANNEL}"}):
                raise InputError(STILL_RUNNING)
    try:
        lock = filelock.FileLock(settings.data / "web.lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(STILL_RUNNING) from None
    with lock:
        yield


def check_release(database: Database, backup: Backup) -> None:
    with database.read() as db:
        scripts = ScriptDirectory.from_config(migrate.alembic_config(db.connection()))
    if backup.manifest.revision not in {revision.revision for revision in scripts.walk_revisions()}:
        raise InputError(
            f"{backup.path.name} was made by a newer release of RLWM Lab "
            f"({backup.manifest.release}). Install that release or a later one."
        )


def ledger_lines(
    settings: Settings, backup: Backup, named: Iterable[Path], identities: encryption.Identities
) -> list[ledger.Line]:
    """From every ledger within reach: ours, those beside the backup, and that of its own lab."""
    paths = {settings.ledger, backup.path.with_name(LEDGER), backup.manifest.ledger, *named}
    if identities:
        paths.update(backup.path.parent.glob(offsite.LEDGER_COPIES))
    return ledger.merged(_lines_in(path, identities) for path in paths if path)


def _lines_in(path: Path, identities: encryption.Identities) -> list[ledger.Line]:
    if not (path.is_file() and encryption.is_encrypted(path)):
        return ledger.read(path)
    encryption.decrypt(path, decrypted := io.BytesIO(), identities)
    return ledger.parse(decrypted.getvalue())


def require_safety_answers_kept(database: Database, backup: Backup) -> None:
    """An open one outlasts a restore, but only if the backup has its session."""
    known = backup.marks("sessions")
    with database.read() as db:
        for answer in safety.open_answers(db):
            if ledger.mark_of(answer.session) not in known:
                raise InputError(
                    f"{answer.session.participant} of {answer.session.study.name} has an open "
                    "safety answer, and is not in this backup. Nothing has been changed. Start the "
                    "server, record the follow-up under Safety answers, and then restore."
                )


def knows_of(lines: list[ledger.Line], backup: Backup) -> bool:
    """Whether these lines tell what has happened in each of the backup's studies."""
    return backup.study_marks() <= {line.value.get("study_mark", line.mark) for line in lines}


@contextmanager
def retiring_sqlite(
    settings: Settings, database: Database, backup: Backup
) -> Iterator[Path | None]:
    """After a move to PostgreSQL, no erasure would reach the file. Gives its last backup."""
    if settings.database_url is None or not settings.sqlite_file.exists():
        yield None
        return
    kept = None
    with closing(migrate.open_database(settings.model_copy(update={"database_url": None}))) as old:
        with old.read() as db:
            is_the_same_lab = backup.study_marks() & set(
                map(ledger.mark_of, db.scalars(sa.select(Study)))
            )
            keys = second_factor.keys(db)
        if is_the_same_lab:
            catch_up(old, settings.ledger)
            write(old, kept := folder.new_path(settings), settings.backup_recipients)
    yield kept
    with database.write() as db:
        second_factor.restore_keys(db, keys)
    for path in settings.data.glob("rlwm.db*") if kept else ():
        path.unlink()


def is_in_use(database: Database) -> bool:
    with database.read() as db:
        return bool(db.scalar(sa.select(sa.exists(Study.id) | sa.exists(Staff.id))))


def restore(database: Database, backup: Backup, lines: list[ledger.Line]) -> int:
    """Returns how many later erasures were applied again."""
    manifest = backup.manifest
    queue.create_tables(database)
    try:
        with database.write() as db:
            since = LaterChanges.read(db, manifest, lines)
            _replace_tables(db.connection(), backup)
            counters.move_past(db.connection(), manifest.last_ids, since.last_ids)
            queue.renew_pending(db)
            erased = since.apply(db)
            outbox.skip_after_restore(db)
            retention.warn_anew(db)
            audit.record(db, None, "restore", f"backup of {manifest.made_at:%Y-%m-%d %H:%M} UTC")
    except (sa.exc.DBAPIError, psycopg.Error) as error:
        reason = str(getattr(error, "orig", error)).splitlines()[0]
        raise InputError(f"The restore failed, and nothing has been changed: {reason}") from None
    scrubbing.scrub(database)
    return erased


def _replace_tables(connection: sa.Connection, backup: Backup) -> None:
    """Build the schema that the backup had, fill it, and migrate it as any old database."""
    config = migrate.alembic_config(connection)
    Table.metadata.drop_all(connection)
    command.stamp(config, "base")
    command.upgrade(config, backup.manifest.revision)
    load = _insert if connection.dialect.name == "sqlite" else _copy
    for table in reflect(connection, list(backup.manifest.tables)):
        load(connection, table, backup.manifest.tables[table.name].columns, backup.batches(table))
    command.upgrade(config, "head")


def _insert(
    connection: sa.Connection, table: sa.Table, columns: list[str], batches: Iterable[Rows]
) -> None:
    has_times = any(isinstance(column.type, sa.DateTime) for column in table.c)
    plain = str(sa.table(table.name, *map(sa.column, columns)).insert().compile(connection))
    for rows in batches:
        if has_times:
            connection.execute(table.insert(), [dict(zip(columns, x, strict=True)) for x in rows])
        else:  # nothing to convert, and so the trials go in much faster
            connection.exec_driver_sql(plain, rows)


def _copy(
    connection: sa.Connection, table: sa.Table, columns: list[str], batches: Iterable[Rows]
) -> None:
    names = sql.SQL(", ").join(map(sql.Identifier, columns))
    statement = sql.SQL("COPY {} ({}) FROM STDIN").format(sql.Identifier(table.name), names)
    driver: Any = connection.connection.driver_connection
    with driver.cursor() as cursor, cursor.copy(statement) as copy:
        for rows in batches:
            for row in rows:
                # SQLite stores a NUL in a text, and PostgreSQL cannot.
                copy.write_row([x.replace("\0", "\ufffd") if type(x) is str else x for x in row])
