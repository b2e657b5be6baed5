"""Walks a tree in painting order. Each leaf becomes a shape, and what cannot be edited a picture."""

import math
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from html import escape

import msgspec
import numpy as np

from evstore.errors import BadInput
from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.genome import (
    DrawingFrame,
    Fence,
    Genome,
    Glyph,
    GroupTag,
    Look,
    Original,
    pack,
)
from evstore.problems.svg.markup import pathdata, shapes, transforms, tree
from evstore.problems.svg.markup.numbers import is_deferred, length, lengths
from evstore.problems.svg.markup.structure import DRAWN
from evstore.problems.svg.markup.tidy import gather_definitions
from evstore.problems.svg.markup.transforms import IDENTITY, Matrix
from evstore.problems.svg.markup.tree import Element, tag
from evstore.problems.svg.reading.geometry import Uneditable, read_geometry, units
from evstore.problems.svg.reading.marking import OWN_NAME, Marks
from evstore.problems.svg.reading.paints import Box, read_paints, read_style
from evstore.problems.svg.reading.text import fonts, read_text

_MASKING = ("clip-path", "mask")
# The attributes that may stay on an editable shape, because the kernel draws them or they draw nothing.
_KEPT = {
    *_MASKING,
    "filter",
    *("stroke-miterlimit", "stroke-dasharray", "stroke-dashoffset"),
    *("font-family", "font-weight", "font-style", "text-anchor"),
}
# CairoSVG draws a shape under any other filter, such as a drop shadow, as if it had none.
_DRAWN_EFFECTS = ("feOffset", "feFlood", "feBlend")
_IGNORED = ("shape-rendering", "text-rendering", "class", "stroke-width")
_NO_NODES = np.zeros((0, at.NODE_FIELDS), np.int32)
_FENCE_ROOM = 4 * at.ONE
"""The orders left free on either side of a fence, for shapes that move to the end of their group."""


@dataclass(frozen=True)
class _Ancestry:
    """What a shape's ancestors do to it."""

    matrix: Matrix = IDENTITY
    groups: tuple[int, ...] = ()
    wrappers: tuple[str, ...] = ()
    masked: bool = False
    layer: int = 0
    layer_opacity: float = 1.0
    element: int = 0
    """In a repair, the nearest of the file's own elements, and whether that is a group or the root."""
    in_group: bool = True

    def around(self, markup: str) -> str:
        return "".join(f"<g{wrapper}>" for wrapper in self.wrappers) + markup + "</g>" * len(self.wrappers)


def read_drawing(
    root: Element, width: int, height: int, rigid: Mapping[str, str], marks: Marks | None, remembers: bool
) -> Genome:
    """`root` is fitted and normalised. `rigid` maps path data to the spelling that it must keep.

    With `marks` it is read for a repair. If it `remembers`, its frame has a copy of its shapes.
    """
    return _ShapeReader(deepcopy(root), width, height, rigid, marks).drawing(remembers)


def _attributes(element: Element, *names: str) -> str:
    return "".join(f' {key}="{escape(value)}"' for key, value in element.items() if key in names)


