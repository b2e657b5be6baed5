"""Moving recorders' spools into the store. Whoever holds the store's lock does it."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from evstore.store.hashes import RECORDED
from evstore.store.recorded import spool
from evstore.store.recorded.records import Opening, as_batch

if TYPE_CHECKING:
    from evstore.store.writer import Writer


def drain(writer: "Writer", own: str | None = None) -> None:
    """Append the spools of recorders that have closed or died, and that of the caller's token."""
    for stem in spool.stems(writer.path):
        if own is not None and stem.name.endswith(own):
            _drain(writer, stem)
        elif stem not in writer.drained and not spool.is_live(stem):
            writer.drained.add(stem)
            writer.when_published.append(partial(spool.remove_lock, stem))
            _drain(writer, stem)


def _drain(writer: "Writer", stem: Path) -> None:
    appender, done = None, -1
    for path, number, records in spool.read_segments(stem):
        if records and isinstance(opening := records[0], Opening):
            if appender is None:
                # A seal's `round` is its segment's number, so a crash before the deletion adds nothing twice.
                for run, last in writer.log.query("recorded_run", token=opening.about["token"]):
                    appender, done = writer.appender(run), last
            appender = appender or writer.begin(
                writer.free_name(opening.name), opening.spec().opening(opening.at)
            )
            if number > done:
                appender.append(RECORDED, number, as_batch(records, opening.higher_is_better))
                writer.bound_memory()
        writer.when_published.append(path.unlink)
