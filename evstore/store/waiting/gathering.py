"""What waits in a store's side folder, and the events that it comes to."""

from collections.abc import Iterator
from io import BytesIO
from itertools import groupby
from pathlib import Path
from uuid import uuid4

import msgspec
import pyarrow as pa

from evstore.errors import Damaged
from evstore.events import Answered
from evstore.events.batch import Batch
from evstore.store.disk.files import BATCHES, DRIVEN, WRITER_LOCK, in_folder, read_if_there
from evstore.store.disk.locks import Lock
from evstore.store.hashes import ANSWER
from evstore.store.recorded import drain, segments
from evstore.store.waiting.answers import read_answers
from evstore.store.waiting.batches import read_batches
from evstore.store.waiting.leftovers import Leftovers
from evstore.store.waiting.pending import PendingEvents

MISFIT = "misfit-"


class Waiting:
    """A reader makes this before it opens the store: a file that is gone by then has been published in it."""

    def __init__(
        self, folder: Path, leftovers: Leftovers, for_reader: bool, recorders_only: bool = False
    ) -> None:
        self.folder, self._leftovers = folder, leftovers
        self.is_written = for_reader and Lock(folder / WRITER_LOCK).is_held()
        self.misfits: list[Path] = []
        """Files that do not follow on from this store's log, as when it was replaced by an older copy."""
        self.spools = segments.spools_in(folder, for_reader)
        # A living writer saves its answers within a moment.
        self.answers = [] if self.is_written or recorders_only else in_folder(folder, "answers-")
        self.answers += [] if recorders_only else leftovers.answers
        paths = [] if recorders_only else [folder / BATCHES, *self.answers]
        self._data = {path: data for path in paths if (data := read_if_there(path))}
        self._driven = self._read_driven() if self.is_written else set()
        self._saved: set[tuple[str, str]] = set()

    def __bool__(self) -> bool:
        return bool(self._data or self.spools or self._leftovers)

    def live_runs(self, pending: PendingEvents) -> set[str]:
        """The runs whose process was alive before the store was opened, or is now."""
        driven = self._read_driven() if Lock(self.folder / WRITER_LOCK).is_held() else set()
        tokens = {spool.token for spool in self.spools if spool.is_live} | segments.live_tokens(self.folder)
        return self._driven | driven | {run for run, head in pending.heads.items() if head.token in tokens}

    def add_to(self, pending: PendingEvents, growing: bool) -> Iterator[bool]:
        """Append it all, in steps that each end with whole batches. Each tells whether a crash left it.

        With `growing`, that includes the segments that recorders are still writing.
        """
        try:
            for _ in self._add_batches(pending):
                yield not self.is_written
            for path in self.answers:
                self._add_answers(pending, path)
                # `evstore try` saves answers without being the store's writer.
                yield False
            for _ in self._leftovers.add_segments(pending, self.misfits):
                yield True
            drain.begin_runs(pending, self.spools)
            for spool in self.spools:
                for _ in drain.add_segments(pending, spool, growing, self.misfits):
                    yield not spool.is_live and not self.is_written
        except (msgspec.DecodeError, pa.ArrowInvalid, KeyError) as error:
            raise Damaged(
                f"The events that wait in {self.folder} cannot be read ({error}). Use the version of evstore"
                " that wrote them, or move that folder away to go on without them."
            ) from None

    def remove_added(self) -> list[Path]:
        """Once it is published. The files that did not fit are kept under new names, which are returned."""
        settled = (segment.path for spool in self.spools for segment in spool.settled())
        added = {self.folder / BATCHES, *self.answers, *settled, *self._leftovers.spent_files()}
        for path in added.difference(self.misfits):
            path.unlink(missing_ok=True)
        return [
            path.replace(path.with_name(f"{MISFIT}{uuid4().hex[:8]}-{path.name}")) for path in self.misfits
        ]

    def _add_batches(self, pending: PendingEvents) -> Iterator[None]:
        for saved in read_batches(BytesIO(self._data.pop(self.folder / BATCHES, b""))):
            if all(pending.chain(run) == chain for run, chain in saved.follows.items()):
                pending.put(rows := saved.rows())
                for table in (table for kind, table in rows if kind is Answered):
                    self._saved.update(zip(table["run"].to_pylist(), table["key"].to_pylist(), strict=True))
                yield
            elif any(pending.chain(run).seq <= chain.seq for run, chain in saved.follows.items()):
                self.misfits.append(self.folder / BATCHES)
                return

    def _add_answers(self, pending: PendingEvents, path: Path) -> None:
        if not (spooled := read_answers(self._data.get(path, b""))):
            return
        run = spooled[0].run
        found = pending.published("answer_keys", run=run, opening=spooled[0].opening_seal)
        if not found:
            self.misfits.append(path)
            return
        held = set(found[0][0] or ()) | {key for of, key in self._saved if of == run}
        missing = [line.answered for line in spooled if line.answered.key not in held]
        self._saved.update((run, answered.key) for answered in missing)
        appender = pending.appender(run)
        for round, answers in groupby(missing, lambda answered: answered.round):
            appender.append(ANSWER, round, Batch(*answers))

    def _read_driven(self) -> set[str]:
        return set(read_if_there(self.folder / DRIVEN).decode(errors="replace").split("\n"))
