"""`evstore init`: write the task's file, try the task, measure its noise, and open a branch and a run."""

import glob
import os
import re
import shlex
import statistics
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from threading import Event

import msgspec

from evstore.errors import BadInput
from evstore.events.code import Measured
from evstore.events.spec import Spec, check_run_name
from evstore.problems import versions_of
from evstore.problems.code import kind
from evstore.problems.code.git import ask, parted
from evstore.problems.code.options import CodeOptions, chosen_metric
from evstore.problems.code.program import Program, Source
from evstore.problems.code.running.guard import mark
from evstore.problems.code.running.listing import source_files, within
from evstore.problems.code.running.metrics import OWN_TIME
from evstore.problems.code.running.outcomes import Job, Outcome
from evstore.problems.code.running.rig import Rig
from evstore.problems.code.task import commands, judges
from evstore.problems.code.task.checking import passed
from evstore.problems.code.task.definition import Task
from evstore.problems.code.task.taskfile import NAME
from evstore.problems.code.tries import suggesting, surroundings, wording
from evstore.problems.code.tries.book import RunBook
from evstore.problems.code.tries.loop import TRY, Handed
from evstore.problems.code.tries.memo import Memo, replace_file
from evstore.problems.code.tries.sitting import Warn, alone_in, live_task, read_task, turn_to_time
from evstore.problems.code.tries.suggesting import TaskText
from evstore.problems.code.tries.worktree import Worktree
from evstore.problems.code.watching import Watch
from evstore.rules import policy
from evstore.search.provenance import provenance
from evstore.secrets import Secrets
from evstore.store.opening import open_reader

STORE = "run.duckdb"
_MORE_EVALUATIONS, _MORE_S = 7, 120.0
"""A noisy score is measured up to so many more times, within about so long."""
_USUAL_EVALUATIONS = 5
_NO_TIMEOUTS = {"fitness": 10**9, "validate": 10**9}
"""Until it is known how long the commands take."""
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
    fitness, validate = (text and commands.as_typed(text) for text in (given.fitness, given.validate))
    given, store = replace(given, fitness=fitness, validate=validate), _store(worktree, store)
    run, branch = _names(worktree, store, name, warn)
    with alone_in(worktree):
        text = _new_text(worktree, given, show)
        task = _committed_task(worktree, text)
        book = RunBook(store, run, _spec(task, warn), warn)
        with turn_to_time(worktree, book.settings, warn):
            took_s = _measure(book, task, show, warn)
        assert book.live is not None
        memo = Memo(branch=branch, run=run, store=os.path.relpath(store, worktree.common_dir), commit="")
        memo.first = book.live.rig.firsts.get("fitness")
        own = filter(str.isprintable, worktree.uncommitted().keys() - {NAME})
        memo.uncommitted = {path: mark(str(folder / path)) for path in sorted(own)}
        memo.others = surroundings.marks_of(task, judges.tree_of(task), memo.uncommitted)

        _keep_out_of_git(worktree, store)
        memo.bookmark = book.begin()
        if text is not None:
            # Whichever command runs first in a copy may have to build it.
            limits = dict.fromkeys(took_s, suggesting.timeout_s(sum(took_s.values())))
            replace_file(folder / NAME, replace(text, timeout_s=limits).text().encode())
            show(f"Wrote and committed {NAME}.")
        tree = worktree.tree(worktree.head, {NAME: (folder / NAME).read_bytes()})
        is_new = bool(worktree.differing(worktree.head, tree))
        memo.commit = worktree.commit(tree, worktree.head, f"Add {NAME}\n") if is_new else worktree.head
        memo.run, memo.opening = book.run, book.opening_seal
        memo.save(worktree)
        worktree.begin_branch(branch, memo.commit, [NAME] * is_new)
    show(f"You are on the new branch {branch}. Its run is {book.run}, in {wording.shown(store)}.")
    evaluations = 1 if book.loop().gate(book.state).noise is None else _USUAL_EVALUATIONS
    usual_try_s = took_s.get("validate", 0.0) + evaluations * took_s["fitness"]
    show(f"\nGive this to your agent:\n\n{wording.for_agent(book.settings, sorted(task.files), usual_try_s)}")


def _keep_out_of_git(worktree: Worktree, store: Path) -> None:
    patterns = [".*.evstore-*"]
    if store.is_relative_to(worktree.top):
        place = f"/{glob.escape(str(store.relative_to(worktree.top)))}"
        patterns += [place, f"{place}.wal"]
    worktree.exclude(patterns)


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


