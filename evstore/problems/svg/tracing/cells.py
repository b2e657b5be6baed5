"""Share each mixed pixel out among smaller cells, which places its edges to a fraction of a pixel."""

import numpy as np

from evstore.problems.svg.compiling import compiled
from evstore.problems.svg.tracing.arrays import Floats, Ints, Labels, Mask
from evstore.problems.svg.tracing.regions import number_runs


def enlarge(labels: Labels, indices: Ints, mixes: Labels, shares: Floats, scale: int, sharp: Mask) -> Labels:
    """Labels at `scale` times the size. The pixels at `indices` are mixed.

    A `sharp` one keeps its exact shares, which saves thin lines and corners. Through the others an edge runs
    where the smoothed shares cross, which suits pictures that are blurred, noisy or jagged.
    """
    rows = np.full(labels.shape, -1, np.int32)
    rows.ravel()[indices] = np.arange(len(indices))
    places = (np.arange(scale) + 0.5) / scale - 0.5
    spline = np.stack([(0.5 - places) ** 2 / 2, 0.75 - places**2, (0.5 + places) ** 2 / 2], axis=1)
    weights = np.einsum("yv,xu->vuyx", spline, spline).reshape(9, scale * scale)
    return _enlarge(labels, rows, mixes, shares, np.ascontiguousarray(weights), scale, sharp)


