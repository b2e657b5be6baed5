"""Put the draft in a shape's place, measure the tiles that this touches, then keep it or undo it."""

from typing import Any

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.layout import BLANK, Row
from evstore.problems.svg.kernel.composite import set_paint
from evstore.problems.svg.kernel.detail import detail
from evstore.problems.svg.kernel.errors import errors, survey
from evstore.problems.svg.kernel.jit import compiled
from evstore.problems.svg.kernel.outline import nodes_of, outline, place
from evstore.problems.svg.kernel.raster import add_edge, add_segment
from evstore.problems.svg.kernel.scene import DRAFT, Scene
from evstore.problems.svg.kernel.stroke import stroke_edges
from evstore.problems.svg.kernel.tiles import find_tiles, restack, restore, soil, sweep


@compiled
def copy_shape(s: Scene, source: int, slot: int) -> None:
    held, count = s.slots[slot], s.slots[source].count
    if count > held.room:
        held.start, held.room = s.node_count, count + count // 2
        s.node_count += held.room
    held.count = count
    for field in range(at.FIELDS):
        s.shapes[slot, field] = s.shapes[source, field]
    old, new = nodes_of(s, source), nodes_of(s, slot)
    for index in range(count):
        for field in range(at.NODE_FIELDS):
            new[index, field] = old[index, field]


@compiled
def read_draft(s: Scene, numbers: Any, start: int, count: int) -> None:
    s.slots[DRAFT].count = count
    for field in range(at.FIELDS):
        s.shapes[DRAFT, field] = numbers[start + field]
    for index in range(count):
        for field in range(at.NODE_FIELDS):
            s.nodes[index, field] = numbers[start + at.FIELDS + index * at.NODE_FIELDS + field]


@compiled
def open_slot(s: Scene, slot: int, name: int) -> None:
    held = s.slots[slot]
    held.name, held.left, held.top, held.right, held.bottom = name, s.columns, s.rows, -1, -1
    held.count = held.room = held.detail = held.tiles = held.wasted = held.looked[0] = held.looked[1] = 0
    held.seed_numbers = held.seed_slips = held.seed_start = held.seed_count = 0
    for field in range(at.FIELDS):
        s.shapes[slot, field] = BLANK[field]


@compiled
def ensure_slot(s: Scene, slot: int, name: int) -> None:
    if slot == s.slot_count:
        open_slot(s, slot, name)
        s.slot_count += 1


@compiled
def differs(a: Any, b: Any, first: int, stop: int) -> bool:
    found = False
    for index in range(first, stop):
        found |= a[index] != b[index]
    return found


@compiled
def shared_ends(old: Any, new: Any) -> tuple[int, int]:
    """How many rows two tables have in common at their start, and at their end."""
    shortest, width = min(len(old), len(new)), old.shape[1]
    head = tail = 0
    while head < shortest and not differs(old[head], new[head], 0, width):
        head += 1
    while head + tail < shortest and not differs(
        old[len(old) - 1 - tail], new[len(new) - 1 - tail], 0, width
    ):
        tail += 1
    return head, tail


@compiled
def _draws(row: Row, part: int) -> bool:
    if row[at.KIND] == at.GONE or row[at.FILL + part] == at.NO_PAINT:
        return False
    return bool(row[at.STROKE_WIDTH] > 0 if part else row[at.KIND] != at.LINE)


@compiled
def _refill(s: Scene, slot: int, old_count: int, new_count: int, moved: bool) -> None:
    old, new = s.segments[0, :old_count], s.segments[1, :new_count]
    head, tail = (0, 0) if moved else shared_ends(old, new)
    paired = old_count == new_count and not moved
    for side in range(2):
        source, segments = (DRAFT, new) if side else (slot, old)
        scale = s.looks[s.shapes[source, at.LOOK]].scale
        place(s, source)
        for n in range(head, len(segments) - tail):
            if not paired or differs(old[n], new[n], 0, 9):
                add_segment(s, segments[n], scale, 2 * side - 1)


@compiled
def _restroke(s: Scene, slot: int, old_count: int, new_count: int) -> None:
    for side in range(2):
        source = DRAFT if side else slot
        place(s, source)
        stroke_edges(s, side, s.shapes[source], new_count if side else old_count)
    head, tail = shared_ends(s.edges[0, : s.edge_counts[0]], s.edges[1, : s.edge_counts[1]])
    for side in range(2):
        for n in range(head, s.edge_counts[side] - tail):
            edge = s.edges[side, n]
            add_edge(s, edge[0] + 0, edge[1] + 0, edge[2] + 0, edge[3] + 0, 2 * side - 1)


