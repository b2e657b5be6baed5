"""Choose the few lines and cubic curves that follow a closed run of points.

The cost is the weighted squared distance, summed along the outline, plus a price for each segment.
Dynamic programming finds the cheapest way to cut the run, among the corners of a fine polygon.
"""

import numpy as np

from evstore.problems.svg.compiling import compiled
from evstore.problems.svg.tracing.arrays import Floats, Ints, Mask

CURVE_PRICE = 1.35
"""That of a cubic curve, where a line's is 1."""
SAMPLES_A_SIDE = 4
MAX_SIDES = 48
"""Of the polygon, in one segment. It keeps the time linear in the length of the outline."""

X, Y, WEIGHT, LEEWAY, ARC, T = range(6)
"""The columns of an array of samples. `T` is where on its segment a sample falls.

Past its `LEEWAY`, a squared distance, a miss costs a segment however short it is: it would show as a gap.
"""


@compiled
def _polygon(points: Floats, weights: Floats, tolerance: float) -> Mask:
    """Which points Douglas and Peucker keep. The last point repeats the first."""
    kept = np.zeros(len(points), np.bool_)
    last = len(points) - 1
    kept[0] = kept[last] = True
    start = 0
    while start < last:
        end = start + 1
        while not kept[end]:
            end += 1
        dx, dy = points[end, 0] - points[start, 0], points[end, 1] - points[start, 1]
        worst, worst_at = tolerance * tolerance if end - start < 0.5 * last else -1.0, -1
        for at in range(start + 1, end):
            x, y = points[at, 0] - points[start, 0], points[at, 1] - points[start, 1]
            along = min(max((x * dx + y * dy) / (dx * dx + dy * dy + 1e-12), 0.0), 1.0)
            miss = ((x - along * dx) ** 2 + (y - along * dy) ** 2) * weights[at]
            if miss > worst:
                worst, worst_at = miss, at
        if worst_at < 0:
            start = end
        else:
            kept[worst_at] = True
    return kept


@compiled
def _samples(points: Floats, weights: Floats, kept: Mask, price: float) -> tuple[Floats, Ints]:
    """The polygon's corners and, between them, a few means of points. Also where the corners are."""
    samples, corners = np.zeros((len(points), 6)), np.empty(len(points), np.int64)
    count = sides = start = 0
    for end in range(len(points)):
        if not kept[end]:
            continue
        inner = end - start - 1
        step = np.hypot(points[end, 0] - points[start, 0], points[end, 1] - points[start, 1]) / max(
            end - start, 1
        )
        bins = max(0, min(inner, SAMPLES_A_SIDE))
        for part in range(bins + 1):
            low = start + 1 + inner * part // bins if part < bins else end
            high = start + 1 + inner * (part + 1) // bins if part < bins else end + 1
            for at in range(low, high):
                samples[count, X] += points[at, 0] / (high - low)
                samples[count, Y] += points[at, 1] / (high - low)
                samples[count, WEIGHT] += weights[at] * (step + 0.01) * (1.0 if part < bins else 0.25)
                samples[count, LEEWAY] += weights[at] / (high - low)
            samples[count, LEEWAY] = 0.05 + 0.4 * price / samples[count, LEEWAY]
            if count:
                gap = np.hypot(
                    samples[count, X] - samples[count - 1, X], samples[count, Y] - samples[count - 1, Y]
                )
                samples[count, ARC] = samples[count - 1, ARC] + gap + 1e-6
            count += 1
        corners[sides], start = count - 1, end
        sides += 1
    return samples[:count], corners[:sides]


