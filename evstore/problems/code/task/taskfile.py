"""Reads a folder with `evstore.toml`."""

import os
import tomllib
from collections.abc import Collection
from filecmp import cmp
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from evstore.errors import BadInput
from evstore.problems.code.options import CodeOptions
from evstore.problems.code.program import Files, Watch, is_storable
from evstore.problems.code.running.copies import listing, read_file, read_watched
from evstore.problems.code.task import commands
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

NAME = "evstore.toml"


class _Timeouts(msgspec.Struct, omit_defaults=True):
    ideas: Positive | None = None
    propose: Positive | None = None
    validate: Positive | None = None
    fitness: Positive | None = None
    holdout: Positive | None = None


class _File(msgspec.Struct):
    source: str
    fitness: str | list[str]
    watch: str | list[str] = "**/*.py"
    ideas: str | list[str] | None = None
    propose: str | list[str] | None = None
    validate: str | list[str] | None = None
    holdout: str | list[str] | None = None
    protect: str | list[str] | None = None
    minimize: str | None = None
    maximize: str | None = None
    repeats: Annotated[int, msgspec.Meta(ge=1, le=10_000)] | None = None
    games: Annotated[int, msgspec.Meta(ge=1, le=10_000)] | Literal["auto"] = 5
    attempts: Annotated[int, msgspec.Meta(ge=1, le=100)] = 3
    timeout_s: Positive | _Timeouts = msgspec.field(default_factory=_Timeouts)
    memory_mb: Positive = MEMORY_MB
    output_mb: Positive = OUTPUT_MB
    retry_wait_s: Annotated[float, msgspec.Meta(ge=0, le=1e6)] | None = None


def read_task(folder: Path, options: CodeOptions) -> Task:
    path = folder / NAME
    file = typed(_values(path), _File, path)
    for flag, value in (("--config", options.config), ("--evaluator", options.evaluator)):
        if value is not None:
            raise BadInput(f"{flag} is for OpenEvolve's tasks, and {folder} has an {NAME}. Leave it out.")
    source = _source(file.source, folder, path)
    watch = (file.watch,) if isinstance(file.watch, str) else tuple(file.watch)
    python = commands.interpreter(options.python)
    steps = _commands(file, path, python, listing(folder, source))
    ideas = tuple(idea.strip() for idea in file.ideas) if isinstance(file.ideas, list) else None
    if ideas is not None and not (ideas and all(ideas)):
        raise BadInput(f"{path}: `ideas` is empty, or holds an empty idea. Fill it in, or leave it out.")
    watched = Watch(source, watch)
    files = _first_files(folder, source, watched, options)
    if not any(map(watched, files)):
        raise BadInput(
            f"{path}: no file of `source` matches `watch` {list(watch)}. Set `watch` to your files."
        )
    plays = commands.names(steps["fitness"], "parent")
    ideas_from: IdeasFrom = "nowhere"
    if ideas:
        ideas_from = "list"
    elif "ideas" in steps:
        ideas_from = "command"
    elif options.models and (plays or "propose" in steps):
        ideas_from = "model"
    return Task(
        folder=folder,
        kind="games" if plays else "scores",
        settings=Settings(
            source=source,
            watch=watch,
            proposer="command" if "propose" in steps else "model" if options.models else "mutation",
            ideas_from=ideas_from,
            ideas=ideas or (),
            validates="validate" in steps,
            attempts=file.attempts,
            games=file.games,
            metric=options.minimize or options.maximize or file.minimize or file.maximize,
            minimizes=bool(options.minimize or (file.minimize and not options.maximize)),
            repeats=file.repeats,
            holds_out="holdout" in steps,
        ),
        files=files,
        commands=steps,
        agent=file.propose if file.propose in AGENTS else None,
        python=python,
        timeouts_s=_timeouts_s(file.timeout_s),
        memory_mb=file.memory_mb,
        output_mb=file.output_mb,
        retry_wait_s=file.retry_wait_s,
    )


def _commands(file: _File, path: Path, python: str | None, copied: Collection[str]) -> dict[str, Command]:
    ideas = file.ideas if isinstance(file.ideas, str) else None
    texts = {"propose": file.propose, "validate": file.validate, "fitness": file.fitness, "ideas": ideas}
    texts["holdout"] = file.holdout
    steps = {}
    for key, text in texts.items():
        if text is not None:
            steps[key] = commands.split(text, f"{path}: `{key}`", python)
            commands.check(steps[key], f"{path}: `{key}`", path.parent, copied)
    return steps


def _timeouts_s(given: float | _Timeouts) -> dict[str, float]:
    if isinstance(given, _Timeouts):
        return {**TIMEOUTS_S, **msgspec.to_builtins(given)}
    return dict.fromkeys(TIMEOUTS_S, given)


def _values(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(read_small(path).decode("utf-8-sig"))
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


def _first_files(folder: Path, source: str, watch: Watch, options: CodeOptions) -> Files:
    """With --from, another copy of the source: what `export` wrote, say."""
    if not options.sources:
        return read_watched(folder, source, watch)
    other = options.sources[0]

    def is_kept(path: str) -> bool:
        """A copy takes unwatched files from the task folder, so one that differs must be stored."""
        ours = folder / path
        if watch(path) or not is_storable(path):
            return watch(path)
        return not (ours.is_file() and cmp(ours, other / path, shallow=False))

    if (other / source).exists():
        return read_watched(other, source, is_kept)
    if other.is_file() and (folder / source).is_file():
        return {source: read_file(other)}
    raise BadInput(f"--from {other} must be a folder that holds {source}, as `evstore export` writes one.")
