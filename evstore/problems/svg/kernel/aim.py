"""Choose where to work: a pixel by its error, then a shape that shows there, then one of its nodes."""

import math

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.kernel import pixels as px
from evstore.problems.svg.kernel.change import copy_shape, open_slot
from evstore.problems.svg.kernel.composite import compose, coverage
from evstore.problems.svg.kernel.dice import below, chance, either_way, uniform
from evstore.problems.svg.kernel.errors import compare
from evstore.problems.svg.kernel.jit import compiled
from evstore.problems.svg.kernel.outline import controls, nodes_of, place, point_on, ring_ends, to_own
from evstore.problems.svg.kernel.scene import DRAFT, FULL, SMALL_TILES, Scene
from evstore.problems.svg.kernel.tiles import hides, seek
from evstore.problems.svg.operators import AREA, NOTHING, PIXEL, PLACING, SEGMENT, SHAPE

_TRIES = 24
_PATIENCE_TILES = 3000
"""A shape is chosen half as often once its rejected draws have redrawn this many tiles in a lane."""
_LOOKS = 8
"""Over the square of the looks so far, this is the chance of another."""


@compiled
def _worth(s: Scene, tile: int) -> float:
    """The root spreads draws, so that an error that nothing can mend does not take them all."""
    return math.sqrt(
        s.errors[tile, 0] + s.errors[tile, 1] + 16.0 * (s.entries[s.top[tile]].block != 0) + 1e-3
    )


@compiled
def divide(s: Scene) -> None:
    """In a large drawing each lane gets a band with an equal share of the error. Bands move each round."""
    tiles, whole, seen = s.columns * s.rows, 0.0, 0.0
    for tile in range(tiles):
        whole += _worth(s, tile)
    for n in range(tiles):
        tile = n if s.round & 1 else n % s.rows * s.columns + n // s.rows
        band = int(seen / whole * s.shares + s.round * 0.381966) % s.shares
        s.owned[tile] = band == s.share or not s.by_region
        seen += _worth(s, tile)


@compiled
def weigh(s: Scene) -> None:
    whole = 0.0
    for tile in range(s.columns * s.rows):
        whole += _worth(s, tile) * s.owned[tile]
        s.odds[tile] = whole


@compiled
def _aim_tile(s: Scene) -> None:
    low, high = 0, s.columns * s.rows - 1
    ticket = uniform(s) * s.odds[high]
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if s.odds[middle] <= ticket else (low, middle)
    s.tile = low


