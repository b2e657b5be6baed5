"""A lane's loop: draw, screen, admit or reject, and draw again."""

from typing import Any

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.kernel import change
from evstore.problems.svg.kernel.aim import divide, weigh
from evstore.problems.svg.kernel.describe import describe
from evstore.problems.svg.kernel.jit import compiled
from evstore.problems.svg.kernel.operators import adding, fitting, geometry, paints, paths, stack, steps
from evstore.problems.svg.kernel.outline import nodes_of
from evstore.problems.svg.kernel.scene import (
    ADMITTED,
    DRAFT,
    NODE_ROOM,
    SLOTS,
    TEXT_ROOM,
    USED_DONOR,
    VALID,
    Scene,
)
from evstore.problems.svg.kernel.tiles import soil
from evstore.problems.svg.operators import OPERATORS
from evstore.search import rules

screened_out, survives = compiled(rules.screened_out), compiled(rules.survives)
_RETRIES = 4
_WEIGH_EVERY = 32

(
    _COLOUR, _OUTLINE, _MOVE, _NODE, _SIZE, _REORDER, _REMOVE, _TAKE,
    _FIT_COLOUR, _OPACITY, _GRADIENT, _REPEAT, _SEEK, _CONVERT, _SPLIT, _SIMPLIFY, _RESTACK, _ADD,
) = range(len(OPERATORS))  # fmt: skip


@compiled
def _operate(s: Scene, operator: int) -> bool:
    if operator == _COLOUR:
        return paints.colour(s)
    if operator == _OUTLINE:
        return paints.outline(s)
    if operator == _MOVE:
        return geometry.move(s)
    if operator == _NODE:
        return paths.node(s)
    if operator == _SIZE:
        return geometry.size(s)
    if operator == _REORDER:
        return stack.reorder(s)
    if operator == _REMOVE:
        return stack.remove(s)
    if operator == _TAKE:
        return stack.take(s)
    if operator == _FIT_COLOUR:
        return paints.fit_colour(s)
    if operator == _OPACITY:
        return paints.opacity(s)
    if operator == _GRADIENT:
        return paints.gradient(s)
    if operator == _REPEAT:
        return steps.repeat(s)
    if operator == _SEEK:
        return geometry.seek(s)
    if operator == _CONVERT:
        return geometry.convert(s)
    if operator == _SPLIT:
        return paths.split(s)
    if operator == _SIMPLIFY:
        return paths.simplify(s)
    if operator == _RESTACK:
        return stack.restack(s)
    return adding.add(s)


@compiled
def _sound(s: Scene) -> bool:
    """Whether the draft is a shape that SVG allows, and that the scene has room for."""
    row, old = s.shapes[DRAFT], s.shapes[s.slot]
    kind, sound = row[at.KIND], s.slot < SLOTS - 1 and s.node_count + 2 * at.MOST_PATH_NODES < NODE_ROOM
    sound &= s.slot < s.slot_count or s.roster_count < at.MOST_SHAPES
    for field in range(at.FIELDS):
        sound &= abs(row[field]) <= at.LARGEST
    for node in nodes_of(s, DRAFT):
        for field in range(at.NX, at.ARC):
            sound &= abs(node[field]) <= at.LARGEST
    sound &= row[at.STROKE_WIDTH] > 0 or row[at.STROKE] == at.NO_PAINT
    sound &= row[at.WIDTH] > 0 or (kind != at.RECT and kind != at.TEXT)
    sound &= row[at.HEIGHT] > 0 or kind != at.RECT
    sound &= row[at.RX] >= (kind == at.CIRCLE or kind == at.ELLIPSE) and row[at.RY] >= (kind == at.ELLIPSE)
    if row[at.GRADIENT] == at.RADIAL:
        sound &= row[at.GR] > 0 and row[at.GA] * row[at.GD] != row[at.GB] * row[at.GC]
    elif row[at.GRADIENT] == at.LINEAR:
        sound &= row[at.GU] != 0 or row[at.GV] != 0
    for first in range(at.FIRST_STOP, at.FIRST_STOP + 3 * row[at.STOPS], 3):
        sound &= (row[first - 3] if first > at.FIRST_STOP else 0) <= row[first] <= at.ONE
    if row[at.ORDER] != old[at.ORDER] or row[at.LOOK] != old[at.LOOK] or old[at.KIND] == at.GONE:
        # A group that is faded as one must stay in one piece.
        sound &= s.looks[row[at.LOOK]].layer == 0
        for n in range(s.seal_count):
            sound &= not s.seals[n, 0] <= row[at.ORDER] <= s.seals[n, 1]
    return bool(sound or (kind == at.GONE and old[at.KIND] != at.GONE))


