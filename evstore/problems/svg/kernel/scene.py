"""All that the kernel knows, as one record, so that a call passes one pointer.

Its tables have their largest size from the start. Pages that are never touched cost no memory.
"""

from typing import Any

from evstore.problems.svg.drawing.layout import FIELDS, MOST_NODES, MOST_PATH_NODES, MOST_SHAPES, NODE_FIELDS
from evstore.problems.svg.kernel import records
from evstore.problems.svg.kernel.jit import sources_hash
from evstore.problems.svg.kernel.records import layout, table

Record = Any

MOST_TILES = 20_000
MOST_DRAWS = 16_384
MOST_COLOURS = 32
MOST_LEADS = 16
MOST_LENT, MOST_LENT_NODES = 128, 64
SLOTS = 2 * MOST_SHAPES
NODE_ROOM = 4 * MOST_PATH_NODES + 8 * MOST_NODES
SEGMENT_ROOM = 4 * MOST_PATH_NODES + 64
EDGE_ROOM = 1_000_000
ENTRY_ROOM = 12_000_000
BLOCK_ROOM = 1_500_000
PLANE_ROOM = 1_500_000
TEXT_ROOM = 4_000_000
SAMPLES = 32
SMALL_TILES = 16
SEEK_PX = 32

DRAFT, BASE, ORIGINAL, POLISHED, FIRST_SLOT = range(5)
"""An operator edits DRAFT. BASE is what its edit is told against, when that is not the shape as it stood."""
FULL = 256
"""The winding of a pixel that one ring covers."""
WEIGHT = 4
"""The sheet of `shown`, after its four channels, that says how much of one paint is seen."""
PICTURED = 3
"""A kind of paint, after the gradients."""


class _Target:
    """What a drawing is measured against, in tiles of 8 x 8 pixels."""

    width: int
    height: int
    columns: int
    rows: int
    channels: int  # 3 if it is opaque
    target: Any = table("u1", MOST_TILES, 4, 64)
    borders: Any = table("u1", MOST_TILES)  # which row of `inside` each tile has
    inside: Any = table("f4", 4, 64)
    ramps: Any = table("f4", 2, 64)  # the x and the y of a tile's pixels
    surveys: Any = table(records.Survey, MOST_TILES)
    colours: int
    palette: Any = table("i8", MOST_COLOURS)


class _Switches:
    """The run's rules."""

    weights: Any = table("i8", 4)
    by_bytes: int
    wild_colours: int
    named_colours: Any = table("i8", 18)
    translates: int
    keeps_to_palette: int


class _Frame:
    """What no operator changes."""

    looks: Any = table(records.LookRow, MOST_SHAPES + 1)
    planes: Any = table(records.Plane, MOST_SHAPES + 1)
    plane_blocks: Any = table("u1", PLANE_ROOM, 64)
    glyphs: Any = table("f8", SEGMENT_ROOM, 10)
    fence_count: int  # above 0 for a repair, in which shapes stay in their groups
    fences: Any = table(records.FenceRow, MOST_SHAPES + 1)
    seal_count: int
    seals: Any = table("i8", MOST_SHAPES, 2)  # the first and last order of each group that is faded as one


class _Shapes:
    """The drawing. A shape has a slot, and its fill and stroke are paints `2 * slot` and the next."""

    slot_count: int
    slots: Any = table(records.Slot, SLOTS)
    shapes: Any = table("i4", SLOTS, FIELDS)
    paints: Any = table(records.PaintRow, 2 * SLOTS)
    node_count: int
    nodes: Any = table("i4", NODE_ROOM, NODE_FIELDS)
    roster_count: int
    roster: Any = table("i8", SLOTS)  # the slots that are in use
    measures: Any = table("i8", 4)
    overflowed: int
    shows_seed: int  # set while the seed's own shapes are drawn, which are then copied to the tables below
    seed_shapes: Any = table("i4", SLOTS, FIELDS)
    seed_node_count: int
    seed_nodes: Any = table("i4", 2 * MOST_NODES, NODE_FIELDS)


class _Tiles:
    """Each tile's paints, as a list from the top down."""

    top: Any = table("i4", MOST_TILES)
    entry_count: int
    free_entry: int
    entries: Any = table(records.Entry, ENTRY_ROOM)
    block_count: int
    free_blocks: int
    blocks: Any = table("i2", BLOCK_ROOM, 64)
    spare_blocks: Any = table("i4", BLOCK_ROOM)
    errors: Any = table("i4", MOST_TILES, 3)
    blank: int  # none has been measured yet


