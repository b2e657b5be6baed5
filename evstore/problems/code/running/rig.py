"""Runs a task's commands and evaluator on copies. It is the object that a cluster's workers hold."""

import json
import math
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from threading import Event
from typing import Any, Literal, get_args

import msgspec

from evstore.errors import Halted
from evstore.models.keys import Keys, without_model_keys
from evstore.problems.code.contents import write_file
from evstore.problems.code.program import Files, Program, Source
from evstore.problems.code.running.copies import Copier, Parcel, TooLarge, stamps, unpack
from evstore.problems.code.running.supervisors import Ran, Supervisor, Supervisors, scratch_pattern
from evstore.problems.code.task import commands
from evstore.problems.code.task.definition import Evaluator, Task

Winner = Literal["candidate", "parent", "draw"]

DETAIL_CHARS = 8000
MAX_MEASURES = 200


@dataclass(frozen=True)
class Job:
    program: Program
    parent: Program
    seed: int
    stdin: str = ""
    most_s: float = math.inf
    """A time-out below the task's own."""
    fresh: bool = False
    """Whether the copy must hold nothing of earlier evaluations, not even their build output."""
    extra: Files = field(default_factory=dict)
    """Files for an agent to read in its copy. They are no part of its edit."""
    prints_once: bool | None = None
    """Whether the source prints the metric once. None has the rig find out, if it comes to matter."""


