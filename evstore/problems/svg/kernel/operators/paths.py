"""Operators on the nodes of a path."""

import math

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.layout import Nodes
from evstore.problems.svg.kernel.aim import amount, fragile, neighbours, offset, on_grid
from evstore.problems.svg.kernel.detail import NEARLY_PX, is_smooth
from evstore.problems.svg.kernel.dice import below, chance
from evstore.problems.svg.kernel.jit import compiled
from evstore.problems.svg.kernel.operators.steps import ANCHOR, HANDLE, SIDE, TANGENT, align, step_by
from evstore.problems.svg.kernel.outline import controls, nodes_of, point_on, ring_ends
from evstore.problems.svg.kernel.scene import DRAFT, SMALL_TILES, Scene
from evstore.problems.svg.operators import GROWING, PLACING


@compiled
def node(s: Scene) -> bool:
    """Move an anchor with its handles, one handle, or a side that is level or upright."""
    start, end, t = s.start, s.end, s.along
    if s.fence_count and s.stage == PLACING:
        # An author's shape that is only out of place would be bent, and seldom comes straight again.
        return False
    if s.slots[DRAFT].count > 4 and s.slots[s.slot].tiles < SMALL_TILES and fragile(s):
        return False
    nodes = nodes_of(s, DRAFT)
    segment, late = nodes[end, at.SEGMENT], chance(s, t)
    dx, dy = offset(s)
    level, upright = nodes[start, at.NY] == nodes[end, at.NY], nodes[start, at.NX] == nodes[end, at.NX]
    if segment == at.STRAIGHT and level != upright and chance(s, 0.5):
        s.step.index, s.step.part = start, end
        return step_by(s, SIDE, (dx or dy) * upright, (dy or dx) * level)
    if (segment == at.CUBIC or segment == at.QUADRATIC) and chance(s, 0.15 + 2 * t * (1 - t)):
        late = late or segment == at.QUADRATIC
        s.step.index, s.step.part = (end, at.IN_X + 0) if late else (start, at.OUT_X + 0)
        return step_by(s, TANGENT if segment == at.CUBIC and chance(s, 0.8) else HANDLE, 2 * dx, 2 * dy)
    s.step.index, s.step.part = end if late else start, at.NX
    return step_by(s, ANCHOR, dx, dy)


@compiled
def set_segment(
    nodes: Nodes, start: int, end: int, kind: int, out: tuple[float, float], into: tuple[float, float]
) -> None:
    """`out` and `into` are the handles of a cubic; a quadratic has only the second."""
    curved, cubic = kind != at.STRAIGHT, kind == at.CUBIC
    nodes[end, at.SEGMENT], nodes[end, at.ARC] = kind, 0
    nodes[start, at.OUT_X], nodes[start, at.OUT_Y] = on_grid(out[0]) * cubic, on_grid(out[1]) * cubic
    nodes[end, at.IN_X], nodes[end, at.IN_Y] = on_grid(into[0]) * curved, on_grid(into[1]) * curved


