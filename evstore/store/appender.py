"""Appending to one run: numbering its events, and extending its seal and digest."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evstore.events import Event
from evstore.events.arrays import from_integers, from_values
from evstore.events.batch import Batch, as_table
from evstore.store.hashes import Chain
from evstore.store.schema import Seal

Rows = list[tuple[type[Event], pa.Table]]
_LONG_PART_ROWS = 2**14


@dataclass
class Head:
    """The end of a run's log, and what else is needed to append to it."""

    chain: Chain
    deciding_measures: int | None
    token: str | None = None
    """It tells a recorder's run, whatever that is called."""
    segment: int = -1
    """The last segment of its recorder's spool that it holds."""


class Appender:
    """`put` takes the rows, and moves the head on. So a run may have several appenders."""

    def __init__(self, run: str, head: Head, put: Callable[[Rows], None]) -> None:
        self.run, self._head, self._put = run, head, put

    @property
    def chain(self) -> Chain:
        return self._head.chain

    def append(self, occasion: str, round: int, batch: Batch) -> None:
        """The batch reaches the store whole or not at all. An empty one is no event."""
        seqs, last = self.chain.numbered(batch)
        if not seqs:
            return
        chain = self.chain.extended(occasion, round, batch, seqs, last, self._head.deciding_measures)
        seal = as_table(Seal, [Seal(occasion=occasion, round=round, seal=chain.seal, digest=chain.digest)])
        rows: Rows = [(kind, placed(table, self.run, seqs[kind])) for kind, table in batch]
        self._put([*rows, (Seal, placed(seal, self.run, np.array([last])))])


def placed(table: pa.Table, run: str, seqs: NDArray[np.int64]) -> pa.Table:
    runs = pa.repeat(from_values([run], pa.string())[0], table.num_rows)
    return table.add_column(0, "seq", from_integers(seqs)).add_column(0, "run", runs)


def by_kind(rows: Rows) -> dict[type[Event], pa.Table]:
    """One table for each kind, with its rows in order."""
    parts: dict[type[Event], list[pa.Table]] = {}
    for kind, table in rows:
        parts.setdefault(kind, []).append(table)
    return {kind: _joined(tables) for kind, tables in parts.items()}


def _joined(tables: list[pa.Table]) -> pa.Table:
    """Short parts are slow to go through, and long ones to copy."""
    table = pa.concat_tables(tables, promote_options="default")
    return table if table.num_rows > _LONG_PART_ROWS * table.column(0).num_chunks else table.combine_chunks()


def size_of(rows: Rows) -> int:
    return sum(table.get_total_buffer_size() for _, table in rows)
