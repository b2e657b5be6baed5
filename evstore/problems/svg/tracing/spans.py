"""Fit a line, an arc or a cubic curve to each of many stretches of points at once."""

import numpy as np

from evstore.problems.svg.tracing.arrays import Floats, Ints, Mask, Points
from evstore.problems.svg.tracing.sketches import ARC, CUBIC, along_arc, unit

SAMPLES = 18
END_PX = 0.15
"""Each end of a stretch counts as this much of its length, so that neighbouring segments nearly meet."""
MOST_BEND = 2.4
_BATCH = 1500
_SHARES = np.r_[0, (np.arange(SAMPLES) + 0.5) / SAMPLES, 1]
_BOUNDS = np.arange(SAMPLES + 1) / SAMPLES


class Spans:
    """A stretch runs from one of the `corners`, which index the points, to a later one."""

    def __init__(self, points: Points, weights: Floats, corners: Ints) -> None:
        steps = np.abs(np.diff(points)) + 1e-6
        self._points, self._weights, self._lengths = points, weights, np.r_[0, np.cumsum(steps)]
        self._masses = np.r_[0, np.cumsum(steps * (weights[1:] + weights[:-1]) / 2)]
        self._corners = self._lengths[corners]
        # Samples are closer where the corners are.
        self._marks = np.r_[0, np.cumsum(1 + np.sqrt(np.diff(self._corners)))]

    def errors(self, firsts: Ints, lasts: Ints, kind: int) -> tuple[Floats, Mask]:
        """For each: its error, and whether it is hooked."""
        batches = (slice(start, start + _BATCH) for start in range(0, len(firsts), _BATCH))
        fits = [self._fit(firsts[batch], lasts[batch], kind) for batch in batches]
        errors, table = (np.concatenate(parts) for parts in zip(*fits, strict=True))
        if kind != CUBIC:
            return errors, errors < 0
        ends = np.interp(self._corners[[firsts, lasts]], self._lengths, self._points)
        return errors, _hooked(ends[1] - ends[0] + table[:, 1] - table[:, 0], table[:, 2], table[:, 3])

    def fitted(self, firsts: Ints, lasts: Ints, kinds: Ints) -> Points:
        """For each: how far its first and its last node move, its two handles, and its bend."""
        table = np.zeros((len(kinds), 5), complex)
        for kind in np.unique(kinds).tolist():
            table[kinds == kind] = self._fit(firsts[kinds == kind], lasts[kinds == kind], kind)[1]
        return table

    def _fit(self, firsts: Ints, lasts: Ints, kind: int) -> tuple[Floats, Points]:
        low, high = self._marks[firsts, None], self._marks[lasts, None]
        at, bounds = (
            np.interp(low + (high - low) * u, self._marks, self._corners) for u in (_SHARES, _BOUNDS)
        )
        points, length = np.interp(at, self._lengths, self._points), at[:, -1:] - at[:, :1]
        masses = np.empty(at.shape)
        masses[:, 1:-1] = np.diff(np.interp(bounds, self._lengths, self._masses), axis=1)
        masses[:, [0, -1]] = END_PX * np.interp(at[:, [0, -1]], self._lengths, self._weights)
        t, away = (at - at[:, :1]) / length, points - points[:, :1]
        if kind == CUBIC:
            return _cubic(away, t, masses)
        middle = np.interp(at[:, :1] + length / 2, self._lengths, self._points) - points[:, :1]
        bend = np.angle(middle * (away[:, -1:] - middle).conj()).clip(-MOST_BEND, MOST_BEND)
        return _arc(away, t, masses, length, bend if kind == ARC else None)


def _least(terms: list[Floats], misses: Floats, masses: Floats, damping: float) -> tuple[Floats, Floats]:
    """The weighted least-squares multiples of the terms that make up the misses, and what is left."""
    basis = np.stack(terms, axis=1)
    weighted = basis * masses[:, None]
    normal = weighted @ basis.transpose(0, 2, 1)
    normal += np.eye(len(terms)) * (damping * masses.sum(axis=1) + 1e-12)[:, None, None]
    found = np.linalg.solve(normal, weighted @ misses[..., None])
    return np.asarray(found[..., 0], float), misses - (found.transpose(0, 2, 1) @ basis)[:, 0]


