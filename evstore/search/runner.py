"""Playing rounds until the budget is spent. They run on a thread, while the main one writes and reports."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass

import pyarrow.compute as pc

from evstore.errors import Stopped
from evstore.events import Chosen, Drawn, Ended
from evstore.events.batch import Batch
from evstore.events.spec import now
from evstore.search.live_run import LiveRun
from evstore.search.options import Budget
from evstore.search.outside import Outside, RoundSoFar, in_thread
from evstore.search.workers import Workers
from evstore.store.hashes import CLOSING, NOTE
from evstore.store.writer import Writer

FINISHED, INTERRUPTED, HALTED = "finished", "interrupted", "halted"
TIME_IS_SPENT = "its time is spent"
_TICK_S = 0.1
_GRACE_S = 5.0
"""How long a round may go on after Ctrl-C. A second Ctrl-C does not wait."""


@dataclass(frozen=True)
class Progress:
    run: str
    kind: str
    round: int
    elapsed_s: float
    draws: int
    no_ops: int
    loss: float | None
    score: float | None
    weights: dict[str, float]
    stopping: bool


Watch = Callable[[Progress], None]


class Runner:
    def __init__(self, live_run: LiveRun, workers: Workers, budget: Budget, interrupted: list[float]) -> None:
        self._live_run, self._workers, self._budget, self._interrupted = (
            live_run,
            workers,
            budget,
            interrupted,
        )
        self._published, self._abandoned = threading.Event(), threading.Event()
        self._began: float | None = None
        self._closing = self._owing = False
        self._tally = RoundSoFar()
        self._weights: list[float] = []
        self._loss: float | None = None

    def run(self, writer: Writer, watch: Watch | None) -> str:
        """Search, publish and return the run's status. An error is raised once all before it is safe."""
        rounds = in_thread(self._search)
        try:
            self._live_run.write()
            # Nothing is paid for until the store has the run that a saved answer would belong to.
            writer.publish()
            self._published.set()
            while not wait([rounds], _TICK_S).done and not self._out_of_patience():
                self._live_run.write()
                writer.tick()
                if watch is not None:
                    watch(self._progress())
        finally:
            self._abandoned.set()
            self._published.set()
        error = rounds.exception() if rounds.done() else None
        reason, closing = rounds.result() if rounds.done() and error is None else (None, Batch())
        status = HALTED if error else FINISHED if reason else INTERRUPTED
        reason = type(error).__name__ if error else reason
        ended = Ended(status=status, reason=reason, elapsed_s=self._elapsed_s(), at=now())
        self._live_run.close((CLOSING, closing), (NOTE, Batch(ended)))
        writer.when_published.append(self._live_run.tidy)
        if error is not None:
            writer.publish()
            raise error
        if watch is not None:
            watch(self._progress())
        return status

    def _search(self) -> tuple[str | None, Batch]:
        live_run, loop = self._live_run, self._live_run.loop
        self._workers.warm()
        self._published.wait()
        self._began = time.monotonic()
        while not (reason := self._reason()) and not self._must_stop():
            self._weights = live_run.position.weights(live_run.spec)
            outside = self._outside()
            try:
                events = loop.play(live_run.position.state, self._weights, outside)
            except Stopped as stop:
                reason = None if self._interrupted else str(stop) or TIME_IS_SPENT
                break
            self._tally = RoundSoFar(score=self._tally.score)
            live_run.append_round(events, outside.contents, self._weights, self._elapsed_s())
            self._note(events)
        self._closing = True
        closing = Batch()
        # A second proof of the same history would only repeat the first.
        if live_run.position.round not in (0, live_run.proved_at):
            with suppress(Stopped):
                closing = loop.close(live_run.position.state, self._outside())
        self._note(closing)
        return reason, closing

    def _must_stop(self) -> bool:
        """Ctrl-C lets the first round start, so that there is a result."""
        return self._abandoned.is_set() or bool(self._interrupted and self._live_run.position.round)

    def _reason(self) -> str | None:
        position = self._live_run.position
        self._owing = getattr(self._live_run.loop, "owes", lambda _: False)(position.state)
        if self._owing:
            return None
        spent = self._budget.spent(self._elapsed_s() if position.round else 0, position.draws, position.round)
        if spent is not None:
            return TIME_IS_SPENT if spent == "time" else f"its {spent} are spent"
        return self._live_run.loop.ended(position.state, bool(self._budget))

    def _outside(self) -> Outside:
        draws, time_s = self._budget.draws, self._budget.time_s
        return Outside(
            round=self._live_run.position.round,
            contents=dict(self._live_run.held),
            answers=self._live_run.answers,
            save=self._live_run.save,
            submit=self._workers.submit,
            may_start=self._may_start,
            abandoned=self._abandoned,
            interrupted=lambda: bool(self._interrupted),
            draws_left=None if draws is None else draws - self._live_run.position.draws,
            time_left_s=lambda: None if time_s is None else time_s - self._elapsed_s(),
            budgeted=bool(self._budget),
            workers=self._workers.count,
            costs=self._live_run.costs,
            tally=self._tally,
        )

    def _may_start(self) -> bool:
        in_time = self._budget.time_s is None or self._elapsed_s() < self._budget.time_s
        return (
            (in_time or self._closing or self._owing)
            and not self._interrupted
            and not self._abandoned.is_set()
        )

    def _out_of_patience(self) -> bool:
        if len(self._interrupted) != 1:
            return bool(self._interrupted)
        return not self._closing and time.monotonic() > self._interrupted[0] + _GRACE_S

    def _elapsed_s(self) -> float:
        return self._live_run.elapsed_s + (0 if self._began is None else time.monotonic() - self._began)

    def _note(self, events: Batch) -> None:
        lowest = pc.min(events.table(Drawn)["loss"]).as_py()
        if lowest is not None and (self._loss is None or lowest < self._loss):
            self._loss = lowest
        for chosen in events.events(Chosen):
            self._tally.score = chosen.score

    def _progress(self) -> Progress:
        position = self._live_run.position
        return Progress(
            run=self._live_run.run,
            kind=self._live_run.spec.kind,
            round=position.round,
            elapsed_s=self._elapsed_s(),
            draws=position.draws + self._tally.draws,
            no_ops=position.no_ops + self._tally.no_ops,
            loss=None if self._live_run.spec.higher_is_better else self._loss,
            score=self._tally.score,
            weights=dict(zip(self._live_run.spec.operators, self._weights, strict=False)),
            stopping=bool(self._interrupted),
        )
