"""Colours for lines and lettering that are too thin to have a field of their own.

A line lies on a paper. An outline has two, one on either side, and each of its pixels may mix all three.
"""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from evstore.problems.svg.compiling import compiled
from evstore.problems.svg.images import Pixels
from evstore.problems.svg.tracing.arrays import Floats, Ints, Labels, Mask
from evstore.problems.svg.tracing.fields import Fields, Painter
from evstore.problems.svg.tracing.paints import flat, is_blend
from evstore.problems.svg.tracing.unmix import Noise, mute, nearest_labelled, paints_near, unmix

MAX_INKS = 24
FAINTEST = 0.6
"""The least share of a pixel that a line covers where it is strongest. A fainter one needs a paler ink."""
OUTLINE_CELLS = 9
"""An outline need cover only this many of its cells, as the mix of its papers says where it runs."""
PAPER_REACH_PX = 3.7
STRONGEST = 1.07
THINNESS_COST = 0.05
DISTINCT = 32.0
"""In a thin line, colours closer than this are taken for one."""
BLEND_PRICE = 12
"""How many times more a colour must save if it is a mix of known ones, as in a tapering tip."""
PLATEAU_PIXELS = 5
INK_WORTH = 500.0
"""The summed error that a new colour must save."""

Colour = Floats | Pixels
Misses = NDArray[np.float32]
"""Inks by pixels."""
PAPER, OTHER_PAPER, PEAK = range(3)
"""The colours that `_lines` gives for a pixel."""


def stray_pixels(colours: Pixels, fields: Fields, noise: Noise) -> Ints:
    """The flat indices of the pixels that the fields around them cannot mix."""
    between = np.flatnonzero(fields.labels < 0)
    return between[unmix(colours, fields.labels, fields.tones, between, noise)[2] > noise.slack]


def add_inks(
    colours: Pixels, painter: Painter, strays: Ints, noise: Noise, scale: int, palette: Floats | None
) -> None:
    """Label each stray pixel with an ink, which is one of `palette` if there is one."""
    fields = painter.fields
    rows = np.full(fields.labels.shape, -1, np.int32)
    rows.ravel()[strays] = np.arange(len(strays))
    lines = _lines(colours, fields.labels, fields.tones, strays, rows)
    if (seams := _are_seams(lines)).any():
        if seams.all():
            return
        strays, lines = strays[~seams], lines[~seams]
        rows[:] = -1
        rows.ravel()[strays] = np.arange(len(strays))
    fit = partial(_misses, hue_weight=noise.hue_weight, thinnest_px=OUTLINE_CELLS / scale**2)
    known = fields.main_colours()
    if not noise.ringing:
        known = np.vstack([known, _plateaus(colours, strays, lines)])
    inks = _discover(known, lines, fit, noise) if palette is None else palette
    choices = _agree(fit(inks, lines), strays, rows)
    for choice in np.unique(choices):
        painter.fill(strays[choices == choice], flat(inks[choice]), exactly=True)


def _are_seams(lines: Floats) -> Mask:
    """Where two shapes abut, a renderer lets up to a quarter of the white or clear ground show between."""
    paper, seams = lines[:, PAPER], np.zeros(len(lines), bool)
    for ground in (0, 255):
        sides = np.stack([lines[:, OTHER_PAPER] - paper, ground - paper], axis=1)
        wanted = (lines[:, PEAK] - paper)[..., None]
        shares = np.linalg.solve(sides @ sides.swapaxes(1, 2) + np.eye(2), sides @ wanted)
        misses, (other, bare) = (
            np.abs(sides.swapaxes(1, 2) @ shares - wanted).max(axis=(1, 2)),
            shares[..., 0].T,
        )
        seams |= (misses < 3) & (bare > 0) & (bare < 0.27) & (other > 0.05) & (other + bare < 0.95)
    return seams


