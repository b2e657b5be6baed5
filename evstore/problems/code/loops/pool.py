"""The pool of a search by score: who is a parent, who lives on, and who is best when scores are noisy."""

import math
import sys
from collections import Counter
from collections.abc import Collection, Sequence
from statistics import fmean, stdev

import msgspec

SEED = 0
_SURE_ERRORS = 2.0
"""A noisy result must lead the seed by this many standard errors."""


class Member(msgspec.Struct, frozen=True, omit_defaults=True):
    id: int
    first: float
    """The score that got it admitted. If scores are noisy it is the pick of many, and so too high."""
    checks: tuple[float, ...] = ()
    notes: str = ""

    @property
    def score(self) -> float:
        if len(set(self.checks)) <= 1:
            return self.checks[0] if self.checks else self.first
        # A penalty of the lowest float would overflow the sum. Scaling by a power of two is exact.
        return fmean([check / 2**32 for check in self.checks]) * 2**32


def ranked(pool: Sequence[Member]) -> list[Member]:
    """The newest of equals comes first, so that the search drifts across a plateau."""
    return sorted(pool, key=lambda member: (-member.score, -member.id))


def parents(pool: Sequence[Member], luck: Sequence[float]) -> tuple[Member, Member | None]:
    """A parent, from the top eighth of a ranked pool half of the time, and any other member as donor."""
    parent = pool[int(len(pool) * luck[0] ** 3)]
    others = [member for member in pool if member is not parent]
    return parent, others[int(len(others) * luck[1])] if others else None


def survivors(members: Sequence[Member], size: int, spared: Collection[int]) -> list[Member]:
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


def gain_over(parent: Member, score: float) -> float:
    """Finite, even between the two ends of the floats."""
    return max(min(score - parent.score, sys.float_info.max), -sys.float_info.max)


def leader(pool: Sequence[Member]) -> Member:
    """Of those that were scored again, the one with the highest mean."""
    return max((member for member in pool if member.checks), key=lambda member: (member.score, -member.id))


def surely_better(member: Member, seed: Member) -> bool:
    error = math.hypot(*(stdev(one.checks) / math.sqrt(len(one.checks)) for one in (member, seed)))
    return member.score - seed.score > _SURE_ERRORS * error
