"""How kernel functions are compiled. They allocate nothing, so numba counts no references in them.

Numba compiles a function again for each type of argument, and a constant is a type of its own. So callers
write `x + 0`, which makes any integer an int64.
"""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

from numba.extending import register_jitable

from evstore.problems.svg.compiling import cached

F = TypeVar("F", bound=Callable[..., Any])

OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: F) -> F:
    """Make a function callable from the kernel. It is compiled with the kernel, and cached inside it."""
    return cast("F", register_jitable(**OPTIONS)(function))


def inlined(function: F) -> F:
    """For a short function that is called for every tile."""
    return cast("F", register_jitable(**OPTIONS, forceinline=True)(function))


def entry_point(function: Callable[..., None]) -> Any:
    """For the one function that Python calls."""
    return cached(function, **OPTIONS)


def viewing(function: F) -> F:
    """For a function that returns a view of a table, which numba allows only where it counts references."""
    return cast("F", register_jitable(**OPTIONS | {"_nrt": True})(function))


def sources_hash() -> str:
    """Of all that is compiled into the kernel. Numba notices a change to the entry point's file only."""
    kernel = Path(__file__).parent
    svg = kernel.parent
    shared = ("operators.py", "drawing/layout.py", "drawing/motions.py", "../../rules/screen.py")
    files = [*sorted(kernel.rglob("*.py")), *(svg / name for name in shared)]
    return sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]
