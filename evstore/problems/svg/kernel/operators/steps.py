"""Numeric edits as steps, which the `repeat` operator can take again, or the other way."""

import math

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing import motions
from evstore.problems.svg.kernel import describe as text
from evstore.problems.svg.kernel.aim import on_grid, take_up
from evstore.problems.svg.kernel.change import copy_shape
from evstore.problems.svg.kernel.detail import is_smooth
from evstore.problems.svg.kernel.jit import compiled
from evstore.problems.svg.kernel.outline import nodes_of
from evstore.problems.svg.kernel.scene import BASE, DRAFT, MOST_LEADS, Scene

MOVE, STRETCH, FIELDS, ANCHOR, HANDLE, TANGENT, SIDE, SLIDE = range(8)
"""SIDE moves both ends of a segment. SLIDE is a MOVE that the edit does not name."""
WHOLE = -2
"""As `s.focus`, it asks that the draft be tuned only by sliding it."""
shift, stretch = compiled(motions.shift), compiled(motions.stretch)


@compiled
def rebase(s: Scene) -> None:
    """The verbs written so far tell how the draft came to be as it is."""
    copy_shape(s, DRAFT, BASE)
    s.base = BASE


@compiled
def _move(s: Scene, dx: int, dy: int) -> bool:
    row = s.shapes[DRAFT]
    look = s.looks[row[at.LOOK]]
    if s.translates:
        row[at.SHIFT_X] += dx
        row[at.SHIFT_Y] += dy
    elif look.freedom == at.FREE:
        shift(row, nodes_of(s, DRAFT), dx, dy)
    else:
        return False
    text.clause(s, text.TRANSLATE if s.translates else text.MOVE)
    text.pair(s, dx, dy, look.digits, not s.translates)
    if s.translates:
        text.letter(s, text.CLOSE)
    rebase(s)
    return True


@compiled
def _stretch(s: Scene, dx: int, dy: int) -> bool:
    for node in nodes_of(s, DRAFT):
        if node[at.SEGMENT] == at.ELLIPTIC:
            return False
    for axis, change in enumerate((dx, dy)):
        if change:
            stretch(nodes_of(s, DRAFT), axis, at.ONE + change)
    text.clause(s, text.STRETCH)
    text.pair(s, at.ONE + dx, at.ONE + dy, 3, False)
    rebase(s)
    return min(dx, dy) > -at.ONE * 2 // 3 and max(dx, dy) < 2 * at.ONE


@compiled
def align(s: Scene, index: int, leader: int) -> None:
    """Turn a node's other handle to point straight away from the one in field `leader`."""
    node, other = nodes_of(s, DRAFT)[index], at.IN_X + at.OUT_X - leader
    x, y = float(node[leader]), float(node[leader + 1])
    ratio = math.sqrt((float(node[other]) ** 2 + float(node[other + 1]) ** 2) / max(x * x + y * y, 1.0))
    node[other], node[other + 1] = on_grid(-x * ratio), on_grid(-y * ratio)


@compiled
def perform(s: Scene) -> bool:
    step, row, nodes = s.step, s.shapes[DRAFT], nodes_of(s, DRAFT)
    dx, dy = step.amounts[0], step.amounts[1]
    step.slot, s.stepped = s.slot, 1
    if not (dx or dy or step.amounts[2]):
        return False
    if step.kind == MOVE:
        return _move(s, dx, dy)
    if step.kind == STRETCH:
        return _stretch(s, dx, dy)
    if step.kind == FIELDS:
        for n in range(3):
            row[step.fields[n]] += step.amounts[n]
        return True
    if step.kind == SLIDE:
        shift(row, nodes, dx, dy)
        return bool(s.looks[row[at.LOOK]].freedom == at.FREE)
    if step.kind == SIDE:
        for index in (step.index, step.part):
            nodes[index, at.NX] += dx
            nodes[index, at.NY] += dy
        return True
    smooth = step.kind == TANGENT and is_smooth(nodes, step.index)
    nodes[step.index, step.part] += dx
    nodes[step.index, step.part + 1] += dy
    if smooth:
        align(s, step.index, step.part)
    return True


@compiled
def step_by(s: Scene, kind: int, dx: int, dy: int) -> bool:
    step = s.step
    step.kind, step.repeats, step.amounts[0], step.amounts[1], step.amounts[2] = kind, 0, dx, dy, 0
    return perform(s)


@compiled
def step_fields(s: Scene, fields: tuple[int, int, int], amounts: tuple[int, int, int]) -> bool:
    s.step.kind, s.step.repeats = FIELDS, 0
    for n in range(3):
        s.step.fields[n], s.step.amounts[n] = fields[n], amounts[n]
    return perform(s)


@compiled
def remember(s: Scene, admitted: bool) -> None:
    """After a step that worked, try it again. After a first one that failed, try the other way."""
    if admitted and not s.stepped:
        # The shape's nodes or kind may no longer be what its leads were about.
        kept = 0
        for n in range(s.lead_count):
            s.leads[kept] = s.leads[n]
            kept += s.leads[n].slot != s.slot
        s.lead_count = kept
    if s.stepped and (admitted or (s.step.repeats == 0 and s.lead_count < MOST_LEADS // 2)):
        s.lead_count = min(s.lead_count + 1, MOST_LEADS)
        s.leads[s.lead_count - 1] = s.step
        lead = s.leads[s.lead_count - 1]
        for n in range(3):
            lead.amounts[n] *= (2 if lead.repeats > 1 else 1) if admitted else -1
        lead.repeats += 1


@compiled
def repeat(s: Scene) -> bool:
    if not s.lead_count:
        return False
    s.lead_count -= 1
    s.step = s.leads[s.lead_count]
    take_up(s, s.step.slot)
    return perform(s)
