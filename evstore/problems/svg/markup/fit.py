"""Puts a drawing on the target's canvas."""

from copy import deepcopy

from evstore.problems.svg.markup import transforms
from evstore.problems.svg.markup.tree import Element, discard, make, own_size, view_box


def fit(root: Element, width: int, height: int) -> Element:
    """A copy whose viewBox is `0 0 width height`, with the drawing scaled to fit and centred."""
    root = deepcopy(root)
    box = view_box(root) or [0, 0, *(own_size(root) or (width, height))]
    matrix = transforms.view_matrix(box, width, height, root.get("preserveAspectRatio"))
    if text := transforms.format_matrix(matrix):
        group = make("g", {"transform": text})
        group.extend(root)
        root.append(group)
    discard(root, "x", "y", "preserveAspectRatio")
    root.attrib.update({"width": str(width), "height": str(height), "viewBox": f"0 0 {width} {height}"})
    return root
