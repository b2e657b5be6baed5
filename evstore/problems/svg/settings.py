"""The constants of a drawing search. They follow from its input, never from the machine or the budget."""

import math
from typing import Any

from evstore.problems.svg.evaluators import LOSS
from evstore.problems.svg.images import Pixels
from evstore.problems.svg.target import is_textured, working_size

PIXEL_WEIGHTS = (4, 1, 2)
"""Of `colour`, `edge` and `shape` in the loss."""
POLICY_WINDOW = 3
"""Rounds. They are long, and what pays changes from one stage to the next."""
_TRACED_SHAPES = 400


def constants(target: Pixels, seed_shapes: int | None, evaluator: str) -> dict[str, Any]:
    """`seed_shapes` is of the largest seed, and None for a photograph, whose traces come later."""
    height, width = target.shape[:2]
    shapes = _TRACED_SHAPES if seed_shapes is None else seed_shapes
    # An edge's error grows with its length, so what a number must win grows with the target's side.
    # It is up to twice as much for a sketch of a few shapes, which one patch would spoil.
    price = max(500, round(max(2, 4 - shapes / 50) * math.sqrt(math.prod(working_size(width, height)))))
    if shapes >= _TRACED_SHAPES and is_textured(target):
        # The edges of a photo are faint, and at the full price few of them would stay.
        price //= 5
    # A lane must be long beside sending and merging its drawing, and the rounds beside their check.
    lane_draws = 1024 if shapes < 200 else 2048
    # Where the loss also judges, the lowest loss is the one to check. Checking it after every round means
    # that a longer run sees all that a shorter one did. Only a very large drawing is checked less often.
    rivals = 1 if evaluator == LOSS or width * height >= 4_000_000 else 2
    check_draws = (width * height / 50 + 40 * shapes) / (6 if evaluator == LOSS else 1)
    return {
        "loss_weights": (*PIXEL_WEIGHTS, price),
        "lane_draws": lane_draws,
        "near_tie": 0.0,
        "front_size": rivals,
        "check_rounds": min(max(math.ceil(check_draws / (8 * lane_draws)), 1), 16),
        # Traces are in place already, so the best is known at once. Sketches need time to show their worth.
        "halving_rounds": 1 if seed_shapes is None else 3,
    }
