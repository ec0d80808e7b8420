"""Brings a database to this release's schema."""

import sqlite3
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, TypeDecorator, exc, func, select, text

from rlwm.errors import InputError
from rlwm_lab.settings import Settings
from rlwm_lab.store.database import Database
from rlwm_lab.store.schema import Table

MIGRATION_LOCK = 0x524C574D
_RIGHTS = text(
    "SELECT quote_ident(current_user), quote_ident(current_database()), "
    "has_database_privilege(current_database(), 'CREATE') OR to_regnamespace('dbos') IS NOT NULL"
)


def _is_ours(name: str | None, kind: str, _parents: object) -> bool:
    """On SQLite, the job queue's own tables stand among ours."""
    return kind != "table" or name in Table.metadata.tables


def _plain_type(kind: str, item: object, _context: object) -> str | bool:
    """A migration names the stored type, so that it does not change when our classes do."""
    return kind == "type" and isinstance(item, TypeDecorator) and f"sa.{item.impl!r}"


COMPARISON: dict[str, Any] = {"include_name": _is_ours, "render_item": _plain_type}


def open_database(settings: Settings) -> Database:
    """The installation's database, created or migrated if need be."""
    database = Database(settings)
    try:
        _check_fitness(database)
        migrate(database)
    except exc.DatabaseError as error:
        database.close()
        raise InputError(f"The database cannot be opened: {error.orig}") from None
    return database


def _check_fitness(database: Database) -> None:
    if database.is_sqlite:
        if sqlite3.sqlite_version_info < (3, 35):  # for RETURNING, in the job queue too
            raise InputError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and 3.35 is needed. Use a "
                "Python from uv or conda, which bring their own, or PostgreSQL (RLWM_DATABASE_URL)."
            )
        return
    with database.read() as db:
        role, name, may_create = db.execute(_RIGHTS).one()
    if not may_create:
        database.close()
        raise InputError(
            "The job queue needs a schema of its own, which this role may not create. "
            f"As a PostgreSQL administrator, run: GRANT CREATE ON DATABASE {name} TO {role};"
        )


def migrate(database: Database) -> None:
    with database.write() as db:
        if not database.is_sqlite:
            # Several web processes and workers may start at the same moment.
            db.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        config = alembic_config(db.connection())
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        found = MigrationContext.configure(db.connection()).get_current_revision()
        if found is not None and found not in known:
            raise InputError(
                f"This database was written by a newer release of RLWM Lab (schema {found}), "
                "and has been left as it is. Install that release or a later one."
            )
        command.upgrade(config, "head")


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "rlwm_migrations:.")
    return config
