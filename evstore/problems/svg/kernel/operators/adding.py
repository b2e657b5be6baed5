"""Add a shape over a patch of the target that the picture lacks."""

import math

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.kernel import describe as text
from evstore.problems.svg.kernel.aim import on_grid, owns, take_up_new
from evstore.problems.svg.kernel.composite import keep_tile
from evstore.problems.svg.kernel.dice import chance
from evstore.problems.svg.kernel.jit import compiled
from evstore.problems.svg.kernel.operators.geometry import add_corner, become
from evstore.problems.svg.kernel.operators.stack import order_past
from evstore.problems.svg.kernel.outline import place, to_own
from evstore.problems.svg.kernel.scene import DRAFT, Scene

_MOST_CORNERS = 24
_LEAST_AREA_PX = 5
Colour = tuple[int, int, int, int]


@compiled
def _misses(s: Scene, x: int, y: int, colour: Colour) -> tuple[int, int]:
    """How far a pixel of the target is from a colour, and from the picture."""
    tile, pixel = (y >> 3) * s.columns + (x >> 3), (x & 7) * 8 + (y & 7)
    if s.pictured[tile] != s.mark:
        s.pictured[tile] = s.mark
        keep_tile(s, tile)
    new = old = 0
    for c in range(4):
        wanted = s.target[tile, c, pixel] + 0
        new, old = new + abs(wanted - colour[c]), old + abs(wanted - s.picture[tile, c, pixel])
    return new, old


@compiled
def _within(s: Scene, x: int, y: int) -> bool:
    return bool(0 <= x < s.width and 0 <= y < s.height and s.region[y * s.width + x] == s.mark)


