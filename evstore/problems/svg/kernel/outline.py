"""Any shape as lines and cubics in its own coordinates."""

import math
from typing import Any

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.layout import CLOSED, CURVED, OPENS, UNSTROKED, Nodes
from evstore.problems.svg.kernel.jit import compiled, viewing
from evstore.problems.svg.kernel.scene import Scene

KAPPA = 0.5522847498
Segments = Any


@viewing
def nodes_of(s: Scene, slot: int) -> Nodes:
    held = s.slots[slot]
    nodes: Nodes = s.nodes[held.start : held.start + held.count]
    return nodes


@compiled
def ring_ends(nodes: Nodes, index: int) -> tuple[int, int]:
    """The first and last node of a node's subpath."""
    first = last = index
    while first > 0 and nodes[first - 1, at.RING] == nodes[index, at.RING]:
        first -= 1
    while last + 1 < len(nodes) and nodes[last + 1, at.RING] == nodes[index, at.RING]:
        last += 1
    return first, last


@compiled
def _put(out: Segments, n: int, flags: int, points: tuple[float, ...]) -> int:
    out[n, 0] = flags
    for index in range(8):
        out[n, index + 1] = points[index]
    return n + 1


@compiled
def _line(out: Segments, n: int, flags: int, x0: float, y0: float, x1: float, y1: float) -> int:
    return _put(out, n, flags, (x0, y0, x0, y0, x1, y1, x1, y1))


@compiled
def _arc(out: Segments, n: int, x0: float, y0: float, node: Nodes) -> int:
    x1, y1, rx, ry = (
        float(node[at.NX]),
        float(node[at.NY]),
        abs(float(node[at.IN_X])),
        abs(float(node[at.IN_Y])),
    )
    if rx == 0 or ry == 0 or (x0 == x1 and y0 == y1):
        return _line(out, n, 0, x0, y0, x1, y1)
    tilt = math.radians((node[at.ARC] >> 2) / at.ONE)
    cos, sin = math.cos(tilt), math.sin(tilt)
    # Half the chord, where the ellipse is the unit circle.
    u, v = (cos * (x0 - x1) + sin * (y0 - y1)) / (2 * rx), (cos * (y0 - y1) - sin * (x0 - x1)) / (2 * ry)
    half = math.sqrt(u * u + v * v)
    if half > 1:
        rx, ry, u, v, half = rx * half, ry * half, u / half, v / half, 1.0
    large, sweep = node[at.ARC] >> 1 & 1, node[at.ARC] & 1
    away = math.sqrt(1 - half * half) / half * (1 if large != sweep else -1)
    angle = math.atan2(v + away * u, u - away * v)
    turn = (2 * math.pi - 2 * math.asin(half) if large else 2 * math.asin(half)) * (1 if sweep else -1)
    pieces = min(4, int(abs(turn) / (math.pi / 2)) + 1)
    handle = 4 / 3 * math.tan(turn / pieces / 4)
    for piece in range(pieces):
        c0, s0 = math.cos(angle), math.sin(angle)
        angle += turn / pieces
        c1, s1 = math.cos(angle), math.sin(angle)
        x = x1 if piece == pieces - 1 else x0 + cos * rx * (c1 - c0) - sin * ry * (s1 - s0)
        y = y1 if piece == pieces - 1 else y0 + sin * rx * (c1 - c0) + cos * ry * (s1 - s0)
        ax, ay = x0 - handle * (cos * rx * s0 + sin * ry * c0), y0 + handle * (cos * ry * c0 - sin * rx * s0)
        bx, by = x + handle * (cos * rx * s1 + sin * ry * c1), y - handle * (cos * ry * c1 - sin * rx * s1)
        n = _put(out, n, CURVED, (x0, y0, ax, ay, bx, by, x, y))
        x0, y0 = x, y
    return n


@compiled
def controls(nodes: Nodes, start: int, end: int) -> tuple[float, ...]:
    """The segment between two nodes as a cubic. An arc counts as its chord."""
    x0, y0 = float(nodes[start, at.NX]), float(nodes[start, at.NY])
    x1, y1 = float(nodes[end, at.NX]), float(nodes[end, at.NY])
    bx, by = x1 + nodes[end, at.IN_X], y1 + nodes[end, at.IN_Y]
    if nodes[end, at.SEGMENT] == at.CUBIC:
        return x0, y0, x0 + nodes[start, at.OUT_X], y0 + nodes[start, at.OUT_Y], bx, by, x1, y1
    if nodes[end, at.SEGMENT] != at.QUADRATIC:
        bx, by = (x0 + x1) / 2, (y0 + y1) / 2
    return x0, y0, (x0 + 2 * bx) / 3, (y0 + 2 * by) / 3, (x1 + 2 * bx) / 3, (y1 + 2 * by) / 3, x1, y1


@compiled
def point_on(c: tuple[float, ...], t: float) -> tuple[float, float]:
    w0, w1, w2, w3 = (1 - t) * (1 - t) * (1 - t), 3 * t * (1 - t) * (1 - t), 3 * t * t * (1 - t), t * t * t
    return w0 * c[0] + w1 * c[2] + w2 * c[4] + w3 * c[6], w0 * c[1] + w1 * c[3] + w2 * c[5] + w3 * c[7]


