"""Make a drawing of a picture whose every point has a paint."""

import math
from dataclasses import replace

import numpy as np

from evstore.problems.svg.tracing import refining
from evstore.problems.svg.tracing.fitting import Aim, Overlay
from evstore.problems.svg.tracing.layouts import Layout
from evstore.problems.svg.tracing.outlining import outlined
from evstore.problems.svg.tracing.segments import Segments
from evstore.problems.svg.tracing.sketches import Figure
from evstore.problems.svg.tracing.writing import Document

BUSY_SEGMENTS, MOST_FITTED = 2500, 12_000
"""A drawing with more segments than the first is fitted once, and one with more than the second never."""


def draw(found: Segments, width: int, height: int, coarseness: float) -> Document:
    """It overwrites `found.labels`, the largest array of a tracing."""
    size = np.array(found.colours.shape[1::-1])
    # In an icon, each pixel is a larger part of the whole.
    layout = Layout(found, coarseness * found.doubt * min(1.0, math.sqrt(size.max() / 256)))
    aim = Aim.at(found, layout.backing, coarseness)
    filled = layout.figures({})
    figures = list(filled.values())
    count = sum(figure.segments for figure in figures)
    if not found.photo and 0 < count <= BUSY_SEGMENTS:
        figures = outlined(_refined(layout, filled, aim, found.doubt))
    elif not found.photo and 0 < count <= MOST_FITTED:
        figures = refining.squared_up(refining.fitted(figures, aim, 1))

    # A photograph's borders are rough. In a large drawing, a twentieth of a pixel does not show.
    decimals = int(max(width, height) < 200) if found.photo else 2 if max(width, height) < 600 else 1
    document = Document(width, height, np.array([width, height]) / size)
    if layout.backing:
        document.back(layout.backing)
    for figure in figures:
        document.draw(figure, decimals)
    return document


def _refined(layout: Layout, filled: dict[int, Figure], aim: Aim, doubt: float) -> list[Figure]:
    overlay = refining.fitted(list(filled.values()), aim, 2)
    if doubt > 1:
        aim = replace(aim, blur_px=refining.blur_of(overlay))
        overlay = refining.fitted(overlay.sketch.figures(), aim, 1)
    overlay = _stroked(layout, filled, refining.recut(overlay, refining.noisier(aim, overlay, doubt)))
    overlay = refining.recut(refining.tidied(overlay), refining.noisier(aim, overlay, doubt), 2)
    return refining.squared_up(refining.with_corners(overlay))


def _stroked(layout: Layout, filled: dict[int, Figure], overlay: Overlay) -> Overlay:
    """Regions that may be strokes are fitted that way too, and those that are no worse so stay strokes.

    One that fails may have hidden another's fault, so those that are left are tried again.
    """
    fills, strokes = dict(zip(filled, overlay.sketch.figures(), strict=True)), layout.strokes(filled)
    for steps in (3, 2, 2):
        if not strokes:
            break
        figures = layout.figures(strokes)
        other = refining.recut(refining.fitted(list(figures.values()), overlay.aim, steps), overlay.aim, 2)
        fits, kept = dict(zip(figures, other.sketch.figures(), strict=True)), {}
        for region in strokes:
            reach_px = 1 + fits[region].width / 4
            as_fill = layout.cost(region, fills[region], overlay, reach_px)
            if layout.cost(region, fits[region], other, reach_px).is_as_good(as_fill):
                kept[region] = fits[region]
        if len(kept) == len(strokes):
            return other
        strokes = kept
    return overlay
