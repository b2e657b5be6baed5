"""Signs that a picture was compressed or enlarged. A drawing of it should show neither."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from evstore.problems.svg.images import Pixels

SOFT = 1.27
"""A render's softness is about 1, and that of a doubled one about 1.5."""


def has_ripples(pixels: Pixels) -> bool:
    """Whether its colours often waver five pixels from an edge, as in a JPEG. Resampling rings less far."""
    green = pixels[:: 1 + len(pixels) // 512, :, 1].astype(np.int16)
    steps = green[:, 1:] - green[:, :-1]
    if steps.shape[1] < 16:
        return False
    calm = ~sliding_window_view(np.abs(steps) >= 20, 9, axis=1)[:, 1:].any(axis=2)
    beside = calm & (np.abs(steps[:, :-9]) > 30)
    wavers = steps[:, 5:-4] * steps[:, 6:-3] < 0
    return bool(np.count_nonzero(beside & wavers) > 0.06 * (np.count_nonzero(beside) + 30))


def is_enlarged(pixels: Pixels) -> bool:
    """Whether its edges are blurred, or anti-aliased in steps of several pixels."""
    if (step := repetition(pixels)) > 1:
        return len(np.unique(np.ascontiguousarray(pixels[::step, ::step]).view(np.uint32))) > 16
    return softness(pixels) > SOFT


def repetition(colours: Pixels) -> int:
    """The side of the squares of equal pixels that it is made of."""
    codes = np.ascontiguousarray(colours).view(np.uint32)[..., 0]
    changes = [np.flatnonzero((lines[1:] != lines[:-1]).any(axis=1)) + 1 for lines in (codes, codes.T)]
    return int(np.gcd.reduce(np.concatenate([*changes, codes.shape])))


def softness(colours: Pixels) -> float:
    """About how many times wider its edges are than anti-aliasing leaves them. 1 if it has none."""
    steps = np.diff(colours[:, :: 1 + colours.shape[1] // 256].astype(np.float32), axis=0)
    if min(colours.shape[:2]) < 32 or np.abs(steps).max() < 8:
        return 1.0
    return float(np.sqrt(1.3 * np.square(steps).sum() / (np.square(np.diff(steps, axis=0)).sum() + 1)))
