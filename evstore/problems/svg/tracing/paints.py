"""What fills a region: one colour, or a linear or radial gradient."""

from dataclasses import dataclass, field

import numpy as np

from evstore.problems.svg.compiling import compiled
from evstore.problems.svg.images import Pixels
from evstore.problems.svg.tracing.arrays import Floats, Ints, Mask, Points


@dataclass(frozen=True)
class Paint:
    stops: Floats
    """One colour a row. A flat paint has one row."""
    offsets: Floats = field(default_factory=lambda: np.zeros(1))
    geometry: Floats = field(default_factory=lambda: np.arange(4.0))
    """x1, y1, x2, y2 of a linear gradient, or the centre and the two radii of a radial one."""
    radial: bool = False

    @property
    def flat(self) -> bool:
        return len(self.stops) == 1

    @property
    def opaque(self) -> bool:
        return bool(self.stops[:, 3].min() >= 254)

    @property
    def clear(self) -> bool:
        return bool(self.stops[:, 3].max() < 2)

    def misses(self, points: Floats, colours: Floats) -> Floats:
        """For each pixel of a sample, summed over channels."""
        return _misses(points, colours, self.stops, self.offsets, self.geometry, self.radial)

    def at(self, places: Points) -> Floats:
        """The colours of a gradient."""
        away, (across, down) = places - complex(*self.geometry[:2]), self.geometry[2:]
        if self.radial:
            offsets = np.hypot(away.real / across, away.imag / down)
        else:
            offsets = (away / complex(*(self.geometry[2:] - self.geometry[:2]))).real
        return np.column_stack([np.interp(offsets, self.offsets, channel) for channel in self.stops.T])

    def apply(self, tones: Pixels, indices: Ints) -> None:
        """Paint the pixels at these flat indices."""
        if self.flat:
            tones.reshape(-1, 4)[indices] = self.stops[0] + 0.5
            return
        _apply(tones, indices, self.stops, self.offsets, self.geometry, self.radial)


@compiled
def between(value: float, knots: Floats) -> tuple[int, int, float]:
    """The knots on either side of a value, and how far it is from the first to the second."""
    low = 0
    while low < len(knots) - 2 and knots[low + 1] <= value:
        low += 1
    high = min(low + 1, len(knots) - 1)
    return low, high, min(max((value - knots[low]) / (knots[high] - knots[low] + 1e-12), 0.0), 1.0)


@compiled
def _offset(x: float, y: float, geometry: Floats, radial: bool) -> float:
    x, y = x - geometry[0], y - geometry[1]
    if radial:
        return float(np.sqrt((x / geometry[2]) ** 2 + (y / geometry[3]) ** 2))
    across, down = geometry[2] - geometry[0], geometry[3] - geometry[1]
    return float((x * across + y * down) / (across * across + down * down))


@compiled
def _misses(
    points: Floats, colours: Floats, stops: Floats, offsets: Floats, geometry: Floats, radial: bool
) -> Floats:
    misses = np.zeros(len(points))
    for row in range(len(points)):
        low, high, share = between(_offset(points[row, 0], points[row, 1], geometry, radial), offsets)
        for channel in range(4):
            tone = stops[low, channel] + share * (stops[high, channel] - stops[low, channel])
            misses[row] += abs(tone - colours[row, channel])
    return misses


@compiled
def _apply(
    tones: Pixels, indices: Ints, stops: Floats, offsets: Floats, geometry: Floats, radial: bool
) -> None:
    for index in indices:
        y, x = index // tones.shape[1], index % tones.shape[1]
        low, high, share = between(_offset(x + 0.5, y + 0.5, geometry, radial), offsets)
        for channel in range(4):
            tones[y, x, channel] = (
                stops[low, channel] + share * (stops[high, channel] - stops[low, channel]) + 0.5
            )


def flat(colour: Floats) -> Paint:
    return Paint(colour.reshape(1, 4))


def premultiplied(pixels: Pixels) -> Floats:
    colours = pixels.astype(np.float64)
    colours[..., :3] *= colours[..., 3:] / 255
    return colours


def is_blend(colours: Floats, palette: Floats) -> Mask:
    """Which colours lie between two of a palette's, as those of anti-aliased pixels do."""
    low, high = np.triu_indices(len(palette))
    spans, offsets = palette[high] - palette[low], colours[:, None] - palette[low]
    shares = np.clip((offsets * spans).sum(axis=2) / (np.square(spans).sum(axis=1) + 1e-9), 0, 1)
    return np.asarray(np.abs(offsets - shares[..., None] * spans).max(axis=2).min(axis=1) < 4)
