"""Weighing many doubtful edits at once, from measurements of programs that each hold about half of them.

Such a program is a mix. Its one measurement says something of every edit, so a hundred mixes tell as much
of each of fifty edits as fifty measurements of it beside its parent would. Sizes are in units of the noise.
"""

import random
from collections.abc import Sequence
from statistics import median

import numpy as np
from numpy.typing import NDArray

from evstore.rules.gate_fit import fitted
from evstore.rules.gate_noise import FAR
from evstore.rules.gate_odds import Belief, Odds

Mix = tuple[bool, ...]
"""Whether each edit is in."""

BATCH = 12
"""The mixes that are planned together, and so may be measured side by side."""
_VARIANCE_OF_A_BATCH = 5 / BATCH
_STRICTER = 2
"""An idle edit costs more here than in a trial, as nothing can take it out later."""
_SURE = 0.9
"""With many repeats, the least chance of helping that an edit must have to be wanted."""
_LEAST_DRIFT = 0.005
_LEAST_VARIED, _SETTLED = 8, 0.03
"""An edit is settled once its doubt is under this share of that of the eighth most doubtful."""
_BALANCE = 3
"""In a plan, what it counts that each edit is in half of a batch, beside that no two go in and out alike."""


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
        penalty, least_chance = _STRICTER * self._odds.penalty, _SURE * self._odds.strictness
        return tuple(
            round(belief.worth(penalty), 6) > 0 and round(belief.chance_of_helping - least_chance, 6) > 0
            for belief in self.beliefs
        )

    def planned(self, most: int) -> list[Mix]:
        """The next mixes to measure, or none if they would not be worth their price.

        A settled edit is in all of them or in none. So the others are measured beside what the result will
        hold, which matters if edits clash or need each other.
        """
        doubts = np.array([doubt(belief, self._odds) for belief in self.beliefs])
        if doubts.sum() <= BATCH * self._odds.price:
            return []
        varied = doubts > _SETTLED * np.sort(doubts)[-_LEAST_VARIED:][0]
        mix = np.array(self.wanted())
        mixes: list[Mix] = []
        for _ in range(min(most, BATCH)):
            mix[varied] = self._unlike(mixes, varied)
            mixes.append(tuple(mix.tolist()))
        return mixes

    def record(self, mixes: Sequence[Mix], scores: Sequence[float]) -> None:
        """Learn from mixes in the order in which they were measured."""
        self._mixes += mixes
        self._scores += scores
        centred = np.clip(np.array(self._scores) - median(self._scores), -FAR, FAR)
        sizes, variances = fitted(np.array(self._mixes) - 0.5, centred, self._before, self._drift)
        self.beliefs = [
            belief.given(size, variance)
            for belief, size, variance in zip(self._before, sizes, variances, strict=True)
        ]

    def _unlike(self, batch: Sequence[Mix], varied: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Which varied edits are in a mix that is as near to orthogonal to the others as flips can make it.

        It is all in integers, so every processor plans the same.
        """
        signs = 2 * np.array([*self._mixes, *batch], int).reshape(-1, len(varied))[:, varied] - 1
        overlaps = len(signs) * signs.T @ signs - np.outer(signs.sum(0), signs.sum(0))
        np.fill_diagonal(overlaps, 0)
        excess = _BALANCE * len(signs) * signs[len(self._mixes) :].sum(0)
        row = np.array([1 if self._dice.random() < 0.5 else -1 for _ in signs.T])
        while (gains := row * (overlaps @ row + excess)).max() > 0:
            row[gains.argmax()] *= -1
        return row > 0


def doubt(belief: Belief, odds: Odds) -> float:
    """What a batch of mixes adds to the worth of the decision on one edit."""
    return round(belief.worth_of_measuring(_STRICTER * odds.penalty, 8, _VARIANCE_OF_A_BATCH), 6)
