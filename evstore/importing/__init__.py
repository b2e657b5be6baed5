"""Adding other programs' runs, and other stores' runs, to a store. This is all that an importer needs."""

from evstore.importing.destination import Destination, Imported, importing
from evstore.importing.source import COLUMNS, Source
from evstore.opening import store_paths as expand_paths

__all__ = ["COLUMNS", "Destination", "Imported", "Source", "expand_paths", "importing"]
