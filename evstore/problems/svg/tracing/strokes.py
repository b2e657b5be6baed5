"""Recognise a region that a pen of one width could have drawn, and find the lines that it followed.

Half a width inside any point of a stroke's outline lies its centre line. So each smooth stretch of outline
gives a piece of line, even where strokes cross or merge. `linking` joins the pieces.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from evstore.problems.svg.tracing.arrays import Floats, Ints, Mask, Points
from evstore.problems.svg.tracing.cutting import Run, cut
from evstore.problems.svg.tracing.edges import stations_of
from evstore.problems.svg.tracing.linking import Banks, link
from evstore.problems.svg.tracing.paints import Paint
from evstore.problems.svg.tracing.rendering import covered
from evstore.problems.svg.tracing.sketches import Figure, Linework, flat_points, unit

PENS = [("round", "round"), ("butt", "miter"), ("butt", "round")]
"""The caps and joins to try."""
LEAST_EVEN, LEAST_SOUND = 0.25, 0.75
"""The shares of the outline that have the other side one width away, and that the pen can touch."""
SLENDER = 7
"""A bar with square ends is a line if it is this many times as long as it is wide."""
STRIPE = 16
"""Under this many times, a straight one is a rect."""
LETTER_PX, LETTER_STEM_PX = 24, 1.7
"""A shape that is smaller and thinner has too few pixels to show how a pen went."""
_RAY = np.linspace(0.15, 2.5, 32)


@dataclass(frozen=True)
class Patch:
    """A region: its outlines, and its cells, `scale` to a pixel, from the point `corner`."""

    loops: list[Points]
    inside: Mask
    corner: complex
    scale: int
    paint: Paint


def stroke_of(patch: Patch, price: float, width: float | None = None) -> Figure | None:
    """`width` is that of other strokes in the picture, for one that is too short to show its own."""
    loops, points = patch.loops, np.concatenate(patch.loops)
    steps = np.concatenate([np.abs(np.roll(loop, -1) - loop) for loop in loops])
    guess = 2 * np.count_nonzero(patch.inside) / patch.scale**2 / steps.sum()
    if steps.sum() < max(6.2 * guess, 6) or (width and not 0.5 < guess / width < 1.2):
        return None
    if guess < LETTER_STEM_PX and max(patch.inside.shape) / patch.scale < LETTER_PX:
        return None
    reach = max(2, round((width or guess) / 8 / steps.mean()))
    headings = np.concatenate([unit(np.roll(loop, -reach) - np.roll(loop, reach)) for loop in loops])
    tree = KDTree(flat_points(points))
    across = _thicknesses(points, 1j * headings, guess, patch, tree)
    usual = width or _commonest(across)
    slack = 0.2 + 0.03 * usual + 0.4 / patch.scale
    even = np.abs(across - usual) < slack
    if not 0.3 < usual < 2 * guess or (not width and even.mean() < LEAST_EVEN):
        return None
    banks = Banks(tree, width or float(across[even].mean()), slack)
    centres = points + 0.5j * banks.width * headings
    sound = even | banks.fit(centres)
    if sound.mean() < LEAST_SOUND:
        return None
    pieces, stubs, first = [], [], 0
    for loop in loops:
        span = slice(first, first := first + len(loop))
        own, ways, clear = centres[span], headings[span], sound[span] & ~_nooks(loop, reach)
        # Round a cap or a corner, the centre stands still.
        moving = (
            (np.roll(own, -reach) - np.roll(own, reach)) * ways.conj()
        ).real > 0.6 * reach * steps.mean()
        pieces += [own[part] for part in _stretches(clear & moving)]
        stubs += [_stub(own[part], ways[part], banks) for part in _stretches(clear & ~moving)]
    lines = link(pieces := _distinct(pieces, banks), banks)
    drawn = np.concatenate([[np.inf], *(line for line, _ in lines)])
    if stubs := [stub for stub in stubs if len(stub) and np.abs(drawn - stub[0]).min() > 1.5 * slack]:
        lines = link(pieces + stubs, banks)
    # A ring that is no wider than its pen is a dot, and renderers disagree about its middle.
    if not lines or any(
        closed and np.abs(line - line.mean()).max() < 0.55 * banks.width for line, closed in lines
    ):
        return None
    length = sum(np.abs(np.diff(line)).sum() for line, _ in lines)
    tried = [(lines, PENS if length > SLENDER * banks.width else PENS[:1])]
    if length > SLENDER * banks.width and not all(closed for _, closed in lines):
        # A centre line stops short of a flat end, as it does of a round one.
        longer = [
            (line if closed else _lengthened(line, banks.width, patch), closed) for line, closed in lines
        ]
        tried.append((longer, PENS[1:]))
    figures = []
    for followed, pens in tried:
        chains = cut([Run(line, np.ones(len(line)), closed) for line, closed in followed], price)
        figures += [Figure(chains, patch.paint, banks.width, *pen) for pen in pens]
    best = _best_pen(figures, patch, slack)
    is_stripe = best and best.cap == "butt" and best.segments == 2 and length < STRIPE * banks.width
    return None if is_stripe else best


def is_line(stroke: Figure, strokes: list[Figure]) -> bool:
    """Whether it is long, or another of the picture's `strokes` is as wide. If not, it is a rounded shape."""
    alike = sum(abs(other.width / stroke.width - 1) < 0.1 for other in strokes)
    length = stations_of(Linework([stroke])).lengths.sum() / stroke.width
    return bool(length > 3 or (alike > 1 and (stroke.segments == 2 or length > 1.5)))


