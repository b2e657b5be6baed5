"""A recorded draw as a row of bytes, which is quick to make alone and to turn into columns in bulk."""

from collections.abc import Sequence
from functools import cache, lru_cache
from struct import Struct
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

NONE = -1
"""In a row: no parent or donor, or the verdict of a seed."""

VERDICTS = ("changed", "no-op", "invalid")
"""A row's `verdict` is a position in these."""

_HEAD = {"id": "q", "parent": "q", "loss": "d", "gain": "d", "round": "i"}
_TAIL = {"donor": "q", "verdict": "b"}
_tail = Struct("=" + "".join(_TAIL.values()))


class RowLayout:
    """That of rows with `width` measures, and `name_bytes` of room for the operator."""

    def __init__(self, width: int, name_bytes: int) -> None:
        self.width, self.name_bytes = width, name_bytes
        self.row = Struct(f"={''.join(_HEAD.values())}{8 * width}s{_tail.size + name_bytes}s")
        """Packs the id, parent, loss, gain and round, the measures as doubles, and a `tail`."""
        self._dtype = np.dtype(
            [*_HEAD.items(), ("measures", float, (width,)), *_TAIL.items(), ("operator", f"S{name_bytes}")]
        )

    def packed(self, count: int, **fields: Any) -> bytes:
        """Many rows, from an array or one value for each field."""
        rows = np.empty(count, self._dtype)
        for name, values in fields.items():
            rows[name] = values
        return rows.tobytes()

    def unpacked(self, parts: Sequence[bytes | memoryview]) -> pa.Table:
        """The columns of `Drawn`."""
        rows = np.frombuffer(parts[0] if len(parts) == 1 else b"".join(parts), self._dtype)
        parents, donors, losses, gains, verdicts = (
            rows[name].copy() for name in ("parent", "donor", "loss", "gain", "verdict")
        )
        offsets = np.arange(len(rows) + 1, dtype=np.int32) * self.width
        columns = {
            "id": rows["id"].copy(),
            "round": rows["round"].copy(),
            "parent": _masked(parents, parents == NONE),
            "donor": _masked(donors, donors == NONE),
            "operator": _operators(rows["operator"].copy()),
            "measures": pa.ListArray.from_arrays(offsets, nullable(rows["measures"].flatten())),
        }
        return pa.table(columns | judged(verdicts, losses, gains))


layout = cache(RowLayout)


def tail(donor: int, verdict: int, operator: str | None) -> bytes:
    """The end of a row, which seldom changes."""
    return _tail.pack(donor, verdict) + spelt(operator)


@lru_cache(maxsize=4096)
def spelt(operator: str | None) -> bytes:
    """A name ends in a full stop, which sets it apart from the zeros after it and from no name."""
    return b"" if operator is None else operator.encode() + b"."


def room_for(*operators: str | None) -> int:
    """A power of two, so that a run has few layouts."""
    return 1 << (max(8, *map(len, map(spelt, operators))) - 1).bit_length()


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


def _operators(names: NDArray[np.bytes_]) -> pa.Array:
    fixed = pa.Array.from_buffers(pa.binary(names.itemsize), len(names), [None, pa.py_buffer(names)])
    coded = fixed.dictionary_encode()
    distinct = (name.rstrip(b"\0") for name in coded.dictionary.to_pylist())
    return pa.array([name[:-1].decode() if name else None for name in distinct], pa.string()).take(
        coded.indices
    )


def _masked(values: NDArray[Any], missing: NDArray[np.bool_]) -> pa.Array:
    if missing.all():
        return pa.nulls(len(values), pa.from_numpy_dtype(values.dtype))
    return pa.array(np.ascontiguousarray(values), mask=missing if missing.any() else None)
