"""What people say about a run afterwards."""

from datetime import datetime
from typing import Annotated

from evstore.events.base import UNDIGESTED, Event


class Labelled(Event, frozen=True, kw_only=True):
    """Someone renamed, tagged, annotated or excluded the run. It holds the labels as they then stood."""

    label = "labelled"
    former_name: Annotated[str | None, UNDIGESTED]
    """What the run was called until now, if this renamed it."""
    tags: Annotated[list[str], UNDIGESTED]
    note: Annotated[str | None, UNDIGESTED]
    excluded: Annotated[bool, UNDIGESTED]
    at: Annotated[datetime, UNDIGESTED]


EVENTS: tuple[type[Event], ...] = (Labelled,)
