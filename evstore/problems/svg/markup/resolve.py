"""One walk down the tree that leaves each leaf with its own style and plain lengths."""

from collections.abc import Mapping
from copy import deepcopy

from evstore.problems.svg.markup import colours, geometry, structure
from evstore.problems.svg.markup.numbers import Viewport, format_number
from evstore.problems.svg.markup.properties import (
    EFFECTS,
    FILL,
    FONT,
    INHERITED,
    INITIAL,
    MARKERS,
    NOT_INHERITED,
    STROKE,
    computed,
)
from evstore.problems.svg.markup.tree import (
    GRADIENTS,
    SHAPES,
    SVG,
    TEXTS,
    Element,
    Resources,
    by_id,
    discard,
    linked,
    own_size,
    referenced,
    tag,
)

Style = dict[str, str]

_TEXT = (*FONT, "text-decoration", "baseline-shift", "alignment-baseline", "unicode-bidi", "visibility")
_FILTERING = ("color-interpolation-filters",)
# The properties that mean something on each element. Shapes and text also take paint.
_TAKES = {
    **dict.fromkeys(SHAPES, (*EFFECTS, "visibility", "shape-rendering", "vector-effect")),
    **dict.fromkeys(TEXTS, (*EFFECTS, *_TEXT, "vector-effect")),
    **dict.fromkeys(("g", "use"), (*EFFECTS, "text-decoration")),
    "svg": (*EFFECTS, "text-decoration", "overflow"),
    "image": (*EFFECTS, "visibility", "image-rendering"),
    "stop": ("stop-color", "stop-opacity"),
    "clipPath": ("clip-path",),
    "mask": ("mask", "mask-type"),
    "marker": ("overflow",),
    "pattern": ("overflow",),
    **dict.fromkeys(("feFlood", "feDropShadow"), ("flood-color", "flood-opacity", *_FILTERING)),
    **dict.fromkeys(("feDiffuseLighting", "feSpecularLighting"), ("lighting-color", *_FILTERING)),
}
# A browser ignores a clip or marker that is missing; CairoSVG raises on the marker.
_REFERS_TO = {"clip-path": None, **dict.fromkeys(MARKERS, ("marker",))}
_OPACITY_OF = {
    "fill": "fill-opacity",
    "stroke": "stroke-opacity",
    "stop-color": "stop-opacity",
    "flood-color": "flood-opacity",
    "lighting-color": None,
}
_OF_VIEWPORT = ("stroke-width", "stroke-dasharray", "stroke-dashoffset")
_IN_PERCENT = "%"
"""Before one of those names, a style's key for its value as written, after the font size of that place."""


def resolve(root: Element) -> None:
    """Pushes inherited properties down to the leaves, and expands `use` and inner viewports on the way."""
    _Resolver(root).visit(root, INITIAL, own_size(root), clipping=False, span_of=None)


