"""A picture's regions, and the first figures that are made of them."""

import numpy as np
from scipy import ndimage

from evstore.problems.svg.tracing.cutting import Run, cut
from evstore.problems.svg.tracing.ellipses import ellipse, stands_for
from evstore.problems.svg.tracing.fitting import Overlay
from evstore.problems.svg.tracing.guides import guide
from evstore.problems.svg.tracing.outlines import loops_of, stack
from evstore.problems.svg.tracing.regions import despeckle, number_regions, renumber
from evstore.problems.svg.tracing.segments import Segments
from evstore.problems.svg.tracing.sketches import CUBIC, Contour, Figure, point
from evstore.problems.svg.tracing.strokes import Patch, is_line, stroke_of
from evstore.problems.svg.tracing.tints import inked_alike

MAX_SHAPES = 6000
ROUGH_PRICE, PHOTO_PRICE = 0.08, 0.14
"""Of a segment in a first outline: the squared distance, summed along black on white, that it must save."""
SPECK_WORTH = 150.0
NOISE_SLACK = 0.3
"""The share of the noise's price that each pixel of outline may add to a stroke's error."""
DEAREST = 0.15
"""A stroke saves segments, but at a higher price than this it would be let off for looking wrong."""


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
        figures, runs = {}, []
        for region, loops in stacked.loops.items():
            if region in strokes:
                figures[region] = strokes[region]
                continue
            guides = [
                guide(loop, regions, stacked.heights, self._colours, scale, self._price) for loop in loops
            ]
            shape = ellipse(*guides[0], self._price) if len(loops) == 1 and not self._found.photo else None
            if shape is not None and stands_for(shape, loops[0], regions, stacked.heights, scale):
                figures[region] = Figure([Contour.oval(shape)], self._paints[region])
            else:
                runs += [(region, Run(point(points), weights)) for points, weights, _ in guides]
                figures[region] = Figure([], self._paints[region])
        for (region, _), chain in zip(runs, cut([run for _, run in runs], self._price), strict=True):
            figures[region].chains.append(chain)
        return figures

    def strokes(self, filled: dict[int, Figure]) -> dict[int, Figure]:
        """Those of the drawn regions that may be strokes."""
        regions, scale, found, failed = self._found.labels, self._found.scale, {}, {}
        level = np.zeros(len(self._loops), np.int64)
        for region, figure in filled.items():
            loops = self._loops[region]
            disc = len(loops) == 1 and figure.chains[0].kinds[0] > CUBIC
            if disc or not self._opaque[region] or self._blank[region]:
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

    def costs(self, drawn: list[int], overlay: Overlay, regions: list[int]) -> list[tuple[float, int]]:
        """For each of `regions`: the error along its outline plus its price, and its segments."""
        errors, figures = overlay.errors, dict(zip(drawn, overlay.sketch.figures(), strict=True))
        costs = []
        for region in regions:
            cells = np.concatenate(self._loops[region])[:, :2] // self._found.scale
            near = np.zeros(np.ptp(cells, axis=0) + 3, bool)
            near[tuple((cells - cells.min(axis=0) + 1).T)] = True
            rows, columns = np.nonzero(ndimage.binary_dilation(near)) + cells.min(axis=0)[:, None] - 1
            error = errors[rows.clip(0, len(errors) - 1), columns.clip(0, errors.shape[1] - 1)].sum()
            count = sum(max(len(chain.kinds), 3 * chain.closed) for chain in figures[region].chains)
            noise = len(rows) / 3 * overlay.aim.noise_price * NOISE_SLACK
            costs.append((float(error) + 3 * min(overlay.aim.price, DEAREST) * count + noise, count))
        return costs
