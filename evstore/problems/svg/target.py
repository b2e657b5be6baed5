"""The target as the kernel compares with it."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from evstore.problems.svg.images import Pixels, is_opaque

WORKING_AREA_PX = 800 * 800
"""A larger target is searched at about this size. The evaluator still sees all of it."""


def working_size(width: int, height: int) -> tuple[int, int]:
    scale = min(1.0, math.sqrt(WORKING_AREA_PX / (width * height)), 4096 / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def backgrounds(target: Pixels) -> tuple[int, ...]:
    """The greys that an evaluator shows it on. On white alone, a white shape and a hole look the same."""
    return (255,) if is_opaque(target) else (255, 0)


def premultiplied(pixels: Pixels) -> Pixels:
    """At the working size."""
    image = Image.fromarray(pixels).convert("RGBa")
    return np.asarray(image.resize(working_size(*image.size), Image.Resampling.BOX))


def to_tiles(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Rows x columns x channels x the 64 pixels of a tile. The right and bottom are padded with zeros."""
    height, width, channels = pixels.shape
    padded = np.pad(pixels, ((0, -height % 8), (0, -width % 8), (0, 0)))
    rows, columns = padded.shape[0] // 8, padded.shape[1] // 8
    return (
        padded.reshape(rows, 8, columns, 8, channels)
        .transpose(0, 2, 4, 3, 1)
        .reshape(rows, columns, channels, 64)
    )


def from_tiles(tiles: NDArray[np.uint8], width: int, height: int) -> Pixels:
    rows, columns = -(-height // 8), -(-width // 8)
    whole = tiles[: rows * columns].reshape(rows, columns, 4, 8, 8).transpose(0, 4, 1, 3, 2)
    return whole.reshape(rows * 8, columns * 8, 4)[:height, :width].copy()


def flat_colours(pixels: Pixels, most: int) -> list[int]:
    """The colours that fill whole areas of a premultiplied target, commonest first. None for a photo."""
    words = np.ascontiguousarray(pixels).view("<u4")[..., 0]
    corner = words[:-1, :-1]
    even = (corner == words[1:, :-1]) & (corner == words[:-1, 1:]) & (corner == words[1:, 1:])
    colours, counts = np.unique(corner[even], return_counts=True)
    ranks = np.argsort(-counts, kind="stable")[:most]
    if counts[ranks].sum() < 0.6 * words.size:
        return []
    solid = [int(colours[rank]) for rank in ranks if counts[rank] >= 3 and colours[rank] >> 24 == 255]
    return [int.from_bytes(colour.to_bytes(4, "little")[:3]) for colour in solid]


def channels(colours: Sequence[int]) -> NDArray[np.int64]:
    """A row of red, green and blue for each."""
    return np.asarray(np.array(colours, np.int64)[:, None] >> np.array([16, 8, 0]) & 255)


def is_textured(pixels: Pixels) -> bool:
    """Whether much of it is neither flat nor a smooth ramp, as in a photo."""
    green = pixels[:: 1 + len(pixels) // 256, :, 1].astype(int)
    bends = np.abs(np.diff(green, 2, axis=1))
    return bool((bends > 2).sum() > 0.25 * green.size)
