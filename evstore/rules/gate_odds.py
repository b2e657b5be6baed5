"""What to believe of an edit's effect, and whether another measurement is worth its cost.

A belief is a mixture of normal distributions: one at zero, for an edit that does nothing, and a ladder of
gains and of harms, each twice the one before. All sizes are in units of the noise.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from evstore.rules.gate_noise import OUTLIER_SPREAD

Floats = NDArray[np.float64]

_RUNGS = 2.0 ** np.arange(-3, 10)
LARGEST = float(_RUNGS[-1])
_MEANS = np.concatenate([[0], _RUNGS, -_RUNGS])
_VARIANCES = (0.35 * _MEANS) ** 2 + 1e-9
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(9)
_NODE_WEIGHTS = _NODE_WEIGHTS / _NODE_WEIGHTS.sum()
_PENALTY = 0.215
"""What keeping an edit that does not help is taken to cost, in usual gains."""
_SAME_ELSEWHERE = 0.9
"""The chance that an edit has the same effect on one parent as on another."""
_SURPRISE = 4.0
"""How much larger than twice its known effect it may then be."""


def _ladder(scale: float) -> Floats:
    """An exponential distribution of sizes, and a little of every size."""
    edges = np.concatenate([[0], _RUNGS[:-1] * np.sqrt(2), [np.inf]])
    return np.asarray(0.94 * -np.diff(np.exp(-edges / scale)) + 0.06 / len(_RUNGS))


def _worlds() -> tuple[Floats, Floats]:
    """Kinds of task, by how many of their edits help and harm and by how much; and how likely each is."""
    scales = (0.15, 0.4, 1, 2.5, 6, 25, 200)
    shares = ((0.25, 0.2, 0.55), (0.6, 0.1, 0.3), (0.25, 0.05, 0.7), (0.15, 0.55, 0.3))
    worlds = list(product(shares, scales, scales))
    weights = [
        np.concatenate([[idle], helpful * _ladder(gain), harmful * _ladder(harm)])
        for (idle, helpful, harmful), gain, harm in worlds
    ]
    odds = [
        -(np.log(harm / gain / 1.5) ** 2) / 3 - (share != shares[0]) - 1.2 * (gain < 1)
        for share, gain, harm in worlds
    ]
    return np.array(weights), np.array(odds)


_WORLDS, _LOG_ODDS = _worlds()


def _normal(x: Floats | float, mean: Floats, variance: Floats) -> Floats:
    return np.asarray(
        np.exp(-np.minimum((x - mean) ** 2 / variance, 1000) / 2) / np.sqrt(2 * np.pi * variance)
    )


@dataclass(frozen=True)
class Belief:
    weights: Floats
    means: Floats
    variances: Floats
    helps: NDArray[np.bool_]

    @classmethod
    def learnt(cls, gaps: Sequence[tuple[float, float]]) -> "Belief":
        """About a new edit, from the size and variance of the gaps that earlier edits made."""
        sizes, variances = np.array(gaps, float).reshape(-1, 2).T[:, :, None]
        fits = _normal(np.clip(sizes, -LARGEST, LARGEST), _MEANS, _VARIANCES + variances) @ _WORLDS.T
        odds = _LOG_ODDS + np.log(fits).sum(0)
        odds = np.exp(odds - odds.max())
        return cls(odds @ _WORLDS / odds.sum(), _MEANS, _VARIANCES, _MEANS > 0)

    def within(self, size: float) -> "Belief":
        """Where no effect can be greater than `size`."""
        weights = self.weights * (np.abs(self.means) <= size)
        return Belief(weights / weights.sum(), self.means, self.variances, self.helps)

    def reversed(self) -> "Belief":
        """About taking the edit out. `helps` is still said of the edit."""
        return Belief(self.weights, -self.means, self.variances, self.helps)

    def given(self, size: float, variance: float, outliers: float = 0.0) -> "Belief":
        """After a measured gap which, with the chance `outliers`, says nothing."""
        size = max(min(size, LARGEST), -LARGEST)
        total = self.variances + variance
        weights = self.weights * _normal(size, self.means, total)
        means = self.means + self.variances / total * (size - self.means)
        usual = Belief(weights / weights.sum(), means, self.variances * variance / total, self.helps)
        if not outliers:
            return usual
        wide = OUTLIER_SPREAD**2
        wild = self.weights * outliers / (np.pi * OUTLIER_SPREAD * (1 + (size - self.means) ** 2 / wide))
        unmoved = Belief(wild / wild.sum(), self.means, self.variances, self.helps)
        return usual.mixed(unmoved, wild.sum() / (wild.sum() + weights.sum()))

    def carried(self, size: float, variance: float) -> "Belief":
        """About an edit that made this gap on another parent."""
        otherwise = self.within(_SURPRISE + 2 * abs(size))
        return self.given(size, variance).mixed(otherwise, 1 - _SAME_ELSEWHERE)

    def mixed(self, other: "Belief", share: float) -> "Belief":
        return Belief(
            np.concatenate([(1 - share) * self.weights, share * other.weights]),
            np.concatenate([self.means, other.means]),
            np.concatenate([self.variances, other.variances]),
            np.concatenate([self.helps, other.helps]),
        )

    @property
    def mean(self) -> float:
        return float(self.weights @ self.means)

    @property
    def deviation(self) -> float:
        return float(np.sqrt(self.weights @ (self.variances + (self.means - self.mean) ** 2)))

    @property
    def chance_of_helping(self) -> float:
        return float(self.weights[self.helps].sum())

    @property
    def usual_gain(self) -> float:
        """The geometric mean of the gains of edits that help."""
        weights = self.weights[self.helps]
        return float(np.exp(weights @ np.log(self.means[self.helps]) / weights.sum()))

    def worth(self, penalty: float) -> float:
        """The expected worth of keeping: the effect, less `penalty` if the edit does not help."""
        return float(self.weights @ (self.means - penalty * ~self.helps))

    def worth_of_measuring(self, penalty: float, most: int, variance_of_one: float) -> float:
        """What an evaluation adds to the worth of the decision, under the best plan of up to `most` more."""
        likely = self.weights > 1e-4
        weights, means, variances = self.weights[likely], self.means[likely], self.variances[likely]
        worths = means - penalty * ~self.helps[likely]
        plans = np.array(sorted({1, min(3, most), min(8, most)}))
        totals = variances + variance_of_one / plans[:, None]
        # Axes: the plan, the part of the mixture that is true, what would be seen, the part believed after.
        seen = (means[:, None] + np.sqrt(totals)[:, :, None] * _NODES)[..., None]
        totals = totals[:, None, None, :]
        after = weights * _normal(seen, means, totals)
        then = (after * (worths + variances / totals * (seen - means))).sum(-1) / after.sum(-1)
        # Only a change of mind is worth anything.
        regrets = np.maximum(-then if weights @ worths > 0 else then, 0)
        return float(np.max(regrets @ _NODE_WEIGHTS @ weights / plans))


@dataclass(frozen=True)
class Odds:
    """What a run's edits have taught, where the noise is `unit` in the score's own units."""

    unit: float
    prior: Belief
    """About a new edit."""
    stake: float
    """The usual gain of an edit that helps."""
    strictness: float
    """From 0 to 1. With few repeats nothing can be sure, so less is asked of an edit."""
    price: float
    """What an evaluation must be worth."""

    @classmethod
    def learnt(cls, gaps: tuple[tuple[float, float], ...], unit: float, repeats: int) -> "Odds":
        """From the size and error of earlier gaps. The fewer the `repeats`, the dearer is an evaluation."""
        prior = _learnt(gaps, 2 ** (math.floor(8 * math.log2(unit) - 0.01) / 8))
        stake = min(max(1.6 * prior.usual_gain, 0.5), 3.0)
        return cls(unit, prior, stake, max(1 - 2.2 / repeats, 0.25), stake / repeats**2.5)

    @property
    def penalty(self) -> float:
        """What keeping an edit that does not help is taken to cost."""
        return _PENALTY * self.stake * self.strictness

    def about(self, gain: float, error: float) -> Belief:
        """An edit that was measured elsewhere. One with no error was measured before any noise was seen."""
        return self.prior.carried(*_scaled(gain, error or 1.5 * self.unit, self.unit))

    def foreseen(self, gain: float, error: float) -> Belief:
        """A change whose gain is known from mixes. It "helps" only in the case that they were wrong."""
        size, variance = _scaled(gain, error, self.unit)
        as_known = Belief(np.ones(1), np.array([size]), np.array([variance]), np.zeros(1, np.bool_))
        otherwise = self.prior.within(2 * _SURPRISE + 2 * abs(size))
        return as_known.mixed(replace(otherwise, helps=np.ones_like(otherwise.helps)), 1 - _SAME_ELSEWHERE)


@lru_cache(maxsize=4)
def _learnt(gaps: tuple[tuple[float, float], ...], unit: float) -> Belief:
    """The unit comes in coarse steps, so that most looks find this already worked out."""
    return Belief.learnt([_scaled(size, error, unit) for size, error in gaps])


def _scaled(size: float, error: float, unit: float) -> tuple[float, float]:
    return max(min(size / unit, LARGEST), -LARGEST), min(max(error / unit, 0.01), LARGEST) ** 2
