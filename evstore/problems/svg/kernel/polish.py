"""A change of structure seldom pays until its numbers are tuned. This tunes them within the draw."""

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.kernel import change
from evstore.problems.svg.kernel.aim import amount, neighbours, offset
from evstore.problems.svg.kernel.dice import below, chance, uniform
from evstore.problems.svg.kernel.draws import excess, sound
from evstore.problems.svg.kernel.jit import compiled
from evstore.problems.svg.kernel.operators.paths import node
from evstore.problems.svg.kernel.operators.steps import SLIDE, WHOLE, perform, step_by, step_fields
from evstore.problems.svg.kernel.scene import DRAFT, ORIGINAL, POLISHED, Scene

_STEPS = 48
_HOPE_DETAIL = 12
"""A draft that is worse than its parent by the price of this much detail is tuned half of the time."""


@compiled
def _tweak(s: Scene) -> bool:
    """Step one of the draft's numbers, or a node near `s.focus`, or any node if that is -1."""
    row, count = s.shapes[DRAFT], s.slots[DRAFT].count
    if s.focus == WHOLE:
        s.reach /= 4
        dx, dy = offset(s)
        return step_by(s, SLIDE, dx, dy)
    kind, d = row[at.KIND], amount(s)
    if row[at.STROKE] != at.NO_PAINT and chance(s, 0.15):
        return step_fields(s, (at.STROKE_WIDTH + 0, 0, 0), (d, 0, 0))
    if count:
        s.end = below(s, count) if s.focus < 0 else min(s.focus, count - 1)
        for _ in range(below(s, 3)):
            after = neighbours(s, s.end)[1]
            s.end = after if after >= 0 else s.end
        s.start, s.along = neighbours(s, s.end)[0], uniform(s)
        return s.start >= 0 and node(s)
    axis, way = below(s, 2), below(s, 3)
    if kind == at.RECT and way == 0 and row[at.RX] > 0:
        return step_fields(s, (at.RX + 0, at.RY + 0, 0), (2 * d, 2 * d, 0))
    if kind == at.RECT:
        return step_fields(s, (at.WIDTH + axis, at.X + axis, 0), (d, -d * below(s, 2), 0))
    extent = at.WIDTH if kind == at.TEXT else at.RX + axis * (kind == at.ELLIPSE)
    return step_fields(s, (extent if way == 0 else at.X + axis, 0, 0), (d, 0, 0))


@compiled
def _try(s: Scene) -> None:
    change.begin(s)
    change.redraw(s, s.slot)
    change.measure(s)
    s.slots[s.slot].wasted += s.dirty_count // 4


@compiled
def _hold(s: Scene) -> None:
    change.keep_measures(s)
    change.keep_shape(s, s.slot)


@compiled
def polish(s: Scene) -> None:
    """Takes and leaves a measured draft, with the shape itself as it was."""
    deficit, hope = excess(s), _HOPE_DETAIL * s.weights[3] + s.measures[0] // 100
    if (
        deficit <= 0
        or s.looks[s.shapes[DRAFT, at.LOOK]].freedom == at.RIGID
        or not chance(s, hope / (hope + deficit))
    ):
        return
    change.copy_shape(s, s.slot, ORIGINAL)
    _hold(s)
    start, again = deficit, 0
    for turn in range(_STEPS):
        if deficit <= 0 or deficit > start * (1.15 - turn / _STEPS):
            break
        change.copy_shape(s, s.slot, DRAFT)
        s.reach = 0.5 if turn & 2 else 2.0
        if not ((perform(s) if again else _tweak(s)) and sound(s)):
            again = 0
            continue
        _try(s)
        if excess(s) < 0:
            deficit, again = deficit + excess(s), 1
            _hold(s)
        else:
            change.undo(s, s.slot)
            again = 1 - again
            for n in range(3):
                s.step.amounts[n] *= -1
    change.copy_shape(s, s.slot, POLISHED)
    change.copy_shape(s, ORIGINAL, DRAFT)
    _try(s)
    _hold(s)
    change.copy_shape(s, POLISHED, DRAFT)
    _try(s)
    s.stepped = 0
