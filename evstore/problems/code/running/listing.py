"""Reads the user's task folder: its watched files, and what a copy of it holds."""

import math
import os
import re
import stat
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from evstore.errors import BadInput
from evstore.problems.code.git import Ignored
from evstore.problems.code.program import Files
from evstore.problems.code.watching import Watch

MAX_STORED_MB = 64
"""Of the watched files together, and of what one proposal changes."""
MAX_COPY_MB, MAX_COPY_FILES = 4096, 100_000
MAX_DATA_MB, MAX_DATA_FILES = 1024, 50_000
"""Of what is git-ignored or lies outside the source. Past this, the largest files are linked."""
_SMALL_FILE_BYTES, _MOST_LINKS = 1 << 20, 2000

NOT_COPIED = frozenset(
    {".git", ".hg", ".svn", ".evstore", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox"}
    | {"openevolve_output", "run.duckdb"}
)
_TIED_TO_ITS_PLACE = ("pyvenv.cfg", "conda-meta", "CMakeCache.txt", "CACHEDIR.TAG")
"""A folder with one of these holds its own path, so a copy of it would work on the user's files."""
_BESIDE_A_STORE = re.compile(r"\.(.+)\.evstore-.*")
_BUILT = re.compile(
    r"(^|/)([._]?builds?([-_][^/]*)?|cmake-build[^/]*|target|out|objs?|bin|dist(-newstyle)?|node_modules|\.?venv"
    r"|\.gradle|\.ccache|\.?zig-(cache|out)|\.stack-work|[^/]*\.egg-info)/"
    r"|\.(o|obj|d|a|so|dylib|class|jar|gch|pch|mod|ptx|cubin|wasm|tsbuildinfo)$"
)

Found = Iterator[tuple[str, os.stat_result]]


@dataclass
class Tree:
    """What a copy takes from the task folder, by path."""

    files: dict[str, os.stat_result] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)
    ignored: set[str] = field(default_factory=set)
    """Those of the files that git ignores."""
    links: list[str] = field(default_factory=list)
    """Data that is too large to copy."""

    def add(self, found: list[tuple[str, os.stat_result]]) -> None:
        for path, status in found:
            if stat.S_ISDIR(status.st_mode):
                self.folders.add(path)
            else:
                self.files[path] = status

    def without(self, roots: Iterable[str]) -> "Tree":
        """Less these files and folders."""
        gone = tuple(f"{root}/" for root in roots)
        if not gone:
            return self
        return Tree(
            {path: status for path, status in self.files.items() if not f"{path}/".startswith(gone)},
            {path for path in self.folders if not f"{path}/".startswith(gone)},
            self.ignored,
            [path for path in self.links if not f"{path}/".startswith(gone)],
        )


def looks_built(path: str, mode: int = 0) -> bool:
    """Whether a path is named as build output is, or is a program. A folder's path ends in a slash."""
    return bool(_BUILT.search(path)) or (stat.S_ISREG(mode) and bool(mode & stat.S_IXUSR))


def survey(task: Path, source: str, ignored: Ignored) -> Tree:
    """The whole task folder. Links are followed, so that none leads out of a copy."""
    tree = Tree()
    beside = [] if source == "." else [name for name in _names(str(task)) if name != source.split("/")[0]]
    optional = {*beside, *ignored.roots}
    tree.add(_limited(task, "", optional))
    parts = {
        root: _up_to(walk(task, root, optional), math.inf, MAX_DATA_FILES)
        for root in sorted(optional)
        if NOT_COPIED.isdisjoint(root.split("/")) and not _BESIDE_A_STORE.search(root)
    }
    bytes_left, files_left = MAX_DATA_MB * 2**20, MAX_DATA_FILES
    for root in sorted(parts, key=lambda root: (root in ignored.roots, _bytes(parts[root] or []))):
        found, large = parts[root], []
        if found is not None and _bytes(found) > bytes_left:
            large = [path for path, status in found if _is_large(status)]
            found = [(path, status) for path, status in found if not _is_large(status)]
        fits = found is not None and _bytes(found) <= bytes_left and len(found) <= files_left
        if root in ignored.roots and looks_built(f"{root}/") and (large or not fits):
            tree.links += [root] * root.endswith("node_modules")  # any other build is made again
        elif found is not None and fits and len(large) <= _MOST_LINKS:
            bytes_left, files_left = bytes_left - _bytes(found), files_left - len(found)
            tree.add(found)
            tree.ignored.update(path for path, _ in found if root in ignored.roots)
            tree.links += large
        else:
            tree.links.append(root)
    # An ignored part of a linked folder would be written through the link.
    folders = [link for link in tree.links if link in parts]
    outermost = [link for link in tree.links if not link.startswith(tuple(f"{other}/" for other in folders))]
    return replace(tree.without(folders), links=outermost)


