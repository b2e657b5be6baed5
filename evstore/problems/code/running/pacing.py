"""How far calls run ahead of the evaluators, and whether money allows another. Replay never comes here."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from statistics import fmean
from threading import Condition
from time import monotonic

import msgspec

from evstore.errors import Stopped
from evstore.models.money import Spend
from evstore.problems.code.editing.proposing import Proposal
from evstore.search.flight import Flight, Flights
from evstore.search.outside import Answer, Outside, Spent

_TIMES_REMEMBERED = 64
_MOST_TIME_TO_PROVE = 0.4
_LEAST_PATIENCE_S, _PATIENCE = 5.0, 3
"""When the time is up, an evaluation in flight gets this many times the slowest so far to end."""


class Arrival(msgspec.Struct, frozen=True, omit_defaults=True):
    """What landed next, and what the machine and the budget then had room for."""

    job: str | None = None
    width: int = 0
    """How many draws may be open."""
    draws_left: int | None = None


class Pacer:
    """At most `calls` draws are open beside those being evaluated or, if that is None, `lanes` in all."""

    def __init__(self, flights: Flights, lanes: int, calls: int | None) -> None:
        self._flights, self._lanes, self._calls = flights, lanes, calls
        self._calls_s: deque[float] = deque(maxlen=_TIMES_REMEMBERED)
        self.evaluations_s: deque[float] = deque(maxlen=_TIMES_REMEMBERED)
        self._time_s = 0.0

    @contextmanager
    def timing_call(self) -> Iterator[None]:
        began = monotonic()
        yield
        self._calls_s.append(monotonic() - began)

    def arrival(self, offered: Sequence[Flight], outside: Outside, evaluations_a_draw: float) -> Arrival:
        patience_s = max(_LEAST_PATIENCE_S, _PATIENCE * max(self.evaluations_s.copy(), default=0))
        job = self._flights.next_landed(offered, outside, patience_s) if offered else None
        may_draw = self._flights.stop is None and outside.may_start()
        return Arrival(job, self._width(evaluations_a_draw) if may_draw else 0, outside.draws_left)

    def is_time_to_prove(self, outside: Outside, evaluations: int) -> bool:
        """Whether what is left of --time is needed for these evaluations. They get a share at most."""
        left_s, evaluations_s = outside.time_left_s(), self.evaluations_s.copy()
        if left_s is None or not evaluations_s:
            return False
        self._time_s = max(self._time_s, left_s)
        needed_s = evaluations * fmean(evaluations_s) / self._flights.slots
        return 0 < left_s < min(needed_s, _MOST_TIME_TO_PROVE * self._time_s)

    def _width(self, evaluations_a_draw: float) -> int:
        """The evaluators, the calls that feed them (Little's law), and a margin for runs of slow calls."""
        slots, calls_s, evaluations_s = self._flights.slots, self._calls_s.copy(), self.evaluations_s.copy()
        most = self._lanes if self._calls is None else slots + self._calls
        if len(calls_s) < self._lanes or not evaluations_s:  # the first to come back are the quick ones
            return min(max(self._lanes, 3 * slots + 2), most)
        calling = slots * fmean(calls_s) / max(fmean(evaluations_s) * evaluations_a_draw, 1e-3)
        return min(slots + math.ceil(calling + 1.6 * math.sqrt(calling)), most)


class Purse:
    """Counts what calls have cost, and holds back what those in flight may cost."""

    def __init__(self, cap: float | None) -> None:
        self._cap, self._spend = cap, Spend()
        self._counted: set[str] | None = None
        self._held: list[float] = []
        self._changed = Condition()

    @contextmanager
    def holding(self, most_cost: Callable[[], float | None], outside: Outside) -> Iterator[float | None]:
        """Wait until a call fits under the cap beside those in flight, and yield what it may spend.

        It raises `Spent` if it never will.
        """
        if (cap := self._cap) is None:
            yield None
            return
        with self._changed:
            self._open(outside)
            while not self._spend.allows(cap, self._held, most := most_cost()):
                if not self._held and (reason := self._spend.why_stop(cap, most)):
                    raise Spent(reason)
                self._changed.wait(0.2)
                if not outside.may_start():
                    raise Stopped
            held = self._spend.reserve(cap, most)
            self._held.append(held)
        try:
            yield held
        finally:
            with self._changed:
                self._held.remove(held)
                self._changed.notify_all()

    def count(self, answer: Answer[Proposal], outside: Outside) -> None:
        with self._changed:
            counted, said = self._open(outside), answer.value
            if answer.key not in counted and not (said.unreached and said.cost is None):
                counted.add(answer.key)
                self._spend = self._spend.after(said.cost)

    def _open(self, outside: Outside) -> set[str]:
        if self._counted is None:
            self._counted = set(outside.costs)
            for cost in outside.costs.values():
                self._spend = self._spend.after(cost)
        return self._counted
