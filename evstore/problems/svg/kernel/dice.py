"""A lane's random numbers, from its own seed and nothing else."""

import numpy as np

from evstore.problems.svg.kernel.jit import compiled
from evstore.problems.svg.kernel.scene import Scene

_MULTIPLIER, _INCREMENT, _DROPPED = (
    np.uint64(6364136223846793005),
    np.uint64(1442695040888963407),
    np.uint64(32),
)


@compiled
def uniform(s: Scene) -> float:
    s.dice = s.dice * _MULTIPLIER + _INCREMENT
    return float(s.dice >> _DROPPED) / 2**32


@compiled
def below(s: Scene, count: int) -> int:
    return int(uniform(s) * count)


@compiled
def chance(s: Scene, share: float) -> bool:
    return uniform(s) < share


@compiled
def either_way(s: Scene) -> float:
    """Between -1 and 1."""
    return 2 * uniform(s) - 1
