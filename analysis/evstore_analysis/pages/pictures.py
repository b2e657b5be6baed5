"""Drawings as `data:` addresses. Inside an <img> no script runs and nothing is fetched, whoever drew it."""

import io
import re
from base64 import b64encode
from collections import Counter
from dataclasses import dataclass
from typing import Any

from PIL import Image

from evstore import BadInput, Drawing
from evstore.problems.plain import is_svg

_SIDES_PX = (640, 448, 320, 192, 96)
_MOST_COLOURS = 64
_CORNERS = {"rect": 4, "circle": 4, "ellipse": 4, "line": 2, "text": 1, "image": 4, "use": 1}
_PAINT = re.compile(r"(?<![\w-])(?:fill|stroke|stop-color)\s*[:=]\s*[\"']?([^;\"'}<>]{1,60})")
_OUTLINED = (
    "<style>path,rect,circle,ellipse,line,polygon,polyline,text{fill:none!important;stroke:#e0128c!important;"
    "stroke-width:1px!important;stroke-opacity:1!important;opacity:1!important;stroke-dasharray:none!important;"
    "vector-effect:non-scaling-stroke!important}"
    "mask :is(path,rect,circle,ellipse,polygon){fill:#fff!important}</style>"
)


@dataclass(frozen=True)
class Anatomy:
    """`palette` has each colour and how often it is named. `outlines` is a picture of the shapes' edges."""

    shapes: int
    nodes: int
    bytes: int
    palette: list[tuple[str, int]]
    colours: int
    outlines: str


def is_drawing(content: Any) -> bool:
    return isinstance(content, str) and is_svg(content)


def drawing(svg: str, most_bytes: int) -> str | None:
    """The drawing itself if it fits, and otherwise its pixels. None if it cannot be drawn."""
    from evstore.problems.svg.markup import read

    try:
        root = read.read_svg(svg.encode(errors="replace"), "the drawing")
        if len(whole := Drawing(svg).as_address()) <= most_bytes:
            return whole
        from evstore.problems.svg.markup import fit, render

        side = _SIDES_PX[0]
        return _shrunk(
            Image.fromarray(render.render(read.to_bytes(fit.fit(root, side, side)), side, side)), most_bytes
        )
    except BadInput:
        return None


def target(png: bytes, most_bytes: int) -> str | None:
    if len(whole := _address(png, "png")) <= most_bytes:
        return whole
    try:
        with Image.open(io.BytesIO(png), formats=["PNG"]) as image:
            return _shrunk(image.convert("RGBA"), most_bytes)
    except (OSError, Image.DecompressionBombError):
        return None


def anatomy(svg: str) -> Anatomy | None:
    """None if the drawing cannot be read."""
    from evstore.problems.svg.markup import colours, pathdata, read

    try:
        root = read.read_svg(data := svg.encode(errors="replace"), "the drawing")
    except BadInput:
        return None
    nodes = []
    for element in root.iter("{*}*"):
        tag = str(element.tag).rpartition("}")[2]
        if tag in ("path", "polygon", "polyline"):
            path = element.get("d") or f"M{element.get('points', '')}"
            nodes.append(sum(letter not in "zZ" for letter, _ in pathdata.parse(path)))
        elif tag in _CORNERS:
            nodes.append(_CORNERS[tag])
    used = Counter(colour.hex for paint in _PAINT.findall(svg) if (colour := colours.parse(paint.strip())))
    body, _, end = svg.rpartition("</svg>")
    outlines = Drawing(f"{body}{_OUTLINED}</svg>" if body else end).as_address()
    return Anatomy(len(nodes), sum(nodes), len(data), used.most_common(_MOST_COLOURS), len(used), outlines)


def _address(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{b64encode(data).decode()}"


def _shrunk(image: Image.Image, most_bytes: int) -> str | None:
    for side in _SIDES_PX:
        image.thumbnail((side, side))
        image.save(buffer := io.BytesIO(), "webp", quality=85)
        if len(small := _address(buffer.getvalue(), "webp")) <= most_bytes:
            return small
    return None
