"""A picture's regions, and the first figures that are made of them."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from evstore.problems.svg.tracing.arrays import Ints
from evstore.problems.svg.tracing.cutting import Run, cut
from evstore.problems.svg.tracing.ellipses import ellipse, stands_for
from evstore.problems.svg.tracing.fitting import Overlay
from evstore.problems.svg.tracing.guides import guide
from evstore.problems.svg.tracing.outlines import FRAME, along_sides, is_box, loops_of, stack
from evstore.problems.svg.tracing.rects import Rect
from evstore.problems.svg.tracing.regions import despeckle, number_regions, renumber
from evstore.problems.svg.tracing.segments import Segments
from evstore.problems.svg.tracing.sketches import CUBIC, Contour, Figure, point
from evstore.problems.svg.tracing.strokes import SLENDER, Patch, is_line, stroke_of
from evstore.problems.svg.tracing.tints import inked_alike

MAX_SHAPES = 6000
ROUGH_PRICE, PHOTO_PRICE = 0.08, 0.14
"""Of a segment in a first outline: the squared distance, summed along black on white, that it must save."""
SPECK_WORTH = 150.0
TUCK_PX = 2
NOISE_SLACK = 0.3
"""The share of the noise's price that each pixel of outline may add to a stroke's error."""
DEAREST = 0.15
"""A stroke saves segments, but at a higher price than this it would be let off for looking wrong."""


class FigureCost(NamedTuple):
    total: float
    """The error, and the price of the segments."""
    worst: float
    """The error in the worst 3 x 3 pixels."""
    segments: float

    def is_as_good(self, fill: "FigureCost") -> bool:
        """For a stroke, which is favoured a little because it is how an artist would draw."""
        close = self.total < 1.25 * fill.total and self.worst < 1.5 * fill.worst + 0.07
        return close and self.segments < 0.76 * fill.segments


class Layout:
    def __init__(self, found: Segments, tolerance: float) -> None:
        self._found, self._price = found, (PHOTO_PRICE if found.photo else ROUGH_PRICE) * tolerance
        regions, palette = found.labels, found.fields.palette()
        firsts, labels = despeckle(
            regions, palette, found.scale, SPECK_WORTH * tolerance, MAX_SHAPES, found.grain
        )
        if not found.photo:
            flats = np.where([[paint.flat] for paint in found.fields.paints], palette, np.nan)
            if ((alike := inked_alike(regions, labels, flats, found.scale)) != labels).any():
                renumber(regions, alike.astype(np.int32))
                firsts, _, labels = number_regions(regions)
        self._loops = loops_of(regions, firsts)
        self._paints, self._colours = [found.fields.paints[label] for label in labels], palette[labels]
        self._opaque = np.array([paint.opaque for paint in self._paints])
        self._blank = np.array([paint.clear for paint in self._paints])
        self.backing = None
        if self._opaque.all():
            rim = np.hstack([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
            label = np.bincount(labels[rim]).argmax()
            self.backing, self._blank = found.fields.paints[label], labels == label

    def figures(self, strokes: dict[int, Figure]) -> dict[int, Figure]:
        """By region, from the bottom up. The regions that are `strokes` lie on top."""
        regions, scale = self._found.labels, self._found.scale
        stacked = stack(
            regions,
            self._loops,
            self._opaque,
            self._blank,
            np.isin(np.arange(len(self._loops)), list(strokes)),
        )
        figures, runs, doubt = {}, [], max(1, self._found.grain)
        for region, loops in stacked.loops.items():
            if region in strokes:
                figures[region] = strokes[region]
                continue
            guides = [
                guide(loop, regions, stacked.heights, self._colours, scale, self._price) for loop in loops
            ]
            shape = (
                ellipse(*guides[0], self._price * doubt**2)
                if len(loops) == 1 and not self._found.photo
                else None
            )
            if shape is not None and stands_for(shape, loops[0], regions, stacked.heights, scale, doubt):
                figures[region] = Figure([Contour.oval(shape)], self._paints[region])
            elif len(loops) == 1 and (stripe := self._stripe(loops[0], stacked.heights)):
                figures[region] = Figure([stripe.contour(clockwise=True)], self._paints[region])
            else:
                runs += [(region, Run(point(points), weights)) for points, weights, _ in guides]
                figures[region] = Figure([], self._paints[region])
        for (region, _), chain in zip(runs, cut([run for _, run in runs], self._price), strict=True):
            figures[region].chains.append(chain)
        return figures

    def _stripe(self, loop: Ints, heights: Ints) -> Rect | None:
        """The region as a rectangle, if it is one. It reaches under each side that is wholly hidden."""
        regions, scale = self._found.labels, self._found.scale
        (top, left), (bottom, right) = loop[:, :2].min(axis=0), loop[:, :2].max(axis=0) + 1
        own = regions[loop[0, 0], loop[0, 1]]
        if self._found.photo or not is_box(loop) or min(bottom - top, right - left) < 3 * scale:
            return None
        hidden = (loop[:, 3] != FRAME) & (heights[loop[:, 3]] > heights[own])
        shares = along_sides(loop, hidden)
        up, ahead, down, back = (shares > 0.5) * TUCK_PX * scale
        # Beside a ragged side there are cells of its neighbour.
        wider = regions[max(top - up, 0) + 2 : bottom + down - 2, max(left - back, 0) + 2 : right + ahead - 2]
        if (np.abs(shares - 0.5) < 0.42).any() or (heights[wider] < heights[own]).sum() > scale**2:
            return None
        return Rect(*np.array([left - back, top - up, right + ahead, bottom + down, 0]) / scale)

    def strokes(self, filled: dict[int, Figure]) -> dict[int, Figure]:
        """Those of the drawn regions that may be strokes."""
        regions, scale, found, failed = self._found.labels, self._found.scale, {}, {}
        level = np.zeros(len(self._loops), np.int64)
        for region, figure in filled.items():
            loops = self._loops[region]
            disc = len(loops) == 1 and figure.chains[0].kinds[0] > CUBIC
            # A box is a line only if it is slender.
            sides = np.ptp(loops[0][:, :2], axis=0) + 1
            block = len(loops) == 1 and is_box(loops[0]) and sides.max() < SLENDER * sides.min()
            if disc or block or not self._opaque[region] or self._blank[region]:
                continue
            low, high = loops[0][:, :2].min(axis=0), loops[0][:, :2].max(axis=0) + 1
            inside = np.pad(regions[low[0] : high[0], low[1] : high[1]] == region, 2 * scale)
            outlines = [
                point(guide(loop, regions, level, self._colours, scale, self._price)[0]) for loop in loops
            ]
            corner = complex(low[1], low[0]) / scale - (2 + 2j)
            patch = Patch(outlines, inside, corner, scale, figure.paint)
            if stroke := stroke_of(patch, self._price):
                found[region] = stroke
            else:
                failed[region] = patch
        widths = {id(stroke.paint): stroke.width for stroke in reversed(found.values())}
        for region, patch in failed.items():
            if id(patch.paint) in widths and (
                stroke := stroke_of(patch, self._price, widths[id(patch.paint)])
            ):
                found[region] = stroke
        lines: dict[int, Figure] = {}
        for region in sorted(found, key=lambda region: found[region].width):
            # Two strokes side by side would leave a seam. The wider stays a fill, which can reach under.
            beside = np.isin(np.concatenate(self._loops[region])[:, 3], list(lines)).mean()
            if beside < 0.2 and is_line(found[region], list(found.values())):
                lines[region] = found[region]
        return lines

    def cost(self, region: int, figure: Figure, overlay: Overlay, reach_px: float) -> FigureCost:
        """Of drawing a region as this figure, judged within `reach_px` of its outline."""
        aim, loops, reach = overlay.aim, self._loops[region], round(reach_px)
        cells = np.concatenate(loops)[:, :2] // self._found.scale
        low, high = (cells.min(axis=0) - reach).clip(0), cells.max(axis=0) + reach + 1
        errors = overlay.errors[low[0] : high[0], low[1] : high[1]]
        near = np.zeros(errors.shape, bool)
        near[tuple((cells - low).T)] = True
        noise = np.count_nonzero(near) * (aim.noise_price + aim.step_price) * NOISE_SLACK
        errors = errors * ndimage.maximum_filter(near, 2 * reach + 1)
        segments = float(sum(max(len(chain.kinds), 3 * chain.closed) for chain in figure.chains))
        if not figure.width and len(figure.chains) == 1:
            segments *= len(cells) / len(loops[0])  # its holes are drawn by the shapes that cover them
        total = errors.sum() + 3 * min(aim.price, DEAREST) * segments + noise
        return FigureCost(float(total), float(ndimage.uniform_filter(errors, 3).max()), segments)
