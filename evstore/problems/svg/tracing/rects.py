"""Recognise upright rectangles, with square or round corners."""

import math
from typing import NamedTuple

import numpy as np

from evstore.problems.svg.tracing.arrays import Floats, Points
from evstore.problems.svg.tracing.cutting import Run
from evstore.problems.svg.tracing.sketches import ARC, BEND, LINE, VALUES, Contour, enclosed

SHORTEST_PX = 0.35
"""A side or a corner's radius that is shorter is left out."""


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    radius: float

    def beyond(self, points: Points) -> Floats:
        """How far outside it each point is."""
        x = np.maximum(self.left - points.real, points.real - self.right) + self.radius
        y = np.maximum(self.top - points.imag, points.imag - self.bottom) + self.radius
        return np.asarray(np.hypot(x.clip(0), y.clip(0)) + np.minimum(np.maximum(x, y), 0) - self.radius)

    def contour(self, clockwise: bool) -> Contour:
        left, top, right, bottom, radius = self
        corners = np.array([left, right, right, left]) + 1j * np.array([top, top, bottom, bottom])
        corners = corners if clockwise else corners[::-1]
        sides = np.roll(corners, -1) - corners
        inset = radius * sides / np.abs(sides)
        nodes = np.column_stack([corners + inset, corners + sides - inset]).ravel()
        kinds, values = np.tile([LINE, ARC], 4), np.zeros((8, VALUES))
        values[:, :2] = nodes[:, None].view(float)
        values[kinds == ARC, BEND] = -math.pi / 4 if clockwise else math.pi / 4
        long = np.abs(np.roll(nodes, -1) - nodes) > 1e-6
        return Contour(kinds[long], values[long])


def rect_along(run: Run, price: float) -> Contour | None:
    """The rectangle that follows a closed run about as well as free segments would, if there is one."""
    points, area = run.points, enclosed(run.points)
    width, height = np.ptp(points.real), np.ptp(points.imag)
    if min(width, height) < 2 * SHORTEST_PX or abs(area) < 0.76 * width * height:
        return None
    steps = np.abs(np.roll(points, -1) - np.roll(points, 1)) / 2
    masses = run.weights * steps
    radius = min(math.sqrt(max(width * height - abs(area), 0) / (4 - math.pi)), width / 2, height / 2)
    rounded = Rect(points.real.min(), points.imag.min(), points.real.max(), points.imag.max(), radius)
    offers = []
    for start, segments in ((rounded._replace(radius=0), 0), (rounded, 1)):
        rect = _fitted(start, points, masses)
        misses = rect.beyond(points) ** 2
        if (misses * run.weights).max() < 0.03 + price and min(np.subtract(rect[2:4], rect[:2])) > 0.1:
            offers.append((misses @ masses + segments * price, rect))
    if offers and min(offers)[0] < price * (2 + steps.sum() / 30):
        return min(offers)[1].contour(area > 0)
    return None


def _fitted(rect: Rect, points: Points, masses: Floats) -> Rect:
    """By Gauss and Newton's method. Square corners stay square."""
    nudges = 1e-4 * np.eye(5)[: 4 + (rect.radius > 0)]
    for _ in range(4):
        misses = rect.beyond(points)
        slopes = np.array([Rect(*(rect + nudge)).beyond(points) - misses for nudge in nudges]) * 1e4
        step = np.linalg.solve(
            (slopes * masses) @ slopes.T + 1e-4 * np.eye(len(nudges)), slopes @ (masses * misses)
        )
        rect = Rect(*(rect - step @ nudges * 1e4).tolist())
    most = min(rect.right - rect.left, rect.bottom - rect.top) / 2
    if rect.radius < SHORTEST_PX:
        return rect._replace(radius=0.0)
    return rect._replace(radius=most) if rect.radius > most - SHORTEST_PX / 2 else rect
