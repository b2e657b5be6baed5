"""A hash of events that does not depend on how they were cut into batches. It names, and does not protect."""

from hashlib import sha256
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evstore.events import Admitted, Drawn, Event, Evicted, Scored
from evstore.events.batch import Batch

_HASHED: dict[type[Event], tuple[str, ...]] = {
    Drawn: ("id", "round", "parent", "donor", "operator", "measures", "fingerprint"),
    Admitted: ("id", "round"),
    Evicted: ("id", "round"),
    Scored: ("id", "check_number", "score"),
}
_PART_ROWS = 2**14
"""So few that the arrays stay in the processor's cache."""
_ODD = np.uint64(0x9E3779B97F4A7C15)


def row_sum(batch: Batch) -> int:
    total = 0
    for number, (kind, names) in enumerate(_HASHED.items()):
        for part in batch.table(kind).select(names).to_batches(_PART_ROWS) if kind in batch else ():
            rows = np.full(part.num_rows, number, np.uint64)
            for column in part.columns:
                rows = _mixed(rows + _words(column))
            for half, words in enumerate((rows, _mixed(rows))):
                total += ((int((words >> 32).sum()) << 32) + int((words & 0xFFFFFFFF).sum())) << 64 * half
    return total


def _words(array: Any) -> NDArray[np.uint64]:
    """One for each row, and 0 for NULL."""
    if pa.types.is_list(array.type):
        ends = array.offsets.to_numpy() - array.offsets[0].as_py()
        items = _mixed(_words(array.flatten()))
        items *= (np.arange(1, 2 * ends[-1], 2) - np.repeat(2 * ends[:-1], np.diff(ends))).view(np.uint64)
        return np.asarray(np.diff(np.concatenate([np.zeros(1, np.uint64), np.cumsum(items)])[ends]))
    if pa.types.is_string(array.type):
        coded = array.dictionary_encode(null_encoding="encode")
        hashes = b"".join(sha256(repr(text).encode()).digest()[:8] for text in coded.dictionary.to_pylist())
        return np.asarray(np.frombuffer(hashes, "<u8")[coded.indices.to_numpy()])
    if array.null_count == len(array):
        return np.zeros(len(array), np.uint64)
    values = (array.fill_null(0) if array.null_count else array).to_numpy()
    words = (values + 0.0 if pa.types.is_floating(array.type) else values.astype(np.int64)).view(np.uint64)
    words += np.asarray(array.is_valid()) * _ODD if array.null_count else _ODD
    return np.asarray(words)


def _mixed(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    mixed = words >> 31
    mixed ^= words
    mixed *= _ODD
    mixed ^= mixed >> 29
    mixed *= _ODD
    return np.asarray(mixed)
