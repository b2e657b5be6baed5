"""Operators that move and resize whole shapes."""

import math

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.kernel.aim import amount, fragile, offset, on_grid
from evstore.problems.svg.kernel.dice import below, chance
from evstore.problems.svg.kernel.jit import compiled
from evstore.problems.svg.kernel.operators.steps import MOVE, STRETCH, step_by, step_fields
from evstore.problems.svg.kernel.outline import bound, to_own
from evstore.problems.svg.kernel.scene import DRAFT, Scene
from evstore.problems.svg.operators import GROWING


@compiled
def move(s: Scene) -> bool:
    dx, dy = offset(s)
    return step_by(s, MOVE, dx, dy)


@compiled
def size(s: Scene) -> bool:
    """Change a size or stroke width, mostly so that only the side near the aim moves."""
    row, d = s.shapes[DRAFT], amount(s)
    kind, (x, y) = row[at.KIND], to_own(s, s.x, s.y)
    fields, amounts = (0, 0, 0), (d, 0, 0)
    rigid = s.looks[row[at.LOOK]].freedom == at.RIGID
    if s.part and (kind == at.LINE or rigid or chance(s, 0.4)):
        fields = at.STROKE_WIDTH + 0, at.RX + 0, at.RY + 0
        if (kind == at.CIRCLE or kind == at.ELLIPSE) and chance(s, 0.5):
            bank = d if chance(s, 0.5) else -d
            amounts = 2 * d, bank, bank * (kind == at.ELLIPSE)
    elif kind == at.LINE or rigid:
        return False
    elif kind == at.PATH:
        bound(s, DRAFT)
        way = below(s, 3)
        change = int(2 * at.ONE * d / max(s.box[2 + way % 2] - s.box[way % 2], 1.0))
        return step_by(s, STRETCH, change * (way != 1), change * (way != 0))
    elif kind == at.TEXT:
        look = s.looks[row[at.LOOK]]
        gaps, way = (
            max(look.letters - 1, 1),
            below(s, 3) if look.letters > 1 and (row[at.HEIGHT] or s.stage == GROWING) else 0,
        )
        spacing = on_grid(-d * look.advance / gaps) if way == 1 else on_grid(d / 3) if way else 0
        fields, amounts = (
            (at.WIDTH + 0, at.HEIGHT + 0, at.Y + 0),
            (d * (way < 2), spacing, on_grid(d * 0.36) * (way < 2) * below(s, 2)),
        )
    elif kind == at.RECT:
        u, v = x - row[at.X] - row[at.WIDTH] / 2, y - row[at.Y] - row[at.HEIGHT] / 2
        axis = int(abs(v) - row[at.HEIGHT] / 2 > abs(u) - row[at.WIDTH] / 2)
        if chance(s, 0.3):
            d = max(2 * d, -min(row[at.RX], row[at.RY]))
            fields, amounts = (at.RX + 0, at.RY + 0, 0), (d, d, 0)
        else:
            fields, amounts = (at.WIDTH + axis, at.X + axis, 0), (d, -d * ((v if axis else u) < 0), 0)
    else:
        u, v = x - row[at.X], y - row[at.Y]
        away = d / max(math.sqrt(u * u + v * v), 1.0) * below(s, 2)
        axis = int(kind == at.ELLIPSE and abs(v) * row[at.RX] > abs(u) * row[at.RY])
        fields, amounts = (at.RX + axis, at.X + 0, at.Y + 0), (d, on_grid(u * away), on_grid(v * away))
    thins = fields[0] == at.STROKE_WIDTH or not (s.part or kind == at.TEXT)
    return not (thins and amounts[0] < 0 and fragile(s)) and step_fields(s, fields, amounts)


@compiled
def _set_node(s: Scene, index: int, x: float, y: float, handle_x: float, handle_y: float) -> None:
    node = s.nodes[index]
    node[at.KEY], node[at.RING], node[at.ARC] = (index + 1) * at.ONE, 1, 0
    node[at.SEGMENT] = at.CUBIC if handle_x or handle_y else at.STRAIGHT
    node[at.NX], node[at.NY] = on_grid(x), on_grid(y)
    node[at.OUT_X], node[at.OUT_Y] = on_grid(handle_x), on_grid(handle_y)
    node[at.IN_X], node[at.IN_Y] = -node[at.OUT_X], -node[at.OUT_Y]
    s.slots[DRAFT].count = index + 1


