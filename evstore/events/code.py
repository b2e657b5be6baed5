"""The events of a code search."""

from typing import Annotated

from evstore.events.base import UNDIGESTED, Event, Small


class Played(Event, frozen=True, kw_only=True):
    """A candidate finished a game against its parent."""

    label = "game"
    round: Small
    id: int
    phase: str
    seed: int
    winner: str
    replayed: Annotated[bool, UNDIGESTED]
    seconds: Annotated[float, UNDIGESTED]


class Judged(Event, frozen=True, kw_only=True):
    """Trying an idea, a stack of ideas or a program came to an outcome."""

    label = "result"
    round: Small
    id: int
    improvement: str | None
    phase: str
    outcome: str
    games: Small = 0
    wins: Small = 0
    losses: Small = 0
    detail: Annotated[str | None, UNDIGESTED] = None


class Reviewed(Event, frozen=True, kw_only=True):
    """An idea entered the pool, or got a new standing after the candidate `id`."""

    label = "idea"
    round: Small
    number: Small
    improvement: str
    id: int | None = None
    status: str = "active"
    retry_count: Small = 0
    consecutive_null_diffs: Small = 0


EVENTS: tuple[type[Event], ...] = (Played, Judged, Reviewed)
