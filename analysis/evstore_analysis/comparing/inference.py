"""Exact rank tests from scipy, the intervals that belong to them, and Holm's correction.

Nothing here assumes a distribution. scipy takes a second to import, so it waits until it is needed.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from evstore.figures import figure

Sample = Sequence[tuple[int | None, float]]
"""Each run's random seed and figure."""
Numbers = NDArray[np.float64]

ALPHA = 0.05
LEAST_FOR_INTERVAL = 6
"""The range of five runs misses their true median one time in sixteen."""
_PAIRED_SHARE = 0.75
_MOST_EXACT, _PERMUTATIONS = 100, 19_999
_WORST = 1e300
"""Stands for an infinite figure while differences are taken."""


@dataclass(frozen=True)
class Estimate:
    """A median and its 95% interval. With too few runs, `low` and `high` are None."""

    runs: int
    median: float
    low: float | None = None
    high: float | None = None

    def rounded(self, digits: int) -> "Estimate":
        low, high = (end and float(f"{end:.{digits}g}") for end in (self.low, self.high))
        return Estimate(self.runs, float(f"{self.median:.{digits}g}"), low, high)

    def text(self, name: str = "") -> str:
        shown = figure(name, self.median)
        if self.low == self.high:
            return shown
        return f"{shown} [{figure(name, self.low)}, {figure(name, self.high)}]"


def estimate(values: Sequence[float]) -> Estimate:
    """The median, between the two order statistics that the sign test gives."""
    ordered = np.sort(values)
    return _between(len(values), ordered, _sign_depth(len(values)))


class SignedRanks:
    """Wilcoxon's test of differences that were taken seed by seed."""

    name, paired, unit = "Wilcoxon signed-rank", True, "seed"

    def __init__(self, differences: Numbers) -> None:
        self.differences, self.size = differences, len(differences)
        self.least_p = 2.0 ** (1 - self.size)

    def size_for(self, level: float) -> int:
        return math.ceil(1 - math.log2(level))

    def difference(self) -> Estimate:
        """Hodges and Lehmann's estimate: the median of the means of all pairs."""
        first, second = np.triu_indices(self.size)
        means = np.sort((self.differences[first] + self.differences[second]) / 2)
        return _between(self.size, means, _signed_depth(self.size) if self.least_p <= ALPHA else 0)

    def result(self) -> tuple[float, bool]:
        """The two-sided p-value, and whether ours tend to be the higher."""
        from scipy import stats

        moved = self.differences[self.differences != 0]
        if len(moved) < 2:
            return 1.0, False
        ranks = np.sign(moved) * stats.rankdata(np.abs(moved))
        if len(np.unique(np.abs(moved))) == len(moved) <= _MOST_EXACT:
            return float(stats.wilcoxon(moved, method="exact").pvalue), bool(ranks.sum() > 0)
        return permuted([ranks], _first_sum, "samples"), bool(ranks.sum() > 0)


class Signs(SignedRanks):
    """The sign test, for differences that share no scale."""

    name, unit = "sign", "problem"

    def difference(self) -> Estimate:
        return estimate(self.differences.tolist())

    def result(self) -> tuple[float, bool]:
        from scipy import stats

        above, below = int(np.sum(self.differences > 0)), int(np.sum(self.differences < 0))
        return float(stats.binomtest(above, above + below).pvalue) if above + below else 1.0, above > below


class RankSums:
    """Mann and Whitney's test of two independent samples."""

    name, paired, unit = "Mann-Whitney U", False, "seed"

    def __init__(self, ours: Numbers, theirs: Numbers) -> None:
        self.ours, self.theirs, self.size = ours, theirs, min(len(ours), len(theirs))
        self.least_p = 2 / math.comb(len(ours) + len(theirs), len(ours))

    def size_for(self, level: float) -> int:
        return next(size for size in count(self.size) if 2 / math.comb(2 * size, size) <= level)

    def difference(self) -> Estimate:
        """Hodges and Lehmann's estimate: the median of the differences of all pairs."""
        gaps = np.sort(np.subtract.outer(self.ours, self.theirs), axis=None)
        depth = _sum_depth(len(self.ours), len(self.theirs)) if self.least_p <= ALPHA else 0
        return _between(self.size, gaps, depth)

    def result(self) -> tuple[float, bool]:
        from scipy import stats

        ranks = stats.rankdata(np.concatenate([self.ours, self.theirs]))
        ours, theirs = ranks[: len(self.ours)], ranks[len(self.ours) :]
        is_higher = bool(ours.mean() > theirs.mean())
        if len(np.unique(ranks)) == len(ranks) <= 2 * _MOST_EXACT:
            return float(stats.mannwhitneyu(ours, theirs, method="exact").pvalue), is_higher
        return permuted([ours, theirs], _first_sum, "independent"), is_higher