def _plateaus(colours: Pixels, strays: Ints, lines: Floats) -> Floats:
    """The colours of lines over a pixel wide. Along its middle such a line repeats its ink exactly."""
    y, x = np.divmod(strays, colours.shape[1])
    padded = np.pad(colours, ((1, 1), (1, 1), (0, 0)), mode="edge").astype(np.int16)
    own, beside = padded[y + 1, x + 1], padded[[y, y + 1, y + 1, y + 2], [x + 1, x, x + 2, x + 1]]
    papers = lines[:, [PAPER, OTHER_PAPER]].astype(np.int16)
    buried = (np.abs(beside[:, :, None] - papers).max(axis=3) > 2).all(axis=(0, 2))
    peaked = buried & (np.abs(own - lines[:, PEAK]).max(axis=1) < 2)
    peaks, places = own[peaked], np.column_stack([y, x])[peaked]
    found, counts = np.unique(peaks, axis=0, return_counts=True)
    plateaus, commonest = [], np.argsort(-counts, kind="stable")[:MAX_INKS]
    for row in commonest[counts[commonest] >= PLATEAU_PIXELS]:
        apart, same = np.abs(peaks - found[row]).max(axis=1), (own == found[row]).all(axis=1)
        # Along a sliver the mixture changes.
        rivals = KDTree(places[apart == 0]).query(places[apart < 2 * DISTINCT])[0] < 12
        if counts[row] > 0.45 * np.count_nonzero(rivals) and _winds(y[same], x[same]):
            plateaus.append(found[row])
    return np.reshape(plateaus, (-1, 4))


def _winds(y: Ints, x: Ints) -> bool:
    """Whether some of these pixels form a line that is not a row, a column or a diagonal, as mixtures do."""
    marks = np.zeros((np.ptp(y) + 1, np.ptp(x) + 1), bool)
    marks[y - y.min(), x - x.min()] = True
    lines = ndimage.label(ndimage.maximum_filter(marks, 3))[0] * marks
    return any(2 < min(marks[box].shape) < marks[box].sum() for box in ndimage.find_objects(lines))


@compiled
def _lines(colours: Pixels, labels: Labels, tones: Pixels, strays: Ints, rows: Labels) -> Floats:
    """For each stray pixel: its papers, and the strongest stray nearby that could be of the same line."""
    height, width = labels.shape
    nearest, lines = nearest_labelled(labels), np.empty((len(strays), 3, 4))
    sources, distances = np.empty((2, 2), np.int64), np.empty(2)
    for row in range(len(strays)):
        y, x = strays[row] // width, strays[row] % width
        count = paints_near(labels, nearest, y, x, sources, distances)
        other = 1 if count > 1 and distances[1] < PAPER_REACH_PX else 0
        paper, beyond = tones[sources[0, 0], sources[0, 1]], tones[sources[other, 0], sources[other, 1]]
        mine = peak = colours[y, x]
        own = strongest = _mix(paper, beyond, mine, mine, 0.0, 0.0)[0]
        for v in range(max(y - 2, 0), min(y + 3, height)):
            for u in range(max(x - 2, 0), min(x + 3, width)):
                theirs = colours[v, u]
                strength = _mix(paper, beyond, theirs, theirs, 0.0, 0.0)[0] if rows[v, u] >= 0 else 0.0
                if strength > strongest and _mix(paper, beyond, theirs, mine, 0.0, 1.0)[0] < 3 + 0.14 * own:
                    strongest, peak = strength, theirs
        for channel in range(4):
            lines[row, PAPER, channel], lines[row, OTHER_PAPER, channel] = paper[channel], beyond[channel]
            lines[row, PEAK, channel] = peak[channel]
    return lines


@compiled
def _mix(
    paper: Colour, other_paper: Colour, ink: Colour, pixel: Colour, least: float, most: float
) -> tuple[float, float]:
    """How far a pixel is from the nearest mix with `least` to `most` of an ink, and what ink that lacks."""
    # Dot products of the ink, the other paper and the pixel, each seen from the first paper.
    ii = io = ip = oo = op = pp = 0.0
    for channel in range(4):
        origin = np.float64(paper[channel])
        i, o, p = ink[channel] - origin, other_paper[channel] - origin, pixel[channel] - origin
        ii, io, ip, oo, op, pp = ii + i * i, io + i * o, ip + i * p, oo + o * o, op + o * p, pp + p * p
    share = min(max((ip * oo - op * io) / (ii * oo - io * io + 1e-3), least), most)
    other = min(max((op - share * io) / (oo + 1e-9), 0.0), max(1 - share, 0.0))
    if other > 0 and other == 1 - share:
        share = min(max((ip - io - op + oo) / (ii - 2 * io + oo + 1e-9), least), most)
        other = 1 - share
    else:
        share = min(max((ip - other * io) / (ii + 1e-9), least), most)
    miss = pp + share * (share * ii - 2 * ip) + other * (other * oo - 2 * op + 2 * share * io)
    return np.sqrt(max(miss, 0.0)), abs(1 - share) * np.sqrt(ii)


