"""All of a run's randomness, from (random seed, round, lane, stream)."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

OPERATORS, PROBLEM, PARENTS, SEEDS = range(4)


def roll(random_seed: int, round: int, lane: int, stream: int, count: int = 1) -> NDArray[np.uint64]:
    """Raw PCG64 bits, which numpy keeps the same across releases, unlike what `Generator` makes of them."""
    # As numpy would cut the numbers into words itself, which takes it longer than all the rest.
    low, high = random_seed % 2**32, random_seed >> 32
    words = np.array([low, *[high] * bool(high), round, lane, stream], np.uint32)
    return np.random.PCG64(words).random_raw(count)


def choose_operators(
    weights: Sequence[float], random_seed: int, round: int, lane: int, count: int = 1
) -> NDArray[np.int64]:
    """Indices into the run's operators, drawn by the policy's weights."""
    edges = np.array(list(accumulate(int(weight * 2**32) for weight in weights)), np.uint64)
    tickets = roll(random_seed, round, lane, OPERATORS, count) % edges[-1]
    return np.asarray(edges.searchsorted(tickets, "right"))