@compiled
def _propose(s: Scene, operator: int) -> bool:
    """Leave a draft that differs from its shape, with the tiles redrawn. False if none was found."""
    for _ in range(_RETRIES):
        s.text_length = s.clause_start
        s.stepped = s.refit = s.used_donor = 0
        change.begin(s)
        if not (_operate(s, operator) and _sound(s)):
            continue
        for _ in range(1 + s.refit):
            same = change.redraw(s, s.slot)
            if s.refit:
                s.refit = 0
                fitting.fit_paint(s)
                change.undo(s, s.slot)
                change.begin(s)
        if not same and not s.overflowed:
            return True
        change.undo(s, s.slot)
    return False


@compiled
def walk(s: Scene) -> None:
    s.text_length = s.lead_count = 0
    for n in range(s.roster_count):
        s.slots[s.roster[n]].wasted = 0
    divide(s)
    for draw in range(s.draws):
        if draw % _WEIGH_EVERY == 0:
            weigh(s)
        s.clause_start, admitted = s.text_length, False
        valid = s.text_length < TEXT_ROOM // 2 and not s.overflowed and _propose(s, s.operators[draw])
        if valid:
            held = s.slots[s.slot]
            describe(s)
            change.measure(s)
            s.trial[3] = s.measures[3] + s.slots[DRAFT].detail - held.detail
            loss, parent_loss, same = 0, 0, True
            for m in range(4):
                loss, parent_loss = (
                    loss + s.weights[m] * s.trial[m],
                    parent_loss + s.weights[m] * s.measures[m],
                )
                s.results[draw, m], same = s.trial[m], same and s.trial[m] == s.measures[m]
            admitted = survives(not screened_out(s.by_bytes != 0, False, same), loss, parent_loss)
            held.wasted = held.wasted // 2 if admitted else held.wasted + s.dirty_count
            steps.remember(s, admitted)
            if admitted:
                change.keep_measures(s)
                change.keep_shape(s, s.slot)
            else:
                change.undo(s, s.slot)
            if admitted and s.slot == s.slot_count:
                s.roster[s.roster_count] = s.slot
                s.slot_count, s.roster_count, s.fresh = (
                    s.slot_count + 1,
                    s.roster_count + 1,
                    s.fresh + s.shares,
                )
            s.names[draw], s.drawn_slots[draw] = held.name, s.slot
        else:
            s.text_length = s.clause_start
        s.text_ends[draw + 1] = s.text_length
        s.flags[VALID, draw], s.flags[ADMITTED, draw] = valid, admitted
        s.flags[USED_DONOR, draw] = valid and s.used_donor != 0


@compiled
def update(s: Scene, numbers: Any, listed: Any) -> None:
    """Put shapes in their slots. A row of `listed` is a slot, a name, a start in `numbers` and a node count."""
    change.begin(s)
    for n in range(len(listed)):
        slot = listed[n, 0]
        if slot == s.slot_count:
            change.open_slot(s, slot, listed[n, 1])
            s.slot_count += 1
        change.read_draft(s, numbers, listed[n, 2], listed[n, 3])
        change.redraw(s, slot)
        change.keep_shape(s, slot)
    if s.blank:
        s.blank = 0
        for tile in range(s.columns * s.rows):
            soil(s, tile)
    change.measure(s)
    change.keep_measures(s)
