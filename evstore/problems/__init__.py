"""The kinds of run. Each is a module that follows `evstore.search.kind.Kind`, imported when needed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from evstore.errors import BadInput

if TYPE_CHECKING:
    from collections.abc import Iterator

    from evstore.events.spec import Spec, Versions
    from evstore.search.kind import Contents, Kind
    from evstore.search.options import Request


class _Entry(NamedTuple):
    module: str
    strategy: int
    """Raise it when the loop would choose other parents, evictions or checks. Prompts' words do not count."""
    problem: int
    """Raise it when an operator or a measure would give another result."""
    walked: bool = False
    """Its lanes always run on workers, which can start while the main process reads the input."""


KINDS = {
    "svg": _Entry("evstore.problems.svg.kind", strategy=3, problem=3, walked=True),
    "custom": _Entry("evstore.problems.custom.kind", strategy=3, problem=3, walked=True),
    "scores": _Entry("evstore.problems.code.kind", strategy=3, problem=3),
    "games": _Entry("evstore.problems.code.kind", strategy=3, problem=3),
}


def kind_named(name: str) -> "Kind":
    return cast("Kind", import_module(_entry(name).module))


def versions_of(name: str) -> "Versions":
    from evstore.events.spec import Versions

    return Versions(_entry(name).strategy, _entry(name).problem)


def walked_module(name: str) -> str | None:
    return _entry(name).module if _entry(name).walked else None


def _entry(name: str) -> _Entry:
    if name not in KINDS:
        raise BadInput(f"This evstore knows no run of the kind {name!r}. Upgrade evstore.")
    return KINDS[name]


def kind_wanted(request: "Request") -> str:
    """The name of a kind whose module can prepare this target."""
    if "problem" in request.given:
        return "custom"
    target = request.target
    if target is None or not target.exists():
        raise BadInput(f"There is no file or folder {target}. TARGET is an image or a task folder.")
    return "scores" if target.is_dir() or target.suffix == ".toml" else "svg"


def check_task(request: "Request") -> "Iterator[str]":
    """Try a code task once, saying how it goes."""
    if request.target is None or kind_wanted(request) != "scores":
        raise BadInput("--check tries a code task. Give it the task's folder.")
    from evstore.problems.code.kind import OPTIONS, RULES, WHAT, check

    return check(request.options(OPTIONS, WHAT, RULES()))


def contents_of(spec: "Spec") -> "Contents[Any]":
    from evstore.events.spec import UNDRIVEN
    from evstore.problems.plain import PlainContents

    return PlainContents(spec) if spec.kind in UNDRIVEN else kind_named(spec.kind).contents(spec)
