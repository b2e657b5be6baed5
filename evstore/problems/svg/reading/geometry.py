"""A basic shape's or a path's numbers, as a row and nodes."""

import math
from collections.abc import Iterable

import numpy as np

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.layout import Nodes, Row
from evstore.problems.svg.markup import shapes
from evstore.problems.svg.markup.numbers import length
from evstore.problems.svg.markup.pathdata import Segment
from evstore.problems.svg.markup.tree import Element, tag


class Uneditable(Exception):
    """The kernel cannot draw this element, so it is kept whole and CairoSVG draws it."""


def units(values: Iterable[float], digits: int) -> list[int]:
    scaled = [round(value * 10**digits) for value in values]
    if max(map(abs, scaled), default=0) > at.LARGEST // 4:
        raise Uneditable
    return scaled


def number(element: Element, name: str, default: float = 0.0) -> float:
    """Takes the attribute off the element."""
    text = element.attrib.pop(name, "")
    if (value := length(text) if text else default) is None:
        raise Uneditable
    return value


def read_geometry(element: Element, row: Row, digits: int) -> Nodes:
    name, attributes = tag(element), dict(element.attrib)
    values = [number(element, key) for key in shapes.GEOMETRY.get(name, ())]
    element.attrib.pop("d", "")
    row[at.KIND] = at.KINDS.index(name)
    if name in ("path", "line"):
        return _nodes(shapes.outline(name, attributes), digits)
    if name == "circle":
        row[[at.X, at.Y, at.RX]] = units(values, digits)
    else:
        row[at.X : at.X + len(values) - 2] = units(values[:-2], digits)
        row[[at.RX, at.RY]] = units(shapes.radii(attributes), digits)
    return np.zeros((0, at.NODE_FIELDS), np.int32)


def _nodes(segments: list[Segment], digits: int) -> Nodes:
    if len(segments) > at.MOST_PATH_NODES:
        raise Uneditable
    nodes: list[list[int]] = []
    first = ring = 0
    for letter, values in segments:
        if letter == "Z":
            _close(nodes, first)
            continue
        if letter == "M":
            first, ring = len(nodes), ring + 2 * bool(nodes)
        *handles, x, y = units((*values[:2], *values[5:]) if letter == "A" else values, digits)
        node = [0, ring, at.SEGMENTS.index("L" if letter == "M" else letter), x, y, 0, 0, 0, 0, 0]
        if letter == "A":
            half_chord = math.hypot(x - nodes[-1][at.NX], y - nodes[-1][at.NY]) / 2
            # A radius that rounds up flattens a half circle by far more. One that is short is scaled to fit.
            short = handles[0] == handles[1] > 2 and abs(handles[0] - half_chord) < 1.5
            node[at.IN_X : at.OUT_X] = [math.floor(half_chord)] * 2 if short else handles
            node[at.ARC] = 4 * round(values[2] % 360 * at.ONE) + 2 * bool(values[3]) + bool(values[4])
        elif handles:
            node[at.IN_X : at.OUT_X] = handles[-2] - x, handles[-1] - y
        if letter == "C":
            nodes[-1][at.OUT_X : at.ARC] = handles[0] - nodes[-1][at.NX], handles[1] - nodes[-1][at.NY]
        nodes.append(node)
    table = np.array(nodes, np.int32).reshape(-1, at.NODE_FIELDS)
    table[:, at.KEY] = np.arange(1, len(table) + 1) * at.ONE
    return table


def _close(nodes: list[list[int]], first: int) -> None:
    """A last segment that ends where its ring began becomes the closing one, so the two ends move as one."""
    if len(nodes) - first > 2 and nodes[-1][at.NX : at.IN_X] == nodes[first][at.NX : at.IN_X]:
        last = nodes.pop()
        for field in (at.SEGMENT, at.IN_X, at.IN_Y, at.ARC):
            nodes[first][field] = last[field]
    for node in nodes[first:]:
        node[at.RING] |= 1
