"""How loops are compiled, and where what was compiled is kept."""

import os
from collections.abc import Callable
from getpass import getuser
from pathlib import Path
from tempfile import gettempdir
from typing import Any, TypeVar, cast

import numba

from evstore.errors import BadInput

F = TypeVar("F", bound=Callable[..., object])


def compiled(function: F) -> F:
    """For the tracer's and the evaluator's loops. Each is compiled by itself, when it is first called."""
    return cast(F, cached(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True))


def cached(function: Callable[..., object], **options: Any) -> Any:
    """Numba keeps it beside the source or in the user's cache. Failing both, it gets a temporary folder."""
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:
        numba.config.CACHE_DIR = os.environ["NUMBA_CACHE_DIR"] = _private_folder()
        return numba.njit(cache=True, **options)(function)


def _private_folder() -> str:
    """What is kept there is run, so no other user may be able to write to it."""
    try:
        user = os.getuid() if os.name == "posix" else getuser()
        folder = Path(gettempdir(), f"evstore-compiled-{user}")
        folder.mkdir(0o700, exist_ok=True)
        found = folder.lstat()
        if os.name != "posix" or (found.st_uid == user and found.st_mode & 0o777 == 0o700):
            return str(folder)
    except OSError:
        pass
    raise BadInput(
        "Drawing compiles some code, and found no folder to keep it in."
        " Set NUMBA_CACHE_DIR to one that you can write to."
    )
