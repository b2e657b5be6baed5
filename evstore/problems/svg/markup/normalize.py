"""Rewrites a drawing into a form whose shapes can be edited one by one, and keeps its picture."""

from copy import deepcopy

from evstore.problems.svg.markup import pathdata, shapes
from evstore.problems.svg.markup.tree import SVG, Element, discard, tag


def normalize(root: Element) -> Element:
    """A normalised copy of a tree from `read_svg`."""
    root = deepcopy(root)
    for element in root.iter(SVG + "path", SVG + "polygon", SVG + "polyline"):
        element.set("d", pathdata.format_path(shapes.outline(tag(element), dict(element.attrib))))
        element.tag = SVG + "path"
        discard(element, "points")
    return root
