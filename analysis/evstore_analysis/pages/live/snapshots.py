"""The stores as they are now. A snapshot is kept while nothing changes, so that its answers are too."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256

from evstore import Store
from evstore.store.opening import Where, open_reader, stamp
from evstore_analysis import sql

_IDLE_S, _IDLE_WHILE_RUNNING_S, _MOST_OPEN = 600.0, 0.4, 8


@dataclass
class _Snapshot:
    store: Store | None = None
    runs: list[str] = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)
    users: int = 0
    used_at: float = 0.0
    idle_s: float = _IDLE_S


class Snapshots:
    def __init__(self, dbs: Sequence[Where], warn: Callable[[str], None]) -> None:
        self.dbs, self.warn = dbs, cache(warn)
        self._open: dict[tuple[str, str | None, bool], _Snapshot] = {}
        self._lock = threading.Lock()

    def stamp(self) -> str:
        """It changes when a store does, or when a glob finds another."""
        return sha256(repr(stamp(self.dbs)).encode()).hexdigest()[:16]

    @contextmanager
    def store(self, run: str | None = None, apart: bool = False) -> Iterator[Store]:
        """All runs or one alone, for one thread at a time. Slow work is done `apart` from the screens."""
        now = self.stamp()
        with self._lock:
            whole = self._open.get((now, None, False))
            is_all = whole is not None and whole.runs == [run] and not apart
            key = now, None if is_all else run, apart
            snapshot = self._open.setdefault(key, _Snapshot())
            snapshot.users += 1
        try:
            with snapshot.lock:
                if snapshot.store is None:
                    snapshot.store = Store(open_reader(self.dbs, self.warn, run))
                    snapshot.runs = snapshot.store.reader.runs()
                    if run and whole and whole.store:
                        sql.inherit(snapshot.store.reader, whole.store.reader, run)
                yield snapshot.store
        finally:
            with self._lock:
                snapshot.users -= 1
                snapshot.used_at = time.monotonic()

    def expect_change(self, store: Store) -> None:
        """A run is going, and an open snapshot would make its writer copy the store."""
        with self._lock:
            for snapshot in self._open.values():
                if snapshot.store is store:
                    snapshot.idle_s = _IDLE_WHILE_RUNNING_S

    def tidy(self, everything: bool = False) -> None:
        """Close those that are idle, out of date or too many."""
        with self._lock:
            newest = sorted(self._open, key=lambda key: -self._open[key].used_at)
            for place, key in enumerate(newest):
                snapshot = self._open[key]
                is_stale = time.monotonic() > snapshot.used_at + snapshot.idle_s or key[0] != newest[0][0]
                if not snapshot.users and (everything or is_stale or place >= _MOST_OPEN):
                    del self._open[key]
                    if snapshot.store is not None:
                        snapshot.store.close()
