"""Statements that run with every trial, or every second, straight on SQLite's driver.

At a person's pace the processor's caches are cold for each trial, and SQLAlchemy's way to the
driver then costs several times what SQLite does. SQLAlchemy still writes the SQL and converts the
values. On PostgreSQL it runs them too, as it must notice a lost connection.
"""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, cast

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

Values = Mapping[str, Any]
_Convert = Callable[[Any], Any] | None


class _Compiled(NamedTuple):
    sql: str
    slots: list[tuple[str, Any, _Convert]]  # each parameter's name, constant and conversion
    results: list[_Convert]
    has_defaults: bool  # which only SQLAlchemy can work out

    def parameters(self, values: Values) -> list[Any]:
        return [
            convert(values.get(name, constant)) if convert else values.get(name, constant)
            for name, constant, convert in self.slots
        ]


class Bare:
    def __init__(self, statement: sa.ClauseElement) -> None:
        self._statement: Any = statement
        self._compiled: dict[tuple[str, ...], _Compiled] = {}

    def rows(self, connection: sa.Connection, **values: Any) -> Sequence[Any]:
        """What a query finds. `ids` is the list for a condition `in_(bindparam("ids"))`."""
        if connection.dialect.name != "sqlite":
            return connection.execute(self._statement, values).all()
        compiled = self._compile(connection, values)
        # SQLite has no round trip to save, so one statement for one id serves any number.
        each = [values | {"ids_1": id_} for id_ in values["ids"]] if "ids" in values else [values]
        return [
            [
                convert(value) if convert else value
                for convert, value in zip(compiled.results, row, strict=True)
            ]
            for one in each
            for row in on_driver(connection, compiled.sql, compiled.parameters(one))
        ]

    def run(self, connection: sa.Connection, rows: Sequence[Values]) -> None:
        """Insert or update, once for each of `rows`, which all have the same keys."""
        compiled = connection.dialect.name == "sqlite" and self._compile(connection, rows[0])
        if not compiled or compiled.has_defaults:
            connection.execute(self._statement, rows)
            return
        for row in rows:
            on_driver(connection, compiled.sql, compiled.parameters(row))

    def _compile(self, connection: sa.Connection, values: Values) -> _Compiled:
        names, dialect = tuple(values), connection.dialect
        if names not in self._compiled:
            compiled = self._statement.compile(dialect=dialect, column_keys=names)
            state = compiled.construct_expanded_state(dict.fromkeys(names) | {"ids": [0]})
            converters = {
                name: bind.type.dialect_impl(dialect).bind_processor(dialect)
                for bind, name in compiled.bind_names.items()
            }
            self._compiled[names] = _Compiled(
                state.statement,
                [(one, state.parameters[one], converters.get(one)) for one in state.positiontup],
                [
                    column.type.dialect_impl(dialect).result_processor(dialect, None)
                    for column in self._statement.exported_columns
                ],
                bool(compiled.prefetch),
            )
        return self._compiled[names]


def driver_of(connection: sa.Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)


def on_driver(connection: sa.Connection, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
    """Run SQL on SQLite, with the errors that SQLAlchemy would raise."""
    try:
        return driver_of(connection).execute(sql, parameters).fetchall()
    except sqlite3.Error as error:
        raise DBAPIError.instance(sql, None, error, sqlite3.Error) from error
