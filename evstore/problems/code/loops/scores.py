"""The search by score: edit the best program, keep what passes the gate, and merge what won elsewhere."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from evstore.events import Chosen, Drawn
from evstore.events.batch import Batch
from evstore.events.code import Assigned
from evstore.problems.code.loops import assigning
from evstore.problems.code.loops.asking import SOURCE, Search
from evstore.problems.code.loops.board import ScoreBoard, ScoreState, alive, near_misses
from evstore.problems.code.loops.drafting import USER
from evstore.problems.code.loops.first_round import opening, reopening
from evstore.problems.code.loops.ideas import unseen
from evstore.problems.code.loops.jobs import Made
from evstore.problems.code.loops.proof import prove
from evstore.problems.code.loops.rounds import ScoreRound
from evstore.rules.gate import Gate
from evstore.search.outside import Outside


class ScoreLoop:
    def __init__(self, search: Search) -> None:
        self._search, self._settings = search, search.settings
        self._made: dict[int, Made] = {}

    def start(self) -> ScoreState:
        return ScoreState()

    def play(self, state: ScoreState, weights: Sequence[float], outside: Outside) -> Batch:
        if not state.next_id:
            self._warn_of_few_ideas(outside.draws_left)
            return opening(self._search, outside)
        if not self._is_scored(state):
            programs = {id: outside.contents[id] for id in state.members}
            return reopening(self._search, outside, programs, state.pool)
        round = ScoreRound(self._search, state, weights, outside, self._made)
        round.may_draw = not self.owes(state)
        return round.play()

    def fold(self, state: ScoreState, events: Batch) -> ScoreState:
        board = ScoreBoard(state, self._settings)
        board.apply(events)
        after = board.state
        gained = Chosen in events and (
            state.best not in after.members
            or not state.next_id
            or after.members[after.best].score > after.members[state.best].score
        )
        return replace(
            board.saved(),
            rounds_without_gain=0 if gained else state.rounds_without_gain + 1,
            rounds_without_draws=(
                0 if after.open or any(kind in events for kind in (Drawn, Assigned, Chosen))
                else state.rounds_without_draws + 1
            ),
        )  # fmt: skip

    def close(self, state: ScoreState, outside: Outside) -> Batch:
        try:
            if self._search.live is not None:
                self._search.live.flights.cancelled.set()
            if not self._is_scored(state):
                return Batch()
            best = state.members[state.best]
            return prove(
                self._search,
                outside,
                Gate(state.evidence, self._settings.repeats),
                best=best.id,
                edits=[state.edits[id] for id in best.edits],
                waiting=[
                    state.edits[id] for id in assigning.unmerged(state, best) if state.edits[id].gain > 0
                ],
                near_misses=[state.edits[id] for id in near_misses(state)],
                source_score=state.members[SOURCE].score,
            )
        finally:
            self._search.close()

    def epoch(self, state: ScoreState) -> int:
        return 0

    def alive(self, state: ScoreState) -> Iterable[int]:
        return sorted(alive(state))

    def open_since(self, state: ScoreState) -> int | None:
        return min((work.assigned.round for work in state.open.values()), default=None)

    def owes(self, state: ScoreState) -> bool:
        offered = state.offers < len(self._search.own.offers)
        offered |= any(work.assigned.operator == USER for work in state.open.values())
        return bool(state.next_id) and (offered or not self._is_scored(state))

    def ended(self, state: ScoreState, budgeted: bool) -> str | None:
        settings = self._settings
        if not state.next_id or state.open:
            return None
        if not budgeted and assigning.has_stalled(state, settings):
            return f"{state.rounds_without_gain} rounds gained nothing"
        ideas_wait = assigning.untried(state) or unseen(settings.ideas, state.ideas)
        if settings.ideas_from == "list" and not ideas_wait:
            return "no idea is left"
        return self._search.exhausted(state.calls, 0 if ideas_wait else state.rounds_without_draws)

    def _is_scored(self, state: ScoreState) -> bool:
        """Whether the pool has measurements by today's evaluator. An earlier release logged none."""
        return bool(state.evidence.count) and state.evidence.judge == self._settings.judge

    def _warn_of_few_ideas(self, draws: int | None) -> None:
        ideas = len(self._settings.ideas)
        if self._settings.ideas_from == "list" and draws is not None and draws > ideas:
            self._search.warn(
                f"Each of the {ideas} ideas is tried once, so the run ends before its {draws} draws. "
                "To go on, add ideas to the list and resume."
            )
