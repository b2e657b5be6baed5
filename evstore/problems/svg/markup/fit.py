"""Puts a drawing on the target's canvas."""

from copy import deepcopy

from evstore.problems.svg.markup import colours, pathdata, shapes, transforms
from evstore.problems.svg.markup.cascade import inline_styles, kept_style
from evstore.problems.svg.markup.geometry import LENGTHS, STROKE_LENGTHS, resolve_lengths, resolve_transform
from evstore.problems.svg.markup.gradients import resolve_gradients
from evstore.problems.svg.markup.normalize import normalize
from evstore.problems.svg.markup.numbers import Viewport
from evstore.problems.svg.markup.transforms import Matrix
from evstore.problems.svg.markup.tree import (
    SHAPES,
    SVG,
    Element,
    discard,
    linked,
    make,
    own_size,
    set_numbers,
    tag,
    view_box,
    wrap_children,
)

# Shapes often bleed off a canvas, so a drawing that states no size is shrunk only if it reaches past this.
_BLEED = 1.25
# These belong to the root's own coordinates, so they go with its content.
_PLACED = ("clip-path", "mask", "filter")


def fit(root: Element, width: int, height: int) -> Element:
    """A copy whose viewBox is `0 0 width height`, placed as a browser would place it in a box of that size.

    Whatever scale that takes goes into one group around the content, which `normalize` folds away.
    """
    box = _box(root, width, height)
    matrix = _placement(box, width, height, root.get("preserveAspectRatio"))
    placed = transforms.format_matrix(matrix)
    resized = bool(placed) or box[2:] != [width, height]
    root = deepcopy(root)
    sheets = "".join(sheet.text or "" for sheet in root.iter(SVG + "style"))
    if resized or "background" in sheets + root.get("style", ""):
        # A selector such as `svg > rect` would no longer match around the elements added below.
        inline_styles(root)
    if resized:
        root.set("viewBox", " ".join(map(repr, box)))
        resolve_gradients(root)
        symbols = {symbol.get("id", "") for symbol in root.iter(SVG + "symbol")}
        _resolve_percentages(root, Viewport(*box[2:]), symbols)
    if placed:
        group = wrap_children(root)
        group.set("transform", placed)
        group.attrib.update({key: root.attrib.pop(key) for key in _PLACED if key in root.attrib})
    _paint_background(root, width, height)
    discard(root, "x", "y", "preserveAspectRatio")
    root.attrib.update({"width": str(width), "height": str(height), "viewBox": f"0 0 {width} {height}"})
    return root


def placement(root: Element, width: int, height: int) -> Matrix:
    """From the root's coordinates to those that `fit` gives it."""
    return _placement(_box(root, width, height), width, height, root.get("preserveAspectRatio"))


def _box(root: Element, width: int, height: int) -> list[float]:
    return view_box(root) or [0, 0, *(own_size(root) or _implied_size(root, Viewport(width, height)))]


def _placement(box: list[float], width: int, height: int, aspect: str | None) -> Matrix:
    matrix = transforms.view_matrix(box, width, height, aspect)
    if 0 < max(width - box[2] * matrix.a, height - box[3] * matrix.d) < 1:
        # The aspects differ only by rounding to pixels, so a backdrop should still reach every edge.
        return transforms.view_matrix(box, width, height, "slice")
    return matrix


def _implied_size(root: Element, canvas: Viewport) -> Viewport:
    """The canvas of a drawing that states none: the target's, unless its shapes lie well beyond that."""
    measured = deepcopy(root)
    measured.set("viewBox", f"0 0 {canvas.width} {canvas.height}")
    right, bottom = _reach(normalize(measured), transforms.IDENTITY)
    overflows = right > canvas.width * _BLEED or bottom > canvas.height * _BLEED
    return Viewport(max(right, 1), max(bottom, 1)) if overflows else canvas


def _reach(element: Element, outer: Matrix) -> tuple[float, float]:
    if element.get("display") == "none" or tag(element) == "defs":
        return 0, 0
    matrix = outer @ transforms.parse(element.get("transform"))
    if tag(element) in SHAPES:
        outline = shapes.outline(tag(element), dict(element.attrib))
        x, y, width, height = pathdata.bounds(pathdata.transformed(outline, matrix))
        return x + width, y + height
    rights, bottoms = zip((0, 0), *(_reach(child, matrix) for child in element), strict=True)
    return max(rights), max(bottoms)


def _resolve_percentages(element: Element, viewport: Viewport, symbols: set[str]) -> None:
    """They would otherwise be measured against the new canvas, and then scaled as well."""
    names = LENGTHS.get(tag(element), ())
    if "userSpaceOnUse" in (element.get(key) for key in ("patternUnits", "maskUnits", "filterUnits")):
        names = LENGTHS["svg"]
    inner = tag(element) in ("svg", "symbol") and element.getparent() is not None
    if (inner and tag(element) == "svg") or (tag(element) == "use" and linked(element) in symbols):
        element.attrib.update({key: element.get(key, "100%") for key in ("width", "height")})
    resolve_lengths(element, tuple(n for n in names + STROKE_LENGTHS if "%" in element.get(n, "")), viewport)
    if "transform-origin" in element.attrib:
        resolve_transform(element, viewport)
    if not inner:
        for child in element:
            _resolve_percentages(child, viewport, symbols)


def _paint_background(root: Element, width: int, height: int) -> None:
    """Makes the root's CSS background a shape, which every renderer draws and the search can recolour."""
    style = kept_style(root)
    colour = colours.parse(style.get("background-color") or style.get("background", ""))
    if colour:
        rest = [f"{name}:{value}" for name, value in style.items() if not name.startswith("background")]
        discard(root, "style")
        root.attrib.update({"style": ";".join(rest)} if rest else {})
        backdrop = make("rect", {"fill": colour.hex, "stroke": "none"})
        set_numbers(backdrop, width=width, height=height, **{"fill-opacity": colour.alpha})
        root.insert(0, backdrop)
