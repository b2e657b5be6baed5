"""Writing a store anew without some of its runs, so that none of their bytes are left in it."""

import shutil
from collections.abc import Collection
from pathlib import Path

import duckdb

from evstore.events.base import table_name
from evstore.store import views
from evstore.store.appender import Rows, size_of
from evstore.store.database.attach import attach, confine, connect, view_names
from evstore.store.database.blank import blank_store
from evstore.store.disk import files
from evstore.store.disk.site import Site
from evstore.store.log import Log
from evstore.store.publishing.copying import rows_of
from evstore.store.publishing.working import FLUSH_BYTES, WORKING, WRITING, WorkingFile
from evstore.store.schema import TABLES


def rewrite(site: Site, file: WorkingFile, source: Log, kept: Collection[str]) -> None:
    """Make the private copy a store of these runs and the user's own tables, under the same identity."""
    file.replace_with(blank_store(site.identity))
    # First, so that the copy which that takes is gone before the new store has grown.
    _carry_over(site, file.path)
    gathered: Rows = []
    gathered_bytes = 0
    try:
        for rows in rows_of(source, {run: run for run in kept}):
            gathered += rows
            if (gathered_bytes := gathered_bytes + size_of(rows)) > FLUSH_BYTES:
                file.write(gathered, (), in_place=False)
                gathered, gathered_bytes = [], 0
    except duckdb.OutOfMemoryException as error:
        # Not a fault of the disk, as a writer takes DuckDB's errors to be.
        raise MemoryError from error
    file.write(gathered, (), in_place=False)


def _carry_over(site: Site, new: Path) -> None:
    """Whatever is left of a copy of the store, once ours is dropped, is the user's."""
    old = site.folder / f"{WORKING}-theirs"
    site.open(old.name, "wb").close()
    shutil.copyfile(site.path, old)
    if files.write_ahead_log(site.path).exists():
        shutil.copyfile(files.write_ahead_log(site.path), files.write_ahead_log(old))
    drops = [f"drop table if exists old.main.{name}" for name in ("evstore_format", *map(table_name, TABLES))]
    with connect(spill=site.folder / f"{WORKING}-spill") as connection:
        confine(connection, [], site.folder)
        attach(connection, old, "old", WRITING, site.shown)
        attach(connection, new, "new", WRITING, site.shown)
        held = {name for alias, name in view_names(connection) if alias == "old"}
        drops += [f"drop view old.main.{name}" for name in held & {"evstore_live", *views.NAMES}]
        connection.execute(";".join(drops))
        connection.execute("set max_vacuum_tasks = 0; copy from database old to new; checkpoint new")
    old.unlink()
