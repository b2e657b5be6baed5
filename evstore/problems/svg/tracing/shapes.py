"""Make a drawing of a picture whose every point has a paint."""

import math

import numpy as np

from evstore.problems.svg.tracing.curves import cut
from evstore.problems.svg.tracing.ellipses import ellipse, stands_for
from evstore.problems.svg.tracing.guides import guide
from evstore.problems.svg.tracing.joins import join, needed
from evstore.problems.svg.tracing.outlines import stack
from evstore.problems.svg.tracing.regions import despeckle
from evstore.problems.svg.tracing.segments import Segments
from evstore.problems.svg.tracing.writing import Document, ellipse_element, path_data

MAX_SHAPES = 6000
SEGMENT_PRICE = 0.12
"""The squared distance, summed along an edge of black on white, that one more line must save."""
SPECK_WORTH = 150.0


def draw(found: Segments, width: int, height: int, coarseness: float) -> bytes:
    """It overwrites `found.labels`, the largest array of a tracing."""
    size = np.array(found.labels.shape[::-1]) / found.scale
    zoom = np.array([width, height]) / size
    # In an icon, each pixel is a larger part of the whole.
    tolerance = coarseness * found.doubt * min(1.0, math.sqrt(size.max() / 256))
    paints, palette = found.fields.paints, found.fields.palette()
    regions = found.labels
    firsts, labels = despeckle(regions, palette, found.scale, SPECK_WORTH * tolerance, MAX_SHAPES)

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

    snap_px = 0.25 * found.doubt
    price, colours = SEGMENT_PRICE * tolerance, palette[labels]
    decimals = int(np.clip(math.ceil(-math.log10(1.4 * math.sqrt(price) * zoom.max()) - 0.05), 0, 2))
    for region, loops in stacked.loops.items():
        guides = [guide(loop, regions, stacked.heights, colours, found.scale, price) for loop in loops]
        shape = ellipse(*guides[0], price) if len(loops) == 1 and not found.photo else None
        if shape is not None and stands_for(shape, loops[0], regions, stacked.heights, found.scale):
            document.add(ellipse_element(shape * np.tile(zoom, 2), decimals), paints[labels[region]])
            continue
        data = ""
        for points, weights, _ in guides:
            samples, starts, curves, is_curve = cut(points, weights, price)
            nodes = join(samples, starts, curves, is_curve)
            nodes = np.where(
                np.abs(nodes) < snap_px, 0, np.where(np.abs(nodes - size) < snap_px, size, nodes)
            )
            kept = needed(nodes, is_curve)
            data += path_data(nodes[kept.repeat(3)] * zoom, is_curve[kept], decimals)
        if data:
            document.add(f'path d="{data}"', paints[labels[region]])
    return document.text()
