"""Find the smooth areas between a drawing's edges."""

from collections.abc import Iterator
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from evstore.problems.svg.compiling import compiled
from evstore.problems.svg.images import Pixels
from evstore.problems.svg.tracing.arrays import Floats, Ints, Labels, Mask
from evstore.problems.svg.tracing.paints import is_blend
from evstore.problems.svg.tracing.regions import number_regions, renumber

STEP = 6
"""The most that a channel changes between neighbours in a field."""
STEEP_STEP, BEND = 30, 4
"""It may change by more where it changes evenly."""
RIPPLE = 16
"""The most that noise is taken to change it by."""


@compiled
def _differ(colours: Pixels, y: int, x: int, v: int, u: int) -> int:
    most = np.uint8(0)
    for channel in range(4):
        a, b = colours[y, x, channel], colours[v, u, channel]
        most = max(most, max(a, b) - min(a, b))
    return int(most)


@compiled
def _bend(colours: Pixels, y: int, x: int) -> int:
    """The largest second difference through a pixel."""
    most = 0
    for v, u in ((0, 1), (1, 0), (1, 1), (1, -1)):
        for channel in range(4):
            sides = np.int64(colours[y - v, x - u, channel]) + colours[y + v, x + u, channel]
            most = max(most, int(abs(sides - 2 * np.int64(colours[y, x, channel]))))
    return most


@compiled
def _level(colours: Pixels, codes: NDArray[np.uint32]) -> Labels:
    """1 for pixels that differ little from those to their right and below, or lie on an even slope."""
    height, width = codes.shape
    level = np.ones((height, width), np.int32)
    for y in range(height):
        v = min(y + 1, height - 1)
        for x in range(width):
            u = min(x + 1, width - 1)
            if codes[y, x] == codes[y, u] == codes[v, x] == codes[v, u]:
                continue
            across, down = _differ(colours, y, x, y, u), _differ(colours, y, x, v, x)
            step = max(across, down, _differ(colours, y, x, v, u))
            level[y, x] = step <= STEP
            if STEP < step <= STEEP_STEP and 0 < y < height - 2 and 0 < x < width - 2:
                level[y, x] = (
                    _bend(colours, y, x) <= BEND
                    and _bend(colours, y, u) <= BEND
                    and _bend(colours, v, x) <= BEND
                )
    return level


def smooth_areas(colours: Pixels) -> tuple[Labels, Labels]:
    """Numbered areas of level pixels, -1 elsewhere: those at least 3 px thick somewhere, and the rest."""
    areas = _level(colours, colours.view(np.uint32).reshape(colours.shape[:2]))
    level = number_regions(areas)[2] == 1
    thick = level & _hold_a_square(areas, len(level))
    numbers = np.arange(len(level), dtype=np.int32)
    thin = areas.copy()
    renumber(thin, np.where(level & ~thick, numbers, -1))
    renumber(areas, np.where(thick, numbers, -1))
    return areas, thin


@compiled
def _hold_a_square(areas: Labels, count: int) -> Mask:
    height, width = areas.shape
    holds = np.zeros(count, np.bool_)
    for y in range(max(height - 1, 1)):
        row, below = areas[y], areas[min(y + 1, height - 1)]
        for x in range(max(width - 1, 1)):
            if not holds[row[x]]:
                u = min(x + 1, width - 1)
                holds[row[x]] = row[x] == row[u] == below[x] == below[u]
    return holds


def solid_strips(colours: Pixels, between: Mask, known: Floats) -> Labels:
    """Numbered by colour, the pixels of strips that are too thin for a field and yet are not mixtures.

    Anti-aliasing repeats a colour along a row, a column or a diagonal, and seldom round a corner.
    """
    codes = colours.view(np.uint32)[..., 0]
    across = np.pad((codes[:, 1:] == codes[:, :-1]) & between[:, 1:], ((0, 0), (1, 1)))
    down = np.pad((codes[1:] == codes[:-1]) & between[1:], ((1, 1), (0, 0)))
    cornered = (across[:, 1:] | across[:, :-1]) & (down[1:] | down[:-1])
    found, numbers, counts = np.unique(codes[between], return_inverse=True, return_counts=True)
    corners = np.bincount(numbers, cornered[between], len(counts))
    solid = (corners >= 4) & (corners >= 0.35 * counts)
    doubtful = np.flatnonzero(solid & (corners < 16))[:500]
    solid[doubtful] = ~is_blend(found[doubtful].view(np.uint8).reshape(-1, 4).astype(np.float64), known)
    strips = np.full(codes.shape, -1, np.int32)
    strips[between] = np.where(solid[numbers] & cornered[between], numbers, -1)
    return strips


