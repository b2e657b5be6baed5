"""Helpers that compare pictures under resvg, a renderer that evstore does not use."""

import io

import numpy as np
import resvg_py
from PIL import Image

from evstore.problems.svg.markup.normalize import normalize
from evstore.problems.svg.markup.read import read_svg, to_bytes
from evstore.problems.svg.reading.fonts import installed_family

FONT = installed_family("sans-serif")


def drawing(body, attributes='viewBox="0 0 64 64"'):
    namespaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f"<svg {namespaces} {attributes}>{body}</svg>".encode()


def normalised(data):
    return to_bytes(normalize(read_svg(data, "test.svg")))


def resvg(data, width=256):
    png = resvg_py.svg_to_bytes(
        svg_string=data.decode(),
        width=width,
        dpi=96,
        font_family=FONT,
        sans_serif_family=FONT,
        skip_system_fonts=b"text" not in data,
    )
    return np.asarray(Image.open(io.BytesIO(bytes(png))).convert("RGBA"))


def smooth(data, width=512):
    """The picture at an eighth of `width`. resvg takes four samples down a pixel, so at full size an edge
    that lies exactly on one of them flips a whole row with the last digit of a number."""
    return np.asarray(Image.fromarray(resvg(data, width)).reduce(8))


def share_off(one, other, by=8):
    """The share of pixels where two straight RGBA pictures differ by more than `by`, on black or white."""

    def on_backgrounds(pixels):
        alpha = pixels[..., 3:] / np.float32(255)
        return np.concatenate([pixels[..., :3] * alpha, pixels[..., :3] * alpha + 255 * (1 - alpha)], axis=2)

    assert one.shape == other.shape
    return float((np.abs(on_backgrounds(one) - on_backgrounds(other)).max(axis=2) > by).mean())
