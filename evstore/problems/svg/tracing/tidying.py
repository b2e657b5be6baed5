"""Take out what no artist would leave: needles, empty outlines, and shapes that hardly show."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from evstore.problems.svg.tracing.cutting import Run
from evstore.problems.svg.tracing.fitting import Overlay
from evstore.problems.svg.tracing.sketches import Figure, Linework, enclosed, flat_points

NEEDLE_PX = 0.16
"""A part of a shape that is thinner on average is a needle."""
FRINGE_PX = 0.33
"""A figure of which less shows is the fringe that a renderer leaves where two edges coincide."""
SPECK_PX = 12
"""A figure that shows in fewer pixels must earn its place."""


def without_needles(run: Run) -> Run:
    """A filled outline, less each stretch that goes out and comes back with nothing between."""
    points, count = run.points, len(run.points)
    twice = np.r_[points, points]
    lengths = np.r_[0, np.cumsum(np.abs(np.diff(twice)))]
    areas = np.r_[0, np.cumsum((twice[:-1].conj() * twice[1:]).imag)] / 2
    first, last = KDTree(flat_points(points)).query_pairs(0.3, output_type="ndarray").T
    first, last = np.r_[first, last], np.r_[last, first + count]
    length = lengths[last] - lengths[first]
    area = areas[last] - areas[first] + (twice[last].conj() * twice[first]).imag / 2
    needle = (length > 1.5) & (length < lengths[count] / 2) & (np.abs(area) < NEEDLE_PX * length / 2)
    marks = np.bincount(first[needle] + 1, minlength=2 * count) - np.bincount(
        last[needle], minlength=2 * count
    )
    kept = ~(np.cumsum(marks) > 0).reshape(2, count).any(axis=0)
    if kept.sum() < 6:
        return run
    return Run(points[kept], run.weights[kept], True, None if run.corners is None else run.corners[kept])


def pruned(overlay: Overlay) -> list[Figure]:
    """Its figures, less the outlines that enclose nothing and the specks that do not pay for themselves."""
    figures, runs, kept = overlay.sketch.figures(), iter(overlay.outlines()), []
    areas = overlay.areas()
    small = areas < SPECK_PX
    worths = np.full(len(figures), np.inf)
    if small.any() and not small.all():
        others = Linework([figure for figure, doubted in zip(figures, small, strict=True) if not doubted])
        worths[small] = overlay.worths(small, others)[small]
    for figure, area, worth in zip(figures, areas, worths, strict=True):
        outlines = [next(runs) for _ in figure.chains]
        lengths = [np.abs(np.diff(points)).sum() / (1 if figure.width else 2) for points in outlines]
        chains = [
            chain
            for chain, points, length in zip(figure.chains, outlines, lengths, strict=True)
            if figure.width or abs(enclosed(points)) > NEEDLE_PX * length
        ]
        if (
            chains
            and area > FRINGE_PX * sum(lengths)
            and worth > 0.5 * overlay.aim.price * (1 + figure.segments)
        ):
            kept.append(replace(figure, chains=chains))
    return kept or figures
