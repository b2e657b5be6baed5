"""Writes an element's own geometry as plain numbers in user units."""

from evstore.problems.svg.markup import pathdata, shapes, transforms
from evstore.problems.svg.markup.cascade import kept_style
from evstore.problems.svg.markup.numbers import Viewport, format_numbers, is_deferred, length, lengths
from evstore.problems.svg.markup.transforms import translate
from evstore.problems.svg.markup.tree import SVG, TEXTS, Element, discard, set_numbers, set_transform, tag

BOX = ("x", "y", "width", "height")
LENGTHS = {
    **shapes.GEOMETRY,
    **dict.fromkeys(TEXTS, ("x", "y", "dx", "dy", "textLength")),
    **dict.fromkeys(("image", "use", "svg", "symbol"), BOX),
}
STROKE_LENGTHS = ("stroke-width", "stroke-dasharray", "stroke-dashoffset")
SPACINGS = ("letter-spacing", "word-spacing")
_EDGES = {"left": "0%", "top": "0%", "center": "50%", "right": "100%", "bottom": "100%"}


def resolve_lengths(
    element: Element, names: tuple[str, ...], viewport: Viewport | None, font_size: float = 16
) -> None:
    """Drops the ones that are errors. One that cannot be worked out here stays."""
    for name in names:
        text = element.get(name)
        if text is None:
            continue
        values = lengths(text, viewport.along(name) if viewport else None, font_size)
        if values is None and is_deferred(text):
            continue
        if values is None or (values[1:] and tag(element) not in TEXTS):
            del element.attrib[name]
        else:
            element.set(name, format_numbers(values))


def resolve_shape(element: Element) -> bool:
    """Makes a path absolute, a polygon a path, and radii explicit. Returns whether it draws anything."""
    name, attributes = tag(element), dict(element.attrib)
    if name not in shapes.GEOMETRY:
        outline = shapes.outline(name, attributes)
        element.tag = SVG + "path"
        element.set("d", pathdata.format_path(outline))
        discard(element, "points")
        return bool(outline) or "style" in attributes
    if not is_plain(element):
        return True
    values = {key: float(attributes.get(key, 0)) for key in shapes.GEOMETRY[name]}
    if "rx" in values:
        values["rx"], values["ry"] = shapes.radii(attributes)
    if name == "rect":
        rx, ry = min(values.pop("rx"), values["width"] / 2), min(values.pop("ry"), values["height"] / 2)
        discard(element, "rx", "ry")
        if min(rx, ry) > 0:
            values |= {"rx": rx, "ry": ry}
    set_numbers(element, **values)
    return all(values.get(size, 1) > 0 for size in ("width", "height", "r", "rx", "ry"))


def is_plain(element: Element) -> bool:
    """Whether the element's attributes hold all of its geometry, as numbers."""
    names = LENGTHS.get(tag(element), ())
    if is_deferred(" ".join([element.get(name, "") for name in (*names, *STROKE_LENGTHS, *SPACINGS)])):
        return False
    return "style" not in element.attrib or {"d", "text-shadow", *names}.isdisjoint(kept_style(element))


def resolve_transform(element: Element, viewport: Viewport | None) -> None:
    """Writes `transform` as one matrix, with `transform-origin` worked into it where that can be known."""
    text, origin = element.get("transform"), element.get("transform-origin")
    if text is None and origin is None:
        return
    matrix, style = transforms.parse(text), kept_style(element)
    if "transform" not in style and not transforms.format_matrix(matrix):
        discard(element, "transform-origin")
    elif origin is not None and not {"transform", "transform-box"} & set(style):
        words = [*origin.lower().split(), "center", "center"][:2]
        if words[0] in ("top", "bottom") or words[1] in ("left", "right"):
            words.reverse()
        x, y = (
            length(_EDGES.get(word, word), viewport.along(axis) if viewport else None)
            for word, axis in zip(words, "xy", strict=True)
        )
        if x is not None and y is not None:
            matrix = translate(x, y) @ matrix @ translate(-x, -y)
            discard(element, "transform-origin")
    set_transform(element, matrix)


def owns_transform(element: Element) -> bool:
    """Whether `transform` alone places the element, so that another matrix can be multiplied into it."""
    if "transform-origin" in element.attrib or tag(element) == "svg":
        return False
    style = kept_style(element) if "style" in element.attrib else {}
    return "transform" not in style and "transform-box" not in style
