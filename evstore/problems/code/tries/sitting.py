"""One call of `evstore try`: the branch's run, the task, and a rig that sees only what counts."""

import json
import math
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from evstore.errors import BadInput
from evstore.problems.code import kind
from evstore.problems.code.editing.proposing import Proposal
from evstore.problems.code.git import ask
from evstore.problems.code.options import CodeOptions
from evstore.problems.code.program import Changes, Files, Program
from evstore.problems.code.running.copy import Held
from evstore.problems.code.running.guard import mark
from evstore.problems.code.running.listing import looks_built, within
from evstore.problems.code.running.live import LiveTask
from evstore.problems.code.running.outcomes import Outcome
from evstore.problems.code.task.definition import Settings, Task
from evstore.problems.code.task.taskfile import NAME
from evstore.problems.code.tries.book import RunBook
from evstore.problems.code.tries.memo import memo_of, replace_file
from evstore.problems.code.tries.worktree import Worktree
from evstore.secrets import Secrets
from evstore.store.disk.locks import Lock
from evstore.store.disk.scratch import scratch_prefix
from evstore.store.log import Log
from evstore.store.opening import open_reader
from evstore.store.reader import Reader

Warn = Callable[[str], None]

_WORTH_KEEPING_FILES, _WORTH_KEEPING_BYTES = 300, 32 << 20


def _legible(text: str) -> str:
    """A shell or git may hand over bytes that are not UTF-8."""
    return os.fsencode(text).decode(errors="replace")


def task_folder(start: Path) -> Path:
    """The nearest that has the task's file, if only in the last commit."""
    folders = (start, *start.parents)
    present = (folder for folder in folders if (folder / NAME).is_file())
    deleted = (folder for folder in folders if ask(folder, "ls-tree", "HEAD", "--", NAME))
    return next(chain(present, deleted), start)


def read_task(folder: Path, text: str | None = None) -> Task:
    """The agent hears what is protected once, from `init`. `text` stands in for the folder's file."""
    task = kind.read_task(CodeOptions(target=folder, warn=lambda _: None), text=text)
    if task.kind != "scores":
        raise BadInput(
            f"`fitness` in {folder / NAME} plays games, and `try` needs a score. Use `evstore run`."
        )
    return task


def live_task(book: RunBook, task: Task, warn: Warn) -> LiveTask:
    """One evaluation runs at a time, as the agent's own would. The agent may go on editing meanwhile."""
    task = replace(task, settings=book.settings, guards_watched=False)
    book.live = LiveTask(task, book.source, book.settings, CodeOptions(workers=1, warn=warn))
    return book.live


