"""The ideas of a code search, which both loops keep as `Reviewed` events."""

from collections import Counter
from collections.abc import Sequence

from evstore.events.code import Reviewed

ACTIVE, PROMOTED, EVICTED = "active", "promoted", "evicted"


def entered(texts: Sequence[str], first: int, round: int) -> list[Reviewed]:
    return [
        Reviewed(round=round, number=number, improvement=text) for number, text in enumerate(texts, first)
    ]


def unseen(listed: Sequence[str], known: Sequence[Reviewed]) -> list[str]:
    """Those of the task's list that have not entered the run. One that is listed twice enters twice."""
    entries = Counter(idea.improvement for idea in known) if listed else Counter()
    fresh = []
    for text in listed:
        entries[text] -= 1
        if entries[text] < 0:
            fresh.append(text)
    return fresh
