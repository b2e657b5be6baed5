"""Colours for lines and lettering that are too thin to have a field of their own.

A line lies on a paper. An outline has two, one on either side, and each of its pixels may mix all three.
"""

import numpy as np
from numpy.typing import NDArray

from evstore.problems.svg.compiling import compiled
from evstore.problems.svg.images import Pixels
from evstore.problems.svg.tracing.arrays import Floats, Ints, Labels
from evstore.problems.svg.tracing.fields import Painter
from evstore.problems.svg.tracing.paints import flat, is_blend
from evstore.problems.svg.tracing.unmix import Noise, mute, nearest_labelled, paints_near, unmix

MAX_INKS = 24
FAINTEST = 0.6
"""The least share of a pixel that a line covers where it is strongest. A fainter one needs a paler ink."""
FAINTEST_OUTLINE = 0.25
"""The mix of its two papers says where in a pixel an outline runs, so it holds together when thinner."""
PAPER_REACH_PX = 3.7
STRONGEST = 1.07
THINNESS_COST = 0.05
DISTINCT = 32.0
"""In a thin line, colours closer than this are taken for one."""
BLEND_PRICE = 6
"""How many times more a colour must save if it lies between two known ones, as in a tapering tip."""
INK_WORTH = 500.0
"""The summed error that a new colour must save."""

PAPER, OTHER_PAPER, PEAK = range(3)
"""The colours that `_lines` gives for a pixel."""


def add_inks(colours: Pixels, painter: Painter, noise: Noise) -> None:
    """Label each pixel that the fields around it cannot mix with an ink."""
    fields = painter.fields
    between = np.flatnonzero(fields.labels < 0)
    strays = between[unmix(colours, fields.labels, fields.tones, between, noise)[2] > noise.slack]
    if not len(strays):
        return
    rows = np.full(fields.labels.shape, -1, np.int32)
    rows.ravel()[strays] = np.arange(len(strays))
    lines = _lines(colours, fields.labels, fields.tones, strays, rows)
    inks = _discover(fields.main_colours(), lines, noise)
    choices = _agree(_misses(inks, lines, noise), strays, rows)
    for choice in np.unique(choices):
        painter.fill(strays[choices == choice], flat(inks[choice]), exactly=True)


@compiled
def _lines(colours: Pixels, labels: Labels, tones: Pixels, strays: Ints, rows: Labels) -> Floats:
    """For each stray pixel: its papers, and the strongest stray nearby that could be of the same line."""
    height, width = labels.shape
    nearest, lines = nearest_labelled(labels), np.empty((len(strays), 3, 4))
    sources, distances = np.empty((2, 2), np.int64), np.empty(2)
    mine, theirs = np.empty(4), np.empty(4)
    for row in range(len(strays)):
        y, x, line = strays[row] // width, strays[row] % width, lines[row]
        count = paints_near(labels, nearest, y, x, sources, distances)
        other = 1 if count > 1 and distances[1] < PAPER_REACH_PX else 0
        for channel in range(4):
            line[PAPER, channel] = tones[sources[0, 0], sources[0, 1], channel]
            line[OTHER_PAPER, channel] = tones[sources[other, 0], sources[other, 1], channel]
        own, strongest = _stain(colours, y, x, line, mine), -1.0
        for v in range(max(y - 2, 0), min(y + 3, height)):
            for u in range(max(x - 2, 0), min(x + 3, width)):
                strength = _stain(colours, v, u, line, theirs) if rows[v, u] >= 0 else -1.0
                if strength > strongest:
                    both = 0.0
                    for channel in range(4):
                        both += mine[channel] * theirs[channel]
                    if both >= 0.99 * own * strength:
                        strongest = strength
                        for channel in range(4):
                            line[PEAK, channel] = colours[v, u, channel]
    return lines


@compiled
def _stain(colours: Pixels, y: int, x: int, line: Floats, stain: Floats) -> float:
    """Fill in how a pixel differs from the nearest mix of a line's papers, and return by how much."""
    along = span = squared = 0.0
    for channel in range(4):
        step = line[OTHER_PAPER, channel] - line[PAPER, channel]
        stain[channel] = colours[y, x, channel] - line[PAPER, channel]
        along, span = along + stain[channel] * step, span + step * step
    share = min(max(along / (span + 1e-9), 0.0), 1.0)
    for channel in range(4):
        stain[channel] -= share * (line[OTHER_PAPER, channel] - line[PAPER, channel])
        squared += stain[channel] ** 2
    return float(np.sqrt(squared))


def _misses(inks: Floats, lines: Floats, noise: Noise) -> NDArray[np.float32]:
    """Inks by pixels: how far each pixel's peak is from any line of that ink on its papers."""
    inks, lines = inks.copy(), lines.copy()
    mute(inks, noise.hue_weight)
    mute(lines.reshape(-1, 4), noise.hue_weight)
    return _distances(inks, lines)


