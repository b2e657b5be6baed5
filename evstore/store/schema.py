"""The tables of a store, which follow from the events' fields."""

from collections.abc import Sequence
from functools import cache
from inspect import cleandoc

import duckdb

from evstore.events import KINDS, Event
from evstore.events.base import Column, Small, columns, table_name
from evstore.store import format_1

FORMAT = 2


class Seal(Event, frozen=True, kw_only=True):
    """No event itself: the two hash chains after a batch of events, whose last one has this `seq`."""

    occasion: str
    round: Small
    seal: str
    digest: str


TABLES: tuple[type[Event], ...] = (*KINDS, Seal)
Lacking = dict[type[Event], list[Column]]
"""For each table that a store has only in part or not at all, the columns that it lacks."""


@cache
def layout(kind: type[Event]) -> list[tuple[str, str]]:
    """The names and types of a table's columns."""
    return [("run", "VARCHAR"), ("seq", "BIGINT"), *((c.name, c.sql_type) for c in columns(kind))]


def missing(kind: type[Event], held: Sequence[tuple[str, str]]) -> list[Column] | None:
    """The columns that were added after a store's table was made. None if that is no table of ours."""
    names = {name for name, _ in held}
    first = format_1.COLUMNS.get(table_name(kind))
    needed = {"run", "seq", *(first or ())} if held or first else set()
    if not needed <= names or list(held) != layout(kind)[: len(held)]:
        return None
    return [column for column in columns(kind) if column.name not in names]


def create_tables(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute(f"create table evstore_format as select {FORMAT} as version")
    for kind in TABLES:
        _create_table(connection, kind)


def migrate(connection: duckdb.DuckDBPyConnection, lacking: Lacking) -> None:
    """Bring a store to today's format. Formats only ever add, so no event and no hash changes."""
    for kind, added in lacking.items():
        if len(added) == len(columns(kind)):
            _create_table(connection, kind)
        else:
            for column in added:
                connection.execute(
                    f"alter table {table_name(kind)} add {identifier(column.name)} {column.sql_type}"
                )
    connection.execute(f"update evstore_format set version = {FORMAT}")


def padded(kind: type[Event], table: str, added: Sequence[Column]) -> str:
    """What to select from, so that an older store's table has today's columns."""
    nulls = ", ".join(f"null::{column.sql_type} as {identifier(column.name)}" for column in added)
    if len(added) == len(columns(kind)):
        return f"(select null::varchar as run, null::bigint as seq, {nulls} limit 0)"
    return f"(select *, {nulls} from {table})" if added else table


def _create_table(connection: duckdb.DuckDBPyConnection, kind: type[Event]) -> None:
    fields = ", ".join(_declaration(column) for column in columns(kind))
    connection.execute(f"create table {table_name(kind)} (run varchar, seq bigint, {fields})")
    connection.execute(f"comment on table {table_name(kind)} is {literal(cleandoc(kind.__doc__ or ''))}")


def _declaration(column: Column) -> str:
    return f"{identifier(column.name)} {column.sql_type}" + " using compression zstd" * column.packed


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """For the statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"
