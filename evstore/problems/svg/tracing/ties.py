"""Make exact what is nearly so: smooth joins, level lines, equal radii and widths, whole numbers.

A tie holds one feature of a segment at a value, or at that of another feature. The normal equations of the
fit say how much error each would add, given those already made, and it is made if that is little enough.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import splu

from evstore.problems.svg.tracing import sketches as at
from evstore.problems.svg.tracing.arrays import Floats, Ints
from evstore.problems.svg.tracing.fitting import Matrix, Overlay, Rows
from evstore.problems.svg.tracing.sketches import Linework, course, point

X, Y, LEAVING, ARRIVING, RADIUS, OUT_LENGTH, IN_LENGTH, WIDTH = range(8)
FEATURES = 8
STIFFNESS = 1000.0
_BATCH = 300


class Tie(NamedTuple):
    feature: int
    segment: int
    allowance: float
    """The error that it may add, as a share of a segment's price."""
    value: float = 0.0
    other_feature: int = 0
    other: int = -1
    """The segment whose feature is added to `value`, if any."""


def rows(sketch: Linework, ties: list[Tie]) -> Rows:
    feature, segment, _, value, other_feature, other = np.array(ties, float).reshape(-1, 6).T
    table, slopes, columns = _features(sketch)
    one, two = (segment.astype(int), feature.astype(int)), (other.astype(int), other_feature.astype(int))
    misses = value + table[two] * (other >= 0) - table[one]
    misses = np.where((feature == LEAVING) | (feature == ARRIVING), _wrapped(misses), misses)
    entries = np.hstack([slopes[one], -slopes[two] * (other >= 0)[:, None]]).ravel()
    places = np.arange(len(ties)).repeat(20), np.hstack([columns[one[0]], columns[two[0]]]).ravel()
    return Matrix((STIFFNESS * entries, places), (len(ties), len(sketch.numbers))), STIFFNESS * misses


def chosen(overlay: Overlay, made: list[Tie], offers: list[Tie]) -> list[Tie]:
    """Those of the offers that the pixels allow, cheapest first."""
    sketch, (normal, _), fixed = overlay.sketch, overlay.equations, rows(overlay.sketch, made)[0]
    solver, found = splu((normal + fixed.T @ fixed).tocsc()), []
    slopes, all_misses = rows(sketch, offers)
    for first in range(0, len(offers), _BATCH):
        batch, part = offers[first : first + _BATCH], slopes[first : first + _BATCH]
        spreads, misses = part @ solver.solve(part.T.toarray()), all_misses[first : first + _BATCH]
        allowances = np.array([tie.allowance for tie in batch]) * overlay.aim.price
        while len(costs := misses**2 / (spreads.diagonal() + 1) / allowances) and costs.min() < 1:
            best = int(costs.argmin())
            found.append(batch[best])
            share = spreads[best] / (spreads[best, best] + 1)
            misses, spreads = misses - share * misses[best], spreads - np.outer(share, spreads[best])
            misses[best] = 1e12
    return found


def directions(sketch: Linework, size: tuple[int, int]) -> Iterator[Tie]:
    """Smooth joins, level and upright lines and tangents, and nodes on the picture's border."""
    table, kinds, nexts = _features(sketch)[0].tolist(), sketch.kinds.tolist(), sketch.nexts.tolist()
    for segment in np.flatnonzero(sketch.kinds <= at.CUBIC).tolist():
        own, after, straight = table[segment], nexts[segment], kinds[segment] == at.LINE
        curved = kinds[after] <= at.CUBIC and not (straight and kinds[after] == at.LINE)
        if curved and abs(_wrapped(own[ARRIVING] - table[after][LEAVING])) < 0.6:
            yield Tie(ARRIVING, segment, 0.6, 0, LEAVING, after)
        for feature in (LEAVING,) if straight else (LEAVING, ARRIVING):
            step = np.pi / 4 if straight else np.pi / 2
            eighths = round(own[feature] / step)
            if abs(own[feature] - eighths * step) < (0.2 if straight else 0.06):
                allowance = 0.02 if not straight else 0.1 if eighths % 2 else 0.7
                yield Tie(feature, segment, allowance, eighths * step)
        for axis in (X, Y) if not sketch.widths[sketch.figure_of[segment]] else ():
            border = size[axis] * (own[axis] > size[axis] / 2)
            if abs(own[axis] - border) < 0.3:
                yield Tie(axis, segment, 0.5, border)


