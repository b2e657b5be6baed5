"""Adding other programs' runs, and other stores' runs, to a store. This is all that an importer needs."""

from evstore.importing.destination import Destination, Imported, importing
from evstore.importing.source import COLUMNS, SourceRun
from evstore.recording.measures import RISING
from evstore.rules.objectives import Constraint, Goal, Objective
from evstore.store.database.attach import connect
from evstore.store.header import is_store

__all__ = [
    "COLUMNS",
    "RISING",
    "Constraint",
    "Destination",
    "Goal",
    "Imported",
    "Objective",
    "SourceRun",
    "connect",
    "importing",
    "is_store",
]
