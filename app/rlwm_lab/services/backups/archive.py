"""The backup file: a zip of `manifest.json` and a file for each table, with rows as JSON arrays.

Tables are read as the database describes them, not through our classes, so that a later release
can still load the rows into the schema that they came from.
"""

import glob
import json
import os
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import IO, Annotated, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import sqlalchemy as sa
from alembic.runtime.migration import MigrationContext
from pydantic import AfterValidator, BaseModel, ConfigDict, TypeAdapter

from rlwm.errors import InputError
from rlwm_lab.services.backups import counters, encryption
from rlwm_lab.services.erasure.discarding import delete_discarded
from rlwm_lab.store.database import Database
from rlwm_lab.store.ledger import mark_of
from rlwm_lab.store.schema import Table, now
from rlwm_lab.store.signals import WaitingSignal
from rlwm_lab.tables.jobs import Worker

Rows = list[tuple[Any, ...]]

MANIFEST = "manifest.json"
BYTES_A_LINE = 1_000_000
_OF_RUNNING_PROCESSES = (WaitingSignal.__tablename__, Worker.__tablename__)
_EXACT_JSON = ConfigDict(
    ser_json_bytes="base64", val_json_bytes="base64", ser_json_inf_nan="constants"
)


class Contents(BaseModel):
    columns: list[str]
    rows: int


class _Dated(BaseModel):
    id: int
    created_at: Annotated[datetime, AfterValidator(lambda at: at.replace(tzinfo=UTC))]


class Manifest(BaseModel):
    release: str
    revision: str  # of the schema
    made_at: datetime
    tables: dict[str, Contents]
    last_ids: dict[str, int]
    ledger: Path | None = None  # where the installation keeps it


def write(database: Database, path: Path, recipients: Sequence[str] = ()) -> None:
    """Back up one moment's state, without holding up anyone. The file appears whole or never.

    With `recipients`, it is encrypted to those age keys, and has its checksum beside it.
    """
    for left_by_a_crash in path.parent.glob(f"{glob.escape(path.name)}*.partial"):
        left_by_a_crash.unlink(missing_ok=True)
    with suppress(sa.exc.OperationalError):  # as when the backup is a rescue from a full disk
        delete_discarded(database)  # or it would hold people who are already out of reach
    handle, partial = tempfile.mkstemp(".partial", path.name, path.parent)  # for its owner only
    try:
        with os.fdopen(handle, "wb") as file:
            if recipients:
                encryption.encrypt(lambda pipe: _write_snapshot(database, pipe), file, recipients)
            else:
                _write_snapshot(database, file)
            file.flush()
            os.fsync(file.fileno())
        if recipients:
            checksum = encryption.checksum_line(Path(partial), path.name)
            encryption.checksum_file(path).write_text(checksum, encoding="utf-8")
        Path(partial).replace(path)
    except sa.exc.DBAPIError as error:
        raise InputError(f"The database cannot be read for a backup: {error.orig}") from None
    finally:
        Path(partial).unlink(missing_ok=True)


def _write_snapshot(database: Database, file: IO[bytes]) -> None:
    names = [
        name
        for name, table in Table.metadata.tables.items()
        if table.info.get("backup", True) and name not in _OF_RUNNING_PROCESSES
    ]
    with database.engine.connect() as connection, ZipFile(file, "w", ZIP_DEFLATED, True, 1) as zip_:
        if not database.is_sqlite:
            connection.execution_options(isolation_level="REPEATABLE READ")
        manifest = Manifest(
            release=version("rlwm-lab"),
            revision=str(MigrationContext.configure(connection).get_current_revision()),
            made_at=now(),
            tables={
                table.name: _write_table(connection, table, zip_)
                for table in reflect(connection, names)
            },
            last_ids=counters.last_ids(connection),
            ledger=database.ledger.resolve(),
        )
        zip_.writestr(MANIFEST, manifest.model_dump_json(indent=1))


