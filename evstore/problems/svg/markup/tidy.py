"""Drops what a resolved drawing no longer needs, and lays the rest out in one fixed way."""

from evstore.problems.svg.markup.properties import INITIAL
from evstore.problems.svg.markup.shapes import GEOMETRY
from evstore.problems.svg.markup.structure import DRAWN, GROUP_ATTRIBUTES
from evstore.problems.svg.markup.tree import (
    HREF,
    RESOURCES,
    SHAPES,
    SVG,
    TEXTS,
    URL,
    XML,
    Element,
    by_id,
    keep_tail,
    linked,
    make,
    remove,
    tag,
)

_POSITIONS = ("x", "y", "x1", "y1", "x2", "y2", "cx", "cy")
_ORDER = ("id", "d", *_POSITIONS, "r", "width", "height", "rx", "ry", *INITIAL)
_RANK = {name: rank for rank, name in enumerate(_ORDER)}
# CairoSVG hands every attribute down to the children, so a stray one on a group would reach its shapes.
_MEANINGFUL = {
    **{name: {*GROUP_ATTRIBUTES, *keys, "pathLength"} for name, keys in {**GEOMETRY, "path": ("d",)}.items()},
    "g": {*GROUP_ATTRIBUTES, XML + "lang"},
}
_EDITORS = frozenset({"version", "baseProfile", "enable-background", "contentScriptType", "contentStyleType"})
_STORES = frozenset({"defs", "symbol"})


def gather_definitions(root: Element) -> None:
    """Leaves one `defs`, first in the root, with just what the drawing refers to."""
    for element in root.iterdescendants():
        if _misplaced(tag(element), element.getparent()):
            element.tag = SVG + "defs"
    ids, reached, queue = by_id(root), set(), [root]
    while queue:
        element = queue.pop()
        queue += [child for child in element if tag(child) not in RESOURCES | _STORES]
        text = " ".join(value for key, value in element.items() if key not in ("d", HREF))
        link = None if tag(element) in _MEANINGFUL else linked(element)
        for name in (link, *URL.findall(text)):
            target = ids.get(name or "")
            if target is not None and target not in reached:
                reached.add(target)
                queue.append(target)
    defs = make("defs")
    # A shape that only text or a filter follows is a definition too, if it stands where it is not drawn.
    wanted = [
        element
        for element in root.iter()
        if element in reached
        and (tag(element) in RESOURCES or any(tag(outer) in _STORES for outer in element.iterancestors()))
    ]
    root.insert(0, defs)
    for element in wanted:
        keep_tail(element)
        defs.append(element)
    for element in list(root.iter(*(SVG + name for name in RESOURCES | _STORES))):
        if defs not in (element, element.getparent()):
            remove(element)
    if not len(defs):
        remove(defs)


def _misplaced(name: str, parent: Element | None) -> bool:
    """Whether the element stands where a browser does not draw it, though CairoSVG would try."""
    outer = "" if parent is None else tag(parent)
    if name in DRAWN:
        return outer in SHAPES or outer in TEXTS
    return name in TEXTS and outer not in TEXTS


def tidy(element: Element, level: int = 0) -> None:
    """Orders attributes, indents, and drops what cannot affect the picture, bar the root's title."""
    name = tag(element)
    allowed = _MEANINGFUL.get(name)
    attributes = [
        (key, value)
        for key, value in element.items()
        if (key in allowed if allowed else key not in _EDITORS and not key.startswith("data-"))
    ]
    element.attrib.clear()
    element.attrib.update(sorted(attributes, key=lambda item: (_RANK.get(item[0], len(_RANK)), item[0])))
    for child in list(element):
        if name in SHAPES or (level > 0 and tag(child) in ("title", "desc")):
            remove(child)
        else:
            tidy(child, level + 1)
    # Within text, white space is content.
    if name not in TEXTS and name not in ("title", "desc"):
        element.text = "\n" + "  " * (level + 1) if len(element) else None
        for child in element:
            child.tail = element.text if child.getnext() is not None else "\n" + "  " * level
