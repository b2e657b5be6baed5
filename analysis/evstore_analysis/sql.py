"""The package's SQL files. A query may take in another, as a subquery, by writing `/* name.sql */`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import pyarrow as pa

from evstore.store.reader import Reader
from evstore.store.schema import literal

if TYPE_CHECKING:
    import polars as pl

    from evstore import Store

Row = dict[str, Any]

_answers: WeakKeyDictionary[Reader, dict[str, pa.Table]] = WeakKeyDictionary()
_noted: ContextVar[list[str]] = ContextVar("noted")


@cache
def source(folder: str, name: str) -> tuple[str, str]:
    """What a file's first comment says, and its query."""
    header, _, select = (
        (files("evstore_analysis") / folder / f"{name}.sql").read_text("utf-8").partition("\n\n")
    )

    def included(other: re.Match[str]) -> str:
        return "(\n    " + source(folder, other[1])[1].replace("\n", "\n    ") + "\n)"

    return header.removeprefix("-- "), re.sub(r"/\* (\w+)\.sql \*/", included, select.strip())


def text(name: str, **parameters: Any) -> str:
    """A query with its parameters written in, as a user could run it."""
    header, select = source("queries", name)
    return f"-- {header}\n\n" + re.sub(r"\$(\w+)", lambda found: _written(parameters[found[1]]), select)


def rows(reader: Reader, name: str, **parameters: Any) -> list[Row]:
    found: list[Row] = table(reader, name, **parameters).to_pylist()
    return found


def query(store: "Store", name: str, **parameters: Any) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame(table(store.reader, name, **parameters))


@contextmanager
def noting() -> Iterator[list[str]]:
    """The queries that are asked meanwhile, so that a page can show what is behind a chart."""
    token = _noted.set([])
    try:
        yield _noted.get()
    finally:
        _noted.reset(token)


def table(reader: Reader, name: str, **parameters: Any) -> pa.Table:
    """A reader is a snapshot, so an answer holds for as long as it lives. Several charts share theirs."""
    answers, key = _answers.setdefault(reader, {}), text(name, **parameters)
    _noted.get([]).append(key)
    if key not in answers:
        found = reader.sql(source("queries", name)[1], parameters or None)
        # DuckDB sums integers into 128 bits, which would arrive as decimals.
        kinds = pa.schema(
            f.with_type(pa.int64()) if f.type == pa.decimal128(38, 0) else f for f in found.schema
        )
        answers[key] = found if kinds == found.schema else found.cast(kinds)
    return answers[key]


def inherit(part: Reader, whole: Reader, run: str) -> None:
    """Give a reader of one run what a reader of all has learnt of it. Those answers have a row a run."""
    for key in map(text, ("run_figures", "run_costs")):
        if (known := _answers.get(whole, {}).get(key)) is not None:
            _answers.setdefault(part, {})[key] = known.filter(
                [name == run for name in known["run"].to_pylist()]
            )


def _written(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_written, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return "null" if value is None else literal(value) if isinstance(value, str) else f"{value:d}"
