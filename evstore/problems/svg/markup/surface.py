"""CairoSVG's surface, corrected where it draws otherwise than a browser."""

from typing import Any

from cairosvg.parser import Tree
from cairosvg.surface import PNGSurface


def draw(svg: bytes, width: int, height: int) -> Any:
    """A cairo image surface that holds the drawing."""
    if not svg:
        # Given no bytes, CairoSVG would look for a file.
        raise ValueError("it is empty")
    surface = PNGSurface(Tree(bytestring=svg), None, 96, None, width, height, 1, width, height).cairo
    surface.flush()
    return surface
