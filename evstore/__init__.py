"""An event-sourced experiment store with replayable runs."""

from importlib import import_module
from typing import Any

# Each is imported on first use, so that `import evstore` costs nothing. Editors read `__init__.pyi`.
_HOMES = {
    "api": ("run", "resume", "fork", "replay"),
    "frames": ("open", "Store", "Drawing"),
    "recording.starting": ("record",),
    "recording.recorder": ("Recorder",),
    "recording.arguments": ("Candidate", "Candidates"),
    "recording.adapters.cma": ("record_cma",),
    "recording.adapters.deap": ("record_deap",),
    "recording.adapters.optuna": ("record_optuna",),
    "recording.adapters.pymoo": ("record_pymoo",),
    "tidying": ("label", "remove", "extract", "Labels"),
    "tracing": ("trace",),
    "problems.custom.kind": ("Problem",),
    "keywords": ("Starting", "Searching"),
    "replay.levels": ("Verified",),
    "replay.difference": ("Difference",),
    "errors": ("EvstoreError", "BadInput", "Damaged", "Halted", "StoreBusy"),
}
__all__ = [name for names in _HOMES.values() for name in names]

# A folder's first import binds its name here, and `evstore.replay` must stay the function.
import_module("evstore.replay")
del globals()["replay"]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"evstore.{module}"), "open_store" if name == "open" else name)
    raise AttributeError(f"module 'evstore' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
