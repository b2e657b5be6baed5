"""Reads the user's source, makes copies of it, and reads back what a proposer did to one."""

import os
import shutil
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from evstore.errors import BadInput
from evstore.problems.code.contents import write_file
from evstore.problems.code.program import Changes, Files, Program, Source, is_storable

MAX_STORED_MB = 64
"""Of the watched files together, and of what one proposal changes."""
MAX_COPY_MB = 4096
MAX_COPY_FILES = 100_000
MAX_PARCEL_MB = 256

_NOT_COPIED = {".git", ".hg", ".svn", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox"}

Stamp = tuple[int, int, int]
Parcel = dict[str, tuple[int, bytes]]
"""The mode and content of each file of a task folder."""


class TooLarge(Exception):
    """A proposer changed more than is stored."""


def listing(task: Path, source: str) -> dict[str, int]:
    """The size of each file that a copy holds. Links are followed, so that none leads out of a copy."""
    sizes = {}
    total = 0
    for path, status in _walk(task, "" if source == "." else source, frozenset(), follow=True):
        if source != "." or ".duckdb" not in path.partition("/")[0]:  # the run's own store may lie here
            sizes[path] = status.st_size
            total += status.st_size
        if total > MAX_COPY_MB * 2**20 or len(sizes) > MAX_COPY_FILES:
            raise BadInput(
                f"{task / source} holds over {MAX_COPY_MB} MB or {MAX_COPY_FILES:,} files, too much to copy. "
                "Move data and builds out of it."
            )
    return dict(sorted(sizes.items()))


def read_watched(task: Path, source: str, watch: Callable[[str], bool]) -> Files:
    sizes = {path: size for path, size in listing(task, source).items() if watch(path)}
    if sum(sizes.values()) > MAX_STORED_MB * 2**20:
        raise BadInput(f"The watched files of {task / source} are over {MAX_STORED_MB} MB. Narrow `watch`.")
    return {path: (task / path).read_bytes() for path in sizes}


def read_file(path: Path) -> bytes:
    if path.stat().st_size > MAX_STORED_MB * 2**20:
        raise BadInput(
            f"{path} is over {MAX_STORED_MB} MB, the limit for a program. Move its data out of it."
        )
    return path.read_bytes()


def pack(task: Path, source: str) -> Parcel:
    """The task folder for workers that share no disk. Dot-files outside the source (`.env`) stay at home."""
    sizes = {path: size for path, size in listing(task, ".").items() if is_storable(path)}
    sizes |= listing(task, source)
    if sum(sizes.values()) > MAX_PARCEL_MB * 2**20:
        raise BadInput(
            f"{task} holds over {MAX_PARCEL_MB} MB, too much to send to a cluster. "
            "Put its data on the workers, and out of the task folder."
        )
    return {path: ((task / path).stat().st_mode, (task / path).read_bytes()) for path in sizes}


def unpack(parcel: Parcel, folder: Path) -> None:
    for path, (mode, data) in parcel.items():
        write_file(folder / path, data)
        (folder / path).chmod(stat.S_IMODE(mode))


class Copier:
    """Watched files come from the run, and all others from the task folder."""

    def __init__(self, task: Path, root: str, source: Source) -> None:
        self._task = task
        self._source = source
        self._on_disk = listing(task, root)
        self._modes = {path: (task / path).stat().st_mode for path in self._on_disk}

    def make(self, program: Program, copy: Path) -> None:
        copy.mkdir()
        stored = self._source.files(program)
        for path, data in stored.items():
            write_file(copy / path, data)
        for path, mode in self._modes.items():
            if path not in stored:
                if path in program.changes or self._source.watch(path):
                    continue
                (copy / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self._task / path, copy / path)
            if mode & stat.S_IXUSR:
                (copy / path).chmod(0o755)

    def read_back(self, copy: Path, before: dict[str, Stamp]) -> tuple[Changes, Files]:
        """What changed in a copy since `stamps`, and the task's text of the unwatched among them."""
        after = stamps(copy)
        touched = [path for path, stamp in after.items() if before.get(path) != stamp]
        if sum(after[path][0] for path in touched) > MAX_STORED_MB * 2**20:
            raise TooLarge(f"the edit changes more than {MAX_STORED_MB} MB")
        changes: Changes = {path: None for path in before if path not in after}
        changes |= {path: (copy / path).read_bytes() for path in touched}
        unknown = (path for path in changes if path in self._on_disk and not self._source.watch(path))
        return changes, {path: (self._task / path).read_bytes() for path in unknown}


def stamps(copy: Path, *, backdate: bool = False) -> dict[str, Stamp]:
    """A mark of each file that could be stored. Backdated, it shows even an edit within one clock tick."""
    found = {}
    for path, status in _walk(copy, "", frozenset(), follow=False):
        if is_storable(path):
            if backdate:
                os.utime(copy / path, (status.st_atime, status.st_mtime - 60))
                status = (copy / path).stat()
            found[path] = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return found


def _walk(
    root: Path, path: str, above: frozenset[tuple[int, int]], *, follow: bool
) -> Iterator[tuple[str, os.stat_result]]:
    try:
        status = (root / path).stat(follow_symlinks=follow)
    except OSError:  # a link to nowhere, or a ring of links
        return
    if stat.S_ISREG(status.st_mode):
        yield path, status
    elif stat.S_ISDIR(status.st_mode) and (place := (status.st_dev, status.st_ino)) not in above:
        names = {child.name for child in (root / path).iterdir()}
        if "pyvenv.cfg" not in names:
            for name in sorted(names - _NOT_COPIED):
                yield from _walk(root, f"{path}/{name}" if path else name, above | {place}, follow=follow)
