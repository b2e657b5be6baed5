"""The search by score: each lane edits a member of the pool, and what scores well enough joins it."""

import dataclasses
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from evstore.errors import Stopped
from evstore.events import Admitted, Called, Chosen, Drawn, Evicted, Named, Scored
from evstore.events.batch import Batch
from evstore.events.code import Judged
from evstore.problems.code.editing.mutations import MUTATIONS
from evstore.problems.code.editing.prompts import COMBINE, Brief
from evstore.problems.code.loops import noise
from evstore.problems.code.loops.drafting import CRASH, REPEAT, SCORED, WHOLE_ROUND, Draft, Lane, Search
from evstore.problems.code.loops.first_round import measures_of, opening
from evstore.problems.code.loops.pool import SEED, Member, gain_over, parents, ranked, survivors
from evstore.problems.code.program import Program
from evstore.problems.code.running.rig import Job, Outcome, Rig
from evstore.rules.rewards import reward
from evstore.rules.screen import CHANGED
from evstore.search.outside import Outside

_SETBACKS, _SETBACK_CHARS = 3, 1500


class State(msgspec.Struct, frozen=True, kw_only=True):
    next_id: int = 0
    pool: tuple[Member, ...] = ()
    best: int = SEED
    record: float | None = None
    """The highest score that a result has had."""
    seen: dict[str, float | None] = {}
    """The score of each program that was paid for, by its fingerprint. None if it crashed."""
    names: tuple[str, ...] = ("score",)
    setbacks: tuple[str, ...] = ()
    ideas: tuple[str, ...] = ()
    noisy: bool = False
    checks: int = 0
    calls: int = 0
    rounds_without_gain: int = 0
    rounds_without_draws: int = 0


@dataclass
class _Draw:
    lane: Lane
    parent: Member
    donor: Member | None
    idea: str | None
    draft: Draft
    outcome: Outcome


