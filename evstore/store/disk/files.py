"""Finding the folder that stands beside a store while it is written, and after a crash.

It is called `.NAME.evstore-IDENTITY`, and belongs to the store with that identity, whatever its name is now.
"""

import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from evstore.store.header import identity_of

WRITER_LOCK, BATCHES, DRIVEN = "writer.lock", "batches", "driven"
_FOLDER = re.compile(r"\.(.+)\.evstore-([0-9a-f]{32})", re.DOTALL)
_NOTE = "user.evstore.folder"

Listing = Callable[[Path], list[str]]


def beside(store: Path, role: str) -> Path:
    return store.with_name(f".{store.name}.evstore-{role}")


def hidden_names(parent: Path) -> list[str]:
    """The names of evstore's own files in a folder."""
    with suppress(OSError):
        return sorted(name for name in os.listdir(parent) if ".evstore-" in name)  # noqa: PTH208 - quicker
    return []


def side_folder(store: Path, identity: str, listing: Listing = hidden_names) -> Path:
    """The store's folder, which need not exist. A copy has its original's identity, but not its folder."""
    own = beside(store, identity)
    if own.is_dir():
        return own
    noted = noted_folder(store)
    for parent in dict.fromkeys([store.parent, (noted or store).parent, Path()]):
        for name in listing(parent):
            match = _FOLDER.fullmatch(name)
            if match and match[2] == identity and identity_of(parent / match[1]) != identity:
                return (parent / name).absolute()
    return own


def noted_folder(store: Path) -> Path | None:
    """Where the store's folder was when it was last written. The note moves with the file."""
    if sys.platform == "linux":
        with suppress(OSError):
            return Path(os.fsdecode(os.getxattr(store, _NOTE)))
    return None


def note_folder(store: Path, folder: Path) -> None:
    if sys.platform == "linux":
        with suppress(OSError):
            os.setxattr(store, _NOTE, os.fsencode(folder))


def in_folder(folder: Path, prefix: str = "") -> list[Path]:
    with suppress(OSError):
        return sorted(path for path in folder.iterdir() if path.name.startswith(prefix))
    return []


def spools(store: Path, role: str) -> list[Path]:
    """The files of `answers` or `records` that were saved, and may not be in the store yet."""
    identity = identity_of(store)
    own = in_folder(side_folder(store, identity), f"{role}-") if identity else []
    return own + of_format_1(store, role)


def of_format_1(store: Path, role: str, listing: Listing = hidden_names) -> list[Path]:
    """Those of them that evstore 0.1 and 0.2 kept beside the store itself."""
    prefix = beside(store, f"{role}-").name
    return [store.with_name(name) for name in listing(store.parent) if name.startswith(prefix)]


def other_folders(store: Path, identity: str) -> list[Path]:
    """Those that wait under this store's name for another store."""
    matches = filter(None, map(_FOLDER.fullmatch, hidden_names(store.parent)))
    return [store.with_name(match[0]) for match in matches if match[1] == store.name and match[2] != identity]


def read_if_there(path: Path) -> bytes:
    """Nothing if it is gone, as a writer may delete it at any time."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return path.read_bytes()
    return b""


def write_ahead_log(store: Path) -> Path:
    return store.with_name(store.name + ".wal")


def free_name(store: Path, word: str) -> Path:
    """Such as `run.edited-1.duckdb`."""
    names = (store.with_name(f"{store.stem}.{word}-{number}{store.suffix}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def stamp(file: Path) -> tuple[int, ...] | None:
    """It differs once the file has changed."""
    with suppress(OSError):
        status = file.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
