"""Where a store and its side folder are, for a process that writes to them."""

import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from evstore.errors import BadInput, Halted, StoreBusy
from evstore.store import files
from evstore.store.blank import blank_store
from evstore.store.header import check_header, identity_of
from evstore.store.locks import Lock

_BIRTH_WAIT_S = 60.0


class Site:
    """It follows a store that is moved. Every file that it makes is as private as the store.

    A new store waits under a hidden name until `unveil`, so that a job that fails first leaves no store.
    """

    def __init__(self, path: Path, warn: Callable[[str], None] = lambda _: None) -> None:
        self.path, self.shown, self.warn = path.resolve(), path, warn
        self._pin: int | None = None
        if not self.path.parent.is_dir():
            raise BadInput(f"Cannot write {path}: there is no folder {path.parent}.")
        if self.path.is_dir():
            raise BadInput(f"{path} is a folder. Give --db the name of a file.")
        self._veiled = files.beside(self.path, "blank")
        self._is_new = not self._is_there()
        self.identity = self._create() if self._is_new else check_header(path)
        self._folder = files.side_folder(self.path, self.identity)
        self.pin()

    @property
    def file(self) -> Path:
        """The DuckDB file as it is published, or as it waits to be."""
        return self._veiled if self.is_veiled() else self.path

    @property
    def folder(self) -> Path:
        """The side folder, which is made if need be."""
        if not self._folder.is_dir():
            self.follow()
            self._folder = files.side_folder(self.path, self.identity)
            with suppress(FileExistsError):
                self._folder.mkdir(0o700)
                with suppress(OSError):
                    self._folder.chmod(
                        self.mode | (self.mode & 0o444) >> 2 | self._folder.stat().st_mode & 0o2000
                    )
            files.note_folder(self.file, self._folder)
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
        if not self._is_there():
            with self._birth():
                if self.is_veiled():
                    files.sync(self._veiled)
                    self._veiled.replace(self.path)

    def mention_leftovers(self) -> None:
        """Say what waits under the store's name, and will never be added to it."""
        for path in files.leftovers(self.path, self.identity):
            if not path.is_dir():
                self.warn(f"{path} holds events that evstore 0.2 left. Add them with its `evstore resume`.")
            elif self._is_new:
                self.warn(f"{path} belongs to an earlier {self.path.name}. If that is gone, delete it too.")

    def follow(self) -> None:
        """Point `path` at the store, wherever it is now. One that was deleted is put back."""
        if identity_of(self.file) != self.identity:
            self.path = self._moved() or self._restored()
        self.pin()

    def pin(self) -> None:
        """Hold on to the file as it is now, in a way that does not count as having it open."""
        with suppress(FileNotFoundError):
            self.mode = stat.S_IMODE(self.file.stat().st_mode) & 0o666 | 0o600
            if sys.platform == "linux":
                pin = os.open(self.file, os.O_PATH)
                self._unpin()
                self._pin = pin

    def leave(self) -> None:
        """Remove the locks that nobody holds, and the folder if nothing else is in it."""
        for path in files.in_folder(self._folder):
            with suppress(OSError):
                if path.suffix == ".lock" and (lock := Lock(path, self.mode)).acquire():
                    lock.release()
        with suppress(OSError):
            self._folder.rmdir()
            if self.is_veiled():
                with self._birth():
                    self._veiled.unlink()
        self._unpin()

    def __del__(self) -> None:
        self._unpin()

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

    def _moved(self) -> Path | None:
        with suppress(OSError):
            if self._pin is not None and identity_of(path := self._pinned().readlink()) == self.identity:
                return path
        # The pin is of no use once another process has published. A copy is told by its lack of the note.
        near = (path for path in files.in_folder(self.path.parent) if identity_of(path) == self.identity)
        return next((p for p in near if self._pin is None or files.noted_folder(p) == self._folder), None)

    def _restored(self) -> Path:
        if self._pin is None or not self.path.parent.is_dir():
            raise Halted(
                f"{self.shown} was removed while it was written. Its newest events wait in {self._folder}."
                f" Put the store back, and then: evstore resume {self.shown}"
            )
        path = files.free_name(self.path, "restored") if os.path.lexists(self.path) else self.path
        unfinished = files.beside(path, "unfinished")
        unfinished.touch(self.mode)
        shutil.copyfile(self._pinned(), unfinished)
        unfinished.replace(path)
        self.warn(f"{self.shown} was removed while it was written, so the job goes on in {path}.")
        return path

    def _pinned(self) -> Path:
        return Path(f"/proc/self/fd/{self._pin}")

    def _unpin(self) -> None:
        pin, self._pin = self._pin, None
        if pin is not None:
            os.close(pin)


def cannot_write(store: Path, error: Exception) -> Halted:
    said = str(error).splitlines()[0]
    cause = "the disk is full" if "No space left" in said or "quota" in said else said
    return Halted(
        f"Cannot write {store}: {cause}. The store is whole as last published, and paid answers are kept."
        f" Once that is mended, go on with: evstore resume {store}"
    )
