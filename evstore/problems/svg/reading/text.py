"""A line of text as glyph outlines, placed as a browser places them when kerning is off."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.genome import Font, Glyph
from evstore.problems.svg.drawing.layout import Row
from evstore.problems.svg.markup.numbers import length
from evstore.problems.svg.markup.render import load_cairo
from evstore.problems.svg.markup.tree import XML, Element, discard, tag
from evstore.problems.svg.reading.fonts import installed_family
from evstore.problems.svg.reading.geometry import Uneditable, number, units

_EM = 2048
_PLAIN = "sans-serif"
_GENERIC = (_PLAIN, "serif", "monospace", "cursive", "fantasy", "system-ui")
_OTHER_FAMILIES = (_PLAIN, "Arial, sans-serif", "Times New Roman, serif", "serif")
_ANCHORS = {"start": 0.0, "middle": 0.5, "end": 1.0}
# Beyond this, scripts join their letters or run right to left.
_LAST_SIMPLE_LETTER = "\u058f"
_SYMBOLS = ("\u2010", "\u27bf")


def read_text(element: Element, row: Row, digits: int) -> str:
    """Takes what the row holds off the element, and gives its text."""
    _lift_lone_span(element)
    text = " ".join((element.text or "").split())
    simple = all(letter <= _LAST_SIMPLE_LETTER or _SYMBOLS[0] <= letter <= _SYMBOLS[1] for letter in text)
    spaced = element.attrib.pop(XML + "space", "") == "preserve" and text != element.text
    if len(element) or spaced or not simple or not 0 < len(text) <= 1000:
        raise Uneditable
    element.set("font-family", element.get("font-family") or _PLAIN)
    size = number(element, "font-size", 16)
    baseline = element.attrib.pop("alignment-baseline", "") or element.get("dominant-baseline", "auto")
    element.attrib.pop("dominant-baseline", "")
    x = number(element, "x") + number(element, "dx")
    y = number(element, "y") + number(element, "dy") + size * _drop(_pen(*_face(element)), baseline)
    row[at.X : at.RX] = units((x, y, size, number(element, "letter-spacing")), digits)
    row[at.KIND] = at.TEXT
    return text


def fonts(element: Element, text: str, glyphs: dict[str, Glyph]) -> Iterator[Font]:
    """The element's font, then others that the target may really have. The element is set to each in turn.

    The letters that they need are added to `glyphs`.
    """
    own, weight, seen = element.attrib["font-family"], element.get("font-weight"), []
    for family, other_weight in product(
        (own, *_OTHER_FAMILIES), (weight, None if _face(element)[1] else "bold")
    ):
        discard(element, "font-weight")
        element.attrib.update(
            {"font-family": _pinned(family)} | ({"font-weight": other_weight} if other_weight else {})
        )
        face = _face(element)
        if (letters := [_glyph(*face, letter) for letter in text]) not in seen:
            seen.append(letters)
            name = "{}/{:d}/{}/".format(*face)
            glyphs.update(zip((name + letter for letter in text), letters, strict=True))
            yield Font(text, name, _ANCHORS[element.get("text-anchor", "start")])


def _pinned(families: str) -> str:
    """The list, naming the font that is drawn here. Each renderer has its own stand-in for a missing one."""
    first, *rest = (family.strip() for family in families.split(","))
    stand_in = installed_family(first.strip("\"'"))
    if stand_in in (first.strip("\"'"), *rest[:1]):
        return families
    listed = (stand_in, first) if first in _GENERIC else (first, stand_in)
    return ", ".join(dict.fromkeys((*listed, *rest)))


def _face(element: Element) -> tuple[str, bool, str]:
    weight = element.get("font-weight", "normal")
    family = element.attrib["font-family"].split(",")[0].strip("\"' ")
    return family, weight == "bold" or (length(weight) or 0) >= 550, element.get("font-style", "normal")


def _lift_lone_span(element: Element) -> None:
    """Editors wrap each line in a `tspan`."""
    span = element[0] if len(element) == 1 and tag(element[0]) == "tspan" else None
    if span is not None and not len(span) and not f"{element.text or ''}{span.tail or ''}".strip():
        element.attrib.update({key: value for key, value in span.items() if key != "id"})
        element.text = span.text
        element.remove(span)


def _drop(pen: Any, baseline: str) -> float:
    """How far below y the alphabetic baseline lies, in ems."""
    ascent, descent = (extent / _EM for extent in pen.font_extents()[:2])
    middle = -pen.text_extents("x")[1] / _EM / 2
    drops = {"auto": 0.0, "alphabetic": 0.0, "baseline": 0.0, "middle": middle, "hanging": 0.8 * ascent}
    drops |= {"central": (ascent - descent) / 2, "text-before-edge": ascent, "text-after-edge": -descent}
    if baseline not in drops:
        raise Uneditable
    return float(drops[baseline])


@lru_cache(maxsize=32)
def _pen(family: str, bold: bool, slant: str) -> Any:
    cairo = load_cairo()
    pen, options = cairo.Context(cairo.ImageSurface(cairo.FORMAT_A8, 1, 1)), cairo.FontOptions()
    options.set_hint_style(cairo.HINT_STYLE_NONE)
    options.set_hint_metrics(cairo.HINT_METRICS_OFF)
    pen.set_font_options(options)
    pen.select_font_face(family, {"italic": 1, "oblique": 2}.get(slant, 0), int(bold))
    pen.set_font_size(_EM)
    return pen


@lru_cache(maxsize=4096)
def _glyph(family: str, bold: bool, slant: str, letter: str) -> Glyph:
    cairo, pen = load_cairo(), _pen(family, bold, slant)
    pen.new_path()
    pen.text_path(letter)
    segments: list[tuple[float, ...]] = []
    start = here = (0.0, 0.0)
    opening = 0
    for verb, points in pen.copy_path():
        if verb == cairo.PATH_MOVE_TO:
            start, here, opening = points, points, at.OPENS + at.CLOSED
        elif verb == cairo.PATH_CURVE_TO:
            segments.append((opening + at.CURVED, *here, *points))
            here, opening = points[-2:], 0
        elif (end := points or start) != here:
            segments.append((opening, *here, *here, *end, *end))
            here, opening = end, 0
    table = np.array(segments, "<f4").reshape(-1, 9)
    table[:, 1:] /= _EM
    return Glyph(pen.text_extents(letter)[4] / _EM, table.tobytes())
