"""The base of all tables, and column types that behave alike on SQLite and PostgreSQL."""

from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy.orm import DeclarativeBase, mapped_column

from rlwm_lab.store import clock


def now() -> datetime:
    """The installation's time, on which all of its processes agree."""
    return datetime.fromtimestamp(clock.seconds(), UTC)


class UtcTime(sa.TypeDecorator[datetime]):
    """A moment in time. SQLite drops time zones, so both databases are given plain UTC."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Document(sa.TypeDecorator[Any]):
    """A value of any type that pydantic knows, stored as JSON text.

    Changes in place go unnoticed: assign a new value, or call `flag_modified`.
    """

    impl = sa.Text
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape
        self._adapter: TypeAdapter[Any] = TypeAdapter(shape)

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        return None if value is None else self._adapter.dump_json(value).decode()

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else self._adapter.validate_json(value)


class Table(DeclarativeBase):
    metadata = sa.MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {datetime: UtcTime, str: sa.Text, float: sa.Double}


# SQLite would otherwise give an erased row's id to the next row, and with it whatever is
# still on its way to the erased one.
NEVER_REUSE_IDS = {"sqlite_autoincrement": True}
# For what can be made again, and for credentials, which a restore must not bring back once ended.
NOT_BACKED_UP = {"info": {"backup": False}}
Id = Annotated[int, mapped_column(primary_key=True)]
CreatedAt = Annotated[datetime, mapped_column(default=now)]


def belongs_to(table: str, **options: Any) -> Any:
    """A column that points at a row of `table`, and whose row is deleted with that one."""
    options.setdefault("index", not options.get("primary_key"))
    return mapped_column(sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)