@compiled
def _set_depth(s: Scene, slot: int, source: int) -> None:
    for paint in range(2 * slot, 2 * slot + 2):
        depth = (s.shapes[source, at.ORDER] + 0 << 32) + 2 * s.slots[slot].name + (paint & 1)
        if depth != s.paints[paint].depth:
            restack(s, paint, depth)


@compiled
def redraw(s: Scene, slot: int) -> bool:
    """Bring the tiles from the shape in `slot` to the draft. True if the two are the same."""
    old, new, nodes = s.shapes[slot], s.shapes[DRAFT], nodes_of(s, DRAFT)
    s.undo_count = 0
    moved = differs(old, new, at.LOOK, at.FILL)
    reshaped = moved or old[at.KIND] != new[at.KIND] or differs(old, new, at.X, at.STROKE_WIDTH)
    reshaped = (
        reshaped or len(nodes) != s.slots[slot].count or shared_ends(nodes_of(s, slot), nodes)[0] < len(nodes)
    )
    # An outline that comes or goes changes how a translucent shape is faded.
    repainted = differs(old, new, at.EVEN_ODD, at.SHIFT_X) or old[at.OPACITY] != new[at.OPACITY]
    repainted |= new[at.OPACITY] < at.ONE and differs(old, new, at.FILL, at.FILL_OPACITY)
    _set_depth(s, slot, DRAFT)
    old_count = new_count = -1
    for part in range(2):
        paint, was, will = 2 * slot + part, _draws(old, part), _draws(new, part)
        set_paint(s, paint, DRAFT)
        recoloured = old[at.FILL + part] != new[at.FILL + part]
        recoloured |= old[at.FILL_OPACITY + part] != new[at.FILL_OPACITY + part]
        recoloured |= new[at.FILL + part] == at.SHADED and (
            moved or differs(old, new, at.GRADIENT, at.FIELDS)
        )
        if was and will and (repainted or recoloured) and not s.refit:
            for n in range(find_tiles(s, paint)):
                soil(s, s.found[n] + 0)
        if was != will or (
            will and (reshaped or (part == 1 and differs(old, new, at.STROKE_WIDTH, at.EVEN_ODD)))
        ):
            if old_count < 0:
                old_count, new_count = outline(s, slot, s.segments[0]), outline(s, DRAFT, s.segments[1])
            if part:
                _restroke(s, slot, old_count * was, new_count * will)
            else:
                _refill(s, slot, old_count * was, new_count * will, moved)
            sweep(s, paint)
    s.slots[DRAFT].detail = detail(s, slot)
    return not reshaped and not differs(old, new, 0, at.FIELDS)


@compiled
def begin(s: Scene) -> None:
    s.mark += 1
    s.dirty_count = s.buries = 0
    for tile in range(s.columns * s.rows * s.blank):
        survey(s, tile)
        soil(s, tile)
    s.blank = 0


@compiled
def measure(s: Scene) -> None:
    """Set the first three of `s.trial` from the soiled tiles."""
    for m in range(3):
        s.trial[m] = s.measures[m]
    for n in range(s.dirty_count):
        tile = s.dirty[n] + 0
        found = errors(s, tile)
        for m in range(3):
            s.dirty_errors[n, m] = int(found[m])
            s.trial[m] += int(found[m]) - s.errors[tile, m]


@compiled
def keep_measures(s: Scene) -> None:
    for m in range(3):
        s.measures[m] = s.trial[m]
        for n in range(s.dirty_count):
            s.errors[s.dirty[n], m] = s.dirty_errors[n, m]


@compiled
def keep_shape(s: Scene, slot: int) -> None:
    s.measures[3] += s.slots[DRAFT].detail - s.slots[slot].detail
    s.slots[slot].detail = s.slots[DRAFT].detail
    copy_shape(s, DRAFT, slot)


@compiled
def undo(s: Scene, slot: int) -> None:
    restore(s)
    set_paint(s, 2 * slot, slot)
    set_paint(s, 2 * slot + 1, slot)
    _set_depth(s, slot, slot)
