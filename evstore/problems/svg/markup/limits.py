"""How much SVG we take. Each limit is checked before the work that it bounds."""

import re
from typing import NamedTuple

from evstore.errors import BadInput
from evstore.problems.svg.markup.tree import RESOURCES, URL, Element, by_id, linked, tag

MAX_BYTES = 20_000_000
MAX_ELEMENTS = 100_000
MAX_ATTRIBUTES = 1_000_000
MAX_DEPTH = 128
MAX_EMBEDDED_PIXELS = 50_000_000
# libxml2 lets entities grow a file fivefold, and an element in memory is thirty times its text.
MAX_BYTES_WITH_ELEMENT_ENTITIES = 1_000_000
# A clip, mask, pattern or marker is drawn again for each element that uses it.
MAX_DRAWN = 1_000_000

_ELEMENT_ENTITY = re.compile(rb"""<!ENTITY\s++[^"'<]*+(?:"[^"<&]*+|'[^'<&]*+)(?:<|&#)""")


def too_much(name: str, what: str) -> BadInput:
    return BadInput(f"{name} {what}, which is past the limit. Simplify it or save a part of it.")


def check_text(data: bytes, name: str) -> None:
    """Refuses what would be costly even to parse."""
    if len(data) > MAX_BYTES:
        raise too_much(name, f"is over {MAX_BYTES // 10**6} MB")
    if data.count(b"<") - data.count(b"</") > MAX_ELEMENTS:
        raise too_much(name, f"has over {MAX_ELEMENTS:,} elements")
    if data.count(b"=") > MAX_ATTRIBUTES:
        raise too_much(name, f"has over {MAX_ATTRIBUTES:,} attributes")
    if len(data) > MAX_BYTES_WITH_ELEMENT_ENTITIES and _ELEMENT_ENTITY.search(data):
        raise too_much(name, "is over 1 MB and has entities that hold elements")


class _Cost(NamedTuple):
    elements: int
    characters: int
    depth: int
    drawn: int


def check_tree(root: Element, name: str) -> None:
    """Refuses a drawing that is too large or deep once its references are followed, or has no end."""
    ids = by_id(root)
    costs: dict[Element, _Cost] = {}
    open_elements: set[Element] = set()
    too_deep = too_much(name, f"nests over {MAX_DEPTH} levels deep")

    def cost(element: Element, level: int) -> _Cost:
        if element in costs:
            return costs[element]
        if level > MAX_DEPTH:
            raise too_deep
        open_elements.add(element)
        values = "".join(element.values())
        elements, characters, depth, drawn = 1, len(values) + len(element.text or ""), 0, 1
        parts = list(element)
        if (target := ids.get(linked(element) or "")) is not None:
            if tag(element) == "use" or tag(element) in RESOURCES:
                parts.append(target)
        for part in parts:
            if part in open_elements:
                if tag(element) != "use":
                    continue
                raise BadInput(
                    f"{name}, line {element.sourceline}: this <use> draws #{linked(element)}, "
                    "which leads back to it. Remove it or point it at another element."
                )
            more = cost(part, level + 1)
            elements, characters = elements + more.elements, characters + more.characters
            depth, drawn = max(depth, more.depth), drawn + more.drawn
        if elements > MAX_ELEMENTS:
            raise too_much(name, f"expands to over {MAX_ELEMENTS:,} elements")
        if characters > MAX_BYTES:
            raise too_much(name, f"expands to over {MAX_BYTES // 10**6} MB")
        if depth >= MAX_DEPTH:
            raise too_deep
        for reference in URL.findall(values):
            resource = ids.get(reference)
            if resource is not None and tag(resource) in RESOURCES and resource not in open_elements:
                drawn += cost(resource, level + 1).drawn
        if drawn > MAX_DRAWN:
            raise too_much(name, f"draws over {MAX_DRAWN:,} elements through clips, masks and patterns")
        open_elements.remove(element)
        costs[element] = _Cost(elements, characters, depth + 1, drawn)
        return costs[element]

    cost(root, 1)
