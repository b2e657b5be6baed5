"""The default evaluator's likeness: the search's own three measures, on a render of the written file."""

from collections.abc import Sequence

import numpy as np

from evstore.problems.svg.compiling import compiled
from evstore.problems.svg.images import Pixels, is_opaque


def unlikeness(picture: Pixels, target: Pixels, weights: Sequence[float]) -> float:
    """`colour`, `edge` and `shape` under these weights. Both pictures are straight RGBA of one size."""
    measures = _measures(np.ascontiguousarray(picture), np.ascontiguousarray(target), is_opaque(target))
    return float(sum(weight * measure for weight, measure in zip(weights, measures, strict=True)))


@compiled
def _span(miss: int, alpha: int) -> int:
    return max(miss, alpha, 0) - min(miss, alpha, 0)


@compiled
def _measures(picture: Pixels, target: Pixels, on_white: bool) -> tuple[int, int, int]:
    height, width = target.shape[:2]
    misses, totals = np.zeros((2, width, 4), np.int64), np.zeros((width // 8 + 1, 4), np.int64)
    colour = edge = shape = 0
    for y in range(height):
        row, above = misses[y & 1], misses[1 - (y & 1)]
        for x in range(width):
            drawn, wanted = np.int64(picture[y, x, 3]), np.int64(target[y, x, 3])
            row[x, 3] = 0 if on_white else wanted - drawn
            totals[x >> 3, 3] += row[x, 3]
            for c in range(3):
                shown = (picture[y, x, c] * drawn + 127) // 255 + (255 - drawn) * on_white
                row[x, c] = (target[y, x, c] * wanted + 127) // 255 - shown
                totals[x >> 3, c] += row[x, c]
                colour += _span(row[x, c], row[x, 3])
                if x & 7:
                    edge += _span(row[x, c] - row[x - 1, c], row[x, 3] - row[x - 1, 3])
                if y & 7:
                    edge += _span(row[x, c] - above[x, c], row[x, 3] - above[x, 3])
        for tile in range(len(totals) if y & 7 == 7 or y == height - 1 else 0):
            for c in range(4):
                shape += _span(totals[tile, c], totals[tile, 3]) if c < 3 else 0
                totals[tile, c] = 0
    return colour, edge, shape
