"""Editing a store behind evstore's back."""

from collections import defaultdict

import duckdb
import numpy as np
from msgspec.structs import replace

from evstore.events import Started
from evstore.events.batch import Batch
from evstore.store.hashes import Chain
from evstore.store.reader import Reader
from evstore.store.stretches import Stretch


def edit(path, statement):
    with duckdb.connect(path) as connection:
        return connection.execute(statement).fetchall()


def reseal(path, *runs):
    """Recompute both hashes over whatever the store now holds, as a forger would."""
    seals = []
    with Reader([path]) as reader:
        for run in runs:
            chain, deciding = Chain(), reader.events(Started, run)[0].deciding_measures
            for logged in reader.batches(run):
                seal = logged.seal
                chain = chain.extended(
                    seal.occasion, seal.round, logged.batch, logged.seqs, logged.last, deciding
                )
                seals.append((chain.seal, chain.digest, run, logged.last))
    with duckdb.connect(path) as connection:
        connection.executemany("update log_seal set seal = ?, digest = ? where run = ? and seq = ?", seals)


def digest(path, run=None):
    with Reader([path]) as reader:
        return reader.chain(reader.run_named(run)).digest


def history_of(reader, run):
    """A run as plain data: for each batch its seal, and its events by kind."""
    return [
        (logged.seal, {kind: logged.batch.events(kind) for kind in logged.batch.kinds()})
        for logged in reader.batches(run)
    ]


def sealed(run, history):
    """A history with its events numbered and both hashes computed, as a careful forger would leave it."""
    chain, seals, ends, whole, seqs = Chain(), [], [], Batch(), defaultdict(list)
    deciding = history[0][1][Started][0].deciding_measures
    for seal, events in history:
        batch = Batch(*(event for of_a_kind in events.values() for event in of_a_kind))
        numbers, last = chain.numbered(batch)
        chain = chain.extended(seal.occasion, seal.round, batch, numbers, last, deciding)
        seals.append(replace(seal, seal=chain.seal, digest=chain.digest))
        ends.append(last)
        for kind, table in batch:
            whole.add_table(kind, table)
            seqs[kind].append(numbers[kind])
    return Stretch(run, seals, ends, whole, {kind: np.concatenate(parts) for kind, parts in seqs.items()})
