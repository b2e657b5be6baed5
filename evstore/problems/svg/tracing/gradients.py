"""Fit a paint to a sample of pixels: one colour or, where it pays for its markup, a gradient."""

import numpy as np

from evstore.problems.svg.compiling import compiled
from evstore.problems.svg.tracing.arrays import Floats
from evstore.problems.svg.tracing.paints import Paint, between, flat

KNOTS = 13
NEARLY_ROUND = 0.04
STIFFNESS = 0.0025
"""How hard neighbouring knots pull on each other's colour, where a pixel pulls with 1."""
RIM_PX = 1.5
"""How far a region reaches beyond the pixels that are wholly its own."""


def best_paint(
    points: Floats, colours: Floats, area: float, noise: float, worth: float
) -> tuple[Paint, float]:
    """The paint for a sample of a region, and its error.

    `noise` is an error that no paint removes. A gradient must save `worth`, summed over pixels and channels.
    """
    best = flat(np.median(colours, axis=0).round())
    error = float(best.misses(points, colours).mean())
    to_beat = min(0.7 * error, error - noise - worth / area)
    for radial in (False, True):
        if to_beat <= 0 or len(points) < 2 * KNOTS:
            break
        gradient = _gradient(points, colours, radial, slack=max(0.8, 0.1 * worth / area))
        if gradient is not None and (missed := float(gradient.misses(points, colours).mean())) < to_beat:
            best, error, to_beat = gradient, missed, 0.8 * missed - 0.3
    return best, error


def prevailing_paint(points: Floats, colours: Floats) -> Paint:
    """The paint that suits much of a sample, whatever the rest is like."""
    best = flat(np.median(colours, axis=0).round())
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
    terms = np.column_stack([away, np.ones(len(away)), np.square(away).sum(axis=1)][: 2 + radial])
    fitted = _solve(terms.T @ terms, terms.T @ colours)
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
            # The colours are fitted afresh each time, so a move that only stretches them does nothing.
            line = np.column_stack([np.ones(len(along)), along - along.mean()])
            levers = levers - line @ _solve(line.T @ line, line.T @ levers)
            steepness, pulls = _slopes(along, colours, knots, _profile(along, colours, knots))
            pose = pose + _solve((levers.T * steepness) @ levers, levers.T @ pulls)
            pose[2:] = np.clip(pose[2:], -1.5, 1.5)
    knots = np.linspace(low, high, 2 * KNOTS - 1) if len(points) > 30 * KNOTS else knots
    knots = _fewer(knots, _profile(along, colours, knots), slack)
    wider = np.r_[max(low - RIM_PX, 0) if radial else low - RIM_PX, knots[1:-1], high + RIM_PX]
    # An end goes on to the rim unless its colour would leave the range, which would tilt the whole ramp.
    knots = np.where(np.abs(_profile(along, colours, wider) - 127.5).max(axis=1) < 128.2, wider, knots)
    low, high = knots[0], knots[-1]
    stops = np.rint(np.clip(_profile(along, colours, knots), 0, 255))
    stops[:, :3] = np.minimum(stops[:, :3], stops[:, 3:])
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


def _solve(normal: Floats, sums: Floats) -> Floats:
    """The normal equations of a least-squares fit, damped so that they always have an answer."""
    return np.asarray(np.linalg.solve(normal + np.diag(1e-6 + 1e-9 * normal.diagonal()), sums))


def _profile(along: Floats, colours: Floats, knots: Floats) -> Floats:
    """The least-squares colour at each knot. One with no pixels near it follows its neighbours."""
    return _solve(*_profile_equations(along, colours, knots))


@compiled
def _profile_equations(along: Floats, colours: Floats, knots: Floats) -> tuple[Floats, Floats]:
    normal, sums = np.zeros((len(knots), len(knots))), np.zeros((len(knots), 4))
    for row in range(len(along)):
        low, high, share = between(along[row], knots)
        for knot, weight in ((low, 1 - share), (high, share)):
            normal[knot, low] += weight * (1 - share)
            normal[knot, high] += weight * share
            for channel in range(4):
                sums[knot, channel] += weight * colours[row, channel]
    for low in range(len(knots) - 1):
        for knot, other in ((low, low + 1), (low + 1, low)):
            normal[knot, knot] += STIFFNESS
            normal[knot, other] -= STIFFNESS
    return normal, sums


@compiled
def _slopes(along: Floats, colours: Floats, knots: Floats, stops: Floats) -> tuple[Floats, Floats]:
    """For each pixel: the profile's squared slope there, and that slope times what the profile misses."""
    steepness, pulls = np.zeros(len(along)), np.zeros(len(along))
    for row in range(len(along)):
        low, high, share = between(along[row], knots)
        for channel in range(4):
            rise = stops[high, channel] - stops[low, channel]
            slope = rise / (knots[high] - knots[low])
            steepness[row] += slope * slope
            pulls[row] += slope * (colours[row, channel] - stops[low, channel] - rise * share)
    return steepness, pulls


def _fewer(knots: Floats, stops: Floats, slack: float) -> Floats:
    while len(knots) > 2:
        shares = ((knots[1:-1] - knots[:-2]) / (knots[2:] - knots[:-2]))[:, None]
        bends = np.abs(stops[:-2] + shares * (stops[2:] - stops[:-2]) - stops[1:-1]).max(axis=1)
        if bends.min() > 1.5 * slack:
            break
        knots, stops = np.delete(knots, bends.argmin() + 1), np.delete(stops, bends.argmin() + 1, axis=0)
    return knots
