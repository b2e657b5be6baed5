"""The one compiled function that Python calls: bring the scene up to date, then walk a lane.

Numba optimises a function's callees again with it, so each level above the operators would add a
quarter to the time to compile. That is why the loop and the choice of operator are both here.
"""

from typing import Any

import numpy as np

from evstore.problems.svg.kernel import change, draws
from evstore.problems.svg.kernel.aim import divide, pick, weigh
from evstore.problems.svg.kernel.composite import take_picture
from evstore.problems.svg.kernel.describe import describe
from evstore.problems.svg.kernel.jit import entry_point
from evstore.problems.svg.kernel.operators import (
    adding,
    fitting,
    geometry,
    paints,
    paths,
    placing,
    restoring,
    stack,
    steps,
)
from evstore.problems.svg.kernel.polish import polish
from evstore.problems.svg.kernel.scene import TEXT_ROOM, Scene
from evstore.problems.svg.operators import OPERATORS, PLACING

UPDATE, OFFER, WALK, PICTURE = range(4)
_AIMS, _STAGES, _POLISHED = np.array(list(OPERATORS.values())).T.copy()
_RETRIES = 4
_WEIGH_EVERY = 32

(
    _COLOUR, _OUTLINE, _MOVE, _NODE, _SIZE, _REORDER, _REMOVE, _TAKE, _FIT_COLOUR, _OPACITY,
    _GRADIENT, _REPEAT, _SEEK, _SNAP, _CONVERT, _SPLIT, _SIMPLIFY, _RESTACK, _ADD, _RESTORE,
) = range(len(OPERATORS))  # fmt: skip


@entry_point
def run(s: Scene, job: int, numbers: Any, listed: Any) -> None:
    """A row of `listed` is a shape's slot, name, start in `numbers` and node count.

    UPDATE draws them all. OFFER keeps each one that lowers the loss, and sets the others' slots to 0.
    """
    if job == PICTURE:
        take_picture(s)
        return
    if job != WALK:
        s.refit = 0
        change.begin(s)
        for n in range(len(listed)):
            change.read_draft(s, numbers, listed[n, 2], listed[n, 3])
            change.ensure_slot(s, listed[n, 0], listed[n, 1])
            change.redraw(s, listed[n, 0])
            if job == OFFER:
                s.slot = listed[n, 0]
                change.measure(s)
                if draws.excess(s) >= 0:
                    listed[n, 0] = 0
                    change.undo(s, s.slot)
                    change.begin(s)
                    continue
                change.keep_measures(s)
                change.begin(s)
            change.keep_shape(s, listed[n, 0])
        change.measure(s)
        change.keep_measures(s)
        return

    divide(s)
    for draw in range(s.draws):
        if draw % _WEIGH_EVERY == 0:
            weigh(s)
        operator, s.clause_start = s.operators[draw], s.text_length
        due = s.stage >= _STAGES[operator] and s.text_length < TEXT_ROOM // 2 and not s.overflowed
        for _ in range(_RETRIES if due else 0):
            s.stepped = s.searched = s.refit = s.used_donor = 0
            s.focus = -1
            change.begin(s)
            found = pick(s, _AIMS[operator]) and (
                (operator == _COLOUR and paints.colour(s))
                or (operator == _OUTLINE and paints.outline(s))
                or (operator == _MOVE and geometry.move(s))
                or (operator == _NODE and paths.node(s))
                or (operator == _SIZE and geometry.size(s))
                or (operator == _REORDER and stack.reorder(s))
                or (operator == _REMOVE and stack.remove(s))
                or (operator == _TAKE and stack.take(s))
                or (operator == _FIT_COLOUR and paints.fit_colour(s))
                or (operator == _OPACITY and paints.opacity(s))
                or (operator == _GRADIENT and paints.gradient(s))
                or (operator == _REPEAT and steps.repeat(s))
                or (operator == _SEEK and placing.seek(s))
                or (operator == _SNAP and placing.snap(s))
                or (operator == _CONVERT and geometry.convert(s))
                or (operator == _SPLIT and paths.split(s))
                or (operator == _SIMPLIFY and paths.simplify(s))
                or (operator == _RESTACK and stack.restack(s))
                or (operator == _ADD and adding.add(s))
                or (operator == _RESTORE and restoring.restore(s))
            )
            if found and draws.sound(s):
                if s.refit:
                    change.redraw(s, s.slot)
                    fitting.fit_paint(s)
                    change.undo(s, s.slot)
                    change.begin(s)
                    s.refit = 0
                if (
                    not change.redraw(s, s.slot)
                    and not s.overflowed
                    and not (s.buries and s.stage == PLACING)
                ):
                    change.measure(s)
                    if _POLISHED[operator]:
                        polish(s)
                    describe(s)
                    if draws.admits(s, draw):
                        draws.keep(s)
                    else:
                        change.undo(s, s.slot)
                    break
                change.undo(s, s.slot)
            s.text_length = s.clause_start
            if s.searched:
                break
        s.text_ends[draw + 1] = s.text_length
