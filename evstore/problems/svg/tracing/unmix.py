"""Read each edge pixel as a mix of the paints around it, then share it out among smaller pixels."""

import numpy as np
from numpy.typing import NDArray

from evstore.problems.svg.compiling import compiled
from evstore.problems.svg.images import Pixels
from evstore.problems.svg.tracing.arrays import Floats, Ints, Labels

NEARBY = 5
"""How many paints a pixel chooses its mix from."""
DISTANCE_COST = 2.5
"""In levels of colour, for each pixel between a paint and the pixel that is said to hold some."""
THIRD_PAINT_COST = 6.0

_PROBES = np.array(
    sorted(
        {(y, x) for y in range(-2, 3) for x in range(-2, 3)}
        | {(y * far, x * far) for y in (-1, 0, 1) for x in (-1, 0, 1) for far in (3, 5)},
        key=lambda step: (step[0] ** 2 + step[1] ** 2, step),
    )
)


@compiled
def nearest_labelled(labels: Labels) -> Labels:
    """For each pixel, the flat index of the nearest one with a label (nearly), or -1 if there is none."""
    height, width = labels.shape
    nearest = np.full((height, width), -1, np.int32)
    for way in (1, -1):
        for row in range(height):
            y = row if way > 0 else height - 1 - row
            for column in range(width):
                x = column if way > 0 else width - 1 - column
                if labels[y, x] >= 0:
                    nearest[y, x] = y * width + x
                    continue
                least = 1 << 60
                for v, u in ((y, x), (y, x - way), (y - way, x), (y - way, x - 1), (y - way, x + 1)):
                    if 0 <= v < height and 0 <= u < width and nearest[v, u] >= 0:
                        found = nearest[v, u]
                        distance = (found // width - y) ** 2 + (found % width - x) ** 2
                        if distance < least:
                            least, nearest[y, x] = distance, found
    return nearest


@compiled
def unmix(
    colours: Pixels, labels: Labels, tones: Pixels, indices: Ints, ringing: float
) -> tuple[Labels, Floats, Floats]:
    """For each of some pixels: up to three labels, their shares, and how far that mix misses it.

    A pixel may lie beyond either of two paints by `ringing` times their difference.
    """
    height, width = labels.shape
    nearest = nearest_labelled(labels)
    mixes, shares = np.full((len(indices), 3), -1, np.int32), np.zeros((len(indices), 3))
    misses = np.zeros(len(indices))
    near, costs = np.empty(NEARBY, np.int32), np.empty(NEARBY)
    offsets, products = np.empty((NEARBY, 4)), np.empty((NEARBY, NEARBY))
    for row in range(len(indices)):
        y, x = indices[row] // width, indices[row] % width
        count = 0
        for probe in range(len(_PROBES)):
            source = nearest[
                min(max(y + _PROBES[probe, 0], 0), height - 1), min(max(x + _PROBES[probe, 1], 0), width - 1)
            ]
            v, u = source // width, source % width
            place = 0
            while place < count and near[place] != labels[v, u]:
                place += 1
            if place == NEARBY:
                break
            cost = DISTANCE_COST * np.sqrt((v - y) ** 2 + (u - x) ** 2)
            if place == count or cost < costs[place]:
                count = max(count, place + 1)
                near[place], costs[place] = labels[v, u], cost
                for channel in range(4):
                    offsets[place, channel] = np.float64(tones[v, u, channel]) - colours[y, x, channel]
        for a in range(count):
            for b in range(count):
                products[a, b] = 0.0
                for channel in range(4):
                    products[a, b] += offsets[a, channel] * offsets[b, channel]
        misses[row] = _best_mix(products, costs, count, ringing, mixes[row], shares[row])
        for place in range(3):
            mixes[row, place] = near[mixes[row, place]] if shares[row, place] > 0 else -1
    return mixes, shares, misses


@compiled
def _best_mix(
    products: Floats, costs: Floats, count: int, ringing: float, mix: Labels, shares: Floats
) -> float:
    """Try each paint, pair and triple. `products` are the dot products of their offsets from the pixel."""
    least, best_miss = np.inf, 0.0
    for a in range(count):
        for b in range(a, count):
            for c in range(b, count if b > a else b + 1):
                aa, ab, ac = products[a, a], products[a, b], products[a, c]
                bb, cc, bc = (
                    aa - 2 * ab + products[b, b],
                    aa - 2 * ac + products[c, c],
                    aa - ab - ac + products[b, c],
                )
                if b == a:
                    of_b, of_c, cost = 0.0, 0.0, costs[a] + 2 * DISTANCE_COST
                elif c == b:
                    of_b, of_c, cost = (aa - ab) / (bb + 1e-9), 0.0, costs[a] + costs[b]
                else:
                    determinant = bb * cc - bc * bc + 1e-6
                    of_b = ((aa - ab) * cc - (aa - ac) * bc) / determinant
                    of_c = ((aa - ac) * bb - (aa - ab) * bc) / determinant
                    cost = costs[a] + costs[b] + costs[c] + THIRD_PAINT_COST
                beyond = ringing if c == b else 0.0
                if of_b < -beyond or of_c < 0 or of_b + of_c > 1 + beyond:
                    continue
                miss = np.sqrt(max(aa - of_b * (aa - ab) - of_c * (aa - ac), 0.0))
                of_b = min(max(of_b, 0.0), 1.0)
                if miss + cost < least:
                    least, best_miss = miss + cost, miss
                    mix[0], mix[1], mix[2] = a, b, c
                    shares[0], shares[1], shares[2] = 1 - of_b - of_c, of_b, of_c
    return best_miss


def enlarge(labels: Labels, indices: Ints, mixes: Labels, shares: Floats, scale: int, sharp: bool) -> Labels:
    """Labels at `scale` times the size.

    If `sharp`, each mixed pixel keeps its exact shares, which saves thin lines and corners. Otherwise an
    edge runs where the smoothed shares cross, which suits pictures that are blurred, noisy or jagged.
    """
    rows = np.full(labels.shape, -1, np.int32)
    rows.ravel()[indices] = np.arange(len(indices))
    places = (np.arange(scale) + 0.5) / scale - 0.5
    spline = np.stack([(0.5 - places) ** 2 / 2, 0.75 - places**2, (0.5 + places) ** 2 / 2], axis=1)
    weights = np.einsum("yv,xu->vuyx", spline, spline).reshape(9, scale * scale)
    large = _enlarge(labels, rows, mixes, shares, np.ascontiguousarray(weights), scale, sharp)
    if sharp and scale > 2:
        _comb(large)
    return large


@compiled
def _comb(labels: Labels) -> None:
    """Flatten the teeth and notches, one cell wide, that rounding each pixel's share leaves on an edge."""
    for y in range(1, labels.shape[0] - 1):
        for x in range(1, labels.shape[1] - 1):
            up, down, left, right = labels[y - 1, x], labels[y + 1, x], labels[y, x - 1], labels[y, x + 1]
            if up == down and up in (left, right):
                labels[y, x] = up
            elif left == right and left in (up, down):
                labels[y, x] = left


@compiled
def _enlarge(
    labels: Labels, rows: Labels, mixes: Labels, shares: Floats, weights: Floats, scale: int, sharp: bool
) -> Labels:
    height, width = labels.shape
    large = np.empty((height * scale, width * scale), np.int32)
    cells = scale * scale
    near, own, pulls = np.empty(27, np.int32), np.empty(27), np.empty((27, cells))
    owners = np.empty(cells, np.int64)
    for y in range(height):
        for x in range(width):
            plain = rows[y, x] < 0
            if plain and not sharp:
                for v in range(max(y - 1, 0), min(y + 2, height)):
                    for u in range(max(x - 1, 0), min(x + 2, width)):
                        plain &= rows[v, u] < 0 and labels[v, u] == labels[y, x]
            if plain:
                for v in range(y * scale, (y + 1) * scale):
                    for u in range(x * scale, (x + 1) * scale):
                        large[v, u] = labels[y, x]
                continue
            count = 0
            for around in range(9):
                v, u = (
                    min(max(y + around // 3 - 1, 0), height - 1),
                    min(max(x + around % 3 - 1, 0), width - 1),
                )
                row = rows[v, u]
                for part in range(3 if row >= 0 else 1):
                    label, share = (mixes[row, part], shares[row, part]) if row >= 0 else (labels[v, u], 1.0)
                    if label < 0:
                        continue
                    place = 0
                    while place < count and near[place] != label:
                        place += 1
                    if place == count:
                        near[place], own[place] = label, 0.0
                        pulls[place] = 0.0
                        count += 1
                    own[place] += share if around == 4 else 0.0
                    for cell in range(cells):
                        pulls[place, cell] += share * weights[around, cell]
            _share_out(pulls, own, count, sharp, owners)
            for cell in range(cells):
                large[y * scale + cell // scale, x * scale + cell % scale] = near[owners[cell]]
    return large


@compiled
def _share_out(pulls: Floats, own: Floats, count: int, sharp: bool, owners: NDArray[np.int64]) -> None:
    """Give each cell of a pixel to a paint: the one that pulls hardest or, if `sharp`, each its share."""
    cells = len(owners)
    if not sharp:
        for cell in range(cells):
            owners[cell] = 0
            for place in range(1, count):
                if pulls[place, cell] > pulls[owners[cell], cell]:
                    owners[cell] = place
        return
    main = 0
    for place in range(count):
        if own[place] > own[main]:
            main = place
    owners[:] = main
    for place in range(count):
        for _ in range(int(own[place] * cells + 0.5) if place != main else 0):
            best, hardest = 0, -np.inf
            for cell in range(cells):
                if owners[cell] == main and pulls[place, cell] - pulls[main, cell] > hardest:
                    best, hardest = cell, pulls[place, cell] - pulls[main, cell]
            owners[best] = place
