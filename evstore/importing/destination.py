"""A store that is being imported into."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from evstore.errors import BadInput
from evstore.events import Drawn, Ended
from evstore.events.base import schema
from evstore.events.batch import Batch
from evstore.events.labels import Labelled
from evstore.events.spec import now
from evstore.importing.conversion import Tables, Telling
from evstore.importing.recognising import continued, superseded
from evstore.importing.source import SourceRun
from evstore.store.appender import Appender
from evstore.store.hashes import NOTE, RECORDED
from evstore.store.opening import Where, open_reader
from evstore.store.reader import in_least_memory
from evstore.store.writer import Writer

_BATCH_ROWS, _BATCH_BYTES = 200_000, 2**25


@dataclass(frozen=True, kw_only=True)
class Imported:
    """What became of one run."""

    run: str
    format: str
    outcome: Literal["added", "extended", "unchanged"]
    new: int
    """How many were added, of the `unit`."""
    unit: Literal["candidate", "event"]
    missing: Counter[str] = field(default_factory=Counter)
    notes: Sequence[str] = ()


class Destination:
    def __init__(self, writer: Writer, warn: Callable[[str], None]) -> None:
        self._writer, self._warn = writer, warn
        self._births: dict[str, object] = {}

    def add(self, source: SourceRun) -> Imported:
        """Add a run. If the store holds it as it was earlier, add just what is new."""
        if not (source.name.strip() and source.name.isprintable()):
            raise BadInput(f"A run needs a printable name, not {source.name!r}. Give it one with --name.")
        if source.candidates.is_empty():
            raise BadInput("It holds no candidate, so there is nothing to import.")
        writer, telling, notes = self._writer, Telling(source, self._warn), list(source.notes)
        if found := continued(writer.log, telling):
            run, tables, missing = found
            appender = writer.appender(run)
            has_ended = writer.log.table(Ended, run).num_rows > 0
        else:
            run, has_ended = writer.free_name(source.name), False
            tables, missing = telling.told()
            earlier = superseded(writer.log, telling)
            for old in earlier:
                self._exclude(old)
                notes.append(f"The store's run {old!r} is an earlier copy of this one, and is now excluded.")
            appender = writer.begin(run, telling.spec.opening(source.started))
            if run != source.name and source.name not in earlier:
                notes.append(f"The store's run {source.name!r} differs from this one, and stays as it is.")
        before = appender.chain
        self._append(appender, tables)
        if source.status is not None and (appender.chain != before or not has_ended):
            ended = Ended(status=source.status, reason=None, elapsed_s=source.elapsed_s, at=None)
            appender.append(RECORDED, 0, Batch(ended))
        if found and appender.chain == before:
            return Imported(run=run, format=source.format, outcome="unchanged", new=0, unit="candidate")
        return Imported(
            run=run,
            format=source.format,
            outcome="extended" if found else "added",
            new=len(tables.get(Drawn, ())),
            unit="candidate",
            missing=missing,
            notes=notes,
        )

    def copy(self, store: Where) -> list[Imported]:
        """Add every run of another store, once its seals are checked."""
        from evstore.importing.copying import copy_runs

        held = set(self._writer.log.runs())

        def copied(memory_limit: str | None) -> list[Imported]:
            with open_reader([store], self._warn, memory_limit=memory_limit, live=False) as reader:
                return [
                    Imported(
                        run=name,
                        format="evstore",
                        outcome="added" if name not in held else "extended" if new else "unchanged",
                        new=new,
                        unit="event",
                        notes=[f"It is called {run!r} in {store}."] if run != name else [],
                    )
                    for run, name, new in copy_runs(reader, self._writer, self._births)
                ]

        return in_least_memory(copied)

    def _exclude(self, run: str) -> None:
        """Or `compare` would count one search twice."""
        held = self._writer.log.events(Labelled, run)
        tags, note = (held[-1].tags, held[-1].note) if held else ([], None)
        label = Labelled(former_name=None, tags=tags, note=note, excluded=True, at=now())
        self._writer.appender(run).append(NOTE, 0, Batch(label))

    def _append(self, appender: Appender, tables: Tables) -> None:
        # The digest of these batches is a sum over rows, so importing in steps gives that of one import.
        for kind, table in tables.items():
            row_bytes = 1 + int(table.estimated_size()) // max(1, len(table))
            for part in table.iter_slices(max(1, min(_BATCH_ROWS, _BATCH_BYTES // row_bytes))):
                batch = Batch()
                batch.add_table(kind, part.to_arrow().cast(schema(kind)))
                appender.append(RECORDED, 0, batch)
                self._writer.bound_memory()


@contextmanager
def importing(db: Where, warn: Callable[[str], None] = warnings.warn) -> Iterator[Destination]:
    """The store gets all that was added when the block ends, or after an error nothing."""
    with Writer(Path(db).expanduser(), warn) as writer:
        yield Destination(writer, warn)
