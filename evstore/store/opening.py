"""From what users type to a reader: paths, globs, and a run as it stood at a round."""

import glob
import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from evstore.errors import BadInput, StoreBusy
from evstore.events.spec import UNDRIVEN
from evstore.store.files import is_being_written, spools, write_ahead_log
from evstore.store.reader import Cut, Reader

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
    paths = expand_paths(given)
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        files = {path: _with_spools(path, Path(scratch, str(n)), warn, live) for n, path in enumerate(paths)}
        try:
            reader = Reader(paths, memory_limit, files=files)
        except StoreBusy:
            # A plain `duckdb run.duckdb` left open locks others out of the file, but not out of a copy.
            files = {path: _copied(Path(scratch, f"copy-{n}"), files[path]) for n, path in enumerate(paths)}
            reader = Reader(paths, memory_limit, files=files)
        if run is None and at is None:
            return reader
        with reader:
            run = reader.run_named(run)
            cut = Cut(run, round=at)
            if at is not None and reader.spec(run).kind not in UNDRIVEN:
                cut = Cut(run, reader.round_start(run, at))
            return Reader(paths, memory_limit, cut, files)


def _with_spools(path: Path, folder: Path, warn: Callable[[str], None], live: bool) -> Path:
    """The store or, if events are waiting beside it, a copy that has them too."""
    store = path.resolve()
    if not spools(store) or is_being_written(store):
        return path
    from evstore.store.recorded.spool import is_live, segments, stems
    from evstore.store.writer import Writer

    orphaned, growing = spools(store, "answers"), []
    for stem in stems(store):
        if not is_live(stem):
            orphaned += segments(stem)
        elif live:
            growing += segments(stem)
    if not orphaned and not growing:
        return path
    copy = _copied(folder, store, *orphaned, *growing)
    with Writer(copy, lambda _: None):
        if orphaned:
            warn(
                f"Newer events are waiting beside {path}, and are shown too."
                f" `evstore resume {path}` adds them."
            )
    return copy if copy.exists() else path


def _copied(folder: Path, store: Path, *spooled: Path) -> Path:
    folder.mkdir()
    # The store comes last: a spool that is gone by then has been published in it.
    for file in (*spooled, write_ahead_log(store), store):
        with suppress(FileNotFoundError):
            shutil.copyfile(file, folder / file.name)
    return folder / store.name
