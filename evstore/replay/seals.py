"""Checking that every event of a store lies under a seal that holds."""

import numpy as np

from evstore.events import Drawn, Started
from evstore.events.base import table_name
from evstore.replay.difference import Difference
from evstore.store.database.attach import reading
from evstore.store.hashes import START, Chain
from evstore.store.log import Log
from evstore.store.schema import Seal
from evstore.store.stretches import Logged
from evstore.store.views import sql_file


def check_strays(log: Log) -> None:
    """Raise a `Difference` at an event that belongs to no run, and so lies under no seal."""
    tables = map(table_name, (*log.kinds(), Seal))
    rows = "\nunion all\n".join(f"select '{table}' as name, run, seq from {table}" for table in tables)
    with reading(log.label):
        strays = log.connection.execute(
            sql_file("queries/strays").replace("/* all events */", rows)
        ).fetchall()
    for table, run, seq in strays:
        raise Difference(run, seq, "run", f"a row of {table} outside any started run", None)


def check_seals(log: Log, run: str) -> None:
    """Raise a `Difference` at the first batch that is not as it was sealed."""
    seals = SealChecker(run)
    for logged in log.batches(run):
        if broken := seals.broken(logged):
            raise broken


class SealChecker:
    """Hashes one run's batches again, in order."""

    def __init__(self, run: str) -> None:
        self._run, self.chain = run, Chain()
        self._deciding: int | None = None

    def broken(self, logged: Logged) -> Difference | None:
        run, seal, before = self._run, logged.seal, self.chain
        if seal is None:
            kind, seqs = min(logged.seqs.items(), key=lambda item: item[1][0])
            return Difference(run, int(seqs[0]), "seal", f"an event ({kind.label}) that no seal covers", None)
        if before.seq < 0:
            if seal.occasion != START or Started not in logged.batch:
                return Difference(run, 0, Started.label, None, "a start")
            self._deciding = logged.batch.table(Started)["deciding_measures"][0].as_py()
        expected, last = before.numbered(logged.batch)
        if last != logged.last or any((expected[k] != seqs).any() for k, seqs in logged.seqs.items()):
            return _misnumbered(run, logged, before)
        self.chain = before.extended(
            seal.occasion, seal.round, logged.batch, logged.seqs, last, self._deciding
        )
        for field in ("seal", "digest"):
            if (held := getattr(seal, field)) != (made := getattr(self.chain, field)):
                return Difference(run, last, f"the {field} of seq {before.seq + 1} to {last}", held, made)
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
