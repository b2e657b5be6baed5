"""Join pieces of a stroke's centre line across its corners and crossings, and carry their ends home."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from evstore.problems.svg.tracing.arrays import Floats, Mask, Points
from evstore.problems.svg.tracing.sketches import flat_points, unit

STEP_PX = 0.4
REACH = 3.5
"""In widths, the longest stretch of a line that others can hide."""


@dataclass(frozen=True)
class Banks:
    """A stroke's outline."""

    tree: KDTree
    width: float
    slack: float

    def room(self, centres: Points) -> Floats:
        return np.asarray(self.tree.query(flat_points(centres))[0])

    def fit(self, centres: Points) -> Mask:
        """Where the pen would stay inside."""
        return self.room(centres) > max(self.width / 2 - self.slack, self.width / 4)


def link(pieces: list[Points], banks: Banks) -> list[tuple[Points, bool]]:
    """Each whole line, and whether it is closed. End `2 * n` starts piece `n`, and the next one ends it."""
    if not pieces:
        return []
    inwards = [piece[::way] for piece in pieces for way in (1, -1)]
    tips = np.array([piece[0] for piece in inwards])
    ways = unit(np.array([piece[0] - piece[_back(piece, banks.width)] for piece in inwards]))
    offers = []
    for one, other in sorted(KDTree(flat_points(tips)).query_pairs(REACH * banks.width + 1)):
        looped = one // 2 == other // 2 and np.abs(np.diff(inwards[one])).sum() < 1.5 * banks.width
        if not looped and (bridge := _bridge(tips[[one, other]], ways[[one, other]], banks)):
            offers.append((bridge[0], one, other, bridge[1]))
    links: dict[int, tuple[int, Points]] = {}
    for _, one, other, points in sorted(offers, key=lambda offer: offer[:3]):
        if one not in links and other not in links:
            links[one], links[other] = (other, points), (one, points[::-1])

    lines, done = [], set()
    for start in sorted(range(len(tips)), key=lambda end: end in links):
        parts, end = [], start
        while end // 2 not in done:
            done.add(end // 2)
            parts.append(inwards[end])
            last = end ^ 1
            end, points = links.get(last, (end, tips[:0]))
            parts.append(points)
        if parts:
            lines.append((np.concatenate(parts), start, last))
    everything = np.concatenate([line for line, _, _ in lines])
    found = []
    for line, start, last in lines:
        if start not in links:
            before, after = (_onwards(tips[end], ways[end], everything, banks) for end in (start, last))
            line = np.concatenate([before[::-1], line, after])
        found.append((line, start in links))
    return found


def _back(piece: Points, width: float) -> int:
    """The index of a point far enough from the first to give the piece's direction."""
    far = np.abs(piece - piece[0]) > 0.8 + 0.2 * width
    return int(far.argmax()) if far.any() else -1


def _between(start: complex, end: complex) -> Points:
    count = int(abs(end - start) / STEP_PX)
    return np.asarray(start + (end - start) * np.arange(1, count + 1) / (count + 1))


def _bridge(tips: Points, ways: Points, banks: Banks) -> tuple[float, Points] | None:
    """What it costs to join two ends, and the points between them. They meet in line, or at a corner."""
    gap, turn = tips[1] - tips[0], abs(np.angle(-ways[1] / ways[0]))
    length, slack = abs(gap), banks.slack + 0.15 * banks.width
    aside = abs((gap * unit(ways[0] - ways[1]).conj()).imag)
    ahead = (gap * ways.conj() * [1, -1]).real
    if length < 1.5 * slack or (turn < 0.7 and aside < slack + 0.1 * length and ahead.min() > -slack):
        points = _between(*tips)
    else:
        reaches = (gap * ways[::-1].conj()).imag / ((ways[0] * ways[1].conj()).imag + 1e-9)
        if turn < 0.3 or reaches.min() < -slack or reaches.max() > REACH * banks.width / 2:
            return None
        corner = tips[0] + reaches[0] * ways[0]
        points = np.concatenate([_between(tips[0], corner), [corner], _between(corner, tips[1])])
        length = np.abs(reaches).sum()
    if turn > 2.9 or (len(points) and not banks.fit(points).all()):
        return None
    return length + 0.6 * banks.width * turn, points


def _onwards(tip: complex, way: complex, lines: Points, banks: Banks) -> Points:
    """The points by which a free end goes on: to the line that it runs into, or as far as the pen fits."""
    points = np.asarray(tip + way * np.arange(1, (REACH * banks.width + 1) / STEP_PX) * STEP_PX, complex)
    room = banks.room(points)
    fitting = int(np.append(banks.fit(points), False).argmin())
    seen = (lines - tip) * np.conj(way)
    met = seen.real[(np.abs(seen.imag) < STEP_PX) & (seen.real > banks.slack)]
    if len(met) and met.min() < (fitting + 1) * STEP_PX + banks.slack:
        return np.asarray(points[: round(met.min() / STEP_PX)])
    return np.asarray(points[: int(np.append(room > banks.width / 2 - 0.15, False).argmin())])
