"""The filters, masks and patterns that the search cannot draw as a browser does."""

from lxml import etree

from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.genome import Genome, unpack
from evstore.problems.svg.drawing.writing import document
from evstore.problems.svg.markup.tree import SVG, URL, Element

_NO_SHADE = ("#ffffff", "none")


def under_unseen_effects(drawing: Genome) -> list[int]:
    """The names of the shapes that have a filter, a pattern, or a mask with any paint but white."""
    frame = drawing.frame
    if not any(f"<{name}" in frame.definitions for name in ("filter", "pattern", "mask")):
        return []
    root = etree.fromstring(document(frame, ""), etree.XMLParser(resolve_entities=False, huge_tree=True))
    masks = filter(_is_shaded, root.iter(SVG + "mask"))
    unseen = {effect.get("id") for effect in (*root.iter(SVG + "filter", SVG + "pattern"), *masks)}
    looks = [bool(unseen & {*URL.findall(f"{look.attributes}{look.plane}")}) for look in frame.looks]
    return [name for name, shape in drawing.shapes.items() if looks[unpack(shape)[0][at.LOOK]]]


def _is_shaded(mask: Element) -> bool:
    """A browser masks by brightness, and cairo by opacity."""
    leaves = (part for part in mask.iterdescendants() if not len(part))
    return any(e.get("fill") not in _NO_SHADE or e.get("stroke", "none") not in _NO_SHADE for e in leaves)
