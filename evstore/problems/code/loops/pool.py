"""The pool of a search by score: its members, and who is a parent."""

from collections.abc import Iterable, Sequence

import msgspec


class Pooled(msgspec.Struct, frozen=True, omit_defaults=True):
    id: int
    score: float
    """More is better. Under noise it is its parent's score plus the gain that the gate believes in."""
    edits: tuple[int, ...] = ()
    """The draws whose edits it holds, oldest first."""
    notes: str = ""
    metrics: dict[str, float] = {}


def ranked(pool: Iterable[Pooled]) -> list[Pooled]:
    """The newest of equals comes first, so that the search drifts across a plateau."""
    return sorted(pool, key=lambda member: (-member.score, -member.id))


def favoured(pool: Sequence[Pooled], luck: float) -> Pooled:
    """A member of a ranked pool, from its top eighth half of the time."""
    return pool[int(len(pool) * luck**3)]
