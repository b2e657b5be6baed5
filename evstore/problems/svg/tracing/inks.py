"""Colours for lines and lettering that are too thin to have a field of their own."""

import numpy as np
from numpy.typing import NDArray

from evstore.problems.svg.compiling import compiled
from evstore.problems.svg.images import Pixels
from evstore.problems.svg.tracing.arrays import Floats, Ints, Labels
from evstore.problems.svg.tracing.fields import Painter
from evstore.problems.svg.tracing.paints import flat
from evstore.problems.svg.tracing.unmix import nearest_labelled, unmix

MAX_INKS = 24
FAINTEST = 0.6
"""The least share of a pixel that a line covers where it is strongest. A fainter one needs a paler ink."""
STRONGEST = 1.07
DISTINCT = 32.0
"""In a thin line, colours closer than this are taken for one."""
INK_WORTH = 500.0
"""The summed error that a new colour must save."""


def add_inks(colours: Pixels, painter: Painter, slack: float, ringing: float) -> None:
    """Label each pixel that the fields around it cannot mix, to within `slack`, with an ink."""
    fields = painter.fields
    between = np.flatnonzero(fields.labels < 0)
    strays = between[unmix(colours, fields.labels, fields.tones, between, ringing)[2] > slack]
    if not len(strays):
        return
    papers = fields.tones.reshape(-1, 4)[nearest_labelled(fields.labels).ravel()[strays]].astype(np.float64)
    peaks = _peaks(colours, fields.labels, strays, papers)
    areas = np.bincount(fields.labels[fields.labels >= 0], minlength=len(fields.paints))
    known = [fields.paints[label] for label in np.argsort(-areas, kind="stable")[:MAX_INKS]]
    inks = np.vstack([paint.stops[0] for paint in known])
    inks = _discover(inks, peaks, papers, slack, DISTINCT + 100 * ringing)
    misses = _misses(inks, peaks, papers, 0.03)
    rows = np.full(fields.labels.shape, -1, np.int32)
    rows.ravel()[strays] = np.arange(len(strays))
    choices = _agree(misses, rows)
    for choice in np.unique(choices):
        fields.labels.ravel()[strays[choices == choice]] = painter.label(flat(inks[choice]))
        fields.tones.reshape(-1, 4)[strays[choices == choice]] = inks[choice]


@compiled
def _peaks(colours: Pixels, labels: Labels, strays: Ints, papers: Floats) -> Floats:
    """For each stray pixel, the strongest colour nearby that it could be a tint of."""
    height, width = labels.shape
    peaks = np.empty((len(strays), 4))
    for row in range(len(strays)):
        y, x = strays[row] // width, strays[row] % width
        strongest, peak_y, peak_x = 0.0, y, x
        for v in range(max(y - 2, 0), min(y + 3, height)):
            for u in range(max(x - 2, 0), min(x + 3, width)):
                mine = theirs = both = 0.0
                for channel in range(4):
                    a, b = (
                        colours[y, x, channel] - papers[row, channel],
                        colours[v, u, channel] - papers[row, channel],
                    )
                    mine, theirs, both = mine + a * a, theirs + b * b, both + a * b
                if theirs > strongest and both > 0 and both * both > 0.98 * mine * theirs:
                    strongest, peak_y, peak_x = theirs, v, u
        for channel in range(4):
            peaks[row, channel] = colours[peak_y, peak_x, channel]
    return peaks


@compiled
def _misses(inks: Floats, peaks: Floats, papers: Floats, thinness_cost: float) -> NDArray[np.float32]:
    """Inks by pixels: how far each pixel is from any line of that ink on its paper."""
    misses = np.empty((len(inks), len(peaks)), np.float32)
    for ink in range(len(inks)):
        for row in range(len(peaks)):
            full = seen = both = 0.0
            for channel in range(4):
                a, b = inks[ink, channel] - papers[row, channel], peaks[row, channel] - papers[row, channel]
                full, seen, both = full + a * a, seen + b * b, both + a * b
            share = min(max(both / (full + 1e-9), FAINTEST), STRONGEST)
            miss = np.sqrt(max(seen - 2 * share * both + share * share * full, 0.0))
            misses[ink, row] = miss + thinness_cost * abs(1 - share) * np.sqrt(full)
    return misses


@compiled
def _agree(misses: NDArray[np.float32], rows: Labels) -> Ints:
    """The ink for each stray pixel that also suits those around it, so that a line keeps one colour."""
    height, width = rows.shape
    choices, costs = np.zeros(misses.shape[1], np.int64), np.empty(len(misses))
    for y in range(height):
        for x in range(width):
            if rows[y, x] < 0:
                continue
            costs[:] = 0.0
            for v in range(max(y - 4, 0), min(y + 5, height)):
                for u in range(max(x - 4, 0), min(x + 5, width)):
                    for ink in range(len(misses) if rows[v, u] >= 0 else 0):
                        costs[ink] += (
                            5 * misses[ink, rows[v, u]]
                            if v == y and u == x
                            else min(misses[ink, rows[v, u]], 30)
                        )
            for ink in range(len(misses)):
                if costs[ink] < costs[choices[rows[y, x]]]:
                    choices[rows[y, x]] = ink
    return choices


def _discover(inks: Floats, peaks: Floats, papers: Floats, slack: float, distinct: float) -> Floats:
    """Add, one at a time, the pixel colour that explains most of what the inks so far do not."""
    skip = -(-len(peaks) // 3000)
    peaks, papers = np.ascontiguousarray(peaks[::skip]), np.ascontiguousarray(papers[::skip])
    floor = slack / 3
    left = np.maximum(_misses(inks, peaks, papers, 0.0).min(axis=0), floor)
    offers, counts = np.unique(peaks[left > slack / 2], axis=0, return_counts=True)
    if not len(offers):
        return inks
    common = np.argsort(-counts, kind="stable")[:60]
    offers = np.vstack([offers[common], offers[:: -(-len(offers) // 120)]])
    misses = np.maximum(_misses(offers, peaks, papers, 0.0), floor)
    for _ in range(MAX_INKS):
        gains = np.maximum(left - misses, 0).sum(axis=1, dtype=np.float64) * skip
        gains[np.linalg.norm(offers[:, None] - inks, axis=2).min(axis=1) < distinct] = 0
        best = gains.argmax()
        if gains[best] < INK_WORTH * slack / 20:
            break
        inks, left = np.vstack([inks, offers[best]]), np.minimum(left, misses[best])
    return inks
