"""Work out from the target the colours that a paint should have."""

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.kernel import pixels as px
from evstore.problems.svg.kernel.composite import (
    NEAR_COLOUR,
    along,
    channel,
    compose,
    distance,
    inside,
    nearest_flat,
    passed,
)
from evstore.problems.svg.kernel.dice import below, uniform
from evstore.problems.svg.kernel.jit import compiled
from evstore.problems.svg.kernel.scene import DRAFT, MOST_COLOURS, SAMPLES, WEIGHT, Scene
from evstore.problems.svg.kernel.tiles import find_tiles

# A sample is a tile's miss in each colour, then these and WEIGHT.
ALONG, SHARE = 3, 5


@compiled
def sample(s: Scene, paint: int) -> int:
    """Fill `s.samples` from tiles spread over a paint, which are left in `s.found`."""
    tiles = find_tiles(s, paint)
    count = min(tiles, SAMPLES)
    for n in range(count):
        tile = s.found[n] = s.found[int((n + uniform(s)) * tiles / count)] + 0
        compose(s, tile, paint)
        for c in range(3):
            px.store(s.samples[n, c], px.load(s.target[tile, c]) - px.load(s.shown[c]))
        px.store(s.samples[n, WEIGHT], px.load(s.shown[WEIGHT]) * inside(s, tile))
        if s.paints[paint].kind != at.FLAT:
            px.store(s.samples[n, ALONG], along(s, s.paints[paint], tile))
    return count


@compiled
def _fitted(s: Scene, count: int, colour: int) -> int:
    """The colour with the least absolute error under each sample's SHARE, by reweighted least squares."""
    result = 0
    for c in range(3):
        change = 0.0
        for turn in range(5):
            pull = mass = px.spread(0)
            for n in range(count):
                share, miss = px.load(s.samples[n, SHARE]), px.load(s.samples[n, c])
                trust = share / (px.absolute(miss - share * change) + 0.5) if turn else share
                pull, mass = pull + trust * miss, mass + trust * share
            before, change = change, px.total(pull) / (px.total(mass) + 1e-6)
            if turn and abs(change - before) < 0.1:
                break
        value = min(max(round(channel(colour, c) + change), 0), 255)
        for n in range(count):
            moved = px.load(s.samples[n, SHARE]) * (value - channel(colour, c))
            px.store(s.samples[n, c], px.load(s.samples[n, c]) - moved)
        result = result << 8 | value
    return result


@compiled
def fit_paint(s: Scene) -> bool:
    """Give the draft's fill or stroke the colours that suit the pixels which it shows."""
    row, paint = s.shapes[DRAFT], s.paints[2 * s.slot + s.part]
    count = sample(s, 2 * s.slot + s.part)
    stops = 1 if paint.kind == at.FLAT else paint.stops
    for turn in range(stops * (1 if stops == 1 else 2) if count else 0):
        stop = turn % stops
        for n in range(count):
            share = px.load(s.samples[n, WEIGHT])
            if paint.kind != at.FLAT:
                t = px.load(s.samples[n, ALONG])
                since = passed(paint, t, stop) if stop else px.spread(1)
                share = share * (since - passed(paint, t, stop + 1) if stop + 1 < stops else since)
            px.store(s.samples[n, SHARE], share)
        field = at.FILL + s.part if paint.kind == at.FLAT else at.FIRST_STOP + 3 * stop + at.STOP_COLOUR
        row[field] = _fitted(s, count, row[field] + 0)
        if s.keeps_to_palette:
            row[field] = nearest_flat(s, row[field] + 0)
        elif paint.kind == at.FLAT and paint.alpha == 1:
            flat = nearest_flat(s, row[field] + 0)
            if distance(row[field] + 0, flat) < (
                4 if s.colours == MOST_COLOURS else NEAR_COLOUR << below(s, 3)
            ):
                row[field] = flat
    return count > 0
