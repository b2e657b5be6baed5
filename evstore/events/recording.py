"""The events that only recorded and imported runs, and users' own problems, have."""

from datetime import datetime
from typing import Annotated

from evstore.events.base import PACKED, UNDIGESTED, Event, Small


class Inherited(Event, frozen=True, kw_only=True):
    """A candidate had a third or later parent. The first two are its draw's `parent` and `donor`."""

    label = "further-parent"
    id: int
    position: Small
    parent: int


class Violated(Event, frozen=True, kw_only=True):
    """A candidate broke the run's constraints by this amount in all, or (NULL) lacks a measure of them."""

    label = "violation"
    id: int
    amount: float | None


class Advanced(Event, frozen=True, kw_only=True):
    """In a run with several objectives, no earlier feasible candidate was as good as this on all of them."""

    label = "front-joined"
    id: int


class Overtaken(Event, frozen=True, kw_only=True):
    """A candidate left the front, as a later one dominates it."""

    label = "front-left"
    id: int
    overtaken_by: int


class Attached(Event, frozen=True, kw_only=True):
    """A file was stored with the run. A later one of the same name stands for it."""

    label = "attachment"
    name: Annotated[str, UNDIGESTED]
    data: Annotated[bytes, UNDIGESTED, PACKED]
    at: Annotated[datetime, UNDIGESTED]


EVENTS: tuple[type[Event], ...] = (Inherited, Violated, Advanced, Overtaken, Attached)
