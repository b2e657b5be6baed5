"""The events of a search by games."""

from evstore.events.base import Event

EVENTS: tuple[type[Event], ...] = ()
