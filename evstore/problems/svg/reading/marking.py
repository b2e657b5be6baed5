"""Name a seed's elements, so that each shape can be written back to where it came from."""

import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import count

from lxml import etree

from evstore.problems.svg.markup.fit import placement
from evstore.problems.svg.markup.read import to_bytes
from evstore.problems.svg.markup.structure import DRAWN
from evstore.problems.svg.markup.transforms import Matrix
from evstore.problems.svg.markup.tree import RESOURCES, SVG, Element, linked, tag

OWN_NAME = re.compile(r"s([1-9][0-9]{0,5})")
"""What the log calls a shape whose author gave it no id."""
_GROUPS = ("g", "a", "switch", "svg")


@dataclass(frozen=True)
class Marks:
    text: bytes
    """The file."""
    elements: dict[str, tuple[int, str]]
    """By id, an element's place among all the file's elements, and its tag."""
    matrix: Matrix
    """From the root's coordinates to the target's pixels."""
    borrowed: set[str]
    """The ids of what a clip, mask, marker or pattern uses. An edit would change that too."""


def _free_names(stem: str, taken: set[str | None]) -> Iterator[str]:
    return (f"{stem}{number}" for number in count(1) if f"{stem}{number}" not in taken)


def marked(root: Element, width: int, height: int) -> tuple[Element, Marks]:
    """A copy without comments in which all that is drawn has an id of its own. Shapes count from `s1`."""
    copy, elements = deepcopy(root), {}
    etree.strip_elements(copy, etree.Comment, with_tail=False)
    taken = {element.get("id") for element in copy.iter()}
    shapes, groups = _free_names("s", taken), _free_names("group-", taken)
    for place, element in enumerate(copy.iter()):
        if place and (tag(element) in DRAWN or tag(element) in _GROUPS):
            if not element.get("id") or element.get("id") in elements:
                element.set("id", next(groups if tag(element) in _GROUPS else shapes))
            elements[element.attrib["id"]] = place, tag(element)
    holders = (holder for holder in copy.iter() if tag(holder) in RESOURCES - {"symbol"})
    borrowed = {linked(use) or "" for holder in holders for use in holder.iter(SVG + "use")} - {""}
    return copy, Marks(to_bytes(root), elements, placement(copy, width, height), borrowed)
