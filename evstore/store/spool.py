"""Paid answers on their way into a store. A line that was written survives `kill -9`."""

import errno
import os
from contextlib import suppress
from pathlib import Path
from threading import Lock
from uuid import uuid4

import msgspec

from evstore.events import Answered
from evstore.store.files import beside

_RESERVE_BYTES = 2**20
_WORTH_A_SYNC_S = 0.25
"""An answer that took this long is also made safe from a power cut."""


class Spooled(msgspec.Struct):
    run: str
    opening_seal: str
    """Tells this run from another of the same name in a store that has since replaced its own."""
    answered: Answered


class AnswerSpool:
    def __init__(self, store: Path) -> None:
        self._path = beside(store, f"answers-{uuid4().hex}")
        self._reserve = beside(store, "reserve")
        self._mutex = Lock()

    def save(self, spooled: Spooled) -> None:
        line = b"\n" + msgspec.json.encode(spooled)
        dear = (spooled.answered.seconds or 0) >= _WORTH_A_SYNC_S
        with self._mutex:
            first = not self._path.exists()
            try:
                self._append(line, dear)
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
                self._reserve.unlink(missing_ok=True)
                self._append(line, dear)
            if first:
                # Room to give back, so that an answer that arrives on a full disk is still saved.
                with suppress(OSError):
                    self._reserve.write_bytes(bytes(_RESERVE_BYTES))

    def remove(self) -> None:
        with self._mutex:
            self._path.unlink(missing_ok=True)

    def _append(self, line: bytes, dear: bool) -> None:
        with self._path.open("ab") as file:
            file.write(line)
            file.flush()
            if dear:
                os.fsync(file.fileno())


def read_answers(path: Path) -> list[Spooled]:
    """Every whole line. A crash or a full disk can leave a torn one."""
    found = []
    for line in path.read_bytes().split(b"\n"):
        with suppress(msgspec.DecodeError):
            found.append(msgspec.json.decode(line, type=Spooled))
    return found
