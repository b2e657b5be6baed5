"""The seal and the digest. Both hash values, not Arrow's buffers, so a batch read back hashes the same."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evstore.events import Drawn, Event
from evstore.events.base import columns, table_name
from evstore.events.batch import Batch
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
            widths = np.ones(table.num_rows, np.int64)
            if kind is Drawn:
                widths += np.asarray(table["verdict"].is_valid())
            ends = last + np.cumsum(widths)
            seqs[kind], last = ends - widths + 1, int(ends[-1])
        return seqs, last

    def extended(
        self, occasion: str, round: int, batch: Batch, seqs: Seqs, last: int, deciding_measures: int | None
    ) -> "Chain":
        seal, digest = sha256(f"{self.seal}/{occasion}/{round}/{last}".encode()), sha256(self.digest.encode())
        for kind, table in batch:
            seal.update(kind.__name__.encode() + seqs[kind].astype("<i8").tobytes())
            first_columns = format_1.COLUMNS.get(table_name(kind), ())
            for column, values in zip(columns(kind), table.columns, strict=True):
                array = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
                hashed = _hash(array)
                if column.name not in first_columns:
                    if array.null_count == len(array):
                        continue
                    hashed += column.name.encode()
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


def _hash(array: Any) -> bytes:
    hasher = sha256(len(array).to_bytes(8, "little"))
    if array.null_count:
        hasher.update(b"nulls" + np.packbits(array.is_valid().to_numpy(zero_copy_only=False)).tobytes())
        array = array.drop_null()
    if not len(array):
        return hasher.digest()
    kind = array.type
    if pa.types.is_list(kind):
        hasher.update(np.diff(array.offsets.to_numpy()).astype("<i4").tobytes() + _hash(array.flatten()))
    elif pa.types.is_string(kind) or pa.types.is_binary(kind):
        _, offsets, data = array.buffers()
        ends = np.frombuffer(offsets, np.int32, len(array) + 1, array.offset * 4)
        hasher.update(np.diff(ends).astype("<i4").tobytes())
        hasher.update(memoryview(data or b"")[ends[0] : ends[-1]])
    else:
        values = array.to_numpy(zero_copy_only=False)
        # Adding zero turns -0.0 into 0.0: DuckDB's compression does not always keep them apart.
        hasher.update((values + 0.0 if pa.types.is_floating(kind) else values).tobytes())
    return hasher.digest()


def _hash_heads(lists: Any, count: int, whole: bytes) -> bytes:
    """The hash of the first `count` items of each list, which is `whole` when none has more."""
    if np.diff(lists.offsets.to_numpy()).max() <= count:
        return whole
    return _hash(pa.array([items and items[:count] for items in lists.to_pylist()], lists.type))
