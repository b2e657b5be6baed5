"""Seeds for a run that was given none: the picture traced into a stack of flat or graded shapes.

`segments` gives each point a paint. In a drawing, `areas` finds the smooth parts, `fields` and `inks` colour
them and the lines between, and `unmix` and `cells` place the edges. Then `shapes` draws: `regions` drops the
specks, `outlines` stacks what is left, and `guides`, `curves` and `joins` make each outline a few segments.
"""

import math

import numpy as np
from PIL import Image

from evstore.problems.svg.images import Pixels, is_opaque
from evstore.problems.svg.tracing import segments
from evstore.problems.svg.tracing.areas import denoised
from evstore.problems.svg.tracing.shapes import draw

DRAWING_PIXELS = 3_800_000
PHOTO_PIXELS = 300_000
"""A larger picture is averaged down to these before it is traced."""
FINEST_PHOTO = 0.85
PHOTO_TEXTURE = 0.4
DOUBTFUL_TEXTURE = 0.2, 0.7


def trace(pixels: Pixels, variant: int = 0) -> bytes:
    """A drawing of the picture in a viewBox of its size. The same arguments give the same bytes.

    Variant 0 is the best guess and 2 is finer. Variant 1 is coarser or, if the picture could be either a
    drawing or a photograph, takes it for the other.
    """
    coarseness = (1.0, 2.5, 0.6)[variant]
    colours = _reduced(pixels, DRAWING_PIXELS)
    # Seen closely enough, a photograph is smooth too. Only flat colour is sure to be a drawing's.
    codes = colours.view(np.uint32)
    flat_share = np.count_nonzero(codes[::4, 2:] == codes[::4, :-2]) / codes[::4].size
    texture, smooth_share = segments.texture(colours if flat_share > 0.7 else _reduced(pixels, PHOTO_PIXELS))
    photo = texture > (PHOTO_TEXTURE if flat_share > 0.25 else PHOTO_TEXTURE / 3)
    if variant == 1 and smooth_share > 0.7 and DOUBTFUL_TEXTURE[0] < texture < DOUBTFUL_TEXTURE[1]:
        photo, coarseness = not photo, 1.0
    if photo:
        # A photograph has no end of detail, so the finest variant sets the size of the result.
        coarseness, most = max(coarseness, FINEST_PHOTO), PHOTO_PIXELS
        if coarseness > 2:
            coarseness, most = coarseness / 2, most // 4
        found = segments.of_photo(_reduced(pixels, most), coarseness)
    else:
        found = segments.of_drawing(colours, coarseness)
    return draw(found, pixels.shape[1], pixels.shape[0], coarseness)


def warm() -> None:
    """Compile every stage, or load it from numba's cache, on a speck of a picture that needs them all."""
    sample = np.full((64, 48, 4), 255, np.uint8)
    sample[3:12, 3:12, :2], sample[12, 3:12, :2], sample[18, 2:22, 1:3] = 0, 128, 0
    y, x = np.indices((40, 48))
    sample[24:, :, 0], sample[24:, :, 1] = 5 * x, 6 * y  # no one gradient fits this
    for segmenter in (segments.of_drawing, segments.of_photo):
        draw(segmenter(sample, 1.0), 48, 64, 1.0)
    denoised(sample, np.zeros(sample.shape[:2], np.int32))


def _reduced(pixels: Pixels, most: int) -> Pixels:
    """Premultiplied, and averaged down by a whole factor, which keeps anti-aliased edges sharp."""
    image = Image.frombuffer("RGBX", pixels.shape[1::-1], np.ascontiguousarray(pixels), "raw", "RGBX", 0, 1)
    if not is_opaque(pixels):
        image = Image.fromarray(pixels).convert("RGBa")
    factor = math.ceil(math.sqrt(image.width * image.height / most))
    size = math.ceil(image.width / factor), math.ceil(image.height / factor)
    return np.array(image.resize(size, Image.Resampling.BOX))
