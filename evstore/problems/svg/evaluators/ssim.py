"""The evaluator that judges by structural similarity."""

import numpy as np
from numpy.typing import NDArray

from evstore.problems.svg.compiling import compiled
from evstore.problems.svg.images import Pixels
from evstore.problems.svg.target import backgrounds

WINDOW_PX = 7


def dissimilarity(picture: Pixels, target: Pixels) -> float:
    """1 - structural similarity (Wang et al. 2004), over 7 px square windows of each channel."""
    if picture.shape != target.shape:
        raise ValueError(f"a render of {picture.shape} cannot be compared with a target of {target.shape}")
    picture, target = np.ascontiguousarray(picture), np.ascontiguousarray(target)
    scores = [_similarity(picture, target, grey) for grey in backgrounds(target)]
    return 1 - float(sum(scores)) / len(scores)


@compiled
def _similarity(picture: Pixels, target: Pixels, grey: int) -> float:
    """Keeps one window's height of rows, and integer sums, so memory is small and the score repeats."""
    height, width = target.shape[:2]
    tall, wide = min(WINDOW_PX, height), min(WINDOW_PX, width)
    count, span = tall * wide, 3 * (width - wide + 1)
    rows = np.zeros((tall, 2, 3 * width), np.int32)
    fresh = np.zeros((2, 3 * width), np.int32)
    columns = np.zeros((4, 3 * width), np.int32)
    windows = np.zeros((4, span), np.int32)
    totals = np.zeros(span)
    c1, c2 = (0.01 * 255 * count) ** 2, (0.03 * 255) ** 2 * count * max(count - 1, 1)
    for y in range(height):
        _flatten_row(picture[y], grey, fresh[0])
        _flatten_row(target[y], grey, fresh[1])
        stale = rows[y % tall]
        for i in range(3 * width):
            a, b, old_a, old_b = fresh[0, i], fresh[1, i], stale[0, i], stale[1, i]
            columns[0, i] += a - old_a
            columns[1, i] += b - old_b
            columns[2, i] += a * a + b * b - old_a * old_a - old_b * old_b
            columns[3, i] += a * b - old_a * old_b
            stale[0, i], stale[1, i] = a, b
        if y < tall - 1:
            continue
        windows.fill(0)
        for moment in range(4):
            window = windows[moment]
            for offset in range(wide):
                column = columns[moment, 3 * offset :]
                for i in range(span):
                    window[i] += column[i]
        for i in range(span):
            sum_a, sum_b = float(windows[0, i]), float(windows[1, i])
            cross, squares = 2 * sum_a * sum_b, sum_a * sum_a + sum_b * sum_b
            covariance = 2.0 * count * windows[3, i] - cross
            variance = 1.0 * count * windows[2, i] - squares
            totals[i] += (cross + c1) * (covariance + c2) / ((squares + c1) * (variance + c2))
    return float(totals.sum() / (span * (height - tall + 1)))


@compiled
def _flatten_row(row: Pixels, grey: int, out: NDArray[np.int32]) -> None:
    for x in range(len(row)):
        alpha = np.int32(row[x, 3])
        for channel in range(3):
            value = np.int32(row[x, channel])
            out[3 * x + channel] = (
                value if alpha == 255 else (value * alpha + grey * (255 - alpha) + 127) // 255
            )
