"""Undo what JPEG compression did to a drawing.

JPEG rounds the cosine coefficients of each block of 8 x 8 pixels to multiples of a step. The steps can be
read from the pixels. Of all the pictures that would round to the same multiples, the flattest is closest to a
drawing: it has no ripples, and its hues change where its brightness does.
"""

import io
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, JpegImagePlugin
from scipy import fft, linalg

from evstore.problems.svg.images import Pixels, is_opaque

Plane = NDArray[np.float32]

MOST_PIXELS = 700_000
"""In a larger picture the damage is small beside the shapes."""
LEAST_PLAIN = 0.25
"""The share of a drawing that is in its four commonest colours. A photograph must not be flattened."""
QUALITIES = range(5, 97)
ROUNDS, PACE = 60, 4.0
EDGE = 6.0
"""A difference between neighbours that is well above this is an edge, and costs little more for its size."""
LEEWAY = 0.4
"""The share of a step by which a coefficient may move."""
_COSINES = fft.dct(np.eye(8), axis=0, norm="ortho").astype(np.float32)
_TO_YCC = np.array([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]], "f4")
_TO_RGB = np.linalg.inv(_TO_YCC)


@dataclass(frozen=True)
class _Bounds:
    """What the file says of one channel: each coefficient lies between `low` and `high`."""

    low: Plane
    high: Plane
    pooling: tuple[int, int]
    """How many pixels, down and across, share one value."""

    def enforce(self, plane: Plane) -> None:
        found = _coefficients(_pooled(plane, self.pooling))
        change = _coefficients(found.clip(self.low, self.high) - found, _COSINES.T)
        plane += change.repeat(self.pooling[0], axis=0).repeat(self.pooling[1], axis=1)


def restored(pixels: Pixels) -> tuple[Pixels, float] | None:
    """A drawing without the marks of its compression, and how far its colours may still be out.

    None if it has no steps that can be read.
    """
    height, width = pixels.shape[:2]
    if height * width > MOST_PIXELS or not is_opaque(pixels):
        return None
    counts = np.sort(np.unique(pixels[::2, ::2].view(np.uint32), return_counts=True)[1])
    if counts[-4:].sum() < LEAST_PLAIN * counts.sum():
        return None
    padded = np.pad(pixels[..., :3], ((0, -height % 16), (0, -width % 16), (0, 0)), mode="edge")
    planes = _mixed(_TO_YCC, padded.transpose(2, 0, 1).astype(np.float32) - 128)
    sample = _busy_blocks(planes[0])
    quality = max(QUALITIES, key=lambda quality: _evidence(sample, _steps(quality)[0]))
    bright, hue = _steps(quality)
    if _evidence(sample, bright) < 0.2:
        return None
    pooling = max(
        [(2, 2), (1, 2), (1, 1)],
        key=lambda pooling: _evidence(
            np.vstack([_busy_blocks(_stored(p, pooling)) for p in planes[1:]]), hue
        ),
    )
    bounds = [_bounds(planes[0], bright, (1, 1)), *(_bounds(plane, hue, pooling) for plane in planes[1:])]
    colours = _mixed(_TO_RGB, _flattest(planes, bounds))[:, :height, :width] + 128
    grain = float(np.clip(hue[0, 0] / 15, 1, 3))
    return np.dstack([*colours.round().clip(0, 255).astype(np.uint8), pixels[..., 3]]), grain


def with_brightness(colours: Pixels, decoded: Pixels) -> Pixels:
    """A restored picture with the file's own brightness, whose edges are rough but are in the right place."""
    lacking = (decoded[..., :3].astype(np.float32) - colours[..., :3]) @ _TO_YCC[0]
    return np.asarray((colours + lacking[..., None] * [1, 1, 1, 0]).round().clip(0, 255), np.uint8)


