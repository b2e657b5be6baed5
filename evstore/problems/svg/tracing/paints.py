"""What fills a region: one colour or, where it pays for its markup, a linear or radial gradient."""

from dataclasses import dataclass, field

import numpy as np

from evstore.problems.svg.images import Pixels
from evstore.problems.svg.tracing.arrays import Floats, Ints, Mask

KNOTS = 13
NEARLY_ROUND = 0.04
GRADIENT_WORTH = 5000.0
"""The summed error, over pixels and channels, that a gradient must save."""


@dataclass(frozen=True)
class Paint:
    stops: Floats
    """One colour a row. A flat paint has one row."""
    offsets: Floats = field(default_factory=lambda: np.zeros(1))
    geometry: Floats = field(default_factory=lambda: np.zeros(0))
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

    def at(self, points: Floats) -> Floats:
        if self.flat:
            return np.broadcast_to(self.stops, (len(points), 4))
        away = points - self.geometry[:2]
        if self.radial:
            along = np.hypot(*(away / self.geometry[2:]).T)
        else:
            axis = self.geometry[2:] - self.geometry[:2]
            along = away @ axis / (axis @ axis)
        return np.stack([np.interp(along, self.offsets, channel) for channel in self.stops.T], axis=1)

    def misses(self, points: Floats, colours: Floats | Pixels) -> Floats:
        """For each pixel, summed over channels."""
        return np.asarray(np.abs(self.at(points) - colours).sum(axis=1))


def flat(colour: Floats) -> Paint:
    return Paint(np.rint(colour).reshape(1, 4))


def is_blend(colours: Floats, palette: Floats) -> Mask:
    """Which colours lie between two of a palette's, as those of anti-aliased pixels do."""
    low, high = np.triu_indices(len(palette))
    spans, offsets = palette[high] - palette[low], colours[:, None] - palette[low]
    shares = np.clip((offsets * spans).sum(axis=2) / (np.square(spans).sum(axis=1) + 1e-9), 0, 1)
    return np.asarray(np.abs(offsets - shares[..., None] * spans).max(axis=2).min(axis=1) < 4)


def best_paint(points: Floats, colours: Floats, area: float, noise: float) -> tuple[Paint, float]:
    """The paint for a sample of a region, and its error. `noise` is an error that no paint removes."""
    best = flat(np.median(colours, axis=0))
    error = float(best.misses(points, colours).mean())
    to_beat = min(0.7 * error, error - noise - GRADIENT_WORTH / area)
    for radial in (False, True):
        if to_beat <= 0 or len(points) < 4 * KNOTS:
            break
        gradient = _gradient(points, colours, radial, slack=max(0.8, 500 / area))
        if gradient is not None and (missed := float(gradient.misses(points, colours).mean())) < to_beat:
            best, error, to_beat = gradient, missed, 0.8 * missed - 0.3
    return best, error


def prevailing_paint(points: Floats, colours: Floats) -> Paint:
    """The paint that suits much of a sample, whatever the rest is like."""
    best = flat(np.median(colours, axis=0))
    for radial in (False, True):
        kept = np.ones(len(points), bool)
        for _ in range(3 if radial else 6):
            gradient = _gradient(points[kept], colours[kept], radial, slack=0.8)
            if gradient is None:
                break
            misses = gradient.misses(points, colours)
            kept = misses <= np.quantile(misses, 0.4) + 1
            if np.quantile(misses, 0.4) < 0.9 * np.quantile(best.misses(points, colours), 0.4):
                best = gradient
    return best


