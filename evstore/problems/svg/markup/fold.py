"""Works transforms into the numbers, wherever that draws exactly the same."""

from evstore.problems.svg.markup import gradients, pathdata, shapes, transforms
from evstore.problems.svg.markup.geometry import SPACINGS, STROKE_LENGTHS, is_plain, owns_transform
from evstore.problems.svg.markup.numbers import format_numbers, lengths
from evstore.problems.svg.markup.properties import MARKERS
from evstore.problems.svg.markup.structure import DRAWN
from evstore.problems.svg.markup.transforms import IDENTITY, Matrix
from evstore.problems.svg.markup.tree import (
    GRADIENTS,
    SHAPES,
    SVG,
    Element,
    Resources,
    anonymous_copy,
    discard,
    linked,
    referenced,
    set_numbers,
    set_transform,
    tag,
)

# A shape takes a copy of its gradient or clip along. Past this many numbers it keeps its transform.
_LARGEST_COPY = 2000
# A matrix outside these would round a shape's numbers away, or push them out of range.
_SMALLEST_SCALE, _LARGEST_TERM = 1e-6, 1e9
# resvg draws a round end with more curves from this width up, in user units, so a scale across it shows.
_WIDE_ROUND_STROKE = 33
_TEXT_LENGTHS = ("dx", "dy", "font-size", "textLength", *SPACINGS)


def fold_transforms(root: Element) -> None:
    """Pushes each transform of a resolved tree down to the leaves, and into their numbers if it can."""
    folder = _Folder(root)
    for holder in [*root.iter(SVG + "clipPath", SVG + "mask", SVG + "pattern", SVG + "marker"), root]:
        if tag(holder) == "clipPath":
            folder.visit(holder, IDENTITY, boxed=False)
        else:
            folder.visit_children(holder, IDENTITY, boxed=_has_region(holder))


def _has_region(element: Element) -> bool:
    return "mask" in element.attrib or "filter" in element.attrib


class _Folder:
    def __init__(self, root: Element) -> None:
        self.resources = Resources(root)
        # Text on a path and a filter's image follow their target's numbers, not its ancestors' transforms.
        self.followed = {linked(element) for element in root.iter(SVG + "textPath", SVG + "feImage")} - {None}
        self.small: dict[Element, bool] = {}

    def visit_children(self, parent: Element, matrix: Matrix, boxed: bool) -> None:
        for child in parent:
            if tag(child) in DRAWN:
                self.visit(child, matrix, boxed)

    def visit(self, element: Element, outer: Matrix, boxed: bool) -> None:
        """`boxed` says that an ancestor's bounding box matters, which folding a turn would tighten."""
        is_group = tag(element) in ("g", "svg", "clipPath")
        passed_on = IDENTITY
        if self.movable(element):
            matrix = outer @ transforms.parse(element.get("transform"))
            if transforms.format_matrix(matrix) and self.can_fold(element, matrix, is_group, boxed):
                self.fold(element, matrix, is_group)
                matrix, passed_on = IDENTITY, matrix
            set_transform(element, matrix)
        if is_group:
            clip = self.clip_of(element)
            boxed = boxed or _has_region(element) or (clip is not None and _by_box(clip))
            self.visit_children(element, passed_on, boxed)

    def movable(self, element: Element) -> bool:
        return owns_transform(element) and element.get("id") not in self.followed

    def clip_of(self, element: Element) -> Element | None:
        return self.resources.get(referenced(element.get("clip-path")), ("clipPath",))

    def can_copy(self, resource: Element) -> bool:
        if resource not in self.small:
            size = sum(4 + part.get("d", "").count(" ") for part in resource.iter())
            simple = all("clip-path" not in part.attrib and owns_transform(part) for part in resource.iter())
            self.small[resource] = simple and size <= _LARGEST_COPY
        return self.small[resource]

    def can_fold(self, element: Element, matrix: Matrix, is_group: bool, boxed: bool) -> bool:
        if _has_region(element) or matrix.scale < _SMALLEST_SCALE or max(map(abs, matrix)) > _LARGEST_TERM:
            return False
        if boxed and not matrix.keeps_axes:
            return False
        if "clip-path" in element.attrib:
            clip = self.clip_of(element)
            if clip is None or not self.can_copy(clip) or (_by_box(clip) and not matrix.upright):
                return False
        if is_group:
            return all(self.movable(child) for child in element if tag(child) in DRAWN)
        paintable = all(is_plain(part) and self.can_paint(part, matrix) for part in element.iter())
        return paintable and _can_shape(element, matrix)

    def can_paint(self, leaf: Element, matrix: Matrix) -> bool:
        unscaled = abs(matrix.scale - 1) < 1e-9
        if leaf.get("stroke", "none") != "none":
            if not matrix.keeps_angles or "vector-effect" in leaf.attrib:
                return False
            thin, wide = sorted(float(leaf.get("stroke-width", 1)) * factor for factor in (1, matrix.scale))
            if leaf.get("stroke-linecap") == "round" and thin < _WIDE_ROUND_STROKE <= wide:
                return False
            # Dashes start at a fixed place on a basic shape, and `pathLength` gives them units of their own.
            if "stroke-dasharray" in leaf.attrib and (
                (tag(leaf) not in ("path", "line") and not matrix.upright)
                or ("pathLength" in leaf.attrib and not unscaled)
            ):
                return False
        for name in MARKERS:
            if (marker := self.resources.get(referenced(leaf.get(name)))) is not None:
                grows = marker.get("markerUnits") != "userSpaceOnUse"
                if not (matrix.upright and matrix.keeps_angles and (grows or unscaled)):
                    return False
        return all(self.can_follow(leaf, leaf.get(name, ""), matrix) for name in ("fill", "stroke"))

    def can_follow(self, leaf: Element, paint: str, matrix: Matrix) -> bool:
        if referenced(paint) is None:
            return not paint.startswith("context-")
        gradient = self.resources.get(referenced(paint), GRADIENTS)
        if gradient is None:
            return False
        if gradients.in_user_space(gradient):
            return self.can_copy(gradient)
        if matrix.upright:
            return True
        return tag(leaf) in SHAPES and self.can_copy(gradient) and _box_matrix(leaf).scale > _SMALLEST_SCALE

    def fold(self, element: Element, matrix: Matrix, is_group: bool) -> None:
        clip = self.clip_of(element)
        if clip is not None and not _by_box(clip):
            copy = anonymous_copy(clip)
            self.visit(copy, matrix, boxed=False)
            element.set("clip-path", self.resources.add(copy, clip.attrib["id"]))
        if is_group:
            return
        for part in element.iter():
            for name in ("fill", "stroke"):
                self.carry_gradient(part, name, matrix)
        if "stroke-width" not in element.attrib and any(
            part.get(name, "none") != "none" for part in element.iter() for name in ("stroke", *MARKERS)
        ):
            element.set("stroke-width", "1")
        for part in element.iter():
            _scale(part, STROKE_LENGTHS, matrix.scale)
        if element.get("stroke-width") == "1":
            discard(element, "stroke-width")
        _move(element, matrix)

    def carry_gradient(self, leaf: Element, name: str, matrix: Matrix) -> None:
        gradient = self.resources.get(referenced(leaf.get(name)), GRADIENTS)
        if gradient is None:
            return
        if not gradients.in_user_space(gradient):
            if matrix.upright:
                return
            matrix @= _box_matrix(leaf)
        leaf.set(name, self.resources.add(gradients.transformed(gradient, matrix), gradient.attrib["id"]))


