"""Where each run of a store ends, and the events that are on their way into it."""

import json
from collections.abc import Callable
from itertools import count
from typing import Any

import duckdb

from evstore.events import Started
from evstore.events.batch import Batch
from evstore.store.appender import Appender, Head, Rows, size_of
from evstore.store.hashes import RECORDED, START, Chain
from evstore.store.schema import Seal
from evstore.store.views import sql_file


class PendingEvents:
    """A writer takes its rows into the store, and a reader into memory, so both see the same."""

    def __init__(
        self, connection: Callable[[], duckdb.DuckDBPyConnection], alias: str, is_blank: bool = False
    ) -> None:
        self._connection, self._alias = connection, alias
        heads = [] if is_blank else self.published("heads")
        self.heads = {
            run: Head(Chain(seq, seal, digest), deciding, _token(about), segment)
            for run, seq, seal, digest, deciding, about, segment in heads
        }
        self.rows: Rows = []
        self.bytes = 0

    def published(self, query: str, **parameters: Any) -> list[tuple[Any, ...]]:
        """The rows of a file in `sql/queries` that reads the store's file."""
        text = sql_file(f"queries/{query}").replace("store.main.", f"{self._alias}.main.")
        return self._connection().execute(text, parameters or None).fetchall()

    def chain(self, run: str) -> Chain:
        return self.heads[run].chain if run in self.heads else Chain()

    def recorded_run(self, token: str) -> str | None:
        return next((run for run, head in self.heads.items() if head.token == token), None)

    def free_name(self, wanted: str) -> str:
        names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
        return next(name for name in names if name not in self.heads)

    def begin(self, run: str, opening: Batch) -> Appender:
        (started,) = opening.events(Started)
        Appender(run, Head(Chain(), started.deciding_measures), self.put).append(START, 0, opening)
        return self.appender(run)

    def appender(self, run: str) -> Appender:
        return Appender(run, self.heads[run], self.put)

    def put(self, rows: Rows) -> None:
        """A run's start comes before its seals."""
        for kind, table in rows:
            if kind is Started:
                for row in table.select(["run", "kind", "deciding_measures", "about"]).to_pylist():
                    token = _token(row["about"]) if row["kind"] == "recorded" else None
                    self.heads[row["run"]] = Head(Chain(), row["deciding_measures"], token)
        for kind, table in rows:
            if kind is Seal:
                for row in table.to_pylist():
                    head = self.heads[row["run"]]
                    head.chain = max(head.chain, Chain(row["seq"], row["seal"], row["digest"]))
                    if row["occasion"] == RECORDED:
                        head.segment = max(head.segment, row["round"])
        self.rows += rows
        self.bytes += size_of(rows)

    def take(self) -> Rows:
        rows, self.rows, self.bytes = self.rows, [], 0
        return rows


def _token(about: str | None) -> str | None:
    try:
        return str(json.loads(about or "")["token"])
    except (ValueError, LookupError, TypeError):
        return None
