"""The presentation properties: which there are, which inherit, and the plain form of their values."""

from collections.abc import Mapping

from evstore.problems.svg.markup import colours
from evstore.problems.svg.markup.limits import MAX_PROPERTY_LENGTH, too_much
from evstore.problems.svg.markup.numbers import (
    Viewport,
    format_number,
    format_numbers,
    fraction,
    is_deferred,
    length,
    lengths,
)
from evstore.problems.svg.markup.tree import URL

# Each table gives a property's initial value. Those down to INHERITED pass from parent to child.
FILL = {"fill": "#000000", "fill-opacity": "1", "fill-rule": "nonzero"}
STROKE = {
    "stroke": "none",
    "stroke-width": "1",
    "stroke-opacity": "1",
    "stroke-linecap": "butt",
    "stroke-linejoin": "miter",
    "stroke-miterlimit": "4",
    "stroke-dasharray": "none",
    "stroke-dashoffset": "0",
    "paint-order": "normal",
}
MARKERS = {"marker-start": "none", "marker-mid": "none", "marker-end": "none"}
FONT = {
    "font-family": "",
    "font-size": "16",
    "font-style": "normal",
    "font-weight": "normal",
    "font-variant": "normal",
    "font-stretch": "normal",
    "text-anchor": "start",
    "letter-spacing": "normal",
    "word-spacing": "normal",
    "direction": "ltr",
    "writing-mode": "horizontal-tb",
    "dominant-baseline": "auto",
    "text-rendering": "auto",
}
INHERITED = {
    **FILL,
    **STROKE,
    **MARKERS,
    **FONT,
    "color": "#000000",
    "visibility": "visible",
    "clip-rule": "nonzero",
    "shape-rendering": "auto",
    "image-rendering": "auto",
    "color-interpolation-filters": "linearRGB",
}
EFFECTS = {"opacity": "1", "clip-path": "none", "mask": "none", "filter": "none", "display": "inline"}
NOT_INHERITED = {
    **EFFECTS,
    "vector-effect": "none",
    "overflow": "",
    "stop-color": "#000000",
    "stop-opacity": "1",
    "flood-color": "#000000",
    "flood-opacity": "1",
    "lighting-color": "#ffffff",
    "mask-type": "luminance",
    "text-decoration": "none",
    "baseline-shift": "baseline",
    "alignment-baseline": "auto",
    "unicode-bidi": "normal",
}
INITIAL = INHERITED | NOT_INHERITED

_KEYWORDS = {
    name: {word.lower(): word for word in words.split()}
    for name, words in {
        "fill-rule": "nonzero evenodd",
        "clip-rule": "nonzero evenodd",
        "stroke-linecap": "butt round square",
        "stroke-linejoin": "miter round bevel miter-clip",
        "visibility": "visible hidden collapse",
        "text-anchor": "start middle end",
        "shape-rendering": "auto optimizeSpeed crispEdges geometricPrecision",
    }.items()
}
_FONT_SIZES = {"xx-small": "9", "x-small": "10", "small": "13", "medium": "16", "large": "18"}
_FONT_SIZES |= {"x-large": "24", "xx-large": "32", "larger": "120%", "smaller": "83.333333%"}


def computed(name: str, value: str, style: Mapping[str, str], viewport: Viewport | None) -> str | None:
    """The value in its plain form, or None if a browser would ignore it.

    `style` gives the font size and weight that it may be relative to. Colours keep their alpha, and so
    their spelling, until a shape takes them.
    """
    if len(value) > MAX_PROPERTY_LENGTH:
        raise too_much("The drawing", f"has a {name} of over {MAX_PROPERTY_LENGTH:,} characters")
    word = value.lower()
    if name in _KEYWORDS:
        return _KEYWORDS[name].get(word)
    if name.endswith("opacity"):
        return None if (share := fraction(value)) is None else format_number(share)
    if name in ("fill", "stroke") or name.endswith("color"):
        return _paint(value, servers=name in ("fill", "stroke"))
    if name in (*MARKERS, "clip-path", "mask", "filter") and (link := URL.fullmatch(value)):
        return f"url(#{link[1].strip()})"
    if name in MARKERS:
        return "none" if word == "none" else None
    if name == "display":
        return "none" if word == "none" else "inline"
    if name == "writing-mode" and word in ("lr", "lr-tb", "rl", "rl-tb"):
        return INITIAL[name]
    if word == INITIAL[name].lower():
        return INITIAL[name]
    if name == "font-weight":
        return _weight(word, style[name])
    font_size = float(style["font-size"])
    if name == "font-size":
        # A rem is 16 units unless the root says otherwise, and so is a pica.
        size = length(_FONT_SIZES.get(word, word).replace("rem", "pc"), font_size, font_size)
        return None if size is None or size < 0 else format_number(size)
    if name.endswith(("-width", "-spacing", "-miterlimit", "-dasharray", "-dashoffset")):
        return _measured(name, value, viewport, font_size)
    return value or None


def _paint(value: str, servers: bool) -> str | None:
    if servers and (link := URL.match(value)):
        rest = value[link.end() :].strip()
        fallback = "none" if rest in ("", "none") else _paint(rest, servers=False)
        return fallback and f"url(#{link[1].strip()}) {fallback}"
    word = value.lower()
    if word == "currentcolor" or (servers and word in ("none", "context-fill", "context-stroke")):
        return word
    return value if colours.parse(value) else None


def _weight(word: str, inherited: str) -> str | None:
    if word not in ("bolder", "lighter"):
        return {"400": "normal", "700": "bold"}.get(word, word) if word == "bold" or length(word) else None
    weight = 700 if inherited == "bold" else length(inherited) or 400
    if word == "bolder":
        return "normal" if weight < 350 else "bold" if weight < 550 else "900"
    return "100" if weight < 550 else "normal" if weight < 750 else "bold"


def _measured(name: str, value: str, viewport: Viewport | None, font_size: float) -> str | None:
    values = lengths(value, viewport.along(name) if viewport else None, font_size)
    if values is None:
        return value if is_deferred(value) and name != "stroke-miterlimit" else None
    if name == "stroke-dasharray":
        return format_numbers(values) if min(values) >= 0 and max(values) > 1e-12 else "none"
    if len(values) > 1 or (name == "stroke-miterlimit" and values[0] < 1):
        return None
    return format_number(max(values[0], 0) if name == "stroke-width" else values[0])
