"""Find a drawing's fields, the smooth areas between its edges, and the paint of each."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evstore.problems.svg.compiling import compiled
from evstore.problems.svg.images import Pixels
from evstore.problems.svg.tracing.arrays import Floats, Ints, Labels, Mask
from evstore.problems.svg.tracing.paints import (
    GRADIENT_WORTH,
    Paint,
    best_paint,
    flat,
    is_blend,
    prevailing_paint,
)
from evstore.problems.svg.tracing.regions import connected, merge

STEP = 6
"""The most that a channel changes between neighbours in a field."""
STEEP_STEP, BEND = 30, 4
"""It may change by more where it changes evenly."""
SAMPLE = 1000
BAND_MISS = 4.0
"""The error that bands would leave, for each pixel."""
PEEL_MISS = 7.0
SHADING_WORTH = 12_000.0
"""The summed error above which a field is cut into bands."""


@dataclass
class Fields:
    labels: Labels
    """A pixel's index into `paints`, or -1 between fields."""
    tones: Pixels
    """The colour of that paint at that pixel."""
    paints: list[Paint]

    def palette(self) -> Floats:
        return np.array([paint.stops.mean(axis=0) for paint in self.paints]).reshape(-1, 4)

    def main_colours(self) -> Floats:
        """Those of the first paints, which went to the largest fields."""
        return np.array([paint.stops[0] for paint in self.paints[:24]])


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
def _level(colours: Pixels) -> Mask:
    """Which pixels differ little from those to their right and below, or lie on an even slope."""
    height, width = colours.shape[:2]
    level = np.empty((height, width), np.bool_)
    for y in range(height):
        v = min(y + 1, height - 1)
        for x in range(width):
            u = min(x + 1, width - 1)
            across, down = _differ(colours, y, x, y, u), _differ(colours, y, x, v, x)
            step = max(across, down, _differ(colours, y, x, v, u))
            level[y, x] = step <= STEP
            if STEP < step <= STEEP_STEP and 0 < y < height - 2 and 0 < x < width - 2:
                level[y, x] = max(_bend(colours, y, x), _bend(colours, y, u), _bend(colours, v, x)) <= BEND
    return level


def smooth_areas(colours: Pixels) -> tuple[Labels, Labels]:
    """Numbered areas of level pixels, -1 elsewhere: those at least 3 px thick somewhere, and the rest."""
    level = _level(colours)
    areas = connected(level.astype(np.int32))[0]
    padded = np.pad(level, ((0, 1), (0, 1)), mode="edge")
    thick = np.zeros(areas.max() + 1, bool)
    thick[areas[level & padded[1:, :-1] & padded[:-1, 1:] & padded[1:, 1:]]] = True
    is_thick = thick[areas]
    none = np.int32(-1)
    return np.where(is_thick, areas, none), np.where(level & ~is_thick, areas, none)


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


def members(areas: Labels) -> Iterator[Ints]:
    """The flat indices of each area, largest first."""
    indices = np.flatnonzero(areas >= 0)
    numbers = areas.ravel()[indices]
    indices = indices[np.argsort(numbers, kind="stable")]
    sizes = np.bincount(numbers)
    ends = np.cumsum(sizes)
    for area in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
        yield indices[ends[area] - sizes[area] : ends[area]]


