"""The arrays that the stages of tracing hand each other. Colours are premultiplied RGBA, from 0 to 255."""

from collections.abc import Callable
from typing import TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Labels = NDArray[np.int32]
Mask = NDArray[np.bool_]
Index = int | np.int64

F = TypeVar("F", bound=Callable[..., object])


def compiled(function: F) -> F:
    return cast(F, njit(cache=True, nogil=True, error_model="numpy")(function))
