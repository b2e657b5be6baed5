"""Where a store and its side folder are, for a process that writes to them."""

import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from evstore.errors import BadInput, Halted, StoreBusy
from evstore.store.database.blank import blank_store
from evstore.store.disk import files
from evstore.store.disk.locks import Lock
from evstore.store.disk.pins import Pin
from evstore.store.header import check_header, identity_of

_BIRTH_WAIT_S = 60.0
_PUBLISHED = "published"


class StoreGone(Halted):
    """The store cannot be found, and its side folder waits for it."""


def check_place(path: Path) -> None:
    """Refuse a path at which no store can be made or added to."""
    if not path.resolve().parent.is_dir():
        raise BadInput(f"Cannot write {path}: there is no folder {path.parent}.")
    if path.is_dir():
        raise BadInput(f"{path} is a folder. Give --db the name of a file.")
    # Publishing replaces the file, which its own mode would not prevent.
    if path.exists() and not os.access(path, os.W_OK):
        raise BadInput(f"{path} is read-only. Make it writable, or work on a copy.")
    if path.is_file() and path.stat().st_size:
        check_header(path)


class Site:
    """It follows a store that is moved. Every file that it makes is as private as the store.

    A new store waits under a hidden name until `unveil`, so that a job that fails first leaves no store.
    """

    def __init__(self, path: Path, warn: Callable[[str], None] = lambda _: None) -> None:
        self.path, self.shown, self.warn = path.resolve(), path, warn
        self._pin, self._folder_pin = Pin(), Pin()
        self.mode, self._inode = 0o600, 0
        check_place(path)
        self._veiled = files.beside(self.path, "blank")
        self._is_new = not self._is_there()
        self.identity = self._create() if self._is_new else check_header(path)
        self._folder = files.side_folder(self.path, self.identity)
        self.had_folder = self._folder.is_dir()
        """Whether another process, living or killed, had made the side folder."""
        self.pin()

    @property
    def file(self) -> Path:
        """The DuckDB file as it is published, or as it waits to be."""
        return self._veiled if self.is_veiled() else self.path

    @property
    def folder(self) -> Path:
        """The side folder, which is made if need be."""
        if not self._folder.is_dir():
            self._folder = self._folder_pin.where() or self._made_folder()
            self._folder_pin.hold(self._folder)
        return self._folder

    def is_veiled(self) -> bool:
        return not self._is_there() and identity_of(self._veiled) == self.identity

    def open(self, name: str, how: str) -> BinaryIO:
        """A file of the side folder, in a binary mode."""
        path = self.folder / name
        file: BinaryIO = open(path, how, opener=lambda at, flags: os.open(at, flags, self.mode))  # type: ignore[assignment]  # noqa: SIM115
        with suppress(OSError):
            path.chmod(self.mode)
        return file

    def lock(self, name: str, wait_s: float) -> Lock:
        """The lock of that name, taken."""
        while True:
            # Whoever leaves last removes the folder, perhaps just now.
            with suppress(FileNotFoundError):
                lock = Lock(self.folder / name, self.mode)
                if lock.acquire(wait_s):
                    return lock
                raise StoreBusy(
                    f"{self.shown} is being written by {lock.holder()}. Wait for it, or use --db for another"
                    f" store. If that process is gone, delete {lock.path}*."
                )

    def unveil(self) -> None:
        """Give a new store its name."""
        if self.is_veiled():
            with self._birth():
                if self.is_veiled():
                    files.sync(self._veiled)
                    self._veiled.replace(self.path)

    def mention_other_folders(self) -> None:
        """Say what waits under the store's name, and will never be added to it."""
        for path in files.other_folders(self.path, self.identity) if self._is_new else ():
            self.warn(f"{path} belongs to an earlier {self.path.name}. If that is gone, delete it too.")

    def follow(self) -> None:
        """Point `path` at the store, wherever it is now. One that was deleted is put back."""
        if identity_of(self.file) != self.identity:
            self.path = self._moved() or self._restored()
        self.pin()

    def pin(self) -> None:
        """Take the file as it is now for the one to follow."""
        with suppress(FileNotFoundError):
            status = self.file.stat()
            self.mode, self._inode = stat.S_IMODE(status.st_mode) & 0o666 | 0o600, status.st_ino
        self._pin.hold(self.file)
        self._folder_pin.hold(self._folder)

    def note_publication(self) -> None:
        """The pins of other processes are on a file that has been replaced, so tell them of the new one."""
        self.pin()
        with suppress(OSError), self.open(_PUBLISHED, "wb") as file:
            file.write(b"%d %b" % (self.path.stat().st_ino, os.fsencode(self.path)))

    def leave(self) -> None:
        """Remove the locks that nobody holds, and the folder if nothing else is in it."""
        folder = self._folder_pin.where() or self._folder
        for path in files.in_folder(folder):
            with suppress(OSError):
                if path.suffix == ".lock" and (lock := Lock(path, self.mode)).acquire():
                    lock.release()
        with suppress(OSError):
            if files.in_folder(folder) == [folder / _PUBLISHED]:
                (folder / _PUBLISHED).unlink()
            folder.rmdir()
            if self.is_veiled():
                with self._birth():
                    self._veiled.unlink()
        self._pin.release()

    def _is_there(self) -> bool:
        """An empty file, as `mktemp` makes, is no store yet."""
        return bool((files.stamp(self.path) or (0, 0))[1])

    def _create(self) -> str:
        with self._birth():
            if self._is_there():
                return check_header(self.shown)
            if identity := identity_of(self._veiled):
                return identity
            unfinished, identity = files.beside(self.path, "unfinished"), uuid4().hex
            unfinished.write_bytes(blank_store(identity))
            if self.path.exists():
                shutil.copymode(self.path, unfinished)
            unfinished.replace(self._veiled)
        return identity

    @contextmanager
    def _birth(self) -> Iterator[None]:
        lock = Lock(files.beside(self.path, "birth"), 0o644)
        try:
            if not lock.acquire(_BIRTH_WAIT_S):
                raise StoreBusy(f"{self.shown} is being made by {lock.holder()}. Wait for it.")
            yield
        except OSError as error:
            raise BadInput(f"Cannot write beside {self.shown}: {error.strerror}.") from None
        finally:
            lock.release()

    def _made_folder(self) -> Path:
        self.follow()
        folder = files.side_folder(self.path, self.identity)
        with suppress(FileExistsError):
            folder.mkdir(0o700)
            with suppress(OSError):
                # Whoever may read the store may enter it, and a group that it inherits is passed on.
                folder.chmod(self.mode | (self.mode & 0o444) >> 2 | folder.stat().st_mode & stat.S_ISGID)
        files.note_folder(self.file, folder)
        return folder

    def _published(self) -> tuple[int, Path]:
        """The store's inode and path as they were last known."""
        with suppress(OSError, ValueError):
            inode, path = (
                ((self._folder_pin.where() or self._folder) / _PUBLISHED).read_bytes().split(b" ", 1)
            )
            return int(inode), Path(os.fsdecode(path))
        return self._inode, self.path

    def _moved(self) -> Path | None:
        """A copy has the store's identity too, but another inode."""
        inode, last = self._published()
        parents = {self.path.parent, last.parent, (self._folder_pin.where() or self._folder).parent}
        near = (path for parent in parents for path in files.in_folder(parent))
        found = chain([self._pin.where()], (path for path in near if (files.stamp(path) or (0,))[0] == inode))
        return next((path for path in found if path and identity_of(path) == self.identity), None)

    def _restored(self) -> Path:
        pinned = self._pin.handle()
        if not (pinned and pinned.stat().st_ino == self._published()[0] and self.path.parent.is_dir()):
            raise StoreGone(
                f"{self.shown} was moved or removed while it was written. Its newest events are safe in"
                f" {self._folder}. Run `evstore resume` on the store, wherever it is now, to add them."
            )
        path = files.free_name(self.path, "restored") if os.path.lexists(self.path) else self.path
        unfinished = files.beside(path, "unfinished")
        unfinished.touch(self.mode)
        shutil.copyfile(pinned, unfinished)
        unfinished.replace(path)
        self.warn(f"{self.shown} was removed while it was written, so the job goes on in {path}.")
        return path


def cannot_write(store: Path, error: Exception) -> Halted:
    said = str(error).splitlines()[0]
    cause = "the disk is full" if "No space left" in said or "quota" in said else said
    return Halted(
        f"Cannot write {store}: {cause}. The store is whole as last published, and paid answers are kept."
        f" Once that is mended, go on with: evstore resume {store}"
    )
