"""An event-sourced experiment store with replayable runs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from evstore.errors import BadInput, Damaged, EvstoreError, Halted, StoreBusy

if TYPE_CHECKING:
    from evstore.api import fork, replay, resume, run
    from evstore.frames import Drawing, Store
    from evstore.frames import open_store as open
    from evstore.problems.custom.kind import Problem
    from evstore.recording.recorder import Candidate, Recorder, record
    from evstore.replay.difference import Difference
    from evstore.replay.levels import Verified
    from evstore.tracing import trace

__all__ = [
    "BadInput",
    "Candidate",
    "Damaged",
    "Difference",
    "Drawing",
    "EvstoreError",
    "Halted",
    "Problem",
    "Recorder",
    "Store",
    "StoreBusy",
    "Verified",
    "fork",
    "open",
    "record",
    "replay",
    "resume",
    "run",
    "trace",
]  # fmt: skip

# Imported on first use, so that `import evstore` costs nothing.
_HOMES = {
    "evstore.api": ("fork", "replay", "resume", "run"),
    "evstore.frames": ("Drawing", "Store", "open"),
    "evstore.problems.custom.kind": ("Problem",),
    "evstore.recording.recorder": ("Candidate", "Recorder", "record"),
    "evstore.replay.difference": ("Difference",),
    "evstore.replay.levels": ("Verified",),
    "evstore.tracing": ("trace",),
}

if not TYPE_CHECKING:
    # A folder's first import binds its name here, and `evstore.replay` must stay the function.
    import_module("evstore.replay")
    del globals()["replay"]

    def __getattr__(name: str) -> Any:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(module), "open_store" if name == "open" else name)
        raise AttributeError(f"module 'evstore' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