class Sitting:
    """`closing` ends all that the call has started."""

    def __init__(self, worktree: Worktree, closing: ExitStack, warn: Warn) -> None:
        self.worktree, self.closing, self.warn = worktree, closing, warn
        self.memo = memo_of(worktree, worktree.branch)
        self.store = self.memo.store_in(worktree)
        self._reader: Reader | None = None
        closing.callback(self.let_go)
        if not self.store.exists():
            raise BadInput(f"This loop's store, {self.store}, is gone. Put it back, or run `evstore init`.")
        runs = sorted(self.log.runs(), key=lambda run: run != self.memo.run)
        run = next((run for run in runs if self.log.opening_seal(run) == self.memo.opening), None)
        if run is None:
            raise BadInput(
                f"{self.store} no longer has the run {self.memo.run!r}. Begin anew with `evstore init`."
            )
        self.book = RunBook.read(self.log, self.store, run, warn, self.memo.bookmark)

    @cached_property
    def task(self) -> Task:
        """It is read late, as an edit that is refused may have left it unreadable."""
        return read_task(self.worktree.folder)

    @property
    def log(self) -> Log:
        self._reader = self._reader or open_reader([self.store], self.warn)
        return self._reader

    def let_go(self) -> None:
        """Close the store before evaluations. While it is open, a writer has to copy it."""
        reader, self._reader = self._reader, None
        if reader is not None:
            reader.close()

    def look_again(self) -> None:
        """After a change of our own to the working tree or the head."""
        self.worktree = Worktree(self.worktree.folder)
        vars(self).pop("task", None)

    def files(self) -> Files:
        """The watched files of the working tree."""
        return {path: data for path, data in self.task.files.items() if self.book.source.watch(path)}

    def committed_files(self, uncommitted: dict[str, bool]) -> Files:
        """The watched files of the head."""
        files, head = self.files(), self.worktree.head
        assert head is not None
        edited = filter(self.book.source.watch, within((*files, *uncommitted), uncommitted))
        at_head = {**files, **self.worktree.read(head, edited)}
        return {path: data for path, data in at_head.items() if data is not None}

    def has_an_edit(self) -> bool:
        uncommitted = self.worktree.uncommitted()
        return NAME not in uncommitted and self.files() != self.committed_files(uncommitted)

    def program(self, files: Files) -> Program:
        source = self.book.source
        return source.edited(Program(), {**dict.fromkeys(source.first), **files})

    def proposal(self, idea: str, program: Program, left_out: Sequence[str] = ()) -> Proposal:
        """The program, through the screen that any agent's goes through."""
        assert self.book.live is not None
        done = Outcome(
            text=json.dumps({"summary": _legible(idea)}), program=program, left_out=tuple(left_out)
        )
        return self.book.live.proposer.from_agent(self.book.parent, done)

    def refusal(self, idea: str, why: str) -> Proposal:
        hide = Secrets(folder=self.worktree.folder, warn=self.warn).hide
        return Proposal(summary=hide(_legible(idea)), error=_legible(why), refused=True)

    def changed_settings(self) -> dict[str, Any]:
        """What a commit has changed in the task's file, if the run can take that on."""
        ours, theirs = self.book.settings, self.task.settings
        fixed = ("source", "watch", "metric", "minimizes")
        if any(getattr(ours, name) != getattr(theirs, name) for name in fixed) or not all(
            map(theirs.watched, {*self.book.source.first, *self.book.parent.changes})
        ):
            raise BadInput(
                f"{NAME} has another metric or other files to edit now. Begin anew with `evstore init`."
            )
        return kind.taken_from_the_task(ours, theirs)

    def unwatched_changes(self, uncommitted: dict[str, bool]) -> dict[str, bool]:
        """Those of the uncommitted paths that are not watched, and have changed since the loop began."""
        watch, folder, own = self.book.source.watch, self.worktree.folder, self.memo.uncommitted
        return {
            path: tracked
            for path, tracked in uncommitted.items()
            if not watch(path) and (path not in own or (tracked and own[path] != mark(str(folder / path))))
        }

    def start(self, pinned: Changes) -> LiveTask:
        """A copy is kept from call to call, unless it is small and nothing was built in it."""
        self.closing.enter_context(turn_to_time(self.worktree, self.book.settings, self.warn))
        live = live_task(self.book, replace(self.task, pinned=pinned), self.warn)
        self.closing.callback(live.close)
        folder = self.scratch
        with suppress(FileExistsError):
            folder.mkdir(0o700)
        if folder.is_symlink() or folder.stat().st_uid != os.getuid():
            return live
        held: Held = {}
        with suppress(FileNotFoundError, msgspec.DecodeError):
            held = msgspec.msgpack.decode((folder / "held").read_bytes(), type=Held)
        copies = live.rig.launcher.copies
        copy = copies.add(folder, held)

        def put_away() -> None:
            sizes = [own[0] for _, own in copy.held.values()]
            sizes += [status.st_size for status in copies.tree.shared.values()]
            is_large = len(sizes) > _WORTH_KEEPING_FILES or sum(sizes) > _WORTH_KEEPING_BYTES
            with suppress(OSError):
                if is_large or any(
                    looks_built(path, status.st_mode)
                    for path, status in copy.entries()
                    if path not in copy.held
                ):
                    return replace_file(folder / "held", msgspec.msgpack.encode(copy.held))
            return self.drop_copy()

        self.closing.callback(put_away)
        self.closing.callback(self.book.abandoned.set)
        return live

    @property
    def scratch(self) -> Path:
        return Path(scratch_prefix() + self.memo.scratch)

    def drop_copy(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)


@contextmanager
def alone_in(worktree: Worktree) -> Iterator[None]:
    lock = Lock(worktree.git_dir / "evstore-lock")
    try:
        if not lock.acquire(1):
            raise BadInput(
                f"evstore is at work in this working tree already, as {lock.holder()}. Wait for it."
            )
        yield
    except OSError as error:
        raise BadInput(
            f"{error.filename or worktree.folder}: {error.strerror}. Mend that and call again."
        ) from None
    finally:
        lock.release()


@contextmanager
def turn_to_time(worktree: Worktree, settings: Settings, warn: Warn) -> Iterator[None]:
    """If the metric is a time, the worktrees of one repository measure one after another."""
    lock = Lock(worktree.common_dir / "evstore-timing-lock")
    if settings.timed and not lock.acquire():
        warn(f"{settings.metric} is a time, so this call waits for another worktree's to end.")
        lock.acquire(math.inf)
    try:
        yield
    finally:
        lock.release()


@contextmanager
def sitting_in(start: Path, warn: Warn) -> Iterator[Sitting]:
    worktree = Worktree(task_folder(start.resolve()))
    with alone_in(worktree), ExitStack() as closing:
        yield Sitting(worktree, closing, warn)
