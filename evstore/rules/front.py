"""Which candidates are infeasible, and which join and leave the Pareto front, in order of arrival."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evstore.events import Event
from evstore.events.batch import Batch
from evstore.events.recording import Advanced, Overtaken, Violated
from evstore.rules.objectives import Floats, Goal

Ids = NDArray[np.int64]
Standings = dict[type[Event], dict[str, NDArray[Any]]]
"""The columns of each kind of event that has any rows."""

_CHUNK_ROWS = 256


class Front:
    """The points that none so far has matched or beaten on every objective. Lower is better.

    How the points are cut into calls changes nothing.
    """

    def __init__(self, ids: Ids | None = None, points: Floats | None = None) -> None:
        self.ids: Ids = np.empty(0, np.int64) if ids is None else ids
        self.points: Floats = np.empty(0) if points is None else points

    def extend(self, ids: Ids, points: Floats) -> tuple[Ids, Ids, Ids]:
        """The ids that joined, those that left, and for each of those the one that overtook it."""
        self.points = self.points.reshape(-1, points.shape[1])
        steps = [
            self._step(ids[start : start + _CHUNK_ROWS], points[start : start + _CHUNK_ROWS])
            for start in range(0, len(ids) or 1, _CHUNK_ROWS)
        ]
        joined, left, winners = map(np.concatenate, zip(*steps, strict=True))
        return joined, left, winners

    def _step(self, ids: Ids, points: Floats) -> tuple[Ids, Ids, Ids]:
        fresh = ~_covers(self.points, points).any(axis=0)
        ids, points = ids[fresh], points[fresh]
        if len(ids) > 1:
            fresh = ~np.triu(_covers(points, points), 1).any(axis=0)
            ids, points = ids[fresh], points[fresh]
        if not len(ids):
            return ids, ids, ids
        rivals, theirs = np.concatenate([self.ids, ids]), np.concatenate([self.points, points])
        beats = _covers(points, theirs)
        np.fill_diagonal(beats[:, len(self.ids) :], False)
        beaten = beats.any(axis=0)
        winners = ids[beats[:, beaten].argmax(axis=0)]
        order = np.argsort(winners, kind="stable")
        self.ids, self.points = rivals[~beaten], theirs[~beaten]
        return ids, rivals[beaten][order], winners[order]


def standings(goal: Goal, front: Front, ids: Ids, measures: Floats) -> Standings:
    """The events that `goal` adds to these candidates. `front` is brought up to date."""
    if goal.is_plain:
        return {}
    violations = goal.violations(measures)
    feasible = violations == 0
    found: Standings = {Violated: {"id": ids[~feasible], "amount": violations[~feasible]}}
    if len(goal.objectives) > 1:
        points = goal.points(measures)
        ranked = feasible & np.isfinite(points).all(axis=1)
        joined, left, winners = front.extend(ids[ranked], points[ranked])
        found |= {Advanced: {"id": joined}, Overtaken: {"id": left, "overtaken_by": winners}}
    return {kind: columns for kind, columns in found.items() if len(columns["id"])}


def add_standings(batch: Batch, found: Standings) -> None:
    """Add them as events, with NULL for an unknown violation."""
    for kind, columns in found.items():
        batch.add_columns(kind, **{name: pa.array(v, from_pandas=True) for name, v in columns.items()})


def _covers(some: Floats, others: Floats) -> NDArray[np.bool_]:
    """For each pair, whether the first is at least as good on every objective."""
    covers = np.ones((len(some), len(others)), bool)
    for ours, theirs in zip(np.ascontiguousarray(some.T), np.ascontiguousarray(others.T), strict=True):
        covers &= ours[:, None] <= theirs
    return covers
