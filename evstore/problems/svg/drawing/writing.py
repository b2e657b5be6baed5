"""A drawing as SVG text: a shape a line, each with the id that the log calls it by."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from html import escape
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.genome import DrawingFrame, Font, Genome, Look, read_frame, unpack

Numbers = list[int]
SHADE = "\0"
"""Stands for a gradient's id until it has one."""
_GEOMETRY = {
    at.RECT: (at.X, at.Y, at.WIDTH, at.HEIGHT),
    at.CIRCLE: (at.X, at.Y, at.RX),
    at.ELLIPSE: (at.X, at.Y, at.RX, at.RY),
    at.TEXT: (at.X, at.Y, at.WIDTH),
}


def document(frame: DrawingFrame, body: str) -> bytes:
    body = frame.definitions + body
    link = ' xmlns:xlink="http://www.w3.org/1999/xlink"' if "xlink:" in body else ""
    size = f'width="{frame.width}" height="{frame.height}" viewBox="0 0 {frame.width} {frame.height}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg"{link} {size}>\n{body}</svg>\n'.encode()


class Written(NamedTuple):
    """A shape as SVG. These sort into painting order."""

    order: int
    name: int
    tag: str | None
    """None for a picture."""
    values: dict[str, str]
    """Its attributes, escaped, besides those of its look."""
    shade: str
    """Its gradient's markup, if any."""
    look: Look
    translates: tuple[str, ...]
    line: str

    @property
    def groups(self) -> tuple[int, ...]:
        return self.look.groups


def plain_svg(drawing: Genome) -> bytes:
    frame, written, stack = drawing.frame, writer(drawing.packed_frame), drawing.translates.get
    shades: dict[str, str] = {}
    lines = []
    for shape in sorted([written(name, shape, stack(name, ())) for name, shape in drawing.shapes.items()]):
        line = shape.line
        if shape.shade:
            line = line.replace(SHADE, shades.setdefault(shape.shade, f"{frame.prefix}{len(shades) + 1}"))
        lines.append((shape.look.groups, line))
    listed = "".join(shade.replace(SHADE, id) for shade, id in shades.items())
    return document(frame, (f"<defs>\n{listed}</defs>\n" if shades else "") + "".join(grouped(frame, lines)))


@lru_cache(maxsize=8)
def writer(packed_frame: bytes) -> Callable[[int, bytes, tuple[str, ...]], Written]:
    """A search writes out many drawings that differ in a few shapes, so it remembers their lines."""
    frame = read_frame(packed_frame)

    @lru_cache(maxsize=16_384)
    def written(name: int, shape: bytes, translates: tuple[str, ...]) -> Written:
        numbers, nodes = unpack(shape)
        row = numbers.tolist()
        kind, look = row[at.KIND], frame.looks[row[at.LOOK]]
        if kind == at.PICTURE:
            return Written(row[at.ORDER], name, None, {}, "", look, (), look.content + "\n")
        if look.font and look.font.anchor and row[at.HEIGHT]:
            look = _anchored_at_start(frame, row, look, look.font)
        values, shade = _element(row, nodes.tolist(), look, translates)
        attributes = "".join([f' {key}="{value}"' for key, value in values.items()]) + look.attributes
        end = f">{look.content}</text>" if kind == at.TEXT else "/>"
        line = f'<{at.KINDS[kind]} id="{escape(frame.element(name))}"{attributes}{end}\n'
        return Written(row[at.ORDER], name, at.KINDS[kind], values, shade, look, translates, line)

    return written


def _anchored_at_start(frame: DrawingFrame, row: Numbers, look: Look, font: Font) -> Look:
    """Moves `row` to the line's start. Browsers count a space after the last letter, and others do not."""
    advance = sum(frame.glyphs[font.face + letter].advance for letter in font.text)
    length = advance * row[at.WIDTH] + (len(font.text) - 1) * row[at.HEIGHT]
    row[at.X] -= round(font.anchor * length)
    return replace(look, attributes=re.sub(' text-anchor="[a-z]*"', "", look.attributes))


def grouped(frame: DrawingFrame, lines: list[tuple[tuple[int, ...], str]]) -> Iterator[str]:
    """A plain group stays open around shapes that come between its own. Another is closed and reopened."""
    last = {group: index for index, (groups, _) in enumerate(lines) for group in groups}
    opened: list[int] = []
    seen: set[int] = set()
    current: tuple[int, ...] = ()
    for index, (groups, line) in enumerate(lines):
        if groups == current:
            yield line
            continue
        while opened and any(
            group not in groups and not (frame.groups[group].plain and last[group] > index)
            for group in opened
        ):
            opened.pop()
            yield "</g>\n"
        for group in groups:
            held = frame.groups[group]
            if group not in opened and not (held.plain and group in seen):
                id = f' id="{escape(held.id)}"' if held.id and group not in seen else ""
                opened.append(group)
                seen.add(group)
                yield f"<g{id}{held.attributes}>\n"
        current = tuple(opened)
        yield line
    yield "</g>\n" * len(opened)


