"""Draws SVG into an array, through CairoSVG."""

from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from evstore.errors import BadInput, EvstoreError

_BAND_ROWS = 128
"""Converted at a time, so that a large picture needs no large temporaries."""


def load_cairo() -> ModuleType:
    """The `cairocffi` module, or an error that says how to install the C library behind it."""
    try:
        import cairocffi
    except OSError as error:
        raise EvstoreError(
            "Drawing needs the cairo library, which was not found. Install it with `apt install libcairo2` "
            "(Debian, Ubuntu), `dnf install cairo` (Fedora), `brew install cairo` (macOS) "
            "or `conda install cairo` (any system, Windows too)."
        ) from error
    module: ModuleType = cairocffi
    return module


def render_premultiplied(svg: bytes, width: int, height: int) -> NDArray[np.uint8]:
    """The drawing as height x width x RGBA, each colour multiplied by its alpha."""
    cairo = load_cairo()
    from evstore.problems.svg.markup.surface import draw

    try:
        surface = draw(svg, width, height)
    except (
        cairo.CairoError,
        ArithmeticError,
        AssertionError,
        AttributeError,
        EOFError,
        LookupError,
        MemoryError,
        OSError,
        RuntimeError,
        SyntaxError,
        TypeError,
        ValueError,
    ) as error:
        # CairoSVG has no error of its own: a value that it cannot read raises whatever it trips on.
        raise BadInput(
            f"The drawing cannot be rendered ({type(error).__name__}: {error}). "
            "Write that value as a plain number, or remove it."
        ) from error
    # Cairo packs ARGB into a native word.
    words = np.frombuffer(surface.get_data(), np.uint32).reshape(height, width)
    swapped = np.empty((height, width), "<u4")
    for top in range(0, height, _BAND_ROWS):
        band = words[top : top + _BAND_ROWS]
        swapped[top : top + _BAND_ROWS] = (band & 0xFF00FF00) | ((band >> 16) & 0xFF) | ((band & 0xFF) << 16)
    return swapped.view(np.uint8).reshape(height, width, 4)


def render(svg: bytes, width: int, height: int) -> NDArray[np.uint8]:
    """The drawing as height x width x RGBA with straight alpha. It opens no file and no address."""
    pixels = render_premultiplied(svg, width, height)
    partial = (pixels[..., 3] > 0) & (pixels[..., 3] < 255)
    edge = pixels[partial].astype(np.uint16)
    alpha = edge[:, 3:]
    edge[:, :3] = np.minimum((edge[:, :3] * 255 + alpha // 2) // alpha, 255)
    pixels[partial] = edge
    return pixels
