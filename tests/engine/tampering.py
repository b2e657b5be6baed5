"""Editing a store behind evstore's back."""

import duckdb

from evstore.events import Started
from evstore.store.hashes import Chain
from evstore.store.reader import Reader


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
