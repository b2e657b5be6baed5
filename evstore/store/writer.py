"""The one process that may append to a store."""

import time
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

import duckdb

from evstore.errors import BadInput, Halted
from evstore.events import KINDS
from evstore.events.batch import Batch
from evstore.store.appender import Appender
from evstore.store.database.attach import reading
from evstore.store.database.union import Union
from evstore.store.disk import files, others
from evstore.store.disk.locks import Lock
from evstore.store.disk.site import Site, cannot_write
from evstore.store.hashes import Chain
from evstore.store.header import identity_of
from evstore.store.log import LAST, Log
from evstore.store.publishing.copying import rows_of
from evstore.store.publishing.labelling import add_requested
from evstore.store.publishing.pace import Pace
from evstore.store.publishing.rewriting import rewrite
from evstore.store.publishing.working import FLUSH_BYTES, Change, WorkingFile
from evstore.store.reader import Reader
from evstore.store.recorded import drain, segments
from evstore.store.waiting.answers import RESERVE
from evstore.store.waiting.batches import save_batches
from evstore.store.waiting.gathering import Waiting
from evstore.store.waiting.leftovers import Leftovers
from evstore.store.waiting.pending import PendingEvents

_LOOK_INTERVAL_S = 0.25
_SHORT_ROW_BYTES = 200


