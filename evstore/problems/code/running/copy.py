"""One copy of a task folder. It is used again and again, and only what differs is written."""

# Paths are texts here: in a large repository, pathlib would take most of the time.
# ruff: noqa: PTH101, PTH103, PTH108, PTH116, PTH123, PTH211

import os
import shutil
import stat
import time
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path

from evstore.problems.code.git import Ignored
from evstore.problems.code.program import Files
from evstore.problems.code.running.listing import NOT_COPIED, Tree, looks_built

Stamp = tuple[int, int, int]
Held = dict[str, tuple[bytes | Stamp, Stamp]]
"""For each file that was put into a copy: its bytes or the stamp of the task's file, then its own stamp."""

_SECOND_NS = 10**9
_PACKAGES = ("node_modules", ".venv", "venv")


def stamp(status: os.stat_result) -> Stamp:
    """Changes whenever the file does."""
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Copy:
    """`folder` holds a program's files, and those of `tree` for the rest. `held` is what it holds already."""

    def __init__(self, folder: Path, task: Path, tree: Tree, ignored: Ignored, held: Held | None = None):
        self.folder, self._task, self._tree, self._ignored = folder, task, tree, ignored
        self.held = held or {}
        self._born_ns = time.time_ns() - _SECOND_NS
        self.program: object = None
        """What it was last made to hold, for choosing among copies."""

    def reset(
        self, stored: Files, taken: dict[str, Stamp], *, fresh: bool, spare: Container[str] = ()
    ) -> None:
        """Hold `stored`, the task's files `taken` and, unless `fresh`, the git-ignored output of builds."""
        self.folder.mkdir(parents=True, exist_ok=True)
        wanted: dict[str, bytes | Stamp] = {**taken, **stored}
        found = dict(self.entries(spare))
        spoilt = {
            path for path, (_, own) in self.held.items() if path not in found or stamp(found[path]) != own
        }
        new = {path for path, origin in wanted.items() if self.held.get(path, (None,))[0] != origin}
        if any(looks_built(path, self._tree.files[path].st_mode) for path in new - stored.keys()):
            fresh, new = True, new | stored.keys()  # the user's own build may be of any version
        built = set() if fresh else self._built(found, spoilt, stored)
        # Output that was built from a file that is gone, or that an evaluation had changed, is stale.
        if self.held.keys() - wanted.keys() or spoilt - built - stored.keys():
            built = set()
        self.held = {path: pair for path, pair in self.held.items() if path in wanted}
        self._remove_strays(found, built)
        for path in self._tree.folders - found.keys():
            os.makedirs(f"{self.folder}/{path}", exist_ok=True)
        moment_ns = _after([found[path] for path in built])
        for path in new | (spoilt & wanted.keys()) - built:
            dated = path in stored or (path in new and bool(built))
            self._put(path, wanted[path], moment_ns if dated else None)
        for path, target in self._tree.links.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            os.symlink(target, self.folder / path)

    def entries(self, spare: Container[str] = (), path: str = "") -> Iterator[tuple[str, os.stat_result]]:
        """All that is there, a folder before its content. Links are not followed."""
        with os.scandir(f"{self.folder}/{path}") as listed:
            found = [(entry.name, entry.stat(follow_symlinks=False)) for entry in listed]
        for name, status in found:
            child = path + name
            if child not in spare:
                yield child, status
                known = child in self._tree.folders
                if stat.S_ISDIR(status.st_mode) and (known or not (name in NOT_COPIED or name in _PACKAGES)):
                    yield from self.entries(spare, f"{child}/")

    def _built(self, found: dict[str, os.stat_result], spoilt: set[str], stored: Files) -> set[str]:
        """The build output among what has changed since the last reset."""
        changed = (found.keys() - self.held.keys() - self._tree.folders) | (spoilt & found.keys())
        modes = {path: found[path].st_mode for path in changed - stored.keys() if "__pycache__" not in path}
        named = ((path + "/" * stat.S_ISDIR(mode), mode) for path, mode in modes.items())
        likely = (path for path, mode in named if looks_built(path, mode) and path not in self._tree.links)
        return {path.rstrip("/") for path in self._ignored.among(likely)}

    def _remove_strays(self, found: dict[str, os.stat_result], built: set[str]) -> None:
        needed = set(self._tree.folders)
        for path in (*built, *self.held):
            while (path := path.rpartition("/")[0]) and path not in needed:
                needed.add(path)
        for path, status in list(found.items()):
            is_folder = stat.S_ISDIR(status.st_mode)
            stays = path in needed if is_folder else path in self.held and stat.S_ISREG(status.st_mode)
            if not (stays or path in built):
                del found[path]
                with suppress(FileNotFoundError):  # it went with its folder
                    (shutil.rmtree if is_folder else os.unlink)(f"{self.folder}/{path}")

    def _put(self, path: str, origin: bytes | Stamp, moment_ns: int | None) -> None:
        """Without a moment it is dated as the user's file is, and so before every stored file."""
        place, users = f"{self.folder}/{path}", self._tree.files.get(path)
        if path in self.held:
            with suppress(FileNotFoundError):
                os.unlink(place)
            if moment_ns and moment_ns > time.time_ns():  # a cache may go by size and second alone
                moment_ns = max(moment_ns, self.held[path][1][1] + _SECOND_NS)
        if path.rpartition("/")[0] not in self._tree.folders:
            os.makedirs(place.rpartition("/")[0], exist_ok=True)
        if isinstance(origin, bytes):
            with open(place, "wb") as file:
                file.write(origin)
        else:
            try:
                shutil.copyfile(f"{self._task}/{path}", place)
            except (FileNotFoundError, PermissionError):  # the user's commands could not read it either
                return
            moment_ns = moment_ns or min(origin[1], self._born_ns)
        if users.st_mode & stat.S_IXUSR if users else origin[:2] == b"#!":
            os.chmod(place, 0o755)
        os.utime(place, ns=(moment_ns or 0, moment_ns or 0))
        self.held[path] = origin, stamp(os.stat(place))


def _after(built: list[os.stat_result]) -> int:
    """A time that every build tool takes for later than its output, even one that counts whole seconds."""
    newest_ns = max((status.st_mtime_ns for status in built), default=0)
    return max(time.time_ns(), (newest_ns // _SECOND_NS + 1) * _SECOND_NS)
