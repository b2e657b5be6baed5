"""Draw one tile, upwards from the highest paint that fills it."""

import math
from typing import Any

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.kernel import pixels as px
from evstore.problems.svg.kernel.jit import compiled, inlined
from evstore.problems.svg.kernel.outline import place, to_own
from evstore.problems.svg.kernel.pixels import Pixels
from evstore.problems.svg.kernel.scene import FULL, PICTURED, WEIGHT, Record, Scene
from evstore.problems.svg.kernel.tiles import hides, winding

NEAR_COLOUR = 24


@compiled
def channel(colour: int, index: int) -> int:
    return colour >> (16 - 8 * index) & 255


@compiled
def distance(colour: int, other: int) -> int:
    """Alpha, if they have it, is in the top byte."""
    total = 0
    for c in range(-1, 3):
        total += abs(channel(colour, c) - channel(other, c))
    return total


@compiled
def nearest_flat(s: Scene, colour: int) -> int:
    """The nearest of the target's flat colours, or this one if it has none."""
    found = s.palette[0] if s.colours else colour
    for index in range(s.colours):
        if distance(colour, s.palette[index]) < distance(colour, found):
            found = s.palette[index]
    return int(found)


@compiled
def _aim_gradient(s: Scene, source: int, paint: Record) -> None:
    """Map pixels to where a linear gradient runs along x from 0 to 1, or a radial one is the unit disc."""
    row = s.shapes[source]
    u, v, radius = float(row[at.GU]), float(row[at.GV]), max(float(row[at.GR]), 1.0)
    a, b, c, d = u, v, -v, u
    if paint.kind == at.RADIAL:
        unit = radius / at.ONE
        a, b, c, d = row[at.GA] * unit, row[at.GB] * unit, row[at.GC] * unit, row[at.GD] * unit
        away = max(radius, math.sqrt(u * u + v * v) / 0.99)
        paint.focus_x, paint.focus_y = u / away, v / away
    area = a * d - b * c if a * d != b * c else 1.0
    place(s, source)
    for index in range(3):
        x, y = to_own(s, 1.0 * (index == 0), 1.0 * (index == 1))
        x0, y0 = to_own(s, 0.0, 0.0) if index < 2 else (float(row[at.GX]), float(row[at.GY]))
        paint.inverse[2 * index] = (d * (x - x0) - c * (y - y0)) / area
        paint.inverse[2 * index + 1] = (a * (y - y0) - b * (x - x0)) / area


@compiled
def set_paint(s: Scene, index: int, source: int) -> None:
    """Work out how a fill or stroke is drawn, from the shape in slot `source`."""
    row, paint, part = s.shapes[source], s.paints[index], index & 1
    look, colour = s.looks[row[at.LOOK]], row[at.FILL + part] + 0
    paint.kind = PICTURED if row[at.KIND] == at.PICTURE else row[at.GRADIENT] * (colour == at.SHADED)
    paint.even_odd, paint.plane = row[at.EVEN_ODD] * (1 - part), look.plane
    paint.alpha, paint.layer, paint.layer_opacity = (
        row[at.FILL_OPACITY + part] / at.ONE,
        look.layer,
        look.layer_opacity,
    )
    if (
        row[at.OPACITY] < at.ONE
        and not look.layer
        and row[at.FILL] != at.NO_PAINT
        and row[at.STROKE] != at.NO_PAINT
    ):
        paint.layer, paint.layer_opacity = -(index >> 1), row[at.OPACITY] / at.ONE
    else:
        paint.alpha *= row[at.OPACITY] / at.ONE
    paint.opaque = paint.alpha == 1 and not paint.layer and not paint.plane
    for c in range(3):
        paint.colour[c] = channel(colour, c)
    if paint.kind == at.LINEAR or paint.kind == at.RADIAL:
        _aim_gradient(s, source, paint)
        paint.stops = row[at.STOPS]
        for stop in range(paint.stops):
            first = at.FIRST_STOP + 3 * stop
            paint.ramp[stop, 4] = max(row[first] / at.ONE, paint.ramp[stop - 1, 4] if stop else 0.0)
            paint.ramp[stop, 3] = row[first + at.STOP_OPACITY] / at.ONE
            paint.opaque = paint.opaque and paint.ramp[stop, 3] == 1
            for c in range(3):
                paint.ramp[stop, c] = channel(row[first + at.STOP_COLOUR] + 0, c)


@compiled
def coordinates(s: Scene, tile: int) -> tuple[Pixels, Pixels]:
    return px.load(s.ramps[0]) + tile % s.columns * 8, px.load(s.ramps[1]) + tile // s.columns * 8


@compiled
def along(s: Scene, paint: Record, tile: int) -> Pixels:
    """How far along its gradient each pixel is."""
    (x, y), m = coordinates(s, tile), paint.inverse
    u = x * m[0] + y * m[2] + m[4]
    if paint.kind == at.LINEAR:
        return u
    u, v = u - paint.focus_x, x * m[1] + y * m[3] + (m[5] - paint.focus_y)
    room, towards = 1 - paint.focus_x**2 - paint.focus_y**2, u * paint.focus_x + v * paint.focus_y
    return (towards + px.root(towards * towards + (u * u + v * v) * room)) * (1 / room)