class _Resolver:
    def __init__(self, root: Element) -> None:
        self.root = root
        # A copy inherits from its `use`, so it must be made from the target as it was before this walk.
        self.originals = by_id(deepcopy(root)) if root.find(f".//{SVG}use") is not None else {}
        self.resources = Resources(root)

    def visit(
        self,
        element: Element,
        parent: Style,
        viewport: Viewport | None,
        clipping: bool,
        span_of: Style | None,
    ) -> None:
        name = tag(element)
        style = _computed_style(element, parent, viewport)
        if element is not self.root:
            geometry.resolve_lengths(
                element, geometry.LENGTHS.get(name, ()), viewport, float(style["font-size"])
            )
            geometry.resolve_transform(element, viewport)
        if name in SHAPES and not geometry.resolve_shape(element) and style["filter"] == "none":
            # CairoSVG would draw a negative size.
            style["display"] = "none"
        plain = self.with_plain_colours(style) if name in _TAKES else style
        _write(element, plain, span_of, clipping)
        if name == "use":
            structure.expand_use(element, self.originals.get(linked(element) or ""), clipping)
            style |= {"context-fill": style["fill"], "context-stroke": style["stroke"]}
        elif name == "svg" and element is not self.root:
            viewport = structure.open_viewport(element, viewport, self.resources)
            style = _within(viewport, style)
        clipping = name == "clipPath" or (clipping and name == "use")
        for child in list(element):
            self.visit(child, style, viewport, clipping, plain if name in TEXTS else None)
        if name == "use":
            structure.collapse(element)

    def with_plain_colours(self, style: Style) -> Style:
        """The style with each colour as hex, and its alpha multiplied into the matching opacity."""
        plain = dict(style)
        for name, opacity in _OPACITY_OF.items():
            value = style[name]
            if value == INITIAL[name]:
                continue
            server = referenced(value)
            if server is not None:
                value = value.partition(") ")[2]
            colour = colours.parse(style["color"] if value == "currentcolor" else value)
            if self.resources.get(server, GRADIENTS | {"pattern"}) is not None:
                plain[name] = f"url(#{server}) {colour.hex}" if colour else f"url(#{server})"
                continue
            plain[name] = colour.hex if colour else value
            if colour and colour.alpha < 1 and opacity:
                plain[opacity] = format_number(float(style[opacity]) * colour.alpha)
        for name, kind in _REFERS_TO.items():
            target = referenced(style[name])
            if target is not None and self.resources.get(target, kind) is None:
                plain[name] = "none"
        return plain


def _computed_style(element: Element, parent: Style, viewport: Viewport | None) -> Style:
    """The element's value of every property. Takes the properties off the element."""
    style = parent | NOT_INHERITED
    # The font size comes first, as lengths in `em` depend on it.
    for name in sorted(INITIAL.keys() & element.keys(), key=lambda name: name != "font-size"):
        value = element.attrib.pop(name).strip()
        word = value.lower()
        if word == "inherit" or (name == "color" and word == "currentcolor"):
            style[name] = parent[name]
        elif word == "initial" or (word == "unset" and name not in INHERITED):
            style[name] = INITIAL[name]
            style.pop(_IN_PERCENT + name, None)
        elif word in ("context-fill", "context-stroke") and word in parent and name in ("fill", "stroke"):
            style[name] = parent[word]
        elif word != "unset" and (plain := computed(name, value, style, viewport)) is not None:
            style[name] = plain
            style.pop(_IN_PERCENT + name, None)
            if name in _OF_VIEWPORT and "%" in value:
                style[_IN_PERCENT + name] = f"{style['font-size']} {value}"
    discard(element, "marker", "font")
    return style


def _within(viewport: Viewport | None, style: Style) -> Style:
    """A percentage is inherited as it was written, and is of the viewport in which a shape stands."""
    inner = dict(style)
    for name in _OF_VIEWPORT:
        if written := style.get(_IN_PERCENT + name):
            font_size, _, value = written.partition(" ")
            inner[name] = computed(name, value, {"font-size": font_size}, viewport) or style[name]
    return inner


def _write(element: Element, style: Style, span_of: Style | None, clipping: bool) -> None:
    """Sets the properties that matter to this element and that it would not have anyway."""
    name = tag(element)
    names = _TAKES.get(name, _FILTERING if name.startswith("fe") else ())
    always: tuple[str, ...] = ("stop-color",)
    if name in SHAPES or name in TEXTS:
        if clipping:
            names += ("clip-rule",)
        else:
            marked = name in ("path", "line") and any(style[marker] != "none" for marker in MARKERS)
            # Markers are sized by the stroke's width, and a span may turn the stroke on.
            stroked = (
                style["stroke"] != "none"
                or marked
                or (name in TEXTS and (len(element) > 0 or span_of is not None))
            )
            names += (*FILL, *(STROKE if stroked else ()), *(MARKERS if marked else ()))
        always = () if span_of else ("fill", "font-size")
    given: Mapping[str, str] = INITIAL if span_of is None else span_of | NOT_INHERITED
    for key in names:
        if style[key] != given[key] or key in always:
            element.set(key, style[key])
