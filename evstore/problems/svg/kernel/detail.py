"""The measure `detail`: the numbers that a person would have to read, and what looks like a slip.

In a repair it also counts each departure from the seed, at about what renderers differ by. So a change is
kept only if it mends more than that.
"""

import math

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.layout import Nodes, Row
from evstore.problems.svg.kernel.composite import NEAR_COLOUR, distance, nearest_flat
from evstore.problems.svg.kernel.jit import compiled, viewing
from evstore.problems.svg.kernel.outline import nodes_of
from evstore.problems.svg.kernel.scene import DRAFT, MOST_COLOURS, Scene

_SHAPE_NUMBERS = (0, 6, 10, 9, 10, 6, 9, 10)
_SEGMENT_NUMBERS = (2, 3, 4, 4)
_REMOVAL = 8
NEARLY_PX = 0.5
"""What is within this of being straight, level, upright or round should be exactly so."""
_SAMPLING_PX, _BIAS_PX = 0.25, 0.02
"""How far apart renderers may draw one edge, and how much of that reshaping it could win on average."""
_PIXEL_LOSS = 4600
"""Of one black pixel in place of a white one."""


@compiled
def detail(s: Scene, slot: int) -> int:
    """Of the draft, as the shape in `slot`.

    A shape earns nothing by being plainer than its seed had it, so likeness is never sold for that. Outside
    a repair there is a gain in removing a shape that does no good.
    """
    held, row, nodes = s.slots[slot], s.shapes[DRAFT], nodes_of(s, DRAFT)
    if row[at.KIND] == at.GONE:
        return _REMOVAL if s.fence_count and held.seed_numbers else 0
    numbers, (slips, length_px) = _numbers(s, row, nodes), _slips(s, row, nodes)
    if s.shows_seed:
        held.seed_numbers, held.seed_slips = numbers, slips
        _remember(s, slot)
    if not (s.fence_count and held.seed_numbers):
        return int(max(numbers, held.seed_numbers) + slips + _oddness(s, row, 0) + _oddness(s, row, 1))
    added = max(numbers - held.seed_numbers, 0) + max(slips - held.seed_slips, 0)
    return int(added + _changed_fields(s, slot, length_px) + _changed_outline(s, slot))


@compiled
def _remember(s: Scene, slot: int) -> None:
    held, nodes = s.slots[slot], nodes_of(s, DRAFT)
    held.seed_start, held.seed_count = s.seed_node_count, len(nodes) * (s.fence_count > 0)
    s.seed_node_count += held.seed_count
    for field in range(at.FIELDS):
        s.seed_shapes[slot, field] = s.shapes[DRAFT, field]
    for index in range(held.seed_count):
        for field in range(at.NODE_FIELDS):
            s.seed_nodes[held.seed_start + index, field] = nodes[index, field]


@viewing
def seed_nodes(s: Scene, slot: int) -> Nodes:
    held = s.slots[slot]
    nodes: Nodes = s.seed_nodes[held.seed_start : held.seed_start + held.seed_count]
    return nodes


@compiled
def _worth(s: Scene, area_px: float) -> int:
    """As much detail as costs the same as this many wrong pixels."""
    return int(min(area_px, 1e4) * _PIXEL_LOSS / max(s.weights[3], 1))


@compiled
def is_smooth(nodes: Nodes, index: int) -> bool:
    ax, ay = float(nodes[index, at.IN_X]), float(nodes[index, at.IN_Y])
    bx, by = float(nodes[index, at.OUT_X]), float(nodes[index, at.OUT_Y])
    return abs(ax * by - ay * bx) < -0.1 * (ax * bx + ay * by)


@compiled
def _numbers(s: Scene, row: Row, nodes: Nodes) -> int:
    """With extra for a kink, translucency, and a font that is not the seed's."""
    kind = row[at.KIND]
    count = _SHAPE_NUMBERS[kind] + (kind == at.RECT and row[at.RX] > 0) + 2 * (row[at.OPACITY] < at.ONE)
    if kind == at.TEXT:
        count += (row[at.HEIGHT] != 0) + 4 * (s.looks[row[at.LOOK] - 1].other_font > 0)
    for part in range(2):
        if row[at.FILL + part] != at.NO_PAINT:
            count += 2 + 2 * part + 2 * (row[at.FILL_OPACITY + part] < at.ONE)
        if row[at.FILL + part] == at.SHADED:
            count += 16 + 4 * row[at.STOPS]
    for index in range(len(nodes)):
        count += _SEGMENT_NUMBERS[nodes[index, at.SEGMENT] & 3]
        if nodes[index, at.SEGMENT] == at.CUBIC and (nodes[index, at.OUT_X] or nodes[index, at.OUT_Y]):
            count += not is_smooth(nodes, index)
    return int(count)


