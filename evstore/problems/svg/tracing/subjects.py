"""What is to be traced: the picture, cleaned if it is a scan, and in the colours that were asked for."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from evstore.problems.svg import flaws
from evstore.problems.svg.images import Pixels, is_opaque
from evstore.problems.svg.options import Colouring
from evstore.problems.svg.tracing import blocks, enlargements, jpegs, scans, segments
from evstore.problems.svg.tracing.arrays import Floats, Ints, Labels
from evstore.problems.svg.tracing.paints import premultiplied
from evstore.problems.svg.tracing.palettes import repainted
from evstore.problems.svg.tracing.segments import Artwork, Segments
from evstore.problems.svg.tracing.shapes import draw

DRAWING_PIXELS = 3_800_000
PHOTO_PIXELS = 300_000
"""A larger picture is averaged down to these before it is traced."""
FINEST_PHOTO = 0.85
PHOTO_TEXTURE = 0.4
LEAST_FLAT = 0.25
"""Seen closely enough, a photograph is smooth too. Only flat colour is sure to be a drawing's."""
DOUBTFUL_TEXTURE = 0.2, 0.7
SCAN_COARSENESS = 6.0
"""The edges of ink wobble with the paper, and that is not worth drawing."""


@dataclass(frozen=True)
class Subject:
    pixels: Pixels
    size: tuple[int, int]
    """The width and height of the drawing. `pixels` may have been averaged down."""
    palette: Floats | None = None
    """The only colours that it may be drawn in, premultiplied."""
    coarseness: float = 1.0
    blocky: bool = False

    @classmethod
    def of(cls, pixels: Pixels) -> "Subject":
        """The picture as it is."""
        return cls(pixels, (pixels.shape[1], pixels.shape[0]))

    def target(self) -> Pixels:
        """At the size of the drawing."""
        return np.array(Image.fromarray(self.pixels).resize(self.size, Image.Resampling.BILINEAR))

    @cached_property
    def artwork(self) -> Artwork:
        colours = _reduced(self.pixels, DRAWING_PIXELS)
        colours, noisy = enlargements.original(colours) or (colours, False)
        if (softness := flaws.softness(colours)) > 1.6 and min(colours.shape[:2]) > 64 * 1.6:
            # Blur hides no detail at this size, and noise is averaged away.
            colours = _resized(colours, min(softness, 4, min(colours.shape[:2]) / 64))
        if softness > flaws.SOFT or (restored := jpegs.restored(colours)) is None:
            return Artwork(colours, colours, float(noisy))
        return Artwork(restored[0], jpegs.with_brightness(restored[0], colours), restored[1])


def subject_of(pixels: Pixels, colouring: Colouring) -> Subject:
    size, palette, coarseness = (pixels.shape[1], pixels.shape[0]), None, 1.0
    if blocks.is_blocky(pixels):
        pixels = _repainted_blocks(pixels, colouring) if colouring else pixels
        if colouring.colours is not None:
            palette = premultiplied(np.unique(pixels.view(np.uint32)).view(np.uint8).reshape(-1, 4))
        return Subject(pixels, size, palette, blocky=True)
    if scan := scans.cleaned(pixels):
        pixels, coarseness = scan[0], SCAN_COARSENESS
        palette = np.column_stack([scan[1], np.full(len(scan[1]), 255.0)])
    if not colouring:
        return Subject(pixels, size, palette, coarseness)
    found = _segmented(Subject(pixels, size, palette), 0, graded=colouring.colours is None)[0]
    colours = found.fields.palette()
    new = repainted(colours, *_extents(found.labels, len(colours)), colouring)
    if colouring.colours is not None or palette is not None:
        palette = np.unique(new, axis=0)
    return Subject(_straight(found.picture(new)), size, palette, coarseness * found.doubt**2)


def trace(subject: Subject, variant: int = 0, names_shapes: bool = False) -> bytes:
    """A drawing in a viewBox of the subject's size. The same arguments give the same bytes.

    Variant 0 is the best guess and 2 is finer. Variant 1 is coarser or, if the picture could be either a
    drawing or a photograph, takes it for the other.
    """
    if subject.blocky:
        return blocks.draw_blocks(subject.pixels).text(names_shapes)
    found, coarseness = _segmented(subject, variant, graded=subject.palette is None)
    return draw(found, *subject.size, coarseness * subject.coarseness).text(names_shapes)


