"""Appending to one run: numbering its events, and extending its seal and digest."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from evstore.events import Event
from evstore.events.batch import Batch, as_table
from evstore.store.hashes import Chain
from evstore.store.schema import Seal

Rows = list[tuple[type[Event], pa.Table]]


class Appender:
    def __init__(self, run: str, chain: Chain, deciding_measures: int | None, put: Callable[[Rows], None]):
        self.run = run
        self.chain = chain
        self._deciding_measures = deciding_measures
        self._put = put

    def append(self, occasion: str, round: int, batch: Batch) -> None:
        """The batch reaches the store whole or not at all. An empty one is no event."""
        seqs, last = self.chain.numbered(batch)
        if not seqs:
            return
        self.chain = self.chain.extended(occasion, round, batch, seqs, last, self._deciding_measures)
        seal = Seal(occasion=occasion, round=round, seal=self.chain.seal, digest=self.chain.digest)
        rows: Rows = [(kind, self._placed(table, seqs[kind])) for kind, table in batch]
        self._put([*rows, (Seal, self._placed(as_table(Seal, [seal]), np.array([last])))])

    def _placed(self, table: pa.Table, seqs: object) -> pa.Table:
        return table.add_column(0, "seq", [seqs]).add_column(0, "run", pa.repeat(self.run, table.num_rows))
