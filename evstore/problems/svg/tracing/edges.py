"""Points along all of a sketch's edges. Where one moves outwards, its figure's colour replaces another."""

from typing import NamedTuple

import numpy as np

from evstore.problems.svg.tracing.arrays import Floats, Ints, Points
from evstore.problems.svg.tracing.sketches import CUBIC, END, Linework, course, spread, unit

STEP_PX = 0.45
_FAN = 12
"""Points round a stroke's cap or corner."""


class Edges(NamedTuple):
    stations: Ints
    """Which point of `Stations` each one moves with."""
    places: Points
    normals: Points
    lengths: Floats
    """Of the piece of edge that each stands for."""
    widening: Floats
    """How far each moves when its stroke is one wider."""


class Stations(NamedTuple):
    """Points along the chains. Each segment has one of no length at its first node."""

    segments: Ints
    t: Floats
    places: Points
    headings: Points
    lengths: Floats


def stations_of(sketch: Linework) -> Stations:
    kinds, ends = sketch.kinds, sketch.ends()
    speed = np.mean([np.abs(course(kinds, ends, np.full(len(kinds), t))[1]) for t in (0.1, 0.5, 0.9)], axis=0)
    reach = np.minimum(speed + sketch.widths[sketch.figure_of] * (kinds > 0), 20_000)
    counts = np.where(kinds == END, 0, np.ceil(reach / STEP_PX).astype(int) + 1 + 6 * (kinds > CUBIC))
    segments, turns = spread(counts + 1)
    step = 1 / np.maximum(counts, 1)[segments]
    t = np.maximum(turns - 0.5, 1e-3) * step
    places, speeds = course(kinds[segments], ends[segments], t)
    return Stations(segments, t, places, unit(speeds), np.abs(speeds) * step * (turns > 0))


def edges_of(sketch: Linework, at: Stations) -> Edges:
    """The first is at each station, on the chain's left. Strokes have more, for their other side and ends."""
    halves = sketch.widths[sketch.figure_of[at.segments]] / 2
    stroked, every = np.flatnonzero(halves), np.arange(len(halves))
    normals = -1j * at.headings
    if not len(stroked):
        return Edges(every, at.places, normals, at.lengths, halves)
    turns = np.angle(at.headings[1:] * at.headings[:-1].conj()) * (np.diff(at.segments) == 0)
    longer = halves * (np.r_[turns, 0] + np.r_[0, turns]) / 2 * (at.lengths > 0)
    left = Edges(every, at.places + halves * normals, normals, at.lengths + longer, 0.5 * (halves > 0))
    right = Edges(every, at.places - halves * normals, -normals, at.lengths - longer, left.widening)
    parts = zip(left, (column[stroked] for column in right), _fans(sketch, at), strict=True)
    edges = Edges(*(np.concatenate(columns) for columns in parts))
    return edges._replace(lengths=np.maximum(edges.lengths, 0))


def _fans(sketch: Linework, at: Stations) -> Edges:
    """The edges of strokes' caps, and of the outer side of their corners."""
    figures, kinds = sketch.figures(), sketch.kinds
    before = np.argsort(sketch.nexts)
    arriving = unit(course(kinds, sketch.ends(), np.full(len(kinds), 1 - 1e-3))[1])[before]
    nodes = np.searchsorted(at.segments, np.arange(len(kinds)))
    leaving, first, last = at.headings[nodes], kinds[before] == END, kinds == END
    arriving = np.where(first, -leaving, arriving)
    turns = np.where(first | last, np.pi, np.angle(leaving * arriving.conj()))
    rows = np.flatnonzero((sketch.widths[sketch.figure_of] > 0) & (np.abs(turns) > 0.05)).repeat(_FAN)
    owners, turn, capped = sketch.figure_of[rows], turns[rows], (first | last)[rows]
    half, share = sketch.widths[owners] / 2, (np.arange(len(rows)) % _FAN + 0.5) / _FAN
    side = -1j * arriving[rows] * np.sign(turn)
    normals = side * np.exp(1j * turn * share)
    offsets, lengths = normals.copy(), half * np.abs(turn) / _FAN

    butt = capped & np.array([figure.cap == "butt" for figure in figures])[owners]
    normals[butt], offsets[butt] = arriving[rows][butt], (side * (1 - 2 * share))[butt]
    lengths[butt] = 2 * half[butt] / _FAN
    mitred = ~capped & np.array([figure.join == "miter" for figure in figures])[owners] & (abs(turn) < 2.6)
    late, reach = share > 0.5, np.tan(turn / 2)
    flank = side * np.exp(1j * turn * late)
    normals[mitred], offsets[mitred] = flank[mitred], (flank * (1 + 2j * reach * (share - late)))[mitred]
    lengths[mitred] = (2 * half * np.abs(reach) / _FAN)[mitred]
    widening = (offsets * normals.conj()).real / 2
    return Edges(nodes[rows], at.places[nodes[rows]] + half * offsets, normals, lengths, widening)