@compiled
def _slips(s: Scene, row: Row, nodes: Nodes) -> tuple[int, float]:
    """What no artist would draw, and the length of the outline in pixels."""
    scale = s.looks[row[at.LOOK]].scale
    length = 2.0 * row[at.WIDTH] + 2.0 * row[at.HEIGHT]
    if row[at.KIND] == at.CIRCLE or row[at.KIND] == at.ELLIPSE:
        length = math.pi * (float(row[at.RX]) + row[at.RY if row[at.KIND] == at.ELLIPSE else at.RX])
    count = first = 0
    if row[at.KIND] == at.ELLIPSE and 0 < abs(row[at.RX] - row[at.RY]) * scale < NEARLY_PX:
        count += 4 + _worth(s, 2 * _BIAS_PX * length * scale)
    # The directions in which the subpath set out, and in which its last segment arrived.
    start_x = start_y = last_x = last_y = 0.0
    for start in range(len(nodes)):
        first = first if nodes[start, at.RING] == nodes[first, at.RING] else start
        goes_on = start + 1 < len(nodes) and nodes[start + 1, at.RING] == nodes[start, at.RING]
        if not goes_on and not nodes[start, at.RING] & 1:
            continue
        end = start + 1 if goes_on else first
        x, y = float(nodes[end, at.NX] - nodes[start, at.NX]), float(nodes[end, at.NY] - nodes[start, at.NY])
        span, segment = math.sqrt(x * x + y * y), nodes[end, at.SEGMENT]
        out_x, out_y, in_x, in_y, wobbles = x, y, x, y, False
        if segment == at.STRAIGHT:
            count += 4 * (0 < span * scale < NEARLY_PX)
            askew = 0 < min(abs(x), abs(y)) * scale < NEARLY_PX
            goes_straight = start > first and nodes[start, at.SEGMENT] == at.STRAIGHT
            reach = math.sqrt((x + last_x) ** 2 + (y + last_y) ** 2)
            wobbles = askew or (goes_straight and abs(last_x * y - last_y * x) * scale < NEARLY_PX * reach)
        elif segment == at.CUBIC:
            ax, ay = float(nodes[start, at.OUT_X]), float(nodes[start, at.OUT_Y])
            bx, by = -float(nodes[end, at.IN_X]), -float(nodes[end, at.IN_Y])
            out, into = ax * x + ay * y, bx * x + by * y
            # Its handles reach past each other, or behind their own anchors.
            count += 6 * (out + into > 1.2 * span * span or min(out, into) < -0.1 * span * span)
            bowed = max(abs(ax * y - ay * x), abs(bx * y - by * x)) * scale < NEARLY_PX * span
            wobbles = bowed and not is_smooth(nodes, start) and not is_smooth(nodes, end)
            out_x, out_y = (ax, ay) if ax or ay else (x, y)
            in_x, in_y = (bx, by) if bx or by else (x, y)
        else:
            out_x = out_y = in_x = in_y = 0.0
        if wobbles and span * scale > 8 * NEARLY_PX:
            count += 2 + _worth(s, 2 * _BIAS_PX * span * scale)
        if start == first:
            start_x, start_y = out_x, out_y
        else:
            count += _needle(last_x, last_y, out_x, out_y)
        if not goes_on:
            count += _needle(in_x, in_y, start_x, start_y)
        last_x, last_y, length = in_x, in_y, length + span
    return int(count), float(length * scale)


@compiled
def _needle(in_x: float, in_y: float, out_x: float, out_y: float) -> int:
    """For an outline that turns back to within eight degrees of the way that it came."""
    return 10 * (abs(in_x * out_y - in_y * out_x) < -0.14 * (in_x * out_x + in_y * out_y))


