"""The kinds of run. Each is a module that follows `evstore.search.kind.Kind`, imported when needed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from evstore.errors import BadInput

if TYPE_CHECKING:
    from collections.abc import Iterator

    from evstore.search.kind import Contents, Kind
    from evstore.search.options import Options
    from evstore.search.spec import Spec

MODULES = {
    "svg": "evstore.problems.svg.kind",
    "games": "evstore.problems.code.kind",
    "scores": "evstore.problems.code.kind",
    "custom": "evstore.problems.custom",
}
WALKED = ("svg", "custom")
"""Their lanes always run on workers, which can start while the main process reads the input."""

UNDRIVEN = ("recorded", "imported")


def kind_named(name: str) -> "Kind":
    if name in UNDRIVEN:
        raise BadInput(f"This run was {name}, so evstore cannot drive it. Go on in the loop that made it.")
    if name not in MODULES:
        raise BadInput(f"This evstore knows no run of the kind {name!r}. Upgrade evstore.")
    return cast("Kind", import_module(MODULES[name]))


def kind_wanted(options: "Options") -> str:
    """The name of a kind whose module can prepare this target."""
    if options.problem is not None:
        return "custom"
    target = options.target
    if target is None or not target.exists():
        raise BadInput(f"There is no file or folder {target}. TARGET is an image or a task folder.")
    return "scores" if target.is_dir() or target.suffix == ".toml" else "svg"


def check_task(options: "Options") -> "Iterator[str]":
    """Try a code task once, saying how it goes."""
    if options.target is None or kind_wanted(options) != "scores":
        raise BadInput("--check tries a code task. Give it the task's folder.")
    from evstore.problems.code.kind import check

    return check(options)


def contents_of(spec: "Spec") -> "Contents[Any]":
    from evstore.problems.plain import PlainContents

    return PlainContents(spec) if spec.kind in UNDRIVEN else kind_named(spec.kind).contents(spec)