def centres(indices: Ints, width: int) -> Floats:
    return np.stack([indices % width, indices // width], axis=1).astype(np.float64) + 0.5


class Painter:
    """Gives areas their paints. Areas of one colour share a paint, so a flat logo keeps its few colours."""

    def __init__(self, colours: Pixels, noise: float, gradients: int) -> None:
        """Gradients are tried on at most `gradients` areas, the largest."""
        self.fields = Fields(np.full(colours.shape[:2], -1, np.int32), colours.copy(), [])
        self._colours, self._noise = colours, noise
        self._flats, self._flat_labels = np.zeros((0, 4)), list[int]()
        self._gradients_left = gradients

    def paint(self, areas: Labels, band_price: float) -> None:
        """An area that no one paint fits is cut into bands, unless `band_price` is 0."""
        shaded = np.full(areas.shape, -1, np.int32)
        for number, indices in enumerate(members(areas)):
            if band_price and (flats := self._flats_in(indices)):
                for part, colour in flats:
                    self.fill(part, flat(colour))
                continue
            paint, error = self._choose(indices)
            excess = error - 2 * self._noise - (0 if paint.flat else BAND_MISS)
            if band_price and excess * len(indices) > SHADING_WORTH:
                shaded.ravel()[self._peel(indices)] = number
            else:
                self.fill(indices, paint)
        if shaded.max() >= 0:
            # Bands are broad, so a large picture's are found on a sample of its pixels.
            skip = max(1, round((np.count_nonzero(shaded >= 0) / 100_000) ** 0.5))
            bands = merge(self._colours[::skip, ::skip], shaded[::skip, ::skip], band_price, 400)
            rows, columns = np.arange(len(areas)) // skip, np.arange(areas.shape[1]) // skip
            agree = shaded == shaded[::skip, ::skip][rows][:, columns]
            self.paint(np.where(agree, bands[rows][:, columns], np.int32(-1)), 0)

    def _flats_in(self, indices: Ints) -> list[tuple[Ints, Floats]]:
        """The parts of an area that is really a few flat colours, with faint edges between them."""
        codes = self._colours.view(np.uint32).ravel()[indices]
        if len(codes) < 100 or np.count_nonzero(codes == codes[len(codes) // 2]) > len(codes) - 30:
            return []
        found, counts = np.unique(codes, return_counts=True)
        main = found[counts >= max(30, 0.01 * len(codes))]
        colours = main.view(np.uint8).reshape(-1, 4).astype(np.float64)
        if not 1 < len(main) < 6 or counts[np.isin(found, main)].sum() < 0.9 * len(codes):
            return []
        if np.count_nonzero(np.abs(colours[:, None] - colours).max(axis=2) < 4) > len(main):
            return []  # the steps of a slow gradient, or noise
        return [(indices[codes == code], colour) for code, colour in zip(main, colours, strict=True)]

    def _peel(self, indices: Ints) -> Ints:
        """Paint the parts of an area that follow one gradient, like a sky round a glow. Return the rest."""
        shape = self.fields.labels.shape
        for _ in range(3):
            if self._gradients_left < 2:
                break
            self._gradients_left -= 2
            points, colours = self._sample(indices)
            paint = prevailing_paint(points, colours)
            fits = np.zeros(shape, np.int32)
            misses = paint.misses(centres(indices, shape[1]), self._colours.reshape(-1, 4)[indices])
            fits.ravel()[indices] = misses < PEEL_MISS + 3 * self._noise
            parts = connected(fits)[0].ravel()[indices]
            taken = parts == np.bincount(parts, fits.ravel()[indices]).argmax()
            if not 0.3 < taken.mean() < 1 or np.median(misses[taken]) > PEEL_MISS / 3:
                break
            self.fill(indices[taken], paint)
            indices = indices[~taken]
        return indices

    def fill(self, indices: Ints, paint: Paint) -> None:
        label = self.label(paint, slack=3 * self._noise + 24 / len(indices) ** 0.5)
        self.fields.labels.ravel()[indices] = label
        paint = self.fields.paints[label]
        tones = paint.stops if paint.flat else paint.at(centres(indices, self._colours.shape[1]))
        self.fields.tones.view(np.uint32).ravel()[indices] = (
            np.rint(tones).astype(np.uint8).view(np.uint32)[:, 0]
        )

    def label(self, paint: Paint, slack: float = 0) -> int:
        if paint.flat:
            distances = np.abs(self._flats - paint.stops).max(axis=1)
            if len(distances) and distances.min() <= slack:
                return self._flat_labels[int(distances.argmin())]
            self._flats = np.vstack([self._flats, paint.stops])
            self._flat_labels.append(len(self.fields.paints))
        self.fields.paints.append(paint)
        return len(self.fields.paints) - 1

    def _choose(self, indices: Ints) -> tuple[Paint, float]:
        area, (points, colours) = len(indices), self._sample(indices)
        middle = np.sort(colours, axis=0)[len(colours) // 2]
        error = float(np.abs(colours - middle).sum()) / len(colours)
        if error * area < GRADIENT_WORTH or not self._gradients_left:
            return flat(middle), error
        self._gradients_left -= 1
        return best_paint(points, colours, area, self._noise)

    def _sample(self, indices: Ints) -> tuple[Floats, Floats]:
        if len(indices) > SAMPLE:  # steps of the golden ratio fall in with no pattern of rows
            indices = indices[(np.arange(SAMPLE) * 0.6180339887 % 1 * len(indices)).astype(int)]
        return centres(indices, self._colours.shape[1]), self._colours.reshape(-1, 4)[indices].astype(
            np.float64
        )
