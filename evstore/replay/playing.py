"""The second and third levels of replay: playing a run again with its answers read from the log."""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from evstore import events
from evstore.events.batch import Batch
from evstore.events.spec import Spec, Versions
from evstore.replay.difference import Difference, compare
from evstore.search.kind import Kind
from evstore.search.loop import Loop, oldest_round
from evstore.search.outside import Outside
from evstore.search.position import living
from evstore.search.restoring import Folding
from evstore.search.workers import Workers
from evstore.store import hashes
from evstore.store.stretches import Logged

DERIVED = ("parents", "evictions", "evaluator checks", "the best", "checkpoints")


class Player:
    """It plays the rounds of today's loop, and only folds those of an earlier one.

    With `workers` it also makes the edits and measures of today's problem again. `rebuilt` gives the
    contents that an upgraded run went on from.
    """

    def __init__(
        self,
        run: str,
        spec: Spec,
        kind: Kind,
        today: Versions,
        workers: Workers | None,
        rebuilt: Callable[[Iterable[int]], dict[int, Any]],
    ) -> None:
        self._run, self._kind, self._today, self._rebuilt = run, kind, today, rebuilt
        self._workers, self._executing = workers, False
        self._contents = kind.contents(spec)
        self._folding = Folding(spec, self._loop)
        self._held: dict[int, Any] = {}
        self._answers: dict[str, events.Answered] = {}
        self.played_from: int | None = None
        self.executed_from: int | None = None

    def check(self, logged: Logged, occasion: str) -> None:
        folding = self._folding
        self._answers |= {answer.key: answer for answer in logged.batch.events(events.Answered)}
        if occasion == hashes.RETUNE or folding.spec.versions.strategy != self._today.strategy:
            folding.take(occasion, logged.batch)
            if events.Upgraded in logged.batch:
                self._held = self._rebuilt(folding.loop.alive(folding.position.state))
        elif occasion == hashes.ROUND:
            self._check_round(logged)
        elif occasion == hashes.CLOSING:
            compare(self._run, logged, folding.loop.close(folding.position.state, self._outside(logged)))
        elif occasion == hashes.CHECKPOINT:
            self._check_checkpoint(logged)

    def _loop(self, spec: Spec) -> Loop[Any]:
        self._executing = self._workers is not None and spec.versions == self._today
        problem = None
        if self._workers is not None and self._executing:
            problem = self._kind.problem(spec, self._kind.OPTIONS(rules=self._kind.RULES.of(spec.settings)))
            self._workers.hold(problem)
        return self._kind.loop(spec, problem)

    def _outside(self, logged: Logged) -> Outside:
        return Outside(
            round=self._folding.position.round,
            logged=logged.batch,
            contents=dict(self._held),
            answers=self._answers,
            submit=self._workers.submit if self._workers and self._executing else None,
        )

    def _check_round(self, logged: Logged) -> None:
        folding, outside = self._folding, self._outside(logged)
        before, loop = folding.position, folding.loop
        derived = loop.play(before.state, before.weights(folding.spec), outside)
        folding.take(hashes.ROUND, derived)
        after = folding.position
        for folded in logged.batch.events(events.Folded)[:1]:
            derived.add(msgspec.structs.replace(folded, round=before.round, epoch=loop.epoch(after.state)))
        compare(self._run, logged, derived)
        self._held = living(outside.contents, derived, loop.alive(after.state), self._contents)
        since = oldest_round(loop, after.state, after.round)
        self._answers = {key: answer for key, answer in self._answers.items() if answer.round >= since}
        if self.played_from is None:
            self.played_from = before.round
        if self.executed_from is None and self._executing:
            self.executed_from = before.round

    def _check_checkpoint(self, logged: Logged) -> None:
        position = self._folding.position
        state = events.Checkpointed(round=position.round, state=position.encoded())
        compare(self._run, logged, Batch(state), (events.Checkpointed,))
        for seq, kept in zip(logged.seqs.get(events.Kept, ()), logged.batch.events(events.Kept), strict=True):
            if kept.id in self._held and kept.data != (made := self._contents.dump(self._held[kept.id])):
                raise Difference(self._run, int(seq), "content.data", repr(kept.data), repr(made))
