"""Cut a picture into connected regions, and join the ones that are not worth a shape each."""

import numpy as np

from evstore.problems.svg.compiling import compiled
from evstore.problems.svg.images import Pixels
from evstore.problems.svg.tracing.arrays import Floats, Index, Ints, Labels

SHAPE_BORDER_PX = 6.0
"""A shape's markup costs about as much as this length of outline."""
SLIVER_PX = 1.5
SLIVER_CONTRAST = 22.0
"""A region thinner than `SLIVER_PX` that stands out by less than this is a fringe of its neighbour."""


@compiled
def _root(parents: Labels, item: Index) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return int(item)


def number_regions(labels: Labels) -> tuple[Ints, Ints, Ints]:
    """Overwrite labels with the numbers of their 4-connected regions.

    Returns each region's first flat index, its area, and the label that it had.
    """
    return number_runs(labels.reshape(-1), labels.shape[1])


@compiled
def number_runs(cells: Labels, width: int) -> tuple[Ints, Ints, Ints]:
    """`number_regions`, for rows laid end to end."""
    starts, parents = np.empty(len(cells) + 1, np.int32), np.empty(len(cells), np.int32)
    runs = above = 0
    for y in range(len(cells) // width):
        row, first_run = cells[y * width :], runs
        for x in range(width):
            if x == 0 or row[x] != row[x - 1]:
                starts[runs], parents[runs] = y * width + x, runs
                runs += 1
        starts[runs], run = (y + 1) * width, first_run
        while above < first_run:
            if cells[starts[above]] == cells[starts[run]]:
                one, other = _root(parents, run), _root(parents, above)
                parents[max(one, other)] = min(one, other)
            lead = starts[above + 1] + width - starts[run + 1]
            above, run = above + (lead <= 0), run + (lead >= 0)
    firsts, areas, had = np.empty(runs, np.int64), np.zeros(runs, np.int64), np.empty(runs, np.int64)
    count = 0
    for run in range(runs):  # a parent comes before its children, so it has its number by then
        if parents[run] == run:
            parents[run], firsts[count], had[count] = count, starts[run], cells[starts[run]]
            count += 1
        else:
            parents[run] = parents[parents[run]]
        areas[parents[run]] += starts[run + 1] - starts[run]
        cells[starts[run] : starts[run + 1]] = parents[run]
    return firsts[:count], areas[:count], had[:count]


def borders(regions: Labels) -> tuple[Labels, Labels, Floats]:
    """Each pair of regions that touch, and the length that they share. Region -1 touches nothing."""
    one, other = _cracks(regions)
    return _distinct(one, other, np.ones(len(one)), int(regions.max()) + 1)


@compiled
def _cracks(regions: Labels) -> tuple[Labels, Labels]:
    """The regions on either side of each crack between unlike cells."""
    one, other = np.empty(2 * regions.size, np.int32), np.empty(2 * regions.size, np.int32)
    count = 0
    for y in range(len(regions)):
        row, above = regions[y], regions[max(y - 1, 0)]
        left = row[0]
        for x in range(len(row)):
            for beside in (left, above[x]):
                if beside != row[x]:
                    one[count], other[count] = row[x], beside
                    count += 1
            left = row[x]
    return one[:count], other[:count]


@compiled
def _distinct(one: Labels, other: Labels, lengths: Floats, count: int) -> tuple[Labels, Labels, Floats]:
    """Sum the lengths of equal pairs, in linear time."""
    heads, links = np.full(count, -1, np.int32), np.empty(len(one), np.int32)
    for pair in range(len(one)):
        low = min(one[pair], other[pair])
        if low >= 0 and one[pair] != other[pair]:
            links[pair], heads[low] = heads[low], pair
    lows, highs, sums = np.empty(len(one), np.int32), np.empty(len(one), np.int32), np.zeros(len(one))
    places, total = np.full(count, -1, np.int32), 0
    for low in range(count):
        first, pair = total, heads[low]
        while pair >= 0:
            high = max(one[pair], other[pair])
            if places[high] < first:
                places[high], lows[total], highs[total] = total, low, high
                total += 1
            sums[places[high]] += lengths[pair]
            pair = links[pair]
    return lows[:total], highs[:total], sums[:total]


def merge(colours: Pixels, groups: Labels, price: float, most: int) -> Labels:
    """Grow regions from single pixels while the border saved is worth the squared error added.

    This greedily lowers the Mumford-Shah energy. `price` is that of a pixel of border, and it is raised
    until at most `most` regions are left. Regions stay within one group; those of group -1 are labelled -1.
    """
    inside = groups >= 0
    count = int(inside.sum())
    regions = np.full(groups.shape, -1, np.int32)
    regions[inside] = np.arange(count)
    one, other = _cracks(regions)
    group = np.append(groups[inside], -1)
    within = group[one] == group[other]
    one, other, lengths = one[within], other[within], np.ones(np.count_nonzero(within))
    means, areas = colours[inside].astype(np.float64), np.ones(count)
    history = []
    level = price / 16
    while len(one):
        costs = _costs(one, other, lengths, means, areas)
        cheap = np.flatnonzero(costs <= level)
        # Sixteen bits are order enough, and sort in linear time.
        cheap = cheap[np.argsort((costs[cheap] * (65535 / level)).astype(np.uint16), kind="stable")]
        roots = _join(one, other, lengths, cheap, means, areas, level, most if level > price else 0)
        kept = roots == np.arange(len(roots))
        numbers = (np.cumsum(kept, dtype=np.int32) - 1)[roots]
        history.append(numbers)
        means, areas = means[kept], areas[kept]
        one, other, lengths = _distinct(numbers[one], numbers[other], lengths, len(areas))
        if level >= price and len(areas) <= most:
            break
        level *= 2 if level < price else 1.3
    final = np.arange(len(areas), dtype=np.int32)
    for numbers in reversed(history):
        final = final[numbers]
    regions[inside] = final
    return regions


@compiled
def _cost(means: Floats, areas: Floats, a: Index, b: Index, length: float) -> float:
    distance = 0.0
    for channel in range(4):
        distance += (means[a, channel] - means[b, channel]) ** 2
    return float(distance * areas[a] * areas[b] / ((areas[a] + areas[b]) * (length + SHAPE_BORDER_PX)))


@compiled
def _costs(one: Labels, other: Labels, lengths: Floats, means: Floats, areas: Floats) -> Floats:
    costs = np.empty(len(one))
    for pair in range(len(one)):
        costs[pair] = _cost(means, areas, np.int64(one[pair]), np.int64(other[pair]), lengths[pair])
    return costs


@compiled
def _join(
    one: Labels,
    other: Labels,
    lengths: Floats,
    order: Ints,
    means: Floats,
    areas: Floats,
    price: float,
    least: int,
) -> Labels:
    count = len(areas)
    parents = np.empty(count, np.int32)
    for region in range(count):
        parents[region] = region
    for pair in order:
        a, b = _root(parents, np.int64(one[pair])), _root(parents, np.int64(other[pair]))
        if a != b and count > least and _cost(means, areas, a, b, lengths[pair]) <= price:
            areas[a] += areas[b]
            for channel in range(4):
                means[a, channel] += (means[b, channel] - means[a, channel]) * areas[b] / areas[a]
            parents[b] = a
            count -= 1
    for region in range(len(parents)):
        parents[region] = _root(parents, region)
    return parents


def despeckle(
    regions: Labels, palette: Floats, scale: int, worth: float, most: int, grain: float
) -> tuple[Ints, Ints]:
    """Like `number_regions`, but each speck joins a neighbour. Returns first flat indices and labels.

    A speck is a region whose area times its contrast is under `worth`, or outside the `most` largest such.
    Where there is `grain`, some of that contrast is noise.
    """
    firsts, areas, label = number_regions(regions)
    one, other, lengths = borders(regions)
    final: Labels = np.arange(len(areas), dtype=np.int32)
    while len(one):
        one_smaller = (areas[one] < areas[other]) | ((areas[one] == areas[other]) & (one > other))
        small, large = np.where(one_smaller, one, other), np.where(one_smaller, other, one)
        contrast = np.linalg.norm(palette[label[small]] - palette[label[large]], axis=1)
        alike = label[small] == label[large]
        order = np.lexsort((np.where(alike, 0, (contrast + 20) / np.sqrt(lengths)), small))
        best = order[np.unique(small[order], return_index=True)[1]]
        perimeters = np.bincount(one, lengths, len(areas)) + np.bincount(other, lengths, len(areas))
        thin = (2 * areas < SLIVER_PX * scale * perimeters)[small[best]]
        seen = np.where(thin, contrast[best] - SLIVER_CONTRAST, (contrast[best] + 10 - 24 * grain).clip(1))
        losses = np.where(alike[best], 0, areas[small[best]] * seen / scale**2)
        doomed = losses < worth
        doomed[np.argsort(losses, kind="stable")[:-most]] = True
        specks = best[doomed]
        if not len(specks):
            break
        roots = np.arange(len(areas), dtype=np.int32)
        roots[small[specks]] = large[specks]
        while (roots[roots] != roots).any():
            roots = roots[roots]
        kept, inverse = np.unique(roots, return_inverse=True)
        numbers, earliest = inverse.astype(np.int32), firsts[kept]
        np.minimum.at(earliest, numbers, firsts)
        firsts, label, areas = earliest, label[kept], np.bincount(numbers, areas).astype(np.int64)
        final = numbers[final]
        one, other, lengths = _distinct(numbers[one], numbers[other], lengths, len(areas))
    renumber(regions, final)
    return firsts, label


@compiled
def renumber(regions: Labels, numbers: Labels) -> None:
    for y in range(regions.shape[0]):
        for x in range(regions.shape[1]):
            regions[y, x] = numbers[regions[y, x]]
