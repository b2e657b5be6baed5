"""Draw one tile from the top paint down, and compare it with the target."""

import math

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.kernel import pixels as px
from evstore.problems.svg.kernel.jit import compiled
from evstore.problems.svg.kernel.outline import place, to_own
from evstore.problems.svg.kernel.pixels import Pixels
from evstore.problems.svg.kernel.scene import FULL, PICTURED, Record, Scene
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
def _shade(s: Scene, paint: Record, tile: int) -> None:
    if paint.kind == PICTURED:
        for c in range(3):
            px.store(s.shade[c], _plane(s, paint.plane, tile, c + 1))
        px.store(s.shade[3], 1)
        return
    t = along(s, paint, tile)
    for c in range(4):
        px.store(s.shade[c], paint.ramp[0, c])
    for stop in range(1, paint.stops):
        share = passed(paint, t, stop)
        for c in range(4):
            px.store(
                s.shade[c], px.load(s.shade[c]) + share * (paint.ramp[stop, c] - paint.ramp[stop - 1, c])
            )


@compiled
def coverage(s: Scene, entry: Record, tile: int) -> Pixels:
    paint, turns = s.paints[entry.paint], px.absolute(winding(s, entry)) * (1 / FULL)
    cover = px.absolute(turns - px.rounded(turns * 0.5) * 2) if paint.even_odd else px.least(turns, 1)
    return cover * _plane(s, paint.plane, tile, 0) * (1 / 255) if paint.plane else cover


@compiled
def compose(s: Scene, tile: int, watched: int) -> None:
    """Leave the tile in `s.shown`, and in `s.weight` each pixel's share of the `watched` paint."""
    red = green = blue = px.spread(0)
    clear = outer = px.spread(1)
    index, layer, opacity = s.top[tile], 0, 1.0
    if watched:
        px.store(s.weight, 0)
    while True:
        entry = s.entries[index]
        paint = s.paints[entry.paint]
        if paint.layer != layer:
            # A layer is drawn under what is above it, then lets through what its opacity spares.
            clear = outer = outer + (clear - outer) * opacity
            layer, opacity = paint.layer, paint.layer_opacity if paint.layer else 1.0
        if not index:
            break
        share = coverage(s, entry, tile) * paint.alpha * clear
        if paint.kind == at.FLAT:
            seen = share * opacity
            red, green = red + seen * paint.colour[0], green + seen * paint.colour[1]
            blue = blue + seen * paint.colour[2]
        else:
            _shade(s, paint, tile)
            share = share * px.load(s.shade[3])
            seen = share * opacity
            red, green = red + seen * px.load(s.shade[0]), green + seen * px.load(s.shade[1])
            blue = blue + seen * px.load(s.shade[2])
        if entry.paint == watched:
            px.store(s.weight, seen)
        clear = clear - share
        index = 0 if hides(s, entry) else entry.below
    paper = clear * (255 if s.channels == 3 else 0)
    px.store(s.shown[0], px.rounded(red + paper))
    px.store(s.shown[1], px.rounded(green + paper))
    px.store(s.shown[2], px.rounded(blue + paper))
    px.store(s.shown[3], px.rounded(255 - clear * 255 + paper))


@compiled
def inside(s: Scene, tile: int) -> Pixels:
    """1 for the pixels that are part of the image."""
    return px.load(s.inside[s.borders[tile]])


@compiled
def _span(miss: Pixels, alpha: Pixels) -> Pixels:
    """A premultiplied channel's error. No colour makes up for paint where the target has none."""
    return px.most(px.most(miss, alpha), 0) - px.least(px.least(miss, alpha), 0)


@compiled
def compare(s: Scene, tile: int) -> tuple[float, float, float]:
    """The composed tile's colour, edge and shape error. Whole numbers this small add exactly as floats."""
    colour = edge = px.spread(0)
    shape, within = 0.0, inside(s, tile)
    alpha = (px.load(s.target[tile, 3]) - px.load(s.shown[3])) * within
    alike = not px.nonzero(alpha)
    for c in range(3):
        miss = (px.load(s.target[tile, c]) - px.load(s.shown[c])) * within
        across, down, whole = px.right(miss) - miss, px.below(miss) - miss, px.total(miss)
        if alike:
            colour, edge = colour + px.absolute(miss), edge + px.absolute(across) + px.absolute(down)
            shape += abs(whole)
        else:
            colour = colour + _span(miss, alpha)
            edge = edge + _span(across, px.right(alpha) - alpha) + _span(down, px.below(alpha) - alpha)
            shape += max(whole, px.total(alpha), 0.0) - min(whole, px.total(alpha), 0.0)
    px.store(s.error, colour)
    return px.total(colour), px.total(edge), shape


@compiled
def keep_tile(s: Scene, tile: int) -> None:
    compose(s, tile, 0)
    for c in range(4):
        px.store(s.picture[tile, c], px.load(s.shown[c]))


@compiled
def take_picture(s: Scene) -> None:
    for tile in range(s.columns * s.rows):
        keep_tile(s, tile)