@compiled
def _flood(s: Scene, x: int, y: int, colour: Colour) -> int:
    """Mark the patch that this colour would mend. 0 if it is only a sliver along a shape of that colour."""
    contrast = _misses(s, x, y, colour)[1]
    s.queue[0, 0], s.queue[0, 1], s.region[y * s.width + x] = x, y, s.mark
    count, done, border, alike = 1, 0, 0, 0
    while done < count and contrast > 12:
        for dx, dy in ((1, 0), (0, 1), (-1, 0), (0, -1)):
            u, v = s.queue[done, 0] + dx, s.queue[done, 1] + dy
            if 0 <= u < s.width and 0 <= v < s.height and s.region[v * s.width + u] != s.mark:
                new, old = _misses(s, u, v, colour)
                if new + contrast // 8 < old and new < contrast:
                    s.queue[count, 0], s.queue[count, 1], s.region[v * s.width + u] = u, v, s.mark
                    count += 1
                else:
                    border, alike = border + 1, alike + (new + old < contrast // 3)
        done += 1
    return count if count >= _LEAST_AREA_PX and 5 * alike <= border and 3 * count > 2 * border else 0


@compiled
def _trace(s: Scene, x: int, y: int) -> int:
    """Put in `s.queue` the pixel corners round the patch, from the top left of its first pixel."""
    u, v, dx, dy, count = x, y, 1, 0, 0
    while (count == 0 or u != x or v != y) and count < len(s.queue):
        s.queue[count, 0], s.queue[count, 1] = u, v
        u, v, count = u + dx, v + dy, count + 1
        if not _within(s, u + ((dx - dy - 1) >> 1), v + ((dy + dx - 1) >> 1)):
            dx, dy = -dy, dx
        elif _within(s, u + ((dx + dy - 1) >> 1), v + ((dy - dx - 1) >> 1)):
            dx, dy = dy, -dx
    return count


@compiled
def _polygon(s: Scene, count: int, tolerance_px: float) -> int:
    """Choose `s.corners` among the traced points, each time the one farthest from the outline so far."""
    s.corners[0], s.corners[1], corners = 0, count, 1
    while corners < _MOST_CORNERS:
        worst, point, place = tolerance_px**2 * (corners > 2), 0, 0
        for side in range(corners):
            a, b = s.queue[s.corners[side]], s.queue[s.corners[side + 1] % count]
            ux, uy = b[0] - a[0], b[1] - a[1]
            for n in range(s.corners[side] + 1, s.corners[side + 1]):
                x, y = s.queue[n, 0] - a[0], s.queue[n, 1] - a[1]
                t = min(max((x * ux + y * uy) / (ux * ux + uy * uy + 1e-9), 0.0), 1.0)
                if (x - t * ux) ** 2 + (y - t * uy) ** 2 > worst:
                    worst, point, place = (x - t * ux) ** 2 + (y - t * uy) ** 2, n, side + 1
        if not point:
            break
        corners += 1
        for n in range(corners, place, -1):
            s.corners[n] = s.corners[n - 1]
        s.corners[place] = point
    return corners


@compiled
def _shape(s: Scene, area: int) -> None:
    """Make the draft the simplest shape that is like the patch."""
    first, left, right, bottom = s.width * s.height, s.width, 0, 0
    for n in range(area):
        x, y = s.queue[n, 0] + 0, s.queue[n, 1] + 0
        first, left, right, bottom = (
            min(first, y * s.width + x),
            min(left, x),
            max(right, x + 1),
            max(bottom, y + 1),
        )
    top = first // s.width
    count, rx, ry = _trace(s, first % s.width, top), (right - left) / 2, (bottom - top) / 2
    off_box = off_oval = 0.0
    for n in range(count):
        u, v = abs(s.queue[n, 0] - left - rx), abs(s.queue[n, 1] - top - ry)
        off_box += min(rx - u, ry - v) / count
        off_oval += abs(math.sqrt((u / rx) ** 2 + (v / ry) ** 2) - 1) * min(rx, ry) / count
    s.box[0], s.box[1] = to_own(s, float(left), float(top))
    s.box[2], s.box[3] = to_own(s, float(right), float(bottom))
    if min(off_box, off_oval) < 0.35 + 0.03 * min(rx, ry):
        become(
            s, at.RECT if off_box < off_oval else at.CIRCLE if abs(rx - ry) < 0.6 + rx / 20 else at.ELLIPSE
        )
        return
    s.shapes[DRAFT, at.KIND] = at.PATH
    for n in range(_polygon(s, count, 1.2 + count / 300)):
        u, v = to_own(s, float(s.queue[s.corners[n], 0]), float(s.queue[s.corners[n], 1]))
        add_corner(s, u, v)


@compiled
def _stroke(s: Scene, area: int) -> bool:
    """If the patch is a thin straight line or a ring, make the draft that stroke."""
    mx = my = xx = yy = xy = rx = ry = 0.0
    for n in range(area):
        mx, my = mx + (s.queue[n, 0] + 0.5) / area, my + (s.queue[n, 1] + 0.5) / area
    for n in range(area):
        x, y = s.queue[n, 0] + 0.5 - mx, s.queue[n, 1] + 0.5 - my
        xx, yy, xy = xx + x * x / area, yy + y * y / area, xy + x * y / area
        rx, ry = rx + x * (x * x + y * y) / area, ry + y * (x * x + y * y) / area
    row, unit = s.shapes[DRAFT], 1 / s.looks[0].scale
    major = (xx + yy) / 2 + math.sqrt((xx - yy) ** 2 / 4 + xy * xy)
    length, width = math.sqrt(12 * major + 1), math.sqrt(12 * max(xx + yy - major, 0.0) + 1)
    if length > 6 * width and area > 0.75 * length * width:
        u, v = (major - yy, xy) if xx > yy else (xy, major - xx)
        half = length / 2 / math.sqrt(u * u + v * v)
        for way in (-1, 1):
            x, y = to_own(s, mx + way * u * half, my + way * v * half)
            add_corner(s, x, y)
        row[at.KIND], row[at.STROKE_WIDTH] = at.LINE, on_grid(area / length * unit)
        s.nodes[0, at.RING] = s.nodes[1, at.RING] = 0
        return True
    # The circle that fits the pixels best, by least squares.
    spread = 2 * (xx * yy - xy * xy) + 1e-9
    cx, cy = (rx * yy - ry * xy) / spread, (ry * xx - rx * xy) / spread
    radius, off = math.sqrt(cx * cx + cy * cy + xx + yy), 0.0
    for n in range(area):
        x, y = s.queue[n, 0] + 0.5 - mx - cx, s.queue[n, 1] + 0.5 - my - cy
        off += abs(math.sqrt(x * x + y * y) - radius) / area
    if radius < 6 * off + 2 or area < 0.5 * 2 * math.pi * radius * max(4 * off, 1.0):
        return False
    x, y = to_own(s, mx + cx, my + cy)
    row[at.KIND], row[at.X], row[at.Y], row[at.RX] = at.CIRCLE, on_grid(x), on_grid(y), on_grid(radius * unit)
    row[at.STROKE_WIDTH] = on_grid(max(4 * off, 1.0) * unit)
    return True


@compiled
def add(s: Scene) -> bool:
    x, y = int(s.x), int(s.y)
    wanted, pixel = s.target[s.tile], (x & 7) * 8 + (y & 7)
    colour = wanted[0, pixel] + 0, wanted[1, pixel] + 0, wanted[2, pixel] + 0, wanted[3, pixel] + 0
    if colour[3] < 24 or not owns(s, x // 64 + 3 * (y // 64) + s.round):
        return False
    area = _flood(s, x, y, colour)
    if not area:
        return False
    below = s.slot
    take_up_new(s)
    place(s, DRAFT)
    s.part, s.refit = _stroke(s, area), 1
    if not s.part:
        _shape(s, area)
    row = s.shapes[DRAFT]
    row[at.FILL + s.part] = (
        colour[0] * 255 // colour[3] << 16 | colour[1] * 255 // colour[3] << 8 | colour[2] * 255 // colour[3]
    )
    row[at.FILL_OPACITY + s.part] = at.ONE if colour[3] > 240 else round(colour[3] / 2.55) * 10
    row[at.ORDER] = order_past(s, 0, -1) if chance(s, 0.3) else order_past(s, below, 1)
    text.clause(s, text.NEW)
    return True
