"""Operators that look in the target for where a shape belongs, which may be too far for small steps."""

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.kernel import pixels as px
from evstore.problems.svg.kernel.aim import on_grid, worth_a_look
from evstore.problems.svg.kernel.composite import compose, distance, inside, set_paint
from evstore.problems.svg.kernel.dice import below, chance, uniform
from evstore.problems.svg.kernel.jit import compiled
from evstore.problems.svg.kernel.operators.steps import MOVE, STRETCH, step_by
from evstore.problems.svg.kernel.outline import bound, to_own, to_pixels
from evstore.problems.svg.kernel.scene import DRAFT, FULL, SEEK_PX, WEIGHT, Scene
from evstore.problems.svg.kernel.tiles import find_tiles

_PROBE_TILES = 8


@compiled
def _probe(s: Scene, paint: int) -> int:
    """List in `s.probes` pixels where a paint shows most, and leave their mean colour in `s.ink`."""
    tiles, count = find_tiles(s, paint), 0
    chosen = min(tiles, _PROBE_TILES) * (tiles < 150 or paint & 1)
    for c in range(4):
        s.ink[c] = 0
    for n in range(chosen):
        tile = s.found[int((n + uniform(s)) * tiles / chosen)] + 0
        compose(s, tile, paint)
        weight = px.load(s.shown[WEIGHT])
        mass = px.total(weight)
        usual = px.total(weight * weight) / (mass + 1e-6)
        for pixel in range(64):
            if s.shown[WEIGHT, pixel] > 0.7 * usual + 0.05 and count < len(s.probes) and chance(s, 16 / mass):
                s.probes[count, 0] = tile % s.columns * 8 + (pixel >> 3)
                s.probes[count, 1] = tile // s.columns * 8 + (pixel & 7)
                for c in range(4):
                    s.ink[c] += s.shown[c, pixel]
                count += 1
    for c in range(4):
        s.ink[c] /= max(count, 1)
    return count


@compiled
def _map_gains(s: Scene, x: int, y: int, radius: int) -> None:
    """Around a pixel, put in `s.gains` how much nearer the target `s.ink` would be than the picture is."""
    for row in range(max(y - radius >> 3, 0), min((y + radius >> 3) + 1, s.rows)):
        for column in range(max(x - radius >> 3, 0), min((x + radius >> 3) + 1, s.columns)):
            tile = row * s.columns + column
            if s.pictured[tile] != s.mark:
                s.pictured[tile], gain = s.mark, px.spread(0)
                compose(s, tile, 0)
                for c in range(s.channels):
                    wanted = px.load(s.target[tile, c])
                    gain = gain + px.absolute(wanted - px.load(s.shown[c])) - px.absolute(wanted - s.ink[c])
                px.store(s.error, gain * inside(s, tile))
                for across in range(8):
                    start = _gain_index(s, column * 8 + across, row * 8)
                    for down in range(8):
                        s.gains[start + down] = s.error[across * 8 + down]


@compiled
def _gain_index(s: Scene, x: int, y: int) -> int:
    """Column by column, inside a border of zeros."""
    return int((x + SEEK_PX) * (s.rows * 8 + 2 * SEEK_PX) + y + SEEK_PX)


@compiled
def seek(s: Scene) -> bool:
    """Move a shape to where it would mend the most, out of every whole-pixel offset within reach."""
    if not worth_a_look(s):
        return False
    count, radius = _probe(s, 2 * s.slot + s.part), (SEEK_PX - 1) >> below(s, 3)
    for paint in range(2 * s.slot, 2 * s.slot + 2):
        s.paints[paint].alpha = s.paints[paint].opaque = 0
    for n in range(count):
        _map_gains(s, s.probes[n, 0], s.probes[n, 1], radius)
    for paint in range(2 * s.slot, 2 * s.slot + 2):
        set_paint(s, paint, s.slot)
    best, bx, by, s.searched = 0.0, 0, 0, count
    for dx in range(-radius, radius + 1):
        gains = px.spread(0)
        for n in range(count):
            gains = gains + px.load(s.gains[_gain_index(s, s.probes[n, 0] + dx, s.probes[n, 1] - SEEK_PX) :])
        px.store(s.error, gains)
        for dy in range(-radius, radius + 1):
            # Of places that are about as good, the nearest is likeliest to be the shape's own.
            gain = s.error[dy + SEEK_PX] * (1 - (abs(dx) + abs(dy)) / 200)
            if gain > best:
                best, bx, by = gain, dx, dy
    (x0, y0), (x1, y1) = to_own(s, 0.0, 0.0), to_own(s, float(bx), float(by))
    return step_by(s, MOVE, on_grid(x1 - x0), on_grid(y1 - y0))


@compiled
def _colour_at(s: Scene, x: int, y: int) -> int:
    """With its alpha in the top byte."""
    tile, pixel = s.target[(y >> 3) * s.columns + (x >> 3)], (x & 7) * 8 + (y & 7)
    return int(
        tile[3, pixel] + 0 << 24 | tile[0, pixel] + 0 << 16 | tile[1, pixel] + 0 << 8 | tile[2, pixel] + 0
    )


