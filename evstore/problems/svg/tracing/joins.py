"""Join an outline's segments and move all their points together, so corners are sharp and the rest smooth."""

import numpy as np

from evstore.problems.svg.compiling import compiled
from evstore.problems.svg.tracing.arrays import Floats, Index, Ints, Mask
from evstore.problems.svg.tracing.curves import ARC, LEEWAY, WEIGHT, X, Y, project

NODE_REACH_PX = 4.0
SPIKE_REACH_PX = 1.2
"""How far a node may move from where the outline was cut."""
SMOOTH_COSINE = 0.94
"""A join that turns by less than about 20 degrees is meant to be smooth."""


@compiled
def join(samples: Floats, starts: Ints, curves: Floats, is_curve: Mask) -> Floats:
    """Three points a segment: its first node and two handles. A line's handles mean nothing."""
    segments = len(curves)
    points = np.empty((3 * segments, 2))
    for segment in range(segments):
        for axis in range(2):
            points[3 * segment, axis] = (curves[segment, 0, axis] + curves[segment - 1, 3, axis]) / 2
            points[3 * segment + 1, axis] = curves[segment, 1, axis]
            points[3 * segment + 2, axis] = curves[segment, 2, axis]

    # Each equation asks that a weighted sum of four points lie on a line: normal x, normal y, offset.
    count = len(samples) + 2 * segments
    which, shares, lines = np.zeros((count, 4), np.int64), np.zeros((count, 4)), np.zeros((count, 3))
    ts, controls, damping = np.empty(count), np.empty((4, 2)), np.empty(3 * segments)
    for sweep in range(3):
        row = np.int64(0)
        for segment in range(segments):
            first, last, node = starts[segment], starts[segment + 1], 3 * segment
            end = (node + 3) % len(points)
            for axis in range(2):
                for handle in (1, 2):
                    if not is_curve[segment]:
                        points[node + handle, axis] = (
                            points[node, axis] + (points[end, axis] - points[node, axis]) * handle / 3
                        )
                for control in range(4):
                    controls[control, axis] = points[(node + control) % len(points), axis]
            length, total = samples[last, ARC] - samples[first, ARC], 0.0
            for at in range(first, last + 1):
                t = ts[row] if sweep else (samples[at, ARC] - samples[first, ARC]) / length
                normal_x = normal_y = 0.0
                miss = 0.0
                for _ in range(2 if sweep else 4):
                    t, normal_x, normal_y, miss = project(controls, samples[at, X], samples[at, Y], t)
                s, root = 1 - t, np.sqrt(samples[at, WEIGHT] * min(max(miss / samples[at, LEEWAY], 1.0), 9.0))
                basis = (
                    (s * s * s, 3 * s * s * t, 3 * s * t * t, t * t * t)
                    if is_curve[segment]
                    else (s, 0.0, 0.0, t)
                )
                for control in range(4):
                    which[row, control], shares[row, control] = (node + control) % len(points), basis[control]
                lines[row, 0], lines[row, 1] = root * normal_x, root * normal_y
                lines[row, 2] = root * (normal_x * samples[at, X] + normal_y * samples[at, Y])
                ts[row], total, row = t, total + samples[at, WEIGHT], row + 1
            damping[node] = 0.03 * total / length
            damping[node + 1] = damping[node + 2] = 0.004 * total / length
            _smooth(points, is_curve, segment, total / length, which[row], shares[row], lines[row])
            row += 1
        _settle(points, which, shares, lines, row, damping)
        # Two sides that are nearly parallel would meet far away, in a spike.
        for segment in range(segments):
            x, y = samples[starts[segment], X], samples[starts[segment], Y]
            dx, dy = points[3 * segment, 0] - x, points[3 * segment, 1] - y
            reach = SPIKE_REACH_PX if _turn(points, is_curve, segment)[0] < 0.5 else NODE_REACH_PX
            share = min(1.0, reach / (np.hypot(dx, dy) + 1e-9))
            points[3 * segment, 0], points[3 * segment, 1] = x + share * dx, y + share * dy
    return points


