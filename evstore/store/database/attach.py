"""Opening a store that may be a stranger's: only its plain tables are ever read."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import duckdb

from evstore.errors import BadInput, Damaged, StoreBusy
from evstore.events.base import table_name
from evstore.store.header import cut_off
from evstore.store.schema import FORMAT, TABLES, Lacking, literal, missing
from evstore.store.views import sql_file

if sys.platform != "win32":
    import resource

_ENDINGS = ("", ".wal", ".wal.checkpoint", ".wal.recovery")
_PLAIN_COLUMN = re.compile(r'("?)(\w+)\1 ([A-Z]+(?:\[\])?)(?: USING COMPRESSION \w+)?')
_NO_DAMAGE = {
    "version number|newer version": "has a newer DuckDB format. Upgrade duckdb.",
    "lock on file.*(temporarily|Permission)": "is locked by another program. Try again when that has ended.",
    "lock on file|locks are not supported": (
        "is on a file system without locks, which DuckDB needs. Mount it with `flock` or `localflock`"
        " (Lustre) or `local_lock=all` (NFS), or keep the store on another disk."
    ),
    "Too many open files": "cannot be opened, as too many files are open. Raise `ulimit -n`.",
    "No space left|quota|File too large": "needs more room than the disk has. Free some, or set TMPDIR.",
    "Permission denied|No such file|Read-only file system": "cannot be opened.",
}


def connect(memory_limit: str | None = None, spill: Path | None = None) -> duckdb.DuckDBPyConnection:
    """A new in-memory database. `duckdb.connect(path)` could hand back an old snapshot of the file.

    What does not fit in memory goes into the folder `spill`, if there is one.
    """
    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "temp_directory": str(spill or ""),
        **_within_address_limit(),
    }
    connection = duckdb.connect(config=config | ({"memory_limit": memory_limit} if memory_limit else {}))
    connection.execute("set python_enable_replacements = false")
    # In a notebook without ipywidgets there is no bar, and DuckDB refuses even to turn it off.
    with suppress(duckdb.InvalidInputException):
        connection.execute("set enable_progress_bar = false")
    return connection


def _within_address_limit() -> dict[str, str | int]:
    """DuckDB sizes itself by the machine, and each thread reserves addresses that `ulimit -v` counts."""
    if (
        sys.platform == "win32"
        or (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) == resource.RLIM_INFINITY
    ):
        return {}
    threads = max(1, min(os.cpu_count() or 1, limit // 2**31))
    return {"memory_limit": f"{limit // 3}B", "threads": threads, "async_threads": threads}


def confine(connection: duckdb.DuckDBPyConnection, stores: Iterable[Path], folder: Path) -> None:
    """From now on the connection can open these stores and what is in the folder, and no other file."""
    paths = ", ".join(literal(f"{store}{end}") for store in stores for end in _ENDINGS)
    connection.execute(
        f"set allowed_paths = [{paths}]; set allowed_directories = [{literal(str(folder))}];"
        " set enable_external_access = false"
    )


def attach(connection: duckdb.DuckDBPyConnection, file: Path, alias: str, options: str, shown: Path) -> None:
    """Attach `file`, which errors call `shown`."""
    with reading(shown):
        connection.execute(f"attach {literal(str(file.absolute()))} as {alias} (type duckdb, {options})")
        used = connection.execute(sql_file("queries/used_bytes"), [alias]).fetchall()[0][0]
    if file.stat().st_size < used:
        raise cut_off(shown)


def check_tables(connection: duckdb.DuckDBPyConnection, stores: dict[str, Path]) -> dict[str, Lacking]:
    """Refuse a store whose tables are not ours, or would run an expression when read or written.

    It returns what each lacks of today's format.
    """
    listed = connection.execute(sql_file("queries/plain_tables")).fetchall()
    taken = {(alias, table) for alias, table, text in listed if not _plain_columns(text)}
    found = {(alias, table): _plain_columns(text) or [] for alias, table, text in listed}
    if any((alias, table_name(kind)) not in found for alias in stores for kind in TABLES):
        taken |= view_names(connection)
    lacking: dict[str, Lacking] = {alias: {} for alias in stores}
    for alias, path in stores.items():
        if (
            found.get((alias, "evstore_format")) != [("version", "INTEGER")]
            or (alias, "evstore_format") in taken
        ):
            raise BadInput(f"{path} is a DuckDB file, but not an evstore store.")
        with reading(path):
            (version,) = connection.execute(f"select max(version) from {alias}.evstore_format").fetchall()[0]
        if version is not None and version > FORMAT:
            raise BadInput(
                f"{path} has the newer format {version}, and this evstore reads {FORMAT}. Upgrade evstore."
            )
        if version is None or version < 1:
            raise Damaged(f"{path} is damaged: it does not say which format it is.")
        for kind in TABLES:
            table = alias, table_name(kind)
            added = missing(kind, found.get(table, ()))
            if added is None or table in taken:
                raise Damaged(f"{path} is damaged: its table {table_name(kind)} is missing or was altered.")
            if added:
                lacking[alias][kind] = added
    return lacking


def view_names(connection: duckdb.DuckDBPyConnection) -> set[tuple[str, str]]:
    """Each view of the attached stores, with its store's alias."""
    return set(connection.execute(sql_file("queries/view_names")).fetchall())


@cache
def _plain_columns(definition: str | None) -> list[tuple[str, str]] | None:
    """Each column's name and type. None if the table has more: a default, a constraint or an expression."""
    table = re.fullmatch(r"CREATE TABLE \w+\((.*)\);", definition or "")
    columns = [_PLAIN_COLUMN.fullmatch(column) for column in table[1].split(", ")] if table else []
    return [(column[2], column[3]) for column in columns if column] if all(columns) else None


@contextmanager
def reading(path: Path | str) -> Iterator[None]:
    """Say what a DuckDB error means for this store. Damage often shows only when a column is scanned."""
    try:
        yield
    except (duckdb.OutOfMemoryException, duckdb.InterruptException):
        raise
    except duckdb.Error as error:
        said = str(error).splitlines()[0]
        if "Conflicting lock" in said or "file handle conflict" in said or "used by another process" in said:
            raise StoreBusy(
                f"{path} is open for writing in another DuckDB connection. Close that one, or open it"
                f" with read_only=True. ({said})"
            ) from None
        if "Could not read enough bytes" in said:
            raise cut_off(path) from None
        for signs, meaning in _NO_DAMAGE.items():
            if re.search(signs, said):
                raise BadInput(f"{path} {meaning} ({said})") from None
        raise Damaged(f"{path} is damaged: {said}") from None
