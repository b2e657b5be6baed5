"""The arrays that the stages of tracing hand each other. Colours are premultiplied RGBA, from 0 to 255."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Labels = NDArray[np.int32]
Mask = NDArray[np.bool_]
Index = int | np.int64
Points = NDArray[np.complex128]
