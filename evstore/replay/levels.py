"""Verifying one run at every level that its kind and version allow."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import duckdb

from evstore.errors import EvstoreError
from evstore.events.spec import UNDRIVEN, Spec
from evstore.replay import checking, playing
from evstore.replay.checking import RuleChecker, check_occasion
from evstore.replay.choices import Shown
from evstore.replay.difference import Difference
from evstore.replay.imported import ImportedDeriver
from evstore.replay.playing import Player
from evstore.replay.recorded import RecordedDeriver
from evstore.replay.seals import SealChecker
from evstore.search.kind import Kinds
from evstore.search.rebuild import rebuild
from evstore.search.workers import Workers
from evstore.store.hashes import CLOSING, RETUNE
from evstore.store.log import Log
from evstore.store.stretches import Logged, Stretch

RULES, STRATEGY, EXECUTION = ("rules", "strategy", "edits and measures")
CHECKED = "checked"
_DERIVERS: dict[str, Callable[[str, Spec], "Deriver"]] = {
    "recorded": RecordedDeriver,
    "imported": ImportedDeriver,
}


class Deriver(Protocol):
    """The rules of a run whose choices were another program's."""

    derived: list[str]
    taken: list[str]

    def check(self, logged: Logged, occasion: str) -> None:
        """Raise a `Difference` unless the batch follows from those before it."""


@dataclass(frozen=True)
class Verified:
    """What `replay` found true of one run."""

    run: str
    """The run's name."""
    events: int
    """How many events were checked."""
    digest: str
    """The hash that names its history."""
    derived: list[str]
    """What replay worked out again and found the same."""
    taken: list[str]
    """What it could only read from the log, under the seal."""
    levels: dict[str, str]
    """For `rules`, `strategy` and `edits and measures`: `checked`, from which round, or why not."""


@dataclass(frozen=True)
class SharedByRuns:
    """What all the runs of one replay share."""

    log: Log
    kinds: Kinds
    workers: Workers | None
    upgrades: dict[str, set[int]]
    """By run, the versions of its loop that took it over."""
    shown: dict[str, Shown]


def verify_run(shared: SharedByRuns, run: str, stretches: Iterable[Stretch]) -> Verified:
    seals, levels = SealChecker(run), None
    for stretch in _under_one_setting(stretches):
        against_rules = None
        for place, logged in enumerate(stretch.batches()):
            broken = _attempt(run, logged.last, partial(seals.broken, logged))
            if broken and (levels is None or logged.seal is None):
                raise broken.difference
            if levels is None:
                with shared.log.decoding(run):
                    levels = _Levels(shared, run, Spec.of(logged.batch))
            if not place:
                against_rules = _attempt(run, stretch.ends[-1], partial(levels.check_rules, stretch))
            found = [_attempt(run, logged.last, partial(levels.check_batch, logged)), against_rules, broken]
            # A level comes first where it can name the field, since a seal knows only the batch.
            if due := [finding for finding in found if finding and finding.seq <= logged.last]:
                raise min(due, key=lambda finding: finding.vague).difference
    if levels is None:
        raise Difference(run, 0, "run-started", None, "a start")
    return Verified(run, seals.chain.seq + 1, seals.chain.digest, *levels.findings())


class _Levels:
    def __init__(self, shared: SharedByRuns, run: str, spec: Spec) -> None:
        self._shared, self._run, self._spec = shared, run, spec
        self._rules: RuleChecker | None = None
        self._player: Player | None = None
        self._deriver = _DERIVERS[spec.kind](run, spec) if spec.kind in UNDRIVEN else None
        if self._deriver is None:
            self._today = today = shared.kinds.versions_of(spec.kind)
            self._rules = RuleChecker(shared.shown.get(run, {}))
            if today.strategy in (spec.versions.strategy, *shared.upgrades.get(run, ())):
                kind = shared.kinds.kind_named(spec.kind)
                workers = shared.workers if kind.EXECUTES else None
                self._player = Player(run, spec, kind, today, workers, self._rebuilt)

    def check_rules(self, stretch: Stretch) -> None:
        if self._rules is not None:
            self._rules.check(stretch, self._spec)

    def check_batch(self, logged: Logged) -> None:
        assert logged.seal is not None
        occasion = logged.seal.occasion
        if self._deriver is not None:
            self._deriver.check(logged, occasion)
            return
        check_occasion(self._run, logged, occasion)
        if self._player is not None:
            self._player.check(logged, occasion)
        if occasion == RETUNE:
            self._spec = self._spec.after(logged.batch)

    def findings(self) -> tuple[list[str], list[str], dict[str, str]]:
        """What was derived, what was only read, and how far each level went."""
        if self._deriver is not None:
            theirs = "not checked, as another program made these"
            levels = {RULES: CHECKED, STRATEGY: theirs, EXECUTION: theirs}
            return self._deriver.derived, self._deriver.taken, levels
        played, executed = (
            (self._player.played_from, self._player.executed_from) if self._player else (None, None)
        )
        versions, today = self._spec.versions, self._today
        if versions != today:
            why_not = "another version made them"
        elif self._shared.kinds.kind_named(self._spec.kind).EXECUTES:
            why_not = "that needs --execute"
        else:
            why_not = "that would run code from a store"
        other = f"version {versions.strategy} of the loop chose it, and this is version {today.strategy}"
        levels = {
            RULES: CHECKED,
            STRATEGY: _extent(
                played, other if self._player is None else "the run has no round of today's loop"
            ),
            EXECUTION: _extent(executed, why_not),
        }
        derived, taken = list(checking.DERIVED), ["seeds", "evaluator scores", "paid answers"]
        (derived if played == 0 else taken).extend(playing.DERIVED)
        (derived if executed == 0 else taken).extend(("edits", "measures"))
        return derived, taken, levels

    def _rebuilt(self, ids: Iterable[int]) -> dict[int, Any]:
        contents = self._shared.kinds.kind_named(self._spec.kind).contents(self._spec)
        return dict(rebuild(self._shared.log, self._run, contents, ids))


def _extent(first_round: int | None, why_not: str) -> str:
    if first_round is None:
        return f"not checked, as {why_not}"
    return f"{CHECKED} from round {first_round}, where this version took over" if first_round else CHECKED


def _under_one_setting(stretches: Iterable[Stretch]) -> Iterator[Stretch]:
    """Cut after each change of settings, and around a closing check, which is no part of the history."""
    for stretch in stretches:
        occasions = [seal and seal.occasion for seal in stretch.seals]
        yield from stretch.cut(
            [
                place
                for place, (before, after) in enumerate(pairwise(occasions), 1)
                if before in (RETUNE, CLOSING) or after in (CLOSING, None)
            ]
        )


class _Finding(NamedTuple):
    difference: Difference
    seq: int
    vague: bool


def _attempt(run: str, last: int, check: Callable[[], Difference | None]) -> _Finding | None:
    try:
        difference = check()
    except Difference as raised:
        difference = raised
    except (EvstoreError, MemoryError, OSError, duckdb.Error):
        raise
    except Exception as error:  # noqa: BLE001 - an edited log can fail a rule or a loop in any way
        cause = f"no such events ({type(error).__name__}: {error})"
        return _Finding(Difference(run, last, "its batch", "these events", cause), last, True)
    return _Finding(difference, min(difference.details["seq"], last), False) if difference else None
