"""Draw a sketch with cairo, several times enlarged: its colours, and which figure is on top where."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from PIL import Image

from evstore.problems.svg.images import Pixels
from evstore.problems.svg.markup.render import load_cairo
from evstore.problems.svg.tracing.arrays import Labels, Mask
from evstore.problems.svg.tracing.paints import Paint
from evstore.problems.svg.tracing.sketches import END, LINE, Figure, Linework, course, spread

_PIECES = np.array([1, 4, 1, 8, 8, 0])
"""How many cubic curves stand for each kind of segment."""


def render(
    sketch: Linework, backing: Paint | None, size: tuple[int, int], zoom: int
) -> tuple[Pixels, Labels]:
    """Its premultiplied picture, and enlarged, the number of the figure on top. The backing is 0."""
    cairo, shape = load_cairo(), (size[1] * zoom, size[0] * zoom)
    words, tops = np.zeros(shape, np.uint32), np.zeros(shape, np.int32)
    pen, marker = (_pen(cairo, cells, zoom) for cells in (words, tops))
    marker.set_antialias(cairo.ANTIALIAS_NONE)
    if backing is not None:
        _dip(cairo, pen, backing)
        pen.paint()
    for number, (figure, outline) in enumerate(zip(sketch.figures(), _outlines(sketch), strict=True), 1):
        _dip(cairo, pen, figure.paint)
        marker.set_source_rgb(0, (number >> 8) / 255, (number & 255) / 255)
        for context in (pen, marker):
            outline(context)
            _finish(cairo, context, figure)
    # As CMYK, Pillow averages the four channels each by itself. Cairo's are blue, green, red and alpha.
    large = Image.frombuffer("CMYK", shape[::-1], words.astype("<u4", copy=False), "raw", "CMYK", 0, 1)
    return np.asarray(large.reduce(zoom))[..., [2, 1, 0, 3]], tops & 0xFFFF


def covered(sketch: Linework, shape: tuple[int, ...], corner: complex, zoom: int) -> Mask:
    """The cells that its first figure covers, from the point `corner`."""
    cairo, cells = load_cairo(), np.zeros(shape, np.uint32)
    pen = _pen(cairo, cells, zoom)
    pen.translate(-corner.real, -corner.imag)
    pen.set_antialias(cairo.ANTIALIAS_NONE)
    next(_outlines(sketch))(pen)
    _finish(cairo, pen, sketch.figures()[0])
    return np.asarray(cells > 0)


def _pen(cairo: Any, cells: Any, zoom: int) -> Any:
    pen = cairo.Context(cairo.ImageSurface(cairo.FORMAT_ARGB32, *cells.shape[::-1], cells.data.cast("B")))
    pen.scale(zoom, zoom)
    pen.set_tolerance(0.004 * zoom)
    pen.set_miter_limit(4)
    return pen


def _outlines(sketch: Linework) -> Iterator[Callable[[Any], None]]:
    """For each figure, what makes it a context's path."""
    counts = _PIECES[sketch.kinds]
    owners, turns = spread(counts)
    kinds, ends, step = sketch.kinds[owners], sketch.ends()[owners], 1 / counts[owners]
    (start, leaving), (end, arriving) = (course(kinds, ends, (turns + at) * step) for at in (0, 1))
    # A third of the velocity is a little short for a piece of a circle.
    reach = step / 3 * (1 + (step < 1) * np.angle(arriving * leaving.conj()) ** 2 / 47.5)
    rows = np.column_stack([start, start + leaving * reach, end - arriving * reach, end]).view(float).tolist()
    straight = (kinds == LINE).tolist()
    bounds = np.searchsorted(owners, np.append(sketch.starts, len(counts))).tolist()
    closed = (sketch.kinds[np.r_[sketch.starts[1:], len(counts)] - 1] != END).tolist()
    firsts = np.searchsorted(sketch.figure_of[sketch.starts], np.arange(len(sketch.widths) + 1)).tolist()

    for figure in range(len(sketch.widths)):

        def outline(pen: Any, figure: int = figure) -> None:
            for chain in range(firsts[figure], firsts[figure + 1]):
                pen.move_to(*rows[bounds[chain]][:2])
                for piece in range(bounds[chain], bounds[chain + 1]):
                    pen.line_to(*rows[piece][6:]) if straight[piece] else pen.curve_to(*rows[piece][2:])
                if closed[chain]:
                    pen.close_path()

        yield outline


def _finish(cairo: Any, pen: Any, figure: Figure) -> None:
    if not figure.width:
        pen.fill()
        return
    pen.set_line_width(figure.width)
    pen.set_line_cap(getattr(cairo, f"LINE_CAP_{figure.cap.upper()}"))
    pen.set_line_join(getattr(cairo, f"LINE_JOIN_{figure.join.upper()}"))
    pen.stroke()


def _dip(cairo: Any, pen: Any, paint: Paint) -> None:
    alphas = paint.stops[:, 3:]
    colours = np.hstack([paint.stops[:, :3] / np.maximum(alphas, 1), alphas / 255]).tolist()
    if paint.flat:
        pen.set_source_rgba(*colours[0])
        return
    x, y, across, down = paint.geometry.tolist()
    source = (
        cairo.RadialGradient(0, 0, 0, 0, 0, 1) if paint.radial else cairo.LinearGradient(x, y, across, down)
    )
    if paint.radial:
        source.set_matrix(cairo.Matrix(1 / across, 0, 0, 1 / down, -x / across, -y / down))
    for offset, colour in zip(paint.offsets.tolist(), colours, strict=True):
        source.add_color_stop_rgba(offset, *colour)
    pen.set_source(source)
