"""The one process that may append to a store."""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count, groupby
from pathlib import Path
from typing import Self

import duckdb
import pyarrow as pa

from evstore.errors import BadInput, Halted
from evstore.events import Answered, Event, Named, Started
from evstore.events.base import table_name
from evstore.events.batch import Batch
from evstore.store.appender import Appender, Rows
from evstore.store.files import StoreLock, beside, spools
from evstore.store.hashes import ANSWER, START, Chain
from evstore.store.log import LAST, Log
from evstore.store.schema import TABLES
from evstore.store.spool import read_answers
from evstore.store.views import sql_file
from evstore.store.working import WorkingCopy

_IDLE_INTERVAL_S = 0.5
_LEAST_INTERVAL_S = 2.0
_INTERVAL_PER_PUBLISH = 25
_FLUSH_BYTES = 2**26


class Writer:
    """For one thread. Leaving the `with` block publishes what was appended, unless an error leaves it."""

    def __init__(self, path: Path, warn: Callable[[str], None] = warnings.warn, wait_s: float = 1) -> None:
        self.path, self._shown = path.resolve(), path
        if not self.path.parent.is_dir():
            raise BadInput(f"Cannot write {path}: there is no folder {path.parent}.")
        self.when_published: list[Callable[[], None]] = []
        """Run once after the next publication, to delete the spools that it made needless."""
        self.drained: set[Path] = set()
        self._pending: Rows = []
        self._pending_bytes = 0
        self._unpublished = False
        self._due = 0.0
        self._warn = warn
        self._lock = StoreLock(self.path, wait_s)
        try:
            with self._writing():
                self._copy = WorkingCopy(self.path, warn)
        except BaseException:
            self._lock.release()
            raise

    def __enter__(self) -> Self:
        try:
            self._recover_answers()
            self._drain_records()
        except BaseException:
            self._release()
            raise
        return self

    def __exit__(self, error: object, *_: object) -> None:
        try:
            if error is None:
                self.publish(last=True)
        finally:
            self._release()

    @property
    def log(self) -> Log:
        """All that was appended so far. It is good until the next publication."""
        self.flush()
        return Log(self._copy.connection, str(self._shown))

    def free_name(self, wanted: str) -> str:
        taken = set(self.log.runs())
        return next(name for n in count(1) if (name := wanted if n == 1 else f"{wanted}-{n}") not in taken)

    def begin(self, run: str, opening: Batch) -> Appender:
        (started,) = opening.events(Started)
        appender = Appender(run, Chain(), started.deciding_measures, self._put)
        appender.append(START, 0, opening)
        return appender

    def appender(self, run: str) -> Appender:
        log = self.log
        return Appender(run, log.chain(run), log.events(Started, run)[0].deciding_measures, self._put)

    def copy(self, source: Log, run: str, name: str, last: int = LAST) -> None:
        """Append a run's events up to `last` under another name. Neither hash covers the name."""
        for kind in TABLES:
            text = sql_file("queries/copy_events").replace("log_table", table_name(kind))
            with source.connection.cursor() as cursor:
                parameters = {"run": run, "name": name, "last": last}
                for rows in cursor.sql(text, params=parameters).to_arrow_reader(100_000):
                    self._put([(kind, pa.Table.from_batches([rows]))])
                    self.bound_memory()

    def tick(self) -> None:
        """Call it often: it bounds the memory of waiting events, and publishes when that is due."""
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + _IDLE_INTERVAL_S
            self._drain_records()
            self.publish()
        self.bound_memory()

    def bound_memory(self) -> None:
        if self._pending_bytes > _FLUSH_BYTES:
            self.flush()

    def flush(self) -> None:
        pending, self._pending, self._pending_bytes = self._pending, [], 0
        by_kind: dict[type[Event], list[pa.Table]] = {}
        for kind, table in pending:
            by_kind.setdefault(kind, []).append(table)
        with self._writing():
            for kind, tables in by_kind.items():
                self._unpublished = True
                rows = pa.concat_tables(tables).combine_chunks()
                self._copy.connection.from_arrow(rows).insert_into(f"store.main.{table_name(kind)}")
            if Named in by_kind:
                self._copy.write_views("candidates")

    def publish(self, last: bool = False) -> None:
        done = list(self.when_published)
        self.flush()
        if self._unpublished:
            began = time.monotonic()
            with self._writing():
                try:
                    self._copy.publish(last)
                except PermissionError:
                    # On Windows a reader holds off the rename.
                    if last:
                        raise
                    self._due = next_publication(began)
                    return
            self._unpublished = False
            self._due = next_publication(began)
        for tidy in done:
            self.when_published.remove(tidy)
            tidy()

    def _put(self, rows: Rows) -> None:
        self._pending += rows
        self._pending_bytes += sum(table.get_total_buffer_size() for _, table in rows)

    def _recover_answers(self) -> None:
        for path in spools(self.path, "answers"):
            spooled = read_answers(path)
            run = spooled[0].run if spooled else ""
            if spooled and spooled[0].opening_seal != self.log.opening_seal(run):
                self._warn(
                    f"{path} holds paid answers of a run that is not in {self._shown}. It is left there."
                )
                continue
            if spooled:
                held = set(self.log.table(Answered, run)["key"].to_pylist())
                appender = self.appender(run)
                missing = (line.answered for line in spooled if line.answered.key not in held)
                for round, answers in groupby(missing, lambda answered: answered.round):
                    appender.append(ANSWER, round, Batch(*answers))
            self.when_published.append(path.unlink)

    def _drain_records(self) -> None:
        if spools(self.path, "records"):
            from evstore.store.recorded.drain import drain

            drain(self)

    def _release(self) -> None:
        self._copy.discard()
        beside(self.path, "reserve").unlink(missing_ok=True)
        self._lock.release()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
            raise cannot_write(self._shown, error) from None


def next_publication(last_began: float) -> float:
    """When to publish again after one that has just ended, so that it takes a small share of the time."""
    ended = time.monotonic()
    return ended + max(_LEAST_INTERVAL_S, _INTERVAL_PER_PUBLISH * (ended - last_began))


def cannot_write(store: Path, error: Exception) -> Halted:
    said = str(error).splitlines()[0]
    cause = "the disk is full" if "No space left" in said or "quota" in said else said
    return Halted(
        f"Cannot write {store}: {cause}. The store is whole as last published, and paid answers are kept."
        f" Once that is mended, go on with: evstore resume {store}"
    )