@compiled
def _path(out: Segments, nodes: Nodes) -> int:
    n = first = 0
    while first < len(nodes):
        last, opening, closed = ring_ends(nodes, first)[1], n, nodes[first, at.RING] & 1
        for start in range(first, last + 1 if last > first else first):
            end = start + 1 if start < last else first
            c = controls(nodes, start, end)
            if end == first and not closed:
                n = _line(out, n, UNSTROKED, c[0], c[1], c[6], c[7])
            elif nodes[end, at.SEGMENT] == at.ELLIPTIC:
                n = _arc(out, n, c[0], c[1], nodes[end])
            else:
                n = _put(out, n, 0 if nodes[end, at.SEGMENT] == at.STRAIGHT else CURVED, c)
        if n > opening:
            out[opening, 0] += OPENS + CLOSED * closed
        first = last + 1
    return n


@compiled
def _rounded_box(out: Segments, x: float, y: float, w: float, h: float, rx: float, ry: float) -> int:
    if w <= 0 or h <= 0:
        return 0
    rx, ry = (min(rx, w / 2), min(ry, h / 2)) if rx > 0 and ry > 0 else (0.0, 0.0)
    n, ux, uy = 0, 1.0, 0.0
    x0, y0 = x + rx, y
    for side in range(4):
        cx, cy = x + w * (side < 2), y + h * (0 < side < 3)
        ax, ay, bx, by = cx - ux * rx, cy - uy * ry, cx - uy * rx, cy + ux * ry
        if ax != x0 or ay != y0:
            n = _line(out, n, 0, x0, y0, ax, ay)
        if rx > 0:
            inner = (
                ax + KAPPA * (cx - ax),
                ay + KAPPA * (cy - ay),
                bx + KAPPA * (cx - bx),
                by + KAPPA * (cy - by),
            )
            n = _put(out, n, CURVED, (ax, ay, inner[0], inner[1], inner[2], inner[3], bx, by))
        x0, y0, ux, uy = bx, by, -uy, ux
    out[0, 0] += OPENS + CLOSED
    return n


@compiled
def outline(s: Scene, slot: int, out: Segments) -> int:
    """Write a shape's segments, and say how many there are."""
    row = s.shapes[slot]
    kind = row[at.KIND]
    x, y, w, h = float(row[at.X]), float(row[at.Y]), float(row[at.WIDTH]), float(row[at.HEIGHT])
    rx, ry = float(row[at.RX]), float(row[at.RX if kind == at.CIRCLE else at.RY])
    if kind == at.GONE:
        return 0
    if kind == at.PATH or kind == at.LINE:
        return _path(out, nodes_of(s, slot))
    if kind == at.TEXT:
        look = s.looks[row[at.LOOK]]
        x -= look.anchor * (look.advance * w + (look.letters - 1) * h)
        for n in range(look.glyphs):
            glyph = s.glyphs[look.first_glyph + n]
            out[n, 0] = glyph[0]
            for index in range(1, 9, 2):
                out[n, index] = x + glyph[index] * w + glyph[9] * h
                out[n, index + 1] = y + glyph[index + 1] * w
        return int(look.glyphs)
    if kind == at.CIRCLE or kind == at.ELLIPSE:
        x, y, w, h = x - rx, y - ry, 2 * rx, 2 * ry
    return _rounded_box(out, x, y, w, h, rx, ry)


@compiled
def place(s: Scene, slot: int) -> None:
    """Set `s.matrix` to map a shape's numbers to pixels."""
    row = s.shapes[slot]
    look = s.looks[row[at.LOOK]]
    for index in range(6):
        s.matrix[index] = look.matrix[index]
    s.matrix[4] += look.outer[0] * row[at.SHIFT_X] + look.outer[2] * row[at.SHIFT_Y]
    s.matrix[5] += look.outer[1] * row[at.SHIFT_X] + look.outer[3] * row[at.SHIFT_Y]


@compiled
def to_pixels(s: Scene, x: float, y: float) -> tuple[float, float]:
    m = s.matrix
    return m[0] * x + m[2] * y + m[4], m[1] * x + m[3] * y + m[5]


@compiled
def to_own(s: Scene, x: float, y: float) -> tuple[float, float]:
    m = s.matrix
    x, y, area = x - m[4], y - m[5], m[0] * m[3] - m[1] * m[2]
    return (m[3] * x - m[2] * y) / area, (m[0] * y - m[1] * x) / area


@compiled
def bound(s: Scene, slot: int) -> None:
    """Set `s.box` to a shape's left, top, right and bottom in its own coordinates."""
    out = s.segments[0]
    left, top, right, bottom = math.inf, math.inf, -math.inf, -math.inf
    for n in range(outline(s, slot, out)):
        c = out[n, 1], out[n, 2], out[n, 3], out[n, 4], out[n, 5], out[n, 6], out[n, 7], out[n, 8]
        for step in range(8 if int(out[n, 0]) & CURVED else 1):
            x, y = point_on(c, step / 8)
            left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    if left > right:
        left = top = right = bottom = 0.0
    s.box[0], s.box[1], s.box[2], s.box[3] = left, top, right, bottom
