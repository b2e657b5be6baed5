"""Pictures as `data:` addresses. Inside an <img> no script runs and nothing is fetched, whoever drew it."""

import io
from base64 import b64encode

from PIL import Image

from evstore import BadInput

_SIDES_PX = (640, 448, 320, 192, 96)


def address(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{b64encode(data).decode()}"


def drawing(svg: str, most_bytes: int) -> str | None:
    """The drawing itself if it fits, and otherwise its pixels. None if it cannot be drawn."""
    data = svg.encode(errors="replace")
    if len(whole := address(data, "svg+xml")) <= most_bytes:
        return whole
    from evstore.problems.svg.markup import fit, read, render

    try:
        side = _SIDES_PX[0]
        fitted = read.to_bytes(fit.fit(read.read_svg(data, "the drawing"), side, side))
        return _shrunk(Image.fromarray(render.render(fitted, side, side)), most_bytes)
    except BadInput:
        return None


def target(png: bytes, most_bytes: int) -> str | None:
    if len(whole := address(png, "png")) <= most_bytes:
        return whole
    try:
        with Image.open(io.BytesIO(png), formats=["PNG"]) as image:
            return _shrunk(image.convert("RGBA"), most_bytes)
    except (OSError, Image.DecompressionBombError):
        return None


def _shrunk(image: Image.Image, most_bytes: int) -> str | None:
    for side in _SIDES_PX:
        image.thumbnail((side, side))
        image.save(buffer := io.BytesIO(), "webp", quality=85)
        if len(small := address(buffer.getvalue(), "webp")) <= most_bytes:
            return small
    return None
