"""Learns how many calls a server takes at once, so that a small one is not flooded with repeats."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition
from time import monotonic

_RAMP_S = 0.1
"""Long enough for a full server to say so."""
_REPLIES_BEFORE_RETRY = 16


class Slots:
    """The limit doubles while calls wait. When one is turned away, it falls to those that got in."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._limit, self._taken = 1, 0
        self._last_start = 0.0
        self._settled_for = 0
        """The replies still to come before more calls at once are tried again."""
        self.replies = 0

    @contextmanager
    def one(self) -> Iterator[None]:
        with self._changed:
            while self._taken >= self._limit:
                if not self._settled_for and monotonic() >= self._last_start + _RAMP_S:
                    self._limit, self._last_start = 2 * self._limit, monotonic()
                    self._changed.notify_all()
                else:
                    self._changed.wait(None if self._settled_for else _RAMP_S / 2)
            self._taken += 1
            self._last_start = monotonic() if self._taken == self._limit else self._last_start
        try:
            yield
        finally:
            with self._changed:
                self._taken -= 1
                self._changed.notify_all()

    def replied(self) -> None:
        with self._changed:
            self.replies += 1
            self._settled_for = max(0, self._settled_for - 1)

    def turned_away(self) -> bool:
        """Call it while the slot is held. It says whether our other calls may be the reason."""
        with self._changed:
            if self._taken > 1:
                self._limit, self._settled_for = min(self._limit, self._taken - 1), _REPLIES_BEFORE_RETRY
            return self._taken > 1
