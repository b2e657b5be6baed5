"""Tell a seed's real faults from the ways in which renderers, resampling and compression differ.

Wherever a seed is as close to the target as those allow, the search aims at the seed's own picture. So what
is right stays as it is, and noise is not drawn.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from evstore.problems.svg.images import Pixels
from evstore.problems.svg.target import channels, flat_colours

Mask = NDArray[np.bool_]

CLEAN_SLACK_PX, NOISY_SLACK_PX = 0.3, 0.6
"""How far an edge may be from the target's. Renderers that sample four rows a pixel differ by this much."""
LINGERING = 0.3
"""Beside a real fault, this share of the slack still counts, so that a shape is mended as a whole."""
NOISY_GRAIN = 0.6
JPEG_DRIFT = 12
"""How far compression may move a flat colour, over its three channels together."""
_COLOURS = 32


def faults(target: Pixels, picture: Pixels, traced: bool) -> Mask:
    """The pixels where the seed's picture is really wrong. Both are premultiplied, and of one size.

    A seed that was `traced` from this target has no shape that is out of place as a whole.
    """
    misses = target.astype(np.float32) - picture
    contrast = _contrast(picture, 5)
    grain = _grain(misses, picture)
    noisy = grain > NOISY_GRAIN
    # All those differences cancel within a pixel or two, and a misplaced edge or a wrong colour does not.
    blur_px = 2.0 if noisy else 1.0
    slack_px = (NOISY_SLACK_PX if noisy else CLEAN_SLACK_PX) * (2 if traced else 1)
    if noisy:
        contrast = ndimage.maximum_filter(contrast, 9)
    # Blur carries a little of each edge's misses further than that.
    contrast = np.maximum(contrast, ndimage.maximum_filter(contrast, 5) / 4)
    smooth = np.abs(ndimage.gaussian_filter(misses, (blur_px, blur_px, 0))).max(axis=2)
    floor, edges = 1.5 + 3 * grain, contrast * slack_px / (blur_px * np.sqrt(2 * np.pi))
    wrong = smooth > floor + edges
    doubtful = wrong if traced else smooth > floor + LINGERING * edges
    patches = ndimage.label(ndimage.maximum_filter(doubtful, 5 if traced else 9))[0]
    return np.isin(patches, patches[wrong])


def in_own_colours(target: Pixels, picture: Pixels) -> Pixels:
    """The target, in which each colour that is nearly a flat one of `picture` is exactly that one."""
    own = channels(flat_colours(picture, _COLOURS))
    codes, places = np.unique(np.ascontiguousarray(target).view(np.uint32), return_inverse=True)
    colours = codes.view(np.uint8).reshape(-1, 4)
    found, nearest = colours.copy(), np.full(len(colours), JPEG_DRIFT + 1)
    for colour in own:
        apart = np.abs(colours[:, :3] - colour).sum(axis=1)
        found[apart < nearest, :3], nearest = colour, np.minimum(apart, nearest)
    return found[places.reshape(target.shape[:2])]


def _contrast(picture: Pixels, window: int) -> NDArray[np.float32]:
    size = window, window, 1
    spans = ndimage.maximum_filter(picture, size) - ndimage.minimum_filter(picture, size)
    return np.asarray(spans.max(axis=2), np.float32)


def _grain(misses: NDArray[np.float32], picture: Pixels) -> float:
    """How rough the misses are just beside edges: 0 in a render, 1 or more in a JPEG or an enlargement."""
    beside = (_contrast(picture, 3) < 4) & (_contrast(picture, 7) > 32)
    rough = np.abs(misses - ndimage.uniform_filter(misses, (3, 3, 1))).max(axis=2)[beside]
    ringing = np.abs(misses[beside]).max(axis=1)
    return float(np.quantile(np.minimum(ringing, 2 * rough), 0.6)) if len(rough) else 0.0
