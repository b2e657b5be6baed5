"""Whether a draw changed anything, and whether it takes its parent's place in a lane.

Both work alike on numbers and arrays, and compile under numba, so a lane's inner loop, the fold and replay
decide with the same code.
"""

from typing import Any

import numpy as np

CHANGED, NO_OP, INVALID = VERDICTS = ("changed", "no-op", "invalid")


def screened_out(by_bytes: Any, same_bytes: Any, same_as_parent: Any) -> Any:
    """Whether the screen calls a draw a no-op. `by_bytes` is `rules.screen == "before"`."""
    return same_as_parent & (same_bytes | np.logical_not(by_bytes))


def survives(passed: Any, loss: Any, parent_loss: Any) -> Any:
    """Whether a valid draw that `passed` the screen becomes its lane's head."""
    return passed & (loss <= parent_loss)
