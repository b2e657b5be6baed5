"""Elliptical arcs, given as the seven numbers of an absolute `A` command."""

import math

from evstore.problems.svg.markup.transforms import Matrix, rotate

# Shorter than this, a radius or a chord is nothing.
_TINY = 1e-12


def to_cubics(x: float, y: float, arc: tuple[float, ...]) -> list[tuple[str, tuple[float, ...]]]:
    """The arc from (x, y) as `C` segments of at most a quarter turn; a line if it has no radius."""
    rx, ry, degrees, large, sweep, end_x, end_y = arc
    if math.hypot(end_x - x, end_y - y) < _TINY:
        return []
    if min(rx, ry) < _TINY:
        return [("L", (end_x, end_y))]
    # Half the chord, in the space where the ellipse is a unit circle.
    u, v = rotate(-degrees).apply((end_x - x) / 2, (end_y - y) / 2)
    u, v = u / rx, v / ry
    half_chord = math.hypot(u, v)
    stretch = max(1.0, half_chord)
    turn = 2 * math.asin(half_chord / stretch)
    turn = (2 * math.pi - turn if large else turn) * (1 if sweep else -1)
    to_user = (rotate(degrees) @ Matrix(a=rx * stretch, d=ry * stretch)).apply
    count = max(1, math.ceil(abs(turn) / (math.pi / 2) - 1e-6))
    step = turn / count
    handle, chord = abs(4 / 3 * math.tan(step / 4)), abs(2 * math.sin(step / 2))

    def towards(heading: float, distance: float) -> tuple[float, float]:
        return to_user(distance * math.cos(heading), distance * math.sin(heading))

    # Walking by headings needs no centre, which for a nearly flat arc is too far off to be accurate.
    segments: list[tuple[str, tuple[float, ...]]] = []
    for index in range(count):
        heading = math.atan2(v, u) - turn / 2 + index * step
        out, back = towards(heading, handle), towards(heading + step, handle)
        dx, dy = towards(heading + step / 2, chord)
        to_x, to_y = (end_x, end_y) if index == count - 1 else (x + dx, y + dy)
        segments.append(("C", (x + out[0], y + out[1], to_x - back[0], to_y - back[1], to_x, to_y)))
        x, y = to_x, to_y
    return segments


def transformed(arc: tuple[float, ...], matrix: Matrix) -> tuple[float, ...]:
    """The arc under a matrix. A mirror turns its sweep round."""
    rx, ry, degrees, large, sweep, x, y = arc
    if matrix.upright and matrix.keeps_angles:
        rx, ry = rx * matrix.a, ry * matrix.a
    else:
        # The new radii are the singular values of the map from the unit circle.
        a, b, c, d, _, _ = matrix @ rotate(degrees) @ Matrix(a=rx, d=ry)
        major = (math.hypot(a + d, b - c) + math.hypot(a - d, b + c)) / 2
        rx, ry = major, abs(matrix.determinant) * rx * ry / major if major else 0.0
        angle = (math.atan2(b + c, a - d) + math.atan2(b - c, a + d)) / 2
        degrees = 0.0 if math.isclose(rx, ry) else math.degrees(angle)
    return (rx, ry, degrees, large, 1 - sweep if matrix.determinant < 0 else sweep, *matrix.apply(x, y))
