"""What people say about a run afterwards."""

from evstore.events.base import Event

EVENTS: tuple[type[Event], ...] = ()
