"""All that the kernel knows, as one record, so that a call passes one pointer.

Its tables have their largest size from the start. Pages that are never touched cost no memory.
"""

from typing import Any

import numpy as np

from evstore.problems.svg.drawing.layout import (
    FIELDS,
    MOST_DASHES,
    MOST_NODES,
    MOST_PATH_NODES,
    MOST_SHAPES,
    MOST_STOPS,
    NODE_FIELDS,
)
from evstore.problems.svg.kernel.jit import sources_hash

Scene = Any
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
PICTURED = 3
"""A kind of paint, after the gradients."""


def _record(whole: str = "", real: str = "", **tables: Any) -> np.dtype[np.void]:
    fields = [(name, "i8") for name in whole.split()] + [(name, "f8") for name in real.split()]
    return np.dtype([*fields, *((name, *table) for name, table in tables.items())], align=True)


LOOK = _record(
    "digits freedom plane layer first_glyph glyphs letters other_font dash_count",
    "scale layer_opacity miter_limit dash_offset anchor advance",
    matrix=("f8", (6,)),
    outer=("f8", (4,)),
    dashes=("f8", (MOST_DASHES,)),
)
PLANE = _record("start column row columns rows")
SLOT = _record("name start count room detail tiles left top right bottom wasted touched")
PAINT = _record(
    "depth kind opaque even_odd plane layer stops",
    "alpha layer_opacity focus_x focus_y",
    colour=("f4", (4,)),
    inverse=("f8", (6,)),
    ramp=("f4", (MOST_STOPS, 5)),
)
ENTRY = np.dtype([("below", "i4"), ("paint", "i4"), ("block", "i4"), ("level", "i4")])
"""One paint in one tile: its winding is `blocks[block]`, or `level` all over where `block` is 0."""
STEP = _record("kind slot index part repeats", fields=("i8", (3,)), amounts=("i8", (3,)))
LENT = _record("name start count")

SCENE = _record(
    # The target, the rules and the lane.
    "width height columns rows channels colours by_bytes wild_colours translates draws share shares round "
    "stage fresh lent_count seal_count by_region "
    # What is in use of each table.
    "slot_count node_count entry_count free_entry block_count free_blocks roster_count "
    "dirty_count undo_count text_length lead_count stepped overflowed blank mark "
    # The draw in hand.
    "slot base tile start end focus part refit searched buries used_donor clause_start first_row last_row",
    "x y reach along",
    # The record's type is part of the key of numba's cache.
    **{f"version_{sources_hash()}": ("u1",)},
    dice=("u8",),
    weights=("i8", (4,)),
    measures=("i8", (4,)),
    trial=("i8", (4,)),
    named_colours=("i8", (18,)),
    palette=("i8", (MOST_COLOURS,)),
    box=("f8", (4,)),
    matrix=("f8", (6,)),
    step=(STEP,),
    leads=(STEP, (MOST_LEADS,)),
    ramps=("f4", (2, 64)),
    inside=("f4", (4, 64)),
    shown=("f4", (4, 64)),
    shade=("f4", (4, 64)),
    weight=("f4", (64,)),
    error=("f4", (64,)),
    target=("u1", (MOST_TILES, 4, 64)),
    picture=("u1", (MOST_TILES, 4, 64)),
    cells=("i2", (MOST_TILES, 64)),
    crossed=("u1", (MOST_TILES,)),
    borders=("u1", (MOST_TILES,)),
    spans=("i4", (MOST_TILES, 2)),
    top=("i4", (MOST_TILES,)),
    errors=("i4", (MOST_TILES, 3)),
    marks=("i8", (MOST_TILES,)),
    dirty=("i4", (MOST_TILES,)),
    dirty_errors=("i4", (MOST_TILES, 3)),
    found=("i4", (MOST_TILES,)),
    odds=("f8", (MOST_TILES,)),
    undo=("i4", (2 * MOST_TILES, 2)),
    undo_blocks=("i2", (2 * MOST_TILES, 64)),
    owned=("u1", (MOST_TILES,)),
    pictured=("i8", (MOST_TILES,)),
    region=("i8", (MOST_TILES * 64,)),
    queue=("i4", (MOST_TILES * 64, 2)),
    samples=("f4", (SAMPLES, 6, 64)),
    probes=("i8", (128, 2)),
    ink=("f8", (4,)),
    gains=("i2", (2 * MOST_TILES * 64,)),
    corners=("i8", (64,)),
    slots=(SLOT, (SLOTS,)),
    roster=("i8", (SLOTS,)),
    shapes=("i4", (SLOTS, FIELDS)),
    nodes=("i4", (NODE_ROOM, NODE_FIELDS)),
    paints=(PAINT, (2 * SLOTS,)),
    looks=(LOOK, (MOST_SHAPES + 1,)),
    seals=("i8", (MOST_SHAPES, 2)),
    planes=(PLANE, (MOST_SHAPES + 1,)),
    plane_blocks=("u1", (PLANE_ROOM, 64)),
    glyphs=("f8", (SEGMENT_ROOM, 10)),
    segments=("f8", (2, SEGMENT_ROOM, 9)),
    points=("f8", (EDGE_ROOM, 3)),
    dash=("f8", (EDGE_ROOM, 3)),
    edges=("i4", (2, EDGE_ROOM, 4)),
    edge_counts=("i8", (2,)),
    entries=(ENTRY, (ENTRY_ROOM,)),
    blocks=("i2", (BLOCK_ROOM, 64)),
    spare_blocks=("i4", (BLOCK_ROOM,)),
    lent=(LENT, (MOST_LENT,)),
    lent_numbers=("i4", (MOST_LENT * (FIELDS + MOST_LENT_NODES * NODE_FIELDS),)),
    # What a walk hands back, a row for each draw.
    operators=("i8", (MOST_DRAWS,)),
    names=("i8", (MOST_DRAWS,)),
    drawn_slots=("i8", (MOST_DRAWS,)),
    results=("i8", (MOST_DRAWS, 4)),
    flags=("u1", (3, MOST_DRAWS)),
    text_ends=("i4", (MOST_DRAWS + 1,)),
    text=("u1", (TEXT_ROOM,)),
)
VALID, USED_DONOR, ADMITTED = range(3)
