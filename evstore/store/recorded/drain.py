"""Turning recorders' spools into the events of their runs."""

from collections.abc import Iterator
from pathlib import Path

from evstore.store.hashes import RECORDED
from evstore.store.ledger import Ledger
from evstore.store.recorded.records import as_batch
from evstore.store.recorded.segments import Spool


def begin_runs(ledger: Ledger, spools: list[Spool]) -> None:
    """Start the runs that the store lacks. The oldest is first, so none loses its name to a later one."""
    firsts = (spool.segments[0] for spool in spools if ledger.recorded_run(spool.token) is None)
    openings = [first.opening() for first in firsts if first.follows < 0 and first.opening_size]
    for opening in sorted(openings, key=lambda opening: opening.at):
        ledger.begin(ledger.free_name(opening.name), opening.spec().opening(opening.at))


def add_segments(ledger: Ledger, spool: Spool, growing: bool, misfits: list[Path]) -> Iterator[None]:
    """Append a batch for each segment, and yield after it. Those that do not follow on go into `misfits`."""
    run = ledger.recorded_run(spool.token)
    for segment in spool.segments if growing else spool.settled():
        if not segment.count:
            continue
        if run is None or segment.follows > ledger.heads[run].segment:
            misfits.append(segment.path)
        # A seal's `round` is its segment's number, so a crash before the deletion adds nothing twice.
        elif segment.number > ledger.heads[run].segment:
            ledger.appender(run).append(RECORDED, segment.number, as_batch(segment.records()))
            yield
