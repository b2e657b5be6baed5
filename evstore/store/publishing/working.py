"""Putting rows into a store's file.

DuckDB locks a file to one process. So a writer appends to a private copy, and renames that over the store.
A large store that nobody has open is appended to in place instead. Either way a crash leaves it whole.
"""

import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from evstore.errors import Damaged, StoreBusy
from evstore.events import Named
from evstore.events.base import table_name
from evstore.store.appender import Rows, by_kind
from evstore.store.database.attach import attach, check_tables, confine, connect
from evstore.store.database.blank import is_blank
from evstore.store.database.union import insert
from evstore.store.database.upkeep import Upkeep, definitions
from evstore.store.disk import files, others
from evstore.store.disk.access import SMALL_BYTES, alone_with
from evstore.store.disk.site import Site
from evstore.store.schema import Lacking, migrate

Change = Callable[[duckdb.DuckDBPyConnection], object]

# Small row groups, because each publication rewrites those that are not full.
WRITING = "row_group_size 32768, recovery_mode no_wal_writes"
_BULKY_ROW_BYTES = 1000
FLUSH_BYTES = 2**24
"""About how much is written at a time. Each write starts a row group, so it bounds a reader's memory too."""
WORKING = "working"
"""How the name of each file starts that is of no use after a crash."""


class WorkingFile:
    """The newest file of a store: its private copy while there is one, and otherwise the published one."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._connection: duckdb.DuckDBPyConnection | None = None
        self._confined: tuple[Path, Path] | None = None
        self._is_attached = self.is_copy = False
        self._checked: tuple[object, Lacking] = (None, {})
        """The stamp of the file whose tables were last checked, and what they lack."""
        self._upkeep: Upkeep | None = None
        """That file's, if it is known. It is slow to look up."""
        self._copied: object = None
        self.close()

    @property
    def path(self) -> Path:
        return self._site.folder / WORKING if self.is_copy else self._site.file

    def is_blank(self) -> bool:
        """Whether it is a store just as we make them, which need not be opened to be known."""
        stamp = files.stamp(self.path)
        if files.write_ahead_log(self.path).exists() or not is_blank(self.path, self._site.identity):
            return False
        self._checked, self._upkeep = (stamp, {}), Upkeep(definitions(), live=[])
        return True

    def read(self) -> tuple[duckdb.DuckDBPyConnection, Lacking]:
        """A connection that has the file attached as `store`, until `detach` or the next write."""
        if not self._is_attached:
            try:
                self._attach("read_only")
            except (StoreBusy, Damaged) as error:
                if isinstance(error, Damaged) and not files.write_ahead_log(self.path).exists():
                    raise
                self._copy()
                self._attach("read_only")
        assert self._connection is not None
        return self._connection, self._checked[1]

    def write(self, rows: Rows, live: Collection[str], in_place: bool, change: Change | None = None) -> None:
        """Append the rows and make the change, all or none. With `in_place` that may publish them."""
        self.detach()
        if in_place and not self.is_copy and self._is_worth_sparing():
            with alone_with(self.path) as is_alone, suppress(StoreBusy):
                if is_alone:
                    return self._append(rows, live, change)
        self._copy()
        return self._append(rows, live, change)

    def replace_with(self, data: bytes) -> None:
        """Begin the private copy from other bytes than the store's."""
        self.detach()
        self._copied = files.stamp(self._site.file)
        with self._site.open(WORKING, "wb") as file:
            file.write(data)
        self.is_copy = True

    def publish(self) -> None:
        """Make the private copy the store, if there is one."""
        self.detach()
        if self.is_copy:
            site, copy = self._site, self.path
            files.sync(copy)
            site.follow()
            others.take_on_ownership(copy, site.file)
            files.note_folder(copy, site.folder)
            site.unveil()
            with others.keeping_their_work(site, self._copied):
                copy.replace(site.path)
            self.is_copy = False
            site.note_publication()

    def detach(self) -> None:
        """Let go of the file, so that plain DuckDB can open it in any way."""
        if self._is_attached and self._connection is not None:
            self._is_attached = False
            self._connection.execute("use memory; detach store")

    def close(self) -> None:
        """Drop the private copy, or what a crash left of one."""
        self._disconnect()
        self.is_copy = False
        for path in files.in_folder(self._site.folder, WORKING):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)

    def _is_worth_sparing(self) -> bool:
        return self.path.stat().st_size > SMALL_BYTES and not files.write_ahead_log(self.path).exists()

    def _copy(self) -> None:
        if not self.is_copy:
            store, was_checked = self.path, self._checked[0] == files.stamp(self.path)
            self.replace_with(b"")
            shutil.copyfile(store, self.path)
            if others.has_own_log(self._site):
                shutil.copyfile(files.write_ahead_log(store), files.write_ahead_log(self.path))
            elif was_checked:
                self._checked = files.stamp(self.path), self._checked[1]

    def _append(self, rows: Rows, live: Collection[str], change: Change | None) -> None:
        tables = by_kind(rows)
        with self._transaction() as connection:
            if self._checked[1]:
                migrate(connection, self._checked[1])
            upkeep, self._upkeep = self._upkeep or Upkeep.read(connection, self.path.stat().st_size), None
            for kind, table in tables.items():
                insert(connection, table_name(kind), table)
                if (size := table.nbytes) > _BULKY_ROW_BYTES * table.num_rows:
                    upkeep.bulky_bytes += size
            if change is not None:
                change(connection)
            upkeep.bring_up_to_date(connection, live, new_measures=Named in tables or change is not None)
            connection.execute(f"set max_vacuum_tasks = {100 * upkeep.may_merge}")
        self._checked, self._upkeep = (files.stamp(self.path), {}), upkeep

    @contextmanager
    def _transaction(self) -> Iterator[duckdb.DuckDBPyConnection]:
        connection = self._attach(WRITING)
        try:
            connection.execute("use store; begin")
            yield connection
            connection.execute("commit; checkpoint store")
            # Detaching also frees the memory that the rows took.
            self.detach()
        except BaseException:
            self._disconnect()
            raise

    def _attach(self, options: str) -> duckdb.DuckDBPyConnection:
        places = self._site.path, self._site.folder
        if self._connection is None or places != self._confined:
            self._disconnect()
            self._connection, self._confined = connect(spill=places[1] / f"{WORKING}-spill"), places
            confine(self._connection, [self._site.path, self._site.file], places[1])
        file, shown = self.path, self._site.shown
        try:
            attach(self._connection, file, "store", options, shown)
            self._is_attached = True
            if self._checked[0] != (stamp := files.stamp(file)):
                self._checked = stamp, check_tables(self._connection, {"store": shown})["store"]
                self._upkeep = None
        except BaseException:
            self._disconnect()
            raise
        return self._connection

    def _disconnect(self) -> None:
        connection, self._connection, self._is_attached = self._connection, None, False
        if connection is not None:
            with suppress(duckdb.Error):
                connection.close()
