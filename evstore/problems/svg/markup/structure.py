"""Turns `use`, `symbol`, inner `svg`, `switch` and `a` into plain groups."""

from evstore.problems.svg.markup import transforms
from evstore.problems.svg.markup.geometry import BOX, owns_transform
from evstore.problems.svg.markup.numbers import Viewport, length
from evstore.problems.svg.markup.properties import INITIAL
from evstore.problems.svg.markup.transforms import translate
from evstore.problems.svg.markup.tree import (
    HREF,
    RESOURCES,
    SHAPES,
    SVG,
    TEXTS,
    XML,
    Element,
    Resources,
    anonymous_copy,
    discard,
    make,
    set_numbers,
    set_transform,
    tag,
    view_box,
    wrap_children,
)

_CONDITIONS = ("requiredExtensions", "requiredFeatures", "systemLanguage")
GROUP_ATTRIBUTES = frozenset({"id", "style", "transform", "transform-origin", XML + "space", *INITIAL})
DRAWN = SHAPES | {"g", "svg", "use", "text", "image"}


def settle_conditions(root: Element) -> None:
    """Hides what a `switch` or a condition leaves undrawn for an English reader, and unwraps links."""
    for link in root.iter(SVG + "a"):
        in_text = any(tag(ancestor) in TEXTS for ancestor in link.iterancestors())
        link.tag = SVG + ("tspan" if in_text else "g")
        discard(link, HREF, "target")
    for switch in list(root.iter(SVG + "switch")):
        switch.tag = SVG + "g"
        choices = [child for child in switch if tag(child) in DRAWN | {"switch"} and _passes(child)]
        for child in choices[1:]:
            child.set("display", "none")
    for element in root.xpath("descendant::*[@requiredExtensions or @requiredFeatures or @systemLanguage]"):
        if not _passes(element):
            element.set("display", "none")
        discard(element, *_CONDITIONS)


def _passes(element: Element) -> bool:
    languages = [code.strip().partition("-")[0] for code in element.get("systemLanguage", "en").split(",")]
    return "requiredExtensions" not in element.attrib and "en" in languages


def expand_use(use: Element, target: Element | None, clipping: bool) -> None:
    """Makes the `use` a group around a copy of its target. Its lengths are resolved already."""
    allowed = SHAPES | {"text"} if clipping else DRAWN | {"symbol"}
    use[:] = [child for child in use if tag(child) in RESOURCES]
    if target is not None and tag(target) in allowed:
        copy = anonymous_copy(target)
        if tag(copy) == "symbol":
            copy.tag = SVG + "svg"
            discard(copy, "transform", "display", *BOX)
        if tag(copy) == "svg":
            copy.attrib.update({key: use.attrib[key] for key in BOX[2:] if key in use.attrib})
        use.append(copy)
    offset = translate(length(use.get("x")) or 0, length(use.get("y")) or 0)
    set_transform(use, transforms.parse(use.get("transform")) @ offset)
    use.tag = SVG + "g"
    discard(use, *(set(use.attrib) - GROUP_ATTRIBUTES))


def collapse(group: Element) -> None:
    """Lets a group that holds one leaf and adds nothing of its own become that leaf."""
    if len(group) != 1 or tag(leaf := group[0]) not in SHAPES | {"text", "image"}:
        return
    effects = set(group.attrib) - {"id", "transform"}
    # A clip, mask or filter is in the group's coordinates, which are the leaf's only if it has no transform.
    in_place = effects <= {"opacity", "display"} or "transform" not in leaf.attrib
    if not (in_place and owns_transform(group) and owns_transform(leaf)):
        return
    if effects - {"display"} and {"opacity", "clip-path", "mask", "filter", "style"} & set(leaf.attrib):
        return
    matrix = transforms.parse(group.get("transform")) @ transforms.parse(leaf.get("transform"))
    group.tag, group.text = leaf.tag, leaf.text
    group.attrib.update(leaf.attrib)
    group[:] = list(leaf)
    set_transform(group, matrix)
    if tag(group) != "text":
        discard(group, "text-decoration")


def open_viewport(svg: Element, outer: Viewport | None, resources: Resources) -> Viewport | None:
    """Makes an inner `svg` a clipped group, and returns what its content's percentages refer to."""
    x, y = (length(svg.get(key, "0")) for key in BOX[:2])
    width, height = (length(svg.get(key, "100%"), outer.along(key) if outer else None) for key in BOX[2:])
    if x is None or y is None or width is None or height is None:
        return None
    box, inner = view_box(svg) or [0, 0, width, height], wrap_children(svg)
    if min(width, height) <= 1e-12:
        svg.set("display", "none")
    else:
        matrix = translate(x, y) @ transforms.view_matrix(box, width, height, svg.get("preserveAspectRatio"))
        set_transform(inner, matrix)
        if svg.get("overflow") not in ("visible", "auto"):
            clip, window = make("clipPath"), make("rect")
            left, top = (x - matrix.e) / matrix.a, (y - matrix.f) / matrix.d
            set_numbers(window, x=left, y=top, width=width / matrix.a, height=height / matrix.d)
            clip.append(window)
            inner.set("clip-path", resources.add(clip, "viewport"))
    svg.tag = SVG + "g"
    discard(svg, *BOX, "viewBox", "preserveAspectRatio", "overflow")
    return Viewport(*box[2:])
