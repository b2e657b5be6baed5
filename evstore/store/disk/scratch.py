"""A private folder for what a reader cannot hold in memory."""

import os
import shutil
import socket
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

_PREFIX = f"evstore-{socket.gethostname()}-"


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """Its name has the process id, so that a later reader can remove it after a kill."""
    _sweep(tempfile.gettempdir())
    return tempfile.TemporaryDirectory(prefix=f"{_PREFIX}{os.getpid()}-", ignore_cleanup_errors=True)


@cache
def _sweep(parent: str) -> None:
    for folder in Path(parent).glob(f"{_PREFIX}*-*"):
        import psutil

        with suppress(ValueError, OverflowError):
            if not psutil.pid_exists(int(folder.name.removeprefix(_PREFIX).partition("-")[0])):
                shutil.rmtree(folder, ignore_errors=True)
