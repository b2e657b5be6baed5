"""A live run's side of the log: its position, and what it appends as rounds and answers come in."""

from collections.abc import Callable, Iterable, Sequence
from threading import RLock
from typing import Any

from evstore.errors import Stopped
from evstore.events import Answered, Checkpointed, Folded, Kept, Started
from evstore.events.batch import Batch
from evstore.events.spec import Spec
from evstore.search.kind import Contents
from evstore.search.loop import Loop, oldest_round
from evstore.search.position import Position, living
from evstore.search.rebuild import rebuild
from evstore.store.disk.site import cannot_write
from evstore.store.hashes import ANSWER, CHECKPOINT, ROUND
from evstore.store.log import Log
from evstore.store.waiting.answers import AnswerSpool, Spooled
from evstore.store.writer import Writer

# Together these bound the work of a resume, and of rebuilding any one candidate.
_CHECKPOINT_ROUNDS = 50
_CHECKPOINT_ADMISSIONS = 4000


class LiveRun:
    """Picks up a run where its log ends.

    Any thread may append. That only queues the events, so a round never waits for the last one's hashes.
    """

    def __init__(
        self,
        writer: Writer,
        run: str,
        spec: Spec,
        loop: Loop[Any],
        contents: Contents[Any],
        restored: tuple[Position, Position],
    ) -> None:
        log = writer.log
        self.run, self.spec, self.loop = run, spec, loop
        self._store, self._contents = writer.path, contents
        self._appender = writer.appender(run)
        self._opening_seal = log.opening_seal(run)
        self._checkpointed, self.position = restored
        self.elapsed_s = log.elapsed_s(run)
        self.held = dict(rebuild(log, run, contents, loop.alive(self.position.state)))
        self._whole = {id for (id,) in log.query("kept_ids", run=run)} & self.held.keys()
        own = self._answers(log, run)
        self.answers = {k: v for origin in self._origins(log) for k, v in self._answers(log, origin).items()}
        self.answers |= own
        self.costs: dict[str, float | None] = dict(log.query("spent", run=run))
        ((self.proved_at,),) = log.query("closed_at", run=run)
        self._saved = set(own)
        self._arrived: list[Answered] = []
        self._queue: list[tuple[str, int, Callable[[], Batch]]] = []
        self._spool = AnswerSpool(writer.path)
        self._mutex = RLock()
        self._open = True
        self._checkpoint_rounds = _CHECKPOINT_ROUNDS

    def save(self, answered: Answered) -> None:
        """Once this returns, the answer outlives any crash."""
        if answered.key not in self._saved:
            try:
                self._spool.save(Spooled(self.run, self._opening_seal, answered))
            except OSError as error:
                raise cannot_write(self._store, error) from None
            with self._mutex:
                self._saved.add(answered.key)
                self._arrived.append(answered)

    def append(self, occasion: str, events: Batch) -> None:
        self._enqueue(occasion, lambda: events)

    def write(self) -> None:
        """Hand what is queued to the writer. Only the writer's thread may call it."""
        with self._mutex:
            self._enqueue_answers()
            queue, self._queue = self._queue, []
        for occasion, round, events in queue:
            self._appender.append(occasion, round, events())

    def append_round(
        self, events: Batch, made: dict[int, Any], weights: Sequence[float], elapsed_s: float
    ) -> None:
        after = self.position.after(events, self.spec, self.loop)
        events.add(
            Folded(
                round=self.position.round,
                epoch=self.loop.epoch(after.state),
                elapsed_s=elapsed_s,
                weights=list(weights),
            )
        )
        held = living(made, events, self.loop.alive(after.state), self._contents)
        kept = events.table(Kept)["id"].to_pylist() if Kept in events else []
        with self._mutex:
            self.append(ROUND, events)
            self.position, self.held, self._saved = after, held, self._saved & self.answers.keys()
            self._whole = self._whole.union(kept) & held.keys()
            if (
                after.round - self._checkpointed.round >= self._checkpoint_rounds
                or after.admitted - self._checkpointed.admitted >= _CHECKPOINT_ADMISSIONS
            ):
                self.checkpoint()

    def checkpoint(self) -> None:
        with self._mutex:
            if self.position.round > self._checkpointed.round:
                held, fresh = self.held, sorted(self.held.keys() - self._whole)
                kept = (Kept(id=id, data=self._contents.dump(held[id])) for id in fresh)
                state = Checkpointed(round=self.position.round, state=self.position.encoded())
                self._enqueue(CHECKPOINT, lambda: Batch(*kept, state))
                # A state that grows with the run is written more rarely, so the store stays linear in it.
                self._checkpoint_rounds = max(_CHECKPOINT_ROUNDS, len(state.state) // 1000)
                self._checkpointed, self._whole = self.position, set(self.held)

    def close(self, *last: tuple[str, Batch]) -> None:
        """Write a checkpoint and these. A round that was abandoned can no longer add anything."""
        with self._mutex:
            self.checkpoint()
            for occasion, events in last:
                self.append(occasion, events)
            self._open = False
            self.write()

    def tidy(self) -> None:
        """Call it once all that was appended is published."""
        with self._mutex:
            if not self._arrived:
                self._spool.remove()

    def _enqueue(self, occasion: str, events: Callable[[], Batch]) -> None:
        with self._mutex:
            if not self._open:
                raise Stopped
            self._enqueue_answers()
            self._queue.append((occasion, self.position.round, events))

    def _enqueue_answers(self) -> None:
        if self._arrived and self._open:
            answers, self._arrived = Batch(*self._arrived), []
            self._queue.append((ANSWER, self.position.round, lambda: answers))

    def _origins(self, log: Log) -> Iterable[str]:
        origins = (origin for (origin,) in log.query("origins", run=self.run))
        return [origin for origin in origins if log.events(Started, origin) == log.events(Started, self.run)]

    def _answers(self, log: Log, run: str) -> dict[str, Answered]:
        since = oldest_round(self.loop, self.position.state, self.position.round)
        rows = log.query("answers_since", run=run, round=since)
        answers = (Answered(**dict(zip(Answered.__struct_fields__, row, strict=True))) for row in rows)
        return {answered.key: answered for answered in answers}
