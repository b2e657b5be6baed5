"""Typed, past-tense events. Each kind is one table of a store."""

from evstore.events import code, labels, recording
from evstore.events.base import Event
from evstore.events.core import (
    Admitted,
    Answered,
    Called,
    Checkpointed,
    Chosen,
    Described,
    Drawn,
    Ended,
    Evicted,
    Folded,
    Forked,
    Given,
    Kept,
    Launched,
    Named,
    Retuned,
    Scored,
    Started,
    Upgraded,
)

KINDS: tuple[type[Event], ...] = (
    Started, Given, Named, Forked, Retuned, Upgraded, Launched, Answered, Drawn, Described, Kept, Called,
    *code.EVENTS, *recording.EVENTS,
    Admitted, Evicted, Scored, Chosen, Folded, Checkpointed, Ended, *labels.EVENTS,
)  # fmt: skip
"""Every kind, in the order in which the events of one batch are numbered and hashed."""

__all__ = [
    "KINDS", "Admitted", "Answered", "Called", "Checkpointed", "Chosen", "Described", "Drawn", "Ended",
    "Event", "Evicted", "Folded", "Forked", "Given", "Kept", "Launched", "Named", "Retuned", "Scored",
    "Started", "Upgraded",
]  # fmt: skip
