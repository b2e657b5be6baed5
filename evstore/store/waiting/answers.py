"""Paid answers on their way into a store. A line that was written survives `kill -9`."""

import errno
import os
from contextlib import suppress
from pathlib import Path
from threading import Lock
from uuid import uuid4

import msgspec

from evstore.events import Answered
from evstore.store.disk.site import Site

RESERVE = "reserve"
_RESERVE_BYTES = 2**20
_WORTH_A_SYNC_S = 0.25
"""An answer that took this long is also made safe from a power cut."""


class Spooled(msgspec.Struct):
    run: str
    opening_seal: str
    """Tells this run from another of the same name in a copy of the store."""
    answered: Answered


class AnswerSpool:
    def __init__(self, store: Path) -> None:
        self._site, self._name = Site(store), f"answers-{uuid4().hex}"
        self._is_made = False
        self._mutex = Lock()

    def save(self, spooled: Spooled) -> None:
        line = b"\n" + msgspec.json.encode(spooled)
        dear = (spooled.answered.seconds or 0) >= _WORTH_A_SYNC_S
        with self._mutex:
            first, self._is_made = not self._is_made, True
            try:
                self._append(line, dear)
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
                (self._site.folder / RESERVE).unlink(missing_ok=True)
                self._append(line, dear)
            if first:
                # Room to give back, so that an answer that arrives on a full disk is still saved.
                with suppress(OSError), self._site.open(RESERVE, "wb") as file:
                    file.write(bytes(_RESERVE_BYTES))

    def remove(self) -> None:
        with self._mutex:
            if self._is_made:
                (self._site.folder / self._name).unlink(missing_ok=True)

    def _append(self, line: bytes, dear: bool) -> None:
        with self._site.open(self._name, "ab") as file:
            file.write(line)
            file.flush()
            if dear:
                os.fsync(file.fileno())


def read_answers(data: bytes) -> list[Spooled]:
    """Every whole line. A crash or a full disk can leave a torn one."""
    found = []
    for line in data.split(b"\n"):
        with suppress(msgspec.DecodeError):
            found.append(msgspec.json.decode(line, type=Spooled))
    return found
