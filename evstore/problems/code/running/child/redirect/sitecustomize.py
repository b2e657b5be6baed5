"""Makes a package that is installed from the task folder, as by `pip install -e .`, load from the copy.

Any Python that a command starts finds this on PYTHONPATH. `EVSTORE_COPY` holds the copy, then the task's
folders.
"""

# pathlib would add to every start.
# ruff: noqa: PTH110, PTH120

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

COPY, *TASKS = os.environ.get("EVSTORE_COPY", "").split(os.pathsep)


def in_copy(path: str) -> str:
    """Where the copy has the task's `path`. It has no virtual environment, so those stay where they are."""
    real = os.path.realpath(path) + os.sep
    for task in TASKS:
        if real.startswith(task + os.sep):
            moved = os.path.normpath(COPY + real[len(task) :])
            if os.path.exists(moved):
                return moved
    return path


class Redirect:
    """Moves what the finders of editable installs find."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if path is not None:
            return None
        for finder in EDITABLE:
            spec = finder.find_spec(name, None)
            if spec is not None and spec.origin and in_copy(spec.origin) != spec.origin:
                return moved(name, in_copy(spec.origin))
        return None


def moved(name: str, origin: str) -> ModuleSpec | None:
    from importlib.util import spec_from_file_location

    return spec_from_file_location(name, origin)


def load_the_users_own() -> None:
    spec = PathFinder.find_spec("sitecustomize")
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    sys.path[:] = [in_copy(path) for path in sys.path if path != os.path.dirname(__file__)]
    EDITABLE = [finder for finder in sys.meta_path if "edit" in repr(finder).lower()]
    if EDITABLE:
        sys.meta_path.insert(sys.meta_path.index(EDITABLE[0]), Redirect)
    load_the_users_own()
