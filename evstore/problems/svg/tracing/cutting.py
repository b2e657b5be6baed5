"""Cut runs of points into the few lines, arcs and cubic curves that follow them.

The cost is the weighted squared distance, summed along a run, plus a price for each segment. Dynamic
programming finds the cheapest cuts among the corners of a fine polygon. All runs are worked on at once.
"""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from evstore.problems.svg.tracing.arrays import Floats, Ints, Mask, Points
from evstore.problems.svg.tracing.sketches import END, VALUES, Contour
from evstore.problems.svg.tracing.spans import Spans

PRICES = np.array([1.0, 1.3, 1.75])
"""Of a line, an arc and a cubic curve."""
HOOK_FINE = 3.0
MOST_SIDES = 48
"""Of the polygon, in one segment. It keeps the time linear in the length of the outline."""
_BATCH_POINTS = 60_000


@dataclass(frozen=True)
class Run:
    points: Points
    weights: Floats
    """How much a miss at each point would show. Black on white is 1."""
    closed: bool = True
    corners: Mask | None = None
    """Points at which a cut is worth trying, whatever the polygon says."""


def cut(runs: list[Run], price: float) -> list[Contour]:
    batches = np.cumsum([len(run.points) for run in runs]) // _BATCH_POINTS
    grouped = groupby(zip(batches.tolist(), runs, strict=True), lambda pair: pair[0])
    return [contour for _, batch in grouped for contour in _cut([run for _, run in batch], price)]


def _cut(runs: list[Run], price: float) -> list[Contour]:
    orders = [_order(run) for run in runs]
    points = np.concatenate([run.points[order] for run, order in zip(runs, orders, strict=True)])
    weights = np.concatenate([run.weights[order] for run, order in zip(runs, orders, strict=True)])
    lasts = np.cumsum([len(order) for order in orders]) - 1
    firsts = np.r_[0, lasts[:-1] + 1]
    kept = np.concatenate(
        [(o < 0 if r.corners is None else r.corners[o]) for r, o in zip(runs, orders, strict=True)]
    )
    kept[firsts] = kept[lasts] = True
    closed = np.array([run.closed for run in runs])
    for third in (1, 2):
        kept[(firsts + (lasts - firsts) * third // 3)[closed]] = True
    corners = _polygon(points, weights, kept, 0.02 + 0.25 * price**0.5)
    spans, bounds = Spans(points, weights, corners), np.searchsorted(corners, [firsts, lasts])
    costs = _costs(spans, bounds, closed, price)
    routes = [_cheapest(costs[first : last + 1]) + np.array([first, first, 0]) for first, last in bounds.T]
    chosen = np.concatenate(routes)
    tables = np.split(spans.fitted(*chosen.T), np.cumsum([len(route) for route in routes])[:-1])
    return [
        _joined(route[:, 2], points[corners[np.r_[route[:, 0], route[-1, 1]]]], table, run.closed)
        for run, route, table in zip(runs, routes, tables, strict=True)
    ]


def _order(run: Run) -> Ints:
    """A closed run starts and ends where a cut is likeliest: at its sharpest turn."""
    count = len(run.points)
    if not run.closed:
        return np.arange(count)
    reach = max(1, min(3, count // 8))
    ahead, behind = np.roll(run.points, -reach) - run.points, run.points - np.roll(run.points, reach)
    turns = np.abs(np.angle(ahead * behind.conj()))
    if run.corners is not None and run.corners.any():
        nodes = np.flatnonzero(run.corners)
        # Of smooth joins, the end of the longest segment is the surest.
        turns[nodes] += 1 + 0.5 * np.diff(nodes, prepend=nodes[-1] - count) / count
    return np.asarray((np.arange(count + 1) + turns.argmax()) % count)


def _polygon(points: Points, weights: Floats, kept: Mask, tolerance: float) -> Ints:
    """The indices that Douglas and Peucker keep."""
    while True:
        corners, sides = np.flatnonzero(kept), np.cumsum(kept) - 1
        chords = np.diff(points[corners], append=0)[sides]
        away = points - points[corners][sides]
        along = np.clip((away * chords.conj()).real / (np.abs(chords) ** 2 + 1e-12), 0, 1)
        misses = np.abs(away - along * chords) * weights**0.5
        worst = np.flatnonzero((misses == np.maximum.reduceat(misses, corners)[sides]) & (misses > tolerance))
        if not len(worst):
            return corners
        kept[worst[np.unique(sides[worst], return_index=True)[1]]] = True


def _costs(spans: Spans, bounds: Ints, closed: Mask, price: float) -> Floats:
    """By last corner, number of sides less one, and kind: what a segment would cost."""
    count, sizes = bounds[1, -1] + 1, bounds[1] - bounds[0] + 1
    lasts, longest = np.repeat(bounds[1], sizes), np.repeat(sizes - 1 - closed, sizes)
    costs, errors = np.full((count, MOST_SIDES, 3), np.inf), np.zeros((count + 1, 3))
    for sides in range(1, MOST_SIDES + 1):
        # A segment fits no better than its parts do.
        floors = np.maximum(errors[:-1], errors[1:])
        floors[(np.arange(count) + sides > lasts) | (sides > longest)] = np.inf
        errors[:] = np.inf
        fines = np.zeros((count, 3))
        for kind in range(3):
            starts = np.flatnonzero(floors[:, kind] < 2.5 * price)
            simpler = errors[starts, :kind].min(axis=1, initial=np.inf)
            errors[starts, kind] = simpler
            starts = starts[simpler > 0.3 * price]
            if len(starts):
                found, fines[starts, kind] = spans.errors(starts, starts + sides, kind)
                errors[starts, kind] = np.maximum(found, 0.8 * floors[starts, kind])
        if np.isinf(errors).all():
            break
        costs[sides:, sides - 1] = errors[: count - sides] + price * (
            PRICES + HOOK_FINE * fines[: count - sides]
        )
    return costs


def _cheapest(costs: Floats) -> Ints:
    """Rows of first corner, last corner and kind."""
    kinds, least = costs.argmin(axis=2), costs.min(axis=2)
    totals, origins = np.zeros(len(costs)), [0] * len(costs)
    for end in range(1, len(costs)):
        offers = totals[end - 1 :: -1][:MOST_SIDES] + least[end, :end]
        best = int(offers.argmin())
        totals[end], origins[end] = offers[best], end - 1 - best
    route, end = [], len(costs) - 1
    while end:
        route.append((origins[end], end, kinds[end, end - 1 - origins[end]]))
        end = origins[end]
    return np.array(route[::-1])


def _joined(kinds: Ints, nodes: Points, fitted: Points, closed: bool) -> Contour:
    """Each node goes to about where the segments on either side would meet."""
    leaving, arriving = np.append(fitted[:, 0], 0), np.insert(fitted[:, 1], 0, 0)
    if closed:
        arriving[0] = arriving[-1]
    alike = (leaving * arriving.conj()).real / (np.abs(leaving * arriving) + 1e-12)
    nodes = nodes + (leaving + arriving) / (1 + np.maximum(alike, 0))
    values = np.zeros((len(nodes), VALUES))
    values[:, :2] = nodes[:, None].view(float)
    values[:-1, 2:] = np.ascontiguousarray(fitted[:, 2:]).view(float)[:, :5]
    return Contour(kinds, values[:-1]) if closed else Contour(np.append(kinds, END), values)
