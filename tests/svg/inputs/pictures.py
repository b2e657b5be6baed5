"""Pictures for tests, drawn by a renderer that evstore does not use."""

import io

import numpy as np
import resvg_py
from PIL import Image

from evstore.problems.svg.images import flatten


def svg(body, width=96, height=96):
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}">{body}</svg>'


def rendered(drawing, width=96, height=96):
    text = drawing if isinstance(drawing, str) else drawing.decode()
    png = resvg_py.svg_to_bytes(svg_string=text, width=width, height=height)
    return np.array(Image.open(io.BytesIO(bytes(png))).convert("RGBA"))


def mean_error(picture, target):
    """The worse of the errors on white and on black."""
    return max(np.abs(flatten(picture, g).astype(int) - flatten(target, g)).mean() for g in (0, 255))


LOGO = svg(
    '<rect width="96" height="96" fill="#fdf6e3"/><circle cx="40.3" cy="44.6" r="29.2" fill="#c8102e"/>'
    '<path d="M30.2 88.4L52.7 36.3 90.1 70.6Z" fill="#1d3c78"/>'
)