class _Change:
    """A draft that has been drawn, until it is kept or undone."""

    mark: int  # counts changes, so that a table can say what is of this one
    marks: Any = table("i8", MOST_TILES)
    dirty_count: int
    dirty: Any = table("i4", MOST_TILES)
    dirty_errors: Any = table("i4", MOST_TILES, 3)
    undo_count: int
    undo: Any = table("i4", 2 * MOST_TILES, 2)
    undo_blocks: Any = table("i2", 2 * MOST_TILES, 64)
    trial: Any = table("i8", 4)  # its measures
    buries: int


class _Raster:
    """Room for turning an outline into edges, and those into cells. Pairs hold the old and the new."""

    matrix: Any = table("f8", 6)
    box: Any = table("f8", 4)
    segments: Any = table("f8", 2, SEGMENT_ROOM, 9)
    points: Any = table("f8", EDGE_ROOM, 3)
    dash: Any = table("f8", EDGE_ROOM, 3)
    edge_counts: Any = table("i8", 2)
    edges: Any = table("i4", 2, EDGE_ROOM, 4)
    cells: Any = table("i2", MOST_TILES, 64)
    crossed: Any = table("u1", MOST_TILES)
    spans: Any = table("i4", MOST_TILES, 2)
    first_row: int
    last_row: int


class _Workings:
    """Room for composing a tile, and for the operators that look at the target."""

    showing: Any = table("i4", 2 * SLOTS)  # the entries above the one that fills the tile
    shown: Any = table("f4", 5, 64)
    backdrop: Any = table("f4", 5, 64)  # what is under the layer that is being painted
    shade: Any = table("f4", 4, 64)
    error: Any = table("f4", 64)
    found: Any = table("i4", MOST_TILES)
    picture: Any = table("u1", MOST_TILES, 4, 64)
    pictured: Any = table("i8", MOST_TILES)
    region: Any = table("i8", MOST_TILES * 64)
    queue: Any = table("i4", MOST_TILES * 64, 2)
    corners: Any = table("i8", 64)
    samples: Any = table("f4", SAMPLES, 6, 64)
    probes: Any = table("i8", 128, 2)
    ink: Any = table("f8", 4)
    gains: Any = table("i2", 2 * MOST_TILES * 64)


class _Draw:
    """The draw in hand: where it aims, and what its operator did."""

    tile: int
    x: float
    y: float
    reach: float
    slot: int
    part: int  # 0 for the fill, 1 for the stroke
    start: int  # the nodes of the segment that is nearest, and how far `along` it the aim is
    end: int
    along: float
    base: int
    focus: int
    refit: int  # while it is set, the draft is drawn only for its colours to be fitted
    searched: int
    used_donor: int
    stepped: int
    step: Any = table(records.NumericStep)
    clause_start: int


class _Walk:
    """The lane's task, then what it hands back, with a row for each draw."""

    draws: int
    operators: Any = table("i8", MOST_DRAWS)
    dice: Any = table("u8")
    round: int
    stage: int
    share: int
    shares: int
    by_region: int
    owned: Any = table("u1", MOST_TILES)
    odds: Any = table("f8", MOST_TILES)
    fresh: int  # the name of the next new shape
    lent_count: int
    lent: Any = table(records.Lent, MOST_LENT)
    lent_numbers: Any = table("i4", MOST_LENT * (FIELDS + MOST_LENT_NODES * NODE_FIELDS))
    lead_count: int
    leads: Any = table(records.NumericStep, MOST_LEADS)
    names: Any = table("i8", MOST_DRAWS)
    drawn_slots: Any = table("i8", MOST_DRAWS)
    results: Any = table("i8", MOST_DRAWS, 4)
    flags: Any = table("u1", 3, MOST_DRAWS)
    text_length: int
    text_ends: Any = table("i4", MOST_DRAWS + 1)
    text: Any = table("u1", TEXT_ROOM)


class Scene(_Target, _Switches, _Frame, _Shapes, _Tiles, _Change, _Raster, _Workings, _Draw, _Walk):
    """The kernel is given one record of this layout."""


VALID, USED_DONOR, ADMITTED = range(3)
"""The rows of `flags`."""

# The record's type is part of the key of numba's cache, so a field that names the sources renews that.
SCENE = layout(Scene, (f"version_{sources_hash()}", "u1"))
