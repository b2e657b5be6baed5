"""The measure `detail`: the numbers that a person would have to read, and colours that look like slips."""

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.layout import Nodes, Row
from evstore.problems.svg.kernel.composite import NEAR_COLOUR, distance, nearest_flat
from evstore.problems.svg.kernel.jit import compiled
from evstore.problems.svg.kernel.scene import MOST_COLOURS, Record, Scene

_SHAPE_NUMBERS = (0, 6, 10, 9, 10, 6, 9, 10)
_SEGMENT_NUMBERS = (2, 3, 4, 4)


@compiled
def detail(s: Scene, held: Record, row: Row, nodes: Nodes) -> int:
    """A shape earns nothing by being plainer than its seed had it, so likeness is never sold for that.

    A repair counts only what it adds. Any other search gains by removing a shape that does no good.
    """
    gone = row[at.KIND] == at.GONE
    numbers, oddness = (0, 0) if gone else (_numbers(s, row, nodes), _oddness(s, row))
    if s.shows_seed:
        held.seed_numbers, held.seed_oddness = numbers, oddness
    if s.fence_count:
        return int(max(numbers - held.seed_numbers, 0) + max(oddness - held.seed_oddness, 0))
    return 0 if gone else int(max(numbers, held.seed_numbers) + oddness)


@compiled
def is_smooth(nodes: Nodes, index: int) -> bool:
    ax, ay = float(nodes[index, at.IN_X]), float(nodes[index, at.IN_Y])
    bx, by = float(nodes[index, at.OUT_X]), float(nodes[index, at.OUT_Y])
    return abs(ax * by - ay * bx) < -0.1 * (ax * bx + ay * by)


@compiled
def _doubles_back(start: Nodes, end: Nodes) -> bool:
    """Whether a cubic's handles reach past each other, or behind their own anchors, along its chord."""
    x, y = float(end[at.NX] - start[at.NX]), float(end[at.NY] - start[at.NY])
    out, into = start[at.OUT_X] * x + start[at.OUT_Y] * y, -(end[at.IN_X] * x + end[at.IN_Y] * y)
    return bool(out + into > 1.2 * (x * x + y * y) or min(out, into) < -0.1 * (x * x + y * y))


@compiled
def _numbers(s: Scene, row: Row, nodes: Nodes) -> int:
    """With extra for a kink, a hook, translucency, and a font that is not the seed's."""
    kind = row[at.KIND]
    count = _SHAPE_NUMBERS[kind] + (kind == at.RECT and row[at.RX] > 0) + 2 * (row[at.OPACITY] < at.ONE)
    if kind == at.TEXT:
        count += (row[at.HEIGHT] != 0) + 4 * (s.looks[row[at.LOOK] - 1].other_font > 0)
    for part in range(2):
        if row[at.FILL + part] != at.NO_PAINT:
            count += 2 + 2 * part + 2 * (row[at.FILL_OPACITY + part] < at.ONE)
        if row[at.FILL + part] == at.SHADED:
            count += 16 + 4 * row[at.STOPS]
    first = 0
    for start in range(len(nodes)):
        first = first if nodes[start, at.RING] == nodes[first, at.RING] else start
        goes_on = start + 1 < len(nodes) and nodes[start + 1, at.RING] == nodes[start, at.RING]
        end = start + 1 if goes_on else first
        count += _SEGMENT_NUMBERS[nodes[end, at.SEGMENT] & 3]
        if nodes[end, at.SEGMENT] == at.CUBIC:
            kinked = (nodes[end, at.OUT_X] != 0 or nodes[end, at.OUT_Y] != 0) and not is_smooth(nodes, end)
            count += kinked + 6 * _doubles_back(nodes[start], nodes[end])
    return int(count)


@compiled
def _oddness(s: Scene, row: Row) -> int:
    """For colours that a flat target lacks. One that is nearly the target's costs most."""
    count, few = 0, s.colours < MOST_COLOURS
    for part in range(2 if s.colours else 0):
        colour = row[at.FILL + part] + 0
        if colour >= 0 and row[at.FILL_OPACITY + part] + row[at.OPACITY] < 2 * at.ONE:
            count += 20 * few
        elif colour >= 0:
            apart = distance(colour, nearest_flat(s, colour))
            count += 0 if not apart else 2 if not few else 60 if apart < NEAR_COLOUR else 10
    return int(count)
