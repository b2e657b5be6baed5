"""Locks that the system frees when their holder dies."""

import os
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if sys.platform != "win32":
    import fcntl

if TYPE_CHECKING:
    from filelock import SoftFileLock

_POLL_S = 0.01
_held: "set[Lock]" = set()


def flock(descriptor: int, exclusive: bool) -> bool:
    """Whether the lock was free. It raises `NotImplementedError` where the file system has no such locks."""
    if sys.platform == "win32":
        raise NotImplementedError
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        raise NotImplementedError from None
    return True


class Lock:
    """A file that names its holder, and is there only while it is held or after a crash.

    Without `flock`, as on some Lustre and NFS mounts, a marker with the holder's process id stands in for it.
    """

    def __init__(self, path: Path, mode: int = 0o666) -> None:
        self.path, self._mode = path, mode
        self._descriptor: int | None = None
        self._marker: SoftFileLock | None = None

    def acquire(self, wait_s: float = 0) -> bool:
        """Whether it was won in time. It raises `FileNotFoundError` if its folder is gone."""
        deadline = time.monotonic() + wait_s
        while not self._try():
            if time.monotonic() >= deadline:
                return False
            time.sleep(_POLL_S)
        return True

    def release(self) -> None:
        if self._descriptor is not None:
            with suppress(OSError):
                self.path.unlink()
            self._let_go()

    def is_held(self) -> bool:
        try:
            with self.path.open("rb") as file:
                return not flock(file.fileno(), exclusive=False)
        except NotImplementedError:
            if marker := self._take_marker():
                marker.release()
            return marker is None
        except OSError:
            return False

    def holder(self) -> str:
        with suppress(OSError):
            return self.path.read_text(encoding="utf-8") or "another process"
        return "another process"

    def _try(self) -> bool:
        self._descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT, self._mode)
        _held.add(self)
        try:
            won = flock(self._descriptor, exclusive=True)
        except NotImplementedError:
            self._marker = self._take_marker()
            won = self._marker is not None
        # A holder deletes the file as it leaves, so the lock just won may be on one that is gone.
        if not won or not os.fstat(self._descriptor).st_nlink:
            self._let_go()
            return False
        with suppress(OSError):
            self.path.chmod(self._mode)
            self.path.write_text(f"process {os.getpid()} on {socket.gethostname()}", encoding="utf-8")
        return True

    def _take_marker(self) -> "SoftFileLock | None":
        from filelock import SoftFileLock

        marker = SoftFileLock(f"{self.path}-marker", mode=self._mode, thread_local=False)
        try:
            # Long enough for a second try, which follows the removal of a dead holder's marker.
            marker.acquire(timeout=2 * _POLL_S, poll_interval=_POLL_S / 2)
        except OSError:
            return None
        return marker

    def _let_go(self) -> None:
        _held.discard(self)
        descriptor, marker, self._descriptor, self._marker = self._descriptor, self._marker, None, None
        if marker is not None:
            marker.release()
        if descriptor is not None:
            os.close(descriptor)


def _disown() -> None:
    """A forked child that outlives its parent must not keep the parent's locks."""
    for lock in list(_held):
        lock._marker = None
        lock._let_go()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)