def _element(
    row: Numbers, nodes: list[Numbers], look: Look, translates: tuple[str, ...]
) -> tuple[dict[str, str], str]:
    """The shape's attributes, and its gradient's line."""
    kind, unit = row[at.KIND], 10**look.digits

    def text(value: float) -> str:
        return f"{value / unit:.12g}"

    values = {at.LABELS[kind][field]: text(row[field]) for field in _GEOMETRY.get(kind, ())}
    if kind == at.PATH:
        values["d"] = escape(look.data) if look.data else _path_data(nodes, text)
    elif kind == at.LINE:
        for number, node in enumerate(nodes, 1):
            values |= {f"x{number}": text(node[at.NX]), f"y{number}": text(node[at.NY])}
    elif kind == at.RECT and row[at.RX] and row[at.RY]:
        values |= {"rx": text(row[at.RX])} | ({"ry": text(row[at.RY])} if row[at.RY] != row[at.RX] else {})
    elif kind == at.TEXT:
        # Renderers kern differently, or not at all.
        values |= {"letter-spacing": text(row[at.HEIGHT])} if row[at.HEIGHT] else {}
        values |= {"style": "font-kerning:none"} if look.font and len(look.font.text) > 1 else {}
    values |= _style(row, text)
    if transform := " ".join([*translates, look.transform]).strip():
        values["transform"] = escape(transform)
    return values, _gradient(row, text) if at.SHADED in (row[at.FILL], row[at.STROKE]) else ""


def _paint(colour: int) -> str:
    return "none" if colour == at.NO_PAINT else f"url(#{SHADE})" if colour == at.SHADED else f"#{colour:06x}"


def _share(value: int) -> str:
    return f"{value / at.ONE:.12g}"


def _style(row: Numbers, text: Callable[[float], str]) -> dict[str, str]:
    values = {} if row[at.KIND] == at.LINE else {"fill": _paint(row[at.FILL])}
    shares = [at.OPACITY]
    if row[at.FILL] != at.NO_PAINT:
        shares.append(at.FILL_OPACITY)
        values |= {"fill-rule": "evenodd"} if row[at.EVEN_ODD] else {}
    if row[at.STROKE] != at.NO_PAINT:
        shares.append(at.STROKE_OPACITY)
        values |= {"stroke": _paint(row[at.STROKE]), "stroke-width": text(row[at.STROKE_WIDTH])}
        values |= {
            at.LABELS[0][field]: at.CHOICES[field][row[field]] for field in (at.CAP, at.JOIN) if row[field]
        }
    return values | {at.LABELS[0][field]: _share(row[field]) for field in shares if row[field] != at.ONE}


def _path_data(nodes: list[Numbers], text: Callable[[float], str]) -> str:
    parts = []
    for ring, members in groupby(nodes, lambda node: node[at.RING]):
        first, *rest = members
        parts.append(f"M{text(first[at.NX])} {text(first[at.NY])}")
        if ring & 1 and rest and first[at.SEGMENT] != at.STRAIGHT:
            rest.append(first)
        for start, (_, _, segment, x, y, in_x, in_y, _, _, arc) in zip([first, *rest], rest, strict=False):
            handles = f"{text(x + in_x)} {text(y + in_y)} " if segment else ""
            if segment == at.CUBIC:
                handles = (
                    f"{text(start[at.NX] + start[at.OUT_X])} {text(start[at.NY] + start[at.OUT_Y])} {handles}"
                )
            elif segment == at.ELLIPTIC:
                handles = f"{text(in_x)} {text(in_y)} {_share(arc >> 2)} {arc >> 1 & 1} {arc & 1} "
            parts.append(f"{at.SEGMENTS[segment]}{handles}{text(x)} {text(y)}")
        parts.append("Z" * (ring & 1))
    return "".join(parts)


def _gradient(row: Numbers, text: Callable[[float], str]) -> str:
    x, y, u, v, radius, a, b, c, d = row[at.GX : at.STOPS]
    if row[at.GRADIENT] == at.LINEAR:
        name, place = "linearGradient", f'x1="{text(x)}" y1="{text(y)}" x2="{text(x + u)}" y2="{text(y + v)}"'
    else:
        matrix = ""
        if (a, b, c, d) != (at.ONE, 0, 0, at.ONE):
            matrix = f' gradientTransform="matrix({" ".join(map(_share, (a, b, c, d)))} {text(x)} {text(y)})"'
            x = y = 0
        focus = f' fx="{text(x + u)}" fy="{text(y + v)}"' if u or v else ""
        name, place = "radialGradient", f'cx="{text(x)}" cy="{text(y)}" r="{text(radius)}"{focus}{matrix}'
    stops = []
    for first in range(at.FIRST_STOP, at.FIRST_STOP + 3 * row[at.STOPS], 3):
        offset, colour, opacity = row[first : first + 3]
        faded = f' stop-opacity="{_share(opacity)}"' if opacity != at.ONE else ""
        stops.append(f'<stop offset="{_share(offset)}" stop-color="#{colour:06x}"{faded}/>')
    return f'<{name} id="{SHADE}" gradientUnits="userSpaceOnUse" {place}>{"".join(stops)}</{name}>\n'