def is_photo(subject: Subject) -> bool:
    return not subject.blocky and subject.palette is None and _kind(subject)[0]


def warm_for_photos() -> None:
    """Compile what tracing a photograph needs, or load it from numba's cache."""
    y, x = np.indices((48, 48))
    sample = np.dstack([5 * x, 5 * y, 200 * (x > y), 0 * x + 255]).astype(np.uint8)
    draw(segments.of_photo(sample, 1.0, True), 48, 48, 1.0)


def _flat_share(colours: Pixels) -> float:
    codes = colours.view(np.uint32)
    return np.count_nonzero(codes[::4, 2:] == codes[::4, :-2]) / codes[::4].size


def _kind(subject: Subject) -> tuple[bool, bool]:
    """Whether it is a photograph, and whether that is in doubt."""
    colours, flat_share = subject.artwork.colours, _flat_share(subject.artwork.colours)
    if flat_share <= 0.7 and colours[..., 0].size > PHOTO_PIXELS:
        colours = _reduced(subject.pixels, PHOTO_PIXELS)
    texture, smooth_share = segments.texture(colours)
    photo = texture > (PHOTO_TEXTURE if flat_share > LEAST_FLAT else PHOTO_TEXTURE / 3)
    return photo, smooth_share > 0.7 and DOUBTFUL_TEXTURE[0] < texture < DOUBTFUL_TEXTURE[1]


def _segmented(subject: Subject, variant: int, graded: bool) -> tuple[Segments, float]:
    pixels, coarseness = subject.pixels, (1.0, 2.5, 0.6)[variant]
    photo, doubtful = _kind(subject) if subject.palette is None else (False, False)
    if variant == 1 and doubtful:
        photo, coarseness = not photo, 1.0
    if not photo:
        return segments.of_drawing(subject.artwork, coarseness, graded, subject.palette), coarseness
    # A photograph has no end of detail, so the finest variant sets the size of the result.
    coarseness, most = max(coarseness, FINEST_PHOTO), PHOTO_PIXELS
    if coarseness > 2:
        coarseness, most = coarseness / 2, most // 4
    return segments.of_photo(_reduced(pixels, most), coarseness, graded), coarseness


def _repainted_blocks(pixels: Pixels, colouring: Colouring) -> Pixels:
    codes = np.ascontiguousarray(pixels).view(np.uint32)[..., 0]
    found = np.unique(codes)
    labels, colours = np.searchsorted(found, codes), premultiplied(found.view(np.uint8).reshape(-1, 4))
    return _straight(repainted(colours, *_extents(labels, len(colours)), colouring))[labels]


def _extents(labels: Labels | Ints, count: int) -> tuple[Floats, Floats]:
    """How much of the picture, and of its border, has each label."""
    rim = np.hstack([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    return np.bincount(labels.ravel(), minlength=count).astype(float), np.bincount(
        rim, minlength=count
    ).astype(float)


def _straight(colours: Floats) -> Pixels:
    alpha = colours[..., 3:].round()
    plain = np.where(alpha > 0, colours[..., :3] * 255 / np.maximum(colours[..., 3:], 0.5), 0)
    return np.concatenate([plain.round().clip(0, 255), alpha], axis=-1).astype(np.uint8)


def _reduced(pixels: Pixels, most: int) -> Pixels:
    """Premultiplied, and averaged down by a whole factor, which keeps anti-aliased edges sharp."""
    colours = pixels if is_opaque(pixels) else np.asarray(Image.fromarray(pixels).convert("RGBa"))
    return _resized(colours, math.ceil(math.sqrt(colours[..., 0].size / most)))


def _resized(colours: Pixels, factor: float) -> Pixels:
    """As CMYK, Pillow averages the four channels each by itself."""
    height, width = colours.shape[:2]
    image = Image.frombuffer("CMYK", (width, height), np.ascontiguousarray(colours), "raw", "CMYK", 0, 1)
    # At other factors a box takes uneven numbers of pixels, which makes a straight edge wobble.
    kind = Image.Resampling.BOX if factor % 1 == 0 else Image.Resampling.HAMMING
    return np.array(image.resize((math.ceil(width / factor), math.ceil(height / factor)), kind))
