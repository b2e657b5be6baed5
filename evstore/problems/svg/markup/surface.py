"""CairoSVG's surface, corrected where it draws otherwise than a browser."""

from typing import Any

import cairocffi
from cairosvg import surface as cairosvg_surface
from cairosvg.helpers import size
from cairosvg.parser import Tree

from evstore.problems.svg.markup import colours, pathdata, shapes, transforms
from evstore.problems.svg.markup.geometry import BOX
from evstore.problems.svg.markup.numbers import Viewport, fraction
from evstore.problems.svg.markup.pathdata import Segment
from evstore.problems.svg.markup.properties import MARKERS
from evstore.problems.svg.markup.tree import SHAPES, TEXTS, referenced

_OPACITIES = ("opacity", "fill-opacity", "stroke-opacity", "stop-opacity")
# No XML name has a space, so adding this tag to CairoSVG's table changes nothing for its other users.
_OUTLINED = "evstore outline"


def _add_outline(surface: Any, node: Any) -> None:
    context = surface.context
    steps = {"M": context.move_to, "L": context.line_to, "C": context.curve_to, "Z": context.close_path}
    for letter, values in pathdata.cubics(node.outline):
        steps[letter](*values)


cairosvg_surface.TAGS[_OUTLINED] = _add_outline


class _AsGroup(list[Any]):
    """No children, yet true: CairoSVG gives a node a layer for its opacity only if it has children."""

    def __bool__(self) -> bool:
        return True


class _Context(cairocffi.Context):  # type: ignore[misc]
    """Fills the outline of a text, where cairo would snap each letter to a whole pixel."""

    outlines_text = False
    text_is_filled = False

    def text_extents(self, text: str) -> tuple[float, ...]:
        """Gives the advance as the width, since browsers anchor text by that and not by its ink."""
        _, top, _, height, advance, rise = super().text_extents(text)
        return 0, top, advance, height, advance, rise

    def show_text(self, text: str) -> None:
        if not self.outlines_text:
            super().show_text(text)
        elif not self.text_is_filled:
            # CairoSVG has already made the whole text the current path, for its stroke.
            self.fill_preserve()
            self.text_is_filled = True


class _Surface(cairosvg_surface.PNGSurface):  # type: ignore[misc]
    context: Any

    def set_context_size(self, *arguments: Any) -> None:
        if not isinstance(self.context, _Context):
            self.context = _Context(self.cairo)
        super().set_context_size(*arguments)

    def map_color(self, string: str | None, opacity: float = 1) -> tuple[float, ...]:
        if (colour := colours.parse(string or "")) is None:
            return tuple(super().map_color(string, opacity))
        return (*(channel / 255 for channel in colour.rgb), colour.alpha * opacity)

    def draw(self, node: Any) -> None:
        name = node.tag
        node["text-rendering"] = "geometricPrecision"
        _plain_opacities(node)
        if node.get("visibility") == "collapse":
            node["visibility"] = "hidden"
        clip = self.paths.get(referenced(node.get("clip-path")))
        if clip is not None and clip.get("clipPathUnits") == "objectBoundingBox" and name in SHAPES | {"g"}:
            # CairoSVG takes these attributes for the box, though only a rect has them.
            node.update(zip(BOX, pathdata.bounds(self._outline(node)), strict=True))
        if name in SHAPES:
            self._mend_shape(node)
        elif name in TEXTS:
            self.context.outlines_text = not (node.get_href() or node.parent.get_href())
            self.context.text_is_filled = False
        if clip is not None and [part.get("clip-rule") for part in clip.children] == ["evenodd"]:
            # CairoSVG clips by the rule in force, and sets it back afterwards only within this node.
            self.context.set_fill_rule(cairocffi.FILL_RULE_EVEN_ODD)
        super().draw(node)
        if clip is not None:
            self.context.set_fill_rule(cairocffi.FILL_RULE_WINDING)
        node.tag = name

    def _mend_shape(self, node: Any) -> None:
        servers = [name for key in ("fill", "stroke") if (name := referenced(node.get(key)))]
        for name in servers:
            if name in self.patterns:
                # CairoSVG multiplies each user's opacity into the pattern itself.
                self.patterns[name]["opacity"] = 1
            for stop in self.gradients[name].children if name in self.gradients else ():
                _plain_opacities(stop)
        if node.get("opacity", 1) < 1 and node.get("stroke", "none") != "none" != node.get("fill"):
            node.children = node.children or _AsGroup()
        # Its own code rounds corners wrongly, and takes time quadratic in a path's length. Markers need it.
        if node.tag in ("path", "polygon", "polyline") or (node.tag == "rect" and {"rx", "ry"} & {*node}):
            node.outline = self._outline(node)
            if servers:
                node["bounding_box"] = pathdata.bounds(node.outline)
            if all(node.get(key, "none") == "none" for key in (*MARKERS, "marker")):
                node.tag = _OUTLINED

    def _outline(self, node: Any) -> list[Segment]:
        """The path of a shape, or of all the shapes in a group."""
        if node.tag not in SHAPES:
            parts = [c for c in node.children if c.tag in SHAPES | {"g"} and c.get("display") != "none"]
            return [
                segment
                for part in parts
                for segment in pathdata.transformed(
                    self._outline(part), transforms.parse(part.get("transform"))
                )
            ]
        viewport = Viewport(self.context_width, self.context_height)
        keys = [key for key in shapes.GEOMETRY.get(node.tag, ()) if node.get(key, "auto") != "auto"]
        numbers = {key: str(size(self, node[key], viewport.along(key))) for key in keys}
        return shapes.outline(node.tag, {**node, **numbers})


def _plain_opacities(node: Any) -> None:
    for key in _OPACITIES:
        if key in node:
            node[key] = 1 if (share := fraction(str(node[key]))) is None else share


def draw(svg: bytes, width: int, height: int) -> Any:
    """A cairo image surface that holds the drawing."""
    if not svg:
        # Given no bytes, CairoSVG would look for a file.
        raise ValueError("it is empty")
    surface = _Surface(Tree(bytestring=svg), None, 96, None, width, height, 1, width, height).cairo
    surface.flush()
    return surface