@compiled
def _fit_line(samples: Floats, first: int, last: int, controls: Floats, price: float) -> float:
    total = sx = sy = xx = xy = yy = 0.0
    for at in range(first, last + 1):
        x, y, weight = (
            samples[at, X] - samples[first, X],
            samples[at, Y] - samples[first, Y],
            samples[at, WEIGHT],
        )
        total, sx, sy = total + weight, sx + weight * x, sy + weight * y
        xx, xy, yy = xx + weight * x * x, xy + weight * x * y, yy + weight * y * y
    xx, xy, yy = xx - sx * sx / total, xy - sx * sy / total, yy - sy * sy / total
    for control in range(4):
        for axis in range(2):
            controls[control, axis] = (
                samples[first, axis] + (samples[last, axis] - samples[first, axis]) * control / 3
            )
    # A thin stroke's two sides lie on one line, but no line goes out and back.
    chord = np.hypot(samples[last, X] - samples[first, X], samples[last, Y] - samples[first, Y])
    detour = max(0.0, samples[last, ARC] - samples[first, ARC] - 1.15 * chord)
    error = float((xx + yy) / 2 - np.hypot((xx - yy) / 2, xy) + 0.05 * detour * detour * total)
    if error < 4 * price:
        angle = np.arctan2(2 * xy, xx - yy) / 2
        across_x, across_y = -np.sin(angle), np.cos(angle)
        offset = across_x * (samples[first, X] + sx / total) + across_y * (samples[first, Y] + sy / total)
        for at in range(first, last + 1):
            miss = (across_x * samples[at, X] + across_y * samples[at, Y] - offset) ** 2
            error += price * max(miss / samples[at, LEEWAY] - 1, 0.0)
    return error


@compiled
def project(controls: Floats, x: float, y: float, t: float) -> tuple[float, float, float, float]:
    """One step towards the curve's nearest point: the new t, the unit normal, and the squared distance."""
    s = 1 - t
    a, b, c, d = s * s * s, 3 * s * s * t, 3 * s * t * t, t * t * t
    off_x = x - (a * controls[0, 0] + b * controls[1, 0] + c * controls[2, 0] + d * controls[3, 0])
    off_y = y - (a * controls[0, 1] + b * controls[1, 1] + c * controls[2, 1] + d * controls[3, 1])
    a, b, c, d = -3 * s * s, 3 * s * (s - 2 * t), 3 * t * (2 * s - t), 3 * t * t
    dx = a * controls[0, 0] + b * controls[1, 0] + c * controls[2, 0] + d * controls[3, 0]
    dy = a * controls[0, 1] + b * controls[1, 1] + c * controls[2, 1] + d * controls[3, 1]
    speed = np.sqrt(dx * dx + dy * dy) + 1e-9
    step = min(max((off_x * dx + off_y * dy) / (speed * speed), -0.1, -t), 0.1, s)
    return t + step, -dy / speed, dx / speed, (off_x - step * dx) ** 2 + (off_y - step * dy) ** 2


@compiled
def _fit_curve(
    samples: Floats, first: int, last: int, controls: Floats, system: Floats, price: float
) -> float:
    """Least squares with free ends. It stops early on an error that is hopeless, or small enough."""
    for at in range(first, last + 1):
        samples[at, T] = (samples[at, ARC] - samples[first, ARC]) / (samples[last, ARC] - samples[first, ARC])
    error = excess = 0.0
    for _ in range(3):
        m0 = m1 = m2 = m3 = m4 = m5 = m6 = x0 = x1 = x2 = x3 = y0 = y1 = y2 = y3 = 0.0
        for at in range(first, last + 1):
            t, x, y, w = 2 * samples[at, T] - 1, samples[at, X], samples[at, Y], samples[at, WEIGHT]
            w1, w2, w3 = w * t, w * t * t, w * t * t * t
            m0, m1, m2, m3, m4, m5, m6 = (
                m0 + w,
                m1 + w1,
                m2 + w2,
                m3 + w3,
                m4 + w3 * t,
                m5 + w3 * t * t,
                m6 + w3 * t * t * t,
            )
            x0, x1, x2, x3 = x0 + w * x, x1 + w1 * x, x2 + w2 * x, x3 + w3 * x
            y0, y1, y2, y3 = y0 + w * y, y1 + w1 * y, y2 + w2 * y, y3 + w3 * y
        moments, xs, ys = (m0, m1, m2, m3, m4, m5, m6), (x0, x1, x2, x3), (y0, y1, y2, y3)
        for row in range(4):
            for column in range(4):
                system[row, column] = moments[row + column]
            system[row, row] += 1e-7 * m0 * row
            system[row, 4], system[row, 5] = xs[row], ys[row]
        for pivot in range(4):
            for row in range(4):
                factor = system[row, pivot] / system[pivot, pivot] if row != pivot else 0.0
                for column in range(pivot, 6):
                    system[row, column] -= factor * system[pivot, column]
        for axis in range(2):
            a, b = system[0, 4 + axis] / system[0, 0], system[1, 4 + axis] / system[1, 1]
            c, d = system[2, 4 + axis] / system[2, 2], system[3, 4 + axis] / system[3, 3]
            controls[0, axis], controls[1, axis] = a - b + c - d, a - (b + c) / 3 + d
            controls[2, axis], controls[3, axis] = a + (b - c) / 3 - d, a + b + c + d
        error = excess = 0.0
        for at in range(first, last + 1):
            t, _, _, miss = project(controls, samples[at, X], samples[at, Y], samples[at, T])
            # Alternating least squares creeps, so each step goes further than it has to.
            samples[at, T] = min(max(t + 0.8 * (t - samples[at, T]), 0.0), 1.0)
            error += miss * samples[at, WEIGHT]
            excess += max(miss / samples[at, LEEWAY] - 1, 0.0)
        if not 0.1 * price < error < 12 * price:
            break
    return error + price * excess


