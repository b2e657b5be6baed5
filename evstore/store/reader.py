"""One or many stores, read as one set of runs through the package's own views."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, Self, TypeVar
from weakref import finalize

import duckdb
import pyarrow as pa

from evstore.errors import BadInput, Halted
from evstore.events.spec import UNDRIVEN
from evstore.store import views
from evstore.store.database.attach import connect, reading
from evstore.store.database.loading import Loader
from evstore.store.database.union import Cut, shown
from evstore.store.disk.scratch import ScratchFolder
from evstore.store.log import Log

T = TypeVar("T")
Parameters = Sequence[Any] | Mapping[str, Any] | None
_MEMORY_LIMITS = ("400MB", "2GB", None)
_STORE_ERRORS = (
    duckdb.IOException,
    duckdb.SerializationException,
    duckdb.InternalException,
    duckdb.FatalException,
    duckdb.InterruptException,
)


class Reader(Log):
    """A snapshot of each store's file and of what waits beside it. It never blocks a writer.

    Without `live` it leaves out the newest calls of open recorders, whose seals are not the final ones.
    Without `waiting` it shows the files alone. Without `spills` a query can open no file at all, not even
    the store's own, and so must fit in memory.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        memory_limit: str | None = None,
        warn: Callable[[str], None] = lambda _: None,
        live: bool = True,
        waiting: bool = True,
        spills: bool = True,
    ) -> None:
        self.paths = list({path.resolve(): path for path in paths}.values())
        scratch = ScratchFolder()
        self._remove_scratch = finalize(self, scratch.remove)
        super().__init__(connect(memory_limit, scratch.path), ", ".join(map(str, self.paths)))
        try:
            loader = Loader(self.connection, scratch.path, warn)
            loader.load(self.paths, waiting, live)
            if not spills:
                self.connection.execute("set disabled_filesystems = 'LocalFileSystem'")
            self.connection.execute("set lock_configuration = true")
            self._union, self._live, self.kinds = loader.union, loader.live, loader.union.kinds
            self._show(None)
        except BaseException:
            self.close()
            raise

    def narrow(self, run: str | None, at: int | None) -> None:
        """From now on show one run alone, by default the newest, as it stood before round `at`."""
        run = self.run_named(run)
        cut = Cut(run, round=at)
        if at is not None:
            self._live = {run}
            if self.spec(run).kind not in UNDRIVEN:
                cut = Cut(run, self.round_start(run, at))
        self._show(cut)

    def sql(self, query: str, parameters: Parameters = None) -> pa.Table:
        with self._asking():
            return self._rows(query, parameters).to_arrow_table()

    @contextmanager
    def stream(self, query: str) -> Iterator[pa.RecordBatchReader]:
        with self._asking():
            yield self._rows(query, None).to_arrow_reader(100_000)

    def close(self) -> None:
        self.connection.close()
        self._remove_scratch()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _show(self, cut: Cut | None) -> None:
        with reading(self.label):
            self._union.show(cut)
            measures = views.measure_names(self.connection)
            names = views.NAMES if cut is None else ("candidates",)
            selects = {name: views.view(name, measures).select for name in names}
            selects["evstore_live"] = views.live_runs(self._live)
            self.connection.execute(";".join(shown(name, select) for name, select in selects.items()))

    def _rows(self, query: str, parameters: Parameters) -> duckdb.DuckDBPyRelation:
        rows: duckdb.DuckDBPyRelation | None = self.connection.sql(query, params=parameters)
        # A statement such as `create temp macro` has no rows.
        return self.connection.sql("select true as done limit 0") if rows is None else rows

    @contextmanager
    def _asking(self) -> Iterator[None]:
        """Most errors are the query's. Only a few kinds can be the store's."""
        with reading(self.label):
            try:
                yield
            except _STORE_ERRORS:
                raise
            except duckdb.OutOfMemoryException as error:
                said = str(error).splitlines()[0]
                raise BadInput(f"The query needs more memory than there is. Ask for less. ({said})") from None
            except duckdb.Error as error:
                raise BadInput(f"{error}\nThe views are: {', '.join(views.NAMES)}.") from None


def in_least_memory(work: Callable[[str | None], T]) -> T:
    """For work that reads a whole store. It is given a reader's `memory_limit`, and a higher one if it fails.

    DuckDB keeps what it has read up to its limit. It needs more only where many large rows lie together.
    """
    for limit in _MEMORY_LIMITS:
        with suppress(duckdb.OutOfMemoryException, MemoryError):
            return work(limit)
    raise Halted("evstore ran out of memory, which says nothing about the store. Try a machine with more.")


def distinct_names(names: list[str]) -> list[str]:
    """A query may name two columns alike, which a frame or a JSON object cannot."""
    found: dict[str, None] = {}
    for name in names:
        found[next(new for n in count() if (new := f"{name}_{n}" if n else name) not in found)] = None
    return list(found)
