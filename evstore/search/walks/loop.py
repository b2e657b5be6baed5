"""A round of walks: seed if an epoch opens, walk the lanes, merge them, and trim the pool.

A check looks at the pool that the round starts from, so it keeps busy the workers that would wait for the
last lane and the merge.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from evstore.errors import BadInput
from evstore.events import Admitted, Called, Described, Drawn, Evicted, Kept
from evstore.events.batch import Batch
from evstore.events.spec import Spec
from evstore.rules import dice
from evstore.rules.switches import Rules
from evstore.search.outside import Outside
from evstore.search.walks import steps
from evstore.search.walks.checks import Checks
from evstore.search.walks.settings import WalkSettings
from evstore.search.walks.sources import Executing, FromLog, Live, Source
from evstore.search.walks.state import Member, WalkState, newcomers, ranked
from evstore.search.walks.walker import Lane, Seeding, Walk, Walker


class WalkLoop:
    def __init__(self, spec: Spec, walker: Walker[Any] | None) -> None:
        self._walker, self._rules = walker, Rules.of(spec.settings)
        self._random_seed = spec.random_seed or 0
        self._operators = pa.array(spec.operators)
        self._settings = msgspec.convert(spec.settings, WalkSettings)
        self._checks = Checks(self._settings, spec.higher_is_better)

    def start(self) -> WalkState:
        return WalkState()

    def play(self, state: WalkState, weights: Sequence[float], outside: Outside) -> Batch:
        events, source, now = Batch(), self._source(outside), state
        if self._epoch_is_over(state):
            now = self._opened(state)
            self._seed(now, source, outside, events)
            survivor = sorted(state.pool, key=lambda member: member.loss)[:1]
            events.add(*self._evictions(outside, state.pool, survivor, "the epoch ended"))
            now = self._trimmed(now, [*survivor, *newcomers(state, events)[0]], outside, events)
        parents = self._parents(now)
        planned = [self._lane(now, parents, lane, weights, outside) for lane in range(len(parents))]
        walks = source.walks([lane for lane, _ in planned])
        check = self._checks.start(now, outside.round, source) if self._checks.due(now) else None
        self._join(now, parents, planned, walks(), source, outside, events)
        arrived, replaced = newcomers(state, events)
        walked = [member for member in arrived if member.family != member.id]
        stayed = [member for member in now.pool if member.id not in replaced]
        events.add(*self._evictions(outside, now.pool, stayed, "a child replaced it"))
        self._trimmed(now, [*stayed, *walked], outside, events)
        if check is not None:
            check(events)
        return events

    def fold(self, state: WalkState, events: Batch) -> WalkState:
        now = state
        if self._epoch_is_over(state):
            called = tuple(call.id for call in events.events(Called) if call.id is not None)
            now = replace(self._opened(state), called_ids=(*state.called_ids, called))
        evicted = {evicted.id for evicted in events.events(Evicted)}
        now = self._checks.fold(replace(now, pool=(*state.pool, *newcomers(state, events)[0])), events)
        stayed = [member for member in now.pool if member.id not in evicted]
        # A parent that is still there has had a round with no gain.
        walked = set(events.table(Drawn)["parent"].to_pylist())
        pool = ranked(replace(member, pace=0.0) if member.id in walked else member for member in stayed)
        next_id = state.next_id + events.table(Drawn).num_rows
        return replace(now, pool=tuple(pool), next_id=next_id, age=now.age + 1, outdated=False)

    def close(self, state: WalkState, outside: Outside) -> Batch:
        events = Batch()
        if any(member.score is None for member in self._checks.front(state.pool)):
            self._checks.start(state, outside.round - 1, self._source(outside))(events)
        return events

    def upgraded(self, state: WalkState) -> WalkState:
        return replace(state, outdated=bool(state.pool))

    def epoch(self, state: WalkState) -> int:
        return state.epoch

    def alive(self, state: WalkState) -> Iterable[int]:
        return state.members()

    def ended(self, state: WalkState, budgeted: bool) -> str | None:
        if state.epoch < 0 or state.outdated or not self._epoch_is_over(state):
            return None
        if self._settings.epochs is not None and state.epoch + 1 >= self._settings.epochs:
            return "its last epoch ended"
        if not budgeted and not self._checks.gained(state.record, state.epoch_mark):
            return "an epoch bought nothing"
        return None

    def _source(self, outside: Outside) -> Source:
        if outside.logged is not None:
            log = FromLog(outside.logged, len(self._settings.loss_weights))
            return log if self._walker is None else Executing(self._walker, outside, log)
        assert self._walker is not None
        return Live(self._walker, outside)

    def _epoch_is_over(self, state: WalkState) -> bool:
        return state.epoch < 0 or state.outdated or state.stale_checks >= self._settings.patience

    def _opened(self, state: WalkState) -> WalkState:
        return replace(
            state,
            epoch=state.epoch + 1,
            age=0,
            first_id=state.next_id,
            stale_checks=0,
            epoch_mark=state.record,
        )

    def _seed(self, state: WalkState, source: Source, outside: Outside, events: Batch) -> None:
        known = state.members()
        front = dict.fromkeys(m.id for m in (state.best, *self._checks.front(state.pool)) if m is not None)
        if state.outdated:
            front = dict.fromkeys(known)
        seeding = Seeding(
            epoch=state.epoch,
            count=self._settings.seeds,
            random_seed=int(dice.roll(self._random_seed, outside.round, 0, dice.SEEDS)[0]),
            front=[(id, outside.contents.get(id)) for id in front],
            best_root=None if state.best is None else state.best.root,
            called_ids=state.called_ids,
            carries_over=state.outdated,
        )
        for id, seeded in enumerate(source.seeds(seeding), state.next_id):
            seed, measured = seeded.seed, seeded.measured
            row = Drawn(
                round=outside.round, id=id, origin="seed", operator="seed", parent=seed.parent, edit=seed.edit
            )
            if seed.call is not None:
                events.add(Called(round=outside.round, epoch=state.epoch, id=id, key=seed.call))
            if measured is not None and seeded.data is not None:
                measures = np.array(measured.measures, float)
                loss = float(steps.loss_of(measures, self._settings.loss_weights))
                gain = None if seed.parent is None else known[seed.parent].loss - loss
                row = replace(row, measures=measures.tolist(), loss=loss, gain=gain)
                row = replace(row, size=measured.size, fingerprint=measured.fingerprint)
                events.add(Kept(id=id, data=seeded.data), Admitted(round=outside.round, id=id))
                events.add(*(Described(id=id, name=k, value=v) for k, v in measured.traits.items()))
                outside.contents[id] = seed.content
            events.add(row)
        if not state.pool and Admitted not in events:
            raise BadInput("None of the seeds can be used, so the search has nothing to start from.")

    def _parents(self, state: WalkState) -> list[Member]:
        """Each lane's. All families get lanes at first, then half of them, until only the best does.

        What is left of the last epoch has stopped gaining, so it only lends parts.
        """
        settings = self._settings
        pool = [member for member in state.pool if member.family >= state.first_id] or state.pool
        families = min(len({member.family for member in pool}), settings.lanes)
        halved = -(-families >> min(state.age // settings.halving_rounds, 32))
        width = min(max(halved, settings.least_parents), len(pool))
        return [pool[lane % width] for lane in range(settings.lanes)]

    def _lane(
        self, state: WalkState, parents: list[Member], lane: int, weights: Sequence[float], outside: Outside
    ) -> tuple[Lane[Any], int]:
        """A lane's task, and its donor's id."""
        parent, place = parents[lane], (self._random_seed, outside.round, lane)
        others = [member.id for member in state.pool if member.id != parent.id] or [-1]
        donor = others[int(dice.roll(*place, dice.PARENTS)[0]) % len(others) if len(others) > 1 else 0]
        task = Lane(
            round=outside.round,
            lane=lane,
            parent=outside.contents.get(parent.id),
            measures=parent.measures,
            donor=outside.contents.get(donor),
            operators=dice.choose_operators(weights, *place, self._settings.lane_draws),
            # Rolling is slow, and a walk that is read from the log has no use for it.
            random_seed=0 if self._walker is None else int(dice.roll(*place, dice.PROBLEM)[0]),
            share=parents[:lane].count(parent),
            shares=parents.count(parent),
            pace=parent.pace,
        )
        return task, donor

    def _join(
        self,
        state: WalkState,
        parents: list[Member],
        planned: list[tuple[Lane[Any], int]],
        walks: list[Walk[Any]],
        source: Source,
        outside: Outside,
        events: Batch,
    ) -> None:
        """Add the lanes' draws, and the merges of the lanes that had one parent."""
        walked, heads = self._judged(state, walks, parents, outside, events)
        groups: dict[Member, list[Member]] = {}
        for parent, head in zip(parents, heads, strict=True):
            if head is not None and self._settings.merges:
                groups.setdefault(parent, []).append(head)
        groups = {p: sorted(ends, key=lambda end: end.loss) for p, ends in groups.items() if len(ends) > 1}
        content = outside.contents.get
        merges = source.merges([(content(p.id), [content(e.id) for e in ends]) for p, ends in groups.items()])

        operators = self._operators.take(np.concatenate([lane.operators for lane, _ in planned]))
        steps.add_draws(events, outside.round, walked, self._rules, operators, [id for _, id in planned])
        for (parent, ends), merge in zip(groups.items(), merges(), strict=True):
            merged, _ = self._judged(state, [merge], ends[:1], outside, events)
            steps.add_merges(events, outside.round, merged, parent, ends[1:])

    def _judged(
        self, state: WalkState, walks: list[Walk[Any]], starts: list[Member], outside: Outside, events: Batch
    ) -> tuple[steps.Steps, list[Member | None]]:
        first_id = state.next_id + (events.table(Drawn).num_rows if Drawn in events else 0)
        judged = steps.judge(
            walks, starts, first_id, self._settings.loss_weights, self._rules.screen == "before"
        )
        heads = judged.heads()
        outside.contents |= {head.id: walk.head for head, walk in zip(heads, walks, strict=True) if head}
        return judged, heads

    def _trimmed(self, state: WalkState, members: list[Member], outside: Outside, events: Batch) -> WalkState:
        pool = ranked(members)[: self._settings.pool_size]
        events.add(*self._evictions(outside, members, pool, "the pool was full"))
        return replace(state, pool=tuple(pool))

    def _evictions(
        self, outside: Outside, before: Sequence[Member], after: Sequence[Member], reason: str
    ) -> list[Evicted]:
        stay = {member.id for member in after}
        return [Evicted(round=outside.round, id=m.id, reason=reason) for m in before if m.id not in stay]
