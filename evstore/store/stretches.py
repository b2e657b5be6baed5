"""Reading runs' events in pieces that are bounded in count and in bytes, and several short runs at once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evstore.events import KINDS, Event
from evstore.events.base import columns, schema, table_name
from evstore.events.batch import Batch, as_events
from evstore.store.hashes import Seqs
from evstore.store.schema import Seal, identifier
from evstore.store.views import sql_file

_BYTES_AT_ONCE = 32 * 2**20
_BYTES_AN_EVENT = 128
"""What an event is taken to need, beside its large fields."""
_LENGTHS = {"VARCHAR": "strlen({})", "BLOB": "octet_length({})", "DOUBLE[]": "8 * len({})"}


@dataclass(frozen=True)
class Logged:
    """A batch as the store holds it. Events after the last seal come with no `seal`."""

    seal: Seal | None
    last: int
    batch: Batch
    seqs: Seqs


@dataclass(frozen=True)
class Stretch:
    """Batches of one run that follow one another, with all their events as one."""

    run: str
    seals: Sequence[Seal | None]
    ends: Sequence[int]
    events: Batch
    seqs: Seqs

    def batches(self) -> Iterator[Logged]:
        for part in self.cut(range(1, len(self.ends))):
            yield Logged(part.seals[0], part.ends[0], part.events, part.seqs)

    def cut(self, places: Sequence[int]) -> list["Stretch"]:
        """In parts, of which each but the first starts with the batch at one of `places`."""
        if not places:
            return [self]
        spans = list(pairwise([0, *places, len(self.ends)]))
        seqs: list[dict[type[Event], Any]] = [{} for _ in spans]
        batches = [Batch() for _ in spans]
        lasts = np.array([self.ends[end - 1] for _, end in spans])
        for kind, numbers in self.seqs.items():
            table = self.events.table(kind)
            for at, (start, end) in enumerate(pairwise([0, *numbers.searchsorted(lasts, "right").tolist()])):
                if start < end:
                    batches[at].add_table(kind, table.slice(start, end - start))
                    seqs[at][kind] = numbers[start:end]
        return [
            Stretch(self.run, self.seals[start:end], self.ends[start:end], batch, numbered)
            for (start, end), batch, numbered in zip(spans, batches, seqs, strict=True)
        ]


@dataclass(frozen=True)
class _Piece:
    run: str
    first: int
    last: int
    seals: list[Seal]
    ends: list[int]
    size: int


def read_stretches(
    connection: duckdb.DuckDBPyConnection,
    present: Sequence[type[Event]],
    runs: Sequence[str],
    first: int,
    last: int,
) -> Iterator[Stretch]:
    """Every event from `first` to `last` of each run in turn. A batch is never divided."""
    kinds, large = _sizes(connection, present, runs, first, last)
    whole: list[_Piece] = []
    size = 0
    for run, (ends, seals) in zip(runs, _by_run(connection, Seal, runs, first, last), strict=True):
        pieces = _pieces(run, first, last, as_events(Seal, seals), ends, large[run])
        if whole and (len(pieces) > 1 or size + pieces[0].size > _BYTES_AT_ONCE):
            yield from _load(connection, whole, kinds)
            whole, size = [], 0
        if len(pieces) == 1:
            whole += pieces
            size += pieces[0].size
        else:
            for piece in pieces:
                yield from _load(connection, [piece], kinds)
    if whole:
        yield from _load(connection, whole, kinds)


def _sizes(
    connection: duckdb.DuckDBPyConnection,
    present: Sequence[type[Event]],
    runs: Sequence[str],
    first: int,
    last: int,
) -> tuple[dict[str, set[str]], dict[str, list[tuple[int, int]]]]:
    """By run: the tables that hold its events, and the `seq` and bytes of its large ones."""
    query = "\nunion all\n".join(map(_sizes_query, present or KINDS))
    kinds, large = defaultdict(set), defaultdict(list)
    for table, run, seq, size in connection.execute(query, _asked(runs, first, last)).fetchall():
        kinds[run].add(table)
        if seq is not None:
            large[run].append((seq, size))
    return kinds, large


def _sizes_query(kind: type[Event]) -> str:
    lengths = (
        f"+ coalesce({_LENGTHS[column.sql_type].format(identifier(column.name))}, 0)"
        for column in columns(kind)
        if column.sql_type in _LENGTHS
    )
    text = sql_file("queries/replay_sizes").replace("log_table", table_name(kind))
    return text.replace("/* lengths */", " ".join(lengths))


def _pieces(
    run: str, first: int, last: int, seals: list[Seal], ends: NDArray[np.int64], large: list[tuple[int, int]]
) -> list[_Piece]:
    if not seals:
        return [_Piece(run, first, last, [], [], 0)]
    sizes = np.diff(ends, prepend=max(first, 0) - 1).astype(float).clip(0) * _BYTES_AN_EVENT
    if large:
        seqs, heavy = np.array(large).T
        np.add.at(sizes, np.minimum(np.searchsorted(ends, seqs), len(ends) - 1), heavy)
    before, done, pieces = np.append(0, np.cumsum(sizes)), 0, []
    while done < len(seals):
        upto = max(done + 1, int(np.searchsorted(before, before[done] + _BYTES_AT_ONCE, "right")) - 1)
        end, size = last if upto == len(seals) else int(ends[upto - 1]), int(before[upto] - before[done])
        pieces.append(_Piece(run, first, end, seals[done:upto], ends[done:upto].tolist(), size))
        first, done = end + 1, upto
    return pieces


def _load(
    connection: duckdb.DuckDBPyConnection, pieces: list[_Piece], kinds: dict[str, set[str]]
) -> Iterator[Stretch]:
    """The pieces have one range."""
    runs, first, last = [piece.run for piece in pieces], pieces[0].first, pieces[0].last
    held = set[str]().union(*(kinds[run] for run in runs))
    tables = {k: list(_by_run(connection, k, runs, first, last)) for k in KINDS if table_name(k) in held}
    for place, piece in enumerate(pieces):
        events, seqs = Batch(), {}
        for kind, by_run in tables.items():
            numbers, table = by_run[place]
            if len(numbers):
                events.add_table(kind, table)
                seqs[kind] = numbers
        is_open = any(not piece.ends or numbers[-1] > piece.ends[-1] for numbers in seqs.values())
        if piece.seals or is_open:
            yield Stretch(
                piece.run, [*piece.seals, *[None] * is_open], piece.ends + [last] * is_open, events, seqs
            )


def _by_run(
    connection: duckdb.DuckDBPyConnection, kind: type[Event], runs: Sequence[str], first: int, last: int
) -> Iterator[tuple[NDArray[np.int64], pa.Table]]:
    """Each run's events of one kind: their `seq`, and their fields."""
    text = sql_file("queries/replay_events").replace("log_table", table_name(kind))
    table = connection.sql(text, params=_asked(runs, first, last)).to_arrow_table()
    rows = np.searchsorted(table["place"].to_numpy(), np.arange(len(runs) + 1)).tolist()
    seqs, fields = table["seq"].to_numpy(), table.drop_columns(["place", "seq"]).cast(schema(kind))
    fields = fields.combine_chunks()
    return ((seqs[start:end], fields.slice(start, end - start)) for start, end in pairwise(rows))


def _asked(runs: Sequence[str], first: int, last: int) -> dict[str, Any]:
    return {"runs": list(runs), "first": first, "last": last}