def _misses(inks: Floats, lines: Floats, hue_weight: float, thinnest_px: float) -> Misses:
    """How far each pixel's peak is from any line of that ink on its papers."""
    inks, lines = inks.copy(), lines.copy()
    mute(inks, hue_weight)
    mute(lines.reshape(-1, 4), hue_weight)
    return _distances(inks, lines, thinnest_px)


@compiled
def _distances(inks: Floats, lines: Floats, thinnest_px: float) -> Misses:
    misses = np.empty((len(inks), len(lines)), np.float32)
    for row in range(len(lines)):
        paper, other_paper, peak = lines[row, PAPER], lines[row, OTHER_PAPER], lines[row, PEAK]
        is_outline = _mix(paper, paper, paper, other_paper, 0.0, 0.0)[0] > DISTINCT
        faintest = min(thinnest_px, FAINTEST) if is_outline else FAINTEST
        for ink in range(len(inks)):
            miss, thinness = _mix(paper, other_paper, inks[ink], peak, faintest, STRONGEST)
            misses[ink, row] = miss + THINNESS_COST * faintest * thinness
    return misses


@compiled
def _agree(misses: Misses, strays: Ints, rows: Labels) -> Ints:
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


def _discover(inks: Floats, lines: Floats, fit: Callable[[Floats, Floats], Misses], noise: Noise) -> Floats:
    """Add, one at a time, the colour that explains most of what the inks so far do not."""
    skip = -(-len(lines) // 1500)
    lines, floor = lines[::skip], noise.slack / 3
    left = np.maximum(fit(inks, lines).min(axis=0), floor)
    if left.max() <= noise.slack / 2:
        return inks
    sources, trust = _offers(lines[left > noise.slack / 2])
    offers = sources[:, PEAK]
    misses = np.maximum(fit(offers, lines), floor)
    known, base, chosen, worth = inks, left, list[int](), INK_WORTH * noise.slack / 20
    for _ in range(MAX_INKS):
        gains = np.maximum(left - misses, 0).sum(axis=1, dtype=np.float64) * skip * trust
        gains[np.linalg.norm(offers[:, None] - inks, axis=2).min(axis=1) < DISTINCT + 100 * noise.ringing] = 0
        worthy = gains >= worth
        gains[worthy] /= _prices(sources[worthy], inks)
        best = int(gains.argmax())
        if gains[best] < worth:
            break
        chosen.append(best)
        inks, left = np.vstack([inks, offers[best]]), np.minimum(left, misses[best])
    # An early choice may be a compromise, or a tint, that the later ones have made needless.
    for offer in list(chosen):
        others = [other for other in chosen if other != offer]
        without = np.vstack([base, misses[others]]).min(axis=0)
        price = _prices(sources[[offer]], np.vstack([known, offers[others]]))[0]
        if np.maximum(without - misses[offer], 0).sum() * skip < worth * price:
            chosen = others
    return np.vstack([known, offers[chosen]])


def _prices(offers: Floats, inks: Floats) -> Ints:
    is_tint = _distances(inks, offers, 0.0).min(axis=0) < 4
    return np.where(is_tint | is_blend(offers[:, PEAK], inks), BLEND_PRICE, 1)


def _offers(lines: Floats) -> tuple[Floats, Floats]:
    """Lines whose peaks may be inks, and how far each is trusted.

    An outline may fill no pixel, so beside the real peaks there are guesses at what they are tints of.
    """
    _, firsts, counts = np.unique(lines[:, PEAK], axis=0, return_index=True, return_counts=True)
    common = firsts[np.argsort(-counts, kind="stable")[:60]]
    offers = [lines[np.hstack([common, firsts[:: -(-len(firsts) // 100)]])]]
    outlines = lines[(lines[:, PAPER] != lines[:, OTHER_PAPER]).any(axis=1)]
    for share, paper in product((0.7, 0.5, 0.35), (PAPER, OTHER_PAPER)):
        guesses = outlines[:: len(outlines) // 25 + 1].copy()
        inks = guesses[:, paper] + (guesses[:, PEAK] - guesses[:, paper]) / share
        guesses[:, PEAK] = np.rint(np.clip(inks, 0, np.clip(inks[:, 3:], 0, 255)))
        offers.append(guesses)
    return np.vstack(offers), np.repeat([1, 0.9], [len(offers[0]), sum(map(len, offers[1:]))])
