"""Reading runs back as batches of events, from any connection that shows the `log_*` tables."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any, TypeVar

import duckdb
import pyarrow as pa

from evstore.errors import BadInput, Damaged, EvstoreError
from evstore.events import KINDS, Event, Given, Named, Retuned, Started, Upgraded
from evstore.events.base import schema, table_name
from evstore.events.batch import Batch, as_events
from evstore.events.spec import Spec
from evstore.store.database.attach import reading
from evstore.store.hashes import Chain
from evstore.store.stretches import Logged, Stretch, read_stretches
from evstore.store.views import sql_file

E = TypeVar("E", bound=Event)
FIRST, LAST = -(2**63), 2**63 - 1


class Log:
    """`kinds` may leave out those of which there is no event, as each table in a query takes time to plan."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        label: str,
        kinds: Callable[[], Sequence[type[Event]]] = lambda: KINDS,
    ) -> None:
        self.connection, self.label, self.kinds = connection, label, kinds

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
        end = self._opening(run).seq
        opening = Batch(
            *(event for kind in (Started, Given, Named) for event in self.events(kind, run, last=end))
        )
        if Started not in opening:
            raise Damaged(f"{self.label} is damaged: run {run!r} has no start.")
        changes = Batch(
            *(event for kind in (Retuned, Upgraded) for event in self.events(kind, run, last=last))
        )
        with self.decoding(run):
            return Spec.of(opening).after(changes)

    @contextmanager
    def decoding(self, run: str) -> Iterator[None]:
        """What an edited log holds can fail its reader in any way."""
        try:
            yield
        except (EvstoreError, MemoryError, duckdb.OutOfMemoryException):
            raise
        except Exception as error:
            raise Damaged(f"{self.label} is damaged: run {run!r} cannot be read back ({error!r}).") from error

    def batches(self, run: str, first: int = FIRST, last: int = LAST) -> Iterator[Logged]:
        """Every event in the range, batch by batch, in bounded memory."""
        for stretch in self.stretches([run], first, last):
            yield from stretch.batches()

    def stretches(self, runs: Sequence[str], first: int = FIRST, last: int = LAST) -> Iterator[Stretch]:
        """The same for each run in turn, as many batches at a time as fit."""
        with reading(self.label):
            yield from read_stretches(self.connection, self.kinds(), runs, first, last)

    def _opening(self, run: str) -> Chain:
        return Chain(*next(iter(self.query("opening", run=run)), ()))
