"""Notices that a task's evaluator is no longer the one that gave a run its scores."""

import json
import os
import shlex
import statistics
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from threading import Event
from typing import Any

from evstore.errors import BadInput
from evstore.events import Folded, Scored
from evstore.events.code import Measured
from evstore.events.spec import Spec
from evstore.problems.code.editing.screen import examine_file
from evstore.problems.code.git import Ignored
from evstore.problems.code.program import Program, Source
from evstore.problems.code.running.guard import mark
from evstore.problems.code.running.listing import Tree, survey
from evstore.problems.code.running.outcomes import Job
from evstore.problems.code.running.rig import Rig
from evstore.problems.code.task.definition import Task
from evstore.secrets import Secrets
from evstore.store.log import Log

COMMAND = "the `fitness` command"
_MOST_OTHERS = 5000
_MOST_SEARCHED_BYTES = 1 << 16
_DEVIATIONS = 8


def marks_of(task: Task, tree: Tree) -> dict[str, str]:
    """A mark of the evaluator's call, of each file that it names or imports, and of each protected file."""
    watch, others = task.settings.watched, {*task.guarded, *task.held_out} - {*task.judges}
    protected = {path for path in tree.files.keys() - tree.ignored if watch.protects(path)} - others
    call = vars(task.evaluator) if task.evaluator else task.commands["fitness"]
    words = json.dumps(call).replace(str(task.folder), "{task}").replace('"{python}"', '"python"')
    secrets = Secrets(folder=task.folder, warn=lambda _: None)
    scripts = {*task.judges} & {*task.guarded}
    marks = {
        path: _mark(task.folder / path, path in scripts, secrets) for path in sorted(protected | scripts)
    }
    return {COMMAND: _short(secrets.hide(words)), **marks}


def _mark(place: Path, is_script: bool, secrets: Secrets) -> str:
    """Secrets do not count, as a hash would let anybody test a guess. Nor do a script's comments."""
    is_python = is_script and place.suffix == ".py"
    if not is_python and place.stat().st_size > _MOST_SEARCHED_BYTES:
        return mark(str(place)) or ""
    data = secrets.hide_bytes(place.read_bytes())
    return _short(examine_file(place.name, data, False)[0] if is_python else data.hex())


def about(task: Task) -> dict[str, Any]:
    """What a new run notes, outside its digest, so that `rejudged` can tell later."""
    tree = tree_of(task)
    return {"judges": marks_of(task, tree), "other_files": " ".join(_others(task, tree)[:_MOST_OTHERS])}


def changed(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """New files do not count."""
    return [name for name, was in before.items() if now.get(name) != was]


def judge_of(marks: Mapping[str, str], *more: object) -> str:
    """One mark for them all."""
    return _short(json.dumps([marks, *more], sort_keys=True))


def rejudged(spec: Spec, task: Task, source: Source, log: Log, run: str, forking: bool) -> Spec:
    """The run's settings with a new `judge` if the evaluator has changed. Only a fork may go on so."""
    tree = tree_of(task)
    marks, before = marks_of(task, tree), spec.settings.get("judges") or spec.about.get("judges") or {}
    begun = bool(log.table(Folded, run).num_rows)
    what = f"{', '.join(names[:5])} changed" if (names := changed(before, marks)) else None
    # Any other file may be the evaluator's data or helper. If one changed, the source's score tells.
    noted = spec.about.get("other_files")
    in_doubt = noted is None or not set(str(noted).split()) <= set(_others(task, tree))
    if what is None and begun and in_doubt and task.kind == "scores":
        what = _scores_otherwise(task, source, log, run)
    if what is None:
        return spec
    if begun and not forking:
        fork = shlex.join(["evstore", "fork", "DB", str(task.folder), "--run", run, "--draws", "N"])
        raise BadInput(
            f"The evaluator is not the one that scored run {run!r}: {what}. Scores would be mixed. "
            f"Put it back as it was, or go on in a fork, which scores the pool again:\n  {fork}"
        )
    return replace(spec, settings=spec.settings | {"judge": judge_of(marks, what), "judges": marks})


def _scores_otherwise(task: Task, source: Source, log: Log, run: str) -> str | None:
    settings = task.settings
    logged = [
        (row.seed, 0.0 - row.loss)
        for row in log.events(Measured, run)
        if (row.id, row.judge) == (0, settings.judge) and row.loss is not None and row.phase != "holdout"
    ] or [(0, row.score) for row in log.events(Scored, run) if row.id == 0 and row.score is not None]
    if len(logged) < 2:
        return None
    with closing(Rig(task, source)) as rig:
        outcome = rig.score(Job(Program(), Program(), logged[0][0]), Event())
    if outcome.score is None:
        raise BadInput(f"The run's first program can no longer be scored: {outcome.error}")
    scores = [score for _, score in logged]
    margin = _DEVIATIONS * statistics.stdev(scores)
    if min(scores) - margin <= outcome.score <= max(scores) + margin:
        return None
    was, now = (settings.as_metric(score) for score in (scores[0], outcome.score))
    return f"the first program scored {was:.8g}, and now scores {now:.8g}"


def tree_of(task: Task) -> Tree:
    """What the task folder holds now."""
    return survey(task.folder, task.settings.source, Ignored(task.folder, task.settings.source), task.linked)


def _others(task: Task, tree: Tree) -> list[str]:
    paths = tree.files.keys() - {*task.guarded, "evstore.toml"}
    return stamp_marks({path: tree.files[path] for path in paths if not path.endswith((".log", ".md"))})


def stamp_marks(files: Mapping[str, os.stat_result]) -> list[str]:
    """A short mark of each file's name, size and time. Those nearest the top come first."""
    stamps = ((path, files[path]) for path in sorted(files, key=lambda path: (path.count("/"), path)))
    return [_short(f"{path!r} {status.st_size} {status.st_mtime_ns}")[:8] for path, status in stamps]


def _short(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]
