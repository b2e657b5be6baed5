"""A shape's fill and stroke, as fields of its row."""

import math
from collections.abc import Mapping

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.layout import Row
from evstore.problems.svg.markup import colours, transforms
from evstore.problems.svg.markup.transforms import Matrix
from evstore.problems.svg.markup.tree import GRADIENTS, SVG, Element, referenced, tag
from evstore.problems.svg.reading.geometry import Uneditable, number, units

Box = tuple[float, float, float, float]


def read_style(element: Element, row: Row, digits: int) -> None:
    """Takes the attributes that it reads off the element."""
    take = element.attrib.pop
    shares = [number(element, name, 1) for name in ("fill-opacity", "stroke-opacity", "opacity")]
    row[[at.FILL_OPACITY, at.STROKE_OPACITY, at.OPACITY]] = units(shares, 3)
    if element.get("stroke", "none") != "none":
        (row[at.STROKE_WIDTH],) = units([number(element, "stroke-width", 1)], digits)
    row[at.EVEN_ODD] = take("fill-rule", "") == "evenodd"
    row[at.CAP] = at.CAPS.index(take("stroke-linecap", "butt"))
    row[at.JOIN] = at.JOINS.index(take("stroke-linejoin", "miter").removesuffix("-clip"))


def read_paints(element: Element, row: Row, digits: int, ids: Mapping[str, Element], box: Box | None) -> None:
    """`box` is the shape's bounding box. It is needed only under a gradient."""
    servers = set()
    for field, name, default in ((at.FILL, "fill", "#000000"), (at.STROKE, "stroke", "none")):
        value = element.attrib.pop(name, default)
        if (server := referenced(value)) is not None:
            row[field] = at.SHADED
            servers.add(server)
        else:
            row[field] = _colour(value) if value != "none" else at.NO_PAINT
    if not row[at.STROKE_WIDTH]:
        row[at.STROKE] = at.NO_PAINT
    if row[at.KIND] == at.LINE:
        row[at.FILL] = at.NO_PAINT
    if at.SHADED in row[at.FILL : at.STROKE + 1]:
        gradient = ids.get(servers.pop())
        if servers or box is None or gradient is None or tag(gradient) not in GRADIENTS:
            raise Uneditable
        _read_gradient(gradient, row, digits, box)


def _colour(text: str) -> int:
    if (colour := colours.parse(text)) is None:
        raise Uneditable
    return int(colour.hex[1:], 16)


def _read_gradient(gradient: Element, row: Row, digits: int, box: Box) -> None:
    """It is laid out in the shape's coordinates, so that it stays put when the shape's box changes."""
    stops = list(gradient.iterchildren(SVG + "stop"))
    matrix = transforms.parse(gradient.get("gradientTransform"))
    if gradient.get("gradientUnits") != "userSpaceOnUse":
        matrix = Matrix(box[2], 0, 0, box[3], box[0], box[1]) @ matrix
    odd = "spreadMethod" in gradient.attrib or gradient.get("fr", "0") != "0"
    if odd or not 0 < len(stops) <= at.MOST_STOPS or matrix.scale < 1e-9:
        raise Uneditable
    offset = 0.0
    for first, stop in zip(range(at.FIRST_STOP, at.FIELDS, 3), stops, strict=False):
        offset = max(offset, float(stop.get("offset", 0)))
        row[[first, first + at.STOP_OPACITY]] = units((offset, float(stop.get("stop-opacity", 1))), 3)
        row[first + at.STOP_COLOUR] = _colour(stop.get("stop-color", "#000000"))
    row[at.STOPS] = len(stops)
    get = {key: float(gradient.get(key, 0)) for key in ("x1", "y1", "x2", "y2", "cx", "cy", "r")}
    if tag(gradient) == "linearGradient":
        u, v, back = get["x2"] - get["x1"], get["y2"] - get["y1"], matrix.inverse()
        # Under a skew the direction is that across the lines of one colour.
        p, q = back.a * u + back.b * v, back.c * u + back.d * v
        reach = (u * u + v * v) / (p * p + q * q or 1)
        row[at.GX : at.GR] = units((*matrix.apply(get["x1"], get["y1"]), p * reach, q * reach), digits)
        row[at.GRADIENT] = at.LINEAR
    else:
        x, y, scale = get["cx"], get["cy"], matrix.scale
        own = float(gradient.get("fx", x)) - x, float(gradient.get("fy", y)) - y, get["r"]
        if math.hypot(*own[:2]) > 0.99 * own[2]:
            raise Uneditable
        row[at.GX : at.GA] = units((*matrix.apply(x, y), *(value * scale for value in own)), digits)
        row[at.GA : at.STOPS] = units((value / scale for value in matrix[:4]), 3)
        row[at.GRADIENT] = at.RADIAL
    if not (row[at.GR] > 0 if row[at.GRADIENT] == at.RADIAL else row[at.GU] or row[at.GV]):
        raise Uneditable
