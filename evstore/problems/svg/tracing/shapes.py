"""Make a drawing of a picture whose every point has a paint."""

import math

import numpy as np

from evstore.problems.svg.tracing.arrays import Floats
from evstore.problems.svg.tracing.curves import cut
from evstore.problems.svg.tracing.guides import guide
from evstore.problems.svg.tracing.joins import join
from evstore.problems.svg.tracing.outlines import stack
from evstore.problems.svg.tracing.regions import despeckle
from evstore.problems.svg.tracing.segments import Segments
from evstore.problems.svg.tracing.writing import Document, number, path_data

MAX_SHAPES = 6000
SEGMENT_PRICE = 0.12
"""The squared distance, summed along an edge of black on white, that one more line must save."""
SPECK_WORTH = 150.0


def draw(found: Segments, width: int, height: int, coarseness: float) -> bytes:
    size = np.array(found.labels.shape[::-1]) / found.scale
    zoom = np.array([width, height]) / size
    # In an icon, each pixel is a larger part of the whole.
    tolerance = coarseness * found.doubt * min(1.0, math.sqrt(size.max() / 256))
    paints, palette = found.fields.paints, found.fields.palette()
    regions, firsts, labels = despeckle(
        found.labels, palette, found.scale, SPECK_WORTH * tolerance, MAX_SHAPES
    )

    document = Document(width, height, zoom)
    opaque = np.array([paint.opaque for paint in paints])[labels]
    if opaque.all():
        backing = np.bincount(
            labels[np.hstack([regions[0], regions[-1], regions[:, 0], regions[:, -1]])]
        ).argmax()
        document.back(paints[backing])
        blank = labels == backing
    else:
        blank = np.array([paint.clear for paint in paints])[labels]
    stacked = stack(regions, firsts, opaque, blank)

    price, colours = SEGMENT_PRICE * tolerance, palette[labels]
    decimals = int(np.clip(math.ceil(-math.log10(1.4 * math.sqrt(price) * zoom.max()) - 0.05), 0, 2))
    for region, loops in stacked.loops.items():
        guides = [guide(loop, regions, stacked.heights, colours, found.scale, price) for loop in loops]
        circle = _circle(*guides[0], price) if len(guides) == 1 and found.doubt < 5 else None
        if circle is not None:
            x, y, radius = (number(value, decimals + 1) for value in circle * np.resize(zoom, 3))
            document.add(f'circle cx="{x}" cy="{y}" r="{radius}"', paints[labels[region]])
            continue
        data = ""
        for points, weights in guides:
            samples, starts, curves, is_curve = cut(points, weights, price)
            nodes = join(samples, starts, curves, is_curve)
            nodes = np.where(np.abs(nodes) < 0.25, 0, np.where(np.abs(nodes - size) < 0.25, size, nodes))
            data += path_data(nodes * zoom, is_curve, decimals)
        if data:
            document.add(f'path d="{data}"', paints[labels[region]])
    return document.text()


def _circle(points: Floats, weights: Floats, price: float) -> Floats | None:
    """The centre and radius, if a circle fits about as well as curves would."""
    if len(points) < 12:
        return None
    terms = np.column_stack([points - points[0], np.ones(len(points))])
    weighted = terms.T * weights
    squares = np.square(terms[:, :2]).sum(axis=1)
    centre = points[0] + np.linalg.solve(weighted @ terms + 1e-9 * np.eye(3), weighted @ squares)[:2] / 2
    distances = np.hypot(*(points - centre).T)
    radius = float(distances @ weights / weights.sum())
    misses = np.square(distances - radius) * weights
    length = 2 * math.pi * radius
    fits = misses.mean() * length < price * (2 + length / 20) and misses.max() < 0.05 + price
    return np.array([*centre, radius]) if fits and radius < np.ptp(points, axis=0).min() else None
