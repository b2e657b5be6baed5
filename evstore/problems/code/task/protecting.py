"""Works out from a task's commands which of its files judge an edit, and which belong to the holdout."""

import ast
import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from warnings import catch_warnings

from evstore.problems.code.git import ask, joined, parted
from evstore.problems.code.running.listing import looks_built, source_files
from evstore.problems.code.task.commands import Command
from evstore.problems.code.task.definition import Task
from evstore.problems.code.watching import Watch

TESTS = (
    *(f"**/{folder}/**" for folder in ("tests", "test", "__tests__", "testdata", "benches")),
    *(f"**/test_*.{suffix}" for suffix in ("py", "c", "cc", "cpp")),
    *(f"**/*_test.{suffix}" for suffix in ("py", "c", "cc", "cpp", "go")),
    *("**/*.test.*", "**/*.spec.*", "**/*Test.java", "**/conftest.py", "**/test.py", "**/tests.*"),
)
_READ_BY = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile",),
    **dict.fromkeys(("npm", "yarn", "pnpm"), ("package.json",)),
}
_WRITES_TO = re.compile(r"-o|--(out|log|save|result|report)[\w-]*|\d?>>?|tee")
_PIECE = re.compile(r">>?|[^\s;&|<>()'\"=,:]+")
_MOST_READ_BYTES = 1 << 20


def named(command: Command, task: Path) -> set[str]:
    """The files and folders of the task that a command names, or that its program is known to read."""
    words = [piece for word in command for piece in _pieces(word)]
    wanted = [word for before, word in pairwise(["", *words]) if not _WRITES_TO.fullmatch(before)]
    wanted += [name for word in words for name in _READ_BY.get(word, ())]
    for module in (word.replace(".", "/") for before, word in pairwise(words) if before == "-m"):
        wanted += [f"{module}.py", f"{module}/__main__.py"]
    paths = (re.sub(r"^\{(task|candidate|parent)\}/", "", word) for word in wanted if "\0" not in word)
    found = (os.path.relpath(task / path, task) for path in paths if os.path.exists(task / path))  # noqa: PTH110
    return {path for path in found if path != "." and not path.endswith(".log")}


def _pieces(word: str) -> list[str]:
    """A word, and the words inside it if it is a script for `sh -c` or an option with a value."""
    pieces = _PIECE.findall(word)
    return pieces if pieces == [word] else [word, *pieces]


def inside(path: str) -> bool:
    return not path.startswith("../") and path != ".."


def files_named(steps: Iterable[Command], task: Path) -> set[str]:
    """Of a file outside the task, only a script that is given to the command's program."""
    return {
        path
        for command in steps
        for path in named(command, task)
        if (task / path).is_file() and (inside(path) or path.endswith((".py", ".sh")))
    }


def patterns(
    given: Sequence[str] | None, watch: Watch, steps: Mapping[str, Command], task: Path
) -> tuple[str, ...]:
    """The user's patterns join the usual ones. An empty list leaves only the holdout's own files."""
    paths = set(held_out(watch, steps, task))
    usual: list[str] = []
    if given is None or given:
        usual = [pattern for pattern in TESTS if not Watch(".", [pattern]).matches(f"{watch.source}/any")]
        paths |= set(filter(inside, files_named(steps.values(), task)))
        if "validate" in steps and watch.source != ".":
            # A linter may be given the whole program by name.
            program = set(filter(watch.matches, source_files(task, watch)))
            others = (command for step, command in steps.items() if step != "validate")
            paths -= program - files_named(others, task) if program <= paths else set()
    return (*usual, *(given or ()), *sorted(f"/{glob.escape(path)}" for path in paths))


def held_out(watch: Watch, steps: Mapping[str, Command], task: Path) -> list[str]:
    """What only `holdout` names."""
    if "holdout" not in steps:
        return []
    others = {path for step, command in steps.items() if step != "holdout" for path in named(command, task)}
    others |= {watch.source, *watch.patterns, *(f"{watch.source}/{pattern}" for pattern in watch.patterns)}
    own = filter(inside, named(steps["holdout"], task))
    return sorted(path for path in own if not any(f"{other}/".startswith(f"{path}/") for other in others))


def with_its_files(task: Task, settings_file: str) -> Task:
    """The task, with what follows from the files that its commands name."""
    folder, steps, watch = task.folder, task.commands, task.settings.watched

    def needed(*keys: str) -> set[str]:
        found = files_named((steps[key] for key in keys if key in steps), folder)
        # A program that the command builds and then runs is no part of the evaluator.
        built = [path for path in found if looks_built(path, (folder / path).stat().st_mode)]
        found -= (
            set(parted(ask(folder, "check-ignore", "-z", "--stdin", stdin=joined(built)))) if built else set()
        )
        return with_imports((path for path in found if not watch(path)), folder, watch)

    judges, scripts = needed("fitness", "validate"), needed(*steps)
    hidden = {*held_out(watch, steps, folder), *(needed("holdout") - needed(*steps.keys() - {"holdout"}))}
    hidden = {path for path in hidden if not watch(path)} | ({settings_file} if "holdout" in steps else set())
    words = " ".join(word for command in steps.values() for word in command)
    return replace(
        task,
        guarded=tuple(sorted(path for path in scripts if watch.protects(path) or not _is_data(path))),
        judges=tuple(sorted(judges)),
        held_out=tuple(sorted(hidden)),
        unseen=tuple(sorted(hidden - _mentioned(hidden, judges, folder))),
        environments=tuple(
            name
            for name in environments_in(folder)
            if f"{name}/" in words or _mentioned([name], scripts, folder)
        ),
    )


def environments_in(task: Path) -> tuple[str, ...]:
    """The names of the virtual and conda environments at the top of the task folder."""
    return tuple(
        sorted({path.parent.name for mark in ("pyvenv.cfg", "conda-meta") for path in task.glob(f"*/{mark}")})
    )


def _is_data(path: str) -> bool:
    return not path.endswith((".py", ".sh"))


def _mentioned(paths: Iterable[str], scripts: Iterable[str], task: Path) -> set[str]:
    """Those of `paths` whose names stand in one of the scripts."""
    texts = [_start(task / script) for script in scripts]
    return {
        path
        for path in paths
        for text in texts
        if os.fsencode(Path(path).name) in text or Path(path).stem in _modules(text)
    }


def with_imports(scripts: Iterable[str], task: Path, watch: Watch) -> set[str]:
    """The scripts, and the Python modules beside them that they import, but for the program itself."""
    found = list(scripts)
    for script in found:
        if script.endswith(".py"):
            found += [path for path in _imported(script, task) if path not in found and not watch(path)]
    return set(found)


def _imported(script: str, task: Path) -> Iterator[str]:
    for module in _modules(_start(task / script)):
        stem = Path(script).parent / module.replace(".", "/")
        yield from (path for path in (f"{stem}.py", f"{stem}/__init__.py") if (task / path).is_file())


def _modules(script: bytes) -> list[str]:
    """What it imports. The names in `from a import b` may be modules too."""
    found = []
    with suppress(SyntaxError, ValueError, RecursionError), catch_warnings(action="ignore"):
        for node in ast.walk(ast.parse(script)):
            if isinstance(node, ast.Import):
                found += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                above = [node.module] if node.module else []
                found += [*above, *(".".join([*above, alias.name]) for alias in node.names)]
    return list(dict.fromkeys(found))


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_MOST_READ_BYTES)
