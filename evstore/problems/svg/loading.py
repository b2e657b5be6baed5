"""Getting the compiled kernel into a process. After an install, one process compiles it for all."""

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any


def load_kernel(wait: bool = True) -> None:
    """Without `wait`, it returns at once if another process is compiling."""
    from filelock import FileLock, Timeout
    from numba import from_dtype, int32, int64

    from evstore.problems.svg.kernel import lane, scene

    mark = _kernel_mark()
    lock = nullcontext() if mark.exists() else FileLock(mark.with_suffix(".lock"), -1 if wait else 0)
    with suppress(Timeout), lock:
        lane.run.compile((from_dtype(scene.SCENE), int64, int32[::1], int64[:, ::1]))
        if not mark.exists():
            mark.touch()


def preload_kernel() -> None:
    """For a worker that has just started. It compiles nothing, as the run may yet be refused."""
    if _kernel_mark().exists():
        load_kernel()


def waits(searches: bool) -> Iterator[str]:
    """What must still be compiled before an image can be traced, and searched if it `searches`."""
    from evstore.problems.svg.tracing import unmix

    function: Any = unmix.unmix
    if not any(Path(function.stats.cache_path).glob("unmix.unmix-*.nbi")):
        yield "Compiling the tracer. This happens once after an install, and takes about ten seconds."
    if searches and not _kernel_mark().exists():
        yield "Compiling the search. This happens once after an install, and takes about a minute."


def _kernel_mark() -> Path:
    """The file that says that the kernel has been compiled."""
    from evstore.problems.svg.kernel import lane
    from evstore.problems.svg.kernel.jit import sources_hash

    return Path(lane.run.stats.cache_path, f"compiled-{sources_hash()}")