def _lengthened(line: Points, width: float, patch: Patch) -> Points:
    """At each end, as far as the outline, or by at most about half a width."""
    ends = line[[0, -1]]
    inner = [side[np.abs(np.abs(side - side[0]) - width).argmin()] for side in (line, line[::-1])]
    outwards = unit(ends - inner)
    left = np.abs(_exits(ends, outwards, width / 3, patch) - ends)
    first, last = ends + np.minimum(left, 0.65 * width) * outwards
    return np.concatenate([[first], line, [last]])


def _commonest(values: Floats) -> float:
    ordered = np.sort(values)
    alike = np.searchsorted(ordered, ordered * 1.08 + 0.15) - np.arange(len(ordered))
    first = int(alike.argmax())
    return float(np.median(ordered[first : first + alike[first]]))


def _thicknesses(points: Points, inwards: Points, guess: float, patch: Patch, tree: KDTree) -> Floats:
    """How far it is from each point, straight across the region, to its other side."""
    far = points[tree.query(flat_points(_exits(points, inwards, guess, patch)))[1]]
    return np.asarray(np.abs(((far - points) * inwards.conj()).real))


def _exits(points: Points, inwards: Points, guess: float, patch: Patch) -> Points:
    """Where a ray from each point leaves the region, which it should do after about `guess`."""
    inside, corner, scale = patch.inside, patch.corner, patch.scale
    rays = points[:, None] + inwards[:, None] * (guess * _RAY + 0.5 / scale)
    cells = (rays - corner) * scale
    rows, columns = cells.imag.clip(0, len(inside) - 1), cells.real.clip(0, inside.shape[1] - 1)
    within = inside[rows.astype(int), columns.astype(int)]
    within[:, -1] = False
    return np.asarray(rays[np.arange(len(rays)), within.argmin(axis=1)])


def _nooks(loop: Points, reach: int) -> Mask:
    """Where the outline turns sharply outwards, as it does between two strokes."""
    turns = np.angle((np.roll(loop, -reach) - loop) * (loop - np.roll(loop, reach)).conj())
    return np.asarray(ndimage.maximum_filter1d(turns < -0.22, reach + 1, mode="wrap"))


def _stretches(marked: Mask) -> list[Ints]:
    """The indices of each unbroken run of marks in a loop."""
    order = np.roll(np.arange(len(marked)), -int(marked.argmin()))
    return [order[part] for (part,) in ndimage.find_objects(ndimage.label(marked[order])[0])]


def _stub(centres: Points, headings: Points, banks: Banks) -> Points:
    """The start of the line that ends in a round cap. Nothing, if the outline turns too little for one."""
    if np.angle(headings[1:] * headings[:-1].conj()).sum() < 0.6:
        return centres[:0]
    return np.asarray(centres.mean() + 1j * unit(headings.mean()) * np.linspace(0, 0.1 * banks.width, 3))


def _distinct(pieces: list[Points], banks: Banks) -> list[Points]:
    """Longest first, the part of each piece that no earlier one has followed."""
    pieces = sorted((piece for piece in pieces if len(piece) > 2), key=len, reverse=True)
    if not pieces:
        return []
    tree, near = KDTree(flat_points(np.concatenate(pieces))), banks.slack + 0.2
    followed, kept, first = np.zeros(tree.n, bool), [], 0
    for piece in pieces:
        fresh = ~followed[first : (first := first + len(piece))]
        for (part,) in ndimage.find_objects(ndimage.label(fresh)[0]):
            line = piece[part]
            if len(line) > 2 and np.abs(line - line[0]).max() > 0.3 + 0.15 * banks.width:
                kept.append(line)
                followed[np.concatenate(tree.query_ball_point(flat_points(line), near))] = True
    return kept


def _best_pen(figures: list[Figure], patch: Patch, slack: float) -> Figure | None:
    """The one that covers the region best, unless it misses or adds more than a sliver."""
    inside, corner, scale = patch.inside, patch.corner, patch.scale
    wrongs = [covered(Linework([figure]), inside.shape, corner, scale) != inside for figure in figures]
    best = int(np.argmin([np.count_nonzero(wrong) * (1.03 if n else 1) for n, wrong in enumerate(wrongs)]))
    blots = ndimage.minimum_filter(wrongs[best], round((2 * slack + 0.12 * figures[0].width) * scale) + 1)
    close = np.count_nonzero(wrongs[best]) < (0.04 + 0.25 / figures[0].width) * np.count_nonzero(inside)
    return figures[best] if close and not blots.any() else None
