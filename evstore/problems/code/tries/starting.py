"""`evstore init`: write the task's file, try the task, measure its noise, and open a branch and a run."""

import glob
import os
import re
import time
import tomllib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from threading import Event

import msgspec

from evstore.errors import BadInput
from evstore.events.spec import Spec, check_run_name
from evstore.problems import versions_of
from evstore.problems.code import kind
from evstore.problems.code.git import ask, parted
from evstore.problems.code.options import CodeOptions, chosen_metric
from evstore.problems.code.program import Program, Source
from evstore.problems.code.running.guard import mark
from evstore.problems.code.running.metrics import OWN_TIME
from evstore.problems.code.running.outcomes import Job, Outcome
from evstore.problems.code.running.rig import Rig
from evstore.problems.code.task.checking import passed
from evstore.problems.code.task.definition import Task
from evstore.problems.code.task.taskfile import NAME
from evstore.problems.code.tries import suggesting, wording
from evstore.problems.code.tries.book import RunBook
from evstore.problems.code.tries.loop import TRY, Handed
from evstore.problems.code.tries.memo import Memo
from evstore.problems.code.tries.sitting import (
    Warn,
    alone_in,
    live_task,
    read_task,
    untracked_marks,
)
from evstore.problems.code.tries.suggesting import TaskText
from evstore.problems.code.tries.worktree import Worktree
from evstore.rules import policy
from evstore.search.provenance import provenance
from evstore.secrets import Secrets
from evstore.store.opening import open_reader

STORE = "run.duckdb"
_MORE_EVALUATIONS, _MORE_S = 7, 120.0
"""A noisy score is measured up to so many more times, within about so long."""
_AS_IT_IS = Job(Program(), Program(), 0)


def start_loop(
    folder: Path,
    given: TaskText,
    store: Path | None,
    name: str | None,
    show: Callable[[str], None],
    warn: Warn,
) -> None:
    """Make `folder` ready for `evstore try`. If anything fails, it is left as it was.

    Args:
        given: What the user said of the task. An `evstore.toml` that is there already must agree.
        store: By default `run.duckdb`: that of the main working tree if it has one, or else in `folder`.
        name: Of the run, and of its branch after `evstore/`. By default the folder's.
    """
    worktree = Worktree(folder := folder.resolve())
    if worktree.head is None:
        raise BadInput(f"{worktree.top} has no commit yet. Commit the program and its benchmark first.")
    store = _store(worktree, store)
    run, branch = _names(worktree, store, name, warn)
    with alone_in(worktree):
        with _task_file(worktree, given, show) as task:
            book = RunBook(store, run, _spec(task, warn))
            memo = Memo(branch=branch, run=run, store=os.path.relpath(store, worktree.common_dir), commit="")
            own = worktree.uncommitted().keys() - {NAME}
            memo.uncommitted = {path: mark(str(folder / path)) for path in sorted(own)}
            _measure(worktree, book, memo, task, show, warn)
            if store.is_relative_to(worktree.top):
                place = f"/{glob.escape(str(store.parent.relative_to(worktree.top)))}/".replace("/./", "/")
                worktree.exclude(
                    place + glob.escape(store.name).join(ends) for ends in (("", ""), ("", ".wal"))
                )
            worktree.exclude([".*.evstore-*"])
            book.write(warn)
        tree = worktree.tree(worktree.head, {NAME: (folder / NAME).read_bytes()})
        is_new = bool(worktree.differing(worktree.head, tree))
        memo.commit = worktree.commit(tree, worktree.head, f"Add {NAME}\n") if is_new else worktree.head
        memo.run = book.run
        memo.save(worktree)
        worktree.begin_branch(branch, memo.commit, [NAME] * is_new)
    show(f"You are on the new branch {branch}. Its run is {book.run}, in {wording.shown(store)}.")
    show(f"\nGive this to your agent:\n\n{wording.for_agent(book.settings, sorted(task.files))}")


def _store(worktree: Worktree, given: Path | None) -> Path:
    shared = worktree.common_dir.parent / worktree.prefix / STORE
    is_shared = worktree.git_dir != worktree.common_dir and shared.is_file()
    store = (given or (shared if is_shared else worktree.folder / STORE)).resolve()
    if store.is_dir() or not store.parent.is_dir():
        raise BadInput(f"Cannot write {store}. Give --db the name of a file, in a folder that exists.")
    return store


def _names(worktree: Worktree, store: Path, given: str | None, warn: Warn) -> tuple[str, str]:
    """A name that neither a run of the store nor a branch has."""
    if given is not None:
        check_run_name(given)
    taken = []
    if store.exists() and store.stat().st_size:
        with open_reader([store], warn) as reader:
            taken = reader.runs()
    stem = given or re.sub(r"[^\w-]+", "-", worktree.folder.name).strip("-") or "loop"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    name = next(
        name for name in names if name not in taken and not worktree.commit_of(f"refs/heads/evstore/{name}")
    )
    if given not in (None, name):
        raise BadInput(
            f"There is a run or a branch for {given!r} already. Give another --name, such as {name}."
        )
    if worktree.commit_of("refs/heads/evstore"):
        raise BadInput("git can hold no branch evstore/NAME beside the branch evstore. Rename that one.")
    worktree.check_new_branch(f"evstore/{name}")
    return name, f"evstore/{name}"