@compiled
def add_corner(s: Scene, x: float, y: float) -> None:
    _set_node(s, s.slots[DRAFT].count, x, y, 0.0, 0.0)


@compiled
def become(s: Scene, kind: int) -> None:
    """Make the draft a shape of this kind that fills `s.box`. A path starts as a rect or an ellipse."""
    row = s.shapes[DRAFT]
    was = row[at.KIND]
    x, y, rx, ry = (
        (s.box[0] + s.box[2]) / 2,
        (s.box[1] + s.box[3]) / 2,
        (s.box[2] - s.box[0]) / 2,
        (s.box[3] - s.box[1]) / 2,
    )
    for field in range(at.X, at.STROKE_WIDTH):
        row[field] = 0
    row[at.KIND], s.slots[DRAFT].count = kind, 0
    if kind == at.RECT:
        row[at.X], row[at.Y], row[at.WIDTH], row[at.HEIGHT] = (
            on_grid(x - rx),
            on_grid(y - ry),
            on_grid(2 * rx),
            on_grid(2 * ry),
        )
    elif kind == at.PATH:
        u, v = 1.0, 0.0
        for index in range(4):
            if was == at.RECT:
                add_corner(s, x + (u - v) * rx, y + (u + v) * ry)
            else:
                _set_node(s, index, x + u * rx, y + v * ry, -v * rx * 0.5523, u * ry * 0.5523)
            u, v = -v, u
    else:
        row[at.X], row[at.Y] = on_grid(x), on_grid(y)
        row[at.RX], row[at.RY] = (
            (on_grid((rx + ry) / 2), 0) if kind == at.CIRCLE else (on_grid(rx), on_grid(ry))
        )


@compiled
def convert(s: Scene) -> bool:
    """Try another kind of shape with the same extent, other ends or corners, or another font."""
    row = s.shapes[DRAFT]
    was, count = row[at.KIND], s.slots[DRAFT].count
    if was == at.TEXT:
        advance = s.looks[row[at.LOOK]].advance
        for _ in range(1 + below(s, 9)):
            row[at.LOOK] += s.looks[row[at.LOOK]].other_font
        look, s.refit = s.looks[row[at.LOOK]], below(s, 2)
        if look.advance > 0 and chance(s, 0.8):
            # Size, spacing and colour have made up for the wrong font, so only the line's length is right.
            length = advance * row[at.WIDTH] + (look.letters - 1) * row[at.HEIGHT]
            row[at.WIDTH], row[at.HEIGHT] = on_grid(length / look.advance), 0
        return bool(s.stage == GROWING)
    closed = count == 0 or (s.nodes[0, at.RING] & 1 and s.nodes[count - 1, at.RING] < 2)
    if s.part and (was == at.RECT or count > 0) and (not closed or chance(s, 0.5)):
        field = at.JOIN if closed or (count > 2 and chance(s, 0.5)) else at.CAP
        row[field] = (row[field] + 1 + below(s, 2)) % 3
        return True
    if not closed or count > 16 or s.looks[row[at.LOOK]].freedom == at.RIGID:
        return False
    kind = at.PATH + (was - at.PATH + 1 + below(s, 3)) % 4
    if kind == at.PATH and s.stage < GROWING:
        return False
    bound(s, DRAFT)
    if was != at.PATH and kind != at.CIRCLE:
        # More freedom has to pay for itself at once, so it comes with a first step.
        s.box[below(s, 4)] += amount(s)
    become(s, kind)
    if kind == at.RECT and chance(s, 0.6):
        row[at.RX] = row[at.RY] = on_grid(min(row[at.WIDTH], row[at.HEIGHT]) * (1 + below(s, 5)) / 12)
    elif kind == at.PATH:
        dx, dy = offset(s)
        node = s.nodes[below(s, 4)]
        node[at.NX] += dx
        node[at.NY] += dy
    return True
