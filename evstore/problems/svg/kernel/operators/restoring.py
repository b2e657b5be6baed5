"""In a repair, give a shape back what its author drew. Early edits bend shapes that are only out of place."""

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.layout import Nodes
from evstore.problems.svg.kernel.aim import on_grid
from evstore.problems.svg.kernel.composite import nearest_flat
from evstore.problems.svg.kernel.detail import seed_nodes
from evstore.problems.svg.kernel.dice import below, chance
from evstore.problems.svg.kernel.jit import compiled
from evstore.problems.svg.kernel.operators.steps import WHOLE, shift
from evstore.problems.svg.kernel.outline import bound, nodes_of
from evstore.problems.svg.kernel.scene import DRAFT, Scene


@compiled
def _arcs(nodes: Nodes) -> int:
    count = 0
    for index in range(len(nodes)):
        count += nodes[index, at.SEGMENT] == at.ELLIPTIC
    return count


@compiled
def restore(s: Scene) -> bool:
    """Put back the seed's form, here or in its old place, or else its style or a plain colour."""
    row, seed, old = s.shapes[DRAFT], s.seed_shapes[s.slot], seed_nodes(s, s.slot)
    if not (s.fence_count and s.slots[s.slot].seed_numbers) or row[at.LOOK] != seed[at.LOOK]:
        return False
    s.focus = WHOLE
    if chance(s, 0.2):
        field = at.STROKE_WIDTH + below(s, 3) if chance(s, 0.7) else at.FILL_OPACITY + below(s, 3)
        row[field] = seed[field]
        return True
    if chance(s, 0.25):
        # A colour that is nearly right makes too little error to draw the other operators' aim.
        field = at.FILL + below(s, 2)
        if min(row[field], seed[field]) < 0:
            return False
        row[field] = nearest_flat(s, row[field] + 0) if chance(s, 0.7) else seed[field]
        return True
    # An edit cannot spell out an arc that was dropped.
    if s.looks[row[at.LOOK]].freedom != at.FREE or _arcs(old) != _arcs(nodes_of(s, DRAFT)):
        return False
    bound(s, DRAFT)
    x, y = s.box[0] + s.box[2], s.box[1] + s.box[3]
    for field in range(at.X, at.STROKE_WIDTH):
        row[field] = seed[field]
    row[at.KIND], s.slots[DRAFT].count = seed[at.KIND], len(old)
    for index in range(len(old)):
        for field in range(at.NODE_FIELDS):
            s.nodes[index, field] = old[index, field]
    if seed[at.STROKE] == at.NO_PAINT and row[at.STROKE] == row[at.FILL]:
        row[at.STROKE] = at.NO_PAINT
    if chance(s, 0.85):
        bound(s, DRAFT)
        dx, dy = on_grid((x - s.box[0] - s.box[2]) / 2), on_grid((y - s.box[1] - s.box[3]) / 2)
        gradient_x, gradient_y = row[at.GX], row[at.GY]
        shift(row, nodes_of(s, DRAFT), dx, dy)
        row[at.GX], row[at.GY] = gradient_x, gradient_y
    return True
