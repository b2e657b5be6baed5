"""Gradients that stand alone, and copies of them that follow a shape through a transform."""

from evstore.problems.svg.markup import transforms
from evstore.problems.svg.markup.geometry import resolve_lengths
from evstore.problems.svg.markup.numbers import Viewport, fraction, is_deferred, length
from evstore.problems.svg.markup.transforms import IDENTITY, Matrix
from evstore.problems.svg.markup.tree import (
    GRADIENTS,
    HREF,
    RESOURCES,
    SVG,
    Element,
    anonymous_copy,
    by_id,
    discard,
    linked,
    own_size,
    set_numbers,
    set_transform,
    tag,
)

_SHARED = ("gradientUnits", "gradientTransform", "spreadMethod")
_DEFAULTS = {
    "linearGradient": {"x1": "0", "y1": "0", "x2": "100%", "y2": "0"},
    "radialGradient": {"cx": "50%", "cy": "50%", "r": "50%"},
}
_FOCUS = ("fx", "fy", "fr")
_POINTS = (("x1", "y1"), ("x2", "y2"), ("cx", "cy"), ("fx", "fy"))


def resolve_gradients(root: Element) -> None:
    """Gives each gradient its own stops and numbers, in place of an `href` and percentages."""
    ids, viewport = by_id(root), own_size(root)
    gradients = list(root.iter(*(SVG + name for name in GRADIENTS)))
    for gradient in gradients:
        _inherit(gradient, ids)
    for gradient in gradients:
        defaults = _DEFAULTS[tag(gradient)]
        space = viewport if in_user_space(gradient) else Viewport(1, 1)
        names = (*defaults, *(_FOCUS if "r" in defaults else ()))
        resolve_lengths(gradient, names, space)
        own = {key: gradient.attrib[key] for key in ("id", *_SHARED, *names) if key in gradient.attrib}
        gradient.attrib.clear()
        gradient.attrib.update(defaults | own)
        if "fx" in own or "fy" in own:
            gradient.attrib.update({"fx": gradient.attrib["cx"], "fy": gradient.attrib["cy"]} | own)
        resolve_lengths(gradient, names, space)
        if not in_user_space(gradient):
            discard(gradient, "gradientUnits")
        if gradient.get("spreadMethod") not in ("reflect", "repeat"):
            discard(gradient, "spreadMethod")
        set_transform(gradient, transforms.parse(gradient.get("gradientTransform")), "gradientTransform")
        stops = gradient.findall(SVG + "stop")
        if (radius := length(gradient.get("r"))) is not None and radius <= 0:
            # It paints its last colour all over, where CairoSVG would paint nothing.
            stops = stops[-1:]
            gradient.set("r", "1")
        # CairoSVG takes any child for a stop. A misplaced definition is moved out later.
        gradient[:] = stops + [child for child in gradient if tag(child) in RESOURCES]
        for stop in stops:
            set_numbers(stop, offset=fraction(stop.get("offset")) or 0)


def _inherit(gradient: Element, ids: dict[str, Element]) -> None:
    template = ids.get(linked(gradient) or "")
    # Dropping the link first ends a chain that loops.
    discard(gradient, HREF)
    if template is None or tag(template) not in GRADIENTS:
        return
    _inherit(template, ids)
    for key, value in template.items():
        if key != "id" and key not in gradient.attrib and (key in _SHARED or template.tag == gradient.tag):
            gradient.set(key, value)
    if gradient.find(SVG + "stop") is None:
        gradient.extend([anonymous_copy(stop) for stop in template.iterchildren(SVG + "stop")])


def in_user_space(gradient: Element) -> bool:
    """Whether it is laid out on the canvas, as against over each shape's bounding box."""
    return gradient.get("gradientUnits") == "userSpaceOnUse"


def transformed(gradient: Element, matrix: Matrix) -> Element:
    """A copy of a resolved gradient, without an id, that `matrix` has carried into user space."""
    copy = anonymous_copy(gradient)
    copy.set("gradientUnits", "userSpaceOnUse")
    matrix @= transforms.parse(gradient.get("gradientTransform"))
    if matrix.keeps_angles and matrix.scale and not is_deferred(" ".join(copy.values())):
        for x_name, y_name in _POINTS:
            if x_name in copy.attrib:
                x, y = matrix.apply(float(copy.attrib[x_name]), float(copy.attrib[y_name]))
                set_numbers(copy, **{x_name: x, y_name: y})
        set_numbers(
            copy, **{r: float(copy.attrib[r]) * matrix.scale for r in ("r", "fr") if r in copy.attrib}
        )
        matrix = IDENTITY
    set_transform(copy, matrix, "gradientTransform")
    return copy