@compiled
def bridge(large: Labels, labels: Labels, inked: Ints, scale: int) -> None:
    """Close the short gaps in a thin line, from the middle of its ink in each pixel to that in the next."""
    width = labels.shape[1]
    middles = np.full((len(inked), 2), -1, np.int64)
    for row in range(len(inked)):
        y, x = inked[row] // width, inked[row] % width
        count = sum_v = sum_u = 0
        for v in range(y * scale, (y + 1) * scale):
            for u in range(x * scale, (x + 1) * scale):
                if large[v, u] == labels[y, x]:
                    count, sum_v, sum_u = count + 1, sum_v + v, sum_u + u
        v, u = (sum_v + count // 2) // max(count, 1), (sum_u + count // 2) // max(count, 1)
        if count and large[v, u] == labels[y, x]:
            middles[row, 0], middles[row, 1] = v, u
    above = 0
    for row in range(len(inked)):
        y, x = inked[row] // width, inked[row] % width
        while inked[above] < inked[row] - width - 1:
            above += 1
        for turn in range(4):
            other = above + turn if turn < 3 else row - 1
            if 0 <= other < row and min(middles[row, 0], middles[other, 0]) >= 0:
                v, u = inked[other] // width, inked[other] % width
                if y - v < 2 and abs(x - u) < 2 and labels[v, u] == labels[y, x]:
                    _span(large, middles[row], middles[other], labels[y, x], (scale + 1) // 2)


@compiled
def _span(large: Labels, start: Ints, end: Ints, ink: int, widest: int) -> None:
    """Ink the cells between two, if they are not joined nearby and at most `widest` of them are bare."""
    steps = max(abs(end[0] - start[0]), abs(end[1] - start[1]))
    for inking in (False, True):
        y, x, bare, broken = start[0], start[1], 0, False
        for step in range(1, steps + 1):
            v = int(start[0] + (end[0] - start[0]) * step / steps + 0.5)
            u = int(start[1] + (end[1] - start[1]) * step / steps + 0.5)
            bare += large[v, u] != ink
            broken |= large[v, u] != ink or large[y, u] != ink != large[v, x]
            if inking:
                large[v, u] = large[y, u] = large[v, x] = ink
            y, x = v, u
        if not broken or bare > widest or _joined(large, start, end, 2 * widest):
            return


@compiled
def _joined(large: Labels, start: Ints, end: Ints, margin: int) -> bool:
    """Whether two cells are in one region of the box around them."""
    top, left = max(min(start[0], end[0]) - margin, 0), max(min(start[1], end[1]) - margin, 0)
    box = large[top : max(start[0], end[0]) + margin + 1, left : max(start[1], end[1]) + margin + 1].copy()
    number_runs(box.ravel(), box.shape[1])
    return bool(box[start[0] - top, start[1] - left] == box[end[0] - top, end[1] - left])


@compiled
def comb(large: Labels, indices: Ints, scale: int) -> None:
    """Flatten the teeth and notches, one cell wide, that rounding each pixel's share leaves on an edge."""
    height, width = large.shape
    for index in indices if scale > 2 else indices[:0]:
        top, side = index // (width // scale) * scale, index % (width // scale) * scale
        for y in range(max(top, 1), min(top + scale, height - 1)):
            for x in range(max(side, 1), min(side + scale, width - 1)):
                up, down, left, right = large[y - 1, x], large[y + 1, x], large[y, x - 1], large[y, x + 1]
                if up == down and up in (left, right):
                    large[y, x] = up
                elif left == right and left in (up, down):
                    large[y, x] = left


@compiled
def _enlarge(
    labels: Labels, rows: Labels, mixes: Labels, shares: Floats, weights: Floats, scale: int, sharp: Mask
) -> Labels:
    height, width = labels.shape
    large = np.empty((height * scale, width * scale), np.int32)
    cells = scale * scale
    all_sharp = len(sharp) > 0 and sharp.all()
    near, own, pulls = np.empty(27, np.int32), np.empty(27), np.empty((27, cells))
    owners = np.empty(cells, np.int64)
    for y in range(height):
        for x in range(width):
            plain = rows[y, x] < 0
            if plain and not all_sharp:
                for v in range(max(y - 1, 0), min(y + 2, height)):
                    for u in range(max(x - 1, 0), min(x + 2, width)):
                        plain &= rows[v, u] < 0 and labels[v, u] == labels[y, x]
            if plain:
                for v in range(y * scale, (y + 1) * scale):
                    for u in range(x * scale, (x + 1) * scale):
                        large[v, u] = labels[y, x]
                continue
            count = 0
            for around in range(9):
                v, u = (
                    min(max(y + around // 3 - 1, 0), height - 1),
                    min(max(x + around % 3 - 1, 0), width - 1),
                )
                row = rows[v, u]
                for part in range(3 if row >= 0 else 1):
                    label, share = (mixes[row, part], shares[row, part]) if row >= 0 else (labels[v, u], 1.0)
                    if label < 0:
                        continue
                    place = 0
                    while place < count and near[place] != label:
                        place += 1
                    if place == count:
                        near[place], own[place] = label, 0.0
                        pulls[place] = 0.0
                        count += 1
                    own[place] += share if around == 4 else 0.0
                    for cell in range(cells):
                        pulls[place, cell] += share * weights[around, cell]
            if rows[y, x] >= 0 and sharp[rows[y, x]]:
                _share_out(pulls, own, count, owners)
            else:
                for cell in range(cells):
                    owners[cell] = 0
                    for place in range(1, count):
                        if pulls[place, cell] > pulls[owners[cell], cell]:
                            owners[cell] = place
            for cell in range(cells):
                large[y * scale + cell // scale, x * scale + cell % scale] = near[owners[cell]]
    return large


@compiled
def _share_out(pulls: Floats, own: Floats, count: int, owners: Ints) -> None:
    """Give each paint its share of a pixel's cells, where it pulls hardest."""
    cells = len(owners)
    main = 0
    for place in range(count):
        if own[place] > own[main]:
            main = place
    owners[:] = main
    paints = 0
    for place in range(count):
        paints += own[place] > 0
        for _ in range(int(own[place] * cells + 0.5) if place != main else 0):
            best, hardest = 0, -np.inf
            for cell in range(cells):
                if owners[cell] == main and pulls[place, cell] - pulls[main, cell] > hardest:
                    best, hardest = cell, pulls[place, cell] - pulls[main, cell]
            owners[best] = place
    # Of three paints, the first served may have taken the far side, and left an outline on the wrong one.
    swapped = paints > 2
    while swapped:
        swapped = False
        for one in range(cells):
            for other in range(one):
                a, b = owners[one], owners[other]
                if pulls[b, one] + pulls[a, other] > pulls[a, one] + pulls[b, other] + 1e-9:
                    owners[one], owners[other], swapped = b, a, True
