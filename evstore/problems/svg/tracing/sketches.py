"""A tracing while it is being fitted: figures, each outlined by chains of segments.

Points are complex numbers, in pixels. A filled figure lies to the right of its outline.
"""

from dataclasses import dataclass, replace

import numpy as np

from evstore.problems.svg.tracing.arrays import Floats, Ints, Points
from evstore.problems.svg.tracing.paints import Paint

LINE, ARC, CUBIC, CIRCLE, ELLIPSE, END = range(6)
"""The kinds of segment. A circle or an ellipse is a chain by itself, and END is an open chain's last node."""

X, Y, OUT_X, OUT_Y, IN_X, IN_Y, BEND, NEXT_X, NEXT_Y = range(9)
"""A segment's values: its first node, each handle as seen from its own node, and half of an arc's turn.

A circle or an ellipse has its centre at X and Y and its radii in OUT. Its BEND is 1, or -1 round a hole.
The last two columns are the next segment's first two.
"""
VALUES = 7


@dataclass(frozen=True)
class Contour:
    kinds: Ints
    values: Floats

    @property
    def closed(self) -> bool:
        return bool(self.kinds[-1] != END)

    @classmethod
    def oval(cls, shape: Floats, way: float = 1.0) -> "Contour":
        """From a centre and two radii."""
        return cls(np.array([CIRCLE if shape[2] == shape[3] else ELLIPSE]), np.array([[*shape, 0, 0, way]]))

    def ends(self) -> Floats:
        """Its values with the next node's."""
        return np.hstack([self.values, np.roll(self.values[:, :2], -1, axis=0)])


@dataclass(frozen=True)
class Figure:
    chains: list[Contour]
    paint: Paint
    width: float = 0.0
    """Of a stroke along its chains, or 0 if they are filled."""
    cap: str = "round"
    join: str = "round"
    filling: Paint | None = None
    """Inside a stroke. It is given one only after the fitting."""

    @property
    def segments(self) -> int:
        return sum(len(chain.kinds) for chain in self.chains)


class Linework:
    """Figures from the bottom up, with all their segments in one table."""

    def __init__(self, figures: list[Figure]) -> None:
        self._figures = figures
        chains = [chain for figure in figures for chain in figure.chains]
        counts = np.array([len(chain.kinds) for chain in chains])
        self.kinds = np.concatenate([chain.kinds for chain in chains])
        self.starts = np.cumsum(counts) - counts
        self.chain_of = np.repeat(np.arange(len(chains)), counts)
        self.figure_of = np.repeat(np.arange(len(figures)), [len(f.chains) for f in figures])[self.chain_of]
        self.nexts = np.arange(len(self.kinds)) + 1
        self.nexts[self.starts + counts - 1] = self.starts
        widths = [figure.width for figure in figures]
        self.numbers = np.concatenate([*(chain.values.ravel() for chain in chains), widths])
        """All that fitting changes: the values, then the widths."""
        self.values = self.numbers[: -len(figures)].reshape(-1, VALUES)
        self.widths = self.numbers[-len(figures) :]
        rows = np.arange(len(self.kinds))[:, None] * VALUES
        self.places = np.hstack([rows + np.arange(VALUES), rows[self.nexts] + np.arange(2)])
        """Where in `numbers` each segment's nine are."""

    def ends(self) -> Floats:
        return np.asarray(self.numbers[self.places])

    def figures(self, chains: list[Contour] | None = None) -> list[Figure]:
        """As they now are, or with other chains in place of their own."""
        parts = zip(*(np.split(table, self.starts[1:]) for table in (self.kinds, self.values)), strict=True)
        supply = iter(chains or [Contour(*part) for part in parts])
        return [
            replace(figure, chains=[next(supply) for _ in figure.chains], width=width)
            for figure, width in zip(self._figures, self.widths.tolist(), strict=True)
        ]


def point(values: Floats, column: int = X) -> Points:
    return values[..., column] + 1j * values[..., column + 1]


def flat_points(points: Points) -> Floats:
    return np.column_stack([points.real, points.imag])


def enclosed(points: Points) -> float:
    """The area of a polygon. It is negative round a hole."""
    return float((points.conj() * np.roll(points, -1)).imag.sum() / 2)


def along_arc(bend: Floats, t: Floats) -> Points:
    """The point at `t` on an arc from 0 to 1."""
    return np.asarray(np.exp(1j * bend * (1 - t)) * t * np.sinc(bend * t / np.pi) / np.sinc(bend / np.pi))


def levers(kinds: Ints, ends: Floats, t: Floats) -> Points:
    """How the point at `t` on each segment moves with each of its nine values."""
    found, s = np.zeros((len(t), 9), complex), 1 - t
    cubic, arc, oval = kinds == CUBIC, kinds == ARC, (kinds == CIRCLE) | (kinds == ELLIPSE)
    early, late = 3 * s * s * t * cubic, 3 * s * t * t * cubic
    share = np.where(cubic, late + t * t * t, t * (kinds <= ARC)).astype(complex)
    share[arc] = along_arc(ends[arc, BEND], t[arc])
    for column, lever in ((X, 1 - share), (OUT_X, early), (IN_X, late), (NEXT_X, share)):
        found[:, column], found[:, column + 1] = lever, 1j * lever
    chord = point(ends[arc], NEXT_X) - point(ends[arc])
    found[arc, BEND] = chord * (along_arc(ends[arc, BEND] + 1e-5, t[arc]) - share[arc]) * 1e5
    turn, round_ = np.exp(2j * np.pi * t[oval] * ends[oval, BEND]), kinds[oval] == CIRCLE
    found[oval, OUT_X], found[oval, OUT_Y] = np.where(round_, turn, turn.real), 1j * turn.imag * ~round_
    return found


def course(kinds: Ints, ends: Floats, t: Floats) -> tuple[Points, Points]:
    """The point at `t` on each segment, and its velocity."""
    start, chord = point(ends), point(ends, NEXT_X) - point(ends)
    s, out, into = 1 - t, point(ends, OUT_X), point(ends, IN_X)
    cubic, arc, oval = kinds == CUBIC, kinds == ARC, (kinds == CIRCLE) | (kinds == ELLIPSE)
    places = np.where(cubic, 3 * s * t * (s * out + t * (chord + into)) + t * t * t * chord, t * chord)
    speeds = np.where(cubic, 3 * (s * s * out + 2 * s * t * (chord + into - out) - t * t * into), chord)
    bend = ends[arc, BEND]
    places[arc] = chord[arc] * along_arc(bend, t[arc])
    speeds[arc] *= np.exp(1j * bend * (1 - 2 * t[arc])) / np.sinc(bend / np.pi)
    rate, rx = 2 * np.pi * ends[oval, BEND], ends[oval, OUT_X]
    turn, ry = np.exp(1j * rate * t[oval]), np.where(kinds[oval] == CIRCLE, rx, ends[oval, OUT_Y])
    places[oval] = rx * turn.real + 1j * ry * turn.imag
    speeds[oval] = rate * (1j * ry * turn.real - rx * turn.imag)
    return start + places * (kinds != END), speeds


def unit(vectors: Points) -> Points:
    return np.asarray(vectors / (np.abs(vectors) + 1e-12))


def spread(counts: Ints) -> tuple[Ints, Ints]:
    """Each index as many times as its count, and which of those times each one is."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
