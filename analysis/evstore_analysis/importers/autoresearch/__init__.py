"""The logs of a coding agent's loop: autoresearch's `results.tsv`, and the JSON lines of pi-autoresearch."""

from evstore_analysis.importers.autoresearch.loop import logs_in
from evstore_analysis.importers.autoresearch.results import as_loop, is_results
from evstore_analysis.importers.autoresearch.sessions import is_session, read_session

__all__ = ["as_loop", "is_results", "is_session", "logs_in", "read_session"]
