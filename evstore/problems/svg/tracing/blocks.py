"""Pixel art, QR codes and other pictures with hard edges, which are drawn square by square."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from evstore.problems.svg.flaws import repetition
from evstore.problems.svg.images import Pixels, is_opaque
from evstore.problems.svg.tracing.arrays import Ints, Mask
from evstore.problems.svg.tracing.paints import flat, premultiplied
from evstore.problems.svg.tracing.writing import Document

MOST_COLOURS, MOST_BROAD_COLOURS = 256, 1024
"""The second is for a picture whose squares are all several pixels wide."""
MOST_SQUARES = 512 * 512
SPRITE_PX = 96
"""Up to this size, steps are the artist's. In a larger picture they stand for slopes and curves."""

Codes = NDArray[np.uint32]
"""A colour's four bytes as one number."""


def is_blocky(pixels: Pixels) -> bool:
    """Whether its pixels are meant as squares."""
    codes, columns, rows = _squares(pixels)
    if codes.size > MOST_SQUARES:
        return False
    count = len(np.unique(codes))
    broad = min(np.diff(lines[1:-1]).min(initial=2) for lines in (columns, rows)) >= 2
    if broad and count <= MOST_BROAD_COLOURS:
        return not (repetition(pixels) > 1 and count > 16 and _is_anti_aliased(codes))
    if count > MOST_COLOURS:
        return False
    if _is_anti_aliased(codes) or _is_mixed_from_few(pixels):
        return False
    padded = np.pad(codes, 1, mode="edge")
    beside = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
    unlike = np.sum([codes != neighbour for neighbour in beside], axis=0)
    dotted = bool(np.count_nonzero(unlike >= 3) > 0.15 * np.count_nonzero(unlike))
    # Of a few boxes and rules, the rules have one ink. More colours in lines one pixel wide are mixtures.
    hairlines = np.setdiff1d(codes, codes[np.ix_(np.diff(rows) > 1, np.diff(columns) > 1)])
    return dotted or max(pixels.shape[:2]) <= SPRITE_PX or (max(codes.shape) <= 16 and len(hairlines) < 2)


def draw_blocks(pixels: Pixels) -> Document:
    """One path for each colour, whose outline follows the pixels' own."""
    codes, columns, rows = _squares(pixels)
    found, counts = np.unique(codes, return_counts=True)
    rim = np.hstack([codes[0], codes[-1], codes[:, 0], codes[:, -1]])
    backing = max(found, key=lambda code: np.count_nonzero(rim == code)) if is_opaque(pixels) else None
    # Smoothing would let the background show in a hairline wherever two colours meet.
    document = Document(pixels.shape[1], pixels.shape[0], np.ones(2), ' shape-rendering="crispEdges"')
    for code in sorted(found[np.argsort(-counts, kind="stable")], key=lambda code: code != backing):
        paint = flat(premultiplied(np.array([code]).view(np.uint8)))
        if code == backing:
            document.back(paint)
        elif paint.stops[0, 3]:
            document.add(f'path d="{"".join(_outlines(codes == code, columns, rows))}"', paint)
    return document


def _squares(pixels: Pixels) -> tuple[Codes, Ints, Ints]:
    """The picture without its repeated rows and columns, and the lines between those that are left."""
    codes = np.ascontiguousarray(pixels).view(np.uint32)[..., 0]
    columns = np.flatnonzero(np.r_[True, (codes[:, 1:] != codes[:, :-1]).any(axis=0), True])
    rows = np.flatnonzero(np.r_[True, (codes[1:] != codes[:-1]).any(axis=1), True])
    return codes[np.ix_(rows[:-1], columns[:-1])], columns, rows


def _is_anti_aliased(codes: Codes) -> bool:
    """Whether many of its colours occur only as mixtures of the pixels on either side."""
    colours = premultiplied(codes.view(np.uint8).reshape(*codes.shape, 4))
    padded, (height, width) = np.pad(colours, ((1, 1), (1, 1), (0, 0)), mode="edge"), codes.shape
    mixed = np.zeros(codes.shape, bool)
    for y, x in ((0, 0), (0, 1), (0, 2), (1, 0)):
        one = padded[y : y + height, x : x + width] - colours
        other = padded[2 - y : 2 - y + height, 2 - x : 2 - x + width] - colours
        near, far, apart = (np.linalg.norm(step, axis=2) for step in (one, other, one - other))
        mixed |= (np.minimum(near, far) > 0) & (near + far - apart < 0.2)
    _, numbers, counts = np.unique(codes.ravel(), return_inverse=True, return_counts=True)
    is_mixture = np.bincount(numbers, mixed.ravel()) > 0.6 * counts
    faint = np.unique(colours[..., 3])
    return bool(is_mixture.mean() > 0.3 or len(faint) > 4)


def _is_mixed_from_few(pixels: Pixels) -> bool:
    """Whether it has many colours, and most are mixtures of three that fill whole areas."""
    codes = np.ascontiguousarray(pixels).view(np.uint32)[..., 0]
    corner = codes[1:, 1:]
    solid, counts = np.unique(
        corner[(corner == codes[:-1, 1:]) & (corner == codes[1:, :-1])], return_counts=True
    )
    main, colours = (
        premultiplied(found.view(np.uint8).reshape(-1, 4))
        for found in (solid[np.argsort(-counts)[:6]], np.unique(codes))
    )
    mixed = np.zeros(len(colours), bool)
    for first, *others in combinations(main, 3):
        sides = np.transpose(np.array(others) - first)
        shares, _, rank, _ = np.linalg.lstsq(sides, (colours - first).T, rcond=0.02)
        near = np.abs(sides @ shares - (colours - first).T).max(axis=0) < 2
        mixed |= near & (shares.min(axis=0) > -0.02) & (shares.sum(axis=0) < 1.02) & (rank == 2)
    return bool(mixed.sum() > max(12, 0.7 * len(colours)))


def _outlines(inside: Mask, columns: Ints, rows: Ints) -> Iterator[str]:
    """A closed subpath for each border of a mask, with the mask on its right."""
    padded = np.pad(inside, 1).astype(np.int8)
    leads: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    for upright, cracks in enumerate((np.diff(padded, axis=0), -np.diff(padded, axis=1).T)):
        for way in (1, -1):
            lines, ends = np.nonzero(np.diff(cracks == way, axis=1))
            for line, run in zip(lines[::2].tolist(), ends.reshape(-1, 2)[:, ::way].tolist(), strict=True):
                start, end = ((line, at) if upright else (at, line) for at in run)
                leads[start].append(end)
    for start in sorted(leads):
        while leads[start]:
            here, text = start, f"M{columns[start[0]]} {rows[start[1]]}"
            while (ahead := leads[here].pop()) != start:
                text += f"H{columns[ahead[0]]}" if ahead[1] == here[1] else f"V{rows[ahead[1]]}"
                here = ahead
            yield text + "Z"
