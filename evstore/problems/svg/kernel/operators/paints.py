"""Operators on colours, outlines, opacity and gradients. One that sets `s.refit` has its colours fitted."""

import math

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.layout import BLANK
from evstore.problems.svg.kernel import pixels as px
from evstore.problems.svg.kernel.aim import amount, fragile, on_grid, stride, worth_a_look
from evstore.problems.svg.kernel.composite import channel, coordinates
from evstore.problems.svg.kernel.dice import below, chance, either_way
from evstore.problems.svg.kernel.jit import compiled
from evstore.problems.svg.kernel.operators.fitting import sample
from evstore.problems.svg.kernel.operators.steps import step_fields
from evstore.problems.svg.kernel.outline import bound, to_own
from evstore.problems.svg.kernel.scene import DRAFT, WEIGHT, Scene
from evstore.problems.svg.operators import GROWING

_NUDGE, _WILD_NUDGE = 8, 60


@compiled
def colour(s: Scene) -> bool:
    """Nudge a fill, a stroke or a gradient's stop."""
    row, field = s.shapes[DRAFT], at.FILL + s.part
    if row[field] == at.SHADED:
        field = at.FIRST_STOP + 3 * below(s, row[at.STOPS] + 0) + at.STOP_COLOUR
    limit, nudged = _WILD_NUDGE if s.wild_colours else _NUDGE, 0
    span = 1 + below(s, limit)
    for c in range(3):
        nudged = nudged << 8 | min(max(channel(row[field] + 0, c) + below(s, 2 * span + 1) - span, 0), 255)
    row[field] = nudged
    return not fragile(s)


@compiled
def outline(s: Scene) -> bool:
    """Add an outline in the shape's own fill, or remove one."""
    row = s.shapes[DRAFT]
    if row[at.FILL] == at.NO_PAINT or row[at.KIND] == at.LINE:
        return False
    if row[at.STROKE] != at.NO_PAINT:
        # The shape may grow to where its outline reached.
        kind, half = row[at.KIND], on_grid(row[at.STROKE_WIDTH] / 2) * below(s, 2)
        row[at.STROKE] = at.NO_PAINT
        if kind == at.CIRCLE or kind == at.ELLIPSE or (kind == at.RECT and row[at.RX] > 0):
            row[at.RX] += half
            row[at.RY] += half * (kind != at.CIRCLE)
        for axis in range(2 * (kind == at.RECT)):
            row[at.X + axis] -= half
            row[at.WIDTH + axis] += 2 * half
        return True
    row[at.STROKE] = s.named_colours[below(s, len(s.named_colours))] if s.wild_colours else row[at.FILL]
    row[at.STROKE_WIDTH], row[at.STROKE_OPACITY] = on_grid(2 * stride(s)), row[at.FILL_OPACITY]
    return True


@compiled
def fit_colour(s: Scene) -> bool:
    s.refit = 1
    return not fragile(s) and worth_a_look(s)


@compiled
def opacity(s: Scene) -> bool:
    row = s.shapes[DRAFT]
    field = at.OPACITY if row[at.OPACITY] < at.ONE else at.FILL_OPACITY + s.part
    least = at.ONE // 10
    if row[at.FILL + s.part] == at.SHADED and chance(s, 0.7):
        field, least = at.FIRST_STOP + 3 * below(s, row[at.STOPS] + 0) + at.STOP_OPACITY, 0
    old, change = row[field], (10 << below(s, 6)) * (1 if row[field] < at.ONE and chance(s, 0.5) else -1)
    row[field] = at.ONE if old < at.ONE and chance(s, 0.2) else min(max(old + change, least), at.ONE)
    s.refit = 1
    return bool(row[field] != old and (old < at.ONE or s.stage == GROWING) and not fragile(s))


@compiled
def _slope(s: Scene) -> tuple[float, float]:
    """The direction, in pixels, in which the paint's colour is most wrong."""
    count = sample(s, 2 * s.slot + s.part)
    mass = mx = my = xx = yy = xy = best = 0.0
    for n in range(count):
        (x, y), w = coordinates(s, s.found[n] + 0), px.load(s.samples[n, WEIGHT])
        mass, mx, my = mass + px.total(w), mx + px.total(w * x), my + px.total(w * y)
    mx, my, found = mx / (mass + 1e-6), my / (mass + 1e-6), (0.0, 1.0)
    for c in range(3):
        u = v = 0.0
        for n in range(count):
            (x, y), w = coordinates(s, s.found[n] + 0), px.load(s.samples[n, WEIGHT])
            x, y, miss = x - mx, y - my, w * px.load(s.samples[n, c])
            u, v = u + px.total(miss * x), v + px.total(miss * y)
            if c == 0:
                xx, yy, xy = xx + px.total(w * x * x), yy + px.total(w * y * y), xy + px.total(w * x * y)
        if u * u + v * v > best:
            best, found = u * u + v * v, (yy * u - xy * v, xx * v - xy * u)
    return found


