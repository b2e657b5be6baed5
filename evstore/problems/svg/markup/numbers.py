"""Numbers and lengths as SVG writes them."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
# Renderers hold coordinates in single precision, so anything larger is an error to them.
LARGEST = 3e38

_LENGTH = re.compile(rf"\s*({NUMBER})(%|[a-zA-Z]*)\s*")
_LISTED = re.compile(rf"[\s,]*({NUMBER})")
_DEFERRED = re.compile(r"%|calc\(|[0-9](?:rem|ch|q|vw|vh|vmin|vmax)\b", re.IGNORECASE)
_PX = {"": 1, "px": 1, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4, "pt": 96 / 72, "pc": 16}
_EM = {"em": 1, "ex": 0.5}


class Viewport(NamedTuple):
    """What percentages are measured against."""

    width: float
    height: float

    def along(self, attribute: str) -> float:
        """The length that 100% stands for in this attribute."""
        if attribute in ("x", "x1", "x2", "cx", "fx", "dx", "rx", "width"):
            return self.width
        if attribute in ("y", "y1", "y2", "cy", "fy", "dy", "ry", "height"):
            return self.height
        return math.hypot(*self) / math.sqrt(2)


def format_number(value: float, digits: int = 8) -> str:
    """`value` to that many significant digits. Reading the text and writing it again changes nothing."""
    return f"{value:.{digits}g}" if abs(value) >= 1e-12 else "0"


def format_numbers(values: Iterable[float], digits: int = 8) -> str:
    return " ".join([format_number(value, digits) for value in values])


def leading_numbers(text: str) -> tuple[list[float], bool]:
    """The numbers of a list up to its first error, and whether it had none."""
    values, at = [], 0
    while (match := _LISTED.match(text, at)) and abs(value := float(match[1])) <= LARGEST:
        values.append(value)
        at = match.end()
    return values, not text[at:].strip()


def length(text: str | None, percent_of: float | None = None, font_size: float = 16) -> float | None:
    """A length in user units. None if it is not one, or is a percentage of nothing."""
    match = _LENGTH.fullmatch(text or "")
    if not match:
        return None
    value, unit = float(match[1]), match[2].lower()
    if unit in _PX:
        value *= _PX[unit]
    elif unit in _EM:
        value *= _EM[unit] * font_size
    elif unit == "%" and percent_of is not None:
        value *= percent_of / 100
    else:
        return None
    return value if abs(value) <= LARGEST else None


def lengths(text: str, percent_of: float | None = None, font_size: float = 16) -> list[float] | None:
    """A list of lengths in user units, or None if it is empty or one is not a length."""
    items = [length(item, percent_of, font_size) for item in text.replace(",", " ").split()]
    values = [item for item in items if item is not None]
    return values if values and len(values) == len(items) else None


def is_deferred(text: str) -> bool:
    """Whether it is a length that only a viewer can work out: a percentage, `calc()` or a rarer unit."""
    return bool(_DEFERRED.search(text))


def fraction(text: str | None) -> float | None:
    """An opacity or a stop's offset, written as a number or a percentage, held between 0 and 1."""
    value = None if (text or "").strip()[-1:].isalpha() else length(text, 1)
    return None if value is None else min(1.0, max(0.0, value))
