"""The names and small moves that every pass over an SVG tree shares."""

import re
from collections import Counter
from collections.abc import Container, Mapping
from copy import deepcopy
from typing import TypeAlias

from lxml import etree

from evstore.problems.svg.markup import transforms
from evstore.problems.svg.markup.numbers import Viewport, format_number, leading_numbers, length

Element: TypeAlias = etree._Element

SVG_NAMESPACE = "http://www.w3.org/2000/svg"
XLINK_NAMESPACE = "http://www.w3.org/1999/xlink"
SVG = f"{{{SVG_NAMESPACE}}}"
XML = "{http://www.w3.org/XML/1998/namespace}"
HREF = f"{{{XLINK_NAMESPACE}}}href"

SHAPES = frozenset({"path", "rect", "circle", "ellipse", "line", "polygon", "polyline"})
TEXTS = frozenset({"text", "tspan", "textPath", "tref"})
GRADIENTS = frozenset({"linearGradient", "radialGradient"})
# Drawn only where something refers to them.
RESOURCES = GRADIENTS | {"pattern", "clipPath", "mask", "marker", "filter", "symbol"}

URL = re.compile(r"""url\(\s*+['"]?#([^'"()]*+)['"]?\s*\)""", re.IGNORECASE)
_DECLARATIONS = re.compile(r' xmlns(:xlink|:inkscape)?="[^"]*"(?=[^<>]*>)')


def tag(element: Element) -> str:
    """The element's name without its namespace."""
    return str(element.tag).rpartition("}")[2]


def markup(element: Element) -> str:
    """Its text, for a place inside a root that declares the usual namespaces."""
    text = etree.tostring(element, encoding="unicode", with_tail=False)
    return _DECLARATIONS.sub("", text) if isinstance(element.tag, str) else text


def make(name: str, attributes: Mapping[str, str] | None = None) -> Element:
    return etree.Element(SVG + name, dict(attributes or {}), nsmap={None: SVG_NAMESPACE})


def wrap_children(parent: Element) -> Element:
    """Moves the children into a new group, and returns it."""
    children, group = list(parent), etree.SubElement(parent, SVG + "g")
    group.extend(children)
    return group


def keep_tail(element: Element) -> None:
    """Hands the text that follows the element to its neighbour. lxml would take it along on a move."""
    parent, previous, tail = element.getparent(), element.getprevious(), element.tail
    element.tail = None
    if parent is None or not tail or (tail.isspace() and tag(parent) not in TEXTS):
        return
    if previous is None:
        parent.text = (parent.text or "") + tail
    else:
        previous.tail = (previous.tail or "") + tail


def remove(element: Element) -> None:
    """Takes the element out and empties it, and leaves the text that follows it."""
    keep_tail(element)
    # From the leaves up, as lxml takes time quadratic in the size of a subtree that leaves its document.
    for inner in reversed(list(element.iter())):
        del inner[:]
    if (parent := element.getparent()) is not None:
        parent.remove(element)


def discard(element: Element, *names: str) -> None:
    """Takes off those of the attributes that it has."""
    for name in names:
        element.attrib.pop(name, "")


def referenced(value: str | None) -> str | None:
    """The id in a `url(#id)`."""
    match = URL.match(value or "")
    return match[1].strip() if match else None


def linked(element: Element) -> str | None:
    """The id in the element's `href`."""
    value = element.get(HREF, "")
    return value[1:] if value.startswith("#") else None


def by_id(root: Element) -> dict[str, Element]:
    """Elements by id. Of two with one id, the first counts."""
    return {
        element.attrib["id"]: element for element in reversed(root.xpath("descendant-or-self::*[@id != '']"))
    }


def anonymous_copy(element: Element) -> Element:
    copy = deepcopy(element)
    copy.tail = None
    etree.strip_attributes(copy, "id")
    return copy


def set_numbers(element: Element, **values: float) -> None:
    for name, value in values.items():
        element.set(name, format_number(value))


def set_transform(element: Element, matrix: transforms.Matrix, attribute: str = "transform") -> None:
    if text := transforms.format_matrix(matrix):
        element.set(attribute, text)
    else:
        discard(element, attribute)


def view_box(element: Element) -> list[float] | None:
    box, _ = leading_numbers(element.get("viewBox", ""))
    return box[:4] if len(box) >= 4 and min(box[2:4]) > 1e-12 else None


def own_size(root: Element) -> Viewport | None:
    """The size of the root's canvas in user units, if it states one."""
    if box := view_box(root):
        return Viewport(*box[2:])
    width, height = length(root.get("width")) or 0, length(root.get("height")) or 0
    return Viewport(width, height) if min(width, height) > 1e-12 else None


class Resources:
    """A document's elements by id, and a place for the ones that a pass adds."""

    def __init__(self, root: Element) -> None:
        self._ids = by_id(root)
        self._added: dict[bytes, str] = {}
        self._counts: Counter[str] = Counter()
        self._defs = make("defs")
        root.append(self._defs)

    def get(self, name: str | None, kinds: Container[str] | None = None) -> Element | None:
        element = self._ids.get(name or "")
        return element if element is not None and (kinds is None or tag(element) in kinds) else None

    def add(self, element: Element, stem: str) -> str:
        """Defines the element, once however often it is given, and returns its `url()`."""
        key = etree.tostring(element)
        if key not in self._added:
            name = stem
            while name in self._ids:
                self._counts[stem] += 1
                name = f"{stem}-{self._counts[stem]}"
            element.set("id", name)
            self._defs.append(element)
            self._ids[name], self._added[key] = element, name
        return f"url(#{self._added[key]})"
