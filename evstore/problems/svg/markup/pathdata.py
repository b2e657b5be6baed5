"""The `d` attribute of a path: parsing, rewriting and writing it."""

import math
import re

from evstore.problems.svg.markup import arcs
from evstore.problems.svg.markup.numbers import LARGEST, NUMBER, format_numbers
from evstore.problems.svg.markup.transforms import Matrix

Segment = tuple[str, tuple[float, ...]]
"""One command letter and its numbers."""

_SPACE = r"[ \t\r\n\f]*+"
# Atomic, or a failed match would split "12" into two numbers.
_FIELDS = {"n": rf"((?>{NUMBER})){_SPACE},?+{_SPACE}", "f": rf"([01]){_SPACE},?+{_SPACE}"}
_TAKES = {"M": "nn", "L": "nn", "H": "n", "V": "n", "C": "n" * 6, "S": "n" * 4, "Q": "n" * 4, "T": "nn"}
_TAKES |= {"A": "nnnffnn", "Z": ""}
_ARGUMENTS = {
    letter: re.compile("".join(_FIELDS[field] for field in fields))
    for upper, fields in _TAKES.items()
    for letter in (upper, upper.lower())
}
_COMMAND = re.compile(rf"{_SPACE}([{''.join(_ARGUMENTS)}]){_SPACE}")


def parse(d: str) -> list[Segment]:
    """The segments as written, one for each repeat of a command. As in a browser, an error ends the path."""
    segments: list[Segment] = []
    at = 0
    while command := _COMMAND.match(d, at):
        letter, at = command[1], command.end()
        if not segments and letter not in "Mm":
            break
        if letter in "Zz":
            segments.append((letter, ()))
            continue
        arguments = _ARGUMENTS[letter].match
        while match := arguments(d, at):
            values = tuple(map(float, match.groups()))
            if max(map(abs, values)) > LARGEST:
                return segments
            segments.append((letter, values))
            letter, at = {"M": "L", "m": "l"}.get(letter, letter), match.end()
        if at == command.end():
            break
    return segments


def has_relative(d: str) -> bool:
    """Whether a command is relative. `z` has no numbers, so it does not count."""
    return any(letter.islower() and letter != "z" for letter, _ in parse(d))


def absolute(segments: list[Segment]) -> list[Segment]:
    """The same path in M, L, C, Q, A and Z alone. Every subpath begins with its own M."""
    result: list[Segment] = []
    x = y = start_x = start_y = 0.0
    for letter, values in segments:
        kind = letter.upper()
        last_kind, last = result[-1] if result else ("", ())
        if kind == "Z":
            if last_kind != "Z":
                result.append(("Z", ()))
            x, y = start_x, start_y
            continue
        dx, dy = (0.0, 0.0) if letter == kind else (x, y)
        if kind == "H":
            kind, values = "L", (values[0] + dx, y)
        elif kind == "V":
            kind, values = "L", (x, values[0] + dy)
        elif kind == "A":
            values = (abs(values[0]), abs(values[1]), *values[2:5], values[5] + dx, values[6] + dy)
        elif letter != kind:
            values = tuple([value + (dy if index % 2 else dx) for index, value in enumerate(values)])
        if kind in "ST":
            kind = "C" if kind == "S" else "Q"
            mirrored = (2 * x - last[-4], 2 * y - last[-3]) if last_kind == kind else (x, y)
            values = (*mirrored, *values)
        if max(map(abs, values)) > LARGEST:
            break
        if kind == "M":
            start_x, start_y = values
        elif last_kind == "Z":
            result.append(("M", (x, y)))
        result.append((kind, values))
        x, y = values[-2:]
    return result


def cubics(segments: list[Segment]) -> list[Segment]:
    """An absolute path in M, L, C and Z alone."""
    result: list[Segment] = []
    x = y = 0.0
    for letter, values in segments:
        if letter == "Q":
            cx, cy, ex, ey = values
            handles = ((x + 2 * cx) / 3, (y + 2 * cy) / 3, (ex + 2 * cx) / 3, (ey + 2 * cy) / 3)
            result.append(("C", (*handles, ex, ey)))
        elif letter == "A":
            result += arcs.to_cubics(x, y, values)
        else:
            result.append((letter, values))
        if values:
            x, y = values[-2:]
    return result


def transformed(segments: list[Segment], matrix: Matrix) -> list[Segment]:
    """An absolute path under a matrix. Arcs stay arcs."""
    result: list[Segment] = []
    for letter, values in segments:
        if letter == "A":
            result.append((letter, arcs.transformed(values, matrix)))
        else:
            points = map(matrix.apply, values[::2], values[1::2])
            result.append((letter, tuple([value for point in points for value in point])))
    return result


def bounds(segments: list[Segment]) -> tuple[float, float, float, float]:
    """The x, y, width and height of an absolute path's curve, which its control points may lie outside."""
    reach: tuple[list[float], list[float]] = ([], [])
    pen: tuple[float, ...] = (0.0, 0.0)
    for letter, values in cubics(segments):
        if letter in "LC":
            for axis, seen in enumerate(reach):
                seen += (pen[axis], values[axis - 2])
                if letter == "C":
                    seen += _turning_points(pen[axis], *values[axis::2])
        pen = values[-2:] or pen
    xs, ys = reach
    return (min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)) if xs else (0.0, 0.0, 0.0, 0.0)


def _turning_points(p0: float, p1: float, p2: float, p3: float) -> list[float]:
    a, b, c = p3 - p0 + 3 * (p1 - p2), p0 - 2 * p1 + p2, p1 - p0
    discriminant = b * b - a * c
    if discriminant < 0:
        return []
    # This form of the roots stays accurate when the curve is nearly a parabola.
    q = -(b + math.copysign(math.sqrt(discriminant), b))
    roots = (q / a if a else 0.0, c / q if q else 0.0)
    return [p0 + t * (3 * c + t * (3 * b + t * a)) for t in roots if 0 < t < 1]


def format_path(segments: list[Segment]) -> str:
    """The text of a `d` attribute, finer than a renderer can tell."""
    # The centre of a half circle moves by the square root of any rounding, so arcs need more digits.
    digits = 13 if any(letter == "A" for letter, _ in segments) else 8
    return " ".join([letter + format_numbers(values, digits) for letter, values in segments])
