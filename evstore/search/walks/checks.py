"""Evaluator checks: which candidates they see, which becomes the result, and when an epoch is over."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from evstore.events import Chosen, Described, Scored
from evstore.events.batch import Batch
from evstore.search.walks.settings import WalkSettings
from evstore.search.walks.sources import Source
from evstore.search.walks.state import Member, WalkState, front
from evstore.search.walks.walker import Appraisal


class Checks:
    def __init__(self, settings: WalkSettings, higher_is_better: bool) -> None:
        self._settings = settings
        self._sign = -1 if higher_is_better else 1

    def front(self, pool: Sequence[Member]) -> list[Member]:
        return front(pool, self._settings.loss_weights, self._settings.front_size)

    def due(self, state: WalkState) -> bool:
        return state.best is None or (state.age > 0 and state.age % self._settings.check_rounds == 0)

    def start(self, state: WalkState, round: int, source: Source) -> Callable[[Batch], None]:
        """Have the front scored. What is returned waits for that, and adds the check's events.

        A member that was scored before is listed again, and not paid for again.
        """
        seen = self.front(state.pool)
        unscored = [member.id for member in seen if member.score is None]
        scores = source.scores(unscored)

        def finish(events: Batch) -> None:
            self._add(state, round, seen, dict(zip(unscored, scores(), strict=True)), events)

        return finish

    def _add(
        self, state: WalkState, round: int, seen: list[Member], fresh: dict[int, Appraisal], events: Batch
    ) -> None:
        for id, judged in fresh.items():
            told = {trait.name for trait in events.events(Described) if trait.id == id}
            events.add(
                *(Described(id=id, name=k, value=v) for k, v in judged.traits.items() if k not in told)
            )
        seen = [
            replace(member, score=fresh[member.id].score) if member.id in fresh else member for member in seen
        ]
        for member in seen:
            events.add(
                Scored(
                    round=round,
                    epoch=state.epoch,
                    check_number=state.checks,
                    id=member.id,
                    score=member.score,
                )
            )
        record = self._record(state, seen)
        good_enough = record + abs(record) * self._settings.near_tie
        rivals = [member for member in (state.best, *seen) if member and self._badness(member) <= good_enough]
        best = min(rivals, key=lambda m: (m.size * bool(self._settings.near_tie), self._badness(m), m.id))
        if state.best is None or best.id != state.best.id:
            events.add(Chosen(round=round, id=best.id, score=best.score, root=best.root))

    def fold(self, state: WalkState, events: Batch) -> WalkState:
        scores = {scored.id: scored.score for scored in events.events(Scored)}
        if not scores:
            return state
        pool = tuple(replace(member, score=scores.get(member.id, member.score)) for member in state.pool)
        record = self._record(state, [member for member in pool if member.id in scores])
        gained = self.gained(record, state.gain_mark)
        chosen = {chosen.id for chosen in events.events(Chosen)}
        return replace(
            state,
            pool=pool,
            best=next((member for member in pool if member.id in chosen), state.best),
            checks=state.checks + 1,
            stale_checks=0 if gained else state.stale_checks + 1,
            record=record,
            gain_mark=record if gained else state.gain_mark,
        )

    def gained(self, record: float | None, mark: float | None) -> bool:
        return record is None or mark is None or record < mark - abs(mark) * self._settings.least_gain

    def _record(self, state: WalkState, seen: Sequence[Member]) -> float:
        return min([*map(self._badness, seen), *([] if state.record is None else [state.record])])

    def _badness(self, member: Member) -> float:
        assert member.score is not None
        return self._sign * member.score
