"""How replay says that a log is not what it should be."""

from collections.abc import Collection
from typing import Any

import pyarrow as pa

from evstore.errors import EvstoreError
from evstore.events import KINDS, Event
from evstore.events.batch import Batch
from evstore.store.stretches import Logged

_SHOWN_CHARACTERS = 200


class Difference(EvstoreError):
    """A log is not what its seals and rules give. `details` has the run, `seq`, field and both values."""

    exit_status = 1

    def __init__(self, run: str | None, seq: int | None, field: str, logged: Any, derived: Any) -> None:
        self.details: dict[str, Any] = {
            "run": run,
            "seq": seq,
            "field": field,
            "logged": logged,
            "derived": derived,
        }
        super().__init__(
            f"Run {run!r} differs at seq {seq}, in {field}: "
            f"the log has {_shown(logged)}, and replay derives {_shown(derived)}."
        )


def compare(run: str, logged: Logged, derived: Batch, kinds: tuple[type[Event], ...] = KINDS) -> None:
    """Raise the first difference between two batches."""
    present = {*logged.seqs, *derived.kinds()}
    for kind in kinds:
        if kind in present:
            held, made = logged.batch.table(kind), derived.table(kind)
            if not held.equals(made):
                raise _first(run, logged, kind, held, made)


def forbid(run: str, logged: Logged, kinds: Collection[type[Event]]) -> None:
    """Raise a difference at the first event of one of these kinds."""
    if kinds:
        compare(run, logged, Batch(), tuple(kind for kind in KINDS if kind in kinds))


def _first(run: str, logged: Logged, kind: type[Event], held: pa.Table, made: pa.Table) -> Difference:
    seqs = [*map(int, logged.seqs.get(kind, ())), logged.last]
    theirs, ours = held.to_pylist(), made.to_pylist()
    for seq, logged_row, derived_row in zip(seqs, theirs, ours, strict=False):
        for name, value in logged_row.items():
            if value != derived_row[name]:
                return Difference(run, seq, f"{kind.label}.{name}", value, derived_row[name])
    shared = min(len(theirs), len(ours))
    return Difference(run, seqs[shared], kind.label, *(next(iter(r[shared:]), None) for r in (theirs, ours)))


def _shown(value: Any) -> str:
    text = "nothing" if value is None else repr(value)
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "..."
