"""Jobs that run side by side and outlive a round. The loop takes them one at a time, as they land."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from threading import Event, RLock
from typing import Any

from evstore.errors import Stopped
from evstore.search.outside import Outside, in_thread

_TICK_S = 0.1
_INTERRUPTED_S = 3.0
"""How long jobs may take to land after Ctrl-C. The runner waits a little longer for the round."""


@dataclass(frozen=True)
class Flight:
    """A job whose result follows from its answers, so that it can be run again at no cost."""

    name: str
    run: Callable[[], Any]
    needs_slot: bool = False
    """It is an evaluation, of which only a few run at once."""


class Flights:
    """Nothing starts until the loop has to wait, so a run that only retraces its log pays for nothing."""

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self.cancelled = Event()
        """Set when the jobs in flight are no longer wanted."""
        self._mutex = RLock()
        self._started: dict[str, Future[Any]] = {}
        self._waiting: list[Flight] = []
        self._running: dict[str, Flight] = {}
        self._landed: deque[str] = deque()
        self._news = Event()
        self._stop: BaseException | None = None
        self._stopping_since: float | None = None

    @property
    def stop(self) -> BaseException | None:
        """What kept a job from landing, if anything has: a fault, or else a spent budget."""
        return self._stop

    def next_landed(self, offered: Sequence[Flight], outside: Outside, patience_s: float) -> str | None:
        """The first of these to land, or None if none will. The earlier in the list get slots first.

        Once the run's time is up, evaluations get `patience_s` to end.
        """
        self._offer(offered)
        names = {flight.name for flight in offered}
        while True:
            self._news.clear()
            with self._mutex:
                if landed := next((name for name in self._landed if name in names), None):
                    return landed
                if not self._running or self._gives_up(outside, patience_s):
                    return None
            self._news.wait(_TICK_S)

    def wait_for(self, name: str, offered: Sequence[Flight]) -> None:
        """Until this one has landed, while the others run too. If it cannot, they end first."""
        self._offer(offered)
        while True:
            self._news.clear()
            with self._mutex:
                if name in self._landed:
                    return
                self._start_waiting()
                if not self._running:
                    raise self._stop or Stopped
            self._news.wait(_TICK_S)

    def take(self, flight: Flight) -> Any:
        """The result of a job that has landed, now or in the log."""
        with self._mutex:
            future = self._started.pop(flight.name, None)
        result = flight.run() if future is None else future.result()
        with self._mutex:
            if flight.name in self._landed:
                self._landed.remove(flight.name)
        return result

    def _offer(self, offered: Sequence[Flight]) -> None:
        with self._mutex:
            self._waiting = [flight for flight in offered if flight.name not in self._started]
            self._start_waiting()

    def _start_waiting(self) -> None:
        if self.cancelled.is_set() or not isinstance(self._stop, Stopped | None):
            return
        free = self.slots - sum(flight.needs_slot for flight in self._running.values())
        for flight in list(self._waiting):
            if not flight.needs_slot or free > 0:
                free -= flight.needs_slot
                self._waiting.remove(flight)
                self._running[flight.name] = flight
                self._started[flight.name] = in_thread(self._fly, flight)

    def _fly(self, flight: Flight) -> Any:
        try:
            result = flight.run()
        except BaseException as error:
            self._end(flight, error)
            raise
        self._end(flight, None)
        return result

    def _end(self, flight: Flight, error: BaseException | None) -> None:
        with self._mutex:
            del self._running[flight.name]
            if error is None:
                self._landed.append(flight.name)
            elif self._stop is None or (isinstance(self._stop, Stopped) and not isinstance(error, Stopped)):
                self._stop = error
            # The loop fills a slot as it takes a result, so that what the result calls for comes first.
            if error is not None or len(self._landed) > 1:
                self._start_waiting()
        self._news.set()

    def _gives_up(self, outside: Outside, patience_s: float) -> bool:
        """A call in flight is paid for, and is waited for unless the user is in a hurry."""
        if outside.may_start() and isinstance(self._stop, Stopped | None):
            return False
        self._stopping_since = self._stopping_since or time.monotonic()
        waited_s = time.monotonic() - self._stopping_since
        if outside.interrupted() or outside.abandoned.is_set():
            return waited_s > _INTERRUPTED_S
        return waited_s > patience_s and all(flight.needs_slot for flight in self._running.values())
