"""Private temporary folders, for a reader's spill and a task's copies. No kill leaves one for good."""

import os
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from secrets import token_hex

from evstore.store.disk.locks import flock

_HELD = ".held"
"""A file in the folder, which its maker keeps locked. A process id would not tell across containers."""


def scratch_prefix() -> str:
    """Each folder's path is this and twelve hex digits."""
    return str(Path(tempfile.gettempdir()).resolve() / "evstore-")


class ScratchFolder:
    """The first that a process makes also removes those whose makers have died."""

    def __init__(self) -> None:
        _sweep(prefix := scratch_prefix())
        self.path = Path(prefix + token_hex(6))
        self.path.mkdir(0o700)
        unlocked = self.path / f"{_HELD}-soon"
        self._descriptor = os.open(unlocked, os.O_RDWR | os.O_CREAT, 0o600)
        with suppress(NotImplementedError):
            flock(self._descriptor, exclusive=True)
            unlocked.rename(self.path / _HELD)

    def remove(self) -> None:
        """Call it once."""
        os.close(self._descriptor)
        shutil.rmtree(self.path, ignore_errors=True)


@cache
def _sweep(prefix: str) -> None:
    for folder in Path(prefix).parent.glob(f"{Path(prefix).name}{'[0-9a-f]' * 12}"):
        with suppress(OSError, NotImplementedError), (folder / _HELD).open("rb") as file:
            if flock(file.fileno(), exclusive=False):
                shutil.rmtree(folder, ignore_errors=True)
