"""Reading runs back as batches of events, from any connection that shows the `log_*` tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from json import loads
from typing import Any, TypeVar

import duckdb
import numpy as np
import pyarrow as pa

from evstore.errors import BadInput, Damaged, EvstoreError
from evstore.events import KINDS, Event, Retuned, Started
from evstore.events.base import schema, table_name
from evstore.events.batch import Batch, as_events
from evstore.events.spec import Spec
from evstore.store.attach import reading
from evstore.store.hashes import Chain, Seqs
from evstore.store.schema import Seal
from evstore.store.views import sql_file

E = TypeVar("E", bound=Event)
FIRST, LAST = -(2**63), 2**63 - 1
_CHUNK_EVENTS = 250_000


@dataclass(frozen=True)
class Logged:
    """A batch as the store holds it. Events after the last seal come with no `seal`."""

    seal: Seal | None
    last: int
    batch: Batch
    seqs: Seqs


class Log:
    def __init__(self, connection: duckdb.DuckDBPyConnection, label: str) -> None:
        self.connection = connection
        self.label = label

    def query(self, name: str, **parameters: Any) -> list[tuple[Any, ...]]:
        """The rows of a file in `sql/queries`."""
        with reading(self.label):
            return self.connection.execute(sql_file(f"queries/{name}"), parameters).fetchall()

    def runs(self) -> list[str]:
        """Oldest first."""
        return [run for (run,) in self.query("run_names")]

    def run_named(self, name: str | None) -> str:
        """That run, or the newest."""
        runs = self.runs()
        if not runs:
            raise BadInput(f"{self.label} holds no run.")
        if name is not None and name not in runs:
            listed = ", ".join(get_close_matches(name, runs, 10, 0))
            raise BadInput(f"{self.label} has no run {name!r}. Its runs include: {listed}.")
        return name or runs[-1]

    def table(self, kind: type[Event], run: str, first: int = FIRST, last: int = LAST) -> pa.Table:
        """`seq` and the fields of these events, in order."""
        text = sql_file("queries/events_between").replace("log_table", table_name(kind))
        with reading(self.label):
            table = self.connection.sql(
                text, params={"run": run, "first": first, "last": last}
            ).to_arrow_table()
        return table.cast(schema(kind).insert(0, pa.field("seq", pa.int64())))

    def events(self, kind: type[E], run: str, first: int = FIRST, last: int = LAST) -> list[E]:
        return as_events(kind, self.table(kind, run, first, last).drop_columns("seq"))

    def chain(self, run: str, last: int = LAST) -> Chain:
        """The end of the run's log, or of its part up to `last`."""
        return Chain(*next(iter(self.query("chain", run=run, last=last)), ()))

    def opening_seal(self, run: str) -> str:
        return self._opening(run).seal

    def elapsed_s(self, run: str) -> float:
        return float(self.query("elapsed", run=run)[0][0])

    def round_start(self, run: str, round: int) -> int:
        """The last `seq` of the run as it stood when `round` was about to start."""
        last, rounds = self.query("round_start", run=run, round=round)[0]
        if not 0 <= round <= rounds:
            raise BadInput(f"Run {run!r} has {rounds} rounds, so the round must be from 0 to {rounds}.")
        return int(last)

    def spec(self, run: str, last: int = LAST) -> Spec:
        """The run's spec, with the settings in force at `last`."""
        opening = next(self.batches(run, last=self._opening(run).seq), None)
        if opening is None or Started not in opening.batch:
            raise Damaged(f"{self.label} is damaged: run {run!r} has no start.")
        with self.decoding(run):
            spec = Spec.of(opening.batch)
            for retuned in self.events(Retuned, run, last=last):
                spec = replace(spec, settings=loads(retuned.settings))
        return spec

    @contextmanager
    def decoding(self, run: str) -> Iterator[None]:
        """What an edited log holds can fail its reader in any way."""
        try:
            yield
        except EvstoreError:
            raise
        except Exception as error:
            raise Damaged(f"{self.label} is damaged: run {run!r} cannot be read back ({error!r}).") from error

    def batches(self, run: str, first: int = FIRST, last: int = LAST) -> Iterator[Logged]:
        """Every event in the range, batch by batch, in bounded memory."""
        table = self.table(Seal, run, first, last)
        ends, seals = table["seq"].to_numpy(), as_events(Seal, table.drop_columns("seq"))
        done = 0
        while done < len(seals):
            upto = max(done + 1, int(np.searchsorted(ends, ends[done] + _CHUNK_EVENTS)))
            yield from self._chunk(run, first, ends[done:upto].tolist(), seals[done:upto])
            first, done = int(ends[upto - 1]) + 1, upto
        if first <= last:
            yield from (rest for rest in self._chunk(run, first, [last], [None]) if rest.seqs)

    def _opening(self, run: str) -> Chain:
        return Chain(*next(iter(self.query("opening", run=run)), ()))

    def _chunk(self, run: str, first: int, ends: list[int], seals: list[Any]) -> Iterator[Logged]:
        batches = [Batch() for _ in ends]
        seqs: list[dict[type[Event], Any]] = [{} for _ in ends]
        for kind in KINDS:
            table = self.table(kind, run, first, ends[-1]).combine_chunks()
            numbers, fields = table["seq"].to_numpy(), table.drop_columns("seq")
            cuts = np.concatenate([[0], np.searchsorted(numbers, ends, side="right")])
            for at in np.flatnonzero(np.diff(cuts)):
                batches[at].add_table(kind, fields.slice(cuts[at], cuts[at + 1] - cuts[at]))
                seqs[at][kind] = numbers[cuts[at] : cuts[at + 1]]
        return map(Logged, seals, ends, batches, seqs)
