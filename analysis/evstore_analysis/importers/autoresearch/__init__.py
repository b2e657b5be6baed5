"""The logs of a coding agent's loop: autoresearch's `results.tsv`, and the JSON lines of pi-autoresearch."""

from evstore_analysis.importers.autoresearch.results import as_loop, has_results, is_results
from evstore_analysis.importers.autoresearch.sessions import is_session, read_session

__all__ = ["as_loop", "has_results", "is_results", "is_session", "read_session"]
