"""What the runner and replay need from a way of searching."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeVar

from evstore.events.batch import Batch
from evstore.search.outside import Outside

S = TypeVar("S")


class Loop(Protocol[S]):
    """A search as a fold. The state is a frozen msgspec Struct, which checkpoints hold as JSON.

    It may also have these:

    - `open_since(state) -> int | None`, the round in which its oldest unfinished work began;
    - `owes(state) -> bool`, whether it has been handed something that needs a round, whatever the budget.
    """

    def start(self) -> S: ...

    def play(self, state: S, weights: Sequence[float], outside: Outside) -> Batch:
        """Decide round `outside.round` and return its events. The weights follow `Spec.operators`.

        It touches no file, clock or global random state, so given the same answers from `outside`
        it returns the same events. The runner adds `Folded`.
        """

    def fold(self, state: S, events: Batch) -> S:
        """The state after a round, from its events alone."""

    def close(self, state: S, outside: Outside) -> Batch:
        """The closing evaluator check, perhaps empty. It is outside the digest, and is never folded."""

    def epoch(self, state: S) -> int: ...

    def alive(self, state: S) -> Iterable[int]:
        """The candidates whose content a later round may ask `outside` for."""

    def ended(self, state: S, budgeted: bool) -> str | None:
        """Why no further round should start, if so. Without a budget, that includes having stalled."""


def oldest_round(loop: Loop[Any], state: Any, round: int) -> int:
    """The first round whose answers may still be asked for, when `round` is about to start."""
    since = getattr(loop, "open_since", lambda _: None)(state)
    return round if since is None else int(since)