@compiled
def _first_ink(s: Scene, window: tuple[int, int, int, int], side: int, ink: int, within: int) -> int:
    """How many lines in from one side of a window the target first has this colour."""
    axis = side & 1
    depth = window[2 + axis] - window[axis]
    for line in range(depth):
        across = window[axis] + line if side < 2 else window[2 + axis] - 1 - line
        for along in range(window[1 - axis], window[3 - axis], 1 + depth // 100):
            x, y = (along, across) if axis else (across, along)
            if distance(_colour_at(s, x, y), ink) <= within:
                return line
    return 0


@compiled
def _ink_box(s: Scene, colour: int, margin: float) -> None:
    """Move each side of `s.box` to the edge of this colour in the target, or to `margin` inside that."""
    (x0, y0), (x1, y1) = to_pixels(s, s.box[0], s.box[1]), to_pixels(s, s.box[2], s.box[3])
    slack = (4 + (x1 - x0 + y1 - y0) / 8) * (1 + below(s, 4)) / 2 + max(margin, 0.0)
    slack_x, slack_y = (
        (slack, slack) if chance(s, 0.6) else (slack, slack / 4) if chance(s, 0.5) else (slack / 4, slack)
    )
    left, top = (
        int(min(max(x0 - slack_x, 0.0), s.width - 1.0)),
        int(min(max(y0 - slack_y, 0.0), s.height - 1.0)),
    )
    right, bottom = (
        int(max(min(x1 + slack_x, s.width), left + 1.0)),
        int(max(min(y1 + slack_y, s.height), top + 1.0)),
    )
    ink, nearest = colour, 4 * FULL
    for _ in range(200):
        found = _colour_at(s, left + below(s, right - left), top + below(s, bottom - top))
        if distance(found, colour) < nearest:
            ink, nearest = found, distance(found, colour)
    window, within = (left, top, right, bottom), 12 << below(s, 5)
    for side in range(4):
        # Ink on the window's border goes on beyond it, and says nothing of where the shape ends.
        line = _first_ink(s, window, side, ink, within)
        if line and chance(s, 0.9):
            edge = window[side] + (line + margin) * (1 if side < 2 else -1)
            s.box[side] = to_own(s, edge, edge)[side & 1]


@compiled
def snap(s: Scene) -> bool:
    """Give a shape the extent of the patch near it that has about its colour."""
    row = s.shapes[DRAFT]
    look, kind, colour = s.looks[row[at.LOOK]], row[at.KIND], row[at.FILL + s.part]
    upright = s.matrix[0] > 0 and s.matrix[3] > 0 and s.matrix[1] == 0 and s.matrix[2] == 0
    if (
        not upright
        or look.freedom != at.FREE
        or colour == at.SHADED
        or s.slots[s.slot].tiles > s.columns * s.rows // 2
    ):
        return False
    bound(s, DRAFT)
    left, top, right, bottom = s.box[0], s.box[1], s.box[2], s.box[3]
    half = row[at.STROKE_WIDTH] * look.scale / 2 * (row[at.STROKE] != at.NO_PAINT)
    _ink_box(s, 255 << 24 | colour, (half if s.part else -half) - 0.3)
    width, height = s.box[2] - s.box[0], s.box[3] - s.box[1]
    across, down = width / max(right - left, 1.0), height / max(bottom - top, 1.0)
    dx, dy = (s.box[0] + s.box[2] - left - right) / 2, (s.box[1] + s.box[3] - top - bottom) / 2
    if not (0.4 < across < 2.5 and 0.4 < down < 2.5):
        return False
    zoom, wider, taller = (
        across if width > height else down,
        round((across - 1) * at.ONE),
        round((down - 1) * at.ONE),
    )
    if s.slots[DRAFT].count and (wider or taller) and not step_by(s, STRETCH, wider, taller):
        return False
    if kind == at.TEXT:
        dx += (row[at.X] - (left + right) / 2) * (zoom - 1)
        dy += (row[at.Y] - (top + bottom) / 2) * (zoom - 1)
    elif kind == at.RECT:
        dx, dy = s.box[0] - left, s.box[1] - top
    if (on_grid(dx) or on_grid(dy)) and not step_by(s, MOVE, on_grid(dx), on_grid(dy)):
        return False
    if kind == at.TEXT:
        row[at.WIDTH], row[at.HEIGHT] = on_grid(row[at.WIDTH] * zoom), on_grid(row[at.HEIGHT] * zoom)
    elif kind == at.RECT:
        row[at.WIDTH], row[at.HEIGHT] = on_grid(width), on_grid(height)
    elif kind == at.CIRCLE:
        row[at.RX] = on_grid((width + height) / 4)
    elif kind == at.ELLIPSE:
        row[at.RX], row[at.RY] = on_grid(width / 2), on_grid(height / 2)
    s.stepped = 0
    return True
