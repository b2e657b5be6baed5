"""Read each edge pixel as a mix of the paints around it."""

from typing import NamedTuple

import numpy as np

from evstore.problems.svg.compiling import compiled
from evstore.problems.svg.images import Pixels
from evstore.problems.svg.tracing.arrays import Floats, Ints, Labels

NEARBY = 5
"""How many paints a pixel chooses its mix from."""
THIRD_PAINT_COST = 6.0

_PROBES = np.array(
    sorted(
        {(y, x) for y in range(-2, 3) for x in range(-2, 3)}
        | {(y * far, x * far) for y in (-1, 0, 1) for x in (-1, 0, 1) for far in (3, 5)},
        key=lambda step: (step[0] ** 2 + step[1] ** 2, step),
    )
)


class Noise(NamedTuple):
    """What compression and resampling have done to the pixels beside an edge. By default, nothing."""

    slack: float = 15.0
    """How far one may be from every mix of the paints around it."""
    ringing: float = 0.0
    """How far one may lie beyond either of two paints, as a share of their difference."""
    distance_cost: float = 2.5
    """In levels of colour, for each pixel between a paint and the pixel that is said to hold some."""
    hue_weight: float = 1.0
    """How much its hue counts beside its brightness. JPEG blurs hue, and keeps brightness sharp."""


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
def paints_near(labels: Labels, nearest: Labels, y: int, x: int, sources: Ints, distances: Floats) -> int:
    """Fill in the row and column of a pixel of each paint around this one. Returns how many there are."""
    height, width = labels.shape
    count, previous = 0, -1
    for probe in range(len(_PROBES)):
        source = nearest[
            min(max(y + _PROBES[probe, 0], 0), height - 1), min(max(x + _PROBES[probe, 1], 0), width - 1)
        ]
        if source == previous:
            continue
        previous, v, u, place = source, source // width, source % width, 0
        while place < count and labels[sources[place, 0], sources[place, 1]] != labels[v, u]:
            place += 1
        if place == len(sources):
            break
        distance = np.sqrt((v - y) ** 2 + (u - x) ** 2)
        if place == count or distance < distances[place]:
            count = max(count, place + 1)
            sources[place, 0], sources[place, 1], distances[place] = v, u, distance
    return count


@compiled
def mute(colours: Floats, hue_weight: float) -> None:
    """Move each row towards its grey, so that a difference in hue counts for only `hue_weight`."""
    for row in range(len(colours)):
        grey = 0.299 * colours[row, 0] + 0.587 * colours[row, 1] + 0.114 * colours[row, 2]
        for channel in range(3):
            colours[row, channel] += (1 - hue_weight) * (grey - colours[row, channel])


@compiled
def unmix(
    colours: Pixels, labels: Labels, tones: Pixels, indices: Ints, noise: Noise
) -> tuple[Labels, Floats, Floats]:
    """For each of some pixels: up to three labels, their shares, and how far that mix misses it."""
    width = labels.shape[1]
    nearest = nearest_labelled(labels)
    mixes, shares = np.full((len(indices), 3), -1, np.int32), np.zeros((len(indices), 3))
    misses = np.zeros(len(indices))
    sources, costs = np.empty((NEARBY, 2), np.int64), np.empty(NEARBY)
    offsets, products = np.zeros((NEARBY, 4)), np.empty((NEARBY, NEARBY))
    for row in range(len(indices)):
        y, x = indices[row] // width, indices[row] % width
        count = paints_near(labels, nearest, y, x, sources, costs)
        for place in range(count):
            costs[place] *= noise.distance_cost
            for channel in range(4):
                tone = tones[sources[place, 0], sources[place, 1], channel]
                offsets[place, channel] = np.float64(tone) - colours[y, x, channel]
        mute(offsets, noise.hue_weight)
        for a in range(count):
            for b in range(count):
                products[a, b] = 0.0
                for channel in range(4):
                    products[a, b] += offsets[a, channel] * offsets[b, channel]
        misses[row] = _best_mix(products, costs, count, noise, mixes[row], shares[row])
        for place in range(3):
            source = mixes[row, place]
            mixes[row, place] = (
                labels[sources[source, 0], sources[source, 1]] if shares[row, place] > 0 else -1
            )
    return mixes, shares, misses


@compiled
def _best_mix(
    products: Floats, costs: Floats, count: int, noise: Noise, mix: Labels, shares: Floats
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
                    of_b, of_c, cost = 0.0, 0.0, costs[a] + 2 * noise.distance_cost
                elif c == b:
                    of_b, of_c, cost = (aa - ab) / (bb + 1e-9), 0.0, costs[a] + costs[b]
                else:
                    determinant = bb * cc - bc * bc + 1e-6
                    of_b = ((aa - ab) * cc - (aa - ac) * bc) / determinant
                    of_c = ((aa - ac) * bb - (aa - ab) * bc) / determinant
                    cost = costs[a] + costs[b] + costs[c] + THIRD_PAINT_COST
                beyond = noise.ringing if c == b else 0.0
                if of_b < -beyond or of_c < 0 or of_b + of_c > 1 + beyond:
                    continue
                miss = np.sqrt(max(aa - of_b * (aa - ab) - of_c * (aa - ac), 0.0))
                of_b = min(max(of_b, 0.0), 1.0)
                if miss + cost < least:
                    least, best_miss = miss + cost, miss
                    mix[0], mix[1], mix[2] = a, b, c
                    shares[0], shares[1], shares[2] = 1 - of_b - of_c, of_b, of_c
    return best_miss
