"""The tables of a store, which follow from the events' fields."""

from inspect import cleandoc

import duckdb

from evstore.events import KINDS, Event
from evstore.events.base import Column, Small, columns, table_name

FORMAT = 1


class Seal(Event, frozen=True, kw_only=True):
    """No event itself: the two hash chains after a batch of events, whose last one has this `seq`."""

    occasion: str
    round: Small
    seal: str
    digest: str


TABLES: tuple[type[Event], ...] = (*KINDS, Seal)


def layout(kind: type[Event]) -> list[tuple[str, str]]:
    """The names and types of a table's columns."""
    return [("run", "VARCHAR"), ("seq", "BIGINT"), *((c.name, c.sql_type) for c in columns(kind))]


def create_tables(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute(f"create table evstore_format as select {FORMAT} as version")
    for kind in TABLES:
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
