"""Give each smooth area of a picture a paint, which makes it a field."""

from dataclasses import dataclass

import numpy as np

from evstore.problems.svg.compiling import compiled
from evstore.problems.svg.images import Pixels
from evstore.problems.svg.tracing.areas import members
from evstore.problems.svg.tracing.arrays import Floats, Ints, Labels
from evstore.problems.svg.tracing.gradients import best_paint, prevailing_paint
from evstore.problems.svg.tracing.paints import Paint, flat
from evstore.problems.svg.tracing.regions import merge, number_regions

SAMPLE = 1000
_PLACES = np.arange(SAMPLE) * 0.6180339887 % 1
"""Steps of the golden ratio fall in with no pattern of rows."""
_PURE = np.array([[0.0, 0, 0, 255], [255, 255, 255, 255]])
"""Noise can only lighten black and darken white, so a noisy colour near either is taken for it."""
BAND_MISS = 4.0
"""The error that bands would leave, for each pixel."""
PEEL_MISS = 7.0
GRADIENT_WORTH, GRADIENT_SHARE = 5000.0, 0.015
"""The summed error that a gradient must save: the first, or the second for each pixel of a small picture."""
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
def _median(pixels: Pixels, indices: Ints) -> tuple[Floats, float]:
    """The median of each channel over some pixels, and their mean error from it, summed over channels."""
    counts = np.zeros((4, 256), np.int32)
    for index in indices:
        for channel in range(4):
            counts[channel, pixels[index, channel]] += 1
    middle, error = np.zeros(4), 0.0
    for channel in range(4):
        below = 0
        for value in range(256):
            if below <= len(indices) // 2:
                middle[channel] = value
            below += counts[channel, value]
            error += min(below, len(indices) - below)
    return middle, error / len(indices)


@compiled
def _nearest(palette: Floats, colour: Floats, slack: float) -> int:
    """The row that is nearest in its worst channel, or -1 if none is within `slack`."""
    nearest, least = -1, np.inf
    for row in range(len(palette)):
        distance = 0.0
        for channel in range(4):
            distance = max(distance, abs(palette[row, channel] - colour[channel]))
        if distance < least and distance <= slack:
            nearest, least = row, distance
    return nearest


@compiled
def _mark_matches(colours: Pixels, tones: Pixels, indices: Ints, slack: float, marks: Labels) -> None:
    """Mark each of these pixels whose tone misses it by less than `slack`, summed over channels."""
    for index in indices:
        y, x, miss = index // marks.shape[1], index % marks.shape[1], 0
        for channel in range(4):
            miss += int(abs(np.int64(colours[y, x, channel]) - tones[y, x, channel]))
        marks[y, x] = miss < slack


def _spread(indices: Ints) -> Ints:
    return indices if len(indices) <= SAMPLE else indices[(_PLACES * len(indices)).astype(np.int64)]


class Painter:
    """Gives areas their paints. Areas of one colour share a paint, so a flat logo keeps its few colours."""

    def __init__(self, colours: Pixels, noise: float, gradients: int, palette: Floats | None = None) -> None:
        """Gradients are tried on at most `gradients` areas, the largest. A `palette` has the only colours."""
        self.fields = Fields(np.full(colours.shape[:2], -1, np.int32), colours.copy(), [])
        self._colours, self._noise = colours, noise
        self._flats, self._flat_labels = np.zeros((0, 4)), list[int]()
        self._gradients_left, self._palette = gradients, palette
        self._worth = min(GRADIENT_WORTH, GRADIENT_SHARE * colours[..., 0].size * (1 + 20 * noise))

    def paint(self, areas: Labels, band_price: float) -> None:
        """An area that no one paint fits is cut into bands, unless `band_price` is 0."""
        shaded = np.full(areas.shape, -1, np.int32)
        for number, indices in enumerate(members(areas)):
            if band_price and self._noise < 0.5 and (flats := self._flats_in(indices)):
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
            cells = np.ix_(np.arange(len(areas)) // skip, np.arange(areas.shape[1]) // skip)
            strays = shaded != shaded[::skip, ::skip][cells]
            shaded = bands[cells]
            shaded[strays] = -1
            self.paint(shaded, 0)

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
        for _ in range(3):
            if self._gradients_left < 2:
                break
            self._gradients_left -= 2
            paint = prevailing_paint(*self._sample(indices))
            paint.apply(self.fields.tones, indices)
            parts = np.zeros_like(self.fields.labels)
            _mark_matches(self._colours, self.fields.tones, indices, PEEL_MISS + 3 * self._noise, parts)
            _, areas, fits = number_regions(parts)
            largest = (areas * fits).argmax()
            if not 0.3 * len(indices) < areas[largest] * fits[largest] < len(indices):
                break
            taken = parts.ravel()[indices] == largest
            if np.median(paint.misses(*self._sample(indices[taken]))) > PEEL_MISS / 3:
                break
            self.fill(indices[taken], paint)
            indices = indices[~taken]
        return indices

    def fill(self, indices: Ints, paint: Paint, exactly: bool = False) -> None:
        """Unless `exactly`, an earlier colour stands in for one that these pixels cannot tell from it."""
        slack = (
            3 * self._noise
            + 24 * max(1, 2 * self._noise) ** 1.5 / max(len(indices), 9 * self._noise**2) ** 0.5
        )
        label = self._label(paint, 0.0 if exactly else slack)
        self.fields.labels.ravel()[indices] = label
        self.fields.paints[label].apply(self.fields.tones, indices)

    def _label(self, paint: Paint, slack: float) -> int:
        if self._palette is not None:
            paint, slack = flat(self._palette[_nearest(self._palette, paint.stops[0], 255.0)]), 0.0
        elif paint.flat and self._noise >= 0.5 and (row := _nearest(_PURE, paint.stops[0], slack + 3)) >= 0:
            paint = flat(_PURE[row])
        if paint.flat:
            if (row := _nearest(self._flats, paint.stops[0], slack)) >= 0:
                return self._flat_labels[row]
            self._flats = np.concatenate([self._flats, paint.stops])
            self._flat_labels.append(len(self.fields.paints))
        self.fields.paints.append(paint)
        return len(self.fields.paints) - 1

    def _choose(self, indices: Ints) -> tuple[Paint, float]:
        middle, error = _median(self._colours.reshape(-1, 4), _spread(indices))
        if error * len(indices) < self._worth or not self._gradients_left:
            return flat(middle), error
        self._gradients_left -= 1
        return best_paint(*self._sample(indices), len(indices), self._noise, self._worth)

    def _sample(self, indices: Ints) -> tuple[Floats, Floats]:
        """The centres and colours of some of these pixels."""
        indices = _spread(indices)
        y, x = np.divmod(indices, self._colours.shape[1])
        return np.column_stack([x, y]) + 0.5, self._colours.reshape(-1, 4)[indices].astype(np.float64)
