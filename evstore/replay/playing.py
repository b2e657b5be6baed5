"""Playing a driven run again with its answers read from the log, and comparing every event."""

import json
from dataclasses import replace
from typing import Any

from evstore import events
from evstore.events.batch import Batch
from evstore.events.spec import Spec
from evstore.replay.difference import Difference, compare
from evstore.search.kind import Kind
from evstore.search.outside import Outside
from evstore.search.position import Position, living
from evstore.search.workers import Workers
from evstore.store import hashes
from evstore.store.log import Logged

_MAY_HOLD: dict[str, set[type[events.Event]]] = {
    hashes.START: {events.Started, events.Given, events.Named},
    hashes.RETUNE: {events.Retuned},
    hashes.NOTE: {events.Launched, events.Forked, events.Ended},
    hashes.ANSWER: {events.Answered},
    hashes.CHECKPOINT: {events.Kept, events.Checkpointed},
}


class Rederiver:
    """With `workers`, it also makes every edit and measure again."""

    def __init__(self, run: str, spec: Spec, kind: Kind, workers: Workers | None) -> None:
        self._run, self._kind, self._workers = run, kind, workers
        self._contents = kind.contents(spec)
        self._tune(spec)
        self._position = Position(state=self._loop.start())
        self._held: dict[int, Any] = {}
        self._answers: dict[str, events.Answered] = {}
        self.derived = [
            "operator choices",
            "policy weights",
            "verdicts",
            "admissions",
            "rewards",
            "evictions",
        ]
        self.derived += ["the best", "checkpoints", *(["edits", "measures"] if workers else [])]
        self.taken = [
            "seeds",
            "evaluator scores",
            "paid answers",
            *([] if workers else ["edits", "measures"]),
        ]

    def check(self, logged: Logged, occasion: str) -> None:
        if occasion == hashes.ROUND:
            self._check_round(logged)
        elif occasion == hashes.CLOSING:
            compare(self._run, logged, self._loop.close(self._position.state, self._outside(logged)))
        else:
            compare(self._run, logged, Batch(), tuple(logged.seqs.keys() - _MAY_HOLD.get(occasion, set())))
            self._answers |= {answer.key: answer for answer in logged.batch.events(events.Answered)}
            for retuned in logged.batch.events(events.Retuned):
                self._tune(replace(self._spec, settings=json.loads(retuned.settings)))
            if occasion == hashes.CHECKPOINT:
                self._check_checkpoint(logged)

    def _tune(self, spec: Spec) -> None:
        problem = None
        if self._workers is not None:
            problem = self._kind.problem(spec, self._kind.OPTIONS())
            self._workers.hold(problem)
        self._spec, self._loop = spec, self._kind.loop(spec, problem)

    def _outside(self, logged: Logged) -> Outside:
        return Outside(
            round=self._position.round,
            logged=logged.batch,
            contents=dict(self._held),
            answers=self._answers,
            submit=self._workers.submit if self._workers else None,
        )

    def _check_round(self, logged: Logged) -> None:
        before, outside = self._position, self._outside(logged)
        weights = before.weights(self._spec)
        derived = self._loop.play(before.state, weights, outside)
        self._position = after = before.after(derived, self._spec, self._loop)
        elapsed_s = next((folded.elapsed_s for folded in logged.batch.events(events.Folded)), None)
        derived.add(
            events.Folded(
                round=before.round,
                epoch=self._loop.epoch(after.state),
                elapsed_s=elapsed_s,
                weights=list(weights) if logged.batch.events(events.Folded)[0].weights else None,
            )
        )
        compare(self._run, logged, derived)
        self._held = living(outside.contents, derived, self._loop.alive(after.state), self._contents)
        self._answers = {key: answer for key, answer in self._answers.items() if answer.round >= after.round}

    def _check_checkpoint(self, logged: Logged) -> None:
        state = events.Checkpointed(round=self._position.round, state=self._position.encoded())
        compare(self._run, logged, Batch(state), (events.Checkpointed,))
        for seq, kept in zip(logged.seqs.get(events.Kept, ()), logged.batch.events(events.Kept), strict=True):
            if kept.id in self._held and kept.data != (made := self._contents.dump(self._held[kept.id])):
                raise Difference(self._run, int(seq), "content.data", repr(kept.data), repr(made))
