"""A drawing: the shapes that the search edits, inside a frame that it does not."""

from dataclasses import dataclass, field
from functools import lru_cache

import msgspec
import numpy as np

from evstore.problems.svg.drawing.layout import FIELDS, FREE, NODE_FIELDS, Nodes, Row

Matrix = tuple[float, float, float, float, float, float]
IDENTITY: Matrix = (1.0, 0.0, 0.0, 1.0, 0.0, 0.0)


class Font(msgspec.Struct, frozen=True, array_like=True):
    text: str
    face: str
    anchor: float
    """The share of the text's width that lies left of its x."""


class Glyph(msgspec.Struct, frozen=True, array_like=True):
    """In ems. It is kept with the drawing, so that a search does not depend on the fonts where it resumes."""

    advance: float
    segments: bytes
    """Rows of nine little-endian float32: flags, then four points."""


class GroupTag(msgspec.Struct, frozen=True, array_like=True):
    attributes: str
    id: str | None
    plain: bool
    """It changes nothing in the picture, so any shape may stand inside it."""


class Look(msgspec.Struct, frozen=True, cache_hash=True, omit_defaults=True):
    """What no operator changes about a shape. Shapes that are alike in all this share one."""

    matrix: Matrix
    """From the shape's coordinates to the target's pixels."""
    outer: Matrix
    """The same without the shape's own transform."""
    digits: int
    groups: tuple[int, ...] = ()
    transform: str = ""
    attributes: str = ""
    content: str = ""
    """Children as markup, or the whole of a picture."""
    freedom: int = FREE
    data: str | None = None
    """The path data of a rigid path, as it was written."""
    miter_limit: float = 4.0
    dashes: tuple[float, ...] = ()
    dash_offset: float = 0.0
    font: Font | None = None
    other_font: int = 0
    """How many looks on is the next in a ring of looks that differ only in their font."""
    plane: str | None = None
    """Markup for CairoSVG to draw: a picture, or a white sheet under the shape's clips and masks."""
    layer: int = 0
    """Shapes with one number, other than 0, are drawn together and then faded by `layer_opacity`."""
    layer_opacity: float = 1.0


class Fence(msgspec.Struct, frozen=True, array_like=True):
    """In a repair, the orders from this one up to the next fence's belong to one group."""

    order: int
    group: int
    """-1 outside all groups."""
    open: bool
    """Whether a new shape may stand there."""
    element: int
    matrix: Matrix
    """From the coordinates inside that element to the target's pixels."""


class Original(msgspec.Struct, frozen=True):
    """The file that a repair is written into. Its elements go by their place in it, and the root is 0."""

    text: bytes
    holders: dict[int, int]
    """By name, the element that each shape came from."""
    groups: dict[int, int]
    """The same for groups."""
    fences: tuple[Fence, ...]


class DrawingFrame(msgspec.Struct, frozen=True):
    width: int
    height: int
    definitions: str
    groups: tuple[GroupTag, ...]
    looks: tuple[Look, ...]
    """The first is that of a new shape."""
    glyphs: dict[str, Glyph]
    """By face and letter."""
    ids: dict[int, str]
    """The ids that the seed's author gave to shapes."""
    prefix: str
    """Starts no id in the seed, so that gradients can be named."""
    seed: dict[int, bytes] = {}
    """The shapes as they were read, unless the search may trade likeness for fewer of their numbers."""
    original: Original | None = None

    def element(self, name: int) -> str:
        return self.ids.get(name) or f"s{name}"

    def name(self, element: str) -> int:
        return next((name for name, given in self.ids.items() if given == element), None) or int(element[1:])


@dataclass(frozen=True)
class Genome:
    """Never changed once made. Shapes are bytes, which are quick to compare, share and send."""

    packed_frame: bytes
    shapes: dict[int, bytes]
    fresh: int
    """No shape has had this name or a higher one."""
    translates: dict[int, tuple[str, ...]] = field(default_factory=dict)

    @property
    def frame(self) -> DrawingFrame:
        return read_frame(self.packed_frame)

    def changed_from(self, other: "Genome") -> list[int]:
        """The names of the shapes that were edited, added or removed, in order."""
        known = other.shapes.get
        edited = [name for name, shape in self.shapes.items() if known(name) != shape]
        return sorted([*edited, *(other.shapes.keys() - self.shapes.keys())])

    def with_shapes(
        self, changes: dict[int, bytes | None], translates: dict[int, tuple[str, ...]] | None = None
    ) -> "Genome":
        """None removes a shape."""
        shapes, stacks = self.shapes.copy(), self.translates | (translates or {})
        for name, shape in changes.items():
            if shape is None:
                shapes.pop(name, None)
            else:
                shapes[name] = shape
        stacks = {name: stack for name, stack in stacks.items() if stack and name in shapes}
        return Genome(self.packed_frame, shapes, max(self.fresh, max(changes, default=0) + 1), stacks)


@lru_cache(maxsize=32)
def read_frame(packed: bytes) -> DrawingFrame:
    return msgspec.msgpack.decode(packed, type=DrawingFrame)


def pack(row: Row, nodes: Nodes) -> bytes:
    return row.astype("<i4", copy=False).tobytes() + nodes.astype("<i4", copy=False).tobytes()


def unpack(shape: bytes) -> tuple[Row, Nodes]:
    numbers = np.frombuffer(shape, "<i4").astype(np.int32)
    return numbers[:FIELDS], numbers[FIELDS:].reshape(-1, NODE_FIELDS)


@lru_cache(maxsize=64)
def lent_looks(own: bytes, donors: bytes) -> tuple[int, ...]:
    """For each look in a donor's frame, the one in our own that draws a shape alike, or -1."""
    if own == donors:
        return tuple(range(len(read_frame(own).looks)))
    ours = {look: index for index, look in reversed(list(enumerate(_portable(read_frame(own))))) if look}
    return tuple(ours.get(look, -1) if look else -1 for look in _portable(read_frame(donors)))


def _portable(frame: DrawingFrame) -> list[Look | None]:
    return [
        msgspec.structs.replace(look, groups=())
        if look.plane is None and all(frame.groups[group].plain for group in look.groups)
        else None
        for look in frame.looks
    ]
