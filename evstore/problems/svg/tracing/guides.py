"""Turn a region's stepped outline into points for a curve to pass.

Where an upper shape hides the outline, the points move out beneath it. That leaves no seam between the two,
and lets the hidden curve be a rough one.
"""

import numpy as np

from evstore.problems.svg.compiling import compiled
from evstore.problems.svg.tracing.arrays import Floats, Ints, Labels, Mask
from evstore.problems.svg.tracing.outlines import ACROSS, DOWN, FRAME, region_at

OVERLAP_PX = 3.0


@compiled
def guide(
    loop: Ints, regions: Labels, heights: Ints, colours: Floats, scale: int, price: float
) -> tuple[Floats, Floats, Mask]:
    """The points, in pixels; how much a miss at each would show (black on white is 1); which are hidden."""
    region = regions[loop[0, 0], loop[0, 1]]
    cracks = np.empty((len(loop), 2))
    for row in range(len(loop)):
        cracks[row, 0] = loop[row, 1] + 0.5 + 0.5 * ACROSS[loop[row, 2]]
        cracks[row, 1] = loop[row, 0] + 0.5 + 0.5 * DOWN[loop[row, 2]]
    stride = max(1, min(scale // 2, len(loop) // 12))
    points = _blurred(cracks, min((scale + 1) // 2, len(loop) // 12), stride)
    count = len(points)
    course = _blurred(points, min(2 * scale // stride, count // 8), 1)
    weights, rooms, shifts = np.empty(count), np.zeros(count), np.zeros((count, 2))
    hidden = np.zeros(count, np.bool_)
    for point in range(count):
        beyond = loop[point * stride, 3]
        if beyond == FRAME:
            points[point, 0], points[point, 1] = cracks[point * stride, 0], cracks[point * stride, 1]
            weights[point] = 2.0
            continue
        contrast = 0.0
        for channel in range(4):
            contrast = max(contrast, abs(colours[region, channel] - colours[beyond, channel]))
        weights[point] = min(1.0, (contrast + 25) / 200)
        hidden[point] = heights[beyond] > heights[region]
        if hidden[point]:
            before, after = point - 1, (point + 1) % count
            x, y = course[after, 1] - course[before, 1], course[before, 0] - course[after, 0]
            length = np.hypot(x, y) + 1e-9
            shifts[point, 0], shifts[point, 1], depth = x / length, y / length, 1
            while depth <= 2 * OVERLAP_PX * scale:
                row, column = points[point, 1] + depth * y / length, points[point, 0] + depth * x / length
                above = region_at(regions, int(row + 1) - 1, int(column + 1) - 1)
                # The first steps may still be among the outline's own teeth.
                if above == FRAME or (heights[above] <= heights[region] and (above != region or depth > 2)):
                    break
                depth += 1
            rooms[point] = depth / 2

    # The overlap widens gradually, or the outline would cross itself.
    for step in range(2 * count):
        ahead, back = step % count, -step % count
        rooms[ahead] = min(rooms[ahead], rooms[ahead - 1] + 0.6 * stride)
        rooms[back] = min(rooms[back], rooms[(back + 1) % count] + 0.6 * stride)
    for point in range(count):
        shifts[point, 0], shifts[point, 1] = shifts[point, 0] * rooms[point], shifts[point, 1] * rooms[point]
    shifts = _blurred(shifts, min(2 * scale // stride, count // 8), 1)
    for point in range(count):
        room = min(rooms[point], np.hypot(shifts[point, 0], shifts[point, 1]) + 1e-9)
        for axis in range(2):
            points[point, axis] = (points[point, axis] + (shifts[point, axis] if room else 0.0)) / scale
        if room:
            weights[point] = min(1.0, 0.6 * price / (room / scale + 0.1) ** 2)
    return points, weights, hidden


@compiled
def _blurred(points: Floats, reach: int, stride: int) -> Floats:
    """Every `stride`th point of a closed run, averaged with those within `reach`."""
    count = len(points)
    means = np.zeros((count // stride, 2))
    for mean in range(len(means)):
        for near in range(-reach, reach + 1):
            share, at = (reach + 1 - abs(near)) / (reach + 1) ** 2, mean * stride + near
            at -= count if at >= count else 0
            means[mean, 0] += share * points[at, 0]
            means[mean, 1] += share * points[at, 1]
    return means