def roughness(colours: Pixels, areas: Labels) -> float:
    """How far pixels just inside fields stray from their neighbours: 0 for a render, 1 to 3 for a JPEG."""
    inside = areas >= 0
    middle = inside[:, 3:-3] & inside[:, 2:-4] & inside[:, 4:-2]
    y, x = np.nonzero(middle & ~(inside[:, :-6] & inside[:, 6:]))
    if not len(y):
        return 0.0
    bends = colours[y, x + 2].astype(int) + colours[y, x + 4] - 2 * colours[y, x + 3].astype(int)
    return float(np.abs(bends).max(axis=1).mean())


def denoised(colours: Pixels, areas: Labels) -> Pixels:
    """A copy with the noise outside the areas averaged out, and the edges kept."""
    return _like_means(_like_means(colours, areas), areas)


def part_again(calm: Labels, noisy: Labels, colours: Pixels) -> None:
    """Where denoising has joined areas of unlike colours across a faint edge, put the noisy ones back."""
    hosts: dict[int, list[Floats]] = {}
    for indices in takewhile(lambda area: len(area) >= 100, members(noisy)):
        sample = indices[:: len(indices) // 100]
        hosts.setdefault(int(calm.flat[sample].max()), []).append(colours.reshape(-1, 4)[sample].mean(axis=0))
    merged = np.isin(calm, [host for host, means in hosts.items() if np.ptp(means, axis=0).max() > 2 * STEP])
    calm[merged] = np.where(noisy[merged] >= 0, noisy[merged] + calm.max() + 1, -1)


def drop_ripples(thick: Labels) -> None:
    """Take out the small or narrow areas, which in a noisy picture are the ripples beside an edge."""
    core = (thick[:-2] >= 0) & (thick[1:-1] >= 0) & (thick[2:] >= 0)
    core = core[:, :-2] & core[:, 1:-1] & core[:, 2:]
    numbers = thick + 1
    sizes = np.bincount(numbers.ravel())
    cores = np.bincount(numbers[1:-1, 1:-1][core], minlength=len(sizes))
    thick[((sizes < 30) | (cores < 0.1 * sizes))[numbers]] = -1


@compiled
def _like_means(colours: Pixels, areas: Labels) -> Pixels:
    """A copy in which each pixel outside the areas is the mean of those nearby that are like it."""
    height, width = areas.shape
    means, sums = colours.copy(), np.zeros(4, np.int64)
    for y in range(height):
        for x in range(width):
            if areas[y, x] >= 0:
                continue
            sums[:], count = 0, 0
            for v in range(max(y - 2, 0), min(y + 3, height)):
                for u in range(max(x - 2, 0), min(x + 3, width)):
                    if _differ(colours, y, x, v, u) <= RIPPLE:
                        count += 1
                        for channel in range(4):
                            sums[channel] += colours[v, u, channel]
            for channel in range(4):
                means[y, x, channel] = (sums[channel] + count // 2) // count
    return means


def members(areas: Labels) -> Iterator[Ints]:
    """The flat indices of each area, largest first."""
    indices, ends = _by_area(areas.ravel(), int(areas.max(initial=0)) + 1)
    sizes = np.diff(ends, prepend=0)
    for area in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
        yield indices[ends[area] - sizes[area] : ends[area]]


@compiled
def _by_area(areas: Labels, count: int) -> tuple[Ints, Ints]:
    """A counting sort of the indices that have an area, and where each area ends among them."""
    places = np.zeros(count + 1, np.int64)
    for area in areas:
        if area >= 0:
            places[area + 1] += 1
    for area in range(count):
        places[area + 1] += places[area]
    indices = np.empty(places[count], np.int64)
    for index in range(len(areas)):
        if areas[index] >= 0:
            indices[places[areas[index]]] = index
            places[areas[index]] += 1
    return indices, places[:count]
