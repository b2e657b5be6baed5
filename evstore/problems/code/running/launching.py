"""Starts a task's commands and its evaluator, each in a copy of its own, and guards the real folder."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from threading import Event

from evstore.errors import Halted
from evstore.problems.code.git import without_repository
from evstore.problems.code.program import Program, Source
from evstore.problems.code.running import proposing
from evstore.problems.code.running.copies import Copies, Role
from evstore.problems.code.running.guard import Guard
from evstore.problems.code.running.outcomes import Job
from evstore.problems.code.running.proposing import AgentEdit
from evstore.problems.code.running.supervisors import Ran, Supervisor, Supervisors
from evstore.problems.code.task import commands
from evstore.problems.code.task.definition import Task
from evstore.secrets import without_model_keys

_REDIRECT = Path(__file__).resolve().parent / "child" / "redirect"


class Launcher:
    """Any thread may call it. After each job it raises `Halted` if the task folder has changed."""

    def __init__(self, task: Task, source: Source) -> None:
        self._task, self._source = task, source
        self.copies = Copies(task, source)
        tree, watch = self.copies.tree, source.watch
        own = (
            path
            for path in tree.files.keys() - tree.ignored
            if watch.protects(path) or (task.guards_watched and watch(path))
        )
        self._guard = Guard(task.folder, {*own, *task.guarded} - task.pinned.keys())
        self._jobs = count()
        self._own = without_repository(os.environ)
        if (task.folder / ".venv" / "pyvenv.cfg").is_file():  # `uv run` would make another in each copy
            self._own = {"UV_PROJECT_ENVIRONMENT": str(task.folder / ".venv"), "UV_NO_SYNC": "1"} | self._own
        # Fixed hashing makes more games repeatable.
        self._keyless = {"PYTHONHASHSEED": "0"} | without_model_keys(self._own, task.key_names)
        self._python = task.python or sys.executable
        if task.evaluator is None:
            self._supervisors = Supervisors(sys.executable, self._keyless)
        else:
            files = (task.folder / task.evaluator.file, task.folder / task.settings.source)
            self._supervisors = Supervisors(self._python, self._keyless, list(map(str, files)))

    def close(self) -> None:
        self._supervisors.close()
        self.copies.close()

    def command(self, step: str, job: Job, abandoned: Event, sought: str = "") -> Ran:
        """However much it prints, the lines that hold `sought` are kept."""
        role: Role = "holdout" if step == "holdout" else "candidate"
        with self._turn(step, job, abandoned) as supervisor, ExitStack() as copies:
            places = {"candidate": copies.enter_context(self.copies.one(role, job.program, fresh=job.fresh))}
            if commands.names(self._task.commands[step], "parent"):
                places["parent"] = copies.enter_context(
                    self.copies.one("parent", job.parent, fresh=job.fresh)
                )
            environment = {**self._keyless, "TMPDIR": str(supervisor.scratch / "tmp")}
            folders = {name: copy.folder for name, copy in places.items()}
            request = self._request(step, job, supervisor, folders, environment)
            return supervisor.run(request, self._task.limits(step, job.most_s), abandoned, sought.encode())

    def agent(self, step: str, job: Job, abandoned: Event) -> tuple[Ran, AgentEdit]:
        """Run `ideas` or `propose`, which get the user's whole environment."""
        with (
            self._turn(step, job, abandoned) as supervisor,
            self.copies.one("proposer", job.program, fresh=True) as copy,
            ExitStack() as more,
        ):
            proposing.prepare(copy, job.extra, self.copies.tree.ignored)
            folders = {"candidate": copy.folder}
            if commands.names(self._task.commands[step], "parent"):
                folders["parent"] = more.enter_context(self.copies.one("proposer", job.parent)).folder
            request = self._request(step, job, supervisor, folders, self._own)
            ran = supervisor.run(request, self._task.limits(step, job.most_s), abandoned)
            if ran.stop_wait_s:
                ran.fault = ran.fault or "was told to stop"
            if ran.fault is not None or step != "propose":
                return ran, AgentEdit({}, ())
            return ran, proposing.read_edit(copy, self._source.watch, self.copies.ignored, job.extra)

    def evaluate(self, job: Job, abandoned: Event) -> Ran:
        """Call an OpenEvolve evaluator. Relative paths and its `__file__` lead into a copy of the task."""
        assert self._task.evaluator is not None
        name = self._task.settings.source
        with (
            self._turn("fitness", job, abandoned) as supervisor,
            self.copies.one("candidate", Program(), fresh=True) as copy,
        ):
            # A new name each time: Python would take one program's byte code for the next one's.
            path = supervisor.scratch / "tmp" / f"job{next(self._jobs)}_{name}"
            path.write_bytes(self._source.files(job.program)[name])
            request = {"folder": str(copy.folder), "program": str(path), "seed": job.seed}
            limits = self._task.limits("fitness", job.most_s)
            ran = supervisor.run(request | vars(self._task.evaluator), limits, abandoned)
            path.unlink(missing_ok=True)
            return ran

    @contextmanager
    def _turn(self, step: str, job: Job, abandoned: Event) -> Iterator[Supervisor]:
        try:
            with self._supervisors.one(self._task.limits(step), abandoned) as supervisor:
                if job.fresh:
                    shutil.rmtree(supervisor.scratch / "tmp", ignore_errors=True)
                (supervisor.scratch / "tmp").mkdir(exist_ok=True)
                yield supervisor
        except OSError as error:  # a fault of this machine, such as a full disk, is not the candidate's
            raise Halted(f"A candidate could not be run: {error}.") from None
        self._guard.check()
        self.copies.check()

    def _request(
        self, step: str, job: Job, supervisor: Supervisor, folders: dict[str, Path], given: Mapping[str, str]
    ) -> dict[str, object]:
        copy, stdin = str(folders["candidate"]), supervisor.scratch / "stdin"
        stdin.write_text(job.stdin, encoding="utf-8")
        places = {**folders, "task": self._task.folder, "seed": job.seed, "python": self._python}
        environment = {**given, "PYTHONDONTWRITEBYTECODE": "1", "PWD": copy}
        if "parent" not in folders:  # of two programs, an import by name could mean either
            paths = filter(None, (str(_REDIRECT), given.get("PYTHONPATH")))
            environment["PYTHONPATH"] = os.pathsep.join(paths)
            environment["EVSTORE_COPY"] = os.pathsep.join(
                map(str, (copy, self._task.folder, *self._task.twins))
            )
        words = commands.filled(self._task.commands[step], places)
        return {"words": words, "folder": copy, "stdin": str(stdin), "environment": environment}
