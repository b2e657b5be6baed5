"""Writes a first `evstore.toml`, and proposes what the user has not said."""

import glob
import json
import math
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import psutil

from evstore.errors import BadInput
from evstore.problems.code.running.metrics import OWN_TIME
from evstore.problems.code.task import commands, protecting
from evstore.problems.code.task.definition import MEMORY_MB
from evstore.problems.code.watching import Watch, is_storable

_LANGUAGES = (
    "py pyx", "c h cc cpp cxx hpp hh cu cuh", "rs", "go", "java kt scala", "js mjs cjs jsx ts tsx", "cs",
    "swift", "zig", "rb", "jl", "R r", "lua", "hs", "ml", "f90", "php", "sql",
)  # fmt: skip
_FALLS = re.compile(r"\b(loss|err(or)?|bpb|bpc|ppl|perplexity|r?mse|mae|wer|cost|regret)\b")
_RISES = re.compile(r"\b(score|acc(uracy)?|f1|auc|reward|fitness|bleu|speedup|throughput|qps|ops)\b")
_TAKES = re.compile(r"\b((run|wall)?time|latency|elapsed|duration|secs?|ms|us|ns|cycles|instructions)\b")
_HELD_BACK = re.compile(r"\b(val|valid|validation|eval|test|final|combined)\b")
_NO_PART_OF_THE_PROGRAM = re.compile(
    r"(^|[/_-])(bench(mark)?s?|eval(s|uate|uator|uation)?|measure|metrics?|scor(e|er|ing)|grad(e|er)|judge"
    r"|harness|verif(y|ier))[/_.-]|^(prepare|setup|noxfile|build)\.|^(docs?|examples?)/"
)
_LEAST_TIMEOUT_S, _SLOWDOWN = 60, 10


@dataclass(frozen=True, kw_only=True)
class TaskText:
    """The keys of the file. None is not said yet."""

    fitness: str | None = None
    minimize: str | None = None
    maximize: str | None = None
    watch: tuple[str, ...] | None = None
    validate: str | None = None
    protect: tuple[str, ...] | None = None
    link: tuple[str, ...] | None = None
    timeout_s: Mapping[str, int] | None = None
    """By command."""

    def text(self) -> str:
        validate = f"validate = {_quoted(self.validate)}" if self.validate else '# validate = "pytest -q"'
        protect = f"protect = {_quoted(self.protect)}" if self.protect else '# protect = ["evaluation/"]'
        link = f"# Data that is not copied. A write there reaches your own.\nlink = {_quoted(self.link)}\n"
        key, metric = ("maximize", self.maximize) if self.minimize is None else ("minimize", self.minimize)
        timeouts = ", ".join(f"{step} = {limit}" for step, limit in (self.timeout_s or {}).items())
        return (
            "# The task, for `evstore try` and `evstore run`. Commands run in a copy of this folder.\n\n"
            "# Measures the program, and prints the metric as JSON, `name: value` or `METRIC name=value`.\n"
            f"fitness = {_quoted(self.fitness)}\n"
            "# `minimize` or `maximize` names the metric. `seconds` is the command's own time.\n"
            f"{key} = {_quoted(metric)}\n"
            "# What an edit may change. Tests and the commands' own files count only if named in full.\n"
            f"watch = {_quoted(self.watch)}\n"
            f"{protect}\n"
            f"{link if self.link else ''}"
            "# An edit that fails this command is not measured.\n"
            f"{validate}\n"
            "# An edit that takes longer or needs more is a crash.\n"
            f"timeout_s = {{ {timeouts} }}\n"
            f"memory_mb = {_most_memory_mb()}\n\n"
            '# holdout = "python check.py"   # a second measure, which only the final proof runs\n'
            "# repeats = 16                  # the most evaluations of one edit\n"
        )


def timeout_s(took_s: float) -> int:
    """For a command that took this long on the source. An edit that hangs must not cost the night."""
    return _LEAST_TIMEOUT_S * max(math.ceil(_SLOWDOWN * took_s / _LEAST_TIMEOUT_S), 1)


def _most_memory_mb() -> int:
    """One evaluation runs at a time, so it may have most of the machine."""
    return max(int(MEMORY_MB), int(0.75 * psutil.virtual_memory().total) >> 30 << 10)


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def files_for(
    folder: Path, tracked: Sequence[str], given: Iterable[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What to watch, and what to protect of that.

    That is the language that most of the code is in, less what is named as a benchmark or as set-up is. If
    only the command's own script is left, it is the program.
    """
    named = protecting.files_named((commands.split(text, "the command", None) for text in given), folder)
    is_test = Watch(".", protecting.TESTS)
    language = {f".{suffix}": group for group in _LANGUAGES for suffix in group.split()}
    code = [path for path in tracked if PurePosixPath(path).suffix in language and not is_test(path)]
    code = list(filter(is_storable, code))
    program = [path for path in code if not _NO_PART_OF_THE_PROGRAM.search(path.lower())]
    if free := [PurePosixPath(path).suffix for path in program if path not in named]:
        ((most, _),) = Counter(language[suffix] for suffix in free).most_common(1)
        suffixes = tuple(suffix for suffix in sorted(set(free)) if language[suffix] == most)
        others = (path for path in set(code).difference(program, named) if path.endswith(suffixes))
        return tuple(f"**/*{suffix}" for suffix in suffixes), tuple(sorted(set(map(_outermost, others))))
    for likely in (program, code):
        if len(likely) == 1:
            return (likely[0],), ()
    example = f", such as --watch {(program or code)[0]}" if code else ""
    raise BadInput(
        f"It is not clear which committed files an agent is to edit. Name them with --watch{example}."
    )


def _outermost(path: str) -> str:
    """A pattern for the folder or file whose name shows that this path is no part of the program."""
    found = _NO_PART_OF_THE_PROGRAM.search(path.lower())
    end = path.find("/", found.end() - 1) if found else -1
    return glob.escape(path if end < 0 else path[: end + 1])


def metric_among(names: Sequence[str]) -> tuple[str, bool]:
    """The metric that a command most likely means, and whether it should fall. With none, its own time."""
    words = {name: re.sub(r"[\W_]+", " ", name.lower()) for name in names if name != OWN_TIME}
    if "score" in words or not words:
        return ("score", False) if words else (OWN_TIME, True)
    known = {
        name: bool(_FALLS.search(text))
        for name, text in words.items()
        if bool(_FALLS.search(text)) != bool(_RISES.search(text))
    }
    known = known or {name: True for name, text in words.items() if _TAKES.search(text)}
    for likely in (list(known), [name for name in known if _HELD_BACK.search(words[name])]):
        if len(likely) == 1:
            return likely[0], known[likely[0]]
    raise BadInput(
        f"The command prints {', '.join(list(words)[-40:])}. Say which counts, with --minimize NAME or "
        f"--maximize NAME. For the command's own time, give --minimize {OWN_TIME}."
    )


def validate_for(folder: Path, tracked: Sequence[str]) -> str | None:
    """The usual command for the project's tests, if it has any."""
    makefile = folder / "Makefile"
    usual = {
        "python -m pytest -q -x": any(
            re.search(r"(^|/)(test_[^/]*|[^/]*_test)\.py$", path) for path in tracked
        ),
        "cargo test -q": "Cargo.toml" in tracked,
        "go test ./...": any(path.endswith("_test.go") for path in tracked),
        "make test": makefile.is_file()
        and bool(re.search(rb"^test *:", makefile.read_bytes(), re.MULTILINE)),
    }
    found = (command for command, fits in usual.items() if fits)
    return next((each for each in found if each.startswith("python") or shutil.which(each.split()[0])), None)