@compiled
def needed(points: Floats, is_curve: Mask) -> Mask:
    """Which segments keep their first node. A blunted tip leaves a stub nearly in line with its side."""
    segments = len(is_curve)
    kept = np.ones(segments, np.bool_)
    for segment in range(segments if segments > 3 else 0):
        if (
            not (is_curve[segment] or is_curve[segment - 1])
            and kept[segment - 1]
            and kept[(segment + 1) % segments]
        ):
            cosine, _, _, back, ahead = _turn(points, is_curve, segment)
            bulge = np.sqrt(max(1 - cosine * cosine, 0.0)) * back * ahead / (back + ahead)
            kept[segment] = cosine < 0.9 or bulge > (0.35 if min(back, ahead) < 3 else 0.04)
    return kept


@compiled
def _turn(points: Floats, is_curve: Mask, segment: int) -> tuple[float, int, int, float, float]:
    """At a segment's first node: the cosine of the turn, the points either side, and how far they are."""
    node = 3 * segment
    before = (node - (1 if is_curve[segment - 1] else 3)) % len(points)
    after = (node + (1 if is_curve[segment] else 3)) % len(points)
    in_x, in_y = points[node, 0] - points[before, 0], points[node, 1] - points[before, 1]
    out_x, out_y = points[after, 0] - points[node, 0], points[after, 1] - points[node, 1]
    back, ahead = np.hypot(in_x, in_y) + 1e-9, np.hypot(out_x, out_y) + 1e-9
    return (in_x * out_x + in_y * out_y) / (back * ahead), before, after, back, ahead


@compiled
def _smooth(
    points: Floats, is_curve: Mask, segment: int, weight: float, which: Ints, shares: Floats, line: Floats
) -> None:
    """The equation that puts a node in line with its handles, if it nearly is."""
    cosine, before, after, back, ahead = _turn(points, is_curve, segment)
    smooth = (is_curve[segment] or is_curve[segment - 1]) and cosine > SMOOTH_COSINE
    pull = 2 * np.sqrt(weight) / (back + ahead) if smooth else 0.0
    which[0], which[1], which[2] = before, 3 * segment, after
    shares[0], shares[1], shares[2] = ahead / (back + ahead), -1.0, back / (back + ahead)
    line[0], line[1] = (
        (points[before, 1] - points[after, 1]) * pull,
        (points[after, 0] - points[before, 0]) * pull,
    )


@compiled
def _settle(points: Floats, which: Ints, shares: Floats, lines: Floats, rows: Index, damping: Floats) -> None:
    """One damped least-squares step, by conjugate gradients scaled by the diagonal."""
    size = 2 * len(points)
    residual, diagonal, direction, product = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size)
    for row in range(rows):
        miss = lines[row, 2]
        for term in range(4):
            point = which[row, term]
            miss -= shares[row, term] * (lines[row, 0] * points[point, 0] + lines[row, 1] * points[point, 1])
        for term in range(4):
            for axis in range(2):
                residual[2 * which[row, term] + axis] += miss * shares[row, term] * lines[row, axis]
                diagonal[2 * which[row, term] + axis] += shares[row, term] ** 2 * (
                    lines[row, 0] ** 2 + lines[row, 1] ** 2
                )
    previous = np.inf
    for _ in range(14):
        norm = curvature = 0.0
        for at in range(size):
            norm += residual[at] ** 2 / (diagonal[at] + damping[at // 2])
        if norm < 1e-7:
            break
        for at in range(size):
            direction[at] = residual[at] / (diagonal[at] + damping[at // 2]) + norm / previous * direction[at]
            product[at] = damping[at // 2] * direction[at]
        for row in range(rows):
            moved = 0.0
            for term in range(4):
                at = 2 * which[row, term]
                moved += shares[row, term] * (
                    lines[row, 0] * direction[at] + lines[row, 1] * direction[at + 1]
                )
            for term in range(4):
                at = 2 * which[row, term]
                product[at] += moved * shares[row, term] * lines[row, 0]
                product[at + 1] += moved * shares[row, term] * lines[row, 1]
        for at in range(size):
            curvature += direction[at] * product[at]
        for at in range(size):
            points[at // 2, at % 2] += norm / curvature * direction[at]
            residual[at] -= norm / curvature * product[at]
        previous = norm
