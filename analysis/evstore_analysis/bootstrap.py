"""Medians with bootstrap intervals, and whether two samples differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evstore.figures import figure

Sample = Sequence[tuple[int | None, float]]
"""Each run's random seed and figure, in order of seed."""

_RESAMPLES = 4000
_LEAST_SEEDS = 5
"""With fewer, all the seeds agree by chance too often to call a difference."""


@dataclass(frozen=True)
class Estimate:
    """A median and its 95% interval, which one run does not have."""

    runs: int
    median: float
    low: float | None
    high: float | None

    def text(self, name: str) -> str:
        shown = figure(name, self.median)
        if self.low == self.high:
            return shown
        return f"{shown} [{figure(name, self.low)}, {figure(name, self.high)}]"


@dataclass(frozen=True)
class Contrast:
    """A group's headline figure less the baseline's."""

    difference: Estimate
    paired: bool
    verdict: str


def estimate(values: Sequence[float]) -> Estimate:
    return _interval(len(values), np.median(values), _medians(values, 0))


def contrast(sample: Sample, baseline: Sample, higher_is_better: bool) -> Contrast:
    """Seed by seed, where both have the same seeds."""
    (seeds, ours), (base_seeds, theirs) = zip(*sample, strict=True), zip(*baseline, strict=True)
    paired = seeds == base_seeds and None not in seeds and len(set(seeds)) == len(seeds)
    if paired:
        difference = estimate([a - b for a, b in zip(ours, theirs, strict=True)])
    else:
        gaps = _medians(ours, 0) - _medians(theirs, 1)
        difference = _interval(min(len(ours), len(theirs)), np.median(ours) - np.median(theirs), gaps)
    if difference.low is None or difference.high is None or difference.runs < _LEAST_SEEDS:
        verdict = "too few seeds to tell"
    elif difference.low <= 0 <= difference.high:
        verdict = "no clear difference"
    else:
        verdict = "better" if (difference.low > 0) == higher_is_better else "worse"
    return Contrast(difference, paired, verdict)


def _medians(values: Sequence[float], stream: int) -> NDArray[np.float64]:
    """Of resamples. Raw PCG64 bits stay the same in every numpy, and so do the intervals."""
    bits = np.random.PCG64(stream).random_raw((_RESAMPLES, len(values)))
    return np.asarray(np.median(np.sort(values)[bits % len(values)], axis=1))


def _interval(runs: int, median: Any, resampled: NDArray[np.float64]) -> Estimate:
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist() if runs > 1 else (None, None)
    return Estimate(runs, float(median), low, high)
