"""Edges into cells of signed area, in integers.

A shape's winding is the sum over its edges. So an edit takes away the edges that went and adds those that
came, and the result is exactly what drawing the shape afresh would give.
"""

import math

import numpy as np

from evstore.problems.svg.drawing.layout import CURVED
from evstore.problems.svg.kernel.jit import compiled, inlined
from evstore.problems.svg.kernel.outline import Segments, point_on, to_pixels
from evstore.problems.svg.kernel.scene import FULL, Scene

FLATNESS_PX = 0.04
_FAR_PX = 1e6


@compiled
def fixed(s: Scene, x: float, y: float) -> tuple[int, int]:
    """A shape's point in 256ths of a pixel."""
    x, y = to_pixels(s, x, y)
    x, y = min(max(x, -_FAR_PX), _FAR_PX), min(max(y, -_FAR_PX), _FAR_PX)
    return math.floor(x * FULL + 0.5), math.floor(y * FULL + 0.5)


@inlined
def _deposit(s: Scene, columns: int, x: int, y: int, area: int) -> None:
    """Add to the winding of a pixel and of all to its right. An unsigned index is not checked for a sign."""
    if x < columns * 8:
        tile = np.uint64((y >> 3) * columns + (x >> 3))
        s.cells[tile, (x & 7) * 8 + (y & 7)] += area
        s.crossed[tile] = 1


@compiled
def add_edge(s: Scene, x0: int, y0: int, x1: int, y1: int, sign: int) -> None:
    if y0 > y1:
        x0, y0, x1, y1, sign = x1, y1, x0, y0, -sign
    y, end, columns = max(y0, 0), min(y1, s.rows * 8 * FULL), s.columns
    if y >= end:
        return
    s.first_row, s.last_row = min(s.first_row, y >> 11), max(s.last_row, (end - 1) >> 11)
    for band in range(y >> 11, ((end - 1) >> 11) + 1):
        s.spans[band, 0] = min(s.spans[band, 0], max(min(x0, x1) - 1 >> 11, 0))
        s.spans[band, 1] = max(s.spans[band, 1], (max(x0, x1) + FULL) >> 11)
    slope, rise = ((x1 - x0) << 20) // (y1 - y0), ((y1 - y0) << 20) // max(abs(x1 - x0), 1)
    x = x0 + (slope * (y - y0) >> 20)
    while y < end:
        row = y >> 8
        below = min((row + 1) << 8, end)
        after = x0 + (slope * (below - y0) >> 20)
        left, right, height = min(x, after), max(x, after), below - y
        if right <= 0:
            _deposit(s, columns, 0, row, sign * height)
        elif left >> 8 == (right - 1) >> 8 or left == right:
            beyond = height * (left + right - 2 * (left >> 8 << 8)) + FULL >> 9
            _deposit(s, columns, left >> 8, row, sign * (height - beyond))
            _deposit(s, columns, (left >> 8) + 1, row, sign * beyond)
        else:
            start = max(left, 0)
            done = carried = min(rise * (start - left) >> 20, height)
            while start < min(right, columns * 8 * FULL):
                stop = min((start | 255) + 1, right)
                part = (height if stop == right else min(rise * (stop - left) >> 20, height)) - done
                beyond = part * (start + stop - 2 * (start >> 8 << 8)) + FULL >> 9
                _deposit(s, columns, start >> 8, row, sign * (carried + part - beyond))
                start, done, carried = stop, done + part, beyond
            _deposit(s, columns, (start + 255) >> 8, row, sign * carried)
        x, y = after, below


@compiled
def chords(c: tuple[float, ...], scale: float) -> int:
    """How many straight pieces keep a cubic within the flatness."""
    ax, ay, bx, by = (
        c[0] - 2 * c[2] + c[4],
        c[1] - 2 * c[3] + c[5],
        c[2] - 2 * c[4] + c[6],
        c[3] - 2 * c[5] + c[7],
    )
    bend = math.sqrt(max(ax * ax + ay * ay, bx * bx + by * by)) * scale
    return min(int(math.sqrt(0.75 * bend / FLATNESS_PX)) + 1, 128)


@compiled
def add_segment(s: Scene, segment: Segments, scale: float, sign: int) -> None:
    c = segment[1], segment[2], segment[3], segment[4], segment[5], segment[6], segment[7], segment[8]
    pieces = chords(c, scale) if int(segment[0]) & CURVED else 1
    x0, y0 = fixed(s, c[0], c[1])
    for piece in range(1, pieces + 1):
        x, y = point_on(c, piece / pieces)
        x1, y1 = fixed(s, x, y)
        add_edge(s, x0, y0, x1, y1, sign)
        x0, y0 = x1, y1
