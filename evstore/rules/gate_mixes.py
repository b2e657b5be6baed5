"""Weighing many doubtful edits at once, from measurements of programs that each hold about half of them.

Such a program is a mix. Its one measurement says something of every edit, so a hundred mixes tell as much
of each of fifty edits as fifty measurements of it beside its parent would. Sizes are in units of the noise.
"""

import random
from collections.abc import Sequence
from statistics import median

import numpy as np

from evstore.rules.gate_noise import FAR
from evstore.rules.gate_odds import Belief, Floats, Odds

Mix = tuple[bool, ...]
"""Whether each edit is in."""

BATCH = 12
"""The mixes that are planned together, and so may be measured side by side."""
_VARIANCE_OF_A_BATCH = 5 / BATCH
_STRICTER = 2
"""An idle edit costs more here than in a trial, as nothing can take it out later."""
_LEAST_DRIFT = 0.005
_FREEDOM = 6.0
"""Of the Student's t that takes a far measurement for an outlier, and a far step of the level for a jump."""


class Blend:
    """Plans mixes, and learns from their scores what to believe of each edit.

    Args:
        beliefs: What is known of each edit so far.
        odds: The gate's.
        drift: The variance that drift adds with each measurement.
        seed: Decides among equally good plans.
    """

    def __init__(self, beliefs: Sequence[Belief], odds: Odds, drift: float, seed: int) -> None:
        self.beliefs = self._before = list(beliefs)
        self._odds, self._drift = odds, max(drift, _LEAST_DRIFT)
        self._dice = random.Random(seed)
        self._mixes: list[Mix] = []
        self._scores: list[float] = []

    def wanted(self) -> Mix:
        """The edits that are worth having, as things stand."""
        return tuple(round(belief.worth(_STRICTER * self._odds.penalty), 6) > 0 for belief in self.beliefs)

    def planned(self, most: int) -> list[Mix]:
        """The next mixes to measure, or none if they would not be worth their price."""
        if sum(doubt(belief, self._odds) for belief in self.beliefs) <= BATCH * self._odds.price:
            return []
        mixes: list[Mix] = []
        for _ in range(min(most, BATCH)):
            mixes.append(self._unlike([*self._mixes, *mixes]))
        return mixes

    def record(self, mixes: Sequence[Mix], scores: Sequence[float]) -> None:
        """Learn from mixes in the order in which they were measured."""
        self._mixes += mixes
        self._scores += scores
        means = np.array([belief.mean for belief in self._before])
        variances = np.array([belief.deviation**2 + 0.01 for belief in self._before])
        scores_about = np.clip(np.array(self._scores) - median(self._scores), -FAR, FAR)
        sizes, doubts = _fitted(np.array(self._mixes) - 0.5, scores_about, means, variances, self._drift)
        # What the mixes alone say of an edit is the fit with that edit's own prior taken out again.
        precisions = np.maximum(1 / doubts - 1 / variances, 1e-6)
        told = (sizes / doubts - means / variances) / precisions
        self.beliefs = [
            belief.given(size, 1 / precision) if precision > 1e-3 else belief
            for belief, size, precision in zip(self._before, told, precisions, strict=True)
        ]

    def _unlike(self, mixes: Sequence[Mix]) -> Mix:
        """One that is as near to orthogonal to these as single flips can make it. It is all in integers."""
        signs = 2 * np.array(mixes, int).reshape(-1, len(self.beliefs)) - 1
        row = np.array([1 if self._dice.random() < 0.5 else -1 for _ in signs.T])
        overlaps, pull = signs.T @ signs, signs.sum(0)
        np.fill_diagonal(overlaps, 0)
        while (gains := row * (overlaps @ row + pull)).max() > 0:
            row[gains.argmax()] *= -1
        return tuple(bool(sign > 0) for sign in row)


def doubt(belief: Belief, odds: Odds) -> float:
    """What a batch of mixes adds to the worth of the decision on one edit."""
    return round(belief.worth_of_measuring(_STRICTER * odds.penalty, 8, _VARIANCE_OF_A_BATCH), 6)


def _fitted(
    design: Floats, scores: Floats, means: Floats, variances: Floats, drift: float
) -> tuple[Floats, Floats]:
    """Each edit's effect and its variance, if a score is the sum of its edits, a walking level and noise."""
    count = len(scores)
    prior = design * variances @ design.T
    surprises = scores - design @ means
    later = np.tri(count)  # a step moves the level of its own measurement, and of all after it
    # The first pass lets the level move freely, so that a jump is not taken for a run of outliers.
    noises, steps = np.ones(count), np.full(count, 0.5)
    for _ in range(5):
        steps[0] = 1e4
        inverse = np.linalg.inv(prior + later * steps @ later.T + np.diag(noises))
        pulls, own = inverse @ surprises, np.diag(inverse)
        # Edits that do not add up leave more than noise unexplained.
        scale = max(median((pulls**2 / own).tolist()) / 0.455 / (1 + 3 / count**0.5), 1.0)
        noises = scale * np.maximum((_FREEDOM + (noises * pulls) ** 2 / scale) / (_FREEDOM + 2), 1) ** 2
        steps = drift + np.where((moved := steps * (later.T @ pulls)) ** 2 > 1.5, moved**2, 0)
    weighed = (design * variances).T
    return means + weighed @ pulls, variances - np.sum(weighed @ inverse * weighed, axis=1)