@compiled
def _distances(inks: Floats, lines: Floats) -> NDArray[np.float32]:
    misses = np.empty((len(inks), len(lines)), np.float32)
    for row in range(len(lines)):
        for ink in range(len(inks)):
            # Dot products of the ink, the other paper and the peak, each seen from the first paper.
            ii = io = ip = oo = op = pp = 0.0
            for channel in range(4):
                paper = lines[row, PAPER, channel]
                i, o = inks[ink, channel] - paper, lines[row, OTHER_PAPER, channel] - paper
                p = lines[row, PEAK, channel] - paper
                ii, io, ip, oo, op, pp = (
                    ii + i * i,
                    io + i * o,
                    ip + i * p,
                    oo + o * o,
                    op + o * p,
                    pp + p * p,
                )
            faintest = FAINTEST_OUTLINE if oo > DISTINCT**2 else FAINTEST
            share = min(max((ip * oo - op * io) / (ii * oo - io * io + 1e-3), faintest), STRONGEST)
            other = min(max((op - share * io) / (oo + 1e-9), 0.0), max(1 - share, 0.0))
            if other > 0 and other == 1 - share:
                share = min(max((ip - io - op + oo) / (ii - 2 * io + oo + 1e-9), faintest), STRONGEST)
                other = 1 - share
            else:
                share = min(max((ip - other * io) / (ii + 1e-9), faintest), STRONGEST)
            miss = pp + share * (share * ii - 2 * ip) + other * (other * oo - 2 * op + 2 * share * io)
            thinness = abs(1 - share) * np.sqrt(ii)
            misses[ink, row] = np.sqrt(max(miss, 0.0)) + THINNESS_COST * faintest * thinness
    return misses


@compiled
def _agree(misses: NDArray[np.float32], strays: Ints, rows: Labels) -> Ints:
    """The ink for each stray pixel that also suits those around it, so that a line keeps one colour."""
    height, width = rows.shape
    choices, costs = np.zeros(len(strays), np.int64), np.empty(len(misses))
    for row in range(len(strays)):
        y, x = strays[row] // width, strays[row] % width
        for ink in range(len(misses)):
            costs[ink] = 4 * misses[ink, row]
        for v in range(max(y - 4, 0), min(y + 5, height)):
            for u in range(max(x - 4, 0), min(x + 5, width)):
                for ink in range(len(misses) if rows[v, u] >= 0 else 0):
                    costs[ink] += min(misses[ink, rows[v, u]], 30)
        for ink in range(len(misses)):
            if costs[ink] < costs[choices[row]]:
                choices[row] = ink
    return choices


def _discover(inks: Floats, lines: Floats, noise: Noise) -> Floats:
    """Add, one at a time, the colour that explains most of what the inks so far do not."""
    skip = -(-len(lines) // 1500)
    lines, floor = lines[::skip], noise.slack / 3
    left = np.maximum(_misses(inks, lines, noise).min(axis=0), floor)
    if left.max() <= noise.slack / 2:
        return inks
    offers, trust = _offers(lines[left > noise.slack / 2])
    misses = np.maximum(_misses(offers, lines, noise), floor)
    known, base, chosen, worth = inks, left, list[int](), INK_WORTH * noise.slack / 20
    for _ in range(MAX_INKS):
        gains = np.maximum(left - misses, 0).sum(axis=1, dtype=np.float64) * skip * trust
        gains[np.linalg.norm(offers[:, None] - inks, axis=2).min(axis=1) < DISTINCT + 100 * noise.ringing] = 0
        worthy = gains >= worth
        gains[worthy] /= np.where(is_blend(offers[worthy], inks), BLEND_PRICE, 1)
        best = int(gains.argmax())
        if gains[best] < worth:
            break
        chosen.append(best)
        inks, left = np.vstack([inks, offers[best]]), np.minimum(left, misses[best])
    # An early choice may be a compromise, or a tint, that the later ones have made needless.
    for offer in list(chosen):
        others = [other for other in chosen if other != offer]
        without = np.vstack([base, misses[others]]).min(axis=0)
        price = BLEND_PRICE if is_blend(offers[[offer]], np.vstack([known, offers[others]]))[0] else 1
        if np.maximum(without - misses[offer], 0).sum() * skip < worth * price:
            chosen = others
    return np.vstack([known, offers[chosen]])


def _offers(lines: Floats) -> tuple[Floats, Floats]:
    """Colours that may be inks, and how far each is trusted.

    An outline may fill no pixel, so beside the peaks there are guesses at what they are tints of.
    """
    _, firsts, counts = np.unique(lines[:, PEAK], axis=0, return_index=True, return_counts=True)
    common = firsts[np.argsort(-counts, kind="stable")[:60]]
    peaks = lines[np.hstack([common, firsts[:: -(-len(firsts) // 100)]]), PEAK]
    outlines = lines[(lines[:, PAPER] != lines[:, OTHER_PAPER]).any(axis=1)]
    outlines = outlines[:: len(outlines) // 25 + 1]
    papers, tints = outlines[:, :PEAK], outlines[:, PEAK:]
    guesses = np.vstack([papers + (tints - papers) / share for share in (0.7, 0.5, 0.35)]).reshape(-1, 4)
    guesses = np.rint(np.clip(guesses, 0, np.clip(guesses[:, 3:], 0, 255)))
    return np.vstack([peaks, guesses]), np.repeat([1, 0.9], [len(peaks), len(guesses)])
