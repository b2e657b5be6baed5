"""Gets the answers that a live run lacks. Replay never comes here."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from importlib import import_module
from threading import Event, Semaphore
from time import monotonic
from typing import Any

import msgspec
from loky import cpu_count

from evstore.errors import Halted, Stopped
from evstore.models import Client, Prompt
from evstore.problems.code.editing.mutations import mutate
from evstore.problems.code.editing.replies import BadReply, apply_reply
from evstore.problems.code.options import CodeOptions
from evstore.problems.code.program import Files, Program, Source, syntax_error
from evstore.problems.code.running.copies import pack
from evstore.problems.code.running.rig import Job, Outcome, Rig
from evstore.problems.code.task.definition import Settings, Task
from evstore.search.outside import Outside

_WAITS = (1, 4)
"""Between a command's three tries, in units of `retry_wait_s`."""
_LEAST_WAIT_S = 2.0
_CALLS_IN_FLIGHT = 32
_MUTANT_LEAST_S, _MUTANT_SLOWDOWN = 10.0, 30
_FAULTS = {
    "cut-off": "The reply was cut off at the token limit. Write less.",
    "refused": "The model refused.",
    "empty": "The reply was empty.",
}

Step = Callable[[Rig, Job, Event], Outcome]


class Proposal(msgspec.Struct, frozen=True, omit_defaults=True):
    """A proposer's answer and, if it made a program, the screen's findings. `model_calls` reads this."""

    reply: str = ""
    tokens: int | None = None
    prompt_tokens: int | None = None
    error: str | None = None
    unreached: bool = False
    """The error is the server's, and no fault of the idea."""
    program: Program | None = None
    fingerprint: int | None = None
    same_as_parent: bool | None = None
    element: str | None = None
    edit: str | None = None


class Live:
    def __init__(self, task: Task, source: Source, settings: Settings, options: CodeOptions) -> None:
        self._task, self._source, self._settings, self.warn = task, source, settings, options.warn
        self._remote = options.cluster is not None
        self._rig = Rig(task, source, pack(task.folder, settings.source) if self._remote else None)
        self._client = None
        if settings.models:
            self._client = Client(
                options.base_url, timeout_s=task.model_timeout_s, retries=task.model_retries
            )
        workers = options.workers or cpu_count()
        self._cores, self._agents = Semaphore(workers), Semaphore(workers)
        self._calls = Semaphore(max(settings.lanes, _CALLS_IN_FLIGHT))
        self._slowest_s: dict[Step, float] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers get the rig alone: no model's address or key."""
        return self._rig.__reduce__()

    def close(self) -> None:
        self._rig.close()
        if self._client is not None:
            self._client.close()

    def run(self, step: Step, job: Job, outside: Outside, *, mutated: bool = False) -> Outcome:
        """One of `Rig.validate`, `Rig.play` and `Rig.score`, once a worker is free."""
        with nullcontext() if self._remote else _turn(self._cores, outside):
            if mutated and step in self._slowest_s:
                # A blind mutation often makes an endless loop, and a whole round would wait for its time-out.
                job = replace(job, most_s=max(_MUTANT_LEAST_S, _MUTANT_SLOWDOWN * self._slowest_s[step]))
            began = monotonic()
            if self._remote:
                outcome = outside.work(_on_worker, step, job)
            else:
                outcome = step(self._rig, job, outside.abandoned)
        if outcome.error is None:
            self._took(step, began)
        return outcome

    def listed_ideas(self, parent: Program, seed: int, outside: Outside) -> str:
        return self._patiently(outside, Rig.ideas, Job(parent, parent, seed)).text

    def from_agent(self, parent: Program, prompt: str, seed: int, outside: Outside) -> Proposal:
        outcome = self._patiently(outside, Rig.propose, Job(parent, parent, seed, prompt))
        if outcome.program is None:
            return Proposal(error=outcome.text)
        return self.screened(Proposal(reply=outcome.text), parent, outcome.program)

    def from_mutation(self, parent: Program, operator: str, seed: int, donor: Files | None) -> Proposal:
        return self._edited(Proposal(), parent, mutate(operator, self._source.watched(parent), seed, donor))

    def from_model(
        self, parent: Program, model: str, prompt: Prompt, seed: int, outside: Outside
    ) -> Proposal:
        said = self.said(model, prompt, seed, outside)
        if said.error is not None:
            return said
        try:
            return self._edited(said, parent, apply_reply(self._source.watched(parent), said.reply))
        except BadReply as error:
            return msgspec.structs.replace(said, error=str(error))

    def said(self, model: str, prompt: Prompt, seed: int, outside: Outside) -> Proposal:
        assert self._client is not None
        with _turn(self._calls, outside):
            reply = self._client.complete(model, prompt, self._settings.sampling, seed)
        if reply.unreached:
            return Proposal(error=f"{reply.fault}: {reply.text}", unreached=True)
        return Proposal(
            reply=reply.text,
            tokens=reply.tokens,
            prompt_tokens=reply.prompt_tokens,
            error=reply.fault and _FAULTS[reply.fault],
        )

    def screened(self, proposal: Proposal, parent: Program, program: Program) -> Proposal:
        fingerprint = self._source.fingerprint(program)
        element, edit = self._source.describe(parent, program)
        return msgspec.structs.replace(
            proposal,
            program=program,
            fingerprint=fingerprint,
            same_as_parent=fingerprint == self._source.fingerprint(parent),
            element=element,
            edit=edit,
        )

    def _edited(self, proposal: Proposal, parent: Program, files: Files) -> Proposal:
        """A syntax error is found here for nothing, unless --python may know syntax that we do not."""
        screened = self.screened(proposal, parent, self._source.edited(parent, dict(files)))
        before = self._source.files(parent)
        for path, data in files.items():
            error = syntax_error(path, data)
            if error and self._task.python is None and not syntax_error(path, before[path]):
                return msgspec.structs.replace(screened, error=f"{path} no longer parses. {error}")
        return screened

    def _took(self, step: Step, began: float) -> None:
        self._slowest_s[step] = max(self._slowest_s.get(step, 0.0), monotonic() - began)

    def _patiently(self, outside: Outside, step: Step, job: Job) -> Outcome:
        """A command that fails is most often rate-limited. One that takes minutes is given minutes."""
        for wait in (*_WAITS, None):
            with _turn(self._agents, outside):
                began = monotonic()
                outcome = step(self._rig, job, outside.abandoned)
            if outcome.error is None:
                self._took(step, began)
                return outcome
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
        if not outside.may_start():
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
