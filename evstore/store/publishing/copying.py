"""Runs' rows as they are stored, to be put into another store or under another name."""

from collections.abc import Iterator, Mapping

import numpy as np

from evstore.events.batch import as_table
from evstore.store.appender import Rows, placed
from evstore.store.log import LAST, Log
from evstore.store.schema import Seal


def rows_of(source: Log, names: Mapping[str, str], last: int = LAST) -> Iterator[Rows]:
    """The events up to `last` of each run in `names`, under its name there, in pieces that fit in memory."""
    for stretch in source.stretches(list(names), last=last):
        name, seals = names[stretch.run], [seal for seal in stretch.seals if seal is not None]
        tables = [(kind, table, stretch.seqs[kind]) for kind, table in stretch.events]
        tables.append((Seal, as_table(Seal, seals), np.array(stretch.ends[: len(seals)], np.int64)))
        yield [(kind, placed(table, name, seqs)) for kind, table, seqs in tables if table.num_rows]
