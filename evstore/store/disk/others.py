"""Keeping what people write to a store with plain DuckDB, while evstore replaces its file."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evstore.store.disk import files
from evstore.store.disk.access import is_open_for_writing
from evstore.store.disk.site import Site

_SUPERSEDED = "superseded-"


def superseded(site: Site) -> list[Path]:
    """Earlier files of the store that a connection had open for writing when they were replaced."""
    return files.in_folder(site.folder, _SUPERSEDED)


def has_own_log(site: Site) -> bool:
    """Whether there is a write-ahead log, and it is not that of a connection to an earlier file."""
    return files.write_ahead_log(site.path).exists() and not superseded(site)


def settle(site: Site) -> None:
    """Of the earlier files that are no longer open, keep those that were written to, and delete the rest."""
    log = files.write_ahead_log(site.path)
    for earlier in superseded(site):
        if not is_open_for_writing(earlier):
            if earlier.name == _name(earlier) and not log.exists():
                earlier.unlink()
            else:
                _set_aside(site, earlier, with_log=True)


@contextmanager
def keeping_their_work(site: Site, copied: object) -> Iterator[None]:
    """Around the replacement of the store by a copy that was taken when it had the stamp `copied`."""
    store, log = site.path, files.write_ahead_log(site.path)
    had_log = has_own_log(site)
    if is_open_for_writing(store):
        with suppress(OSError):
            os.link(store, site.folder / _name(store))
        site.warn(
            f"Another DuckDB connection has {site.shown} open for writing, and goes on seeing it as it was."
            " Connect again, with read_only=True, to see the new events."
        )
    elif files.stamp(store) != copied:
        _set_aside(site, shutil.copy(store, site.folder / "edited"), had_log)
    yield
    if had_log:
        # The copy has what was in it, and it does not fit the new file.
        log.unlink(missing_ok=True)


def take_on_ownership(copy: Path, store: Path) -> None:
    """Give the copy the store's mode and, where that is allowed, its group."""
    with suppress(OSError, AttributeError):
        os.chown(copy, -1, store.stat().st_gid)
    with suppress(PermissionError):
        shutil.copymode(store, copy)


def _name(file: Path) -> str:
    return f"{_SUPERSEDED}{file.stat().st_mtime_ns}"


def _set_aside(site: Site, file: Path | str, with_log: bool) -> None:
    aside, log = files.free_name(site.path, "edited"), files.write_ahead_log(site.path)
    shutil.move(file, aside)
    if with_log and log.exists():
        log.replace(files.write_ahead_log(aside))
    site.warn(f"Something else wrote to {site.shown}. Its version is kept as {aside}.")
