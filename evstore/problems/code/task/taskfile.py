"""Reads a folder with `evstore.toml`."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from evstore.errors import BadInput
from evstore.problems.code.editing import agents
from evstore.problems.code.git import twins
from evstore.problems.code.options import CodeOptions, chosen_metric
from evstore.problems.code.program import Files
from evstore.problems.code.running.listing import read_file, read_watched, source_files, within
from evstore.problems.code.task import commands, protecting
from evstore.problems.code.task.commands import Command
from evstore.problems.code.task.definition import (
    AGENTS,
    MEMORY_MB,
    OUTPUT_MB,
    TIMEOUTS_S,
    IdeasFrom,
    Settings,
    Task,
)
from evstore.problems.code.task.forms import Positive, nearest, read_small, typed
from evstore.problems.code.watching import Watch, is_storable

NAME = "evstore.toml"


class _Timeouts(msgspec.Struct, omit_defaults=True):
    ideas: Positive | None = None
    propose: Positive | None = None
    validate: Positive | None = None
    fitness: Positive | None = None
    holdout: Positive | None = None


class _File(msgspec.Struct):
    fitness: str | list[str]
    source: str = "."
    watch: str | list[str] = "**/*.py"
    ideas: str | list[str] | None = None
    propose: str | list[str] | None = None
    validate: str | list[str] | None = None
    holdout: str | list[str] | None = None
    protect: str | list[str] | None = None
    link: str | list[str] = []
    minimize: str | None = None
    maximize: str | None = None
    repeats: Annotated[int, msgspec.Meta(ge=1, le=10_000)] | None = None
    games: Annotated[int, msgspec.Meta(ge=1, le=10_000)] | Literal["auto"] | None = None
    attempts: Annotated[int, msgspec.Meta(ge=1, le=100)] = 3
    timeout_s: Positive | _Timeouts = msgspec.field(default_factory=_Timeouts)
    memory_mb: Positive = MEMORY_MB
    output_mb: Positive = OUTPUT_MB
    retry_wait_s: Annotated[float, msgspec.Meta(ge=0, le=1e6)] | None = None


def read_task(folder: Path, options: CodeOptions, text: bytes | None = None) -> Task:
    """`text` stands in for the folder's file."""
    path = folder / NAME
    file = typed(_values(read_small(path) if text is None else text, path), _File, path)
    for flag, value in (("--config", options.config), ("--evaluator", options.evaluator)):
        if value is not None:
            raise BadInput(f"{flag} is for OpenEvolve's tasks, and {folder} has an {NAME}. Leave it out.")
    python = commands.interpreter(options.python)
    steps = _commands(file, path, python)
    plays = commands.names(steps["fitness"], "parent")
    ideas = tuple(idea.strip() for idea in file.ideas) if isinstance(file.ideas, list) else None
    if ideas is not None and not (ideas and all(ideas)):
        raise BadInput(f"{path}: `ideas` is empty, or holds an empty idea. Fill it in, or leave it out.")
    ideas_from: IdeasFrom = "nowhere"
    if ideas:
        ideas_from = "list"
    elif "ideas" in steps:
        ideas_from = "command"
    elif options.models and (plays or "propose" in steps):
        ideas_from = "model"
    metric, minimizes = (
        options.metric() or chosen_metric(file.minimize, file.maximize, f"{path}: ") or (None, False)
    )
    _refuse_unused(file, path, plays, metric, steps)
    source, watch = _source(file.source, folder, path), _listed(file.watch)
    given = None if file.protect is None else _listed(file.protect)
    settings = Settings(
        source=source,
        watch=watch,
        protect=protecting.patterns(given, Watch(source, watch), steps, folder),
        proposer="command" if "propose" in steps else "model" if options.models else "mutation",
        ideas_from=ideas_from,
        ideas=ideas or (),
        validates="validate" in steps,
        attempts=file.attempts,
        games=file.games or 5,
        metric=metric,
        minimizes=minimizes,
        repeats=file.repeats,
        holds_out="holdout" in steps,
    )
    task = Task(
        folder=folder,
        kind="games" if plays else "scores",
        settings=settings,
        files=_first_files(folder, settings.watched, options),
        commands=steps,
        agent=file.propose if file.propose in AGENTS else None,
        python=python,
        timeouts_s=_timeouts_s(file.timeout_s),
        memory_mb=file.memory_mb,
        output_mb=file.output_mb,
        retry_wait_s=file.retry_wait_s,
        linked=_linked(file.link, path),
        twins=twins(folder),
    )
    return protecting.with_its_files(task, NAME)


def _listed(patterns: str | list[str]) -> tuple[str, ...]:
    return tuple(each.replace("\\", "/") for each in ([patterns] if isinstance(patterns, str) else patterns))


