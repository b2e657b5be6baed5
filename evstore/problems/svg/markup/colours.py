"""CSS colours as six-digit hex and an alpha."""

import re
from functools import lru_cache
from typing import NamedTuple

from tinycss2 import color4

_HEX = re.compile(r"#[0-9a-f]{6}")
# Rows of the maps from CIE XYZ, under each white point, to linear sRGB.
_FROM_XYZ = {
    "xyz-d65": (
        (3.2409699, -1.5373832, -0.4986108),
        (-0.9692436, 1.8759675, 0.0415551),
        (0.0556301, -0.2039770, 1.0569715),
    ),
    "xyz-d50": (
        (3.1341360, -1.6173863, -0.4906619),
        (-0.9787955, 1.9162546, 0.0334427),
        (0.0719554, -0.2289768, 1.4053861),
    ),
}
_FROM_LINEAR_P3 = (
    (1.2249402, -0.2249402, 0),
    (-0.0420570, 1.0420570, 0),
    (-0.0196376, -0.0786360, 1.0982736),
)
_XYZ_OF = {"lab": "xyz-d50", "lch": "xyz-d50", "oklab": "xyz-d65", "oklch": "xyz-d65", "xyz": "xyz-d65"}


class Colour(NamedTuple):
    hex: str
    alpha: float = 1.0

    @property
    def rgb(self) -> tuple[int, int, int]:
        red, green, blue = bytes.fromhex(self.hex[1:])
        return red, green, blue


def to_hex(red: float, green: float, blue: float) -> str:
    """Channels of 0 to 255, rounded and held in that range."""
    return "#" + bytes(int(min(255, max(0, channel)) + 0.5) for channel in (red, green, blue)).hex()


@lru_cache(maxsize=4096)
def parse(text: str) -> Colour | None:
    """The colour in sRGB, or None for anything else: `none`, `currentColor`, `url()` or an error."""
    if _HEX.fullmatch(text):
        return Colour(text)
    try:
        colour = color4.parse_color(text)
        if not isinstance(colour, color4.Color):
            return None
        return Colour(to_hex(*(255 * channel for channel in _srgb(colour))), colour.alpha)
    except (ValueError, ArithmeticError, NotImplementedError):
        # tinycss2 raises on `color()`, on huge numbers and on a space that it cannot convert.
        return None


def _srgb(colour: color4.Color) -> list[float]:
    if colour.space == "hsl":
        hue, *shares = (value or 0.0 for value in colour.coordinates)
        colour = color4.Color("hsl", (hue, *(min(100, max(0, share)) for share in shares)), 1)
    space = _XYZ_OF.get(colour.space, colour.space)
    if space not in (*_FROM_XYZ, "display-p3", "srgb-linear"):
        return list(colour.to("srgb").coordinates)
    values = [value or 0.0 for value in (colour if colour.space == "xyz" else colour.to(space)).coordinates]
    if space == "display-p3":
        values = [v / 12.92 if v <= 0.04045 else ((v + 0.055) / 1.055) ** 2.4 for v in values]
    if space != "srgb-linear":
        rows = _FROM_XYZ.get(space, _FROM_LINEAR_P3)
        values = [sum(k * v for k, v in zip(row, values, strict=True)) for row in rows]
    return [12.92 * v if v <= 0.0031308 else 1.055 * v ** (1 / 2.4) - 0.055 for v in values]
