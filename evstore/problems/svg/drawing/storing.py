"""A drawing as the bytes that a store keeps."""

import math
import zlib

import msgspec
import numpy as np

from evstore.errors import Damaged
from evstore.problems.svg.drawing import layout as at
from evstore.problems.svg.drawing.genome import DrawingFrame, Genome, Look, unpack

_Dumped = tuple[bytes, list[tuple[int, bytes]], int, list[tuple[int, tuple[str, ...]]]]
_MOST_DUMPED_BYTES = 200_000_000
_CHOSEN = [*at.CHOICES, at.STOPS, at.LOOK]


def dump(drawing: Genome) -> bytes:
    shapes, translates = sorted(drawing.shapes.items()), sorted(drawing.translates.items())
    return zlib.compress(msgspec.msgpack.encode((drawing.packed_frame, shapes, drawing.fresh, translates)), 3)


def load(data: bytes) -> Genome:
    """The kernel checks no index, so a drawing from a damaged store must not reach it."""
    try:
        packed = zlib.decompressobj().decompress(data, _MOST_DUMPED_BYTES)
        frame, shapes, fresh, translates = msgspec.msgpack.decode(packed, type=_Dumped)
        drawing = Genome(frame, dict(shapes), fresh, dict(translates))
        if not _in_range(drawing):
            raise ValueError("a number is out of range")
    except (zlib.error, msgspec.DecodeError, ValueError, IndexError) as error:
        raise Damaged(
            f"A drawing in the store cannot be read ({error}). Restore the file from a copy."
        ) from error
    return drawing


def _in_range(drawing: Genome) -> bool:
    frame, shapes = (
        drawing.frame,
        [unpack(s) for s in (*drawing.shapes.values(), *drawing.frame.seed.values())],
    )
    rows = np.array([row for row, _ in shapes], np.int64).reshape(-1, at.FIELDS)
    limits = [*map(len, at.CHOICES.values()), at.MOST_STOPS + 1, len(frame.looks)]
    return bool(
        max(len(drawing.shapes), len(frame.seed)) <= at.MOST_SHAPES
        and sum(map(len, frame.seed.values())) <= at.MOST_BYTES
        and (frame.original is None or 0 < len(frame.original.fences) <= at.MOST_SHAPES)
        and 0 < len(frame.looks) <= at.MOST_SHAPES
        and sum(map(len, drawing.shapes.values())) <= 2 * at.MOST_BYTES
        and all(0 < name < drawing.fresh <= at.LARGEST for name in (*drawing.shapes, *frame.seed))
        and all(_look_in_range(frame, index, look) for index, look in enumerate(frame.looks))
        and ((rows[:, _CHOSEN] >= 0) & (rows[:, _CHOSEN] < limits)).all()
        and (rows[:, [at.FILL, at.STROKE]] >= at.SHADED).all()
        and (rows[(rows[:, [at.FILL, at.STROKE]] == at.SHADED).any(axis=1), at.STOPS] > 0).all()
        and all(
            len(nodes) <= at.MOST_PATH_NODES and not (nodes[:, at.SEGMENT] >> 2).any() for _, nodes in shapes
        )
    )


def _look_in_range(frame: DrawingFrame, index: int, look: Look) -> bool:
    dashes = look.dashes or (1.0,)
    return (
        1 <= look.digits <= 9
        and 0 <= index + look.other_font < len(frame.looks)
        and all(0 <= group < len(frame.groups) for group in look.groups)
        and all(map(math.isfinite, (*look.matrix, *look.outer, *dashes)))
        and len(dashes) <= at.MOST_DASHES
        and min(dashes) >= 0
        and 0 <= look.dash_offset < sum(dashes)
    )
