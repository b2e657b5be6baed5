"""A drawing's frame as the tables that the kernel reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evstore.errors import BadInput
from evstore.problems.svg.drawing.genome import DrawingFrame, Font
from evstore.problems.svg.drawing.writing import document
from evstore.problems.svg.kernel import records, scene
from evstore.problems.svg.kernel.records import layout
from evstore.problems.svg.markup.render import render
from evstore.problems.svg.target import to_tiles


@dataclass(frozen=True)
class Tables:
    """Each is the start of the scene's table of that name."""

    looks: NDArray[Any]
    glyphs: NDArray[np.float64]
    planes: NDArray[Any]
    plane_blocks: NDArray[np.uint8]
    fences: NDArray[Any]


def tables(frame: DrawingFrame, width: int, height: int) -> Tables:
    """For a working size of `width` by `height`."""
    looks, zoom = (
        np.zeros(len(frame.looks), layout(records.LookRow)),
        np.array([width / frame.width, height / frame.height] * 3),
    )
    glyphs, glyph_count = [np.zeros((0, 10))], 0
    sheets = {markup: None for look in frame.looks if (markup := look.plane) is not None}
    plane_of = {markup: index for index, markup in enumerate(sheets, 1)}
    for held, look in zip(looks, frame.looks, strict=True):
        unit = 10**look.digits
        held["matrix"] = np.array(look.matrix) * zoom / [unit, unit, unit, unit, 1, 1]
        held["outer"] = (np.array(look.outer) * zoom / unit)[:4]
        a, b, c, d = held["matrix"][:4]
        held["scale"], held["plane"] = abs(a * d - b * c) ** 0.5, plane_of.get(look.plane or "", 0)
        for name in ("digits", "freedom", "layer", "layer_opacity", "miter_limit", "other_font"):
            held[name] = getattr(look, name)
        held["group"] = look.groups[-1] if look.groups else -1
        held["dashes"][: len(look.dashes)] = np.array(look.dashes) * unit
        held["dash_count"], held["dash_offset"] = len(look.dashes), look.dash_offset * unit
        if look.font:
            segments, held["advance"] = _set_in_line(frame, look.font)
            held["first_glyph"], held["glyphs"] = glyph_count, len(segments)
            held["letters"], held["anchor"] = len(look.font.text), look.font.anchor
            glyphs.append(segments)
            glyph_count += len(segments)
    if glyph_count > scene.SEGMENT_ROOM:
        raise BadInput("The drawing has too much text to search. Remove some of it.")
    fences = [(f.order, f.group, f.open) for f in (frame.original.fences if frame.original else ())]
    planes = _planes(frame, list(sheets), width, height)
    return Tables(looks, np.concatenate(glyphs), *planes, np.array(fences, layout(records.FenceRow)))


def _set_in_line(frame: DrawingFrame, font: Font) -> tuple[NDArray[np.float64], float]:
    parts, advance = [], 0.0
    for index, letter in enumerate(font.text):
        glyph = frame.glyphs[font.face + letter]
        segments = np.frombuffer(glyph.segments, "<f4").reshape(-1, 9).astype(float)
        segments[:, 1::2] += advance
        parts.append(np.column_stack([segments, np.full(len(segments), index)]))
        advance += glyph.advance
    return np.concatenate(parts), advance


def _planes(
    frame: DrawingFrame, markups: list[str], width: int, height: int
) -> tuple[NDArray[Any], NDArray[np.uint8]]:
    """What CairoSVG draws, cut to the tiles that it reaches: alpha, then each colour."""
    planes, blocks, start = (
        np.zeros(len(markups) + 1, layout(records.Plane)),
        [np.zeros((0, 64), np.uint8)],
        0,
    )
    for index, markup in enumerate(markups, 1):
        pixels = render(document(frame, markup), width, height)
        rows, columns = (np.flatnonzero(pixels[..., 3].any(axis)) // 8 for axis in (1, 0))
        if len(rows):
            tiles = to_tiles(pixels[rows[0] * 8 : rows[-1] * 8 + 8, columns[0] * 8 : columns[-1] * 8 + 8])
            planes[index] = start, columns[0], rows[0], tiles.shape[1], tiles.shape[0]
            blocks.append(tiles[:, :, [3, 0, 1, 2]].transpose(2, 0, 1, 3).reshape(-1, 64))
            start += len(blocks[-1])
        if start > scene.PLANE_ROOM:
            raise BadInput(
                "The drawing has too many clips, masks, filters and images to search. Remove some."
            )
    return planes, np.concatenate(blocks)