def _by_box(clip: Element) -> bool:
    return clip.get("clipPathUnits") == "objectBoundingBox"


def _box_matrix(shape: Element) -> Matrix:
    """Maps the unit square onto the shape's bounding box."""
    x, y, width, height = pathdata.bounds(shapes.outline(tag(shape), dict(shape.attrib)))
    return Matrix(width, 0, 0, height, x, y)


def _can_shape(leaf: Element, matrix: Matrix) -> bool:
    """Whether the leaf under this matrix is still an element of its kind."""
    name = tag(leaf)
    if name in ("path", "line") or (name == "circle" and matrix.keeps_angles):
        return True
    if name in SHAPES:
        return matrix.keeps_axes or matrix.swaps_axes
    if name == "image":
        laid_out = "width" in leaf.attrib and "height" in leaf.attrib
    else:
        laid_out = not any(tag(part) == "textPath" or "baseline-shift" in part.attrib for part in leaf.iter())
    return laid_out and matrix.upright and matrix.keeps_angles


def _scale(element: Element, names: tuple[str, ...], factor: float, offset: float = 0) -> None:
    for name in names:
        if values := lengths(element.get(name, "")):
            element.set(name, format_numbers(value * factor + offset for value in values))


def _move(leaf: Element, matrix: Matrix) -> None:
    name = tag(leaf)
    if name == "path":
        leaf.set("d", pathdata.format_path(pathdata.transformed(pathdata.parse(leaf.attrib["d"]), matrix)))
        return
    if name not in SHAPES:
        leaf.attrib.update({"x": leaf.get("x", "0"), "y": leaf.get("y", "0")})
        for part in leaf.iter():
            _scale(part, ("x",), matrix.a, matrix.e)
            _scale(part, ("y",), matrix.a, matrix.f)
            _scale(part, (*_TEXT_LENGTHS, "width", "height"), matrix.a)
        return

    def stretched(across: float, down: float) -> tuple[float, float]:
        return abs(matrix.a * across + matrix.c * down), abs(matrix.b * across + matrix.d * down)

    x, y, *rest = (float(leaf.get(key, 0)) for key in shapes.GEOMETRY[name])
    to_x, to_y = matrix.apply(x, y)
    if name == "line":
        x2, y2 = matrix.apply(*rest)
        set_numbers(leaf, x1=to_x, y1=to_y, x2=x2, y2=y2)
    elif name == "rect":
        far_x, far_y = matrix.apply(x + rest[0], y + rest[1])
        width, height = stretched(*rest[:2])
        set_numbers(leaf, x=min(to_x, far_x), y=min(to_y, far_y), width=width, height=height)
        if "rx" in leaf.attrib:
            rx, ry = stretched(*rest[2:])
            set_numbers(leaf, rx=rx, ry=ry)
    elif name == "circle" and matrix.keeps_angles:
        set_numbers(leaf, cx=to_x, cy=to_y, r=rest[0] * matrix.scale)
    else:
        rx, ry = stretched(rest[0], rest[-1])
        leaf.tag = SVG + "ellipse"
        discard(leaf, "r")
        set_numbers(leaf, cx=to_x, cy=to_y, rx=rx, ry=ry)
