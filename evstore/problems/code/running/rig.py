"""Runs a task's commands and evaluator on copies. It is the object that a cluster's workers hold."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from threading import Event, Lock
from typing import Any, cast, get_args

import msgspec

from evstore.errors import Halted, Stopped
from evstore.problems.code.program import Program, Source
from evstore.problems.code.running import metrics
from evstore.problems.code.running.copies import Parcel, holder, unpack
from evstore.problems.code.running.launching import Launcher
from evstore.problems.code.running.metrics import OWN_TIME, Report
from evstore.problems.code.running.outcomes import DETAIL_CHARS, MAX_MEASURES, Form, Job, Outcome, Winner
from evstore.problems.code.running.proposing import TooLarge
from evstore.problems.code.running.supervisors import TAIL_BYTES, Ran, Supervisor, scratch_pattern
from evstore.problems.code.task.definition import Evaluator, Task
from evstore.secrets import Secrets

_TRIES = 3


class Rig:
    """Each step takes `abandoned`, which ends it early. `parcel` is the task folder, for other machines."""

    def __init__(
        self,
        task: Task,
        source: Source,
        parcel: Parcel | None = None,
        warn: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.task, self._source, self._parcel = task, source, parcel
        self.holder: Supervisor | None = None
        """On a cluster's worker, it owns the folder that the parcel was unpacked into."""
        self.launcher = Launcher(task, source)
        self.secrets = Secrets([os.environ.get(name, "") for name in task.key_names], task.folder, warn)
        self.firsts: dict[str, Outcome] = {}
        """By step, the source's outcome, against which the form of a candidate's is held."""
        self._first_lock = Lock()
        self._own_paths = re.compile(
            rf"{scratch_pattern()}/job\d+/root(?=/)"
            rf"|{scratch_pattern()}/(?:(?:job\w+|tmp|task|shared)/)?(?:candidate/)?"
            rf"|{re.escape(str(task.folder))}/"
            r"|\bjob\d+_(?=initial_program)"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (self.task, self._source, self._parcel)

    def close(self) -> None:
        self.launcher.close()

    def ideas(self, job: Job, abandoned: Event) -> Outcome:
        ran, _ = self.launcher.agent("ideas", job, abandoned)
        return self._failure("ideas", ran) or Outcome(text=self._hidden(ran.stdout))

    def propose(self, job: Job, abandoned: Event) -> Outcome:
        """Its program holds the changes to watched files alone. With none and no error, `text` says why."""
        try:
            ran, edit = self.launcher.agent("propose", job, abandoned)
        except TooLarge as error:
            return Outcome(text=str(error), refused=True)
        said = Outcome(text=self._clean(ran.stdout[-TAIL_BYTES:], TAIL_BYTES), stderr=self._clean(ran.stderr))
        if failure := self._failure("propose", ran):
            return msgspec.structs.replace(said, error=failure.error)
        program = self._source.edited(job.program, edit.changes)
        return msgspec.structs.replace(said, program=program, left_out=edit.left_out)

    def validate(self, job: Job, abandoned: Event) -> Outcome:
        return self._undisturbed(self._validate, "validate", job, abandoned)

    def play(self, job: Job, abandoned: Event) -> Outcome:
        return self._judged(self._play, "fitness", job, abandoned)

    def score(self, job: Job, abandoned: Event) -> Outcome:
        return self._judged(
            self._evaluate if self.task.evaluator else self._measure, "fitness", job, abandoned
        )

    def holdout(self, job: Job, abandoned: Event) -> Outcome:
        """As `score`, or as `play` in a search by games, by the task's second command."""
        run = self._play if self.task.kind == "games" else self._measure
        return self._judged(run, "holdout", replace(job, fresh=True), abandoned)

    def _judged(self, run: "_Run", step: str, job: Job, abandoned: Event) -> Outcome:
        """Only a result of an unusual form needs the source's to be held against."""
        outcome = self._undisturbed(run, step, job, abandoned)
        first = job.first or self.firsts.get(step)
        if outcome.error is not None or (first is None and outcome.form == Form() and job.program.changes):
            return outcome
        if not job.program.changes and first is None:
            self.firsts[step] = outcome
            return outcome
        with self._first_lock:
            if (first := first or self.firsts.get(step)) is None:
                source = Job(Program(), Program(), job.seed)
                first = self.firsts[step] = self._undisturbed(run, step, source, abandoned)
        usual = "winner" if outcome.winner else "combined_score" if self.task.evaluator else "score"
        return metrics.held_against(outcome, first, self.task.settings.metric or usual)

    def _undisturbed(self, run: "_Run", step: str, job: Job, abandoned: Event) -> Outcome:
        """A signal to the whole job, or a pause of it, is not the candidate's doing: it runs again."""
        signalled = False
        for _ in range(_TRIES):
            outcome, ran = run(step, job, abandoned)
            if ran.stop_wait_s and not signalled:
                signalled = True  # a candidate that sends the signal itself does so twice
                if abandoned.wait(ran.stop_wait_s):
                    raise Stopped
            elif not (ran.paused and (outcome.error is not None or self.task.settings.timed)):
                return outcome
        raise Halted(f"`{step}` was suspended {_TRIES} times in a row, so its result is not known.")

    def _validate(self, step: str, job: Job, abandoned: Event) -> tuple[Outcome, Ran]:
        ran = self.launcher.command(step, job, abandoned)
        return self._failure(step, ran) or Outcome(seconds=ran.seconds), ran

    def _play(self, step: str, job: Job, abandoned: Event) -> tuple[Outcome, Ran]:
        ran = self.launcher.command(step, job, abandoned, sought="winner")
        report = metrics.read_report(_text(ran.stdout), "", "winner")
        winner = report.texts.get("winner")
        if winner not in get_args(Winner):
            ran.fault = ran.fault or 'did not end with a line of {"winner": "candidate" | "parent" | "draw"}'
        played = Outcome(
            winner=cast(Winner, winner), seconds=ran.seconds, form=Form(prints=report.counts["winner"])
        )
        return self._failure(step, ran) or played, ran

    def _measure(self, step: str, job: Job, abandoned: Event) -> tuple[Outcome, Ran]:
        name = self.task.settings.metric or "score"
        ran, outcome = self.launcher.command(step, job, abandoned, sought=name), Outcome()
        if ran.fault is None:
            report = metrics.read_report(_text(ran.stdout), _text(ran.stderr), name)
            outcome = self._scored(report, ran, "score", [], job)
            ran.fault = outcome.error
        failure = self._failure(step, ran)
        return msgspec.structs.replace(outcome, error=failure and failure.error), ran

    def _evaluate(self, _: str, job: Job, abandoned: Event) -> tuple[Outcome, Ran]:
        evaluator = cast(Evaluator, self.task.evaluator)
        ran = self.launcher.evaluate(job, abandoned)
        result = ran.result or {}
        if "error" in result:
            return Outcome(error=self._clean(result["error"])), ran
        if not result:
            ran.fault = ran.fault or "exited before it gave a result"
            return self._failure("the evaluator", ran) or Outcome(), ran
        report = Report(result["numbers"], result["texts"], stages_missed=result["stages_missed"])
        plain = [name for name in result["plain"] if name != "error"]
        others = [name for name in plain if name not in evaluator.features] or plain
        # Many evaluators catch a candidate's error, print it, and give a score of 0.
        name = self.task.settings.metric or "combined_score"
        nothing = not report.numbers.get(name, any(map(report.numbers.get, others)))
        if (nothing or "error" in report.texts) and (cause := _printed_cause(ran, report.notes)):
            report.texts["raised" if "error" in report.texts else "error"] = cause
        if "error" in report.numbers and others:
            others.append("error")
        outcome = self._scored(report, ran, "combined_score", others, job)
        return msgspec.structs.replace(outcome, error=outcome.error and f"the evaluator {outcome.error}"), ran

    def _scored(self, report: Report, ran: Ran, usual: str, others: list[str], job: Job) -> Outcome:
        settings = self.task.settings
        if settings.metric == OWN_TIME:
            report.numbers[OWN_TIME], report.counts[OWN_TIME], report.units = ran.seconds, 1, {}
        outcome = metrics.scored(report, settings, usual, others, first=not job.program.changes)
        measures = list(outcome.measures.items())[:MAX_MEASURES]
        return msgspec.structs.replace(
            outcome,
            error=outcome.error and self._clean(outcome.error, -DETAIL_CHARS // 2),
            measures={self._clean(name)[:100]: value for name, value in measures},
            text=self._clean(outcome.text, -DETAIL_CHARS),
            seconds=ran.seconds,
            printed=self._said(ran, DETAIL_CHARS // 4) if settings.proposer == "command" else "",
        )

    def _failure(self, step: str, ran: Ran) -> Outcome | None:
        if ran.fault is None:
            return None
        return Outcome(
            error="\n".join(filter(None, (f"{step} {ran.fault}", self._said(ran, DETAIL_CHARS // 2))))
        )

    def _said(self, ran: Ran, last: int) -> str:
        """The `last` characters of its stdout, and those of its stderr."""
        return "\n".join(filter(None, (self._clean(stream, last) for stream in (ran.stdout, ran.stderr))))

    def _hidden(self, output: str | bytearray) -> str:
        return self.secrets.hide(
            _text(output.encode(errors="replace") if isinstance(output, str) else output)
        )

    def _clean(self, output: str | bytearray, last: int = DETAIL_CHARS) -> str:
        """Text fit to store and to prompt with: no key, and no path that differs from run to run.

        It is cut to its `last` characters or, if that is negative, to as many of its first.
        """
        # Before the cut, which would otherwise move with the lengths of the paths.
        text = self._own_paths.sub("", self._hidden(output).replace("\0", "").strip())
        return text[-last:] if last > 0 else text[:-last]


_Run = Callable[[str, Job, Event], tuple[Outcome, Ran]]


def _arrive(task: Task, source: Source, parcel: Parcel | None) -> Rig:
    if parcel is None:
        return Rig(task, source)
    keeper = holder(task)
    unpack(parcel, keeper.scratch / "task")
    rig = Rig(replace(task, folder=keeper.scratch / "task"), source, parcel)
    rig.holder = keeper
    return rig


def _text(output: bytes | bytearray) -> str:
    return output.decode(errors="replace")


def _printed_cause(ran: Ran, notes: str) -> str:
    """The exception of the last traceback that was printed, unless the notes give its message already."""
    _, found, last = _text(ran.stdout[-DETAIL_CHARS:] + ran.stderr[-DETAIL_CHARS:]).rpartition("Traceback (")
    cause = next((line for line in last.splitlines()[1:] if line[:1].strip()), "") if found else ""
    return "" if cause.split(": ", 1)[-1] in notes else cause
