"""Getting the compiled kernel into a process. After an install, one process compiles it for all."""

import sys
from contextlib import nullcontext, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from numba import from_dtype, int32, int64

from evstore.problems.svg.kernel import lane, scene
from evstore.problems.svg.kernel.jit import sources_hash

_COMPILED = Path(lane.run.stats.cache_path, f"compiled-{sources_hash()}")


def load_kernel(wait: bool = True) -> None:
    """Without `wait`, it returns at once if another process is compiling."""
    lock = (
        nullcontext() if _COMPILED.exists() else FileLock(_COMPILED.with_suffix(".lock"), -1 if wait else 0)
    )
    with suppress(Timeout), lock:
        lane.run.compile((from_dtype(scene.SCENE), int64, int32[::1], int64[:, ::1]))
        if not _COMPILED.exists():
            _COMPILED.touch()


def preload_kernel() -> None:
    """For a worker that has just started. It compiles nothing, as the run may yet be refused."""
    if _COMPILED.exists():
        # Numba imports scipy's BLAS only to see if it is there, which is a sixth of a worker's start.
        sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
        try:
            load_kernel()
        finally:
            del sys.modules["scipy.linalg"]