def source_files(task: Path, watch: Watch) -> dict[str, int]:
    """The size of each file of the source that git does not ignore."""
    found = _limited(task, _start(watch.source), Ignored(task, watch.source, watch.named).roots)
    return {path: status.st_size for path, status in sorted(found) if stat.S_ISREG(status.st_mode)}


def read_watched(task: Path, sizes: dict[str, int], watch: Watch) -> Files:
    """Those of `source_files` that are watched."""
    sizes = {path: size for path, size in sizes.items() if watch(path)}
    if sum(sizes.values()) > MAX_STORED_MB * 2**20:
        raise BadInput(
            f"The watched files of {task / watch.source} are over {MAX_STORED_MB} MB. Narrow `watch`."
        )
    return {path: read_bytes(f"{task}/{path}") for path in sizes}


def read_file(path: Path) -> bytes:
    if path.stat().st_size > MAX_STORED_MB * 2**20:
        raise BadInput(
            f"{path} is over {MAX_STORED_MB} MB, the limit for a program. Move its data out of it."
        )
    return path.read_bytes()


def read_bytes(path: str) -> bytes:
    """In a large repository, making a `Path` of each file takes longer than reading it."""
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return file.read()


def walk(root: Path, path: str, skip: Container[str] = (), above: frozenset[object] = frozenset()) -> Found:
    """`path` and each file and folder under it, but for `skip`, stores, caches and virtual environments."""
    place = f"{root}/{path}"
    try:
        status = os.stat(place)  # noqa: PTH116
        names = _names(place) if stat.S_ISDIR(status.st_mode) else None
    except OSError:  # a link to nowhere, a ring of links, or somebody else's folder
        return
    if stat.S_ISREG(status.st_mode):
        yield path, status
    elif names is not None and (folder := (status.st_dev, status.st_ino)) not in above:
        if path:
            if any(name in names for name in _TIED_TO_ITS_PLACE):
                return
            yield path, status
        above |= {folder}
        for child in (f"{path}/{name}" if path else name for name in names):
            if child not in skip:
                yield from walk(root, child, skip, above)


def _names(folder: str) -> list[str]:
    names = set(os.listdir(folder)) - NOT_COPIED  # noqa: PTH208
    for found in filter(None, map(_BESIDE_A_STORE.fullmatch, tuple(names))):
        names -= {found[0], found[1]}
    return sorted(names)


def _start(source: str) -> str:
    return "" if source == "." else source


def _limited(task: Path, path: str, skip: Container[str]) -> list[tuple[str, os.stat_result]]:
    found = _up_to(walk(task, path, skip), MAX_COPY_MB, MAX_COPY_FILES)
    if found is None:
        raise BadInput(
            f"{task / path} holds over {MAX_COPY_MB} MB or {MAX_COPY_FILES:,} files, too much to copy. "
            "Have git ignore its data and builds, or move them out of `source`."
        )
    return found


def _up_to(found: Found, most_mb: float, most_files: int) -> list[tuple[str, os.stat_result]] | None:
    """None as soon as there is more."""
    taken, total = [], 0
    for path, status in found:
        taken.append((path, status))
        total += status.st_size
        if total > most_mb * 2**20 or len(taken) > most_files:
            return None
    return taken


def _is_large(status: os.stat_result) -> bool:
    return stat.S_ISREG(status.st_mode) and status.st_size > _SMALL_FILE_BYTES


def _bytes(found: list[tuple[str, os.stat_result]]) -> int:
    return sum(status.st_size for _, status in found)
