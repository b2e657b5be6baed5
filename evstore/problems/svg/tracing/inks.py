"""Colours for lines and lettering that are too thin to have a field of their own."""

import numpy as np
from numpy.typing import NDArray

from evstore.problems.svg.compiling import compiled
from evstore.problems.svg.images import Pixels
from evstore.problems.svg.tracing.arrays import Floats, Ints, Labels
from evstore.problems.svg.tracing.fields import Painter
from evstore.problems.svg.tracing.paints import flat, is_blend
from evstore.problems.svg.tracing.unmix import nearest_labelled, unmix

MAX_INKS = 24
FAINTEST = 0.6
"""The least share of a pixel that a line covers where it is strongest. A fainter one needs a paler ink."""
STRONGEST = 1.07
THINNESS_COST = 0.03
DISTINCT = 32.0
"""In a thin line, colours closer than this are taken for one."""
BLEND_PRICE = 6
"""How many times more a colour must save if it lies between two known ones, as in a tapering tip."""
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
    inks = _discover(fields.main_colours(), peaks, papers, slack, DISTINCT + 100 * ringing)
    misses = _misses(inks, peaks, papers)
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
def _misses(inks: Floats, peaks: Floats, papers: Floats) -> NDArray[np.float32]:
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
            misses[ink, row] = miss + THINNESS_COST * abs(1 - share) * np.sqrt(full)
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
    left = np.maximum(_misses(inks, peaks, papers).min(axis=0), floor)
    rows = np.flatnonzero(left > slack / 2)
    if not len(rows):
        return inks
    _, firsts, counts = np.unique(peaks[rows], axis=0, return_index=True, return_counts=True)
    rows = rows[
        np.hstack([firsts[np.argsort(-counts, kind="stable")[:60]], firsts[:: -(-len(firsts) // 120)]])
    ]
    offers = peaks[rows]
    blends = is_blend(offers, inks)
    misses = np.maximum(_misses(offers, peaks, papers), floor)
    for _ in range(MAX_INKS):
        gains = np.maximum(left - misses, 0).sum(axis=1, dtype=np.float64) * skip
        gains[np.linalg.norm(offers[:, None] - inks, axis=2).min(axis=1) < distinct] = 0
        gains[blends] /= BLEND_PRICE
        best = gains.argmax()
        if gains[best] < INK_WORTH * slack / 20:
            break
        inks, left = np.vstack([inks, offers[best]]), np.minimum(left, misses[best])
    return inks