def _linked(given: str | list[str], path: Path) -> tuple[str, ...]:
    """Without those that lie in another."""
    names = {os.path.normpath(name) for name in _listed(given)}
    for name in names:
        if (
            name == "."
            or name.startswith("/")
            or not protecting.inside(name)
            or not (path.parent / name).exists()
        ):
            raise BadInput(f"{path}: `link` names {name}, which is no file or folder inside {path.parent}.")
    return tuple(sorted(name for name in names if not within([name], names - {name})))


def _refuse_unused(
    file: _File, path: Path, plays: bool, metric: str | None, steps: dict[str, Command]
) -> None:
    kind = (
        "plays games, because it names {parent}" if plays else "gives a score, because it names no {parent}"
    )
    unused = {
        "games": not plays and file.games is not None,
        "minimize` or `maximize": plays and metric is not None,
        "repeats": plays and file.repeats is not None and file.games != "auto",
    }
    for key, is_unused in unused.items():
        if is_unused:
            raise BadInput(f"{path}: `fitness` {kind}, so `{key}` would do nothing. Leave it out.")
    if "holdout" in steps and commands.names(steps["holdout"], "parent") != plays:
        raise BadInput(f"{path}: `fitness` {kind}. Write `holdout` in the same way.")


def _commands(file: _File, path: Path, python: str | None) -> dict[str, Command]:
    texts = {
        "propose": list(agents.command(str(file.propose))) if file.propose in AGENTS else file.propose,
        "validate": file.validate,
        "fitness": file.fitness,
        "holdout": file.holdout,
        "ideas": file.ideas if isinstance(file.ideas, str) else None,
    }
    steps = {}
    for key, text in texts.items():
        if text is not None:
            steps[key] = commands.split(text, f"{path}: `{key}`", python)
            commands.check(steps[key], f"{path}: `{key}`", path.parent)
    return steps


def _timeouts_s(given: float | _Timeouts) -> dict[str, float]:
    if isinstance(given, _Timeouts):
        return {**TIMEOUTS_S, **msgspec.to_builtins(given)}
    return dict.fromkeys(TIMEOUTS_S, given)


def _values(text: bytes, path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(text.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8, as TOML must be. Save it as UTF-8.") from None
    except RecursionError:
        raise BadInput(
            f"{path} nests too deeply. Its values are texts, numbers and lists of texts."
        ) from None
    except ValueError as error:
        raise BadInput(f"{path} is not valid TOML: {error}.") from None
    _refuse_unknown(values, _File.__struct_fields__, path, "")
    if isinstance(values.get("timeout_s"), dict):
        _refuse_unknown(values["timeout_s"], _Timeouts.__struct_fields__, path, "timeout_s.")
    return values


def _refuse_unknown(values: dict[str, Any], known: tuple[str, ...], path: Path, table: str) -> None:
    for key in values:
        if key not in known:
            if table and key in _File.__struct_fields__:
                hint = "Move it above [timeout_s]."
            elif near := nearest(key, known):
                hint = f"Did you mean `{table}{near}`?"
            else:
                hint = f"The keys are {', '.join(known)}."
            raise BadInput(f"{path}: there is no key `{table}{key}`. {hint}")


def _source(given: str, folder: Path, path: Path) -> str:
    source = os.path.relpath(folder / given.replace("\\", "/"), folder) if given.isprintable() else given
    if not given or (source != "." and not is_storable(source)):
        raise BadInput(f"{path}: `source` must be a file or folder inside {folder}, and not a hidden one.")
    if not (folder / source).exists():
        near = nearest(source, (child.name for child in folder.iterdir()))
        hint = f" Did you mean {near}?" if near else ""
        raise BadInput(f"{path}: `source` is {given}, but {folder / source} does not exist.{hint}")
    return source


def _first_files(folder: Path, watch: Watch, options: CodeOptions) -> Files:
    """With --from, those of another copy of the source: what `export` wrote, say."""
    other, source = next(iter(options.sources), folder), watch.source
    if other.is_file() and (folder / source).is_file():
        return {source: read_file(other)}
    if not (other / source).exists():
        raise BadInput(
            f"--from {other} must be a folder that holds {source}, as `evstore export` writes one."
        )
    sizes = source_files(other, watch)
    files = read_watched(other, sizes, watch)
    protected = [path for path in sizes if watch.matches(path) and path not in files]
    listed = ", ".join(sorted(protected, key=lambda path: path.count("/"))[:6]) + ", ..." * (
        len(protected) > 6
    )
    if not files and protected:
        raise BadInput(
            f"{folder / NAME}: each file that `watch` matches is protected, as a test or because a command "
            f'names it: {listed}. Name the one to edit without a wildcard, as in watch = ["{protected[0]}"].'
        )
    if not files:
        raise BadInput(
            f"{folder / NAME}: no file of `source` matches `watch` {watch.patterns}. Set it to your files."
        )
    if protected:
        options.warn(
            f"No edit may change {listed}. To allow it, name the file in `watch` without a wildcard."
        )
    return files
