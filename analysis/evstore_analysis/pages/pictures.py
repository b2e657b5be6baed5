"""Pictures as `data:` addresses. Inside an <img> no script runs and nothing is fetched, whoever drew it."""

import io
from base64 import b64encode
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

import vl_convert
from PIL import Image

from evstore import BadInput, Drawing

if TYPE_CHECKING:
    from evstore_analysis.charts import Chart

_SIDES_PX = (640, 448, 320, 192, 96)


@dataclass(frozen=True)
class Picture:
    title: str
    address: Future[str]


class Easel(ThreadPoolExecutor):
    """Draws charts here, so that the page needs no chart library, while the caller's queries go on."""

    def __init__(self) -> None:
        super().__init__(1)
        self.submit(import_module, "altair")
        self.submit(_chart, {"data": {"values": []}, "mark": "point"})

    def draw(self, charts: Iterable["Chart"]) -> list[Picture]:
        """Those that have any data."""
        specs = (chart.to_dict(validate=False) for chart in charts)
        return [
            Picture(s["title"]["text"], self.submit(_chart, s)) for s in specs if any(s["datasets"].values())
        ]


def _address(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{b64encode(data).decode()}"


def drawing(svg: Drawing, most_bytes: int) -> str | None:
    """The drawing itself if it fits, and otherwise its pixels. None if it cannot be drawn."""
    if len(whole := svg.as_address()) <= most_bytes:
        return whole
    from evstore.problems.svg.markup import fit, read, render

    try:
        side = _SIDES_PX[0]
        fitted = read.to_bytes(
            fit.fit(read.read_svg(svg.encode(errors="replace"), "the drawing"), side, side)
        )
        return _shrunk(Image.fromarray(render.render(fitted, side, side)), most_bytes)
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


def _chart(spec: dict[str, Any]) -> str:
    return _address(vl_convert.vegalite_to_svg(spec).encode(), "svg+xml")


def _shrunk(image: Image.Image, most_bytes: int) -> str | None:
    for side in _SIDES_PX:
        image.thumbnail((side, side))
        image.save(buffer := io.BytesIO(), "webp", quality=85)
        if len(small := _address(buffer.getvalue(), "webp")) <= most_bytes:
            return small
    return None
