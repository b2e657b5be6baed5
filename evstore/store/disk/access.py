"""Who else has a store's file open. A large store is written in place, but only while nobody does."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evstore.store.disk.locks import flock

if sys.platform != "win32":
    import fcntl

SMALL_BYTES = 2**24
"""A store up to this size is always replaced by a copy, so nothing that reads it ever meets a lock."""

_PATIENCE_S = 30.0


@contextmanager
def alone_with(file: Path) -> Iterator[bool]:
    """Whether the system vouches that the file is open nowhere. If so, evstore's readers wait meanwhile."""
    with file.open("rb") as opened:
        yield _claim(opened.fileno())


@contextmanager
def between_writes(file: Path) -> Iterator[None]:
    """Wait out a write in place. None begins during the block, nor while the file then stays open."""
    with file.open("rb") as opened:
        deadline = time.monotonic() + _PATIENCE_S
        with suppress(NotImplementedError):
            while not flock(opened.fileno(), exclusive=False) and time.monotonic() < deadline:
                time.sleep(0.01)
        yield


def is_open_for_writing(file: Path) -> bool:
    """Whether another process has a DuckDB connection to it that is not read-only."""
    if sys.platform != "win32":
        with suppress(OSError), file.open("rb") as opened:
            try:
                fcntl.lockf(opened, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                return True
    return False


def _claim(descriptor: int) -> bool:
    # DuckDB's own lock does not tell: it never stops the same process, and closing any descriptor drops it.
    if sys.platform == "linux":
        with suppress(OSError, NotImplementedError):
            if flock(descriptor, exclusive=True):
                # A write lease is granted only if nobody else has the file open. Its signal must not kill.
                fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
                try:
                    fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_WRLCK)
                except OSError:
                    fcntl.flock(descriptor, fcntl.LOCK_UN)
                    return False
                fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
                return True
    return False
