"""Reads the user's task folder: its watched files, and what a copy of it holds."""

import math
import os
import re
import shlex
import stat
from collections.abc import Collection, Container, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from evstore.errors import BadInput
from evstore.problems.code.git import Ignored
from evstore.problems.code.program import Files
from evstore.problems.code.watching import Watch

MAX_STORED_MB = 64
"""Of the watched files together, and of what one proposal changes."""
MAX_COPY_MB, MAX_COPY_FILES = 4096, 100_000
MAX_DATA_FILES, MAX_SHARED_MB = 200_000, 20_480
"""Of data, which is what git ignores or lies outside the source."""
OWN_DATA_MB = 1024
"""Past this much data, copies share the large files, and build output is left out."""
_SMALL_FILE_BYTES, _MOST_BUILT_FILES = 1 << 20, 50_000

NOT_COPIED = frozenset(
    {".git", ".hg", ".svn", ".evstore", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox"}
    | {"openevolve_output", "run.duckdb"}
)
_TIED_TO_ITS_PLACE = ("pyvenv.cfg", "conda-meta", "CMakeCache.txt", "CACHEDIR.TAG")
"""A folder with one of these holds its own path, so a copy of it would work on the user's files."""
_PACKAGES = "node_modules"
_BESIDE_A_STORE = re.compile(r"\.(.+)\.evstore-.*")
_BUILT = re.compile(
    r"(^|/)([._]?builds?([-_][^/]*)?|cmake-build[^/]*|target|out|objs?|bin|dist(-newstyle)?|node_modules|\.?venv"
    r"|\.gradle|\.ccache|\.?zig-(cache|out)|\.stack-work|[^/]*\.egg-info)/"
    r"|\.(o|obj|d|a|so|dylib|class|jar|gch|pch|mod|ptx|cubin|wasm|tsbuildinfo)$"
)

Found = Iterator[tuple[str, os.stat_result]]
Listed = list[tuple[str, os.stat_result]]


@dataclass
class Tree:
    """What a copy takes from the task folder, by path."""

    files: dict[str, os.stat_result] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)
    ignored: set[str] = field(default_factory=set)
    """Those of the files that git ignores."""
    links: dict[str, str] = field(default_factory=dict)
    """Where each link leads."""
    shared: dict[str, os.stat_result] = field(default_factory=dict)
    """Data that is too large for each copy to have its own."""

    def add(self, task: Path, found: Listed) -> None:
        for path, status in found:
            if stat.S_ISDIR(status.st_mode):
                self.folders.add(path)
            elif stat.S_ISLNK(status.st_mode):
                self.links[path] = str((task / path).readlink())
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
            {path: target for path, target in self.links.items() if not f"{path}/".startswith(gone)},
            {path: status for path, status in self.shared.items() if not f"{path}/".startswith(gone)},
        )


def looks_built(path: str, mode: int = 0) -> bool:
    """Whether a path is named as build output is, or is a program. A folder's path ends in a slash."""
    return bool(_BUILT.search(path)) or (stat.S_ISREG(mode) and bool(mode & stat.S_IXUSR))


def survey(task: Path, source: str, ignored: Ignored, linked: Collection[str]) -> Tree:
    """The whole task folder. Links are followed, so that only those to `linked` lead out of a copy."""
    beside = [] if source == "." else [name for name in _names(str(task)) if name != source.split("/")[0]]
    data = {*beside, *ignored.roots}
    if strays := sorted(set(linked) - within(linked, data)):
        raise BadInput(f"`link` names {strays[0]}, which is part of the source. Have git ignore it first.")
    tree = Tree(links={path: str(task / path) for path in linked})
    tree.add(task, _limited(task, "", data))
    parts = {
        root: _up_to(walk(task, root, {*data, *linked}), math.inf, MAX_DATA_FILES)
        for root in sorted(data - within(data, linked))
        if NOT_COPIED.isdisjoint(root.split("/")) and not _BESIDE_A_STORE.search(root)
    }
    own_bytes = shared_bytes = files = 0
    for root in sorted(parts, key=lambda root: (root in ignored.roots, _bytes(parts[root] or []))):
        found = parts[root]
        fits = found is not None and own_bytes + _bytes(found) <= OWN_DATA_MB * 2**20
        is_build = root in ignored.roots and looks_built(f"{root}/") and not root.endswith(_PACKAGES)
        if is_build and (not fits or len(found or ()) > _MOST_BUILT_FILES):
            continue  # it is made again
        if found is None or (files := files + len(found)) > MAX_DATA_FILES:
            raise _too_much(task, root, f"{MAX_DATA_FILES:,} files")
        large = {} if fits else {path: status for path, status in found if _is_large(status)}
        own = [(path, status) for path, status in found if path not in large]
        if (own_bytes := own_bytes + _bytes(own)) > MAX_COPY_MB * 2**20:
            raise _too_much(task, root, f"{MAX_COPY_MB:,} MB in small files")
        if (shared_bytes := shared_bytes + _bytes(large.items())) > MAX_SHARED_MB * 2**20:
            raise _too_much(task, root, f"{MAX_SHARED_MB:,} MB")
        tree.add(task, own)
        tree.shared |= large
        tree.ignored.update(path for path, _ in own if root in ignored.roots)
    return tree


def _too_much(task: Path, root: str, limit: str) -> BadInput:
    return BadInput(
        f"With {task / root} the task's data is over {limit}, too much to copy. Move it out of the task "
        f'folder. Or, if no command writes there, use it in place: put link = ["{root}"] in evstore.toml, '
        f"or give `evstore init` --link {shlex.quote(root)}."
    )


def within(paths: Iterable[str], roots: Iterable[str]) -> set[str]:
    """Those of the paths that are one of `roots`, or lie under one."""
    starts = tuple("" if root == "." else f"{root}/" for root in roots)
    return {path for path in paths if f"{path}/".startswith(starts)} if starts else set()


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
        status = os.stat(place, follow_symlinks=not _is_package_link(place, path))  # noqa: PTH116
        names = _names(place) if stat.S_ISDIR(status.st_mode) else None
    except OSError:  # a link to nowhere, a ring of links, or somebody else's folder
        return
    if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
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


def _is_package_link(place: str, path: str) -> bool:
    """Node finds a program's imports from where its link leads, so one that stays in the task is kept."""
    if f"{_PACKAGES}/" not in path or not (link := Path(place)).is_symlink():
        return False
    return not os.path.normpath(Path(path).parent / link.readlink()).startswith(("/", ".."))


def _names(folder: str) -> list[str]:
    names = set(os.listdir(folder)) - NOT_COPIED  # noqa: PTH208
    for found in filter(None, map(_BESIDE_A_STORE.fullmatch, tuple(names))):
        names -= {found[0], found[1]}
    return sorted(names)


def _start(source: str) -> str:
    return "" if source == "." else source


def _limited(task: Path, path: str, skip: Container[str]) -> Listed:
    found = _up_to(walk(task, path, skip), MAX_COPY_MB, MAX_COPY_FILES)
    if found is None:
        raise BadInput(
            f"{task / path} holds over {MAX_COPY_MB} MB or {MAX_COPY_FILES:,} files, too much to copy. "
            "Have git ignore its data and builds, or move them out of `source`."
        )
    return found


def _up_to(found: Found, most_mb: float, most_files: int) -> Listed | None:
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


def _bytes(found: Iterable[tuple[str, os.stat_result]]) -> int:
    return sum(status.st_size for _, status in found)
