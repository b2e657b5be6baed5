"""The outline of a basic shape, as path segments."""

from collections.abc import Mapping

from evstore.problems.svg.markup import pathdata
from evstore.problems.svg.markup.numbers import leading_numbers, length
from evstore.problems.svg.markup.pathdata import Segment

GEOMETRY = {
    "rect": ("x", "y", "width", "height", "rx", "ry"),
    "circle": ("cx", "cy", "r"),
    "ellipse": ("cx", "cy", "rx", "ry"),
    "line": ("x1", "y1", "x2", "y2"),
}


def outline(name: str, attributes: Mapping[str, str]) -> list[Segment]:
    """The absolute path of a shape whose lengths are not percentages. Empty if it draws nothing."""
    if name == "path":
        return pathdata.absolute(pathdata.parse(attributes.get("d", "")))
    if name in ("polygon", "polyline"):
        values, _ = leading_numbers(attributes.get("points", ""))
        points = list(zip(values[::2], values[1::2], strict=False))
        lines: list[Segment] = [("L" if index else "M", point) for index, point in enumerate(points)]
        return [] if len(points) < 2 else [*lines, ("Z", ())] if name == "polygon" else lines
    x, y, *rest = (length(attributes.get(key)) or 0.0 for key in GEOMETRY[name])
    if name == "line":
        return [("M", (x, y)), ("L", tuple(rest))]
    if name == "rect":
        return _rect(x, y, rest[0], rest[1], *radii(attributes))
    rx, ry = (rest[0], rest[0]) if name == "circle" else radii(attributes)
    if min(rx, ry) <= 0:
        return []
    quarters = ((x, y + ry), (x - rx, y), (x, y - ry), (x + rx, y))
    return [("M", (x + rx, y)), *(("A", (rx, ry, 0, 0, 1, *end)) for end in quarters), ("Z", ())]


def radii(attributes: Mapping[str, str]) -> tuple[float, float]:
    """`rx` and `ry`. One that is missing or negative takes the other's value."""
    given = [r for key in ("rx", "ry") if (r := length(attributes.get(key))) is not None and r >= 0]
    return (given[0], given[-1]) if given else (0.0, 0.0)


def _rect(x: float, y: float, width: float, height: float, rx: float, ry: float) -> list[Segment]:
    if min(width, height) <= 0:
        return []
    right, bottom = x + width, y + height
    if not (rx and ry):
        return [("M", (x, y)), ("L", (right, y)), ("L", (right, bottom)), ("L", (x, bottom)), ("Z", ())]
    rx, ry = min(rx, width / 2), min(ry, height / 2)
    segments: list[Segment] = [("M", (x + rx, y))]
    for side, corner in (
        ((right - rx, y), (right, y + ry)),
        ((right, bottom - ry), (right - rx, bottom)),
        ((x + rx, bottom), (x, bottom - ry)),
        ((x, y + ry), (x + rx, y)),
    ):
        segments += [("L", side), ("A", (rx, ry, 0, 0, 1, *corner))]
    return [*segments, ("Z", ())]
