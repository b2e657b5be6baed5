"""The views, read from `sql/`.

A file opens with comments: what a row is, then `-- column: meaning` for each column.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from importlib.resources import files
from itertools import islice

import duckdb

from evstore.events import KINDS, Drawn
from evstore.events.base import table_name
from evstore.store.schema import identifier, literal

_COMMENTED_COLUMNS = 64
"""Each comment makes DuckDB copy the whole view, which is slow with many measures."""


@dataclass(frozen=True)
class View:
    name: str
    comment: str
    columns: dict[str, str]
    select: str


@cache
def sql_file(name: str) -> str:
    """Its text, with that of `queries/other.sql` in place of each `/* other.sql */`."""
    text = (files("evstore.store") / "sql" / f"{name}.sql").read_text(encoding="utf-8")
    return re.sub(r"/\* (\w+)\.sql \*/", lambda other: sql_file(f"queries/{other[1]}").rstrip(), text)


def _ordered() -> tuple[str, ...]:
    listed = (files("evstore.store") / "sql").iterdir()
    names = sorted(file.name.removesuffix(".sql") for file in listed if file.name.endswith(".sql"))
    sources = re.compile(r"\b(?:from|join) (\w+)")
    reads = {name: sources.findall(re.sub("--.*", "", sql_file(name))) for name in names}
    graph = {name: [other for other in names if other in reads[name] and other != name] for name in names}
    return tuple(TopologicalSorter(graph).static_order())


NAMES = _ordered()
"""A view for each file in `sql/`. Each reads only tables and the views before it."""


def view(name: str, measures: Iterable[str] = ()) -> View:
    """A view as it is for a store that has these measures."""
    header, _, select = sql_file(name).partition("\n\n")
    comment, *lines = (line.removeprefix("-- ") for line in header.splitlines())
    described = {"run": "The run's name."} | dict(line.split(": ", 1) for line in lines)
    if name == "events":
        others = (
            f"union all select run, seq, {literal(kind.label)}, {_or_null('round', kind.__struct_fields__)},"
            f" {_or_null('id', kind.__struct_fields__)} from {table_name(kind)}"
            for kind in KINDS
            if kind is not Drawn
        )
        select = select.replace("/* other kinds */", "\n".join(others))
    if name == "candidates":
        named = measure_columns(measures, described)
        described |= {column: f"The measure {measure}." for measure, column in named.items()}
        # Not FILTER, whose memory grows with the square of the number of aggregates.
        places = (
            f", max(case name when {literal(m)} then position end) as p{i}" for i, m in enumerate(named)
        )
        values = (f", d.measures[p.p{i}] as {identifier(c)}" for i, c in enumerate(named.values()))
        select = re.sub(
            r"/\* (places|values) \*/", lambda m: "".join(places if m[1] == "places" else values), select
        )
    return View(name, comment, described, select.strip().removesuffix(";"))


def measure_columns(measures: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    """A column for each measure. DuckDB ignores case in names, so that is a clash too."""
    used = {name.lower() for name in taken} | {""}
    named = {}
    for measure in measures:
        column = measure
        while column.lower() in used:
            column = f"measure_{column}"
        used.add(column.lower())
        named[measure] = column
    return named


def measure_names(connection: duckdb.DuckDBPyConnection) -> list[str]:
    return [name for (name,) in connection.execute(sql_file("queries/measure_names")).fetchall()]


def live_runs(runs: Iterable[str]) -> str:
    """The select of `evstore_live`, from which the view `runs` tells a running run from a killed one."""
    return f"select unnest([{', '.join(map(literal, runs))}]::varchar[]) as run"


def store_view(connection: duckdb.DuckDBPyConnection, stored: View) -> None:
    comments = (
        f"comment on column {stored.name}.{identifier(column)} is {literal(meaning)};"
        for column, meaning in islice(stored.columns.items(), _COMMENTED_COLUMNS)
    )
    connection.execute(
        f"create or replace view {stored.name} as {stored.select}\n;"
        f"comment on view {stored.name} is {literal(stored.comment)}; {' '.join(comments)}"
    )


def _or_null(field: str, fields: tuple[str, ...]) -> str:
    return field if field in fields else "null"
