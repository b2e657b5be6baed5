"""Stack regions into shapes, and follow the outline of each.

A shape lies above every shape that encloses more. So it needs no hole where others cover it, and each
visible edge is drawn once, by the upper shape.
"""

from dataclasses import dataclass

import numpy as np

from evstore.problems.svg.compiling import compiled
from evstore.problems.svg.tracing.arrays import Floats, Ints, Labels, Mask
from evstore.problems.svg.tracing.regions import borders

FRAME = -1
"""What lies beyond the picture's edge."""
DOWN = np.array([-1, 0, 1, 0])
ACROSS = np.array([0, 1, 0, -1])
"""The step out through each side of a cell: top, right, bottom, left."""


@dataclass(frozen=True)
class Stack:
    heights: Ints
    """Each region's place from the bottom, or -1 if it hides nothing."""
    loops: dict[int, list[Ints]]
    """For each drawn region from the bottom up: its outline, then its holes, as rows of `_follow`."""


def loops_of(regions: Labels, firsts: Ints) -> list[list[Ints]]:
    """For each region its outline, then its holes, as rows of `_follow`. `firsts` has a cell of each."""
    width = regions.shape[1]
    loops = [[_follow(regions, first // width, first % width, 0)] for first in firsts.tolist()]
    # A loop's cracks beneath cells of its region are marked, so each loop is followed once.
    seen = np.zeros(regions.shape, bool)
    for (loop,) in loops:
        _mark(seen, loop)
    for at in np.flatnonzero((regions[:-1] != regions[1:]) & ~seen[:-1]).tolist():
        if not seen.flat[at]:
            loops[regions.flat[at]].append(loop := _follow(regions, at // width, at % width, 2))
            _mark(seen, loop)
    return loops


def stack(regions: Labels, loops: list[list[Ints]], opaque: Mask, blank: Mask, lifted: Mask) -> Stack:
    """`blank` regions are clear or, if all are opaque, have the paint of a rectangle behind them.

    `lifted` regions lie above all others.
    """
    outer, width = [own[0] for own in loops], regions.shape[1]
    order = np.lexsort((-_depths(outer), opaque, lifted))
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order))
    undrawn = _bare(regions, ranks, blank, outer) if opaque.all() else blank
    covers = opaque & ~undrawn
    open_cells = np.sort(np.array([loop[0, 0] * width + loop[0, 1] for loop in outer])[~covers])
    drawn = {
        region: [outer[region], *(hole for hole in loops[region][1:] if _encloses(hole, open_cells, width))]
        for region in order[~undrawn[order]].tolist()
    }
    return Stack(np.where(covers, ranks, -1), drawn)


def is_box(loop: Ints) -> bool:
    """Whether it is an upright rectangle, to within two cells."""
    cells = loop[:, :2]
    return bool(np.minimum(cells - cells.min(axis=0), cells.max(axis=0) - cells).min(axis=1).max() <= 2)


def _depths(outer: list[Ints]) -> Floats:
    """The area that each encloses. A box that ends against the side of another is put beneath that one."""
    depths = np.array([_area(loop) for loop in outer], float)
    boxes = {region: loop for region, loop in enumerate(outer) if is_box(loop)}
    pairs = [
        (region, other)
        for region, loop in boxes.items()
        for other in np.unique(loop[:, 3]).tolist()
        if other in boxes and _side_shared(loop, other) > 0.9 > _side_shared(boxes[other], region) > 0
    ]
    for region, other in pairs * 3:
        depths[region] = max(depths[region], depths[other] + 0.25)
    return depths


def _side_shared(loop: Ints, other: int) -> float:
    """The largest share of one of a box's sides that touches another region."""
    return float(along_sides(loop, loop[:, 3] == other).max())


def along_sides(loop: Ints, marks: Mask) -> Floats:
    """The share of a box's top, right, bottom and left that is marked. Its teeth count with their side."""
    (top, left), (bottom, right), (y, x) = loop[:, :2].min(axis=0), loop[:, :2].max(axis=0), loop[:, :2].T
    sides = np.argmin([y - top, right - x, bottom - y, x - left], axis=0)
    return np.asarray(np.bincount(sides, marks, 4) / np.maximum(np.bincount(sides, minlength=4), 1))


def _bare(regions: Labels, ranks: Ints, blank: Mask, outer: list[Ints]) -> Mask:
    """The regions where the backing shows: at the picture's edge, and through one shape, as in a letter O."""
    one, other, _ = borders(regions)
    lower, upper = np.where(ranks[one] < ranks[other], (one, other), (other, one))
    bare: Mask = blank & np.array([(loop[:, 3] == FRAME).any() for loop in outer])
    while True:
        beneath = np.bincount(upper[~bare[lower]], minlength=len(ranks))
        deeper = np.bincount(upper[~bare[lower] & (beneath[lower] > 0)], minlength=len(ranks))
        more = blank & ~bare & (beneath <= 1) & (deeper == 0)
        if not more.any():
            return bare
        bare |= more


def _encloses(loop: Ints, cells: Ints, width: int) -> bool:
    """Whether it holds any of these sorted flat indices: count those to the left of each upright crack."""
    down, up = loop[loop[:, 2] == 1], loop[loop[:, 2] == 3]
    right = np.searchsorted(cells, down[:, 0] * width + down[:, 1] + 1).sum()
    return bool(right != np.searchsorted(cells, up[:, 0] * width + up[:, 1]).sum())


def _mark(seen: Mask, loop: Ints) -> None:
    beneath = loop[loop[:, 2] == 2]
    seen[beneath[:, 0], beneath[:, 1]] = True


def _area(loop: Ints) -> int:
    return int((loop[:, 1] + 1) @ (loop[:, 2] == 1) - loop[:, 1] @ (loop[:, 2] == 3))


@compiled
def region_at(regions: Labels, y: int, x: int) -> int:
    inside = 0 <= y < regions.shape[0] and 0 <= x < regions.shape[1]
    return int(regions[y, x]) if inside else FRAME


@compiled
def _follow(regions: Labels, first_y: int, first_x: int, first_side: int) -> Ints:
    """The cracks round a region, with it on the right: y, x, side (0 top, clockwise), the region beyond."""
    region = regions[first_y, first_x]
    loop = np.empty((0, 4), np.int64)
    for _ in range(2):  # count, then fill
        y, x, side, count = first_y, first_x, first_side, 0
        while True:
            if len(loop):
                loop[count, 0], loop[count, 1], loop[count, 2] = y, x, side
                loop[count, 3] = region_at(regions, y + DOWN[side], x + ACROSS[side])
            count += 1
            ahead = (side + 1) % 4
            v, u = y + DOWN[ahead], x + ACROSS[ahead]
            if region_at(regions, v, u) != region:
                side = ahead
            elif region_at(regions, v + DOWN[side], u + ACROSS[side]) != region:
                y, x = v, u
            else:
                y, x, side = v + DOWN[side], u + ACROSS[side], (side + 3) % 4
            if y == first_y and x == first_x and side == first_side:
                break
        if not len(loop):
            loop = np.empty((count, 4), np.int64)
    return loop
