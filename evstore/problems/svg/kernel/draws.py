"""What becomes of an operator's draft: it is checked, drawn, measured, screened, and kept or undone."""

from typing import Any

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.layout import Row
from evstore.problems.svg.kernel import change
from evstore.problems.svg.kernel.composite import nearest_flat
from evstore.problems.svg.kernel.jit import compiled
from evstore.problems.svg.kernel.operators.steps import remember
from evstore.problems.svg.kernel.outline import nodes_of
from evstore.problems.svg.kernel.scene import ADMITTED, DRAFT, NODE_ROOM, SLOTS, USED_DONOR, VALID, Scene
from evstore.rules import screen

screened_out, survives = compiled(screen.screened_out), compiled(screen.survives)


@compiled
def _in_its_group(s: Scene, row: Row, old: Row) -> bool:
    """Whether a repair can write the draft where its order puts it. Look 0 is that of a new shape."""
    low, high = 0, s.fence_count - 1
    while low < high:
        middle = (low + high + 1) >> 1
        low, high = (middle, high) if s.fences[middle].order <= row[at.ORDER] else (low, middle - 1)
    if old[at.KIND] == at.GONE or old[at.LOOK] == 0:
        return bool(row[at.LOOK] == 0 and s.fences[low].open)
    own = row[at.LOOK] == old[at.LOOK] or (row[at.KIND] == old[at.KIND] == at.TEXT and not s.used_donor)
    return bool(own and s.fences[low].group == s.looks[row[at.LOOK]].group)


@compiled
def sound(s: Scene) -> bool:
    """Whether the draft is a shape that SVG allows, and that the scene has room for."""
    row, old = s.shapes[DRAFT], s.shapes[s.slot]
    kind, fits = row[at.KIND], s.slot < SLOTS - 1 and s.node_count + 2 * at.MOST_PATH_NODES < NODE_ROOM
    fits &= s.slot < s.slot_count or s.roster_count < at.MOST_SHAPES
    for field in range(at.FIELDS):
        fits &= abs(row[field]) <= at.LARGEST
    for node in nodes_of(s, DRAFT):
        for field in range(at.NX, at.ARC):
            fits &= abs(node[field]) <= at.LARGEST
    fits &= row[at.STROKE_WIDTH] > 0 or row[at.STROKE] == at.NO_PAINT
    fits &= row[at.WIDTH] > 0 or (kind != at.RECT and kind != at.TEXT)
    fits &= row[at.HEIGHT] > 0 or kind != at.RECT
    fits &= row[at.RX] >= (kind == at.CIRCLE or kind == at.ELLIPSE) and row[at.RY] >= (kind == at.ELLIPSE)
    if row[at.STROKE] != at.NO_PAINT and (kind == at.CIRCLE or kind == at.ELLIPSE):
        # A ring that has closed up is a disc in disguise.
        radius, was = row[at.RY if kind == at.ELLIPSE else at.RX], old[at.RY if kind == at.ELLIPSE else at.RX]
        radius, was = min(radius, row[at.RX]), min(was, old[at.RX])
        fits &= row[at.STROKE_WIDTH] <= radius or (
            old[at.STROKE] != at.NO_PAINT and old[at.STROKE_WIDTH] > was
        )
    if row[at.GRADIENT] == at.RADIAL:
        fits &= row[at.GR] > 0 and row[at.GA] * row[at.GD] != row[at.GB] * row[at.GC]
    elif row[at.GRADIENT] == at.LINEAR:
        fits &= row[at.GU] != 0 or row[at.GV] != 0
    for first in range(at.FIRST_STOP, at.FIRST_STOP + 3 * row[at.STOPS], 3):
        fits &= (row[first - 3] if first > at.FIRST_STOP else 0) <= row[first] <= at.ONE
    if row[at.ORDER] != old[at.ORDER] or row[at.LOOK] != old[at.LOOK] or old[at.KIND] == at.GONE:
        # A group that is faded as one must stay in one piece.
        fits &= s.looks[row[at.LOOK]].layer == 0
        for n in range(s.seal_count):
            fits &= not s.seals[n, 0] <= row[at.ORDER] <= s.seals[n, 1]
        fits &= s.fence_count == 0 or _in_its_group(s, row, old)
    for part in range(2 * s.keeps_to_palette):
        colour = row[at.FILL + part] + 0
        fits &= colour == at.NO_PAINT or (colour >= 0 and colour == nearest_flat(s, colour))
        fits &= (
            row[at.FILL_OPACITY + part] >= old[at.FILL_OPACITY + part] and row[at.OPACITY] >= old[at.OPACITY]
        )
    return bool(fits or (kind == at.GONE and old[at.KIND] != at.GONE))


@compiled
def _loss(s: Scene, measures: Any) -> int:
    loss = 0
    for m in range(4):
        loss += s.weights[m] * measures[m]
    return loss


@compiled
def excess(s: Scene) -> int:
    """How much worse the measured draft is than its parent."""
    s.trial[3] = s.measures[3] + s.slots[DRAFT].detail - s.slots[s.slot].detail
    return _loss(s, s.trial) - _loss(s, s.measures)


@compiled
def admits(s: Scene, draw: int) -> bool:
    """Record the measured draft's row, and decide as the engine will."""
    held, parent_loss, same = s.slots[s.slot], _loss(s, s.measures), True
    loss = parent_loss + excess(s)
    for m in range(4):
        s.results[draw, m], same = s.trial[m], same and s.trial[m] == s.measures[m]
    admitted = bool(survives(not screened_out(s.by_bytes != 0, False, same), loss, parent_loss))
    s.names[draw], s.drawn_slots[draw] = held.name, s.slot
    s.flags[VALID, draw], s.flags[ADMITTED, draw], s.flags[USED_DONOR, draw] = 1, admitted, s.used_donor
    held.wasted = held.wasted // 2 if admitted else held.wasted + s.dirty_count
    if admitted and not same:
        held.looked[0] = held.looked[1] = 0
    remember(s, admitted)
    return admitted


@compiled
def keep(s: Scene) -> None:
    change.keep_measures(s)
    change.keep_shape(s, s.slot)
    if s.slot == s.slot_count:
        s.roster[s.roster_count] = s.slot
        s.slot_count, s.roster_count, s.fresh = s.slot_count + 1, s.roster_count + 1, s.fresh + s.shares
