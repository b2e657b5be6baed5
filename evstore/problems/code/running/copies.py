"""The copies that commands run in. No two commands at one time share one."""

import signal
import stat
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from threading import Event, Lock
from typing import Literal

from evstore.errors import BadInput
from evstore.problems.code.contents import write_file
from evstore.problems.code.git import Ignored
from evstore.problems.code.program import Program, Source
from evstore.problems.code.running.copy import Copy, Held, Stamp, stamp
from evstore.problems.code.running.listing import Tree, survey, walk
from evstore.problems.code.running.sharing import SharedData
from evstore.problems.code.running.supervisors import Supervisor
from evstore.problems.code.task.definition import Task
from evstore.problems.code.watching import is_storable

MAX_PARCEL_MB = 256
_MANY_FILES = 20_000

Role = Literal["candidate", "parent", "proposer", "holdout"]
Parcel = dict[str, tuple[int, bytes]]
"""The mode and content of each file of a task folder."""


class Copies:
    """Watched files come from the run, and all others from the task folder."""

    def __init__(self, task: Task, source: Source) -> None:
        self._task, self._source = task, source
        self.ignored = Ignored(task.folder, task.settings.source, source.first)
        self.tree = survey(task.folder, task.settings.source, self.ignored, task.linked)
        self.tree.links |= {name: str(task.folder / name) for name in task.environments}
        self._shared: SharedData | None = None
        self._views: dict[Role, tuple[Tree, dict[str, Stamp]]] = {}
        self._idle: defaultdict[Role, list[Copy]] = defaultdict(list)
        self._holder: Supervisor | None = None
        self._numbers, self._lock = count(), Lock()

    def close(self) -> None:
        if self._holder is not None:
            self._holder.close()

    def slow_to_copy(self) -> str | None:
        """What to tell the user, once, if there is so much data that copying it will be noticed."""
        paths = [*self.tree.shared, *(self.tree.ignored if len(self.tree.ignored) > _MANY_FILES else ())]
        if not paths:
            return None
        ((folder, _),) = Counter(path.partition("/")[0] for path in paths).most_common(1)
        return (
            f"{folder} is large. It is copied, so that no command can change yours, and that takes time. "
            f'If commands only read it, link = ["{folder}"] in evstore.toml uses it in place.'
        )

    def check(self) -> None:
        """Raise `Halted` if a command has written to data that the copies share."""
        if self._shared is not None and self._shared.folder.exists():
            self._shared.check()

    def add(self, scratch: Path, held: Held) -> Copy:
        """Use the shared data and the candidate's copy that an earlier process left in `scratch`."""
        self._shared = SharedData(self._task.folder, self.tree, scratch / "shared")
        copy = self._copy(scratch / "job0" / "candidate", "candidate", held)
        self._idle["candidate"].append(copy)
        return copy

    @contextmanager
    def one(self, role: Role, program: Program, *, fresh: bool = False) -> Iterator[Copy]:
        """A copy that holds `program`, for the caller alone."""
        copy = self._take(role, program)
        try:
            self._reset(copy, role, program, fresh)
        except OSError:  # a command may leave what cannot be removed
            copy = self._new(role)
            self._reset(copy, role, program, fresh)
        try:
            yield copy
        finally:
            self._idle[role].append(copy)

    def _take(self, role: Role, program: Program) -> Copy:
        with self._lock:
            idle = self._idle[role]
            if self._holder is not None and self._holder.has_ended():
                self._idle.clear()
            elif idle:
                copy = next((copy for copy in idle if copy.program == program), idle[0])
                idle.remove(copy)
                return copy
        return self._new(role)

    def _new(self, role: Role) -> Copy:
        with self._lock:
            if self._holder is None or self._holder.has_ended():
                keeper = holder(self._task)
                self._shared = SharedData(self._task.folder, self.tree, keeper.scratch / "shared")
                self._holder = keeper
            job = self._holder.scratch / f"job{next(self._numbers)}"
            if self._task.evaluator is not None:
                return self._copy(_among_its_neighbours(self._task.folder, job / "root"), role)
            return self._copy(job / ("parent" if role == "parent" else "candidate"), role)

    def _copy(self, folder: Path, role: Role, held: Held | None = None) -> Copy:
        assert self._shared is not None
        tree = self._view(role)[0]
        links = tree.links | {path: str(self._shared.folder / path) for path in tree.shared}
        return Copy(folder, self._task.folder, replace(tree, links=links), self.ignored, held)

    def _reset(self, copy: Copy, role: Role, program: Program, fresh: bool) -> None:
        taken = self._view(role)[1]
        if not taken.keys().isdisjoint(program.changes):
            taken = {path: origin for path, origin in taken.items() if path not in program.changes}
        spare = (".git",) if role == "proposer" else ()
        pinned = {path: data for path, data in self._task.pinned.items() if data is not None}
        copy.reset(pinned | self._source.files(program), taken, fresh=fresh, spare=spare)
        copy.program = program

    def _view(self, role: Role) -> tuple[Tree, dict[str, Stamp]]:
        """What this role may see, and the files of that which come from the task folder."""
        if role not in self._views:
            tree, source = self.tree.without(self._task.pinned), self._source
            if role != "holdout":
                tree = tree.without(self._task.held_out if role == "proposer" else self._task.unseen)
            taken = {
                path: stamp(status)
                for path, status in tree.files.items()
                if path not in source.first and (path in tree.ignored or not source.watch(path))
            }
            self._views[role] = tree, taken
        return self._views[role]


def _among_its_neighbours(task: Path, root: Path) -> Path:
    """A place under `root` for a copy, with links to all that lies beside and above the task folder.

    An evaluator may look for data or modules by going up from its `__file__`, which is in the copy.
    """
    for below in (task, *task.parents[:-1]):
        above = root / below.parent.relative_to("/")
        above.mkdir(parents=True, exist_ok=True)
        with suppress(PermissionError):
            for neighbour in set(below.parent.iterdir()) - {below}:
                (above / neighbour.name).symlink_to(neighbour)
    return root / task.relative_to("/")


def holder(task: Task) -> Supervisor:
    """A supervisor that runs nothing. Its scratch folder goes when this process does, however that ends."""
    # It inherits the mask. SIGTERM to the whole job must not take a copy from under an evaluation.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    try:
        supervisor = Supervisor(sys.executable, {})
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
    supervisor.start(task.limits("fitness"), Event())
    return supervisor


def pack(task: Path, source: str) -> Parcel:
    """The task folder for workers that share no disk. Dot-files outside the source (`.env`) stay at home."""
    parcel, total = {}, 0
    for path, status in walk(task, ""):
        if stat.S_ISREG(status.st_mode) and (is_storable(path) or path.startswith(f"{source}/")):
            total += status.st_size
            if total > MAX_PARCEL_MB * 2**20:
                raise BadInput(
                    f"{task} holds over {MAX_PARCEL_MB} MB, too much to send to a cluster. "
                    "Put its data on the workers, and out of the task folder."
                )
            parcel[path] = status.st_mode, (task / path).read_bytes()
    return parcel


def unpack(parcel: Parcel, folder: Path) -> None:
    for path, (mode, data) in parcel.items():
        write_file(folder / path, data)
        (folder / path).chmod(stat.S_IMODE(mode))
