"""`replay`: verifying every run of some stores."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from itertools import groupby
from pathlib import Path

import duckdb
from loky import cpu_count

from evstore.errors import EvstoreError
from evstore.replay.choices import Shown
from evstore.replay.levels import SharedByRuns, Verified, verify_run
from evstore.replay.seals import check_strays
from evstore.search.kind import Kinds
from evstore.search.workers import Workers
from evstore.store.log import Log
from evstore.store.opening import Where, open_reader
from evstore.store.reader import Reader, in_least_memory

_BATCHES_A_PROCESS = 1000
"""A few seconds of work, which is worth the start of a process."""
_MOST_PROCESSES = 8
_MOST_SHARED_BYTES = 2**27
"""Each process reads the stores for itself, so larger ones would take several times the memory."""


def verify_stores(
    kinds: Kinds, paths: Sequence[Where], execute: bool, warn: Callable[[str], None]
) -> list[Verified]:
    """Raises `Difference` or `Damaged` at the first fault."""
    warn = cache(warn)

    def verify(memory_limit: str | None) -> list[Verified]:
        with ExitStack() as stack:
            reader = stack.enter_context(open_reader(paths, warn, memory_limit=memory_limit))
            check_strays(reader)
            if execute:
                return verify_runs(reader, kinds, reader.runs(), stack.enter_context(Workers()))
            return _verified_together(reader, kinds, memory_limit)

    return in_least_memory(verify)


def verify_runs(log: Log, kinds: Kinds, runs: list[str], workers: Workers | None = None) -> list[Verified]:
    upgrades = defaultdict(set)
    for run, strategy in log.query("replay_upgrades"):
        upgrades[run].add(strategy)
    shared = SharedByRuns(log, kinds, workers, upgrades, _shown_weights(log))
    by_run = groupby(log.stretches(runs), key=lambda stretch: stretch.run)
    return [verify_run(shared, run, stretches) for run, stretches in by_run]


def _verified_together(reader: Reader, kinds: Kinds, memory_limit: str | None) -> list[Verified]:
    """This process takes the first share of the runs, and workers take the others."""
    first, *others = _shares(reader)
    if not others:
        return verify_runs(reader, kinds, first)
    with Workers(len(others)) as workers:
        workers.hold(kinds)
        paths = [path.absolute() for path in reader.paths]
        results = [workers.submit(_verified_apart, paths, runs, memory_limit) for runs in others]
        verified = verify_runs(reader, kinds, first)
        for runs, result in zip(others, results, strict=True):
            found: list[Verified] = []
            with suppress(EvstoreError):
                found = result()
            # A share that a worker could not vouch for is done again here, which raises what is wrong.
            verified += found if [one.run for one in found] == runs else verify_runs(reader, kinds, runs)
    return verified


def _verified_apart(kinds: Kinds, paths: list[Path], runs: list[str], limit: str | None) -> list[Verified]:
    with suppress(EvstoreError, MemoryError, duckdb.Error), Reader(paths, limit) as reader:
        return verify_runs(reader, kinds, runs)
    return []


def _shares(reader: Reader) -> list[list[str]]:
    """The runs in order, cut into parts of about equal work: one for each process that is worth having."""
    runs, batches = reader.runs(), Counter(dict(reader.query("replay_batches")))
    total = batches.total()
    count = min(cpu_count(), total // _BATCHES_A_PROCESS, _MOST_PROCESSES)
    if count < 2 or sum(path.stat().st_size for path in reader.paths) > _MOST_SHARED_BYTES:
        return [runs]
    shares, done = defaultdict(list), 0
    for run in runs:
        shares[done * count // total].append(run)
        done += batches[run]
    return list(shares.values())


def _shown_weights(log: Log) -> dict[str, Shown]:
    shown: defaultdict[str, dict[int, dict[str, float]]] = defaultdict(dict)
    if log.query("replay_unweighed"):
        for run, round, operators, weights in log.query("replay_policy"):
            shown[run][round] = dict(zip(operators, weights, strict=True))
    return dict(shown)