class Outcome(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a step came to: its own fields, or an `error`."""

    error: str | None = None
    winner: Winner | None = None
    score: float | None = None
    """More is better: a metric to minimise is negated."""
    measures: dict[str, float] = {}
    """Every other number as it was printed, and a named metric too."""
    text: str = ""
    """What an agent or `ideas` printed, or an evaluator's artifacts."""
    program: Program | None = None
    seconds: float = 0.0
    refused: bool = False
    """The edit broke a rule, which `error` gives. It did not crash."""
    left_out: tuple[str, ...] = ()
    """The files that an agent changed in vain, because they are protected or not watched."""
    prints: int = 0
    """How often the metric was printed."""
    stderr: str = ""
    """Of an agent."""


class Rig:
    """Each step takes `abandoned`, which ends it early. `parcel` is the task folder, for other machines."""

    def __init__(self, task: Task, source: Source, parcel: Parcel | None = None) -> None:
        self._task = task
        self._source = source
        self._parcel = parcel
        self.holder: Supervisor | None = None
        """On a cluster's worker, it owns the folder that the parcel was unpacked into."""
        self._keys = Keys()
        self._jobs = count()
        # Fixed hashing makes more games repeatable.
        self._keyless = {"PYTHONHASHSEED": "0"} | without_model_keys(os.environ)
        self._python = task.python or sys.executable
        if task.evaluator is None:
            self._supervisors = Supervisors(sys.executable, self._keyless)
        else:
            files = (task.folder / task.evaluator.file, task.folder / task.settings.source)
            self._supervisors = Supervisors(self._python, self._keyless, list(map(str, files)))
        self._own_paths = re.compile(
            rf"{scratch_pattern()}/(?:(?:job\w+|tmp|task)/)?(?:candidate/)?"
            rf"|{re.escape(str(task.folder))}/"
            r"|\bjob\d+_(?=initial_program)"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (self._task, self._source, self._parcel)

    def close(self) -> None:
        self._supervisors.close()

    def ideas(self, job: Job, abandoned: Event) -> Outcome:
        ran = self._command("ideas", job, abandoned)
        return self._failure("ideas", ran) or Outcome(
            text=self._keys.scrub(ran.stdout.decode(errors="replace"))
        )

    def propose(self, job: Job, abandoned: Event) -> Outcome:
        with self._copies("propose", job, abandoned) as (supervisor, folder):
            for path, data in job.extra.items():
                write_file(folder / "candidate" / path, data)
            before = stamps(folder / "candidate", backdate=True)
            ran = self._run("propose", job, supervisor, folder, abandoned)
            if failure := self._failure("propose", ran):
                return failure
            try:
                changes, originals = self._copier.read_back(folder / "candidate", before)
            except TooLarge as error:
                return Outcome(text=str(error))
        changes = {path: data and self._keys.scrub_bytes(data) for path, data in changes.items()}
        originals = {path: self._keys.scrub_bytes(data) for path, data in originals.items()}
        program = self._source.edited(job.program, changes, originals)
        return Outcome(text=self._clean(ran.stdout), stderr=self._clean(ran.stderr), program=program)

    def validate(self, job: Job, abandoned: Event) -> Outcome:
        return self._failure("validate", self._command("validate", job, abandoned)) or Outcome()

    def play(self, job: Job, abandoned: Event) -> Outcome:
        began = time.monotonic()
        ran = self._command("fitness", job, abandoned)
        winner = _last_line(ran).get("winner")
        if winner not in get_args(Winner):
            ran.fault = ran.fault or 'did not end with a line of {"winner": "candidate" | "parent" | "draw"}'
        return self._failure("fitness", ran) or Outcome(winner=winner, seconds=time.monotonic() - began)

    def score(self, job: Job, abandoned: Event) -> Outcome:
        if self._task.evaluator is not None:
            return self._evaluate(self._task.evaluator, job, abandoned)
        return self._measure("fitness", job, abandoned)

    def holdout(self, job: Job, abandoned: Event) -> Outcome:
        """As `score`, or as `play` in a search by games, by the task's second command."""
        return self._measure("holdout", job, abandoned)

    def _measure(self, step: str, job: Job, abandoned: Event) -> Outcome:
        ran = self._command(step, job, abandoned)
        printed = _last_line(ran)
        numbers = {
            name: value for name, value in printed.items() if type(value) is float and math.isfinite(value)
        }
        if "score" not in numbers:
            hint = " (to play games, name {parent} in it)" if "winner" in printed else ""
            ran.fault = ran.fault or f'did not end with a line of {{"score": a finite number}}{hint}'
        notes = "\n".join(f"{name}: {value}" for name, value in printed.items() if isinstance(value, str))
        return self._failure(step, ran) or self._scored(numbers.pop("score"), numbers, notes)

    def _evaluate(self, evaluator: Evaluator, job: Job, abandoned: Event) -> Outcome:
        name, limits = self._task.settings.source, self._task.limits("fitness", job.most_s)
        with _halting(), self._supervisors.one(limits, abandoned) as supervisor:
            # Evaluators read data by relative paths. In this folder of links, what they create stays ours.
            folder = supervisor.scratch / "task"
            if not folder.exists():
                write_file(folder / name, self._source.first[name])
                for entry in self._task.folder.iterdir():
                    if entry.name != name:
                        (folder / entry.name).symlink_to(entry)
            # A new name each time: Python would take one program's byte code for the next one's.
            path = supervisor.scratch / "tmp" / f"job{next(self._jobs)}_{name}"
            path.write_bytes(self._source.files(job.program)[name])
            request = {"folder": str(folder), "program": str(path), "seed": job.seed, **vars(evaluator)}
            ran = supervisor.run(request, limits, abandoned)
            path.unlink(missing_ok=True)
        result = ran.result or {}
        if "score" in result:
            # Many evaluators catch a candidate's error, print it, and give a score of 0.
            caught = b"Traceback" in ran.stderr and not result["notes"]
            notes = f"error: {self._clean(ran.stderr)[-DETAIL_CHARS // 4 :]}" if caught else result["notes"]
            if not caught and result["score"] <= 0 and (cause := _printed_cause(ran, notes)):
                notes = f"{notes}\nraised: {cause}"
            return self._scored(result["score"], result["measures"], notes)
        if "error" in result:
            return Outcome(error=self._clean(result["error"]))
        ran.fault = ran.fault or "exited before it gave a result"
        return self._failure("the evaluator", ran) or Outcome()

    def _scored(self, score: float, measures: dict[str, float], notes: str) -> Outcome:
        kept = {self._clean(name)[:100]: value for name, value in list(measures.items())[:MAX_MEASURES]}
        return Outcome(score=score, measures=kept, text=self._clean(notes, keep="start"))

    @cached_property
    def _copier(self) -> Copier:
        return Copier(self._task.folder, self._task.settings.source, self._source)

    def _command(self, step: str, job: Job, abandoned: Event) -> Ran:
        with self._copies(step, job, abandoned) as (supervisor, folder):
            return self._run(step, job, supervisor, folder, abandoned)

    @contextmanager
    def _copies(self, step: str, job: Job, abandoned: Event) -> Iterator[tuple[Supervisor, Path]]:
        with (
            _halting(),
            self._supervisors.one(self._task.limits(step), abandoned) as supervisor,
            tempfile.TemporaryDirectory(
                prefix="job", dir=supervisor.scratch, ignore_cleanup_errors=True
            ) as folder,
        ):
            self._copier.make(job.program, Path(folder, "candidate"))
            if commands.names(self._task.commands[step], "parent"):
                self._copier.make(job.parent, Path(folder, "parent"))
            yield supervisor, Path(folder)

    def _run(self, step: str, job: Job, supervisor: Supervisor, folder: Path, abandoned: Event) -> Ran:
        copy = str(folder / "candidate")
        places = {"candidate": copy, "parent": folder / "parent", "task": self._task.folder}
        (folder / "stdin").write_text(job.stdin, encoding="utf-8")
        own = {**self._keyless, "TMPDIR": str(supervisor.scratch / "tmp")}
        environment = os.environ if step in ("ideas", "propose") else own
        request = {
            "words": commands.filled(
                self._task.commands[step], {**places, "seed": job.seed, "python": self._python}
            ),
            "folder": copy,
            "stdin": str(folder / "stdin"),
            "environment": {**environment, "PYTHONDONTWRITEBYTECODE": "1", "PWD": copy},
        }
        return supervisor.run(request, self._task.limits(step, job.most_s), abandoned)

    def _failure(self, step: str, ran: Ran) -> Outcome | None:
        if ran.fault is None:
            return None
        said = (self._clean(stream)[-DETAIL_CHARS // 2 :] for stream in (ran.stdout, ran.stderr))
        return Outcome(error="\n".join(filter(None, (f"{step} {ran.fault}", *said))))

    def _clean(self, output: str | bytearray, keep: Literal["start", "end"] = "end") -> str:
        """Text fit to store and to prompt with: no key, and no path that differs from run to run."""
        data = output.encode(errors="replace") if isinstance(output, str) else output
        text = self._keys.scrub(data.decode(errors="replace")).replace("\0", "").strip()
        text = self._own_paths.sub("", text)  # before the cut, which would otherwise move with their lengths
        return text[:DETAIL_CHARS] if keep == "start" else text[-DETAIL_CHARS:]


def _arrive(task: Task, source: Source, parcel: Parcel | None) -> Rig:
    if parcel is None:
        return Rig(task, source)
    # A supervisor's scratch folder goes when this process does, however it ends.
    holder = Supervisor(sys.executable, {})
    holder.start(task.limits("fitness"), Event())
    unpack(parcel, holder.scratch / "task")
    rig = Rig(replace(task, folder=holder.scratch / "task"), source, parcel)
    rig.holder = holder
    return rig


def _printed_cause(ran: Ran, notes: str) -> str:
    """The exception of the last traceback that was printed, unless the notes give its message already."""
    printed = (ran.stdout[-DETAIL_CHARS:] + ran.stderr[-DETAIL_CHARS:]).decode(errors="replace")
    _, found, last = printed.rpartition("Traceback (")
    cause = next((line for line in last.splitlines()[1:] if line[:1].strip()), "") if found else ""
    return "" if cause.split(": ", 1)[-1] in notes else cause


def _last_line(ran: Ran) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        value = json.loads(ran.stdout.rstrip().rpartition(b"\n")[2], parse_int=float)
        if isinstance(value, dict):
            return value
    return {}


@contextmanager
def _halting() -> Iterator[None]:
    """A fault of this machine, such as a full disk, is not the candidate's."""
    try:
        yield
    except OSError as error:
        raise Halted(f"A candidate could not be run: {error}.") from None
