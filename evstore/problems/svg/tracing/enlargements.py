"""Recover the small picture that a blurred one was enlarged from. It has all the detail, and sharp edges."""

from itertools import product

import numpy as np
from PIL import Image
from scipy import sparse
from scipy.sparse.linalg import splu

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


def original(colours: Pixels) -> Pixels | None:
    """Premultiplied, like `colours`. None unless an enlargement by one of the usual filters explains it."""
    if (factor := repetition(colours)) > 1:
        return np.ascontiguousarray(colours[::factor, ::factor])
    height, width = colours.shape[:2]
    if min(height, width) < 32 or max(height, width) > LONGEST_SIDE_PX:
        return None
    columns = _busiest_columns(colours)
    if not _is_soft(columns):
        return None
    offers = []
    for rows in _likely_sizes(columns):
        least, kind = min((_miss(columns, rows, kind), kind) for kind in FILTERS)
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
    return (
        _shrunk(colours, _Stretch(rows, height, kind), _Stretch(across, width, kind)) if least < 3 else None
    )


def repetition(colours: Pixels) -> int:
    """The side of the squares of equal pixels that it is made of."""
    codes = np.ascontiguousarray(colours).view(np.uint32)[..., 0]
    changes = [np.flatnonzero((lines[1:] != lines[:-1]).any(axis=1)) + 1 for lines in (codes, codes.T)]
    return int(np.gcd.reduce(np.concatenate([*changes, codes.shape])))


def _miss(lines: Floats, size: int, kind: Image.Resampling) -> float:
    """The mean squared error of the best enlargement from this size, with that of rounding."""
    return float(np.square(_Stretch(size, len(lines), kind).undone(lines, 6)[1]).mean()) + 0.002


def _shrunk(colours: Pixels, tall: _Stretch, wide: _Stretch) -> Pixels:
    picture = colours.astype(np.float32)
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


def _is_soft(lines: Floats) -> bool:
    """Whether it has edges, and none that is as sharp as anti-aliasing leaves them."""
    steps = np.diff(lines, axis=0)
    return bool(
        np.abs(steps).max() > 4 and np.square(np.diff(steps, axis=0)).sum() < 0.8 * np.square(steps).sum()
    )


def _likely_sizes(lines: Floats) -> list[int]:
    """Whole fractions, and the rhythms with which the lines bend."""
    size, bends = len(lines), np.square(np.diff(lines, 4, axis=0)).sum(axis=1) ** 0.25
    rhythms = np.abs(np.fft.rfft(bends - bends.mean(), size))
    beats = np.argsort(-rhythms * np.sqrt(np.arange(len(rhythms))))[:3].tolist()
    sizes = {abs(whole - beat) for whole, beat in product((0, size), beats)}
    sizes |= {size // factor for factor in range(2, 9) if size % factor == 0}
    return sorted(rows for rows in sizes if max(8, size / MOST_FACTOR) <= rows <= size / LEAST_FACTOR)
