"""Recover the small picture that a blurred one was enlarged from. It has all the detail, and sharp edges."""

from itertools import product

import numpy as np
from PIL import Image
from scipy import sparse
from scipy.sparse.linalg import splu

from evstore.problems.svg.flaws import SOFT, repetition, softness
from evstore.problems.svg.images import Pixels
from evstore.problems.svg.tracing.arrays import Floats

FILTERS = Image.Resampling.BICUBIC, Image.Resampling.BILINEAR, Image.Resampling.LANCZOS
LEAST_FACTOR, MOST_FACTOR = 1.4, 16
LONGEST_SIDE_PX = 2048
_LINES = 48


class _Stretch:
    """One axis of an enlargement."""

    def __init__(self, small: int, large: int, kind: Image.Resampling) -> None:
        impulses = Image.fromarray(np.eye(small, dtype=np.float32)).resize((small, large), kind)
        self._weights = sparse.csr_array(np.asarray(impulses))
        self._solver = splu((self._weights.T @ self._weights).tocsc())

    def undone(self, lines: Floats, rounds: int) -> tuple[Floats, Floats]:
        """The columns that stretch most nearly to these, and what they miss. Overshoots were clipped."""
        small, misses = np.zeros((self._weights.shape[1], lines.shape[1]), np.float32), lines
        for _ in range(rounds):
            small = small + self._solver.solve(self._weights.T @ misses)
            misses = lines - (self._weights @ small).clip(0, 255)
        return small, misses


def original(colours: Pixels) -> tuple[Pixels, bool] | None:
    """It, and whether noise was added since. None unless enlarging by a usual filter explains `colours`."""
    if (factor := repetition(colours)) > 1:
        return np.ascontiguousarray(colours[::factor, ::factor]), False
    height, width = colours.shape[:2]
    if max(height, width) > LONGEST_SIDE_PX or softness(colours) < SOFT:
        return None
    columns, offers = _busiest_columns(colours), []
    for rows in _likely_sizes(columns):
        # Doubled, several filters can fit. The wrong one would add halos, unless it is the commonest.
        least, kind = min(
            (_miss(columns, rows, kind) * (1 if kind == FILTERS[0] else 1.5), kind) for kind in FILTERS
        )
        if least < 1.5:
            # Any fine grid can follow a blur. Only the true one does far better than the next.
            offers.append((least / _miss(columns, rows + 1, kind), rows, kind))
    if not offers or min(offers)[0] > 0.4:
        return None
    _, rows, kind = min(offers)
    lines, guess = _busiest_columns(colours.swapaxes(0, 1)), rows * width / height
    least, across = min(
        (_miss(lines, size, kind) * (1 + abs(size - guess)), size)
        for size in range(max(1, round(guess) - 1), round(guess) + 2)
    )
    if least > 3:
        return None
    return _shrunk(colours, _Stretch(rows, height, kind), _Stretch(across, width, kind)), least > 0.3


def _miss(lines: Floats, size: int, kind: Image.Resampling) -> float:
    """The mean squared error of the best enlargement from this size, with that of rounding."""
    return float(np.square(_Stretch(size, len(lines), kind).undone(lines, 6)[1]).mean()) + 0.002


def _shrunk(colours: Pixels, tall: _Stretch, wide: _Stretch) -> Pixels:
    picture: Floats = np.asarray(colours, "f4")
    for stretch in (tall, wide):
        small = stretch.undone(picture.reshape(len(picture), -1), 12)[0].clip(0, 255)
        picture = small.reshape(len(small), -1, 4).swapaxes(0, 1)
    picture[..., :3] = np.minimum(picture[..., :3], picture[..., 3:])
    return np.ascontiguousarray(picture.round().astype(np.uint8))


def _busiest_columns(colours: Pixels) -> Floats:
    """Each is one channel of a column of pixels."""
    lines = colours[:, :: colours.shape[1] // 32].reshape(len(colours), -1)
    lines = np.array(
        [np.frombuffer(line, np.uint8) for line in sorted({bytes(line) for line in lines.T})], "f4"
    ).T
    return np.asarray(lines[:, np.argsort(-np.square(np.diff(lines, axis=0)).sum(axis=0))[:_LINES]])


def _likely_sizes(lines: Floats) -> list[int]:
    """Whole fractions, and the rhythms with which the lines bend."""
    size, bends = len(lines), np.square(np.diff(lines, 4, axis=0)).sum(axis=1) ** 0.25
    rhythms = np.abs(np.fft.rfft(bends - bends.mean(), size))
    beats = np.argsort(-rhythms * np.sqrt(np.arange(len(rhythms))))[:3].tolist()
    sizes = {abs(whole - beat) for whole, beat in product((0, size), beats)}
    sizes |= {size // factor for factor in range(2, 9) if size % factor == 0}
    return sorted(rows for rows in sizes if max(8, size / MOST_FACTOR) <= rows <= size / LEAST_FACTOR)
