"""Operators on which shapes there are, and in what order."""

import math

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.kernel import describe as text
from evstore.problems.svg.kernel.aim import take_up, take_up_new
from evstore.problems.svg.kernel.change import read_draft
from evstore.problems.svg.kernel.composite import NEAR_COLOUR, distance, nearest_flat
from evstore.problems.svg.kernel.dice import below, chance
from evstore.problems.svg.kernel.jit import compiled
from evstore.problems.svg.kernel.operators.steps import rebase
from evstore.problems.svg.kernel.outline import bound, place, to_pixels
from evstore.problems.svg.kernel.scene import DRAFT, Scene
from evstore.problems.svg.operators import GROWING


@compiled
def _next(s: Scene, slot: int, way: int) -> int:
    """The shape just above (1) or below (-1) another, or 0. From slot 0, the lowest or the highest."""
    depth, found, nearest = s.paints[2 * slot].depth * way if slot else -(2**62), 0, 2**62
    for n in range(s.roster_count):
        other = s.roster[n]
        its = s.paints[2 * other].depth * way
        if depth < its < nearest and s.shapes[other, at.KIND] != at.GONE:
            found, nearest = other, its
    return found


@compiled
def order_past(s: Scene, slot: int, way: int) -> int:
    """An order just above or below a shape. Above slot 0 is the very bottom."""
    beyond = _next(s, slot, way)
    if not slot:
        return int(s.shapes[beyond, at.ORDER] - way * at.ONE) if beyond else 0
    order = s.shapes[slot, at.ORDER]
    # A longer step could leave the group.
    gap = min(abs(s.shapes[beyond, at.ORDER] - order), 2 * at.ONE) if beyond else 2 * at.ONE
    return int(order + way * max(gap // 200 * 100 if gap >= 200 else gap // 2, 1))


@compiled
def _pass(s: Scene, other: int, way: int) -> bool:
    """Put the draft just above or below another shape. A small one that may be out of place is not buried."""
    s.shapes[DRAFT, at.ORDER] = order_past(s, other, way)
    upper, lower = (s.slot, other) if way > 0 else (other, s.slot)
    return other != 0 and bool(s.stage == GROWING or s.slots[upper].tiles <= 3 * s.slots[lower].tiles)


@compiled
def reorder(s: Scene) -> bool:
    """Swap a shape with the one drawn before or after it."""
    way = 2 * below(s, 2) - 1
    return _pass(s, _next(s, s.slot, way), way)


@compiled
def restack(s: Scene) -> bool:
    """Of two shapes that overlap where there is error, move the smaller past the other."""
    index, other, seen = s.top[s.tile], 0, 0
    while index:
        slot = s.entries[index].paint >> 1
        if slot != s.slot:
            seen += 1
            other = slot if chance(s, 1 / seen) else other
        index = s.entries[index].below
    if other and s.slots[other].tiles < s.slots[s.slot].tiles:
        smaller, other = other, s.slot
        take_up(s, smaller)
    way = 1 if s.paints[2 * other].depth > s.paints[2 * s.slot].depth else -1
    return (way > 0 or s.slots[other].tiles < s.columns * s.rows) and _pass(s, other, way)


@compiled
def remove(s: Scene) -> bool:
    s.shapes[DRAFT, at.KIND] = at.GONE
    return True


@compiled
def _extent(s: Scene) -> tuple[float, float, float, float]:
    place(s, DRAFT)
    bound(s, DRAFT)
    return to_pixels(s, s.box[0], s.box[1]) + to_pixels(s, s.box[2], s.box[3])


@compiled
def take(s: Scene) -> bool:
    """Take a shape from the donor: in place of one that is about as large and as far, or besides."""
    if not s.lent_count:
        return False
    if s.stage < GROWING or chance(s, 0.5):
        wanted, order = _extent(s), s.shapes[DRAFT, at.ORDER] + 0
    else:
        wanted, order = (s.x, s.y, s.x, s.y), order_past(s, s.slot, 1)
        take_up_new(s)
    best, chosen = math.inf, 0
    for _ in range(6):
        index = below(s, s.lent_count)
        read_draft(s, s.lent_numbers[:], s.lent[index].start, s.lent[index].count)
        extent, apart = _extent(s), 0.0
        for side in range(4):
            apart += abs(extent[side] - wanted[side])
        if apart < best:
            best, chosen = apart, index
    lent, row = s.lent[chosen], s.shapes[DRAFT]
    read_draft(s, s.lent_numbers[:], lent.start, lent.count)
    text.clause(s, text.TAKE)
    text.number(s, lent.name, 0)
    rebase(s)
    row[at.ORDER], s.used_donor = order, 1
    for field in (at.FILL, at.STROKE):
        flat = nearest_flat(s, row[field] + 0)
        if row[field] >= 0 and distance(row[field] + 0, flat) < 3 * NEAR_COLOUR:
            row[field] = flat
    return True
