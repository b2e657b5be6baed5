"""Opening a store that may be a stranger's: only its plain tables are ever read."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import duckdb

from evstore.errors import BadInput, Damaged, StoreBusy
from evstore.events.base import table_name
from evstore.store.header import cut_off
from evstore.store.schema import FORMAT, TABLES, Lacking, literal, missing
from evstore.store.views import sql_file


def connect(memory_limit: str | None = None) -> duckdb.DuckDBPyConnection:
    """A new in-memory database. `duckdb.connect(path)` could hand back an old snapshot of the file."""
    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "temp_directory": str(Path(tempfile.gettempdir(), f"evstore-spill-{uuid4().hex}")),
    }
    connection = duckdb.connect(config=config | ({"memory_limit": memory_limit} if memory_limit else {}))
    connection.execute("set python_enable_replacements = false")
    # In a notebook without ipywidgets there is no bar, and DuckDB refuses even to turn it off.
    with suppress(duckdb.InvalidInputException):
        connection.execute("set enable_progress_bar = false")
    return connection


def lock_down(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute("set enable_external_access = false; set lock_configuration = true")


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
    found = {
        (alias, table): [tuple(column) for column in described]
        for alias, table, described in connection.execute(sql_file("queries/plain_tables")).fetchall()
    }
    taken = set(connection.execute(sql_file("queries/table_names")).fetchall())
    lacking: dict[str, Lacking] = {alias: {} for alias in stores}
    for alias, path in stores.items():
        if found.get((alias, "evstore_format")) != [("version", "INTEGER")]:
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
            if added is None or (table in taken and table not in found):
                raise Damaged(f"{path} is damaged: its table {table_name(kind)} is missing or was altered.")
            if added:
                lacking[alias][kind] = added
    return lacking


@contextmanager
def reading(path: Path | str) -> Iterator[None]:
    """Say what a DuckDB error means for this store. Damage often shows only when a column is scanned."""
    try:
        yield
    except (duckdb.OutOfMemoryException, duckdb.InterruptException):
        raise
    except duckdb.Error as error:
        said = str(error).splitlines()[0]
        if "lock on file" in said or "file handle conflict" in said:
            raise StoreBusy(
                f"{path} is open for writing in another DuckDB connection. Close that one, or open it"
                f" with read_only=True. ({said})"
            ) from None
        if "version number" in said or "newer version" in said:
            raise BadInput(f"{path} has a newer DuckDB format. Upgrade duckdb. ({said})") from None
        if "Could not read enough bytes" in said:
            raise cut_off(path) from None
        raise Damaged(f"{path} is damaged: {said}") from None
