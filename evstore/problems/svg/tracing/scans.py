"""Recognise a scan or a photograph of ink on paper, and take away the paper's grain and shading."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from evstore.problems.svg.images import Pixels, is_opaque, shrink
from evstore.problems.svg.tracing.arrays import Floats, Ints, Mask

LONGEST_SIDE_PX = 2400
"""A larger scan is averaged down to this."""
MOST_INKS = 3
FAINTEST = 0.14
"""The least share of the paper's light that a mark takes away."""
SAME_HUE = 0.975
"""The cosine between the lights that two strengths of one ink take away."""
_DEGREE = 5


def cleaned(pixels: Pixels) -> tuple[Pixels, Floats] | None:
    """The picture as flat inks on flat paper, and those colours. None if it is not ink on paper."""
    if not is_opaque(pixels) or min(pixels.shape[:2]) < 32 or (shading := _shading(pixels)) is None:
        return None
    colours = shrink(pixels, LONGEST_SIDE_PX)[..., :3].astype(np.float32)
    paper = _surface(shading, *colours.shape[:2])
    taken = ndimage.gaussian_filter(1 - colours / np.maximum(paper, 1), (0.6, 0.6, 0))
    darkness = taken.mean(axis=2)
    marked = darkness > FAINTEST
    bare = ~ndimage.maximum_filter(marked, 17)
    if marked.sum() < 20 or bare.mean() < 0.1 or not _is_paper(colours, paper, bare):
        return None
    peaks = ndimage.maximum_filter(darkness, 7)
    cores = marked & (darkness > 0.85 * peaks)
    hues = ndimage.gaussian_filter(taken * marked[..., None], (1.5, 1.5, 0))
    if (found := _inks(hues, taken, cores, ndimage.minimum_filter(marked, 9))) is None:
        return None
    inks, which = found
    # An edge lies at half of the mark's own strength, so that a faint stroke is not lost.
    beyond = darkness - np.maximum(peaks / 2, FAINTEST)
    cover = np.clip(0.5 + beyond / (np.hypot(*np.gradient(darkness)) + 1e-3), 0, 1)[..., None]
    white = np.percentile(paper[::4, ::4], 75, axis=(0, 1)).clip(0, 255).round()
    inks = (white * (1 - inks)).clip(0, 255).round()
    clean = np.full((*darkness.shape, 4), 255, np.uint8)
    clean[..., :3] = (white + cover * (inks[which] - white)).round()
    return clean, np.vstack([white, inks])


def _powers(count: int) -> Floats:
    return np.polynomial.legendre.legvander((np.arange(count) + 0.5) / count * 2 - 1, _DEGREE)


def _surface(shading: Floats, height: int, width: int) -> Floats:
    return np.asarray(np.einsum("yi,ijc,xj->yxc", _powers(height), shading, _powers(width), optimize=True))


def _shading(pixels: Pixels) -> Floats | None:
    """The polynomial that follows the lightest of the picture, if most of the picture is that light."""
    down, across = (max(1, side // 64) for side in pixels.shape[:2])
    sample = pixels[down // 2 :: down, across // 2 :: across, :3].astype(np.float64)
    terms, colours = np.kron(_powers(sample.shape[0]), _powers(sample.shape[1])), sample.reshape(-1, 3)
    degrees = np.add.outer(np.arange(_DEGREE + 1), np.arange(_DEGREE + 1)).ravel()
    light = colours.mean(axis=1)
    kept = light > 0.75 * np.percentile(light, 80)
    for stiffness in (100, 10, 1, 0.1, 0.01):
        normal = terms[kept].T @ terms[kept] + np.diag(stiffness * degrees**2 + 1e-9)
        shading = np.linalg.solve(normal, terms[kept].T @ colours[kept])
        paper = terms @ shading
        kept = light > 0.9 * paper.mean(axis=1)
    plain = np.abs(colours - paper).max(axis=1) < 0.08 * paper.mean(axis=1)
    pale = np.median(paper.min(axis=1)) > 100
    return shading.reshape(_DEGREE + 1, _DEGREE + 1, 3) if plain.mean() > 0.6 and pale else None


def _is_paper(colours: NDArray[np.float32], paper: Floats, bare: Mask) -> bool:
    """Whether it has a grain, and nothing else. A drawn background is flat or evenly graded."""
    green = colours[..., 1]
    grain = np.abs(green - ndimage.uniform_filter(green, 9))[bare]
    stains = np.abs(ndimage.uniform_filter(colours - paper, (5, 5, 1))[bare]).max(axis=1)
    return bool(grain.mean() > 0.45 and np.percentile(stains, 99) < 20)


def _inks(hues: Floats, taken: Floats, cores: Mask, broad: Mask) -> tuple[Floats, Ints] | None:
    """The share of the light that each ink takes, and each pixel's ink. None if the marks are shaded."""
    hues = hues / (np.linalg.norm(hues, axis=2, keepdims=True) + 1e-9)
    left, means = hues[cores], list[Floats]()
    while len(left) > 0.03 * cores.sum():
        if len(means) == MOST_INKS:
            return None
        sample = left[:: len(left) // 300 + 1]
        alike = left @ sample[(sample @ sample.T > SAME_HUE).sum(axis=1).argmax()] > SAME_HUE
        means.append(left[alike].mean(axis=0))
        left = left[~alike]
    which, inks = (hues @ np.transpose(means)).argmax(axis=2), []
    for ink in range(len(means)):
        marks, areas = taken[cores & (which == ink)], taken[broad & (which == ink)].mean(axis=1)
        if not len(marks) or (len(areas) > 0.2 * len(marks) and np.ptp(np.percentile(areas, [10, 90])) > 0.2):
            return None
        strengths = marks.mean(axis=1)
        inks.append(np.median(marks[strengths >= np.percentile(strengths, 70)], axis=0))
    return np.array(inks), which