def _gradient(points: Floats, colours: Floats, radial: bool, slack: float) -> Paint | None:
    """Guess the axis or centre from a polynomial fit, then refine it and the colours along it in turn."""
    middle = points.mean(axis=0)
    away = points - middle
    terms = [away, np.ones(len(away))] + ([np.square(away).sum(axis=1)] if radial else [])
    fitted = _solve(np.column_stack(terms), colours)
    if radial:
        pose = np.append(-(fitted[:2] @ fitted[3]) / (2 * fitted[3] @ fitted[3] + 1e-18), 0.0)
    else:
        x, y = np.linalg.eigh(fitted[:2] @ fitted[:2].T)[1][:, 1]
        pose = np.array([np.arctan2(y, x)])
    for remaining in range(5 if radial else 3, -1, -1):
        if radial and abs(pose[2]) < NEARLY_ROUND and not remaining:
            pose[2] = 0
        along, levers = (_radial if radial else _linear)(away, pose)
        low, high = along.min(), along.max()
        if not 2 < high - low <= 8 * np.abs(away).max() > high:
            return None
        knots = np.linspace(low, high, KNOTS)
        if remaining:
            stops = _profile(along, colours, knots)
            piece, share = _pieces(along, knots)
            rises = np.diff(stops, axis=0)[piece]
            misses = colours - stops[piece] - rises * share[:, None]
            terms_by_channel = rises[:, :, None] * levers[:, None] / (knots[1] - low)
            pose = pose + _solve(terms_by_channel.reshape(-1, len(pose)), misses.ravel())
            pose[2:] = np.clip(pose[2:], -1.5, 1.5)
    knots = np.linspace(low, high, 2 * KNOTS - 1) if len(points) > 30 * KNOTS else knots
    knots = _fewer(knots, _profile(along, colours, knots), slack)
    stops = np.rint(np.clip(_profile(along, colours, knots), 0, 255))
    if radial:
        return Paint(
            stops, knots / high, np.array([*(middle + pose[:2]), high, high / np.exp(pose[2])]), True
        )
    axis = np.array([np.cos(pose[0]), np.sin(pose[0])])
    return Paint(stops, (knots - low) / (high - low), np.hstack([middle + low * axis, middle + high * axis]))


def _linear(points: Floats, pose: Floats) -> tuple[Floats, Floats]:
    """How far along an axis at an angle each point is, and how that changes with the angle."""
    cosine, sine = np.cos(pose[0]), np.sin(pose[0])
    return points @ np.array([cosine, sine]), points @ np.array([[-sine], [cosine]])


def _radial(points: Floats, pose: Floats) -> tuple[Floats, Floats]:
    """The same, for a centre and the logarithm of how much wider than tall the rings are."""
    squash = np.exp(pose[2])
    x, y = points[:, 0] - pose[0], (points[:, 1] - pose[1]) * squash
    along = np.hypot(x, y) + 1e-6
    return along, np.column_stack([-x, -y * squash, y * y]) / along[:, None]


def _pieces(along: Floats, knots: Floats) -> tuple[Ints, Floats]:
    place = np.interp(along, knots, np.arange(len(knots)))
    piece = np.minimum(place.astype(np.int64), len(knots) - 2)
    return piece, place - piece


def _solve(terms: Floats, values: Floats) -> Floats:
    normal = terms.T @ terms
    return np.asarray(np.linalg.solve(normal + np.diag(1e-6 + 1e-9 * normal.diagonal()), terms.T @ values))


def _profile(along: Floats, colours: Floats, knots: Floats) -> Floats:
    """The least-squares colour at each knot. One with no pixels near it follows its neighbours."""
    piece, share = _pieces(along, knots)
    hats, rows = np.zeros((len(along), len(knots))), np.arange(len(along))
    hats[rows, piece], hats[rows, piece + 1] = 1 - share, share
    steps = 0.05 * np.diff(np.eye(len(knots)), axis=0)
    return _solve(np.vstack([hats, steps]), np.vstack([colours, np.zeros((len(steps), 4))]))


def _fewer(knots: Floats, stops: Floats, slack: float) -> Floats:
    while len(knots) > 2:
        shares = ((knots[1:-1] - knots[:-2]) / (knots[2:] - knots[:-2]))[:, None]
        bends = np.abs(stops[:-2] + shares * (stops[2:] - stops[:-2]) - stops[1:-1]).max(axis=1)
        if bends.min() > 1.5 * slack:
            break
        knots, stops = np.delete(knots, bends.argmin() + 1), np.delete(stops, bends.argmin() + 1, axis=0)
    return knots
