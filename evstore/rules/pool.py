"""The admission rule `pool`: a program lives on if it beats its parent, or finds room among the best."""

import sys
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from statistics import fmean


def mean_score(first: float, checks: Sequence[float]) -> float:
    """A member's score: the mean of its later measurements, or without any the one that got it admitted."""
    if len(set(checks)) <= 1:
        return checks[0] if checks else first
    # A penalty of the lowest float would overflow the sum. Scaling by a power of two is exact.
    return fmean([check / 2**32 for check in checks]) * 2**32


def gain_over(parent_score: float, score: float) -> float:
    """Finite, even between the two ends of the floats."""
    return max(min(score - parent_score, sys.float_info.max), -sys.float_info.max)


def survivors(scores: Mapping[int, float], size: int, spared: Collection[int]) -> set[int]:
    """The best. So that no plateau crowds out the rest, the top one gets half the pool, and others two."""
    order = sorted(scores, key=lambda id: (-scores[id], -id))
    kept = {id for id in order if id in spared}
    equals: Counter[float] = Counter()
    for id in order:
        equals[scores[id]] += 1
        share = max(size // 2, 1) if scores[id] == scores[order[0]] else 2
        if len(kept) < size and equals[scores[id]] <= share:
            kept.add(id)
    return kept
