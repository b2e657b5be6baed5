"""Recognise circles and upright ellipses, even where upper shapes hide a part."""

import math

import numpy as np

from evstore.problems.svg.tracing.arrays import Floats, Mask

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
        if misses.mean() > 0.02 * radii.max() ** 2:
            break
    return None


def fits(shape: Floats, own: Mask, spoilt: Mask, xs: Floats, ys: Floats) -> bool:
    """Whether, on a grid, the ellipse holds all its `own` points and none that it would leave `spoilt`."""
    distances = np.hypot((xs - shape[0]) / shape[2], (ys[:, None] - shape[1]) / shape[3])
    margin = 0.75 / shape[2:].min()
    return not ((own & (distances > 1 + margin)).any() or (spoilt & (distances < 1 - margin)).any())
