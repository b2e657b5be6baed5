"""Affine transforms, as the six numbers of SVG's `matrix(a b c d e f)`."""

import math
import re
from typing import NamedTuple

from evstore.problems.svg.markup.numbers import LARGEST, format_numbers, leading_numbers

_CALL = re.compile(r"[\s,]*([a-zA-Z]+)\s*\(([^()]*)\)")
_TOLERANCE = 1e-6


class Matrix(NamedTuple):
    """Maps (x, y) to (a x + c y + e, b x + d y + f). `outer @ inner` applies `inner` first."""

    a: float = 1.0
    b: float = 0.0
    c: float = 0.0
    d: float = 1.0
    e: float = 0.0
    f: float = 0.0

    def __matmul__(self, inner: "Matrix") -> "Matrix":
        a, b, c, d, _, _ = self
        return Matrix(
            a * inner.a + c * inner.b,
            b * inner.a + d * inner.b,
            a * inner.c + c * inner.d,
            b * inner.c + d * inner.d,
            *self.apply(inner.e, inner.f),
        )

    def apply(self, x: float, y: float) -> tuple[float, float]:
        return self.a * x + self.c * y + self.e, self.b * x + self.d * y + self.f

    def inverse(self) -> "Matrix":
        """Raises ZeroDivisionError if the matrix flattens the plane."""
        a, b, c, d, e, f = self
        k = 1 / self.determinant
        return Matrix(d * k, -b * k, -c * k, a * k, (c * f - d * e) * k, (b * e - a * f) * k)

    @property
    def determinant(self) -> float:
        return self.a * self.d - self.b * self.c

    @property
    def scale(self) -> float:
        """How much longer a length becomes, on average over directions."""
        return math.sqrt(abs(self.determinant))

    @property
    def keeps_angles(self) -> bool:
        """Whether circles stay circles, and so strokes keep an even width."""
        a, b, c, d, _, _ = self
        return min(abs(a - d) + abs(b + c), abs(a + d) + abs(b - c)) <= _TOLERANCE * self.scale

    @property
    def keeps_axes(self) -> bool:
        """Whether it only scales, mirrors and moves."""
        return abs(self.b) <= 1e-9 * abs(self.a) and abs(self.c) <= 1e-9 * abs(self.d)

    @property
    def swaps_axes(self) -> bool:
        """Whether it turns by a quarter, besides scaling, mirroring and moving."""
        return abs(self.a) <= 1e-9 * abs(self.b) and abs(self.d) <= 1e-9 * abs(self.c)

    @property
    def upright(self) -> bool:
        """Whether it only scales and moves."""
        return self.keeps_axes and self.a > 0 and self.d > 0


IDENTITY = Matrix()


def translate(x: float, y: float = 0.0) -> Matrix:
    return Matrix(e=x, f=y)


def rotate(degrees: float, x: float = 0.0, y: float = 0.0) -> Matrix:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return translate(x, y) @ Matrix(cos, sin, -sin, cos) @ translate(-x, -y)


def compose(*matrices: Matrix) -> Matrix:
    """The product, outermost first, as in a `transform` list."""
    product = IDENTITY
    for matrix in matrices:
        product @= matrix
    return product


def parse(text: str | None) -> Matrix:
    """The matrix of a `transform` attribute. Like a browser, it ignores a list that has an error."""
    return checked(text or "") or IDENTITY


def checked(text: str) -> Matrix | None:
    """The matrix of a transform list, or None if the list has an error."""
    product, at = IDENTITY, 0
    while match := _CALL.match(text, at):
        values, whole = leading_numbers(match[2])
        step = _step(match[1], values) if whole else None
        if step is None:
            return None
        product, at = product @ step, match.end()
    valid = not text[at:].strip(", \t\r\n") and all(abs(value) <= LARGEST for value in product)
    return product if valid else None


def _step(name: str, values: list[float]) -> Matrix | None:
    match name, len(values):
        case "matrix", 6:
            return Matrix(*values)
        case "translate", 1 | 2:
            return translate(*values)
        case "scale", 1 | 2:
            return Matrix(a=values[0], d=values[-1])
        case "rotate", 1 | 3:
            return rotate(*values)
        case "skewX", 1:
            return Matrix(c=math.tan(math.radians(values[0])))
        case "skewY", 1:
            return Matrix(b=math.tan(math.radians(values[0])))
    return None


def format_matrix(matrix: Matrix) -> str:
    """The text of a `transform` attribute; empty for the identity."""
    text = format_numbers(matrix, digits=10)
    return "" if text == "1 0 0 1 0 0" else f"matrix({text})"


def view_matrix(box: list[float], width: float, height: float, aspect: str | None = None) -> Matrix:
    """Maps a viewBox onto a viewport of that size, as `preserveAspectRatio` says."""
    aspect = aspect or ""
    x_scale, y_scale = width / box[2], height / box[3]
    if "none" not in aspect:
        x_scale = y_scale = (max if "slice" in aspect else min)(x_scale, y_scale)
    x_share = 0 if "xMin" in aspect else 1 if "xMax" in aspect else 0.5
    y_share = 0 if "YMin" in aspect else 1 if "YMax" in aspect else 0.5
    x = (width - box[2] * x_scale) * x_share - box[0] * x_scale
    y = (height - box[3] * y_scale) * y_share - box[1] * y_scale
    return Matrix(x_scale, 0.0, 0.0, y_scale, x, y)
