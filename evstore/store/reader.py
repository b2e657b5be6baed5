"""One or many stores, read as one set of runs through the package's own views."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, Self

import duckdb
import pyarrow as pa

from evstore.errors import BadInput
from evstore.events import Ended, Event
from evstore.events.base import columns, table_name
from evstore.store import views
from evstore.store.attach import attach, check_tables, connect, lock_down, reading
from evstore.store.header import check_header
from evstore.store.log import LAST, Log
from evstore.store.schema import TABLES, Lacking, Seal, literal, padded

Parameters = Sequence[Any] | Mapping[str, Any] | None
_FEW_STORES, _FEW_ROWS = 3, 500_000
_USER_ERRORS = (
    duckdb.ProgrammingError,
    duckdb.DataError,
    duckdb.NotSupportedError,
    duckdb.PermissionException,
)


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


class Reader(Log):
    """A snapshot: it never blocks a writer, and does not see what is published later.

    A run whose name is in several of the stores is called `<store>:<name>`. `files` has stand-ins
    for paths.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        memory_limit: str | None = None,
        cut: Cut | None = None,
        files: Mapping[Path, Path] | None = None,
    ) -> None:
        self.paths = list({path.resolve(): path for path in paths}.values())
        super().__init__(connect(memory_limit), ", ".join(map(str, self.paths)))
        stores = {f"store{number}": path for number, path in enumerate(self.paths)}
        try:
            for alias, path in stores.items():
                check_header(file := (files or {}).get(path, path))
                attach(self.connection, file, alias, "read_only", path)
            lock_down(self.connection)
            lacking = check_tables(self.connection, stores)
            with reading(self.label):
                self.homes = self._homes(stores)
                show_tables(self.connection, {alias: self._renamed(alias) for alias in stores}, lacking, cut)
                show_views(self.connection)
        except BaseException:
            self.close()
            raise

    def sql(self, query: str, parameters: Parameters = None) -> pa.Table:
        with self._asking():
            return self._rows(query, parameters).to_arrow_table()

    @contextmanager
    def stream(self, query: str) -> Iterator[pa.RecordBatchReader]:
        with self._asking():
            yield self._rows(query, None).to_arrow_reader(100_000)

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _rows(self, query: str, parameters: Parameters) -> duckdb.DuckDBPyRelation:
        rows: duckdb.DuckDBPyRelation | None = self.connection.sql(query, params=parameters)
        # A statement such as `create temp macro` has no rows.
        return self.connection.sql("select true as done limit 0") if rows is None else rows

    @contextmanager
    def _asking(self) -> Iterator[None]:
        with reading(self.label):
            try:
                yield
            except _USER_ERRORS as error:
                raise BadInput(f"{error}\nThe views are: {', '.join(views.NAMES)}.") from None

    def _homes(self, stores: dict[str, Path]) -> dict[str, tuple[str, str]]:
        """For the name that each run is shown under: its store's alias, and its name there."""
        held = [
            (alias, run)
            for alias in stores
            for (run,) in self.connection.execute(f"select distinct run from {alias}.log_started").fetchall()
        ]
        counts = Counter(run for _, run in held)
        homes = {}
        for alias, run in held:
            shown = run
            while counts[shown] > (shown == run) or shown in homes:
                shown = f"{str(stores[alias]).removesuffix('.duckdb')}:{shown}"
            homes[shown] = (alias, run)
        return homes

    def _renamed(self, alias: str) -> dict[str, str]:
        return {run: shown for shown, (home, run) in self.homes.items() if home == alias and shown != run}


def show_tables(
    connection: duckdb.DuckDBPyConnection,
    renames: Mapping[str, Mapping[str, str]],
    lacking: Mapping[str, Lacking],
    cut: Cut | None = None,
) -> None:
    """Give each table's name to the union of that table in the attached stores."""
    selects = []
    for alias, renamed in renames.items():
        cases = " ".join(f"when {literal(old)} then {literal(new)}" for old, new in renamed.items())
        selects.append((f"* replace (case run {cases} else run end as run)" if cases else "*", alias))
    many = len(selects) > _FEW_STORES
    rows = dict(connection.execute(views.sql_file("queries/table_rows")).fetchall()) if many else {}
    for kind in TABLES:
        table = table_name(kind)
        union = " union all ".join(
            f"select {fields} from {padded(kind, f'{alias}.main.{table}', lacking[alias].get(kind, ()))}"
            for fields, alias in selects
        )
        select = union if cut is None else f"from ({union}) where {cut.condition(kind)}"
        # Planning a wide union at each mention of a table takes longer than copying its few rows once.
        if many and rows.get(table, 0) <= (
            0 if any(column.packed for column in columns(kind)) else _FEW_ROWS
        ):
            connection.execute(f"create table {table} as {select}")
        else:
            _show(connection, table, select)


def show_views(connection: duckdb.DuckDBPyConnection) -> None:
    measures = views.measure_names(connection)
    for name in views.NAMES:
        _show(connection, name, views.view(name, measures).select)


def _show(connection: duckdb.DuckDBPyConnection, name: str, select: str) -> None:
    connection.execute(f"create view {name} with (defer_binding) as {select}")


def distinct_names(names: list[str]) -> list[str]:
    """A query may name two columns alike, which a frame or a JSON object cannot."""
    found: dict[str, None] = {}
    for name in names:
        found[next(new for n in count() if (new := f"{name}_{n}" if n else name) not in found)] = None
    return list(found)
