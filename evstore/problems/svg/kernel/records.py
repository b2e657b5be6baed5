"""The kernel's records. Each is declared as a class, and `layout` makes the numpy type that numba reads."""

from inspect import get_annotations
from typing import Any

import numpy as np

from evstore.problems.svg.drawing.layout import MOST_DASHES, MOST_STOPS

_CACHE_LINE = 64


def table(kind: str | type, *shape: int) -> Any:
    """Declares a field that is an array of numbers or records or, with no shape, one of them."""
    return np.dtype((kind if isinstance(kind, str) else layout(kind), shape))


def layout(record: type, *more: tuple[str, str]) -> np.dtype[np.void]:
    """An `int` or a `float` takes eight bytes. A long table starts on a cache line, for vector loads."""
    fields = {
        name: np.dtype(getattr(part, name) if hasattr(part, name) else {int: "i8", float: "f8"}[kind])
        for part in reversed(record.__mro__)
        for name, kind in get_annotations(part).items()
    } | {name: np.dtype(kind) for name, kind in more}
    offsets, end = [], 0
    for kind in fields.values():
        offsets.append(end + -end % (_CACHE_LINE if kind.itemsize >= 4 * _CACHE_LINE else kind.alignment))
        end = offsets[-1] + kind.itemsize
    return np.dtype({"names": list(fields), "formats": list(fields.values()), "offsets": offsets}, align=True)


class LookRow:
    """A `genome.Look`, in the working size's pixels and the shape's own units."""

    digits: int
    freedom: int
    group: int  # the innermost one, or -1
    plane: int
    layer: int
    layer_opacity: float
    scale: float
    matrix: Any = table("f8", 6)
    outer: Any = table("f8", 4)
    miter_limit: float
    dash_count: int
    dash_offset: float
    dashes: Any = table("f8", MOST_DASHES)
    first_glyph: int
    glyphs: int
    letters: int
    other_font: int
    anchor: float
    advance: float


class Plane:
    """The tiles that CairoSVG drew for a picture or a mask."""

    start: int
    column: int
    row: int
    columns: int
    rows: int


class FenceRow:
    """The orders from this one up to the next fence's belong to one group."""

    order: int
    group: int
    open: int  # whether a new shape may stand there


class Slot:
    """What is known of a shape, besides its numbers."""

    name: int
    start: int  # its nodes are `count` rows from here, and may grow to `room`
    count: int
    room: int
    detail: int
    seed_numbers: int  # two parts of its detail as the seed had it; 0 if the seed did not have it
    seed_slips: int
    seed_start: int  # its rows of `seed_nodes`
    seed_count: int
    tiles: int  # how many it reaches, and the box that holds them
    left: int
    top: int
    right: int
    bottom: int
    wasted: int  # tiles redrawn for its rejected draws in this lane
    looked: Any = table("i8", 2)  # how often each paint was sought or fitted since a draw on it was kept


class PaintRow:
    """How a fill or a stroke is drawn."""

    depth: int
    kind: int
    opaque: int
    even_odd: int
    plane: int
    layer: int
    layer_opacity: float
    alpha: float
    colour: Any = table("f4", 4)
    inverse: Any = table("f8", 6)  # from pixels to the gradient's own coordinates
    focus_x: float
    focus_y: float
    stops: int
    ramp: Any = table("f4", MOST_STOPS, 5)


class Survey:
    """What one flat colour's errors in a tile follow from."""

    plain: Any = table("i4")  # whether it lies wholly in the image, and the target is opaque there
    edge: Any = table("i4")
    sums: Any = table("i4", 3)


class Entry:
    """One paint in one tile: its winding is `blocks[block]`, or `level` all over where `block` is 0."""

    below: Any = table("i4")
    paint: Any = table("i4")
    block: Any = table("i4")
    level: Any = table("i4")


class NumericStep:
    """A change of a shape's numbers, which can be made again."""

    kind: int
    slot: int
    index: int
    part: int
    repeats: int
    fields: Any = table("i8", 3)
    amounts: Any = table("i8", 3)


class Lent:
    """Where a donor's shape is in `lent_numbers`."""

    name: int
    start: int
    count: int