@compiled
def _shade(s: Scene) -> bool:
    """Turn a flat paint into a gradient across the shape."""
    row = s.shapes[DRAFT]
    u, v = _slope(s)
    (x0, y0), (x1, y1) = to_own(s, 0.0, 0.0), to_own(s, u, v)
    length = math.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2)
    if row[at.GRADIENT] != at.FLAT or not length > 0:
        return False
    bound(s, DRAFT)
    x, y, rx, ry = (
        (s.box[0] + s.box[2]) / 2,
        (s.box[1] + s.box[3]) / 2,
        (s.box[2] - s.box[0]) / 2,
        (s.box[3] - s.box[1]) / 2,
    )
    if chance(s, 0.25):
        row[at.GRADIENT], row[at.GX], row[at.GY], row[at.GR] = (
            at.RADIAL,
            on_grid(x),
            on_grid(y),
            on_grid(max(rx, ry)),
        )
    else:
        u, v = (x1 - x0) / length, (y1 - y0) / length
        u, v = (0.0, 1.0) if abs(u) < 0.1 else (1.0, 0.0) if abs(v) < 0.1 else (u, v)
        half = abs(u) * rx + abs(v) * ry
        row[at.GRADIENT], row[at.GX], row[at.GY] = at.LINEAR, on_grid(x - u * half), on_grid(y - v * half)
        row[at.GU], row[at.GV] = on_grid(2 * u * half), on_grid(2 * v * half)
    row[at.STOPS] = 2
    for stop in range(2):
        first = at.FIRST_STOP + 3 * stop
        row[first], row[first + at.STOP_COLOUR] = stop * at.ONE, row[at.FILL + s.part]
    row[at.FILL + s.part] = at.SHADED
    return True


@compiled
def _restop(s: Scene) -> None:
    """Add a stop, or drop one. A gradient with one stop left is a flat colour."""
    row = s.shapes[DRAFT]
    stops = row[at.STOPS]
    if 1 < stops < at.MOST_STOPS and chance(s, 0.5):
        first = at.FIRST_STOP + 3 * below(s, stops - 1)
        for field in range(at.FIELDS - 1, first + 2, -1):
            row[field] = row[field - 3]
        t = 0.5 + 0.3 * either_way(s)
        for part in (at.OFFSET, at.STOP_OPACITY):
            row[first + 3 + part] = on_grid(row[first + part] * (1 - t) + row[first + 6 + part] * t)
        row[at.STOPS] += 1
        return
    for field in range(at.FIRST_STOP + 3 * below(s, stops + 0), at.FIELDS - 3):
        row[field] = row[field + 3]
    row[at.STOPS] -= 1
    if stops <= 2:
        for part in range(2):
            if row[at.FILL + part] == at.SHADED:
                row[at.FILL + part] = row[at.FIRST_STOP + at.STOP_COLOUR]
        for field in range(at.GRADIENT, at.FIELDS):
            row[field] = BLANK[field]


@compiled
def gradient(s: Scene) -> bool:
    """Fit a gradient to a flat paint, or change a gradient's place, size or stops."""
    row, s.refit = s.shapes[DRAFT], 1
    if row[at.FILL + s.part] != at.SHADED:
        return s.stage == GROWING and _shade(s)
    if s.stage == GROWING and chance(s, 0.2):
        _restop(s)
        return True
    s.refit = below(s, 2)
    d, axis = 4 * amount(s), below(s, 2)
    fields, amounts = (at.GX + axis, at.GU + axis, 0), (d, 0, 0)
    if chance(s, 0.3):
        fields = at.FIRST_STOP + 3 * below(s, row[at.STOPS] + 0), 0, 0
        amounts = (10 << below(s, 4)) * (2 * axis - 1), 0, 0
    elif row[at.GRADIENT] == at.LINEAR:
        amounts = (d, -d, 0) if chance(s, 0.5) else (0, d, 0)
    elif chance(s, 0.35):
        fields = at.GR + 0, 0, 0
    elif chance(s, 0.2):
        fields, amounts = (at.GA + 3 * axis, 0, 0), ((10 << below(s, 4)) * (2 * below(s, 2) - 1), 0, 0)
    return step_fields(s, fields, amounts)
