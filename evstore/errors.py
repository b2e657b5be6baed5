"""The errors that users see. Each message says what, where, and the next step."""

from collections.abc import Iterable
from difflib import get_close_matches


class EvstoreError(Exception):
    """An error that the command line prints without a traceback."""

    exit_status = 2


class BadInput(EvstoreError):
    """A file, option or argument that cannot be used."""


class StoreBusy(EvstoreError):
    """Another process is writing to the store."""


class Damaged(EvstoreError):
    """A store that is cut off or corrupt."""


class Halted(EvstoreError):
    """The run cannot go on for now (a full disk, a proposer that is down). It can be resumed."""


class Stopped(Exception):
    """The time is up or the user interrupted. The round is left unfinished, and its answers are kept."""


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence to add to an error, if one of the known words is near."""
    return "".join(f" Did you mean {match}?" for match in get_close_matches(typed, known, 1))
