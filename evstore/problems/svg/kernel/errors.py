"""A tile's colour, edge and shape error. Whole numbers this small add exactly as floats."""

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.kernel import pixels as px
from evstore.problems.svg.kernel.composite import inside, paint_tile
from evstore.problems.svg.kernel.jit import compiled, inlined
from evstore.problems.svg.kernel.pixels import AREA, Pixels
from evstore.problems.svg.kernel.scene import Scene
from evstore.problems.svg.kernel.tiles import hides


@inlined
def _miss(s: Scene, tile: int, c: int) -> Pixels:
    return px.load(s.target[tile, c]) - px.rounded(px.load(s.shown[c]))


@inlined
def _steps(values: Pixels) -> Pixels:
    return px.absolute(px.right(values) - values) + px.absolute(px.below(values) - values)


@compiled
def survey(s: Scene, tile: int) -> None:
    known = s.surveys[tile]
    known.plain, known.edge = not (s.borders[tile] or px.nonzero(px.load(s.target[tile, 3]) - 255)), 0
    for c in range(3):
        known.edge += int(px.total(_steps(px.load(s.target[tile, c]))))
        known.sums[c] = int(px.total(px.load(s.target[tile, c])))


@compiled
def _span(miss: Pixels, alpha: Pixels) -> Pixels:
    """A premultiplied channel's error. No colour makes up for paint where the target has none."""
    return px.most(px.most(miss, alpha), 0) - px.least(px.least(miss, alpha), 0)


@compiled
def compare(s: Scene, tile: int) -> tuple[float, float, float]:
    """Of the tile that was painted last. Each pixel's colour error is left in `s.error`."""
    colour = edge = px.spread(0)
    shape, within = 0.0, inside(s, tile)
    alpha = _miss(s, tile, 3) * within if s.channels == 4 else px.spread(0)
    for c in range(3):
        miss = _miss(s, tile, c) * within
        across, down, whole = px.right(miss) - miss, px.below(miss) - miss, px.total(miss)
        colour = colour + _span(miss, alpha)
        edge = edge + _span(across, px.right(alpha) - alpha) + _span(down, px.below(alpha) - alpha)
        shape += max(whole, px.total(alpha), 0.0) - min(whole, px.total(alpha), 0.0)
    px.store(s.error, colour)
    return px.total(colour), px.total(edge), shape


@compiled
def errors(s: Scene, tile: int) -> tuple[float, float, float]:
    """What `paint_tile` and `compare` give, by shorter ways for the commonest tiles."""
    known, entry = s.surveys[tile], s.entries[s.top[tile]]
    paint, colour, edge, shape = s.paints[entry.paint], 0.0, 0.0, 0.0
    if known.plain and paint.kind == at.FLAT and hides(s, entry):
        for c in range(3):
            colour += px.total(px.absolute(px.load(s.target[tile, c]) - paint.colour[c]))
            shape += abs(known.sums[c] - AREA * paint.colour[c])
        return colour, float(known.edge), shape
    paint_tile(s, tile, 0)
    if s.borders[tile] or (s.channels == 4 and px.nonzero(_miss(s, tile, 3))):
        return compare(s, tile)
    for c in range(3):
        miss = _miss(s, tile, c)
        colour, edge = colour + px.total(px.absolute(miss)), edge + px.total(_steps(miss))
        shape += abs(px.total(miss))
    return colour, edge, shape
