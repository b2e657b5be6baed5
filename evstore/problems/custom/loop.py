"""The walking loop for a user's own problem: its rounds grow with the run, and it keeps the run's front."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import msgspec
import numpy as np

from evstore.events import Drawn
from evstore.events.batch import Batch
from evstore.events.spec import Spec
from evstore.problems.custom.walker import ProblemWalker
from evstore.rules.front import Front, Standings, add_standings, standings
from evstore.rules.objectives import Goal
from evstore.search.outside import Outside
from evstore.search.walks.loop import WalkLoop
from evstore.search.walks.state import WalkState

MOST_LANE_DRAWS = 512
_PAST_PER_ROUND = 16
"""A round is at most this many times smaller than the run so far, which bounds what a crash can lose."""


class ProblemState(WalkState, frozen=True, kw_only=True):
    """With several objectives, the front of every candidate so far."""

    front_ids: tuple[int, ...] = ()
    front_points: tuple[float, ...] = ()


class ProblemLoop:
    """A round costs milliseconds, which only long rounds can hide when a draw costs microseconds."""

    def __init__(self, spec: Spec, problem: ProblemWalker | None) -> None:
        self._settings, self._goal = spec.settings, Goal.of(spec.settings, spec.higher_is_better)
        self._sized = cache(
            lambda draws: WalkLoop(replace(spec, settings=spec.settings | {"lane_draws": draws}), problem)
        )
        self._walks = self._sized(spec.settings["lane_draws"])

    def start(self) -> WalkState:
        return ProblemState() if len(self._goal.objectives) > 1 else self._walks.start()

    def play(self, state: WalkState, weights: Sequence[float], outside: Outside) -> Batch:
        least = self._settings["lane_draws"]
        grown = state.next_id // (_PAST_PER_ROUND * self._settings["lanes"] * least) * least
        draws = max(least, min(grown, self._settings.get("most_lane_draws", least)))
        events = self._sized(draws).play(state, weights, outside)
        if not self._goal.is_plain:
            add_standings(events, self._standings(_front(state), events))
        return events

    def fold(self, state: WalkState, events: Batch) -> WalkState:
        after = self._walks.fold(state, events)
        if not isinstance(state, ProblemState):
            return after
        self._standings(front := _front(state), events)
        ids, points = tuple(front.ids.tolist()), tuple(front.points.ravel().tolist())
        return msgspec.structs.replace(after, front_ids=ids, front_points=points)

    def close(self, state: WalkState, outside: Outside) -> Batch:
        return self._walks.close(state, outside)

    def epoch(self, state: WalkState) -> int:
        return self._walks.epoch(state)

    def alive(self, state: WalkState) -> Iterable[int]:
        return self._walks.alive(state)

    def ended(self, state: WalkState, budgeted: bool) -> str | None:
        return self._walks.ended(state, budgeted)

    def _standings(self, front: Front, events: Batch) -> Standings:
        drawn = events.table(Drawn)
        lists = drawn["measures"].combine_chunks()
        measures = np.full((len(lists), len(self._settings["loss_weights"])), np.nan)
        measures[np.asarray(lists.is_valid())] = np.asarray(lists.flatten()).reshape(-1, measures.shape[1])
        return standings(self._goal, front, drawn["id"].to_numpy(), measures)


def _front(state: WalkState) -> Front:
    if not isinstance(state, ProblemState):
        return Front()
    return Front(np.array(state.front_ids, np.int64), np.array(state.front_points))