@compiled
def _cheapest(samples: Floats, corners: Ints, price: float) -> tuple[Ints, Mask]:
    """For each corner, where the last segment of the cheapest way to it starts, and whether that is a curve.

    A segment fits no better for being longer. So its last error is a floor, and it is fitted again only
    when no other has a lower one.
    """
    count = len(corners)
    costs, origins, curved = np.zeros(count), np.zeros(count, np.int64), np.zeros(count, np.bool_)
    floors, fitted_to = np.zeros((count, 2)), np.zeros((count, 2), np.int64)
    controls, system = np.empty((4, 2)), np.empty((4, 6))
    earliest = 0
    for end in range(1, count):
        earliest = max(earliest, end - MAX_SIDES + 1, int(end == count - 1))
        while True:
            least, origin, bends = np.inf, end - 1, 0
            for start in range(end - 1, earliest - 1, -1):
                for kind in range(2 if corners[end] - corners[start] > 3 else 1):
                    cost = costs[start] + floors[start, kind] + (CURVE_PRICE if kind else 1.0) * price
                    if cost < least:
                        least, origin, bends = cost, start, kind
            if fitted_to[origin, bends] == end:
                break
            first, last = corners[origin], corners[end]
            if bends:
                floors[origin, bends] = _fit_curve(samples, first, last, controls, system, price)
            else:
                floors[origin, bends] = _fit_line(samples, first, last, controls, price)
            fitted_to[origin, bends] = end
        costs[end], origins[end], curved[end] = least, origin, bends
    return origins, curved


@compiled
def cut(points: Floats, weights: Floats, price: float) -> tuple[Floats, Ints, Floats, Mask]:
    """The samples, where each segment starts among them, its four control points, and which are curves."""
    count = len(points)
    start, farthest = 0, 0.0
    for at in range(count):  # the point farthest from another is a corner, if there is any
        distance = (points[at, 0] - points[0, 0]) ** 2 + (points[at, 1] - points[0, 1]) ** 2
        if distance > farthest:
            start, farthest = at, distance
    run, run_weights = np.empty((count + 1, 2)), np.empty(count + 1)
    for at in range(count + 1):
        source = (start + at) % count
        run[at, 0], run[at, 1], run_weights[at] = points[source, 0], points[source, 1], weights[source]
    samples, corners = _samples(
        run, run_weights, _polygon(run, run_weights, 0.08 + 0.25 * np.sqrt(price)), price
    )

    origins, curved = _cheapest(samples, corners, price)
    system = np.empty((4, 6))
    segments, end = 0, len(corners) - 1
    while end:
        segments, end = segments + 1, origins[end]
    starts, curves = np.empty(segments + 1, np.int64), np.empty((segments, 4, 2))
    is_curve, end = np.empty(segments, np.bool_), len(corners) - 1
    starts[segments] = corners[end]
    for segment in range(segments - 1, -1, -1):
        starts[segment], is_curve[segment] = corners[origins[end]], curved[end]
        if curved[end]:
            _fit_curve(samples, starts[segment], corners[end], curves[segment], system, price)
        else:
            _fit_line(samples, starts[segment], corners[end], curves[segment], price)
        end = origins[end]
    return samples, starts, curves, is_curve