def _new_text(worktree: Worktree, given: TaskText, show: Callable[[str], None]) -> TaskText | None:
    """What to write, once it has been seen to work. None if there is a file, which must then agree."""
    path = worktree.folder / NAME
    chosen_metric(given.minimize, given.maximize)
    if not path.exists():
        if given.fitness is None:
            raise BadInput('Say how the program is measured, as in: evstore init --fitness "python bench.py"')
        return _completed(worktree, given, show)
    task = read_task(worktree.folder)
    settings, keys = task.settings, ("fitness", "validate")
    theirs = {
        **{key: task.commands.get(key) for key in keys},
        "minimize" if settings.minimizes else "maximize": settings.metric or "score",
        "watch": set(task.files),
        "link": set(task.linked),
    }
    ours = asdict(given) | {
        **{key: commands.split(text, f"--{key}", None) for key in keys if (text := getattr(given, key))},
        "watch": given.watch and _watched_by(given.watch, task),
        "link": given.link and set(map(os.path.normpath, given.link)),
    }
    if differing := [key for key, value in ours.items() if value not in (None, theirs.get(key))]:
        raise BadInput(
            f"{path} is there already, with another `{differing[0]}`. Edit it and run `evstore init` "
            "with no options, or delete it."
        )
    return None


def _watched_by(patterns: tuple[str, ...], task: Task) -> set[str]:
    watch = Watch(".", patterns, task.settings.protect)
    return set(filter(watch, source_files(task.folder, watch)))


def _completed(worktree: Worktree, given: TaskText, show: Callable[[str], None]) -> TaskText:
    """What is not given is proposed, and said."""
    folder, text = worktree.folder, replace(given, timeout_s=_NO_TIMEOUTS)
    tracked = parted(ask(folder, "ls-files", "-z"))

    def tried(step: Callable[[Rig, Job, Event], Outcome], text: TaskText) -> Outcome:
        task = _committed_task(worktree, text)
        with closing(Rig(task, Source(task.files, task.settings.watched))) as rig:
            return step(rig, _AS_IT_IS, Event())

    if text.watch is None:
        watch, protect = suggesting.files_for(folder, tracked, filter(None, (text.fitness, text.validate)))
        text = replace(text, watch=watch, protect=protect)
        show(f"Proposed: --watch {' --watch '.join(map(shlex.quote, watch))}")
    if text.minimize is None and text.maximize is None:
        printed = passed(tried(Rig.score, replace(text, minimize=OWN_TIME))).measures
        metric, falls = suggesting.metric_among(list(printed))
        text = replace(text, minimize=metric) if falls else replace(text, maximize=metric)
        show(f"Proposed: --{'minimize' if falls else 'maximize'} {shlex.quote(metric)}")
    if given == TaskText(fitness=given.fitness, link=given.link) and (
        tests := suggesting.validate_for(folder, tracked)
    ):
        if (error := tried(Rig.validate, replace(text, validate=tests)).error) is None:
            text = replace(text, validate=tests)
            show(f"Proposed: --validate {shlex.quote(tests)}")
        else:
            show(f"`{tests}` fails as things are, so edits are not tested: {error.splitlines()[-1]}")
    return text


def _committed_task(worktree: Worktree, text: TaskText | None) -> Task:
    task, uncommitted = (
        read_task(worktree.folder, None if text is None else text.text()),
        worktree.uncommitted(),
    )
    if edited := {*filter(task.settings.watched, uncommitted), *within(task.files, uncommitted)}:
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


def _measure(book: RunBook, task: Task, show: Callable[[str], None], warn: Warn) -> dict[str, float]:
    """All that `--check` tries, with the run's first rounds for its evaluations.

    Returns the longest time that `fitness` took, and that of `validate`.
    """
    took_s = {}
    with closing(live_task(book, task, warn)) as live:
        tree, watch = live.rig.launcher.copies.tree, book.source.watch
        show(f"An edit may change: {wording.listed(sorted(task.files))}")
        if protected := [path for path in tree.files if watch.matches(path) and watch.protects(path)]:
            show(f"Protected: {wording.listed(sorted(protected, key=lambda path: (path.count('/'), path)))}")
        if slow := live.rig.launcher.copies.slow_to_copy():
            warn(slow)
        if "validate" in task.commands:
            took_s["validate"] = passed(live.rig.validate(_AS_IT_IS, book.abandoned)).seconds
            show("ok: validate passes on the source as it is")
        if "holdout" in task.commands:
            passed(live.rig.holdout(_AS_IT_IS, book.abandoned))
            show("ok: holdout runs on the source as it is")
        times_s = [one.seconds or 0.0 for one in book.play().events(Measured)]
        usual_s, took_s["fitness"] = statistics.median(times_s), max(times_s)
        more = min(_MORE_EVALUATIONS, int(_MORE_S / max(usual_s, 1.0)))
        if book.loop().gate(book.state).noise is not None and more:
            book.play(Handed("noise", evaluations=more))
    gate = book.loop().gate(book.state)
    show(wording.of_noise(gate, book.state.score, book.settings))
    show(wording.of_time(gate, usual_s))
    return took_s