def equalities(sketch: Linework, noise_px: float) -> Iterator[Tie]:
    """Mirrored handles; then radii, widths and places that are equal, or whole numbers."""
    table, kinds, nexts = _features(sketch)[0], sketch.kinds, sketch.nexts
    smooth = np.abs(_wrapped(table[:, ARRIVING] - table[nexts, LEAVING])) < 1e-3
    alike = np.abs(np.log(table[:, IN_LENGTH] / table[nexts, OUT_LENGTH])) < 0.35
    for segment in np.flatnonzero((kinds == at.CUBIC) & (kinds[nexts] == at.CUBIC) & smooth & alike).tolist():
        yield Tie(IN_LENGTH, segment, 0.2, 0, OUT_LENGTH, int(nexts[segment]))
    oval, near = (kinds == at.CIRCLE) | (kinds == at.ELLIPSE), 0.01 + 2.5 * noise_px
    corner = (kinds == at.ARC) & (np.abs(sketch.values[:, at.BEND]) > 0.6)
    stroke = (table[:, WIDTH] > 0) & (np.diff(sketch.figure_of, prepend=-1) > 0)
    for feature, members, reach in (
        (RADIUS, corner | (kinds == at.CIRCLE), 0.1 + 6 * near),
        (WIDTH, stroke, 3 * near),
        (X, oval | ((kinds == at.LINE) & (np.abs(np.cos(table[:, LEAVING])) < 1e-3)), near),
        (Y, oval | ((kinds == at.LINE) & (np.abs(np.sin(table[:, LEAVING])) < 1e-3)), near),
    ):
        order = np.flatnonzero(members)[np.argsort(table[members, feature], kind="stable")].tolist()
        values = table[order, feature].tolist()
        for place, (segment, value) in enumerate(zip(order, values, strict=True)):
            if place and value - values[place - 1] < reach:
                yield Tie(feature, segment, 3 if feature == WIDTH else 0.3, 0, feature, order[place - 1])
            if abs(value - round(2 * value) / 2) < min(reach / 2, 0.2) and value > 0.3:
                yield Tie(feature, segment, 0.1, round(2 * value) / 2)


def _wrapped(angles: Floats | float) -> Floats:
    return np.asarray((angles + np.pi) % (2 * np.pi) - np.pi)


def _features(sketch: Linework) -> tuple[Floats, Floats, Ints]:
    """By segment and feature, its value and its slopes. By segment, the ten numbers that those are along."""
    columns = np.column_stack([sketch.places, sketch.values.size + sketch.figure_of])
    numbers = sketch.numbers[columns]
    table = _measured(sketch.kinds, numbers)
    steps = [_wrapped(_measured(sketch.kinds, numbers + nudge) - table) for nudge in np.eye(10) * 1e-6]
    return table, np.stack(steps, axis=2) * 1e6, columns


def _measured(kinds: Ints, numbers: Floats) -> Floats:
    leaving, arriving = (np.angle(course(kinds, numbers, np.full(len(kinds), t))[1]) for t in (0, 1))
    chord = np.abs(point(numbers, at.NEXT_X) - point(numbers))
    bent = chord / (2 * np.abs(np.sin(numbers[:, at.BEND])) + 1e-3 * (kinds != at.ARC) + 1e-9)
    radius = np.where(kinds == at.ARC, bent, numbers[:, at.OUT_X])
    handles = (np.abs(point(numbers, column)) + 1e-9 for column in (at.OUT_X, at.IN_X))
    return np.column_stack([numbers[:, :2], leaving, arriving, radius, *handles, numbers[:, 9]])
