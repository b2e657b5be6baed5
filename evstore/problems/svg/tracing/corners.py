"""Offer sharp corners for the short curves in a shape of straight lines. A first outline rounds them off."""

from dataclasses import replace

import numpy as np

from evstore.problems.svg.tracing.sketches import CUBIC, LINE, VALUES, Contour, Figure, course

LONGEST_PX = 15.0
MOST_MOVE_PX = 1.5


def sharpened(figure: Figure) -> Figure:
    """Itself, unless most of its segments are lines and a short curve lies between two of them."""
    lines = sum(np.count_nonzero(chain.kinds == LINE) for chain in figure.chains)
    if figure.width or lines < 0.6 * figure.segments:
        return figure
    chains = [_sharpened(chain) for chain in figure.chains]
    same = all(new is old for new, old in zip(chains, figure.chains, strict=True))
    return figure if same else replace(figure, chains=chains)


def _sharpened(chain: Contour) -> Contour:
    kinds, ends, count = chain.kinds, chain.ends(), len(chain.kinds)
    (starts, ways), (middles, slants) = (course(kinds, ends, np.full(count, t)) for t in (0, 0.5))
    nodes, kept, new_kinds = starts.copy(), np.ones(count, bool), kinds.copy()
    between = (kinds != LINE) & (kinds <= CUBIC) & (np.roll(kinds, 1) == LINE) & (np.roll(kinds, -1) == LINE)
    for curve in np.flatnonzero(between & (np.abs(np.roll(starts, -1) - starts) < LONGEST_PX)).tolist():
        after = (curve + 1) % count
        arriving, leaving = (starts[curve], ways[curve - 1]), (starts[after], ways[after])
        corner, step = _meeting(arriving, leaving), (middles[curve], slants[curve])
        first, second = _meeting(arriving, step), _meeting(step, leaving)
        if abs(corner - middles[curve]) < MOST_MOVE_PX / 3:
            nodes[after], kept[curve], new_kinds[curve] = corner, False, LINE
        elif (
            kinds[curve] == CUBIC
            and abs(first - starts[curve]) + abs(second - starts[after]) < 3 * MOST_MOVE_PX
        ):
            nodes[curve], nodes[after], new_kinds[curve] = first, second, LINE
    if (new_kinds == kinds).all() or kept.sum() < 3:
        return chain
    values = np.where(new_kinds[:, None] == LINE, np.zeros(VALUES), chain.values)
    values[:, :2] = nodes[:, None].view(float)
    return Contour(new_kinds[kept], values[kept])


def _meeting(one: tuple[complex, complex], other: tuple[complex, complex]) -> complex:
    """Of two lines, each a point and a direction. It is far away if they are parallel."""
    cross = (one[1] * other[1].conjugate()).imag
    return one[0] + one[1] * ((other[0] - one[0]) * other[1].conjugate()).imag / (cross or 1e-12)
