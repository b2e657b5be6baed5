"""A recorded draw as a row of bytes, which is quick to make alone and to turn into columns by the million.

A row is a head, the measures as doubles, and the operator's name, perhaps followed by padding.
"""

from collections.abc import Sequence
from functools import lru_cache
from struct import Struct
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

NONE = -1
"""In a head: no parent, donor or operator, or the verdict of a seed."""

_FIELDS = {
    "id": "q",
    "parent": "q",
    "loss": "d",
    "gain": "d",
    "round": "i",
    "donor": "q",
    "operator_bytes": "i",
    "measure_bytes": "h",
    "verdict": "h",
}
_HEAD = np.dtype(list(_FIELDS.items()))
pack_head = Struct("qqddi16s").pack
"""Takes the fields up to `round`, and the rest from `pack_rest`, as those seldom change."""
pack_rest = Struct("qihh").pack

VERDICTS = ("changed", "no-op", "invalid")
"""A head's `verdict` is a position in these."""


def packed(measures: NDArray[np.float64], operators: NDArray[np.bytes_], **head: Any) -> bytes:
    """Many rows of one length. `head` has the fields that do not follow from the other two."""
    count, width = measures.shape
    rows = np.empty(count, _row(width, operators.dtype))
    for name, values in (
        head | {"measure_bytes": 8 * width, "measures": measures, "operator": operators}
    ).items():
        rows[name] = values
    return rows.tobytes()


def unpacked(parts: Sequence[bytes], counts: Sequence[int] | None = None) -> dict[str, Any]:
    """The columns of `Drawn`. Each part is one row, or as many as its count."""
    lengths = np.fromiter(map(len, parts), np.int64, len(parts))
    if counts is not None:
        lengths = np.repeat(lengths // counts, counts)
    data, starts = pa.py_buffer(b"".join(parts)), np.cumsum(lengths) - lengths
    heads = np.frombuffer(_slices(data, starts, starts + _HEAD.itemsize).buffers()[2], _HEAD, len(starts))
    starts += _HEAD.itemsize
    ends = starts + heads["measure_bytes"]
    offsets = np.concatenate([[0], np.cumsum(heads["measure_bytes"] // 8)])
    values = np.frombuffer(_slices(data, starts, ends).buffers()[2], float, offsets[-1])
    named = heads["operator_bytes"]
    return {
        "id": np.ascontiguousarray(heads["id"]),
        "round": np.ascontiguousarray(heads["round"]),
        "parent": _masked(heads["parent"], heads["parent"] == NONE),
        "donor": _masked(heads["donor"], heads["donor"] == NONE),
        "operator": _slices(data, ends, ends + np.maximum(named, 0), named == NONE).view(pa.large_string()),
        "measures": pa.ListArray.from_arrays(offsets.astype(np.int32), nullable(values)),
    } | judged(heads["verdict"], heads["loss"], heads["gain"])


def judged(verdicts: NDArray[Any], losses: NDArray[Any], gains: NDArray[Any]) -> dict[str, Any]:
    """The columns of `Drawn` that the rules decide."""
    seeds = verdicts == NONE
    return {
        "origin": pa.array(["draw", "seed"]).take(seeds.view(np.int8)),
        "loss": nullable(losses),
        "same_as_parent": _masked(verdicts == VERDICTS.index("no-op"), seeds),
        "verdict": pa.array(VERDICTS).take(_masked(verdicts, seeds)),
        "charged": ~seeds,
        "gain": nullable(gains),
    }


def nullable(values: NDArray[Any]) -> pa.Array:
    """With NULL for NaN and infinity."""
    return _masked(values, ~np.isfinite(values))


@lru_cache(maxsize=64)
def _row(width: int, operator: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype([*_FIELDS.items(), ("measures", float, (width,)), ("operator", operator)])


def _masked(values: NDArray[Any], missing: NDArray[np.bool_]) -> pa.Array:
    if missing.all():
        return pa.nulls(len(values), pa.from_numpy_dtype(values.dtype))
    return pa.array(np.ascontiguousarray(values), mask=missing if missing.any() else None)


def _slices(data: pa.Buffer, starts: NDArray[Any], ends: NDArray[Any], missing: Any = None) -> pa.Array:
    """These spans of `data`, copied end to end."""
    cuts = np.column_stack([starts, ends]).ravel()
    spans = pa.Array.from_buffers(pa.large_binary(), len(cuts) - 1, [None, pa.py_buffer(cuts), data])
    every_other = np.arange(0, len(cuts), 2)
    return spans.take(every_other if missing is None else _masked(every_other, missing))
