"""Telling a store by its first bytes, without loading DuckDB."""

from pathlib import Path

from evstore.errors import BadInput, Damaged

_HEADERS_BYTES = 3 * 4096
_MAGIC = slice(8, 12), b"DUCK"


def check_header(path: Path) -> None:
    try:
        with path.open("rb") as file:
            header = file.read(_HEADERS_BYTES)
    except FileNotFoundError:
        raise BadInput(f"There is no store at {path}. `evstore run` makes one.") from None
    except OSError as error:
        raise BadInput(f"Cannot read the store {path}: {error.strerror}.") from None
    if header[_MAGIC[0]] != _MAGIC[1]:
        raise BadInput(f"{path} is not an evstore store: it is not a DuckDB file.")
    if len(header) < _HEADERS_BYTES:
        raise cut_off(path)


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
