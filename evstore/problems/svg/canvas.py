"""A worker's scene. It goes from one drawing to the next by their difference, which changes no result."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import lru_cache
from mmap import ACCESS_COPY, mmap

import numpy as np
from numpy.typing import NDArray

from evstore.errors import BadInput
from evstore.problems.svg import frames
from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.genome import Genome, lent_looks, pack, read_frame, unpack
from evstore.problems.svg.images import Pixels, is_opaque
from evstore.problems.svg.kernel import lane, scene
from evstore.problems.svg.loading import load_kernel
from evstore.problems.svg.reading.effects import under_unseen_effects
from evstore.problems.svg.settling import Mask, faults
from evstore.problems.svg.target import flat_colours, from_tiles, premultiplied, to_tiles

_GONE = at.BLANK.tobytes()
_NOTHING = np.zeros(0, np.int32), np.zeros((0, 4), np.int64)


class Canvas:
    def __init__(self, target: Pixels, only: Sequence[int] = ()) -> None:
        """`only` lists the colours that a paint may be given, if it may not have any."""
        # numpy would ask for huge pages, and each table that is barely used would then take 2 MB.
        self.scene = s = np.frombuffer(mmap(-1, scene.SCENE.itemsize, access=ACCESS_COPY), scene.SCENE)[0]
        pixels = premultiplied(target)
        height, width = pixels.shape[:2]
        tiles, palette = to_tiles(pixels), only or flat_colours(pixels, scene.MOST_COLOURS)
        s["keeps_to_palette"] = bool(only)
        rows, columns = tiles.shape[:2]
        s["width"], s["height"], s["columns"], s["rows"] = width, height, columns, rows
        s["channels"], s["colours"] = 3 if is_opaque(target) else 4, len(palette)
        s["target"][: rows * columns], s["palette"][: len(palette)] = tiles.reshape(-1, 4, 64), palette
        x, y = np.divmod(np.arange(64), 8)
        s["ramps"] = x + 0.5, y + 0.5
        across, down = x <= (width - 1) % 8, y <= (height - 1) % 8
        s["inside"] = np.ones(64), across, down, across & down
        borders = s["borders"][: rows * columns].reshape(rows, columns)
        borders[:, -1] += 1
        borders[-1] += 2
        s["spans"][:rows, 0], s["first_row"], s["last_row"] = columns, rows, -1
        self._tables = lru_cache(maxsize=8)(lambda packed: frames.tables(read_frame(packed), width, height))
        self._shown: Genome | None = None
        self._slots: dict[int, int] = {}
        load_kernel()

    @property
    def measures(self) -> NDArray[np.int64]:
        return np.array(self.scene["measures"])

    def show(self, drawing: Genome) -> None:
        s, shown = self.scene, self._shown
        if shown is None or shown.packed_frame != drawing.packed_frame or self._worn():
            shown = self._clear(drawing)
        names = drawing.changed_from(shown)
        if len(names) > 64 and len(names) > 0.7 * len(drawing.shapes) and not drawing.frame.seed:
            # Drawing a shape costs half of what changing all of it does.
            names = drawing.changed_from(self._clear(drawing))
        self._shown = drawing
        self._update({name: drawing.shapes.get(name) for name in names})
        if s["overflowed"]:
            raise BadInput(
                "The drawing has too many large or finely dashed shapes to search. Simplify it first."
            )

    def faults(self, seed: Genome, traced: bool) -> Mask:
        """Where it is further from the target than renderers and compression account for.

        Nothing can be called wrong in or around a shape whose filter, mask or pattern is not drawn here.
        """
        s, self._shown = self.scene, None  # a slot's box is tight only when it is first drawn
        self.show(seed)
        target, picture = from_tiles(s["target"], s["width"], s["height"]), self.picture()
        unseen = np.zeros(picture.shape[:2], bool)
        for name in under_unseen_effects(seed):
            left, top, right, bottom = s["slots"][["left", "top", "right", "bottom"]][
                self._slots[name]
            ].item()
            if right < left:
                continue
            reach = 2 + max(right - left, bottom - top) // 4
            rows = slice(8 * max(top - reach, 0), 8 * (bottom + 1 + reach))
            unseen[rows, 8 * max(left - reach, 0) : 8 * (right + 1 + reach)] = True
        return faults(np.where(unseen[..., None], picture, target), picture, traced) & ~unseen

    def settle(self, seed: Genome, wrong: Mask, wanted: Pixels) -> None:
        """Aim at the seed's own picture, and at `wanted` only where the seed is `wrong`."""
        self.show(seed)
        tiles = to_tiles(np.where(wrong[..., None], premultiplied(wanted), self.picture())).reshape(-1, 4, 64)
        self.scene["target"][: len(tiles)], self._shown = tiles, None

    def without_backdrop(self, drawing: Genome) -> Genome:
        """Less its lowest shapes, for as long as they fill the corners and the target is better without."""
        for name in sorted(drawing.shapes, key=lambda name: unpack(drawing.shapes[name])[0][at.ORDER]):
            self.show(drawing)
            fills_corners = self.picture()[[0, 0, -1, -1], [0, -1, 0, -1], 3].all()
            cleared = drawing.with_shapes({name: None})
            if not fills_corners or self._colour_error(cleared) > self._colour_error(drawing):
                break
            drawing = cleared
        return drawing

    def closest(self, drawings: Sequence[Genome]) -> Genome:
        return min(drawings, key=self._colour_error)

    def _colour_error(self, drawing: Genome) -> int:
        self.show(drawing)
        return int(self.measures[0])

    def offer(self, drawing: Genome, changes: dict[int, bytes | None]) -> list[int]:
        """Try each change to the drawing in turn, and give the names of those that lowered its loss."""
        self.show(drawing)
        slots = self._update(changes, lane.OFFER)
        taken = [name for name, slot in zip(changes, slots, strict=True) if slot]
        self._shown = drawing.with_shapes({name: changes[name] for name in taken})
        return taken

    def adopt(self, drawing: Genome) -> None:
        """Say what the scene now shows."""
        self._shown = drawing

    def picture(self) -> Pixels:
        """What is measured: premultiplied RGBA, and on white if the target is opaque."""
        s = self.scene
        lane.run(s, lane.PICTURE, *_NOTHING)
        return from_tiles(s["picture"], s["width"], s["height"])

    def walk(self, parent: Genome, donor: Genome | None, turn: int) -> dict[int, bytes | None]:
        """Walk the lane that the scene's fields describe, and give the shapes that it changed."""
        self.show(parent)
        s, names = self.scene, sorted(parent.shapes)
        s["roster"][: len(names)], s["roster_count"] = [self._slots[name] for name in names], len(names)
        s["fresh"] = parent.fresh + s["share"]
        s["text_length"] = s["lead_count"] = 0
        s["flags"][:, : s["draws"]] = s["slots"][["wasted", "looked"]][: s["slot_count"]] = 0
        self._seal(parent)
        self._lend(parent, donor, turn)
        self._shown = None
        lane.run(s, lane.WALK, *_NOTHING)
        admitted = s["flags"][scene.ADMITTED, : s["draws"]] != 0
        changes: dict[int, bytes | None] = {}
        rows, nodes, slots = s["shapes"], s["nodes"], s["slots"]
        touched = np.unique(s["drawn_slots"][: s["draws"]][admitted])
        for slot, (name, start, count) in zip(
            touched.tolist(), slots[touched][["name", "start", "count"]].tolist(), strict=True
        ):
            self._slots[name] = slot
            changes[name] = pack(rows[slot], nodes[start : start + count]) if rows[slot, at.KIND] else None
        return changes

    def _worn(self) -> bool:
        s = self.scene
        return bool(
            s["overflowed"] or s["slot_count"] > 1.5 * at.MOST_SHAPES or s["node_count"] > scene.NODE_ROOM / 2
        )

    def _clear(self, drawing: Genome) -> Genome:
        s, tables = self.scene, self._tables(drawing.packed_frame)
        for field in fields(tables):
            table = getattr(tables, field.name)
            s[field.name][: len(table)] = table
        tiles = s["columns"] * s["rows"]
        s["top"][:tiles] = s["errors"][:tiles] = s["measures"] = 0
        s["free_entry"] = s["free_blocks"] = s["overflowed"] = s["seed_node_count"] = 0
        s["entry_count"] = s["block_count"] = s["blank"] = 1
        s["slot_count"], s["node_count"] = scene.FIRST_SLOT, scene.FIRST_SLOT * at.MOST_PATH_NODES
        s["slots"]["room"][: scene.FIRST_SLOT] = at.MOST_PATH_NODES
        s["slots"]["start"][: scene.FIRST_SLOT] = np.arange(scene.FIRST_SLOT) * at.MOST_PATH_NODES
        self._slots = {}
        s["fence_count"], s["shows_seed"] = len(tables.fences), True
        self._update({**drawing.frame.seed})
        s["shows_seed"] = False
        return Genome(drawing.packed_frame, drawing.frame.seed, 0)

    def _update(self, changes: dict[int, bytes | None], job: int = lane.UPDATE) -> list[int]:
        free = int(self.scene["slot_count"])
        for name in changes:
            if name not in self._slots:
                self._slots[name], free = free, free + 1
        numbers, starts, counts = _joined(shape or _GONE for shape in changes.values())
        listed = np.column_stack([[self._slots[name] for name in changes], list(changes), starts, counts])
        listed = np.ascontiguousarray(listed, np.int64)
        lane.run(self.scene, job, numbers, listed)
        return list(listed[:, 0].tolist())

    def _seal(self, drawing: Genome) -> None:
        """Tell the kernel which ranges of the order belong to groups that are faded as one."""
        s = self.scene
        slots = s["roster"][: s["roster_count"]]
        layers, orders = s["looks"]["layer"][s["shapes"][slots, at.LOOK]], s["shapes"][slots, at.ORDER]
        sealed = np.unique(layers[layers != 0])
        for index, layer in enumerate(sealed):
            s["seals"][index] = orders[layers == layer].min(), orders[layers == layer].max()
        s["seal_count"] = len(sealed)

    def _lend(self, parent: Genome, donor: Genome | None, turn: int) -> None:
        """Offer some of the donor's shapes that the parent lacks."""
        s, lent = self.scene, {}
        if donor is not None:
            looks = lent_looks(parent.packed_frame, donor.packed_frame)
            names = [name for name in donor.changed_from(parent) if name in donor.shapes]
            words = self._words(parent)
            every = -(-len(names) // scene.MOST_LENT) or 1
            for name in names[turn % every :: every]:
                row, nodes = unpack(donor.shapes[name])
                row[[at.LOOK, at.SHIFT_X, at.SHIFT_Y]] = looks[row[at.LOOK]], 0, 0
                if row[at.LOOK] < 0 or row[at.KIND] == at.PICTURE or len(nodes) > scene.MOST_LENT_NODES:
                    continue
                # A copy of one label would often pass for another, with the wrong words.
                if (font := parent.frame.looks[row[at.LOOK]].font) is None or font.text not in words:
                    lent[name] = pack(row, nodes)
        numbers, starts, counts = _joined(lent.values())
        s["lent_numbers"][: len(numbers)], s["lent_count"] = numbers, len(lent)
        s["lent"][: len(lent)] = list(zip(lent, starts, counts, strict=True))

    def _words(self, drawing: Genome) -> set[str]:
        s = self.scene
        used = np.unique(s["shapes"][s["roster"][: s["roster_count"]], at.LOOK])
        return {font.text for look in used.tolist() if (font := drawing.frame.looks[look].font)}


def _joined(shapes: Iterable[bytes]) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.int64]]:
    """All their numbers, where each shape starts, and how many nodes it has."""
    listed = list(shapes)
    sizes = np.fromiter(map(len, listed), np.int64, len(listed)) // 4
    numbers = np.frombuffer(b"".join(listed), "<i4").astype(np.int32)
    return numbers, np.cumsum(sizes) - sizes, (sizes - at.FIELDS) // at.NODE_FIELDS
