"""The pool of a search by score: who is a parent, and who lives on."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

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


def survivors(members: Iterable[Pooled], size: int, spared: Collection[int]) -> list[Pooled]:
    """The best. So that no plateau crowds out the rest, the top one gets half the pool, and others two."""
    order = ranked(members)
    room = size - sum(member.id in spared for member in order)
    equals: Counter[float] = Counter()
    kept = []
    for member in order:
        equals[member.score] += 1
        share = max(size // 2, 1) if member.score == order[0].score else 2
        if member.id in spared:
            kept.append(member)
        elif room > 0 and equals[member.score] <= share:
            kept.append(member)
            room -= 1
    return kept
