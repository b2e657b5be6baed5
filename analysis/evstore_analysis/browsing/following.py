"""A run's log, now and as it grows."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from evstore.store.opening import open_reader, stamp
from evstore_analysis.browsing import attempts
from evstore_analysis.browsing.attempts import Filter
from evstore_analysis.browsing.runs import listed_runs
from evstore_analysis.sql import Row
from evstore_analysis.wording import Table

_POLL_S, _RECHECK_S = 0.5, 5.0
_MOST_NEW = 20
_REST = 5
"""How many times as long as a look took it waits before the next, to leave the run its processor."""


@dataclass(frozen=True)
class LogPage:
    """The new `rows`. The table begins with `known` earlier ones, so that its columns stay in line."""

    rows: list[Row]
    table: Table
    known: int


def log_pages(
    db: Path, name: str | None, wanted: Filter, follow: bool, warn: Callable[[str], None]
) -> Iterator[LogPage]:
    """The log so far, and with `follow` each addition to it until the run stops."""
    warn, shown = cache(warn), list[Row]()
    seen: set[tuple[int, int]] | None = None
    while True:
        mark, began = stamp([db]), time.monotonic()
        with open_reader(db, warn) as reader:
            (run,) = listed_runs(reader, name := reader.run_named(name))
            if lists_attempts := wanted.lists_attempts(run):
                rows = attempts.attempts(reader, run, replace(wanted, last=None) if follow else wanted)
            else:
                rows = attempts.milestones(reader, run, wanted.last if seen is None else _MOST_NEW)
        if lists_attempts and not wanted.last and len(rows) == wanted.most(run):
            warn(f"These are the newest {len(rows):,}. --last N gives more.")
        new = [row for row in rows if seen is None or (row["round"], row["id"]) not in seen]
        if shown and not lists_attempts:
            new = [row for row in new if (row["round"], row["id"]) > (shown[-1]["round"], shown[-1]["id"])]
        new = new[-wanted.last :] if seen is None and wanted.last else new
        if new or seen is None:
            tabled = attempts.attempts_table if lists_attempts else attempts.milestones_table
            yield LogPage(new, tabled(run, shown + new), len(shown))
        seen, shown = (seen or set()) | {(row["round"], row["id"]) for row in rows}, (shown + new)[-200:]
        if not follow or run["status"] != "running":
            return
        time.sleep(min(_REST * (time.monotonic() - began), 1.0))
        # A run that is killed changes no file, so it is looked at now and then regardless.
        while stamp([db]) == mark and time.monotonic() < began + _RECHECK_S:
            time.sleep(_POLL_S)
