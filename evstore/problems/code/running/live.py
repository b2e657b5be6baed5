"""Gets the answers that a live run lacks. Replay never comes here."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from importlib import import_module
from threading import Event, Semaphore
from time import monotonic
from typing import Any

from evstore.errors import Halted, Stopped
from evstore.problems.code.editing import history
from evstore.problems.code.editing.proposing import Proposal, Proposer
from evstore.problems.code.options import CodeOptions
from evstore.problems.code.program import Changes, Program, Source, identity
from evstore.problems.code.running.copies import pack
from evstore.problems.code.running.outcomes import Job, Outcome
from evstore.problems.code.running.pacing import Pacer, Purse
from evstore.problems.code.running.rig import Rig
from evstore.problems.code.task import checking
from evstore.problems.code.task.definition import Settings, Task
from evstore.search.flight import Flights
from evstore.search.outside import Outside

_WAITS = (1, 4)
"""Between a command's three tries, in units of `retry_wait_s`."""
_LEAST_WAIT_S = 2.0
_USUAL_LANES, _MOST_CALLS = 8, 32
_MUTANT_LEAST_S, _MUTANT_SLOWDOWN = 10.0, 30

Step = Callable[[Rig, Job, Event], Outcome]


class LiveTask:
    """A task as it runs on this machine: its commands, its proposer, and how much may go on at once."""

    def __init__(self, task: Task, source: Source, settings: Settings, options: CodeOptions) -> None:
        self._task, self._source, self._settings, self.warn = task, source, settings, options.warn
        self._remote = options.cluster is not None
        parcel = pack(task.folder, settings.source) if self._remote else None
        self.rig = Rig(task, source, parcel, options.warn)
        # An agent's loop starts anew with each try, so `init` says it instead.
        if settings.proposer != "agent" and (slow := self.rig.launcher.copies.slow_to_copy()):
            self.warn(slow)
        self.proposer = Proposer(task, source, settings, options)
        workers = options.workers or task.at_once or import_module("loky").cpu_count()
        slots = 1 if settings.timed else workers
        if settings.timed and (options.workers or 1) > 1:
            self.warn(
                f"{settings.metric} is a time, so evaluations run one at a time, whatever --workers says."
            )
        # An agent is a process with a copy of the task, so fewer of those run than calls to a model.
        calls = (
            max(settings.lanes, workers)
            if settings.proposer == "command"
            else min(8 + 3 * slots, _MOST_CALLS)
        )
        self._cores, self._agents = Semaphore(slots), Semaphore(calls if task.kind == "scores" else workers)
        is_lanes_set = options.lanes is not None or settings.lanes != _USUAL_LANES
        self.flights = Flights(slots)
        self.pacer = Pacer(self.flights, settings.lanes, None if is_lanes_set else calls)
        self.purse = Purse(settings.max_cost)
        self._slowest_s: dict[Step, float] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers get the rig alone: no model's address or key."""
        return self.rig.__reduce__()

    def close(self) -> None:
        self.flights.cancelled.set()
        self.rig.close()
        self.proposer.close()

    def for_flights(self, outside: Outside) -> Outside:
        """The door for jobs that may outlive their round, and so are ended when the search is."""
        if self._remote and not self._settings.timed:
            self.flights.slots = outside.workers
        return replace(outside, abandoned=self.flights.cancelled)

    def run(self, step: Step, job: Job, outside: Outside, *, wary: bool = False) -> Outcome:
        """One of the rig's evaluations, once a worker is free."""
        with nullcontext() if self._remote and not self._settings.timed else _turn(self._cores, outside):
            if wary and step in self._slowest_s and not job.fresh:
                job = replace(job, most_s=max(_MUTANT_LEAST_S, _MUTANT_SLOWDOWN * self._slowest_s[step]))
            began = monotonic()
            if self._remote:
                outcome = outside.work(_on_worker, step, job)
            else:
                outcome = step(self.rig, job, outside.abandoned)
        if outcome.error is None:
            self._took(step, began)
            if step is Rig.score:
                self.pacer.evaluations_s.append(monotonic() - began)
        elif outside.interrupted():
            # The signal may also have ended something that the evaluation needs. A resume tries again.
            raise Stopped
        return outcome

    def check_broken_copy(self, outcomes: Sequence[Outcome], outside: Outside) -> None:
        """Warn if a copy that cannot run scores as the source does."""
        if not self._remote and (
            doubt := checking.doubt(self.rig, self._source, outcomes, outside.abandoned)
        ):
            self.warn(doubt)

    def listed_ideas(self, parent: Program, seed: int, outside: Outside) -> Proposal:
        """A command that lists ideas has no way to report a cost, so it counts as free."""
        cost = None if self._settings.max_cost is None else 0.0
        return Proposal(
            reply=self._patiently(outside, Rig.ideas, Job(parent, parent, seed))[-1].text, cost=cost
        )

    def from_agent(
        self, parent: Program, prompt: str, seed: int, attempts: Sequence[history.Attempt], outside: Outside
    ) -> Proposal:
        job = Job(parent, parent, seed, prompt, extra=history.as_files(attempts) if attempts else {})
        *failed, outcome = self._patiently(outside, Rig.propose, job)
        return self.proposer.from_agent(parent, outcome, failed)

    def offered(self, parent: Program, offer: str) -> Proposal:
        """The program that the user gave with --from."""
        files = self._task.files
        if identity(files) != offer:
            raise Halted("The run was stopped before it had read your candidate. Give it again with --from.")
        changes: Changes = {**dict.fromkeys(self._source.watched(Program())), **files}
        return self.proposer.screened(Proposal(), parent, self._source.edited(Program(), changes))

    def _took(self, step: Step, began: float) -> None:
        self._slowest_s[step] = max(self._slowest_s.get(step, 0.0), monotonic() - began)

    def _patiently(self, outside: Outside, step: Step, job: Job) -> list[Outcome]:
        """Each try, of which the last worked. A command that fails is most often rate-limited."""
        tries = []
        for wait in (*_WAITS, None):
            with _turn(self._agents, outside):
                began = monotonic()
                outcome = step(self.rig, job, outside.abandoned)
            tries.append(outcome)
            if outcome.error is None or outcome.refused:
                self._took(step, began)
                return tries
            if wait is not None:
                usual_s = max(_LEAST_WAIT_S, self._slowest_s.get(step, 0.0))
                wait_s = wait * (usual_s if self._task.retry_wait_s is None else self._task.retry_wait_s)
                self.warn(f"{outcome.error.splitlines()[0]}. Trying again in {wait_s:.0f} s.")
                until = monotonic() + wait_s
                while monotonic() < until and outside.may_start():
                    outside.abandoned.wait(min(0.2, wait_s))
        raise Halted(
            f"Three times in a row, {outcome.error}\n"
            f"All work is kept. When it runs again, go on with: evstore resume DB {self._task.folder}"
        )


@contextmanager
def _turn(slots: Semaphore, outside: Outside) -> Iterator[None]:
    with slots:
        if not outside.may_start() or outside.abandoned.is_set():
            raise Stopped
        yield


class _Cancelled(Event):
    """Set once Dask no longer wants this thread's job, as when the run that asked for it is gone."""

    def is_set(self) -> bool:
        worker = import_module("distributed").get_worker()
        job = worker.state.tasks.get(worker.get_current_task())
        return job is None or job.state == "cancelled"


def _on_worker(rig: Rig, step: Step, job: Job) -> Outcome:
    return step(rig, job, _Cancelled())
