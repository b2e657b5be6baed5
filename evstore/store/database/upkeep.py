"""What a store's file holds besides events: its views, and a note of what they were made from."""

from collections.abc import Collection
from functools import cache
from hashlib import sha256

import duckdb
import msgspec

from evstore.store import views
from evstore.store.schema import FORMAT, TABLES, layout, literal

_MERGED_BYTES = 2**24


@cache
def definitions() -> str:
    """A hash of today's tables and views."""
    described = FORMAT, [(layout(kind), kind.__doc__) for kind in TABLES], list(map(views.view, views.NAMES))
    return sha256(repr(described).encode()).hexdigest()[:16]


def upkeep_notes(connection: duckdb.DuckDBPyConnection) -> dict[str, tuple[int, str | None]]:
    """By the alias of each attached store: about how many rows it has, and its note."""
    listed = connection.execute(views.sql_file("queries/upkeep")).fetchall()
    return {alias: (rows, comment) for alias, rows, comment in listed}


class Upkeep(msgspec.Struct):
    """It is kept as the comment on `evstore_format`. Nothing but speed depends on it."""

    definitions: str = ""
    live: list[str] | None = None
    bulky_bytes: int = 0
    """How much was written in long rows, before compression."""

    @classmethod
    def read(cls, connection: duckdb.DuckDBPyConnection, file_bytes: int) -> "Upkeep":
        """That of the store which is attached as `store`."""
        return cls.decoded(upkeep_notes(connection)["store"][1], file_bytes)

    @classmethod
    def decoded(cls, comment: str | None, file_bytes: int) -> "Upkeep":
        """A file without a note, as of format 1, may be all long rows."""
        try:
            return msgspec.json.decode(comment or "", type=cls)
        except msgspec.DecodeError:
            return cls(bulky_bytes=file_bytes)

    @property
    def may_merge(self) -> bool:
        """Whether DuckDB may merge small row groups. It rewrites them, and reads 2,048 rows at a time."""
        return self.bulky_bytes < _MERGED_BYTES

    def bring_up_to_date(
        self, connection: duckdb.DuckDBPyConnection, live: Collection[str], new_measures: bool
    ) -> None:
        """Write the views that have changed, and then this note, into the database in use."""
        if self.live != (live := sorted(live)):
            connection.execute(f"create or replace view evstore_live as {views.live_runs(live)}")
        stale = views.NAMES if self.definitions != definitions() else ("candidates",) * new_measures
        measures = views.measure_names(connection) if stale else []
        for name in stale:
            views.store_view(connection, views.view(name, measures))
        self.definitions, self.live = definitions(), live
        connection.execute(
            f"comment on table evstore_format is {literal(msgspec.json.encode(self).decode())}"
        )
