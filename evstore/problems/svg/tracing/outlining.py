"""Give a closed stroke the fill that it surrounds, so that a box and its border are one shape."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from evstore.problems.svg.tracing.edges import stations_of
from evstore.problems.svg.tracing.elements import rect_of
from evstore.problems.svg.tracing.rects import Rect
from evstore.problems.svg.tracing.sketches import Figure, Linework, flat_points, point

EVEN_PX = 0.08


def outlined(figures: list[Figure]) -> list[Figure]:
    return _with_borders(_with_fillings(figures))


def _with_borders(figures: list[Figure]) -> list[Figure]:
    """A rectangle that shows as an even rim round another becomes the stroke of that one."""
    rects = {
        place: rect
        for place, figure in enumerate(figures)
        if not figure.width and figure.paint.opaque and len(figure.chains) == 1
        if (rect := rect_of(figure.chains[0]))
    }
    found: dict[int, Figure] = dict(enumerate(figures))
    table, places = np.array(list(rects.values())).reshape(-1, 5), list(rects)
    for place, outer in rects.items():
        insets = (table - outer) * [1, 1, -1, -1, -1]
        widths = insets[:, :4].mean(axis=1)
        even = (np.ptp(insets[:, :4], axis=1) < EVEN_PX) & (widths > EVEN_PX)
        even &= (np.abs(insets[:, 4] - widths) < 0.6) | ((outer.radius == 0) & (table[:, 4] == 0))
        for row in np.flatnonzero(even & (8 * widths < min(np.subtract(outer[2:4], outer[:2]))))[:1].tolist():
            inner = places[row]
            if place < inner and place in found and inner in found:
                between = (chain for figure in figures[place + 1 : inner] for chain in figure.chains)
                if all(rects[inner].beyond(point(chain.values)).min() > 0 for chain in between):
                    middle = Rect(*((table[row] + outer) / 2).tolist()).contour(clockwise=True)
                    filling = found.pop(inner).paint
                    found[place] = Figure(
                        [middle], figures[place].paint, widths[row], "butt", "miter", filling
                    )
    return list(found.values())


def _with_fillings(figures: list[Figure]) -> list[Figure]:
    """A closed stroke takes the fill inside it."""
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