@compiled
def _insert(s: Scene, after: int) -> bool:
    count = s.slots[DRAFT].count
    key = s.nodes[after, at.KEY]
    room = s.nodes[after + 1, at.KEY] - key if after + 1 < count else 2 * at.ONE
    if room < 2 or count == at.MOST_PATH_NODES:
        return False
    for index in range(count, after, -1):
        for field in range(at.NODE_FIELDS):
            s.nodes[index, field] = s.nodes[index - 1, field]
    s.nodes[after + 1, at.KEY] = key + (room // 200 * 100 if room >= 200 else room // 2)
    s.slots[DRAFT].count = count + 1
    return True


@compiled
def _delete(s: Scene, first: int, count: int) -> None:
    s.slots[DRAFT].count -= count
    for index in range(first, s.slots[DRAFT].count):
        for field in range(at.NODE_FIELDS):
            s.nodes[index, field] = s.nodes[index + count, field]


@compiled
def split(s: Scene) -> bool:
    """Bend a straight segment, or put a node in a segment and pull it aside."""
    start, end, t = s.start, s.end, s.along
    nodes, s.focus = nodes_of(s, DRAFT), start
    kind, c, t = nodes[end, at.SEGMENT] + 0, controls(nodes, start, end), min(max(t, 0.1), 0.9)
    (x, y), (ax, ay), (bx, by) = point_on(c, t), point_on(c, t - 0.01), point_on(c, t + 0.01)
    # The curve's derivative, and a step across it.
    ux, uy = (bx - ax) * 50, (by - ay) * 50
    across = amount(s) / max(math.sqrt(ux * ux + uy * uy), 1.0)
    dx, dy = -uy * across, ux * across
    out, into = (c[2] - c[0], c[3] - c[1]), (c[4] - c[6], c[5] - c[7])
    s.shapes[DRAFT, at.KIND] = at.PATH
    if kind == at.ELLIPTIC:
        return False
    if kind != at.CUBIC and chance(s, 0.6):
        early, late = 3 * (1 - t), 3 * t
        set_segment(
            nodes,
            start,
            end,
            at.CUBIC + 0,
            (out[0] + dx * early, out[1] + dy * early),
            (into[0] + dx * late, into[1] + dy * late),
        )
        return True
    if s.stage < GROWING or not _insert(s, start):
        return False
    nodes, middle, end = nodes_of(s, DRAFT), start + 1, end + (end > start)
    kind = at.STRAIGHT if kind == at.STRAIGHT else at.CUBIC
    nodes[middle, at.NX], nodes[middle, at.NY] = on_grid(x + dx), on_grid(y + dy)
    rest = 1 - t
    set_segment(nodes, start, middle, kind, (out[0] * t, out[1] * t), (-ux * t / 3, -uy * t / 3))
    set_segment(nodes, middle, end, kind, (ux * rest / 3, uy * rest / 3), (into[0] * rest, into[1] * rest))
    return True


@compiled
def _span(c: tuple[float, ...]) -> float:
    x, y = point_on(c, 0.5)
    return math.sqrt((x - c[0]) ** 2 + (y - c[1]) ** 2) + math.sqrt((x - c[6]) ** 2 + (y - c[7]) ** 2) + 1


@compiled
def _drop(s: Scene, index: int) -> bool:
    """Join the two segments at a node into one that leaves and arrives as they did."""
    nodes, (before, after) = nodes_of(s, DRAFT), neighbours(s, index)
    if before < 0 or after < 0 or before == after:
        return False
    a, b = controls(nodes, before, index), controls(nodes, index, after)
    t = _span(a) / (_span(a) + _span(b))
    straight = nodes[index, at.SEGMENT] == at.STRAIGHT and nodes[after, at.SEGMENT] == at.STRAIGHT
    out, into = ((a[2] - a[0]) / t, (a[3] - a[1]) / t), ((b[4] - b[6]) / (1 - t), (b[5] - b[7]) / (1 - t))
    set_segment(
        nodes, before, after, at.STRAIGHT if chance(s, 0.7 if straight else 0.1) else at.CUBIC, out, into
    )
    _delete(s, index, 1)
    return True


@compiled
def simplify(s: Scene) -> bool:
    """Drop a node or a subpath, straighten or level a segment, or smooth a kink."""
    start, end, t = s.start, s.end, s.along
    if chance(s, 0.4):
        # What is hidden has no error to draw the aim.
        end = below(s, s.slots[DRAFT].count)
        start, t = neighbours(s, end)[0], 1.0
    if start < 0:
        return False
    nodes, index = nodes_of(s, DRAFT), end if t > 0.5 else start
    s.focus = max(index - 1, 0)
    (first, last), (_, after) = ring_ends(nodes, index), neighbours(s, index)
    if last - first < 8 and last - first + 1 < len(nodes) and chance(s, 0.1):
        _delete(s, first, last - first + 1)
        return True
    if nodes[end, at.SEGMENT] != at.STRAIGHT and chance(s, 0.2):
        set_segment(nodes, start, end, at.STRAIGHT + 0, (0.0, 0.0), (0.0, 0.0))
        return True
    for field in range(at.NX, at.NX + 2 * (nodes[end, at.SEGMENT] == at.STRAIGHT)):
        apart = abs(nodes[start, field] - nodes[end, field]) * s.looks[s.shapes[DRAFT, at.LOOK]].scale
        if 0 < apart < 2 * NEARLY_PX and chance(s, 0.7):
            nodes[index, field] = nodes[start + end - index, field]
            return True
    curves = after >= 0 and nodes[index, at.SEGMENT] == at.CUBIC and nodes[after, at.SEGMENT] == at.CUBIC
    if curves and not is_smooth(nodes, index) and chance(s, 0.4):
        align(s, index, at.IN_X if chance(s, 0.5) else at.OUT_X)
        return True
    return _drop(s, index)
