"""What a draw costs its operator, and what an admission earns it."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evstore.rules.switches import Rules

FULL_REWARD = 10**9


def charged(rules: Rules, passed: ArrayLike) -> NDArray[np.bool_]:
    """Whether a draw counts against its operator."""
    return np.logical_or(passed, rules.reward == "after")


def reward(rules: Rules, gain: ArrayLike, parent_loss: ArrayLike) -> NDArray[np.int64]:
    """What an admitted draw earns: 1 for surviving, or its gain in billionths of the parent's loss."""
    gained = np.fmax(gain, 0.0)
    if rules.reward == "before":
        return np.ones_like(gained, dtype=np.int64)
    scale = np.fmax(np.abs(parent_loss), gained)
    return np.asarray(np.ceil(gained / np.where(scale > 0, scale, 1.0) * FULL_REWARD), dtype=np.int64)
