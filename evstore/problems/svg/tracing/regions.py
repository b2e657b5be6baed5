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


@compiled
def connected(labels: Labels) -> tuple[Labels, Ints, Ints]:
    """Number the 4-connected regions of one label. Also each region's first flat index, and its area."""
    height, width = labels.shape
    regions = np.empty((height, width), np.int32)
    parents = np.empty(height * width, np.int32)
    runs = 0
    for y in range(height):
        for x in range(width):
            starts = x == 0 or labels[y, x] != labels[y, x - 1]
            if starts:
                parents[runs] = runs
                runs += 1
            regions[y, x] = runs - 1
            if y and labels[y, x] == labels[y - 1, x] and (starts or labels[y - 1, x - 1] != labels[y, x]):
                here, above = _root(parents, runs - 1), _root(parents, np.int64(regions[y - 1, x]))
                parents[max(here, above)] = min(here, above)
    count = 0
    for run in range(runs):  # a parent comes before its children, so it has its number by then
        is_root = parents[run] == run
        parents[run] = count if is_root else parents[parents[run]]
        count += is_root
    firsts, areas = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for y in range(height):
        x = 0
        while x < width:
            start, run = x, regions[y, x]
            region = parents[run]
            while x < width and regions[y, x] == run:
                regions[y, x] = region
                x += 1
            if areas[region] == 0:
                firsts[region] = y * width + start
            areas[region] += x - start
    return regions, firsts, areas


def borders(regions: Labels) -> tuple[Labels, Labels, Floats]:
    """Each pair of regions that touch, and the length that they share. Region -1 touches nothing."""
    across, down = regions[:, 1:] != regions[:, :-1], regions[1:] != regions[:-1]
    one = np.concatenate([regions[:, 1:][across], regions[1:][down]])
    other = np.concatenate([regions[:, :-1][across], regions[:-1][down]])
    return _distinct(one, other, np.ones(len(one)), int(regions.max()) + 1)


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
    one, other, lengths = borders(regions)
    group = groups[inside]
    within = group[one] == group[other]
    one, other, lengths = one[within], other[within], lengths[within]
    means, areas = colours[inside].astype(np.float64), np.ones(count)
    history = []
    level = price / 256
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
    labels: Labels, palette: Floats, scale: int, worth: float, most: int
) -> tuple[Labels, Ints, Ints]:
    """Regions, their first flat indices and their labels, once specks have taken a neighbour's label.

    A speck is a region whose area times its contrast is under `worth`, or outside the `most` largest such.
    """
    regions, firsts, areas = connected(labels)
    label = labels.ravel()[firsts].astype(np.int64)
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
        seen = np.where(thin, contrast[best] - SLIVER_CONTRAST, contrast[best] + 10)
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
    _relabel(regions, final)
    return regions, firsts, label


@compiled
def _relabel(regions: Labels, numbers: Labels) -> None:
    for y in range(regions.shape[0]):
        for x in range(regions.shape[1]):
            regions[y, x] = numbers[regions[y, x]]
