"""The seal and the digest. Both hash values, not Arrow's buffers, so a batch read back hashes the same."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evstore.events import Drawn, Event
from evstore.events.arrays import from_values, numbers_of
from evstore.events.base import columns, table_name
from evstore.events.batch import Batch, is_valid
from evstore.store import format_1
from evstore.store.row_sum import row_sum

START, ROUND, RETUNE = DIGESTED = ("start", "round", "retune")
NOTE, ANSWER, CHECKPOINT, CLOSING = "note", "answer", "checkpoint", "closing"
"""The occasions on which a batch is appended. Only the first three make history."""

RECORDED = "recorded"
"""A recorder's batch makes history too. The clock cuts those, so their digest is a sum over rows."""

Seqs = Mapping[type[Event], NDArray[np.int64]]


class Chain(NamedTuple):
    """The end of a run's log."""

    seq: int = -1
    seal: str = ""
    digest: str = ""

    def numbered(self, batch: Batch) -> tuple[Seqs, int]:
        """The `seq` that each event of the next batch gets, and the last of them."""
        seqs, last = {}, self.seq
        for kind, table in batch:
            seqs[kind] = np.arange(last + 1, last + 1 + table.num_rows)
            last += table.num_rows
            if kind is Drawn:
                # A draw's verdict takes the next number.
                screened = np.cumsum(is_valid(table["verdict"]))
                seqs[kind][1:] += screened[:-1]
                last += int(screened[-1])
        return seqs, last

    def extended(
        self, occasion: str, round: int, batch: Batch, seqs: Seqs, last: int, deciding_measures: int | None
    ) -> "Chain":
        seal, digest = sha256(f"{self.seal}/{occasion}/{round}/{last}".encode()), sha256(self.digest.encode())
        for kind, table in batch:
            seal.update(kind.__name__.encode() + seqs[kind].astype("<i8").tobytes())
            first_columns = format_1.COLUMNS.get(table_name(kind), ())
            for column, values in zip(columns(kind), table.columns, strict=True):
                is_first = column.name in first_columns
                if not is_first and values.null_count == len(values):
                    continue
                array = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
                hashed = _hash(array, column.sql_type) + (b"" if is_first else column.name.encode())
                seal.update(hashed)
                if column.digested and occasion in DIGESTED:
                    if column.name == "measures" and deciding_measures is not None:
                        hashed = _hash_heads(array, deciding_measures, hashed)
                    digest.update(kind.__name__.encode() + hashed)
        history = digest.hexdigest()[:32] if occasion in DIGESTED else self.digest
        if occasion == RECORDED:
            history = f"{(int(self.digest, 16) + row_sum(batch)) % 2**128:032x}"
        seal.update(history.encode())
        return Chain(last, seal.hexdigest()[:32], history)


def _hash(array: Any, sql_type: str) -> bytes:
    hasher, nulls = sha256(len(array).to_bytes(8, "little")), array.null_count
    if nulls:
        hasher.update(b"nulls" + np.packbits(is_valid(array)).tobytes())
    if nulls == len(array):
        return hasher.digest()
    array = array.drop_null() if nulls else array
    if sql_type.endswith("[]"):
        hasher.update(_lengths(_offsets(array)) + _hash(array.flatten(), sql_type.removesuffix("[]")))
    elif sql_type in ("VARCHAR", "BLOB"):
        hasher.update(_lengths(ends := _offsets(array)))
        hasher.update(memoryview(array.buffers()[2] or b"")[ends[0] : ends[-1]])
    else:
        values = numbers_of(array)
        # Adding zero turns -0.0 into 0.0: DuckDB's compression does not always keep them apart.
        hasher.update((values + 0.0 if sql_type == "DOUBLE" else values).tobytes())
    return hasher.digest()


def _offsets(array: Any) -> NDArray[np.int32]:
    """Where each text or list starts, and where the last ends."""
    return np.frombuffer(array.buffers()[1], "<i4", len(array) + 1, array.offset * 4)


def _lengths(offsets: NDArray[np.int32]) -> bytes:
    return (offsets[1:] - offsets[:-1]).tobytes()


def _hash_heads(lists: Any, count: int, whole: bytes) -> bytes:
    """The hash of the first `count` items of each list, which is `whole` when none has more."""
    if np.diff(_offsets(lists)).max() <= count:
        return whole
    return _hash(
        from_values([items and items[:count] for items in lists.to_pylist()], lists.type), "DOUBLE[]"
    )