@contextmanager
def _task_file(worktree: Worktree, given: TaskText, show: Callable[[str], None]) -> Iterator[Task]:
    """The task. A file that is written here goes again if the block fails."""
    path = worktree.folder / NAME
    chosen_metric(given.minimize, given.maximize)
    if path.exists():
        task = _committed_task(worktree)
        values = tomllib.loads(path.read_text(encoding="utf-8-sig")) | {"watch": task.settings.watch}
        if differing := [key for key, value in asdict(given).items() if value not in (None, values.get(key))]:
            raise BadInput(
                f"{path} is there already, with another `{differing[0]}`. Edit it and run `evstore init` "
                "with no options, or delete it."
            )
        yield task
        return
    if given.fitness is None:
        raise BadInput('Say how the program is measured, as in: evstore init --fitness "python bench.py"')
    try:
        path.write_text(_completed(worktree, given, show).text(), encoding="utf-8")
        yield _committed_task(worktree)
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    show(f"Wrote {NAME}.")


def _completed(worktree: Worktree, given: TaskText, show: Callable[[str], None]) -> TaskText:
    """What is not given is proposed, and said."""
    folder, text = worktree.folder, given
    tracked = parted(ask(folder, "ls-files", "-z"))
    is_bare = given == TaskText(fitness=given.fitness)

    def tried(step: Callable[[Rig, Job, Event], Outcome], **keys: str | None) -> Outcome:
        (folder / NAME).write_text(replace(text, **keys).text(), encoding="utf-8")  # type: ignore[arg-type]
        task = _committed_task(worktree)
        with closing(Rig(task, Source(task.files, task.settings.watched))) as rig:
            return step(rig, _AS_IT_IS, Event())

    if text.watch is None:
        text = replace(
            text, watch=suggesting.watch_for(folder, tracked, filter(None, (text.fitness, text.validate)))
        )
        show(f"Proposed: --watch {' --watch '.join(map(repr, text.watch or ()))}")
    if text.minimize is None and text.maximize is None:
        metric, falls = suggesting.metric_among(list(passed(tried(Rig.score, minimize=OWN_TIME)).measures))
        text = replace(text, minimize=metric) if falls else replace(text, maximize=metric)
        show(f"Proposed: --{'minimize' if falls else 'maximize'} {metric}")
    if is_bare and (tests := suggesting.validate_for(folder, tracked)):
        if (error := tried(Rig.validate, validate=tests).error) is None:
            text = replace(text, validate=tests)
            show(f"Proposed: --validate {tests!r}")
        else:
            show(f"`{tests}` fails as things are, so edits are not tested: {error.splitlines()[-1]}")
    return text


def _committed_task(worktree: Worktree) -> Task:
    task, uncommitted = read_task(worktree.folder), worktree.uncommitted()
    roots = tuple("" if path == "." else f"{path}/" for path in uncommitted)
    edited = {
        *filter(task.settings.watched, uncommitted),
        *(p for p in task.files if f"{p}/".startswith(roots)),
    }
    if edited:
        raise BadInput(
            f"Watched files have uncommitted changes: {wording.listed(sorted(edited))}. The first try would "
            "take them for its edit. Commit or stash them, or narrow `watch`."
        )
    return task


def _spec(task: Task, warn: Warn) -> Spec:
    changes = {"proposer": "agent", "ideas": (), "ideas_from": "nowhere", "screen_languages": True}
    spec = kind.spec_of(
        task, msgspec.structs.replace(task.settings, **changes), (TRY,), CodeOptions(warn=warn)
    )
    return replace(
        spec,
        settings=spec.settings | {"policy": policy.DEFAULT},
        versions=versions_of(spec.kind),
        about=provenance(Secrets(warn=warn)) | spec.about,
    )


def _measure(
    worktree: Worktree, book: RunBook, memo: Memo, task: Task, show: Callable[[str], None], warn: Warn
) -> None:
    """All that `--check` tries, with the run's first rounds for its evaluations."""
    with closing(live_task(book, task, warn)) as live:
        tree, watch = live.rig.launcher.copies.tree, book.source.watch
        show(f"An edit may change: {wording.listed(sorted(task.files))}")
        if protected := [path for path in tree.files if watch.matches(path) and watch.protects(path)]:
            show(f"Protected: {wording.listed(sorted(protected, key=lambda path: (path.count('/'), path)))}")
        for key, step in (("validate", Rig.validate), ("holdout", Rig.holdout)):
            if key in task.commands:
                passed(step(live.rig, _AS_IT_IS, book.abandoned))
                show(f"ok: {key} passes on the source as it is")
        began = time.monotonic()
        book.play()
        gate = book.loop().gate(book.state)
        more = min(_MORE_EVALUATIONS, int(_MORE_S * gate.count / (time.monotonic() - began)))
        if gate.noise is not None and more:
            book.play(Handed("noise", evaluations=more))
        memo.first = live.rig.firsts.get("fitness")
        memo.others = untracked_marks(worktree, tree, memo)
    show(wording.of_noise(book.loop().gate(book.state), book.state.score, book.settings))
