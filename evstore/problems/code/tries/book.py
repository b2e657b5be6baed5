"""A run that lasts over many calls. A call locks its store only to append, so worktrees can share it."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import Any

import msgspec

from evstore.errors import Halted
from evstore.events import Answered, Checkpointed, Ended, Folded, Kept, Retuned
from evstore.events.batch import Batch
from evstore.events.spec import Spec, canonical, now
from evstore.problems.code import kind
from evstore.problems.code.contents import ProgramContents
from evstore.problems.code.loops.asking import Search
from evstore.problems.code.program import Program
from evstore.problems.code.running.live import LiveTask
from evstore.problems.code.running.outcomes import Outcome
from evstore.problems.code.tries.loop import Handed, TryLoop, TryState
from evstore.problems.code.tries.memo import Bookmark
from evstore.problems.code.tries.wording import duration
from evstore.search.outside import Outside
from evstore.search.position import Position
from evstore.search.restoring import restore
from evstore.store.disk.site import cannot_write
from evstore.store.hashes import ANSWER, CHECKPOINT, CLOSING, NOTE, RETUNE, ROUND
from evstore.store.log import Log
from evstore.store.waiting.answers import AnswerSpool, Spooled
from evstore.store.waiting.pending import PendingEvents
from evstore.store.writer import Writer

_CHECKPOINT_ROUNDS = 32
_WAIT_S = 600
_STEPS = {"score": "fitness", "validate": "validate", "holdout": "holdout"}
_WORTH_TELLING_S = 20
"""A call that takes long shows that it is alive."""


class RunBook:
    """Plays rounds in memory, and appends them with `write`. Each answer is safe as soon as it comes."""

    def __init__(self, store: Path, run: str, spec: Spec, warn: Callable[[str], None]) -> None:
        self.store, self.run, self.spec, self._warn = store, run, spec, warn
        self.settings, self.source = kind.stored(spec)
        self.position = Position(state=TryState())
        self.programs: dict[int, Program] = {}
        self.live: LiveTask | None = None
        self.answers: list[Answered] = []
        """Those that this process has used since its last `write`."""
        self.abandoned = Event()
        self._known: dict[str, Answered] = {}
        self._queue: list[tuple[str, int, Batch]] = []
        self._spool: AnswerSpool | None = None
        self.opening_seal, self._seal, self._checkpointed = "", "", 0
        self._began = time.monotonic()

    @classmethod
    def read(
        cls, log: Log, store: Path, run: str, warn: Callable[[str], None], bookmark: Bookmark | None = None
    ) -> "RunBook":
        book = cls(store, run, log.spec(run), warn)

        def loop_for(spec: Spec) -> TryLoop:
            return TryLoop(Search(spec, book.source, book.settings, None))

        if bookmark and bookmark.seal == log.chain(run).seal:
            book.position = Position.decoded(bookmark.position, book.loop())
            book._checkpointed = bookmark.checkpointed
        else:
            checkpointed, book.position = restore(log, run, loop_for)
            book._checkpointed = checkpointed.round
        rows = log.query("answers_since", run=run, round=book.position.round)
        answers = (Answered(**dict(zip(Answered.__struct_fields__, row, strict=True))) for row in rows)
        book._known = {answered.key: answered for answered in answers}
        book._spool, book.opening_seal = AnswerSpool(store), log.opening_seal(run)
        book._began -= log.elapsed_s(run)
        book.load(log, [book.state.parent])
        return book

    @property
    def state(self) -> TryState:
        state: TryState = self.position.state
        return state

    @property
    def parent(self) -> Program:
        return self.programs[self.state.parent]

    def loop(self, handed: Handed | None = None) -> TryLoop:
        return TryLoop(Search(self.spec, self.source, self.settings, self.live), handed)

    def load(self, log: Log, ids: Iterable[int]) -> None:
        """Read these candidates into `programs`, as far as the run holds them."""
        if wanted := sorted(set(ids) - self.programs.keys()):
            rows = log.query("kept", run=self.run, ids=str(wanted), low=wanted[0], high=wanted[-1])
            self._hold(Kept(id=id, data=data) for id, data in rows)

    def retune(self, changes: dict[str, Any]) -> None:
        self.spec = replace(self.spec, settings=self.spec.settings | changes)
        (self.settings, self.source), round = kind.stored(self.spec), self.position.round
        self._queue.append(
            (RETUNE, round, Batch(Retuned(round=round, settings=canonical(self.spec.settings))))
        )

    def play(self, handed: Handed | None = None) -> Batch:
        loop, round, weights = self.loop(handed), self.position.round, self.position.weights(self.spec)
        events = loop.play(self.state, weights, self._outside())
        self.position = self.position.after(events, self.spec, loop)
        events.add(Folded(round=round, epoch=0, elapsed_s=time.monotonic() - self._began, weights=[*weights]))
        self._hold(events.events(Kept))
        self._queue.append((ROUND, round, events))
        if self.position.round - self._checkpointed >= _CHECKPOINT_ROUNDS:
            self._checkpointed = self.position.round
            state = Checkpointed(round=self.position.round, state=self.position.encoded())
            self._queue.append((CHECKPOINT, self.position.round, Batch(state)))
        return events

    def prove(self) -> Batch:
        """`programs` must hold all that the loop calls alive."""
        events = self.loop().close(self.state, self._outside())
        self._hold(events.events(Kept))
        self._queue.append((CLOSING, self.position.round, events))
        return events

    def last_score(self) -> Outcome:
        last = [one for one in self.answers if one.kind == "score"][-1]
        return msgspec.json.decode(last.answer, type=Outcome)

    def begin(self) -> Bookmark:
        """Write a new run. It takes the next free name, if its own was taken meanwhile."""
        with Writer(self.store, self._warn, _WAIT_S) as writer:
            self.run = writer.free_name(self.run)
            writer.begin(self.run, self.spec.opening(now()))
            self.opening_seal = writer.log.opening_seal(self.run)
            self._append(writer.pending)
        return self._bookmark()

    def write(self) -> Bookmark:
        """Append what was played."""
        with Writer(self.store, self._warn, _WAIT_S, first=self._append):
            return self._bookmark()

    def _append(self, pending: PendingEvents) -> None:
        if self.run not in pending.heads:
            raise Halted(f"The run {self.run!r} was renamed or removed meanwhile. Repeat the call.")
        # The writer has added the spooled answers, but for any that another's writer swept away unread.
        keys = pending.published("answer_keys", run=self.run, opening=self.opening_seal)
        held = set(keys[0][0] or ()) if keys else set()
        for table in (table for event, table in pending.rows if event is Answered):
            held.update(
                row["key"] for row in table.select(["run", "key"]).to_pylist() if row["run"] == self.run
            )
        appender = pending.appender(self.run)
        missing = {one.key: one for one in self.answers if one.key not in held}
        appender.append(ANSWER, self._queue[0][1], Batch(*missing.values()))
        for occasion, round, events in self._queue:
            appender.append(occasion, round, events)
        reason, elapsed_s = self.loop().ended(self.state, False), time.monotonic() - self._began
        ended = Ended(status="finished", reason=reason, elapsed_s=elapsed_s, at=now())
        appender.append(NOTE, self.position.round, Batch(ended))
        self.answers, self._queue, self._seal = [], [], appender.chain.seal

    def _bookmark(self) -> Bookmark:
        return Bookmark(self._seal, self._checkpointed, self.position.encoded())

    def _hold(self, rows: Iterable[Kept]) -> None:
        self.programs |= {row.id: ProgramContents(self.source).load(row.data) for row in rows}

    def _outside(self) -> Outside:
        return Outside(
            round=self.position.round,
            contents=dict(self.programs),
            answers=self._known,
            save=self._save,
            abandoned=self.abandoned,
        )

    def _save(self, answered: Answered) -> None:
        self.answers.append(answered)
        if answered.key not in self._known and answered.kind in _STEPS:
            seconds = msgspec.json.decode(answered.answer, type=Outcome).seconds
            if seconds > _WORTH_TELLING_S:
                self._warn(f"Ran `{_STEPS[answered.kind]}` once, in {duration(seconds)}.")
        if self._spool is not None and answered.key not in self._known:
            try:
                self._spool.save(Spooled(self.run, self.opening_seal, answered))
            except OSError as error:
                raise cannot_write(self.store, error) from None