def _flattest(planes: Plane, bounds: list[_Bounds]) -> Plane:
    """Chambolle and Pock's method, on a total variation that is weighted afresh every few rounds."""
    flows, ahead = np.zeros((2, *planes.shape), np.float32), planes
    # A block of one colour has lost nothing, and must not drift towards its neighbours.
    spans = np.ptp(planes.reshape(3, -1, 8, planes.shape[2] // 8, 8), axis=(2, 4)).max(axis=0)
    flat, start = (spans < 0.1).repeat(8, axis=0).repeat(8, axis=1), planes
    for turn in range(ROUNDS):
        if turn % 10 == 0:
            limits = EDGE / (EDGE + _lengths(_differences(planes)))
        flows += _differences(ahead) / (8 * PACE)
        flows *= limits / np.maximum(_lengths(flows), limits)
        moved = planes + PACE * (flows[0] + flows[1])
        moved[:, 1:] -= PACE * flows[0, :, :-1]
        moved[:, :, 1:] -= PACE * flows[1, :, :, :-1]
        moved = _mixed(_TO_YCC, _mixed(_TO_RGB, moved).clip(-128, 127))
        for plane, bound in zip(moved, bounds, strict=True):
            bound.enforce(plane)
        np.copyto(moved, start, where=flat)
        planes, ahead = moved, 2 * moved - planes
    return planes


def _differences(planes: Plane) -> Plane:
    found = np.zeros((2, *planes.shape), np.float32)
    found[0, :, :-1], found[1, :, :, :-1] = np.diff(planes, axis=1), np.diff(planes, axis=2)
    return found


def _lengths(differences: Plane) -> Plane:
    return np.asarray(np.sqrt(np.einsum("dcyx,dcyx->yx", differences, differences)))


def _mixed(matrix: Plane, planes: Plane) -> Plane:
    return (matrix @ planes.reshape(3, -1)).reshape(planes.shape)


def _coefficients(plane: Plane, basis: Plane = _COSINES) -> Plane:
    """Each block's, in the block's own place."""
    rows = (plane.reshape(-1, 8) @ basis.T).reshape(-1, 8, plane.shape[1])
    return (basis @ rows).reshape(plane.shape)


def _pooled(plane: Plane, pooling: tuple[int, int]) -> Plane:
    down, across = pooling
    return np.asarray(np.mean([plane[y::down, x::across] for y, x in np.ndindex(pooling)], axis=0))


def _stored(plane: Plane, pooling: tuple[int, int]) -> Plane:
    """A channel as the file held it. A decoder blends each value with its neighbours as it spreads them."""
    plane = _pooled(plane, pooling)
    for factor in pooling:
        if factor > 1:
            blend = np.repeat([[0.125], [0.75], [0.125]], len(plane), axis=1)
            blend[1, [0, -1]] = 0.875
            plane = linalg.solve_banded((1, 1), blend, plane).astype(np.float32)
        plane = plane.T
    return plane


def _bounds(plane: Plane, steps: Plane, pooling: tuple[int, int]) -> _Bounds:
    found = _coefficients(_stored(plane, pooling))
    steps = np.tile(steps, (found.shape[0] // 8, found.shape[1] // 8))
    multiples = (found / steps).round()
    return _Bounds((multiples - LEEWAY) * steps, (multiples + LEEWAY) * steps, pooling)


def _busy_blocks(plane: Plane) -> Plane:
    """The coefficients of some of the blocks that are not flat, with none repeated."""
    blocks = _coefficients(plane).reshape(-1, 8, plane.shape[1] // 8, 8).swapaxes(1, 2).reshape(-1, 64)
    blocks = np.unique(blocks[np.abs(blocks[:, 1:]).max(axis=1) > 8].round(1), axis=0)
    return blocks[:: len(blocks) // 300 + 1]


def _evidence(blocks: Plane, steps: Plane) -> float:
    """Near 1 if the coefficients are multiples of these steps, and below 0.1 if they are so by chance."""
    multiples = blocks / steps.ravel()
    multiples = multiples[np.abs(multiples) > 0.5]
    return float(np.cos(2 * np.pi * multiples).sum() / (len(multiples) + 60))


@cache
def _steps(quality: int) -> Plane:
    """The usual ones at a quality, for brightness and for hue."""
    file = io.BytesIO()
    Image.new("RGB", (8, 8)).save(file, "JPEG", quality=quality)
    file.seek(0)
    tables = JpegImagePlugin.JpegImageFile(file).quantization
    return np.array([tables[0], tables[1]], np.float32).reshape(2, 8, 8)
