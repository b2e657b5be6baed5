"""All of a run's randomness, from (random seed, round, lane, stream)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

OPERATORS, PROBLEM, PARENTS, SEEDS = range(4)


def roll(random_seed: int, round: int, lane: int, stream: int, count: int = 1) -> NDArray[np.uint64]:
    """Raw PCG64 bits, which numpy keeps the same across releases, unlike what `Generator` makes of them."""
    return np.random.PCG64([random_seed, round, lane, stream]).random_raw(count)


def choose_operators(
    weights: Sequence[float], random_seed: int, round: int, lane: int, count: int = 1
) -> NDArray[np.int64]:
    """Indices into the run's operators, drawn by the policy's weights."""
    edges = np.cumsum(np.floor(np.asarray(weights) * 2**32).astype(np.uint64))
    tickets = roll(random_seed, round, lane, OPERATORS, count) % edges[-1]
    return np.asarray(np.searchsorted(edges, tickets, side="right"), np.int64)