class ScoreLoop:
    def __init__(self, search: Search) -> None:
        self._search, self._settings = search, search.settings

    def start(self) -> State:
        return State()

    def play(self, state: State, weights: Sequence[float], outside: Outside) -> Batch:
        if not state.next_id:
            return opening(self._search, outside)
        events = Batch()
        draws = self._draws(state, weights, outside, events)
        self._admit(state, draws, outside.round, events)
        if state.noisy and outside.round % self._settings.check_rounds == 0:
            made = {
                state.next_id + n: draw.draft.program for n, draw in enumerate(draws) if not draw.draft.stop
            }
            checked = self._check(self.fold(state, events), outside, outside.contents | made)
            failed = sorted({row.id for row in checked.events(Scored) if row.score is None} - {SEED})
            events.add(*checked.events(Scored), *checked.events(Chosen))
            events.add(*(Evicted(round=outside.round, id=id, reason="failed a check") for id in failed))
        return events

    def _draws(self, state: State, weights: Sequence[float], outside: Outside, events: Batch) -> list[_Draw]:
        search, settings, pool = self._search, self._settings, ranked(state.pool)
        ideas: Sequence[str | None] = [None] * settings.lanes
        if settings.ideas_from == "list":
            ideas = settings.ideas[len(state.ideas) :][: settings.lanes]
        elif settings.ideas_from != "nowhere":
            whole, best = Lane(search, outside, WHOLE_ROUND), outside.contents[state.best]
            ideas = search.ideas(whole, best, state.ideas, settings.lanes, state.calls, events)
        operators = [search.operator(weights, outside.round, number) for number in range(len(ideas))]
        allowances = search.allowances(operators, state.calls + len(events.events(Called)))

        lanes = [number for number, attempts in enumerate(allowances) if attempts]
        made: dict[int, Future[str | None]] = {number: Future() for number in lanes}

        def draw(number: int) -> _Draw:
            lane, operator = Lane(search, outside, number), operators[number]
            parent, donor = parents(pool, [lane.seed(role) / 2**31 for role in ("parent", "donor")])
            donor = donor if operator.rpartition(":")[2] in ("crossover", COMBINE) else None
            brief = Brief(
                operator=operator,
                idea=ideas[number],
                score=parent.score,
                notes=parent.notes,
                donor=search.source.watched(outside.contents[donor.id]) if donor else None,
                donor_score=donor.score if donor else None,
                setbacks=state.setbacks,
            )
            program, outcome = outside.contents[parent.id], Outcome()
            try:
                draft = search.draft(lane, program, brief, allowances[number], lane.seed("draft"), state.seen)
            except BaseException:
                made[number].set_exception(Stopped())
                raise
            new = None if draft.stop or draft.proposal.same_as_parent else str(draft.proposal.fingerprint)
            made[number].set_result(new)
            # Of the lanes that make one program the first pays for it, whichever came back first.
            if new and any(made[earlier].result() == new for earlier in lanes if earlier < number):
                draft = dataclasses.replace(draft, stop=REPEAT)
            if draft.stop is None:
                outcome = lane.run("score", Rig.score, Job(draft.program, program, lane.seed("score")))
            return _Draw(lane, parent, donor, ideas[number], draft, outcome)

        draws = outside.lanes(draw, lanes)
        paid = {
            str(draw.draft.proposal.fingerprint): draw.outcome.score for draw in draws if not draw.draft.stop
        }
        for repeat in (draw for draw in draws if draw.draft.stop == REPEAT):
            known = str(repeat.draft.proposal.fingerprint)
            repeat.outcome = Outcome(score=state.seen.get(known, paid.get(known)))
        return draws

    def _admit(self, state: State, draws: list[_Draw], round: int, events: Batch) -> None:
        search, names = self._search, list(state.names)
        worst = min(member.score for member in state.pool)
        hopefuls, gains = [], {}
        for id, draw in enumerate(draws, state.next_id):
            draft, score, parent = draw.draft, draw.outcome.score, draw.parent
            gain = None if score is None else gain_over(parent, score)
            search.add_draw(
                events,
                draft,
                round=round,
                id=id,
                lane=draw.lane.number,
                parent=parent.id,
                donor=draw.donor and draw.donor.id,
                measures=measures_of(draw.outcome, names, events),
                loss=None if score is None else 0.0 - score,
                gain=gain,
            )
            outcome = draft.stop or (CRASH if score is None else SCORED)
            detail = (
                None if outcome == REPEAT else draft.detail or draw.outcome.error or draw.outcome.text or None
            )
            events.add(
                Judged(
                    round=round, id=id, improvement=draw.idea, phase="fitness", outcome=outcome, detail=detail
                )
            )
            # A step down may lead off a local peak, if it is still above the pool's worst.
            if draft.stop is None and score is not None and (score >= parent.score or score > worst):
                hopefuls.append(Member(id, score))
                gains[id] = (0.0 if draft.proposal.same_as_parent else gain_over(parent, score), parent.score)
        best = state.best
        top = max(hopefuls, key=lambda member: member.score, default=None)
        if not state.noisy and top is not None and state.record is not None and top.score > state.record:
            best = top.id
            events.add(Chosen(round=round, id=best, score=top.score, root=SEED))
        spared = {best, SEED} if state.noisy else {best}
        kept = {member.id for member in survivors([*state.pool, *hopefuls], self._settings.pool_size, spared)}
        admitted = [id for id, (gain, _) in gains.items() if id in kept or gain > 0]
        events.add(
            *(Admitted(round=round, id=id, reward=int(reward(search.rules, *gains[id]))) for id in admitted)
        )
        gone = sorted({*(member.id for member in state.pool), *admitted} - kept)
        events.add(*(Evicted(round=round, id=id, reason="crowded out") for id in gone))

    def _check(self, state: State, outside: Outside, programs: dict[int, Program]) -> Batch:
        lane = Lane(self._search, outside, noise.CHECKS)
        return noise.check(lane, state.pool, state.best, programs, state.checks, self._settings.front_size)

    def fold(self, state: State, events: Batch) -> State:
        drawn = {row.id: row for row in events.events(Drawn)}
        judged = {row.id: row for row in events.events(Judged)}
        scored = events.events(Scored)
        pool = {member.id: member for member in state.pool}
        for row in events.events(Admitted):
            pool[row.id] = Member(
                row.id, 0.0 - (drawn[row.id].loss or 0.0), notes=judged[row.id].detail or ""
            )
        for check in scored:
            if check.score is not None:
                pool[check.id] = replace(pool[check.id], checks=(*pool[check.id].checks, check.score))
        setbacks = [
            self._setback(row, judged[id])
            for id, row in drawn.items()
            if row.origin == "draw"
            and row.operator not in MUTATIONS
            and judged[id].outcome in (CRASH, SCORED)
            if row.edit and (row.gain is None or row.gain < 0 or (row.gain == 0 and judged[id].detail))
        ]
        for gone in events.events(Evicted):
            del pool[gone.id]
        paid = {
            str(row.fingerprint): None if row.loss is None else 0.0 - row.loss
            for row in drawn.values()
            if row.fingerprint is not None
            and row.verdict in (None, CHANGED)
            and str(row.fingerprint) not in state.seen
        }
        chosen = next(iter(events.events(Chosen)), None)
        gained = chosen is not None and (state.record is None or (chosen.score or 0.0) > state.record)
        return State(
            next_id=state.next_id + len(drawn),
            pool=tuple(pool.values()),
            best=state.best if chosen is None else chosen.id,
            record=chosen.score if chosen is not None and gained else state.record,
            seen=state.seen | paid,
            names=(*state.names, *(row.name for row in events.events(Named))),
            setbacks=(*state.setbacks, *setbacks)[-_SETBACKS:],
            ideas=(*state.ideas, *(row.improvement for row in judged.values() if row.improvement)),
            noisy=state.noisy if state.next_id else len({check.score for check in scored}) > 1,
            checks=state.checks + bool(scored),
            calls=state.calls + len(events.events(Called)),
            rounds_without_gain=0 if gained else state.rounds_without_gain + 1,
            rounds_without_draws=0 if drawn else state.rounds_without_draws + 1,
        )

    def _setback(self, drawn: Drawn, judged: Judged) -> str:
        result = "It failed." if drawn.gain is None else f"It changed the score by {drawn.gain:+.3g}."
        detail = (judged.detail or "") if self._settings.artifacts else ""
        detail = detail[-_SETBACK_CHARS:] if judged.outcome == CRASH else detail[:_SETBACK_CHARS]
        return f"{(drawn.edit or '')[: _SETBACK_CHARS // 3]}\n{result} {detail}".strip()

    def close(self, state: State, outside: Outside) -> Batch:
        try:
            return self._check(state, outside, outside.contents) if state.noisy else Batch()
        finally:
            self._search.close()

    def epoch(self, state: State) -> int:
        return 0

    def alive(self, state: State) -> Iterable[int]:
        return [member.id for member in state.pool]

    def ended(self, state: State, budgeted: bool) -> str | None:
        settings = self._settings
        if not state.next_id:
            return None
        if settings.ideas_from == "list":
            if len(state.ideas) >= len(settings.ideas):
                return "no idea is left"
        elif not budgeted and state.rounds_without_gain >= settings.patience * settings.check_rounds:
            return f"{state.rounds_without_gain} rounds gained nothing"
        return self._search.exhausted(state.calls, state.rounds_without_draws)