@compiled
def _oddness(s: Scene, row: Row, part: int) -> int:
    """For a colour that a flat target lacks. One that is nearly the target's costs most."""
    colour, few = row[at.FILL + part] + 0, s.colours < MOST_COLOURS
    if colour < 0 or not s.colours:
        return 0
    if row[at.FILL_OPACITY + part] + row[at.OPACITY] < 2 * at.ONE:
        return int(20 * few)
    apart = distance(colour, nearest_flat(s, colour))
    return 0 if not apart else 2 if not few else 60 if apart < NEAR_COLOUR else 10


@compiled
def _resized(s: Scene, change: int, length_px: float) -> int:
    """A change of size that is as small as renderers' differences costs about all that it could win."""
    slight = abs(change) * s.looks[s.shapes[DRAFT, at.LOOK]].scale < _SAMPLING_PX
    return (change != 0) * (2 + _worth(s, length_px * (_SAMPLING_PX / 2 if slight else _BIAS_PX)))


@compiled
def _changed_fields(s: Scene, slot: int, length_px: float) -> int:
    """For each way in which the draft is not as the seed had it, besides its nodes."""
    row, seed, nodes, old = s.shapes[DRAFT], s.seed_shapes[slot], nodes_of(s, DRAFT), seed_nodes(s, slot)
    moved = row[at.X] != seed[at.X] or row[at.Y] != seed[at.Y]
    moved |= row[at.SHIFT_X] != 0 or row[at.SHIFT_Y] != 0
    if len(nodes) and len(old):
        moved |= nodes[0, at.NX] != old[0, at.NX] or nodes[0, at.NY] != old[0, at.NY]
    count = 2 * moved
    for field in range(at.WIDTH, at.STROKE_WIDTH):
        count += _resized(s, row[field] - seed[field], length_px)
    count += 6 * (row[at.KIND] != seed[at.KIND])
    if row[at.STROKE] != at.NO_PAINT:
        count += 2 * _resized(s, row[at.STROKE_WIDTH] - seed[at.STROKE_WIDTH], length_px)
        count += 8 * (row[at.CAP] != seed[at.CAP]) + 8 * (row[at.JOIN] != seed[at.JOIN])
    for part in range(2):
        faded = row[at.FILL_OPACITY + part] != seed[at.FILL_OPACITY + part]
        if row[at.FILL + part] != seed[at.FILL + part] or faded or row[at.OPACITY] != seed[at.OPACITY]:
            count += 1 + _oddness(s, row, part + 0)
    return int(count)


@compiled
def _changed_outline(s: Scene, slot: int) -> int:
    """For each of the seed's segments that the draft has reshaped or dropped. Moving them all is neither."""
    old, new = seed_nodes(s, slot), nodes_of(s, DRAFT)
    scale, count, index, dx, dy = s.looks[s.shapes[DRAFT, at.LOOK]].scale, 0, 0, 0, 0
    for n in range(len(old) if len(new) else 0):
        while index + 1 < len(new) and new[index, at.KEY] < old[n, at.KEY]:
            index += 1
        if new[index, at.KEY] != old[n, at.KEY]:
            count += _REMOVAL
            continue
        x, y = new[index, at.NX] - old[n, at.NX], new[index, at.NY] - old[n, at.NY]
        reshaped = n > 0 and (x != dx or y != dy)
        for field in range(at.IN_X, at.NODE_FIELDS):
            reshaped |= new[index, field] != old[n, field]
        if reshaped:
            across, down = abs(old[n, at.NX] - old[n - 1, at.NX]), abs(old[n, at.NY] - old[n - 1, at.NY])
            # All along a level or upright edge, a renderer's sampling errs the same way.
            square = old[n, at.SEGMENT] == at.STRAIGHT and min(across, down) == 0
            slight = square and max(abs(x - dx), abs(y - dy)) * scale < _SAMPLING_PX
            count += 2 + _worth(s, (across + down) * scale * (_SAMPLING_PX / 2 if slight else _BIAS_PX))
        count += 4 * (new[index, at.SEGMENT] != old[n, at.SEGMENT])
        dx, dy = x, y
    return int(count)
