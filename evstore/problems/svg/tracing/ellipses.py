"""Recognise circles and upright ellipses, even where upper shapes hide a part."""

import math

import numpy as np

from evstore.problems.svg.tracing.arrays import Floats, Ints, Labels, Mask
from evstore.problems.svg.tracing.outlines import FRAME

MARGIN_PX = 0.75
SEAM_PX = 8
"""The length over which it may meet an upper shape edge to edge."""
LEAST_SEEN = 0.4
"""The share of its outline that must show."""


def ellipse(points: Floats, weights: Floats, hidden: Mask, price: float) -> Floats | None:
    """The centre and two radii, if an ellipse fits what shows of an outline about as well as curves would."""
    if np.count_nonzero(~hidden) < max(12, LEAST_SEEN * len(points)):
        return None
    origin = points.mean(axis=0)
    (x, y), weights = (points[~hidden] - origin).T, weights[~hidden]
    for terms in (3, 4):
        # x² + y² = ax + by + c + d(x² - y²), where a circle has no d.
        columns = np.array([x, y, np.ones(len(x)), x * x - y * y][:terms])
        weighted = columns * weights
        solved = np.linalg.solve(weighted @ columns.T + 1e-6 * np.eye(terms), weighted @ (x * x + y * y))
        a, b, c, d = [*solved.tolist(), 0.0][:4]
        if abs(d) > 0.95:
            return None
        centre_x, centre_y = a / (2 - 2 * d), b / (2 + 2 * d)
        level = c + (a * centre_x + b * centre_y) / 2
        away_x, away_y = (1 - d) * (x - centre_x), (1 + d) * (y - centre_y)
        beyond = away_x * (x - centre_x) + away_y * (y - centre_y) - level
        misses = weights * beyond**2 / (4 * (away_x**2 + away_y**2) + 1e-9)
        radii = np.sqrt(max(level, 0) / np.array([1 - d, 1 + d]))
        length = math.pi * radii.sum()
        if misses.mean() * length < price * (5 - terms + length / 20) and misses.max() < 0.05 + price:
            small_enough = 0 < radii.max() < np.ptp(points, axis=0).max()
            return np.array([*(origin + np.array([centre_x, centre_y])), *radii]) if small_enough else None
    return None


def stands_for(shape: Floats, loop: Ints, regions: Labels, heights: Ints, scale: int, doubt: float) -> bool:
    """Whether the ellipse holds a loop's region, overlaps what hides it, and covers nothing that shows.

    With `doubt` above 1, the region's own outline is that many times less exact.
    """
    region, shape = regions[loop[0, 0], loop[0, 1]], shape * scale
    low, high = (shape[:2] - shape[2:])[::-1], (shape[:2] + shape[2:])[::-1]
    if (low < -scale).any() or (high > np.array(regions.shape) + scale).any():
        return False  # some viewers show what lies outside the viewBox

    def depth_px(rows: Ints, columns: Ints) -> Floats:
        out = np.hypot((columns + 0.5 - shape[0]) / shape[2], (rows + 0.5 - shape[1]) / shape[3])
        return np.asarray((1 - out) * shape[2:].min() / scale)

    depths = depth_px(loop[:, 0], loop[:, 1])
    hidden = (loop[:, 3] != FRAME) & (heights[loop[:, 3]] > heights[region])
    if depths.min() < -MARGIN_PX * doubt or np.count_nonzero(depths[hidden] < 0.5) > SEAM_PX * doubt * scale:
        return False
    low, high = np.maximum(low, 0), np.minimum(high, regions.shape)
    rows, columns = (np.arange(int(low[axis]), int(high[axis]), scale) for axis in range(2))
    covered = regions[rows[:, None], columns][depth_px(rows[:, None], columns) > MARGIN_PX * doubt]
    return bool(((covered == region) | (heights[covered] > heights[region])).all())