def _arc(
    away: Points, t: Floats, masses: Floats, length: Floats, bend: Floats | None
) -> tuple[Floats, Points]:
    """A line, without `bend`."""
    chord, table = away[:, -1:], np.zeros((len(t), 5), complex)
    if bend is None:
        heading, misses, terms = unit(chord), away - chord * t, [1 - t, t]
    else:
        heading, misses = unit(chord) * np.exp(1j * bend * (1 - 2 * t)), away - chord * along_arc(bend, t)
        terms = [1 - t, t, t * (1 - t)]
    misses = misses * heading.conj()
    found, left = _least(terms, misses.imag, masses, 1e-6)
    table[:, :2] = found[:, :2] * 1j * heading[:, [0, -1]]
    if bend is not None:
        table[:, 4] = (bend[:, 0] + found[:, 2] / length[:, 0]).clip(-MOST_BEND, MOST_BEND)
    # A thin stroke's two sides lie on one line, but no line goes out and back.
    detour = np.maximum(np.abs(misses.real) - 0.2 - 0.04 * length, 0)
    return (masses * (left**2 + detour**2)).sum(axis=1), table


def _cubic(away: Points, t: Floats, masses: Floats) -> tuple[Floats, Points]:
    """The handles by least squares, then three steps that count only the distance across the curve."""
    chord, s = away[:, -1:], 1 - t
    terms, even = [3 * s * s * t, 3 * s * t * t], masses + 0.1 * masses.mean(axis=1, keepdims=True)
    x, y = (_least(terms, part, even, 1e-5)[0] for part in ((away - chord * t).real, (away - chord * t).imag))
    first, second = chord / 3 + (x + 1j * y)[:, :1], 2 * chord / 3 + (x + 1j * y)[:, 1:]
    start, end = 0 * chord, chord
    for remaining in (3, 2, 1, 0):
        c, b = 3 * (first - start), 3 * (start - 2 * first + second)
        a = end - start - c - b
        for _ in range(2):
            misses, speed = away - start - t * (c + t * (b + t * a)), c + t * (2 * b + 3 * t * a)
            slide = (misses * speed.conj()).real / (speed.real**2 + speed.imag**2 + 1e-9)
            t, was = np.clip(t + slide.clip(-0.15, 0.15), 0, 1), t
        if not remaining:
            break
        normal, t = 1j * unit(speed), was
        s = 1 - t
        early, late = 3 * s * s * t, 3 * s * t * t
        terms = [s * s * s, t * t * t, *(w * n for w in (early, late) for n in (normal.real, normal.imag))]
        step = _least(terms, (misses * normal.conj()).real, masses, 2e-6)[0]
        start, end = start + step[:, :1] * normal[:, :1], end + step[:, 1:2] * normal[:, -1:]
        first, second = first + step[:, 2:3] + 1j * step[:, 3:4], second + step[:, 4:5] + 1j * step[:, 5:]
    errors = (masses * np.abs(misses - (t - was) * speed) ** 2).sum(axis=1)
    return errors, np.hstack([start, end - chord, first - start, second - end, 0 * chord])


def _hooked(chord: Points, out: Points, into: Points) -> Mask:
    """Whether a curve's handles double back, which makes a hook, a cusp or a loop."""
    middle = chord + into - out
    legs = np.abs([out, middle, into])
    turns = np.angle([middle * out.conj(), -into * middle.conj()])
    # A wave has a long middle leg. With a short one, the curve overshoots a corner and comes back.
    sharpest = np.where(turns[0] * turns[1] > 0, 2.0, np.where(legs.argmax(axis=0) == 1, 2.7, 1.7))
    return np.asarray((np.abs(turns) > sharpest).any(axis=0) & (legs[1] > 0.1 * legs.sum(axis=0)))