class _ShapeReader:
    def __init__(
        self, root: Element, width: int, height: int, rigid: Mapping[str, str], marks: Marks | None
    ) -> None:
        self.root, self.width, self.height, self.rigid = root, width, height, rigid
        self.ids = tree.by_id(root)
        self.marks, own = marks, marks.matrix if marks else IDENTITY
        self.looks = [Look(own[:], own[:], self.digits(own))]
        self.rings = {} if marks else {tuple(self.looks): 0}
        self.order, self.fences = 0, [Fence(0, -1, False, 0, own[:])]
        self.holders: dict[int, int] = {}
        self.group_holders: dict[int, int] = {}
        self.groups: list[GroupTag] = []
        self.glyphs: dict[str, Glyph] = {}
        self.shapes: dict[int, bytes] = {}
        self.given: dict[str, int] = {}
        self.fresh = max((int(ours[1]) for id in self.ids if (ours := OWN_NAME.fullmatch(id))), default=0) + 1
        self.followed = {tree.linked(element) for element in root.iter()} - {None}
        self.followed |= marks.borrowed if marks else set()

    def drawing(self, remembers: bool) -> Genome:
        whole = tree.make(
            "g", {k: v for k, v in self.root.items() if k in ("opacity", "filter", "display", *_MASKING)}
        )
        whole.extend([child for child in self.root if tag(child) in DRAWN])
        self.root.append(whole)
        self.visit(whole, _Ancestry())
        if (
            max(len(self.shapes), len(self.looks), len(self.fences)) > at.MOST_SHAPES
            or sum(map(len, self.shapes.values())) > at.MOST_BYTES
        ):
            raise BadInput(
                f"The drawing has over {at.MOST_SHAPES:,} shapes or {at.MOST_NODES:,} nodes. Simplify it."
            )
        gather_definitions(self.root)
        prefix = "shade"
        while any(id.startswith(prefix) for id in tree.by_id(self.root)):
            prefix += "_"
        definitions = "".join(
            f"{tree.markup(child)}\n" for child in self.root if tag(child) in ("title", "desc", "defs")
        )
        given = {name: id for id, name in self.given.items()}
        tables = tuple(self.groups), tuple(self.looks), dict(sorted(self.glyphs.items())), given
        original = None
        if self.marks:
            original = Original(self.marks.text, self.holders, self.group_holders, tuple(self.fences))
        frame = DrawingFrame(
            self.width, self.height, definitions, *tables, prefix, self.shapes if remembers else {}, original
        )
        return Genome(msgspec.msgpack.encode(frame), self.shapes, self.fresh)

    def digits(self, matrix: Matrix) -> int:
        """Enough that an edit's least step is an eighth of a pixel or less, and finer on a small target."""
        step_px = min(max(self.width, self.height), 256) / 256 / 8
        return min(max(math.ceil(math.log10(matrix.scale / step_px)) + 1, 1), 9)

    def visit(self, element: Element, place: _Ancestry) -> None:
        matrix = place.matrix @ transforms.parse(element.get("transform"))
        hidden = element.get("display") == "none" or (not len(element) and "visibility" in element.attrib)
        if (hidden and element.get("id") not in self.followed) or matrix.scale < 1e-9:
            return
        outer = place
        if self.marks and (mark := self.marks.elements.get(element.get("id", ""))):
            place = replace(place, element=mark[0], in_group=mark[1] in ("g", "a"))
        try:
            if element.get("id") in self.followed or not all(
                self.in_user_space(n, element) for n in _MASKING
            ):
                raise Uneditable
            if tag(element) == "g":
                self.group(element, place, matrix)
                self.fence(outer, closed=element.getparent() is self.root)
            else:
                self.leaf(element, place, matrix)
                tree.discard(element, "fill", "stroke")
        except Uneditable:
            self.picture(element, place)

    def in_user_space(self, name: str, element: Element) -> bool:
        """Whether a clip or mask stays as it is when the shapes under it change."""
        if (resource := self.ids.get(tree.referenced(element.get(name)) or "")) is None:
            return name not in element.attrib
        sized = (
            name == "mask" and "width" in resource.attrib and resource.get("maskUnits") != "userSpaceOnUse"
        )
        return not sized and "objectBoundingBox" not in map(
            resource.get, ("clipPathUnits", "maskContentUnits")
        )

    def group(self, element: Element, place: _Ancestry, matrix: Matrix) -> None:
        opacity = float(element.get("opacity", 1))
        if set(element.keys()) - {"id", "transform", "opacity", *_MASKING} or (opacity < 1 and place.layer):
            raise Uneditable
        inner = replace(place, matrix=matrix, masked=place.masked or bool(_attributes(element, *_MASKING)))
        if element.attrib:
            attributes = _attributes(element, "transform", "opacity", *_MASKING)
            self.groups.append(GroupTag(attributes, element.get("id"), not attributes))
            wrappers = (*place.wrappers, _attributes(element, "transform", *_MASKING))
            inner = replace(inner, groups=(*place.groups, len(self.groups) - 1), wrappers=wrappers)
        if opacity < 1:
            inner = replace(inner, layer=len(self.groups), layer_opacity=opacity)
        if element.attrib:
            self.group_holders[len(self.groups) - 1] = place.element
        self.fence(inner, closed=not len(element))
        for child in element:
            if tag(child) in DRAWN:
                self.visit(child, inner)

    def fence(self, place: _Ancestry, closed: bool) -> None:
        """In a repair, start the range of orders that belongs to this place."""
        if self.marks:
            is_open = place.in_group and not (closed or place.masked or place.layer)
            matrix, group = place.matrix if place.element else self.marks.matrix, (-1, *place.groups)[-1]
            self.fences.append(Fence(self.order + _FENCE_ROOM, group, is_open, place.element, matrix[:]))
            self.order += 2 * _FENCE_ROOM

    def leaf(self, element: Element, place: _Ancestry, matrix: Matrix) -> None:
        """A shape holds one gradient, so an element with two becomes a fill and an outline."""
        fill, stroke = (tree.referenced(element.get(paint)) for paint in ("fill", "stroke"))
        parts = [deepcopy(element)]
        if (
            fill
            and stroke
            and fill != stroke
            and not {"opacity", "filter", "paint-order"} & set(element.keys())
        ):
            parts.append(tree.anonymous_copy(element))
            parts[0].set("stroke", "none")
            parts[1].set("fill", "none")
        count = len(self.shapes)
        try:
            for part in parts:
                self.shape(part, place, matrix)
        except Uneditable:
            if len(self.shapes) > count:
                del self.holders[self.shapes.popitem()[0]]
            raise

    def shape(self, element: Element, place: _Ancestry, matrix: Matrix) -> None:
        name, digits, row = tag(element), self.digits(matrix), at.BLANK.copy()
        effect = self.ids.get(tree.referenced(element.get("filter")) or "")
        filtered = effect is not None and any(tag(part) in _DRAWN_EFFECTS for part in effect)
        if filtered or name not in (*shapes.GEOMETRY, "path", "text"):
            raise Uneditable
        data, text, box = self.rigid.get(element.get("d", "")), "", None
        if name == "text":
            text, nodes = read_text(element, row, digits), _NO_NODES
        else:
            box = self.box(element)
            nodes = read_geometry(element, row, digits)
        read_style(element, row, digits)
        read_paints(element, row, digits, self.ids, box)
        own_mask, wrapper = _attributes(element, *_MASKING), _attributes(element, "transform", *_MASKING)
        id, transform = element.attrib.pop("id", ""), element.attrib.pop("transform", "")
        tree.discard(element, *_IGNORED)
        if at.NO_PAINT in row[at.FILL : at.STROKE + 1]:
            tree.discard(element, "paint-order")
        dashes = lengths(element.get("stroke-dasharray", "")) or []
        dashes *= 1 + len(dashes) % 2
        if (
            set(element.keys()) - _KEPT
            or is_deferred(_attributes(element, "stroke-dasharray", "stroke-dashoffset"))
            or len(dashes) > at.MOST_DASHES
            or 0 < sum(dashes) * matrix.scale < 0.5
        ):
            raise Uneditable
        plane = None
        if place.masked or own_mask:
            sheet = f'<path d="M0 0H{self.width}V{self.height}H0Z" fill="#ffffff"'
            back = transforms.format_matrix(matrix.inverse())
            plane = place.around(f'<g{wrapper}>{sheet} transform="{back}"/></g>')
        look = Look(
            matrix[:],
            place.matrix[:],
            digits,
            transform=transform,
            attributes=_attributes(element, *_KEPT),
            content=escape(text, quote=False),
            freedom=at.RIGID if data else at.PINNED if own_mask else at.FREE,
            data=data,
            miter_limit=float(element.get("stroke-miterlimit", 4)),
            dashes=tuple(dashes),
            dash_offset=(length(element.get("stroke-dashoffset")) or 0) % sum(dashes) if dashes else 0.0,
            plane=plane,
        )
        ring = [
            msgspec.structs.replace(look, font=font, attributes=_attributes(element, *_KEPT))
            for font in (fonts(element, text, self.glyphs) if text else ())
        ]
        self.add(id, ring or [look], place, row, nodes)

    def box(self, element: Element) -> Box | None:
        if not any(tree.referenced(element.get(paint)) for paint in ("fill", "stroke")):
            return None
        return pathdata.bounds(shapes.outline(tag(element), dict(element.attrib)))

    def picture(self, element: Element, place: _Ancestry) -> None:
        row, content = at.BLANK.copy(), tree.markup(element)
        row[[at.KIND, at.FILL, at.WIDTH, at.HEIGHT]] = at.PICTURE, 0, *units((self.width, self.height), 1)
        look = Look(
            IDENTITY[:], IDENTITY[:], 1, content=content, freedom=at.RIGID, plane=place.around(content)
        )
        self.add(element.get("id", ""), [look], place, row, _NO_NODES)

    def add(self, id: str, ring: list[Look], place: _Ancestry, row: at.Row, nodes: at.Nodes) -> None:
        placed = {"groups": place.groups, "layer": place.layer, "layer_opacity": place.layer_opacity}
        steps = [*[1] * (len(ring) - 1), 1 - len(ring)]
        looks = tuple(
            msgspec.structs.replace(look, other_font=step, **placed)
            for look, step in zip(ring, steps, strict=True)
        )
        if looks not in self.rings:
            self.rings[looks] = len(self.looks)
            self.looks += looks
        self.order += at.ONE
        row[[at.LOOK, at.ORDER]] = self.rings[looks], self.order
        own = OWN_NAME.fullmatch(id)
        if own and int(own[1]) not in self.shapes:
            name = int(own[1])
        else:
            name, self.fresh = self.fresh, self.fresh + 1
            if id and not own and id not in self.given:
                self.given[id] = name
        self.shapes[name], self.holders[name] = pack(row, nodes), place.element
