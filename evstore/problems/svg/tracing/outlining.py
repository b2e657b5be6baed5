"""Give a closed stroke the fill that it surrounds, so that a box and its border are one shape."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from evstore.problems.svg.tracing.edges import stations_of
from evstore.problems.svg.tracing.linking import flat_points
from evstore.problems.svg.tracing.sketches import Figure, Linework


def outlined(figures: list[Figure]) -> list[Figure]:
    rings = [n for n, f in enumerate(figures) if f.width and len(f.chains) == 1 and f.chains[0].closed]
    if not rings:
        return figures
    sketch = Linework(figures)
    at = stations_of(sketch)
    owners, points = sketch.figure_of[at.segments], flat_points(at.places)
    tree, counts, found = KDTree(points), np.bincount(owners), dict(enumerate(figures))
    for ring in rings:
        stroke, own = figures[ring], points[owners == ring]
        near = np.unique(np.concatenate(tree.query_ball_point(own, stroke.width / 2 + 0.35)))
        touching = np.bincount(owners[near], minlength=len(figures))
        for inner in np.flatnonzero(touching == counts).tolist():
            spans = np.ptp(own, axis=0) - np.ptp(points[owners == inner], axis=0)
            if (
                found.get(inner, stroke).width
                or len(figures[inner].chains) > 1
                or spans.max() > 2 * stroke.width
            ):
                continue
            between = [figures[n] for n in np.flatnonzero(touching) if inner < n < ring]
            if all(other.paint is stroke.paint for other in between):
                found[inner] = replace(stroke, filling=figures[inner].paint)
                del found[ring]
            else:
                found[inner] = replace(figures[inner], chains=stroke.chains)
            break
    return list(found.values())
