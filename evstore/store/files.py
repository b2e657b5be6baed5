"""The files that stand beside a store while it is written, and the lock on them."""

import glob
import os
import socket
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from evstore.errors import BadInput, StoreBusy

SPOOLS = ("answers", "records")


def beside(store: Path, role: str) -> Path:
    return store.with_name(f".{store.name}.evstore-{role}")


def spools(store: Path, *roles: str) -> list[Path]:
    """The files of events that were saved, and may not be in the store yet."""
    patterns = (glob.escape(beside(store, role).name) + "-*" for role in roles or SPOOLS)
    return sorted(path for pattern in patterns for path in store.parent.glob(pattern))


def write_ahead_log(store: Path) -> Path:
    return store.with_name(store.name + ".wal")


def sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


class StoreLock:
    """One writer at a time. The system frees it when its holder dies."""

    def __init__(self, store: Path, wait_s: float = 0) -> None:
        self._path, self._holder = beside(store, "lock"), beside(store, "holder")
        descriptors: list[int] = []
        self._lock = FileLock(
            self._path, wait_s, thread_local=False, poll_interval=0.01, on_acquired=descriptors.append
        )
        try:
            # A holder deletes the file as it leaves, so the lock just won may be on one that is gone.
            while self._lock.acquire() and not os.fstat(descriptors[-1]).st_nlink:
                self._lock.release()
            self._holder.write_text(f"process {os.getpid()} on {socket.gethostname()}", encoding="utf-8")
        except Timeout:
            raise StoreBusy(
                f"{store} is being written by {self._who()}. Wait for it, or use --db for another store."
            ) from None
        except OSError as error:
            if self._lock.is_locked:
                self.release()
            raise BadInput(f"Cannot write beside {store}: {error.strerror}.") from None

    def release(self) -> None:
        for path in (self._holder, self._path):
            with suppress(OSError):
                path.unlink()
        self._lock.release()

    def _who(self) -> str:
        with suppress(OSError):
            return self._holder.read_text(encoding="utf-8") or "another process"
        return "another process"


def is_being_written(store: Path) -> bool:
    if not beside(store, "lock").exists():
        return False
    try:
        StoreLock(store).release()
    except StoreBusy:
        return True
    except BadInput:
        return False
    return False
