"""`replay`: verifying every run of some stores."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from itertools import groupby

import duckdb

from evstore.errors import Halted
from evstore.replay.choices import Shown
from evstore.replay.levels import Setting, Verified, verify_run
from evstore.replay.seals import check_strays
from evstore.search.kind import Kinds
from evstore.search.workers import Workers
from evstore.store.log import Log
from evstore.store.opening import Where, open_reader

_MEMORY_LIMITS = ("400MB", "2GB", None)
"""DuckDB keeps what it has read up to its limit. It needs more only where many large rows lie together."""


def verify_stores(
    kinds: Kinds, paths: Sequence[Where], execute: bool, warn: Callable[[str], None]
) -> list[Verified]:
    """Raises `Difference` or `Damaged` at the first fault."""
    warn = cache(warn)
    for limit in _MEMORY_LIMITS:
        with suppress(duckdb.OutOfMemoryException, MemoryError), ExitStack() as stack:
            log = stack.enter_context(open_reader(paths, warn, memory_limit=limit))
            return list(_verified(log, kinds, stack.enter_context(Workers()) if execute else None))
    raise Halted("Replay ran out of memory, so nothing is known of the store. Try it on a machine with more.")


def _verified(log: Log, kinds: Kinds, workers: Workers | None) -> Iterator[Verified]:
    check_strays(log)
    upgrades = defaultdict(set)
    for run, strategy in log.query("replay_upgrades"):
        upgrades[run].add(strategy)
    setting, runs = Setting(log, kinds, workers, upgrades, _shown_weights(log)), log.runs()
    for run, stretches in groupby(log.stretches(runs), key=lambda stretch: stretch.run):
        yield verify_run(setting, run, stretches)


def _shown_weights(log: Log) -> dict[str, Shown]:
    shown: defaultdict[str, dict[int, dict[str, float]]] = defaultdict(dict)
    if log.query("replay_unweighed"):
        for run, round, operators, weights in log.query("replay_policy"):
            shown[run][round] = dict(zip(operators, weights, strict=True))
    return dict(shown)
