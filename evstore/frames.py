"""Stores in Python: each view as a polars frame."""

import html
import warnings
from base64 import b64encode
from collections.abc import Iterable, Sequence
from typing import Any, Self

import polars as pl

from evstore.exporting import Exporter
from evstore.problems.plain import is_svg
from evstore.store import views
from evstore.store.opening import Where, open_reader
from evstore.store.reader import Parameters, Reader, distinct_names

_SVG_NAMESPACE = "http://www.w3.org/2000/svg"


class Drawing(str):
    """An SVG's text, which a notebook shows as a picture."""

    __slots__ = ()

    def as_address(self) -> str:
        """A `data:` address for an <img>, in which no script runs and nothing is fetched."""
        # A browser draws nothing without the namespace, which people and models often leave out.
        named = self if "xmlns=" in self else self.replace("<svg", f'<svg xmlns="{_SVG_NAMESPACE}"', 1)
        return f"data:image/svg+xml;base64,{b64encode(named.encode(errors='replace')).decode()}"

    def _repr_html_(self) -> str:
        return f'<img alt="drawing" src="{self.as_address()}">'


class Store:
    """A snapshot of one or many stores, from `evstore.open`. Each view is an attribute: a polars frame.

    It never blocks a run. Open it again to see newer events.

    Args:
        reader: What it reads from.
    """

    views = views.NAMES

    def __init__(self, reader: Reader) -> None:
        self.reader = reader

    def __getattr__(self, view: str) -> pl.DataFrame:
        if view not in views.NAMES:
            raise AttributeError(f"A store has no view {view!r}. Its views are: {', '.join(views.NAMES)}.")
        return self.sql(f"from {view}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *views.NAMES]

    def sql(self, query: str, parameters: Parameters = None) -> pl.DataFrame:
        """The rows of a query over the views.

        Args:
            query: SQL in DuckDB's dialect. It can read no file.
            parameters: Its values: a list for `?`, or a dict for `$name`.
        """
        table = self.reader.sql(query, parameters)
        frame = pl.DataFrame(table.rename_columns(distinct_names(table.column_names)))
        # DuckDB sums integers into 128 bits, which would arrive as decimals.
        return pl.DataFrame([_as_integers(column) for column in frame])

    def content(self, id: int | None = None, run: str | None = None) -> Any:
        """A candidate's content: a `Drawing`, code as a dict of files, or your own value.

        Args:
            id: The candidate. By default it is the run's best.
            run: The run's name. By default it is the newest.
        """
        exporter = Exporter(self.reader, run)
        content = exporter.content(exporter.best() if id is None else id)
        return _shown(exporter, exporter.contents.value(content))

    def contents(self, ids: Iterable[int], run: str | None = None) -> dict[int, Any]:
        """Many contents by id, which is far quicker than one at a time.

        Args:
            ids: The candidates. Those without content are left out.
            run: The run's name. By default it is the newest.
        """
        exporter = Exporter(self.reader, run)
        return {id: _shown(exporter, value) for id, value in exporter.values(map(int, ids)).items()}

    def inputs(self, run: str | None = None) -> dict[str, bytes]:
        """What a run started from, by name, such as its `target`.

        Args:
            run: The run's name. By default it is the newest.
        """
        return {item.name: item.data for item in self.reader.spec(self.reader.run_named(run)).inputs}

    def at(self, round: int, run: str | None = None) -> "Store":
        """A store that shows one run as it stood earlier.

        Args:
            round: The first round to leave out.
            run: The run's name. By default it is the newest.
        """
        return Store(
            open_reader(
                self.reader.paths, warnings.warn, self.reader.run_named(None) if run is None else run, round
            )
        )

    def close(self) -> None:
        """Let go of the files and the memory. A `with` block does it for you."""
        self.reader.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"evstore.Store({self.reader.label})\n{self._summary()}"

    def _repr_html_(self) -> str:
        return f"<b>{html.escape(self.reader.label)}</b>{self._summary()._repr_html_()}"

    def _summary(self) -> pl.DataFrame:
        return self.runs.select("run", "kind", "rules", "status", "draws", "seconds", "best", "best_score")


def open_store(path: Where | Sequence[Where], *, run: str | None = None, at: int | None = None) -> Store:
    """Open one or many stores as one set of runs, even while they are written.

    Args:
        path: A path, a glob or a list of them.
        run: Show this run alone.
        at: Show that run, by default the newest, as it stood before this round.

    Example:
        >>> with evstore.record("walk.duckdb", name="walk") as run:
        ...     seed = run.draw(measures={"loss": 3.0})
        >>> evstore.open("walk.duckdb").candidates.select("run", "loss").rows()
        [('walk', 3.0)]
    """
    return Store(open_reader(path, warnings.warn, run, at))


def _as_integers(column: pl.Series) -> pl.Series:
    if column.dtype != pl.Decimal(38, 0):
        return column
    narrow = column.cast(pl.Int64, strict=False)
    return narrow if narrow.null_count() == column.null_count() else column


def _shown(exporter: Exporter, value: Any) -> Any:
    is_drawing = isinstance(value, str) and (exporter.contents.suffix == ".svg" or is_svg(value))
    return Drawing(value) if is_drawing else value