class Writer:
    """For one thread. It waits up to `wait_s` for another writer to finish.

    Entering the `with` block publishes what crashes and recorders left waiting. Leaving it publishes what was
    appended, unless an error leaves it: then the store gets only what `tick` or `publish` had seen.
    `first` may append to `pending` on entering, after what waited, which spares a second publication.
    """

    def __init__(
        self,
        path: Path,
        warn: Callable[[str], None] = warnings.warn,
        wait_s: float = 1,
        first: Callable[[PendingEvents], None] | None = None,
    ) -> None:
        self._first = first
        self.when_published: list[Callable[[], None]] = []
        """Run once after the next publication, to delete the spools that it made needless."""
        self.site, self._lock = _locked(path, warn, wait_s)
        self._pace, self._next_look = Pace(), 0.0
        self._driven: set[str] = set()
        self._announced: set[str] = set()
        self._union: Union | None = None
        self._shown_rows = self._saved_rows = self._saved_bytes = 0
        self._has_unsaved_copy = False
        self._saved: dict[str, Chain] = {}
        """Where each run ended when its batches were last saved."""
        self._published: tuple[object, dict[str, Chain]] = None, {}
        """The stamp of the store's file, and where each run ends in it."""
        self._file = WorkingFile(self.site)

    @property
    def path(self) -> Path:
        return self.site.path

    def __enter__(self) -> Self:
        try:
            with self._writing():
                self.site.mention_other_folders()
                (self.site.folder / files.DRIVEN).unlink(missing_ok=True)
                others.settle(self.site)
                self.pending = self._read_pending()
                self._mark_published()
                self._publish(self._waiting(recorders_only=False))
        except BaseException:
            self._release()
            raise
        return self

    def __exit__(self, error: object, *_: object) -> None:
        try:
            if error is None:
                self._driven.clear()
                self.publish()
        finally:
            self._release()

    @property
    def log(self) -> Log:
        """All that was appended so far. It is good until the next `tick`, `bound_memory` or `publish`."""
        with self._writing():
            if self._union is None:
                self.site.follow()
            connection, lacking = self._file.read()
            is_new = self._union is None
            if self._union is None:
                self._union, self._shown_rows = Union(connection), 0
                self._union.add_stores({"store": lacking})
            if self._union.add_rows("store", self.pending.rows[self._shown_rows :]) or is_new:
                self._union.show()
            self._shown_rows = len(self.pending.rows)
        return Log(connection, str(self.site.shown), lambda: self._union.kinds() if self._union else KINDS)

    def free_name(self, wanted: str) -> str:
        drain.begin_runs(self.pending, segments.spools_in(self.site.folder))
        return self.pending.free_name(wanted)

    def begin(self, run: str, opening: Batch) -> Appender:
        self._driven.add(run)
        return self.pending.begin(run, opening)

    def appender(self, run: str) -> Appender:
        self._driven.add(run)
        return self.pending.appender(run)

    def copy(self, source: Log, run: str, name: str, last: int = LAST) -> None:
        """Append a run's events up to `last` under another name. Neither hash covers the name."""
        with ExitStack() as stack:
            if not isinstance(source, Reader):
                # This writer's own log does not outlast a write.
                self.publish()
                source = stack.enter_context(Reader([self.path], waiting=False))
            for rows in rows_of(source, {run: name}, last):
                self.pending.put(rows)
                self.bound_memory()

    def rewrite(self, source: Log, kept: Collection[str]) -> None:
        """Replace the store by one that has only these runs of `source`."""
        with self._writing():
            self._close_log()
            rewrite(self.site, self._file, source, kept)
            self._file.publish()
            self.pending = self._read_pending()
            self._mark_published()

    def tick(self) -> None:
        """Call it often, between batches: readers then see what was appended, and a kill cannot lose it."""
        with self._writing():
            self._close_log()
            if self._has_unsaved_copy:
                return self.publish()
            self._save()
            if time.monotonic() >= self._next_look:
                self._next_look = time.monotonic() + _LOOK_INTERVAL_S
                self.site.follow()
                requests = add_requested(self.site, self.pending)
                self._save()
                _delete(requests)
                if self._is_due():
                    return self.publish()
        return self.bound_memory()

    def bound_memory(self) -> None:
        """Move the events into the private copy, if they are many. Nobody sees them there."""
        if self.pending.bytes > FLUSH_BYTES:
            self._has_unsaved_copy |= self._saved_rows < len(self.pending.rows)
            with self._writing():
                self._write(in_place=False)

    def publish(self, change: Change | None = None) -> None:
        """Put all that was appended into the store's file. A `change` to its tables goes in with it."""
        with self._writing():
            self._publish(self._waiting(recorders_only=True), change)

    def _waiting(self, recorders_only: bool) -> Waiting:
        return Waiting(
            self.site.folder, Leftovers(self.path), for_reader=False, recorders_only=recorders_only
        )

    def _publish(self, waiting: Waiting, change: Change | None = None) -> None:
        began, done = time.monotonic(), list(self.when_published)
        self._check_published()
        self._announce()
        for _ in waiting.add_to(self.pending, growing=False):
            if self._is_full():
                self._write(in_place=True)
        if (first := self._first) is not None:
            self._first = None
            first(self.pending)
        requests = add_requested(self.site, self.pending)
        if self.pending.rows or change:
            self._write(in_place=True, change=change)
        self._close_log()
        if self._chains() != self._published[1] or change:
            self._file.publish()
            self._pace.published(began)
        if change:
            self.pending = self._read_pending()
        self._mark_published()
        _delete(requests)
        for misfit in waiting.remove_added():
            self.site.warn(f"{misfit} holds events that do not follow on from those in {self.site.shown}.")
        for tidy in done:
            self.when_published.remove(tidy)
            tidy()

    def _write(self, in_place: bool, change: Change | None = None) -> None:
        self._close_log()
        self._check_published()
        tokens = segments.live_tokens(self.site.folder)
        live = self._driven | {run for run, head in self.pending.heads.items() if head.token in tokens}
        self._file.write(self.pending.rows, live, in_place, change)
        self.pending.take()
        self._saved_rows = 0
        self._published = files.stamp(self.site.file), self._published[1]

    def _save(self) -> None:
        if rows := self.pending.rows[self._saved_rows :]:
            self.site.unveil()
            self._announce()
            chains = self._chains()
            follows = {run: self._saved.get(run, Chain()) for run in chains}
            with self.site.open(files.BATCHES, "ab") as file:
                save_batches(file, {run: was for run, was in follows.items() if was != chains[run]}, rows)
                self._saved_bytes = file.tell()
            self._saved, self._saved_rows = chains, len(self.pending.rows)

    def _is_full(self) -> bool:
        """Short rows wait until they are more, as each write makes DuckDB redo its last row group."""
        if (size := self.pending.bytes) <= FLUSH_BYTES:
            return False
        rows = sum(table.num_rows for _, table in self.pending.rows)
        return size > _SHORT_ROW_BYTES * rows or size > 4 * FLUSH_BYTES

    def _is_due(self) -> bool:
        spools = segments.spools_in(self.site.folder)
        # A recorder that has closed is waiting for this writer.
        if any(not spool.is_live for spool in spools):
            return True
        recorded_bytes = sum(segment.size for spool in spools for segment in spool.settled())
        return self._pace.is_due(self.site.file, self._saved_bytes + recorded_bytes)

    def _announce(self) -> None:
        """Tell readers which runs are alive."""
        if not self._driven <= self._announced:
            self._announced |= self._driven
            with self.site.open(name := f"{files.DRIVEN}-next", "wb") as file:
                file.write("\n".join(self._announced).encode())
            (self.site.folder / name).replace(self.site.folder / files.DRIVEN)

    def _chains(self) -> dict[str, Chain]:
        return {run: head.chain for run, head in self.pending.heads.items()}

    def _read_pending(self) -> PendingEvents:
        with reading(self.site.shown):
            return PendingEvents(lambda: self._file.read()[0], "store", self._file.is_blank())

    def _mark_published(self) -> None:
        self._saved = self._chains()
        self._published = files.stamp(self.site.file), self._saved
        self._saved_bytes, self._has_unsaved_copy = 0, False

    def _check_published(self) -> None:
        """People may add tables of their own meanwhile, but the logs must end where they did."""
        self.site.follow()
        if not self._file.is_copy and files.stamp(self.site.file) != self._published[0]:
            self._close_log()
            if {run: head.chain for run, head in self._read_pending().heads.items()} != self._published[1]:
                raise Halted(
                    f"The runs in {self.site.shown} were changed or replaced while it was written. The newest"
                    f" events wait in {self.site.folder}. Put the store back as it was, and resume."
                )
            self._published = files.stamp(self.site.file), self._published[1]

    def _close_log(self) -> None:
        self._union = None
        self._file.detach()

    def _release(self) -> None:
        try:
            with suppress(OSError, Halted):
                self._file.close()
                for name in (RESERVE, files.DRIVEN):
                    (self.site.folder / name).unlink(missing_ok=True)
        finally:
            self._lock.release()
            self.site.leave()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, duckdb.OperationalError, duckdb.FatalException) as error:
            raise cannot_write(self.site.shown, error) from None


def _delete(paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)


def _locked(path: Path, warn: Callable[[str], None], wait_s: float) -> tuple[Site, Lock]:
    while True:
        site = Site(path, warn)
        try:
            lock = site.lock(files.WRITER_LOCK, wait_s)
        except OSError as error:
            raise BadInput(f"Cannot write beside {path}: {error.strerror}.") from None
        # The store may have been replaced during the wait.
        if identity_of(site.file) == site.identity:
            site.pin()
            return site, lock
        lock.release()
        site.leave()
