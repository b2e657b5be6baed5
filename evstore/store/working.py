"""The private copy that a writer appends to, and its publication by rename.

DuckDB locks a file to one process, so readers get a fresh copy each time and never meet the writer.
The published file and the spools are the truth. After a crash the working copy is thrown away: the
rounds that it held beyond them cost nothing to play again.
"""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

import duckdb

from evstore.errors import BadInput
from evstore.store import views
from evstore.store.attach import attach, check_tables, connect, lock_down
from evstore.store.files import beside, sync, write_ahead_log
from evstore.store.header import check_header
from evstore.store.reader import show_tables
from evstore.store.schema import create_tables, migrate

# Small row groups, because each publication rewrites those that are not full.
_OPTIONS = "row_group_size 32768, recovery_mode no_wal_writes"
_NEW_OPTIONS = f"{_OPTIONS}, storage_version 'v1.4.0'"

_MEMORY_LIMIT = "400MB"
_FREE_SHARE, _SMALL_BYTES = 0.08, 14 * 2**20


class WorkingCopy:
    def __init__(self, store: Path, warn: Callable[[str], None]) -> None:
        self._store, self._warn = store, warn
        self._path, self._next = beside(store, "working"), beside(store, "next")
        self._connection: duckdb.DuckDBPyConnection | None = None
        self.discard()
        self._published = self._stamp()
        try:
            self._copy_or_create()
        except BaseException:
            self.discard()
            raise

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        """It has the copy attached as `store`, and shows its tables under their own names."""
        if self._connection is None:
            self._connection = connect(_MEMORY_LIMIT)
            attach(self._connection, self._path, "store", self._options, self._store)
            lock_down(self._connection)
            show_tables(self._connection, {"store": {}}, {"store": {}})
        return self._connection

    def write_views(self, *names: str) -> None:
        measures = views.measure_names(self.connection)
        with self.connection.cursor() as inside:
            inside.execute("use store; begin")
            for name in names:
                views.store_view(inside, views.view(name, measures))
            inside.execute("commit")

    def publish(self, last: bool) -> None:
        self.connection.execute("checkpoint store")
        pack = last and self._options == _NEW_OPTIONS and self._worth_packing()
        self._disconnect()
        source = self._packed() if pack else self._path if last else shutil.copyfile(self._path, self._next)
        sync(source)
        if self._store.exists():
            shutil.copymode(self._store, source)
        self._set_aside_edits()
        source.replace(self._store)
        self._published = self._stamp()

    def discard(self) -> None:
        with suppress(duckdb.Error):
            self._disconnect()
        for path in (self._path, write_ahead_log(self._path), self._next):
            path.unlink(missing_ok=True)

    def _copy_or_create(self) -> None:
        if self._store.is_dir():
            raise BadInput(f"{self._store} is a folder. Give --db the name of a file.")
        if self._store.exists() and self._store.stat().st_size:
            check_header(self._store)
            self._options = _OPTIONS
            shutil.copyfile(self._store, self._path)
            if write_ahead_log(self._store).exists():
                shutil.copyfile(write_ahead_log(self._store), write_ahead_log(self._path))
            if lacking := check_tables(self.connection, {"store": self._store})["store"]:
                with self.connection.cursor() as inside:
                    inside.execute("use store")
                    migrate(inside, lacking)
            self.write_views(*views.NAMES)
        else:
            self._options = _NEW_OPTIONS
            with self.connection.cursor() as inside:
                inside.execute("use store")
                create_tables(inside)
            self.write_views(*views.NAMES)

    def _worth_packing(self) -> bool:
        (free_share,) = self.connection.execute(views.sql_file("queries/free_share")).fetchall()[0]
        return bool(free_share > _FREE_SHARE) and self._path.stat().st_size < _SMALL_BYTES

    def _packed(self) -> Path:
        """Without the blocks that publications freed. They are few, so only a small store needs this."""
        self._next.unlink(missing_ok=True)
        with connect(_MEMORY_LIMIT) as connection:
            attach(connection, self._path, "store", "read_only", self._store)
            attach(connection, self._next, "packed", _NEW_OPTIONS, self._store)
            connection.execute("copy from database store to packed; checkpoint packed")
        return self._next

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    def _stamp(self) -> tuple[int, ...] | None:
        with suppress(FileNotFoundError):
            status = self._store.stat()
            return status.st_ino, status.st_size, status.st_mtime_ns
        return None

    def _set_aside_edits(self) -> None:
        """Keep what someone wrote to the published file meanwhile. Its `.wal` would corrupt the new one."""
        pending = write_ahead_log(self._store)
        if self._stamp() in (self._published, None) and not pending.exists():
            return
        names = (self._store.with_stem(f"{self._store.stem}.edited-{number}") for number in count(1))
        aside = next(name for name in names if not os.path.lexists(name))
        if self._store.exists():
            shutil.copyfile(self._store, aside)
        if pending.exists():
            pending.replace(write_ahead_log(aside))
        self._warn(f"Something else wrote to {self._store}. Its version is kept as {aside}.")
