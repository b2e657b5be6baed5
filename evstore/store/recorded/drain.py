"""Turning recorders' spools into the events of their runs."""

from collections.abc import Iterator
from pathlib import Path

from evstore.store.hashes import RECORDED
from evstore.store.recorded.records import as_batch
from evstore.store.recorded.segments import Spool
from evstore.store.waiting.pending import PendingEvents


def begin_runs(pending: PendingEvents, spools: list[Spool]) -> None:
    """Start the runs that the store lacks. The oldest is first, so none loses its name to a later one."""
    firsts = (spool.segments[0] for spool in spools if pending.recorded_run(spool.token) is None)
    openings = [first.opening() for first in firsts if first.follows < 0 and first.opening_size]
    for opening in sorted(openings, key=lambda opening: opening.at):
        pending.begin(pending.free_name(opening.name), opening.spec().opening(opening.at))


def add_segments(pending: PendingEvents, spool: Spool, growing: bool, misfits: list[Path]) -> Iterator[None]:
    """Append a batch for each segment, and yield after it. Those that do not follow on go into `misfits`."""
    run = pending.recorded_run(spool.token)
    for segment in spool.segments if growing else spool.settled():
        if not segment.count:
            continue
        if run is None or segment.follows > pending.heads[run].segment:
            misfits.append(segment.path)
        # A seal's `round` is its segment's number, so a crash before the deletion adds nothing twice.
        elif segment.number > pending.heads[run].segment:
            pending.appender(run).append(RECORDED, segment.number, as_batch(segment.records()))
            yield
