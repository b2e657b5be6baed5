"""The SQL box. Each query gets a reader of its own, which can open no file and spoils nothing."""

import threading
import time
from dataclasses import dataclass
from typing import Any

import duckdb

from evstore import BadInput
from evstore.store import views
from evstore.store.opening import expand_paths
from evstore.store.reader import Reader
from evstore_analysis.pages.live.snapshots import Snapshots

MOST_ROWS, _MOST_CELLS = 500, 10_000
_TIME_LIMIT_S, _MEMORY_LIMIT = 20, "1GB"
_READING = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN, duckdb.StatementType.MULTI)
"""A PIVOT is a MULTI."""


@dataclass(frozen=True)
class QueryRows:
    """`run` is the run that ids belong to, where the rows do not say."""

    columns: list[str]
    rows: list[tuple[Any, ...]]
    is_cut: bool
    seconds: float
    run: str | None


def answer(snapshots: Snapshots, query: str, run: str | None) -> QueryRows:
    with Reader(expand_paths(snapshots.dbs), _MEMORY_LIMIT, snapshots.warn, spills=False) as reader:
        runs = reader.runs()
        timer = threading.Timer(_TIME_LIMIT_S, reader.connection.interrupt)
        began = time.monotonic()
        timer.start()
        try:
            columns, rows, most = _rows(reader, query)
        except duckdb.InterruptException:
            raise BadInput(f"The query took over {_TIME_LIMIT_S} s. `evstore sql` has no limit.") from None
        except OverflowError:
            raise BadInput("A date or time is too far off to be shown. Cast it with ::varchar.") from None
        except duckdb.Error as error:
            raise BadInput(str(error)) from None
        finally:
            timer.cancel()
    only = runs[0] if len(runs) == 1 else run
    return QueryRows(columns, rows[:most], len(rows) > most, time.monotonic() - began, only)


def described_views(reader: Reader) -> list[views.View]:
    measures = views.measure_names(reader.connection)
    return [views.view(name, measures) for name in sorted(views.NAMES)]


def _rows(reader: Reader, query: str) -> tuple[list[str], list[tuple[Any, ...]], int]:
    statements = reader.connection.extract_statements(query)
    reads = statements and all(statement.type in _READING for statement in statements)
    if (relation := reader.connection.sql(query) if reads else None) is None:
        raise BadInput("This page only reads. Write a query that begins with SELECT, FROM or WITH.")
    most = min(MOST_ROWS, _MOST_CELLS // len(relation.columns) + 1)
    table = relation.limit(most + 1).to_arrow_table()
    return relation.columns, list(zip(*(column.to_pylist() for column in table.columns), strict=True)), most
