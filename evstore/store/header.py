"""Telling a store by its first bytes, without loading DuckDB."""

import struct
from functools import reduce
from operator import xor
from pathlib import Path

from evstore.errors import BadInput, Damaged

_HEADERS_BYTES = 3 * 4096
_MAGIC = slice(8, 12), b"DUCK"
_CHECKED, _IDENTITY = slice(8, 4096), slice(124, 140)


def check_header(path: Path) -> str:
    """The store's identity: the random number that DuckDB gives a file, which its copies share."""
    try:
        with path.open("rb") as file:
            header = file.read(_HEADERS_BYTES)
    except FileNotFoundError:
        raise BadInput(f"There is no store at {path}. `evstore run`, `init` or `import` makes one.") from None
    except OSError as error:
        raise BadInput(f"Cannot read the store {path}: {error.strerror}.") from None
    if header[_MAGIC[0]] != _MAGIC[1]:
        raise BadInput(f"{path} is not an evstore store: it is not a DuckDB file.")
    if len(header) < _HEADERS_BYTES:
        raise cut_off(path)
    return header[_IDENTITY].hex()


def identity_of(path: Path) -> str | None:
    """None if there is no store there."""
    try:
        return check_header(path) if path.is_file() else None
    except (BadInput, Damaged):
        return None


def with_identity(store: bytes, identity: str) -> bytes:
    """The same file under another identity. The header is that of DuckDB's storage version 1.4."""
    data = bytearray(store[: _CHECKED.stop])
    data[_IDENTITY] = bytes.fromhex(identity)
    words = (word * 0xBF58476D1CE4E5B9 % 2**64 for (word,) in struct.iter_unpack("<Q", data[_CHECKED]))
    data[:8] = reduce(xor, words, 5381).to_bytes(8, "little")
    return bytes(data) + store[_CHECKED.stop :]


def is_store(path: Path) -> bool:
    """Whether it is a DuckDB file, whatever it is called."""
    try:
        if path.is_file():
            check_header(path)
            return True
    except Damaged:
        return True
    except BadInput:
        pass
    return False


def check_not_store(destination: Path) -> None:
    if is_store(destination):
        raise BadInput(f"{destination} is a store, and this would replace it. Choose another name.")


def cut_off(path: Path | str) -> Damaged:
    return Damaged(f"{path} is cut off: its end is missing. Copy it again from where it came from.")