@compiled
def passed(paint: Record, t: Pixels, stop: int) -> Pixels:
    """How far each pixel has come from the stop before to this one, from 0 to 1."""
    start = paint.ramp[stop - 1, 4]
    return px.least(px.most((t - start) * (1 / max(paint.ramp[stop, 4] - start, 1e-6)), 0), 1)


@compiled
def _plane(s: Scene, index: int, tile: int, sheet: int) -> Pixels:
    plane = s.planes[index]
    column, row = tile % s.columns - plane.column, tile // s.columns - plane.row
    if not (0 <= column < plane.columns and 0 <= row < plane.rows):
        return px.spread(0)
    return px.load(s.plane_blocks[plane.start + (sheet * plane.rows + row) * plane.columns + column])


@compiled
def _shade(s: Scene, paint: Record, tile: int, out: Any, channels: int) -> None:
    """Write the straight colour of a gradient or a picture."""
    if paint.kind == PICTURED:
        for c in range(channels):
            px.store(out[c], _plane(s, paint.plane, tile, c + 1) if c < 3 else px.spread(1))
        return
    t, second = along(s, paint, tile), min(paint.stops - 1, 1)
    share = passed(paint, t, second)
    for c in range(channels):
        px.store(out[c], share * (paint.ramp[second, c] - paint.ramp[0, c]) + paint.ramp[0, c])
    for stop in range(2, paint.stops):
        share = passed(paint, t, stop)
        for c in range(channels):
            px.store(out[c], px.load(out[c]) + share * (paint.ramp[stop, c] - paint.ramp[stop - 1, c]))


@inlined
def coverage(s: Scene, entry: Record, tile: int) -> Pixels:
    paint, turns = s.paints[entry.paint], px.absolute(winding(s, entry)) * (1 / FULL)
    cover = px.absolute(turns - px.rounded(turns * 0.5) * 2) if paint.even_odd else px.least(turns, 1)
    return cover * _plane(s, paint.plane, tile, 0) * (1 / 255) if paint.plane else cover


@inlined
def _blend(sheet: Any, value: Pixels, share: Pixels) -> None:
    """In this order, a pixel that is fully covered keeps no trace of what it hides."""
    px.store(sheet, px.load(sheet) - px.load(sheet) * share + value * share)


@compiled
def _change_layer(s: Scene, opacity: float) -> None:
    """Fade what was painted since the last change of layer."""
    for c in range(len(s.shown)):
        if opacity < 1:
            _blend(s.shown[c], px.load(s.backdrop[c]), 1 - opacity)
        px.store(s.backdrop[c], px.load(s.shown[c]))


@compiled
def paint_tile(s: Scene, tile: int, watched: int) -> None:
    """As `compose`, but not rounded, and with no alpha if the target is opaque."""
    index, count = s.top[tile] + 0, 0
    while index and not hides(s, s.entries[index]):
        s.showing[count], count, index = index, count + 1, s.entries[index].below + 0
    ground = s.paints[s.entries[index].paint]
    if index and ground.kind != at.FLAT:
        _shade(s, ground, tile, s.shown[:], 3)
    else:
        for c in range(3):
            px.store(s.shown[c], ground.colour[c] if index else 255 * (s.channels == 3))
    if s.channels == 4:
        px.store(s.shown[3], 255 * (index != 0))
    if watched:
        px.store(s.shown[WEIGHT], s.entries[index].paint == watched)
    layer, opacity = 0, 1.0
    for n in range(count - 1, -1, -1):
        entry = s.entries[s.showing[n]]
        paint = s.paints[entry.paint]
        if paint.layer != layer:
            _change_layer(s, opacity)
            layer, opacity = paint.layer, paint.layer_opacity if paint.layer else 1.0
        if paint.kind == at.FLAT:
            share = coverage(s, entry, tile) * paint.alpha
            for c in range(3):
                _blend(s.shown[c], paint.colour[c], share)
        else:
            _shade(s, paint, tile, s.shade[:], 4)
            share = coverage(s, entry, tile) * paint.alpha * px.load(s.shade[3])
            for c in range(3):
                _blend(s.shown[c], px.load(s.shade[c]), share)
        if s.channels == 4:
            _blend(s.shown[3], 255.0, share)
        if watched:
            _blend(s.shown[WEIGHT], 1.0 * (entry.paint == watched), share)
    if layer:
        _change_layer(s, opacity)


@compiled
def compose(s: Scene, tile: int, watched: int) -> None:
    """Leave the tile in `s.shown`, with each pixel's share of the `watched` paint as its sheet WEIGHT."""
    paint_tile(s, tile, watched)
    for c in range(4):
        px.store(s.shown[c], px.rounded(px.load(s.shown[c])) if c < s.channels else px.spread(255))


@compiled
def inside(s: Scene, tile: int) -> Pixels:
    """1 for the pixels that are part of the image."""
    return px.load(s.inside[s.borders[tile]])


@compiled
def keep_tile(s: Scene, tile: int) -> None:
    compose(s, tile, 0)
    for c in range(4):
        px.store(s.picture[tile, c], px.load(s.shown[c]))


@compiled
def take_picture(s: Scene) -> None:
    for tile in range(s.columns * s.rows):
        keep_tile(s, tile)
