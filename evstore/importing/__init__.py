"""Adding other programs' runs, and other stores' runs, to a store. This is all that an importer needs."""

from evstore.importing.destination import Destination, Imported, importing
from evstore.importing.source import COLUMNS, Source
from evstore.recording.measures import RISING
from evstore.store.attach import connect
from evstore.store.header import is_store

__all__ = ["COLUMNS", "RISING", "Destination", "Imported", "Source", "connect", "importing", "is_store"]
