"""How much SVG we take. Each limit is checked before the work that it bounds."""

import re
from graphlib import CycleError, TopologicalSorter

from evstore.errors import BadInput
from evstore.problems.svg.markup.tree import RESOURCES, SVG, URL, Element, by_id, linked, tag

MAX_BYTES = 20_000_000
MAX_ELEMENTS = 100_000
MAX_ATTRIBUTES = 1_000_000
MAX_DEPTH = 128
MAX_EMBEDDED_PIXELS = 50_000_000
# libxml2 lets entities grow a file fivefold, and an element in memory is thirty times its text.
MAX_BYTES_WITH_ELEMENT_ENTITIES = 1_000_000
# A clip, mask, pattern or marker is drawn again for each element that uses it.
MAX_DRAWN = 1_000_000

# Style sheets together, or one attribute. Parsed, CSS takes a hundred times the memory of its text.
MAX_CSS_BYTES = 1_000_000
MAX_CSS_DEPTH = 32
MAX_SELECTOR_TESTS = 5_000_000
# Every leaf takes a copy of what it inherits.
MAX_PROPERTY_LENGTH = 1000

_BRACKET = re.compile(r"[][(){}]")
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


def check_css(css: str, name: str) -> None:
    if len(css) > MAX_CSS_BYTES:
        raise too_much(name, f"has over {MAX_CSS_BYTES // 10**6} MB of CSS")
    closers: list[str] = []
    for bracket in _BRACKET.findall(css):
        if bracket in "([{":
            closers.append(")]}"["([{".index(bracket)])
        elif closers[-1:] == [bracket]:
            closers.pop()
        if len(closers) > MAX_CSS_DEPTH:
            raise too_much(name, f"nests CSS over {MAX_CSS_DEPTH} levels deep")


_Cost = tuple[int, int, int, int]
"""Elements, characters and levels with `use` expanded, and elements drawn."""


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
        values = "".join(element.values())
        if not len(element) and "#" not in values:
            return 1, len(values) + len(element.text or ""), 1, 1
        open_elements.add(element)
        elements, characters, depth, drawn = 1, len(values) + len(element.text or ""), 0, 1
        parts = list(element)
        target = ids.get(linked(element) or "")
        if target is not None and (tag(element) == "use" or tag(element) in RESOURCES):
            parts.append(target)
        for part in parts:
            if part in open_elements:
                continue
            more_elements, more_characters, levels, more_drawn = cost(part, level + 1)
            elements, characters = elements + more_elements, characters + more_characters
            depth, drawn = max(depth, levels), drawn + more_drawn
        if elements > MAX_ELEMENTS:
            raise too_much(name, f"expands to over {MAX_ELEMENTS:,} elements")
        if characters > MAX_BYTES:
            raise too_much(name, f"expands to over {MAX_BYTES // 10**6} MB")
        if depth >= MAX_DEPTH:
            raise too_deep
        for reference in URL.findall(values):
            resource = ids.get(reference)
            if resource is not None and tag(resource) in RESOURCES and resource not in open_elements:
                drawn += cost(resource, level + 1)[-1]
        if drawn > MAX_DRAWN:
            raise too_much(name, f"draws over {MAX_DRAWN:,} elements through clips, masks and patterns")
        open_elements.remove(element)
        costs[element] = (elements, characters, depth + 1, drawn)
        return costs[element]

    cost(root, 1)
    _check_use_cycles(root, ids, name)


def _check_use_cycles(root: Element, ids: dict[str, Element], name: str) -> None:
    uses_within: dict[Element, list[Element]] = {}
    waits_for: dict[Element, list[Element]] = {}
    for use in root.iter(SVG + "use"):
        target = ids.get(linked(use) or "")
        if target is not None:
            if target not in uses_within:
                uses_within[target] = list(target.iter(SVG + "use"))
            waits_for[use] = uses_within[target]
    try:
        TopologicalSorter(waits_for).prepare()
    except CycleError as error:
        use = error.args[1][0]
        where = f"{name}, line {use.sourceline}" if use.sourceline else name
        raise BadInput(
            f"{where}: this <use> draws #{linked(use)}, which leads back to it. "
            "Remove it or point it at another element."
        ) from error
