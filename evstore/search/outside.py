"""A loop's one door to the world: workers, paid answers and candidates' content."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field, replace
from hashlib import sha256
from threading import Event, Thread
from typing import Any, Generic, TypeVar

import msgspec

from evstore.errors import Stopped
from evstore.events import Answered
from evstore.events.batch import Batch

A = TypeVar("A")
T = TypeVar("T")
Later = Callable[[], list[T]]
"""Call it to wait for the results of jobs that have started."""


class Unanswered(Exception):
    """Replay needed an answer that the log does not hold."""


class Spent(Stopped):
    """A cap allows no further call. The message is the reason that the run gives for ending."""


@dataclass
class RoundSoFar:
    """What the round under way has done so far, for the progress display."""

    draws: int = 0
    no_ops: int = 0
    score: float | None = None


@dataclass(frozen=True)
class Answer(Generic[T]):
    value: T
    key: str
    """Joins an event such as `Called` to the stored request and answer."""


@dataclass(kw_only=True)
class Outside:
    round: int = 0
    logged: Batch | None = None
    """In a replay, the events that the log holds for this round."""
    contents: dict[int, Any] = field(default_factory=dict)
    """By id: each candidate that the loop calls alive. `Kept` events are loaded into it after a round."""
    answers: Mapping[str, Answered] = field(default_factory=dict)
    save: Callable[[Answered], None] | None = None
    """None in a replay, which may only read answers."""
    submit: Callable[..., Callable[[], Any]] | None = None
    may_start: Callable[[], bool] = lambda: True
    abandoned: Event = field(default_factory=Event)
    """Set when the runner no longer waits for this round: end child processes and waits."""
    interrupted: Callable[[], bool] = lambda: False
    draws_left: int | None = None
    """Of the budget, as the round began. Only an answer may depend on it, as replay does not know it."""
    time_left_s: Callable[[], float | None] = lambda: None
    """Of the budget. As with `draws_left`, replay does not know it."""
    budgeted: bool = True
    workers: int = 1
    costs: Mapping[str, float | None] = field(default_factory=dict)
    """By key: the dollars of each call that the run had made when this process took it up."""
    tally: RoundSoFar = field(default_factory=RoundSoFar)

    def at(self, round: int) -> "Outside":
        """The same door for work that began in an earlier round, whose answers are filed under that one."""
        return replace(self, round=round)

    def ask(
        self,
        lane: int,
        step: int,
        kind: str,
        request: Any,
        answer_type: type[T],
        call: Callable[[], T],
        *,
        free: bool = False,
    ) -> Answer[T]:
        """The saved answer to this request or, only if there is none, that of `call`, saved at once.

        Request and answer are stored as JSON, so they hold no key. If `call` raises, nothing is saved.
        A `free` question starts no work, and so is asked even when the run is stopping.
        """
        asked = msgspec.json.encode(request, order="deterministic")
        key = sha256(f"{self.round}/{lane}/{step}/{kind}/".encode() + asked).hexdigest()[:24]
        answered = self.answers.get(key)
        if answered is None and self.save is None:
            answered = self._reworded(lane, step, kind, asked)
        if answered is None:
            if not free and not self.may_start():
                raise Stopped
            began = time.monotonic()
            answer = msgspec.json.encode(call()).decode()
            answered = Answered(
                round=self.round,
                lane=lane,
                step=step,
                kind=kind,
                key=key,
                request=asked.decode(),
                answer=answer,
                seconds=time.monotonic() - began,
            )
        if self.save is not None:
            self.save(answered)
        return Answer(msgspec.json.decode(answered.answer, type=answer_type), answered.key)

    def _reworded(self, lane: int, step: int, kind: str, asked: bytes) -> Answered:
        """A prompt is logged as fact, so replay takes the answer at this place, however it was worded."""

        def unworded(request: str | bytes) -> Any:
            value = msgspec.json.decode(request)
            return value | {"prompt": None} if isinstance(value, dict) else value

        place = (self.round, lane, step, kind)
        for one in reversed(list(self.answers.values())):
            if (one.round, one.lane, one.step, one.kind) == place and unworded(one.request) == unworded(
                asked
            ):
                return one
        raise Unanswered(f"the {kind} answer of lane {lane}, step {step}")

    def lanes(self, lane: Callable[[A], T], items: Iterable[A]) -> list[T]:
        """`lane` of each item, each on its own thread. All end before an error is raised."""
        if self.save is None:
            return [lane(item) for item in items]
        futures = [in_thread(lane, item) for item in items]
        wait(futures)
        for future in futures:
            if not isinstance(future.exception(), Stopped):
                future.result()
        return [future.result() for future in futures]

    def work(self, job: Callable[..., T], *arguments: Any) -> T:
        """`job(problem, *arguments)` on a worker. It waits for a free one."""
        return self.map(job, [arguments])[0]

    def map(self, job: Callable[..., T], calls: Iterable[Sequence[Any]]) -> list[T]:
        """`job(problem, *arguments)` for each, on all workers, with the results in order."""
        return self.start(job, calls)()

    def start(self, job: Callable[..., T], calls: Iterable[Sequence[Any]]) -> Later[T]:
        """As `map`, but the caller can do other work before it waits."""
        if self.submit is None:
            raise Unanswered("work that only a live run can do")
        results = [self.submit(job, *arguments) for arguments in calls]
        return lambda: [result() for result in results]


def in_thread(job: Callable[..., T], *arguments: Any) -> Future[T]:
    """Unlike a thread pool's, this thread does not hold up the exit of an abandoned run."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(job(*arguments))
        except BaseException as error:  # noqa: BLE001 - raised again by whoever takes the result
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future
