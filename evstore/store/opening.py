"""From what users type to a reader: paths, globs, and a run as it stood at a round."""

import glob
import os
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from evstore.errors import BadInput
from evstore.store.disk import files
from evstore.store.disk.locks import Lock
from evstore.store.header import identity_of
from evstore.store.reader import Reader
from evstore.store.recorded.segments import spools_in

Where = str | os.PathLike[str]


def expand_paths(given: Where | Iterable[Where]) -> list[Path]:
    """A path, a glob or several of them."""
    given = [given] if isinstance(given, str | os.PathLike) else given
    paths: list[Path] = []
    for path in (Path(where).expanduser() for where in given):
        if path.exists() or not glob.has_magic(str(path)):
            paths.append(path)
        elif matches := glob.glob(str(path), recursive=True):  # noqa: PTH207 - the pattern may be absolute
            paths += sorted(map(Path, matches))
        else:
            raise BadInput(f"No file matches {path}.")
    if not paths:
        raise BadInput("Name at least one file.")
    return paths


def open_reader(
    given: Where | Iterable[Where],
    warn: Callable[[str], None],
    run: str | None = None,
    at: int | None = None,
    memory_limit: str | None = None,
    live: bool = True,
) -> Reader:
    """All runs; or with `run` or `at` one alone, as it stood before round `at`.

    With `live`, it has what open recorders have yet to publish, under seals that may not be the final ones.
    """
    reader = Reader(expand_paths(given), memory_limit, warn, live)
    try:
        if run is not None or at is not None:
            reader.narrow(run, at)
    except BaseException:
        reader.close()
        raise
    return reader


def stamp(given: Where | Iterable[Where]) -> object:
    """A value that changes whenever a new reader would see something else. It opens no database."""
    listing = cache(files.hidden_names)
    found: list[object] = []
    for store in (path.resolve() for path in expand_paths(given)):
        found.append((store, files.stamp(store)))
        if identity := identity_of(store):
            folder = files.side_folder(store, identity, listing)
            found.append([files.stamp(path) for path in files.in_folder(folder)])
            found.append((spools_in(folder), Lock(folder / files.WRITER_LOCK).is_held()))
    return found
