"""`replay`: verifying every run of some stores."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import cache
from itertools import groupby

from evstore.replay.choices import Shown
from evstore.replay.levels import Setting, Verified, verify_run
from evstore.replay.seals import check_strays
from evstore.search.kind import Kinds
from evstore.search.workers import Workers
from evstore.store.log import Log
from evstore.store.opening import Where, open_reader
from evstore.store.reader import in_least_memory


def verify_stores(
    kinds: Kinds, paths: Sequence[Where], execute: bool, warn: Callable[[str], None]
) -> list[Verified]:
    """Raises `Difference` or `Damaged` at the first fault."""
    warn = cache(warn)

    def verify(memory_limit: str | None) -> list[Verified]:
        with ExitStack() as stack:
            log = stack.enter_context(open_reader(paths, warn, memory_limit=memory_limit))
            return list(_verified(log, kinds, stack.enter_context(Workers()) if execute else None))

    return in_least_memory(verify)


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
