"""Arrow arrays to and from plain values, by way of their buffers.

`pa.array`, `pa.scalar` and `to_numpy` import pandas wherever it is installed. That takes a third of a
second, which `evstore try` would pay at every call. So all that appends a round goes through here.
"""

from array import array as packed
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_TIME, _FLAG, _TEXT, _BYTES = pa.timestamp("us"), pa.bool_(), pa.string(), pa.binary()
_CODES = {pa.int32().id: "i", pa.int64().id: "q", pa.float64().id: "d", _TIME.id: "q"}
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)


def from_values(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """As `pa.array(values, kind)`, for the types that events have."""
    count, nulls = len(values), sum(value is None for value in values)
    if nulls == count:
        return pa.nulls(count, kind)
    buffers: list[Any] = [_bits([value is not None for value in values]) if nulls else None]
    children = None
    if kind.id in _CODES:
        if kind == _TIME:
            values = [value and (value - _EPOCH) // _MICROSECOND for value in values]
        buffers.append(packed(_CODES[kind.id], [0 if value is None else value for value in values]))
    elif kind == _FLAG:
        buffers.append(_bits([bool(value) for value in values]))
    elif kind in (_TEXT, _BYTES):
        parts = [value.encode() if isinstance(value, str) else value or b"" for value in values]
        buffers += [_offsets(parts), b"".join(parts)]
    else:
        lists = [() if value is None else value for value in values]
        buffers.append(_offsets(lists))
        children = [from_values([item for items in lists for item in items], kind.value_type)]
    buffers = [None if buffer is None else pa.py_buffer(buffer) for buffer in buffers]
    return pa.Array.from_buffers(kind, count, buffers, nulls, children=children)


def from_integers(values: NDArray[Any]) -> pa.Array:
    """As `pa.array(values, pa.int64())`."""
    data = pa.py_buffer(np.ascontiguousarray(values, np.int64))
    return pa.Array.from_buffers(pa.int64(), len(values), [None, data], 0)


def numbers_of(array: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    """As `to_numpy`, for numbers or flags with no NULL among them. A time is in microseconds."""
    if array.null_count:
        raise ValueError("NULL is no number.")
    if not len(array):
        return np.empty(0, _CODES.get(array.type.id, "?"))
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    data, end = array.buffers()[1], array.offset + len(array)
    if array.type.id in _CODES:
        return np.frombuffer(data, _CODES[array.type.id], end)[array.offset :]
    return np.unpackbits(np.frombuffer(data, np.uint8), count=end, bitorder="little")[array.offset :].view(
        bool
    )


def _bits(flags: list[bool]) -> NDArray[np.uint8]:
    return np.packbits(flags, bitorder="little")


def _offsets(parts: Sequence[Sequence[Any]]) -> "packed[int]":
    return packed("i", accumulate(map(len, parts), initial=0))
