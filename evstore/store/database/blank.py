"""A store with no run in it. Making its tables and views is slow, so one is kept in the user's cache."""

import os
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import duckdb

from evstore.store.database.attach import attach, connect
from evstore.store.database.upkeep import Upkeep, definitions
from evstore.store.header import with_identity
from evstore.store.schema import create_tables

# Small blocks, because each table that has a row may take one.
_OPTIONS = "storage_version 'v1.4.0', block_size 65536, recovery_mode no_wal_writes"


def blank_store(identity: str) -> bytes:
    return with_identity(_cached(), identity)


def is_blank(file: Path, identity: str) -> bool:
    """Whether the file is just as it was made. It then needs no checks, and has no run to look up."""
    with suppress(OSError):
        return file.stat().st_size == len(_cached()) and file.read_bytes() == blank_store(identity)
    return False


@cache
def _cached() -> bytes:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 - it never raises
    path = Path(home, "evstore", f"blank-{duckdb.__version__}-{definitions()}")
    with suppress(OSError, zlib.error):
        return zlib.decompress(path.read_bytes())
    data = _made()
    with suppress(OSError):
        if path.is_absolute():
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            unfinished = path.with_name(uuid4().hex)
            unfinished.write_bytes(zlib.compress(data))
            unfinished.replace(path)
    return data


def _made() -> bytes:
    with TemporaryDirectory() as folder:
        file = Path(folder, "blank.duckdb")
        with connect() as connection:
            attach(connection, file, "store", _OPTIONS, file)
            connection.execute("use store; begin")
            create_tables(connection)
            Upkeep().bring_up_to_date(connection, live=[], new_measures=True)
            connection.execute("commit; checkpoint")
        return file.read_bytes()
