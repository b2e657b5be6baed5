"""Following a file through renames. Only Linux can, and elsewhere a pin knows nothing."""

import os
import sys
from contextlib import suppress
from pathlib import Path


class Pin:
    """It keeps the file alive, but does not count as having it open."""

    def __init__(self) -> None:
        self._descriptor: int | None = None

    def hold(self, path: Path) -> None:
        if sys.platform == "linux":
            with suppress(FileNotFoundError):
                descriptor = os.open(path, os.O_PATH)
                self.release()
                self._descriptor = descriptor

    def handle(self) -> Path | None:
        """A path that opens the file, even once it is deleted."""
        path = Path(f"/proc/self/fd/{self._descriptor}")
        return path if path.exists() else None

    def where(self) -> Path | None:
        """What the file is called now, if it still has a name."""
        handle = self.handle()
        return handle.readlink() if handle and handle.stat().st_nlink else None

    def release(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)

    def __del__(self) -> None:
        self.release()
