"""A stroke as the edges of its outline, with joins, caps and dashes, in order along the path."""

import math
from typing import Any

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.layout import CLOSED, CURVED, OPENS, UNSTROKED, Row
from evstore.problems.svg.kernel.jit import compiled
from evstore.problems.svg.kernel.outline import point_on
from evstore.problems.svg.kernel.raster import FLATNESS_PX, chords, fixed
from evstore.problems.svg.kernel.scene import EDGE_ROOM, Record, Scene

Points = Any
"""Rows of x, y, and 1 where segments meet or 0 inside a curve."""


@compiled
def _edge(s: Scene, side: int, x0: float, y0: float, x1: float, y1: float) -> None:
    n = s.edge_counts[side]
    if n == EDGE_ROOM:
        s.overflowed = 1
        return
    edge = s.edges[side, n]
    edge[0], edge[1] = fixed(s, x0, y0)
    edge[2], edge[3] = fixed(s, x1, y1)
    s.edge_counts[side] = n + 1


@compiled
def _fan(
    s: Scene,
    side: int,
    x: float,
    y: float,
    a: tuple[float, float],
    b: tuple[float, float],
    turn: float,
    step: float,
) -> None:
    """Edges round (x, y) from offset `a` to offset `b`, which is `turn` radians back from it."""
    pieces = min(int(turn / step) + 1, 64)
    cos, sin = math.cos(turn / pieces), math.sin(turn / pieces)
    u, v = a
    for piece in range(pieces):
        p, q = b if piece == pieces - 1 else (cos * u + sin * v, cos * v - sin * u)
        _edge(s, side, x + u, y + v, x + p, y + q)
        u, v = p, q


@compiled
def _direction(points: Points, start: int, end: int) -> tuple[float, float, float]:
    dx, dy = points[end, 0] - points[start, 0], points[end, 1] - points[start, 1]
    length = math.sqrt(dx * dx + dy * dy)
    return (dx / length, dy / length, length) if length > 0 else (1.0, 0.0, 0.0)


@compiled
def _ribbon(s: Scene, side: int, row: Row, look: Record, points: Points, count: int, closed: bool) -> None:
    """One bank runs forwards and the other backwards. A bank is offset by (-uy, ux) along its own way."""
    half = row[at.STROKE_WIDTH] / 2
    step = 2 * math.sqrt(2 * FLATNESS_PX / max(half * look.scale, FLATNESS_PX))
    ax, ay, before = _direction(points, count - 1, 0)
    lx = ly = rx = ry = 0.0
    for turn in range(count + closed):
        index = turn if turn < count else 0
        x, y = points[index, 0], points[index, 1]
        bx, by, after = _direction(points, index, index + 1 if index + 1 < count else 0)
        starts, ends = not closed and index == 0, not closed and index == count - 1
        ax, ay = (bx, by) if starts else (ax, ay)
        bx, by = (ax, ay) if ends else (bx, by)
        dot, cross = ax * bx + ay * by, ax * by - ay * bx
        miter = half / max(1 + dot, 1e-9)
        join = row[at.JOIN] if points[index, 2] else at.ROUND
        for bank in range(2):
            # Arriving along (ux, uy) and leaving along (vx, vy).
            ux, uy, vx, vy = (ax, ay, bx, by) if bank == 0 else (-bx, -by, -ax, -ay)
            come, go, tip = (
                (-uy * half, ux * half),
                (-vy * half, vx * half),
                (-(uy + vy) * miter, (ux + vx) * miter),
            )
            inner = (cross > 0) == (bank == 0)
            slight = dot > 0 and half * look.scale * (1 - dot) < 2 * FLATNESS_PX
            pointed = join == at.MITER and (1 + dot) * look.miter_limit**2 >= 2
            fits = dot > -0.99 and abs(cross) * miter <= min(before, after) / 2
            if starts or ends or (fits if inner else slight or pointed):
                come = go = tip
            elif turn == count:
                pass
            elif not inner and join == at.ROUND:
                _fan(s, side, x, y, come, go, math.acos(max(dot, -1.0)), step)
            elif inner:
                _edge(s, side, x + come[0], y + come[1], x, y)
                _edge(s, side, x, y, x + go[0], y + go[1])
            else:
                _edge(s, side, x + come[0], y + come[1], x + go[0], y + go[1])
            if bank == 0:
                if turn:
                    _edge(s, side, lx, ly, x + come[0], y + come[1])
                lx, ly = x + go[0], y + go[1]
            else:
                if turn:
                    _edge(s, side, x + go[0], y + go[1], rx, ry)
                rx, ry = x + come[0], y + come[1]
            if ends if bank == 0 else starts:
                ex, ey = (ux * half, uy * half) if row[at.CAP] == at.SQUARE else (0.0, 0.0)
                if row[at.CAP] == at.ROUND:
                    _fan(s, side, x, y, tip, (-tip[0], -tip[1]), math.pi, step)
                else:
                    _edge(s, side, x + tip[0], y + tip[1], x + tip[0] + ex, y + tip[1] + ey)
                    _edge(s, side, x + tip[0] + ex, y + tip[1] + ey, x - tip[0] + ex, y - tip[1] + ey)
                    _edge(s, side, x - tip[0] + ex, y - tip[1] + ey, x - tip[0], y - tip[1])
        ax, ay, before = bx, by, after


