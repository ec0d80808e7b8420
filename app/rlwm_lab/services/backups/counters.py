"""The highest id that each table has ever given, which a restore must not give again."""

import sqlalchemy as sa

from rlwm_lab.store.schema import Table

_SQLITE = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))


def _counted() -> list[sa.Table]:
    return [
        table for table in Table.metadata.sorted_tables if table.autoincrement_column is not None
    ]


def _sequence(table: sa.Table) -> sa.Function[str]:
    assert table.autoincrement_column is not None
    return sa.func.pg_get_serial_sequence(table.name, table.autoincrement_column.name)


def last_ids(connection: sa.Connection) -> dict[str, int]:
    if connection.dialect.name == "sqlite":
        return dict(connection.execute(sa.select(_SQLITE.c.name, _SQLITE.c.seq)).all())
    return {
        table.name: connection.scalar(sa.select(sa.func.pg_sequence_last_value(_sequence(table))))
        or 0
        for table in _counted()
    }


def move_past(connection: sa.Connection, *given: dict[str, int]) -> None:
    """Make each table go on after its rows, and after all of these."""
    for table in _counted():
        present = connection.scalar(sa.select(sa.func.max(table.autoincrement_column))) or 0
        last = max(present, *(ids.get(table.name, 0) for ids in given))
        if connection.dialect.name == "sqlite":
            connection.execute(sa.delete(_SQLITE).where(_SQLITE.c.name == table.name))
            connection.execute(sa.insert(_SQLITE).values(name=table.name, seq=last))
        elif last:
            connection.execute(sa.select(sa.func.setval(_sequence(table), last)))