RankTest = SignedRanks | RankSums


def rank_test(sample: Sample, baseline: Sample) -> RankTest:
    """Seed by seed if three quarters of each side's runs have a partner with their seed."""
    ours, theirs = ({seed: _finite(value) for seed, value in side} for side in (sample, baseline))
    shared = [seed for seed in ours if seed is not None and seed in theirs]
    are_distinct = (len(ours), len(theirs)) == (len(sample), len(baseline))
    if are_distinct and len(shared) >= _PAIRED_SHARE * max(len(ours), len(theirs)):
        return SignedRanks(np.array([ours[seed] - theirs[seed] for seed in shared]))
    return RankSums(*(np.array([_finite(value) for _, value in side]) for side in (sample, baseline)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false verdict among them is at most the level."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return list(map(float, np.minimum(adjusted, 1)))


def permuted(
    samples: Sequence[Numbers],
    statistic: Callable[..., Any],
    kind: Literal["samples", "independent"],
    alternative: Literal["two-sided", "greater"] = "two-sided",
) -> float:
    """A p-value from all the permutations or, if they are many, from a fixed choice of them."""
    from scipy import stats

    return float(
        stats.permutation_test(
            samples,
            statistic,
            permutation_type=kind,
            alternative=alternative,
            vectorized=True,
            n_resamples=_PERMUTATIONS,
            batch=2000,
            rng=np.random.default_rng(0),
        ).pvalue
    )


def _first_sum(first: Numbers, *_: Numbers, axis: int) -> Any:
    return first.sum(axis)


def _finite(value: float) -> float:
    return min(max(value, -_WORST), _WORST)


def _between(runs: int, ordered: Numbers, depth: int) -> Estimate:
    """The median, and the values `depth` from each end."""
    ordered = np.where(np.abs(ordered) > _WORST / 4, np.copysign(np.inf, ordered), ordered)
    ends = (float(ordered[depth - 1]), float(ordered[-depth])) if depth else ()
    return Estimate(runs, float(np.median(ordered)), *ends)


def _depth(most: int, p_value: Callable[[int], Any]) -> int:
    """How many of a statistic's lowest values, from 0, the test rejects."""
    return bisect_left(range(most // 2), True, key=lambda statistic: p_value(statistic) > ALPHA)


@cache
def _sign_depth(size: int) -> int:
    if size < LEAST_FOR_INTERVAL:
        return 0
    from scipy import stats

    return _depth(size, lambda above: 2 * stats.binom.cdf(above, size, 0.5))


@cache
def _signed_depth(size: int) -> int:
    from scipy import stats

    def p_value(statistic: int) -> Any:
        ranks = []
        for rank in range(size, 0, -1):
            ranks.append(rank if rank <= statistic else -rank)
            statistic -= max(ranks[-1], 0)
        return stats.wilcoxon(ranks, correction=True, method=_method(size)).pvalue

    return _depth(size * (size + 1) // 2, p_value)


@cache
def _sum_depth(ours: int, theirs: int) -> int:
    from scipy import stats

    def p_value(statistic: int) -> Any:
        beaten = np.clip(statistic - theirs * np.arange(ours), 0, theirs)
        sample = beaten - np.linspace(0.1, 0.9, ours)
        return stats.mannwhitneyu(sample, np.arange(theirs), method=_method((ours + theirs) // 2)).pvalue

    return _depth(ours * theirs, p_value)


def _method(size: int) -> Literal["exact", "auto"]:
    return "exact" if size <= _MOST_EXACT else "auto"
