"""The kinds of run. Each is a module that follows `evstore.search.kind.Kind`, imported when needed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from evstore.errors import BadInput

if TYPE_CHECKING:
    from collections.abc import Iterator

    from evstore.events.spec import Spec
    from evstore.search.kind import Contents, Kind
    from evstore.search.options import Request

MODULES = {
    "svg": "evstore.problems.svg.kind",
    "games": "evstore.problems.code.kind",
    "scores": "evstore.problems.code.kind",
    "custom": "evstore.problems.custom.kind",
}
WALKED: tuple[str, ...] = ("svg", "custom")
"""Their lanes always run on workers, which can start while the main process reads the input."""


def kind_named(name: str) -> "Kind":
    if name not in MODULES:
        raise BadInput(f"This evstore knows no run of the kind {name!r}. Upgrade evstore.")
    return cast("Kind", import_module(MODULES[name]))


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
