"""Showing attached stores, and rows held in memory, as one set of tables."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import duckdb
import pyarrow as pa

from evstore.events import KINDS, Ended, Event
from evstore.events.base import table_name
from evstore.store.appender import Rows, by_kind
from evstore.store.log import LAST
from evstore.store.schema import TABLES, Lacking, Seal, identifier, layout, literal, padded
from evstore.store.views import sql_file

_BATCH_ROWS = 2**15
"""DuckDB takes several batches at once, on as many cores."""


class Cut(NamedTuple):
    """One run alone, up to a `seq`. A recorder's batches are not rounds, so its run is cut by `round`."""

    run: str
    seq: int = LAST
    round: int | None = None

    def condition(self, kind: type[Event]) -> str:
        tests = [f"run = {literal(self.run)}", f"seq <= {self.seq:d}"]
        if self.round is not None and kind in (Seal, Ended):
            tests.append("occasion = 'start'" if kind is Seal else "false")
        elif self.round is not None and "round" in kind.__struct_fields__:
            tests.append(f"round < {self.round:d}")
        return " and ".join(tests)


class Union:
    """Each row in memory has a `home`: the alias of the store that it belongs to."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self._attached: dict[type[Event], dict[str, str]] = {kind: {} for kind in TABLES}
        self._held: set[type[Event]] = set()
        self._renames: Mapping[str, Mapping[str, str]] = {}

    def add_stores(self, stores: Mapping[str, Lacking]) -> None:
        """The tables of these attached stores."""
        rows = {
            row[:2]: row[2] for row in self._connection.execute(sql_file("queries/table_rows")).fetchall()
        }
        for kind in TABLES:
            for alias, lacking in stores.items():
                if rows.get((alias, table_name(kind))):
                    table = f"{alias}.main.{table_name(kind)}"
                    self._attached[kind][alias] = padded(kind, table, lacking.get(kind, ()))

    def add_rows(self, home: str, rows: Rows) -> bool:
        """Whether `show` must be called again for them to be seen."""
        before = len(self._held)
        for kind, table in by_kind(rows).items():
            homed = table.append_column("home", pa.repeat(home, table.num_rows))
            insert(self._connection, self._held_table(kind), homed)
        return len(self._held) > before

    def hold(self, aliases: Iterable[str], kinds: Iterable[type[Event]] = TABLES) -> None:
        """Copy tables of these stores into memory, and read them there from now on."""
        aliases = list(aliases)
        for kind in kinds:
            attached = self._attached[kind]
            selects = [
                f"select *, '{alias}' from {attached.pop(alias)}" for alias in aliases if alias in attached
            ]
            if selects:
                self._connection.execute(
                    f"insert into {self._held_table(kind)} {' union all '.join(selects)}"
                )

    def rename(self, renames: Mapping[str, Mapping[str, str]]) -> None:
        """Show runs under other names: for each home, the new name of each old one. Call it once, last."""
        self._renames = renames
        rows = [
            {"home": h, "old": old, "new": new} for h, names in renames.items() for old, new in names.items()
        ]
        if rows and self._held:
            self._connection.from_arrow(pa.Table.from_pylist(rows)).create("renames")
            for kind in self._held:
                self._connection.execute(
                    sql_file("queries/rename_held").replace("log_table", table_name(kind))
                )

    def kinds(self) -> list[type[Event]]:
        """Those of which it has any event."""
        return [kind for kind in KINDS if self._attached[kind] or kind in self._held]

    def show(self, cut: Cut | None = None) -> None:
        """Give each table's name to all its rows."""
        self._connection.execute(
            ";".join(shown(table_name(kind), self._select(kind, cut)) for kind in TABLES)
        )

    def _select(self, kind: type[Event], cut: Cut | None) -> str:
        selects = [
            f"select {self._fields(alias)} from {table}" for alias, table in self._attached[kind].items()
        ]
        if kind in self._held:
            selects.append(f"select * exclude (home) from held_{table_name(kind)}")
        if not selects:
            nulls = ", ".join(f"null::{sql_type} as {identifier(name)}" for name, sql_type in layout(kind))
            return f"select {nulls} limit 0"
        union = " union all ".join(selects)
        return union if cut is None else f"from ({union}) where {cut.condition(kind)}"

    def _fields(self, alias: str) -> str:
        renamed = self._renames.get(alias, {})
        cases = " ".join(f"when {literal(old)} then {literal(new)}" for old, new in renamed.items())
        return f"* replace (case run {cases} else run end as run)" if cases else "*"

    def _held_table(self, kind: type[Event]) -> str:
        name = f"held_{table_name(kind)}"
        if kind not in self._held:
            fields = ", ".join(f"{identifier(column)} {sql_type}" for column, sql_type in layout(kind))
            self._connection.execute(f"create or replace table {name} ({fields}, home varchar)")
            self._held.add(kind)
        return name


def shown(name: str, select: str) -> str:
    """The statement that makes a view, which is planned only when it is used."""
    return f"create or replace view {name} with (defer_binding) as {select}\n"


def insert(connection: duckdb.DuckDBPyConnection, table: str, rows: pa.Table) -> None:
    """By name, as rows that an older evstore left waiting may lack a column."""
    connection.register("arriving", rows.to_reader(_BATCH_ROWS))
    connection.execute(f"insert into {table} by name from arriving")
    connection.unregister("arriving")
