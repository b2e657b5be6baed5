"""Write one shape's edits on its author's element, so that they hold whatever styles the file has."""

import re
from copy import deepcopy
from html import unescape

from lxml import etree

from evstore.problems.svg.drawing.writing import SHADE, Written
from evstore.problems.svg.markup.properties import FILL, INITIAL, MARKERS, STROKE
from evstore.problems.svg.markup.tree import GRADIENTS, SVG, Element, discard, make, markup, tag

_GEOMETRY = (
    "d", "points", "x", "y", "dx", "dy", "x1", "y1", "x2", "y2", "cx", "cy", "r", "rx", "ry",
    "width", "height",
)  # fmt: skip
_LETTERING = (
    "font-family", "font-size", "font-style", "font-weight", "text-anchor", "letter-spacing",
    "dominant-baseline", "alignment-baseline",
)  # fmt: skip
_EFFECTS = ("opacity", "clip-path", "mask", "filter")
_ATTRIBUTE = re.compile(r' ([\w-]+)="([^"]*)"')


class Restyler:
    """In what it writes, a new gradient's markup stands for its id, between the characters 1 and 2."""

    def __init__(self, root: Element) -> None:
        self._sheets = "".join(sheet.text or "" for sheet in root.iter(SVG + "style"))
        stated = {f"{key}:{e.get('style', '')}" for e in root.iter(etree.Element) for key in e.attrib}
        self._stated = set(re.findall(r"[\w-]+(?=\s*:)", self._sheets + " ".join(stated)))
        """The properties that the file sets anywhere, which a shape may therefore inherit."""
        self._stated |= {*_LETTERING} if "font" in self._stated else set()
        self._stated |= {*MARKERS} if "marker" in self._stated else set()
        gradients = (e for e in root.iter(etree.Element) if tag(e) in GRADIENTS)
        self._gradients_stay = all(e.get("gradientUnits") == "userSpaceOnUse" for e in gradients)

    def hidden(self, element: Element) -> str:
        """Nothing, unless it holds other things, or a script or a style may want it by its id."""
        if not len(element) and not re.fullmatch("(?!s[0-9]+$).+", element.get("id", "")):
            return ""
        element = deepcopy(element)
        self._set(element, "display", "none")
        return markup(element)

    def edited(self, element: Element, old: Written, new: Written) -> str:
        element, was, now = deepcopy(element), _values(old), _values(new)
        moved = old.tag != new.tag or any(was.get(key) != now.get(key) for key in _GEOMETRY)
        relettered = new.tag == "text" and was != now
        if moved or relettered:
            own_tag = tag(element)
            _reshape(element, new, now)
            # A rule for the old tag no longer holds, and a span may have had styles of its own.
            if relettered or (self._sheets and own_tag != tag(element)):
                was = {}
        if new.translates:
            element.set("transform", " ".join([*new.translates, element.get("transform", "")]).strip())
        keys = [key for key in _properties(new.tag, now) if _differs(key, was, now)]
        for paint, family in (("fill", FILL), ("stroke", STROKE)):
            if not was or was.get(paint, "none") == "none" != now.get(paint, "none"):
                keys += [key for key in _properties(new.tag, now) if key in family and key in self._stated]
            # The old colour may have had an alpha, which the opacity includes.
            if paint in keys and f"{paint}-opacity" in now:
                keys.append(f"{paint}-opacity")
            regraded = old.shade != new.shade or (moved and not self._gradients_stay)
            if f"{paint}-opacity" in keys or (SHADE in now.get(paint, "") and regraded):
                keys.append(paint)
        keys += [key for key in _properties(new.tag, now) if not was and key in self._stated]
        paints = [paint for paint in ("fill", "stroke") if now.get(paint, "none") != "none"]
        for key in dict.fromkeys(keys):
            value, styled = now.get(key, INITIAL[key]), key in self._sheets + element.get("style", "")
            follows_color = element.get(key, "").lower() == "currentcolor" and paints == [key] and not styled
            self._set(element, "color" if follows_color and value.startswith("#") else key, value)
        return _shaded(markup(element), new)

    def spelt_out(self, shape: Written) -> str:
        """A new element, which inherits nothing."""
        if shape.tag is None:
            return shape.look.content
        element, values = make(shape.tag), _values(shape)
        element.text = unescape(shape.look.content) or None
        element.attrib.update({key: value for key, value in values.items() if key not in INITIAL})
        for key in _properties(shape.tag, values):
            if key in values or (key in self._stated and (key not in _EFFECTS or key in self._sheets)):
                self._set(element, key, values.get(key, INITIAL[key]))
        return _shaded(markup(element), shape)

    def _set(self, element: Element, key: str, value: str) -> None:
        """As an attribute, unless CSS could outrank that."""
        value = value.replace(SHADE, "\ue000")
        declared = [part for part in element.get("style", "").split(";") if part.strip()]
        others = [part for part in declared if part.partition(":")[0].strip() != key]
        css = self._sheets + element.get("style", "")
        if re.search(rf"(?<![\w-])({key}|{'font' if key in _LETTERING else key})\s*:", css):
            discard(element, key)
            unit = "px" if key in ("font-size", "letter-spacing") and value[-1].isdigit() else ""
            element.set(
                "style", ";".join([*others, f"{key}:{value}{unit}{'!important' * ('important' in css)}"])
            )
        else:
            element.set(key, value)


def _values(shape: Written) -> dict[str, str]:
    return {
        key: unescape(v) for key, v in (*shape.values.items(), *_ATTRIBUTE.findall(shape.look.attributes))
    }


def _properties(name: str | None, values: dict[str, str]) -> list[str]:
    """Those that decide how this shape looks."""
    fill = () if name == "line" else ("fill",) if values["fill"] == "none" else FILL
    stroke = STROKE if "stroke" in values else ("stroke",)
    return [*fill, *stroke, *_EFFECTS, "visibility", *(_LETTERING if name == "text" else MARKERS)]


def _differs(key: str, was: dict[str, str], now: dict[str, str]) -> bool:
    return was.get(key, INITIAL[key]) != now.get(key, INITIAL[key]) or (not was and key in now)


def _reshape(element: Element, shape: Written, values: dict[str, str]) -> None:
    geometry = {key: value for key, value in values.items() if key in _GEOMETRY}
    corners = re.fullmatch(r"M([-\d. L]+)(Z?)", geometry.get("d", ""))
    if corners and tag(element) == ("polygon" if corners[2] else "polyline"):
        geometry = {"points": corners[1].replace(" ", ",").replace("L", " ")}
    else:
        element.tag = f"{SVG}{shape.tag}"
    discard(element, *(key for key in _GEOMETRY if key not in geometry))
    element.attrib.update(geometry)
    if shape.tag == "text":
        etree.strip_tags(element, SVG + "tspan")
        if "style" in values:
            element.set("style", f"{element.get('style', '')};{values['style']}".lstrip(";"))


def _shaded(text: str, shape: Written) -> str:
    return text.replace("#\ue000", f"#\1{shape.shade.strip()}\2")
