"""The gain that a run reports, with its 95% interval, from measurements that chose nothing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from statistics import median, stdev
from typing import Any

from msgspec.structs import replace

from evstore.events.code import Proved
from evstore.rules.gate import finite, mean, rounded

_LENT_PAIRS, _LIKELY = 3, 1.5
_OUTLYING = 8.0
"""A pair is left out if it is this many median distances from the median pair. Few of a normal noise are."""


@dataclass(frozen=True)
class Fresh:
    """More is better. A program that failed has no score, and then there is no gain."""

    source_score: float | None
    score: float | None
    evaluations: int
    gain: float | None = None
    low: float | None = None
    high: float | None = None
    error: float | None = None
    is_exact: bool = False

    @classmethod
    def of_source(cls, score: float | None, evaluations: int) -> "Fresh":
        """When the result is the source itself."""
        return cls(score, score, evaluations, 0.0, 0.0, 0.0, 0.0, is_exact=True)

    @property
    def is_likely(self) -> bool:
        """Whether the gain is clear enough of its standard error to be a better bet than the source."""
        return self.gain is not None and self.gain > _LIKELY * (self.error or 0.0)

    def as_proof(self, round: int, id: int, holdout: "Fresh | None", sign: int = 1) -> Proved:
        """`sign` is -1 if the task's own number is one to minimise."""

        def figures(fresh: Fresh, prefix: str) -> dict[str, Any]:
            scores = {"source_score": fresh.source_score, "score": fresh.score}
            shown = {name: score and sign * score for name, score in scores.items()}
            gains = {"gain": fresh.gain, "low": fresh.low, "high": fresh.high}
            return {prefix + name: value for name, value in (shown | gains).items()}

        proved = Proved(round=round, id=id, evaluations=self.evaluations, **figures(self, ""))
        if holdout is None:
            return proved
        return replace(proved, confirmed=(holdout.low or 0.0) > 0, **figures(holdout, "holdout_"))


def fresh_gain(
    source: Sequence[float | None], result: Sequence[float | None], *, exact: bool, noise: float = 0.0
) -> Fresh:
    """From pairs that were measured one after the other, by Student's t. None is a failed evaluation.

    `noise` is the standard deviation of one measurement, if it is known. It steadies a few pairs.
    """
    evaluations = len(source) + len(result)
    pairs = [(a, b) for a, b in zip(source, result, strict=True) if a is not None and b is not None]
    # One failure in many is the machine's: the gate has measured this program too.
    if len(pairs) < max(0.75 * len(source), 1):
        usable = ([score for score in scores if score is not None] for scores in (source, result))
        before, after = (mean(scores) if 4 * len(scores) >= 3 * len(source) else None for scores in usable)
        return Fresh(before, after, evaluations)
    gaps = [b / 4 - a / 4 for a, b in pairs]
    if len(pairs) >= 6:
        middle = median(gaps)
        spread = median(abs(gap - middle) for gap in gaps) or math.inf
        pairs = [
            pair for pair, gap in zip(pairs, gaps, strict=True) if abs(gap - middle) <= _OUTLYING * spread
        ]
        gaps = [b / 4 - a / 4 for a, b in pairs]
    before, after = (mean(scores) for scores in zip(*pairs, strict=True))
    gain = finite(after - before)
    if exact:
        return Fresh(before, after, evaluations, gain, gain, gain, 0.0, is_exact=True)
    if len(pairs) < 2:
        return Fresh(before, after, evaluations, gain)
    own, lent = len(gaps) - 1, _LENT_PAIRS if noise else 0
    spread = math.hypot(4 * stdev(gaps) * math.sqrt(own), noise * math.sqrt(2 * lent)) / math.sqrt(own + lent)
    error = finite(spread / math.sqrt(len(gaps)))
    reach = error * round(float(import_module("scipy.special").stdtrit(own + lent, 0.975)), 4)
    return Fresh(
        before, after, evaluations, gain, rounded(gain - reach, error), rounded(gain + reach, error), error
    )


def fresh_share(winners: Sequence[str | None]) -> Fresh:
    """The result's share of its games against the source, which would get half, by Wilson's interval."""
    games = len(winners)
    share = (winners.count("candidate") + winners.count("draw") / 2) / games
    centre = (share + 1.92 / games) / (1 + 3.84 / games)
    reach = 1.96 * math.sqrt(share * (1 - share) / games + 0.96 / games**2) / (1 + 3.84 / games)
    return Fresh(
        0.5, share, games, share - 0.5, round(centre - reach - 0.5, 4), round(centre + reach - 0.5, 4)
    )
