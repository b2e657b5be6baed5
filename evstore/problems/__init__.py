"""The kinds of run. Each is a module that follows `evstore.search.kind.Kind`, imported when needed."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

from evstore.errors import BadInput

if TYPE_CHECKING:
    from evstore.search.kind import Kind

MODULES = {
    "svg": "evstore.problems.svg.kind",
    "games": "evstore.problems.code.kind",
    "scores": "evstore.problems.code.kind",
    "custom": "evstore.problems.custom",
}


def kind_named(name: str) -> "Kind":
    if name not in MODULES:
        raise BadInput(f"This is a run of kind {name!r}, which evstore does not drive.")
    return cast("Kind", import_module(MODULES[name]))
