"""Verifying a store: every seal, then every decision that can be derived."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from evstore.errors import EvstoreError
from evstore.events import Drawn
from evstore.events.base import table_name
from evstore.events.spec import Spec
from evstore.replay.difference import Difference
from evstore.store.attach import reading
from evstore.store.hashes import Chain
from evstore.store.log import Log, Logged
from evstore.store.schema import TABLES
from evstore.store.views import sql_file


class Deriver(Protocol):
    derived: list[str]
    taken: list[str]

    def check(self, logged: Logged, occasion: str) -> None:
        """Raise a `Difference` unless the batch follows from those before it."""


@dataclass(frozen=True)
class Verified:
    run: str
    events: int
    digest: str
    derived: list[str]
    """What replay worked out again and found the same."""
    taken: list[str]
    """What it could only read from the log, under the seal."""


def check_strays(log: Log) -> None:
    for kind in TABLES:
        with reading(log.label):
            query = sql_file("queries/strays").replace("log_table", table_name(kind))
            strays = log.connection.execute(query).fetchall()
        for run, seq in strays:
            raise Difference(run, seq, "run", f"a row of {table_name(kind)} outside any started run", None)


def verify(log: Log, run: str, deriver_for: Callable[[Spec], Deriver]) -> Verified:
    chain, deriver, deciding = Chain(), None, None
    for logged in log.batches(run):
        if logged.seal is None:
            kind, seqs = min(logged.seqs.items(), key=lambda item: item[1][0])
            raise Difference(run, int(seqs[0]), "seal", f"an event ({kind.label}) that no seal covers", None)
        seal, broken = logged.seal, None
        try:
            spec = Spec.of(logged.batch) if deriver is None else None
            if spec is not None:
                deciding = None if spec.measures is None else len(spec.measures)
            before, chain = (
                chain,
                chain.extended(seal.occasion, seal.round, logged.batch, logged.seqs, logged.last, deciding),
            )
            broken = _broken_seal(run, logged, before, chain)
            if spec is not None and broken is None:
                deriver = deriver_for(spec)
            # Deriving comes first because it can name the field, where a seal knows only the batch.
            if deriver is not None:
                deriver.check(logged, seal.occasion)
        except Difference:
            raise
        except Exception as error:  # An edited log can fail a loop in any way
            if broken is None and isinstance(error, EvstoreError):
                raise
            cause = f"no such events ({type(error).__name__}: {error})"
            raise broken or Difference(run, logged.last, seal.occasion, "these events", cause) from None
        if broken is not None:
            raise broken
    if deriver is None:
        raise Difference(run, 0, "run-started", None, "a start")
    return Verified(run, chain.seq + 1, chain.digest, deriver.derived, deriver.taken)


def _broken_seal(run: str, logged: Logged, before: Chain, after: Chain) -> Difference | None:
    assert logged.seal is not None
    expected, last = before.numbered(logged.batch)
    if last != logged.last or any(not np.array_equal(expected[k], seqs) for k, seqs in logged.seqs.items()):
        return _misnumbered(run, logged, before)
    for field in ("seal", "digest"):
        if (held := getattr(logged.seal, field)) != (made := getattr(after, field)):
            return Difference(run, logged.last, f"the {field} of seq {before.seq + 1} to {last}", held, made)
    return None


def _misnumbered(run: str, logged: Logged, before: Chain) -> Difference:
    held = [np.empty(0, np.int64), *logged.seqs.values()]
    if Drawn in logged.seqs:
        held.append(logged.seqs[Drawn][np.asarray(logged.batch.table(Drawn)["verdict"].is_valid())] + 1)
    seqs = np.sort(np.concatenate(held))
    wrong = np.flatnonzero(seqs != before.seq + 1 + np.arange(len(seqs)))
    place = int(wrong[0]) if len(wrong) else len(seqs)
    seq = before.seq + 1 + place
    return Difference(run, seq, "seq", int(seqs[place]) if len(wrong) else None, seq)