@compiled
def _aim_pixel(s: Scene) -> None:
    compose(s, s.tile, 0)
    error = compare(s, s.tile)[0]
    ticket, pixel = uniform(s) * (error + 64e-3), 0
    while pixel < 63 and ticket > s.error[pixel] + 1e-3:
        ticket, pixel = ticket - s.error[pixel] - 1e-3, pixel + 1
    s.x = min(s.tile % s.columns * 8 + (pixel >> 3), s.width - 1) + 0.5
    s.y = min(s.tile // s.columns * 8 + (pixel & 7), s.height - 1) + 0.5
    # About how far an edge is out, if that is what the error is.
    s.reach = min(0.3 + error / (8 * max(s.error[pixel], 60.0)) * 1.5, 16.0)


@compiled
def _paint_in(s: Scene, tile: int, by_edge: bool) -> int:
    """One of a tile's paints, by how much of its edge or its area shows. 0 if none does."""
    index, clear, whole, chosen = s.top[tile], px.spread(1), 0.0, 0
    if not index or hides(s, s.entries[index]):
        return 0 if by_edge else int(s.entries[index].paint)
    while index:
        entry = s.entries[index]
        cover = coverage(s, entry, tile)
        seen = (
            px.absolute(px.right(cover) - cover) + px.absolute(px.below(cover) - cover) if by_edge else cover
        )
        weight = px.total(seen * clear)
        whole += weight
        if uniform(s) * whole < weight:
            chosen = entry.paint + 0
        clear = clear - cover * clear * s.paints[entry.paint].alpha * (
            1 if s.paints[entry.paint].opaque else 0.7
        )
        index = 0 if hides(s, entry) else entry.below
    return chosen


@compiled
def _near(s: Scene, tile: int, distance: int) -> int:
    column = min(max(tile % s.columns + below(s, 2 * distance + 1) - distance, 0), s.columns - 1)
    return int(
        min(max(tile // s.columns + below(s, 2 * distance + 1) - distance, 0), s.rows - 1) * s.columns
        + column
    )


@compiled
def owns(s: Scene, token: int) -> bool:
    return bool(s.by_region or token % s.shares == s.share)


@compiled
def take_up(s: Scene, slot: int) -> None:
    s.slot = s.base = slot
    copy_shape(s, slot, DRAFT)
    place(s, DRAFT)


@compiled
def take_up_new(s: Scene) -> None:
    s.slot = s.base = s.slot_count
    open_slot(s, s.slot, s.fresh)
    copy_shape(s, s.slot, DRAFT)


@compiled
def neighbours(s: Scene, index: int) -> tuple[int, int]:
    """The draft's nodes before and after one, or -1 at the end of an open path."""
    nodes = nodes_of(s, DRAFT)
    first, last = ring_ends(nodes, index)
    closed = nodes[index, at.RING] & 1 and last > first
    return (
        index - 1 if index > first else last if closed else -1,
        index + 1 if index < last else first if closed else -1,
    )


@compiled
def _nearest_segment(s: Scene) -> tuple[int, int, float]:
    """The two nodes of the draft's segment nearest the aim, and how far along it that is."""
    nodes = nodes_of(s, DRAFT)
    x, y = to_own(s, s.x + either_way(s), s.y + either_way(s))
    best, found, first = math.inf, (-1, -1, 0.0), 0
    for start in range(len(nodes)):
        first = first if nodes[start, at.RING] == nodes[first, at.RING] else start
        end = (
            start + 1
            if start + 1 < len(nodes) and nodes[start + 1, at.RING] == nodes[start, at.RING]
            else first
        )
        if end == start or (end == first and not nodes[first, at.RING] & 1):
            continue
        c = controls(nodes, start, end)
        dx = max(min(c[0], c[2], c[4], c[6]) - x, x - max(c[0], c[2], c[4], c[6]), 0.0)
        dy = max(min(c[1], c[3], c[5], c[7]) - y, y - max(c[1], c[3], c[5], c[7]), 0.0)
        ax, ay = c[0], c[1]
        for piece in range(4 if dx * dx + dy * dy < best else 0):
            bx, by = point_on(c, (piece + 1) / 4)
            ux, uy = bx - ax, by - ay
            t = min(max(((x - ax) * ux + (y - ay) * uy) / (ux * ux + uy * uy + 1e-9), 0.0), 1.0)
            distance = (ax + t * ux - x) ** 2 + (ay + t * uy - y) ** 2
            if distance < best:
                best, found = distance, (start, end, (piece + t) / 4)
            ax, ay = bx, by
    return found


@compiled
def _is_backdrop(s: Scene, slot: int) -> bool:
    """Whether a shape fills an opaque target's corners. A white one could shrink or go at no loss."""
    if s.channels == 4 or s.slots[slot].tiles < s.columns * s.rows:
        return False
    seen = False
    for corner in range(4):
        x, y = (s.width - 1) * (corner & 1), (s.height - 1) * (corner >> 1)
        _, index, shows = seek(s, (y >> 3) * s.columns + (x >> 3), 2 * slot)
        entry, seen = s.entries[index], seen or shows
        if abs(s.blocks[entry.block, (x & 7) * 8 + (y & 7)] if entry.block else entry.level) < FULL:
            return False
    return seen and s.paints[2 * slot].opaque != 0


@compiled
def _suits(s: Scene, slot: int, what: int, insist: bool) -> bool:
    held, row = s.slots[slot], s.shapes[slot]
    spent = held.wasted + held.tiles * (what == SHAPE)
    if row[at.KIND] == at.GONE or not chance(s, _PATIENCE_TILES / (_PATIENCE_TILES + spent)):
        return False
    if what != AREA and _is_backdrop(s, slot):
        return False
    if what == SHAPE:
        return bool(held.name % s.shares == s.share or insist)
    if row[at.KIND] == at.PICTURE or (
        what == SEGMENT and (held.count < 2 or s.looks[row[at.LOOK]].freedom == at.RIGID)
    ):
        return False
    # Lanes share a long path by where on it they work.
    stretch = (s.tile % s.columns + s.round) // 8 + 3 * ((s.tile // s.columns + s.round) // 8)
    return insist or owns(s, held.name + stretch * (what == SEGMENT and held.count > 10))


@compiled
def pick(s: Scene, what: int) -> bool:
    """Aim at a pixel, and copy into the draft a shape that has there what the operator works on."""
    if what == NOTHING:
        return True
    for attempt in range(_TRIES):
        _aim_tile(s)
        paint = 2 * s.roster[below(s, s.roster_count)] if what == SHAPE and s.roster_count else 0
        for distance in range(0 if what == SHAPE else 1 if what == PIXEL else 4):
            paint = paint or _paint_in(
                s, _near(s, s.tile, distance), what != AREA and what != PIXEL and chance(s, 0.97)
            )
        s.slot, s.part = paint >> 1, paint & 1
        if what == PIXEL or (paint and _suits(s, s.slot, what, attempt >= _TRIES - 2)):
            _aim_pixel(s)
            if what != PIXEL:
                take_up(s, s.slot)
            if what == SEGMENT:
                s.start, s.end, s.along = _nearest_segment(s)
            return bool(what != SEGMENT or s.start >= 0)
    return False


@compiled
def fragile(s: Scene) -> bool:
    """Whether the picked paint is thin and may be out of place. Its quickest gain would be to fade away."""
    thin = s.part or s.shapes[s.slot, at.KIND] == at.TEXT or s.slots[s.slot].tiles < SMALL_TILES
    return bool(thin and s.stage == PLACING)


@compiled
def worth_a_look(s: Scene) -> bool:
    """For an operator that works its draft out from the target, and so would soon repeat itself."""
    looked = s.slots[s.slot].looked
    worth = chance(s, _LOOKS / (1 + looked[s.part]) ** 2)
    looked[s.part] += worth
    return worth


@compiled
def on_grid(value: float) -> int:
    return math.floor(min(max(value, -1.5 * at.LARGEST), 1.5 * at.LARGEST) / at.QUANTUM + 0.5) * at.QUANTUM


@compiled
def stride(s: Scene) -> float:
    """A length in the draft's units, mostly up to the aim's reach, and at times far beyond it."""
    length = s.reach * (1 + uniform(s)) / (1 << below(s, 4)) * (6 if chance(s, 0.1) else 1)
    return float(max(length / s.looks[s.shapes[DRAFT, at.LOOK]].scale, at.QUANTUM))


@compiled
def amount(s: Scene) -> int:
    return on_grid(stride(s)) * (1 if chance(s, 0.5) else -1)


@compiled
def offset(s: Scene) -> tuple[int, int]:
    """A stride along an axis or in any direction."""
    length, way = amount(s), below(s, 4)
    other = on_grid(length * either_way(s)) if way > 1 else 0
    return (length, other) if way & 1 else (other, length)