@compiled
def _append(s: Scene, points: Points, count: int, x: float, y: float, corner: float) -> int:
    if count and abs(points[count - 1, 0] - x) + abs(points[count - 1, 1] - y) < 1e-6:
        return count
    if count == EDGE_ROOM:
        s.overflowed = 1
        return count
    points[count, 0], points[count, 1], points[count, 2] = x, y, corner
    return count + 1


@compiled
def _dashes(s: Scene, side: int, row: Row, look: Record, count: int, closed: bool) -> None:
    points, dash = s.points[:], s.dash[:]
    which, left, held = 0, look.dashes[0] - look.dash_offset, 0
    while left < 0:
        which = (which + 1) % look.dash_count
        left += look.dashes[which]
    for start in range(count - 1 + closed):
        ux, uy, length = _direction(points, start, (start + 1) % count)
        x, y = points[start, 0], points[start, 1]
        held = _append(s, dash, held, x, y, points[start, 2])
        while left <= length and not s.overflowed:
            x, y, length = x + ux * left, y + uy * left, length - left
            if which % 2 == 0:
                _ribbon(s, side, row, look, dash, _append(s, dash, held, x, y, 0.0), False)
            held = _append(s, dash, 0, x, y, 0.0)
            which = (which + 1) % look.dash_count
            left = look.dashes[which]
        left -= length
        held = _append(s, dash, held, x + ux * length, y + uy * length, points[(start + 1) % count, 2])
    if which % 2 == 0 and held > 1:
        _ribbon(s, side, row, look, dash, held, False)


@compiled
def stroke_edges(s: Scene, side: int, row: Row, segments: int) -> None:
    """Fill `s.edges[side]` from `s.segments[side]`, under `s.matrix`."""
    look, points = s.looks[row[at.LOOK]], s.points[:]
    s.edge_counts[side] = count = 0
    closed = False
    for n in range(segments):
        g = s.segments[side, n]
        flags, c = int(g[0]), (g[1], g[2], g[3], g[4], g[5], g[6], g[7], g[8])
        if flags & OPENS:
            count, closed = _append(s, points, 0, c[0], c[1], 1.0), flags & CLOSED != 0
        if not flags & UNSTROKED:
            pieces = chords(c, look.scale) if flags & CURVED else 1
            for piece in range(1, pieces + 1):
                x, y = point_on(c, piece / pieces)
                count = _append(s, points, count, x, y, 1.0 * (piece == pieces))
        if n + 1 == segments or int(s.segments[side, n + 1, 0]) & OPENS:
            # A closed ring has come back to its first point.
            count, closed = (count - 1, True) if closed and count > 2 else (count, False)
            if look.dash_count:
                _dashes(s, side, row, look, count, closed)
            else:
                _ribbon(s, side, row, look, points, count, closed)
