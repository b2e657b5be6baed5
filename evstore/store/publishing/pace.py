"""When to publish. evstore's readers see waiting events anyway, so this is for plain DuckDB and memory."""

import time
from pathlib import Path

from evstore.store.disk.access import SMALL_BYTES, alone_with

_LEAST_INTERVAL_S = 2.0
_INTERVAL_PER_PUBLISH = 25
_IDLE_BYTES_PER_S = 200_000
_WRITTEN_PER_WAITING = 8
_URGENT_BYTES = 2**26


class Pace:
    """Publishing takes a small share of the time, and writes little more than the events are worth."""

    def __init__(self) -> None:
        self.published(time.monotonic())

    def published(self, began: float) -> None:
        self._last = time.monotonic()
        self._interval_s = max(_LEAST_INTERVAL_S, _INTERVAL_PER_PUBLISH * (self._last - began))

    def is_due(self, file: Path, waiting_bytes: int) -> bool:
        waited_s = time.monotonic() - self._last
        if not waiting_bytes or (waited_s < self._interval_s and waiting_bytes < _URGENT_BYTES):
            return False
        allowed_bytes = waited_s * _IDLE_BYTES_PER_S + waiting_bytes * _WRITTEN_PER_WAITING
        if allowed_bytes >= file.stat().st_size:
            return True
        if allowed_bytes < SMALL_BYTES:
            return False
        with alone_with(file) as in_place:
            return in_place