def _write_table(connection: sa.Connection, table: sa.Table, zip_: ZipFile) -> Contents:
    contents = Contents(columns=table.columns.keys(), rows=0)
    shape = _shape(table, contents.columns)
    # In the order of their ids, a study comes before its rehearsals, which point at it.
    in_order = sa.select(table).order_by(*table.primary_key)
    with (
        connection.execute(in_order.execution_options(stream_results=True)) as result,
        zip_.open(f"{table.name}.jsonl", "w", force_zip64=True) as member,
    ):
        at_once = 1  # a row may be a trial or a picture
        while rows := result.fetchmany(at_once):
            size = member.write(shape.dump_json([tuple(row) for row in rows]) + b"\n")
            contents.rows += len(rows)
            at_once = max(1, min(2 * at_once, len(rows) * BYTES_A_LINE // size))
    return contents


def reflect(connection: sa.Connection, names: list[str]) -> list[sa.Table]:
    """These tables as they are in the database, each after those that it points at."""
    metadata = sa.MetaData()
    metadata.reflect(connection, only=names)
    return [table for table in metadata.sorted_tables if table.name in names]


def _shape(table: sa.Table, columns: list[str]) -> TypeAdapter[Rows]:
    cells = tuple(table.c[name].type.python_type | None for name in columns)
    return TypeAdapter(list[tuple[cells]], config=_EXACT_JSON)  # type: ignore[valid-type]


class Backup:
    """A backup file, open for reading."""

    def __init__(self, path: Path, zip_: ZipFile) -> None:
        self.path = path
        self._zip = zip_
        with _plain_errors(path):
            self.manifest = Manifest.model_validate_json(zip_.read(MANIFEST))

    def is_whole(self) -> bool:
        """It reads every table, and compares it with the zip's checksum."""
        with _plain_errors(self.path):
            names = {f"{table}.jsonl" for table in self.manifest.tables}
            return names <= set(self._zip.namelist()) and self._zip.testzip() is None

    def study_marks(self) -> set[str]:
        """Those of its studies, by which a ledger is known to be its installation's."""
        return self.marks("studies", purpose="research")

    def marks(self, table: str, **wanted: object) -> set[str]:
        with _plain_errors(self.path), self._zip.open(f"{table}.jsonl") as member:
            columns = self.manifest.tables[table].columns
            rows = (
                dict(zip(columns, row, strict=True)) for line in member for row in json.loads(line)
            )
            chosen = (row for row in rows if wanted.items() <= row.items())
            return {mark_of(_Dated.model_validate(row)) for row in chosen}

    def batches(self, table: sa.Table) -> Iterator[Rows]:
        """The table's rows, with their cells in the order of the manifest's columns."""
        contents, count = self.manifest.tables[table.name], 0
        with _plain_errors(self.path), self._zip.open(f"{table.name}.jsonl") as member:
            shape = _shape(table, contents.columns)
            for line in member:
                rows = shape.validate_json(line)
                count += len(rows)
                yield rows
            if count != contents.rows:
                raise EOFError


def is_backup(path: Path) -> bool:
    if encryption.is_encrypted(path):
        return is_whole(path)
    with suppress(InputError), opened(path):
        return True
    return False


def is_whole(path: Path) -> bool:
    """Whether it is still, byte for byte, what was written."""
    with suppress(InputError, FileNotFoundError, UnicodeError):
        if encryption.is_encrypted(path):
            noted = encryption.checksum_file(path).read_text(encoding="utf-8")
            return noted == encryption.checksum_line(path, path.name)
        with opened(path) as backup:
            return backup.is_whole()
    return False


@contextmanager
def opened(
    path: Path, identities: encryption.Identities = (), scratch: Path | None = None
) -> Iterator[Backup]:
    """An encrypted one is decrypted into a nameless file in the folder `scratch`."""
    with ExitStack() as stack:
        source: Path | IO[bytes] = path
        if encryption.is_encrypted(path):
            source = stack.enter_context(tempfile.TemporaryFile(dir=scratch))
            encryption.decrypt(path, source, identities)
        with _plain_errors(path):
            zip_ = stack.enter_context(ZipFile(source))
        yield Backup(path, zip_)


@contextmanager
def _plain_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, zlib.error, EOFError, KeyError, ValueError):
        raise InputError(
            f"{path.name} is damaged, or was not made by `rlwm backup`. Nothing has been changed."
        ) from None
