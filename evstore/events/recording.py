"""The events that only recorded and imported runs, and users' own problems, have."""

from evstore.events.base import Event

EVENTS: tuple[type[Event], ...] = ()
