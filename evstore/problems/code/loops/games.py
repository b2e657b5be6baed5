"""The search by games: each idea plays the parent, and those that pass are stacked and play it again."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from evstore.events import Admitted, Called, Chosen, Drawn, Evicted, Kept
from evstore.events.batch import Batch
from evstore.events.code import Judged, Reviewed
from evstore.problems.code.editing import history
from evstore.problems.code.editing.history import Attempt
from evstore.problems.code.editing.mutations import MUTATIONS
from evstore.problems.code.loops import drafting
from evstore.problems.code.loops.asking import SOURCE, WHOLE_ROUND, Asker, Search
from evstore.problems.code.loops.briefing import attempt_of, plain_brief
from evstore.problems.code.loops.combining import CONFLICT, joined
from evstore.problems.code.loops.drafting import NO_REPLY, NULL, REFUSED, USER, Draft
from evstore.problems.code.loops.ideas import ACTIVE, EVICTED, PROMOTED, entered, unseen
from evstore.problems.code.loops.match_proof import prove_by_games
from evstore.problems.code.loops.matches import Match, play_match
from evstore.problems.code.program import Program
from evstore.problems.code.task.definition import Settings
from evstore.rules.gate import CRASH, KEEP
from evstore.rules.majority import FAIL, FITNESS, PASS, PROMOTE, REGRESSION, ROLLBACK
from evstore.rules.rewards import reward
from evstore.search.outside import Outside


class GameState(msgspec.Struct, frozen=True, kw_only=True):
    next_id: int = 0
    parent: int = 0
    promoted: int = 0
    """How many ideas that changed something are in the parent. It is the run's score."""
    ideas: tuple[Reviewed, ...] = ()
    mutations: tuple[tuple[int, str], ...] = ()
    """By an active idea's number: a built-in mutation that comes back is the same mutation."""
    history: tuple[Attempt, ...] = ()
    offers: int = 0
    calls: int = 0
    rounds_without_gain: int = 0
    rounds_without_draws: int = 0


@dataclass(frozen=True)
class _Trial:
    lane: int
    idea: Reviewed
    draft: Draft
    match: Match


def reviewed(idea: Reviewed, outcome: str, settings: Settings) -> Reviewed:
    """An idea's standing after a try. For one that passed, the outcome is that of its stacking."""
    if outcome == NO_REPLY:
        return idea
    if outcome == NULL:
        nulls = idea.consecutive_null_diffs + 1
        return replace(
            idea, consecutive_null_diffs=nulls, status=EVICTED if nulls >= settings.null_limit else ACTIVE
        )
    retries = idea.retry_count + 1
    spent = outcome in (FAIL, CRASH, REFUSED) or (outcome != CONFLICT and retries >= settings.retry_limit)
    status = PROMOTED if outcome == PROMOTE else EVICTED if spent else ACTIVE
    nulls = idea.consecutive_null_diffs if outcome == CRASH else 0
    return replace(idea, retry_count=retries, consecutive_null_diffs=nulls, status=status)


class GameLoop:
    def __init__(self, search: Search) -> None:
        self._search, self._settings = search, search.settings

    def start(self) -> GameState:
        return GameState()

    def play(self, state: GameState, weights: Sequence[float], outside: Outside) -> Batch:
        events, search, round = Batch(), self._search, outside.round
        if not state.next_id:
            search.add_source(outside, events)
            events.add(Admitted(round=round, id=0), Chosen(round=round, id=0, score=0.0, root=0))
            events.add(*entered(self._settings.ideas, 0, round))
            return events
        parent, whole = outside.contents[state.parent], Asker(search, outside, WHOLE_ROUND)
        if self.owes(state):
            return self._offered(state, whole, parent)
        ideas = [idea for idea in state.ideas if idea.status == ACTIVE]
        texts = unseen(self._settings.ideas, state.ideas) + self._top_up(
            state, whole, parent, len(ideas), events
        )
        fresh = entered(texts, len(state.ideas), round)
        events.add(*fresh)
        ideas += fresh
        pinned = dict(state.mutations)
        operators = [
            pinned.get(idea.number) or search.operator(weights, round, number)
            for number, idea in enumerate(ideas)
        ]
        allowances = search.allowances(operators, state.calls + len(events.events(Called)))

        def trial(number: int) -> _Trial:
            asker, idea, id = Asker(search, outside, number), ideas[number], state.next_id + number
            brief = plain_brief(search, operators[number], idea.improvement, state.history)
            seed = search.seed("idea", idea.number) if brief.operator in MUTATIONS else asker.seed("draft")
            draft = drafting.draft(asker, parent, brief, allowances[number], seed)
            match = Match(round, id, idea.improvement, FITNESS)
            if draft.stop is None:
                play_match(asker, match, draft.program, parent)
            else:
                match.outcome, match.detail = draft.stop, draft.detail
            outside.tally.draws += 1
            return _Trial(number, idea, draft, match)

        trials = outside.lanes(trial, [number for number, attempts in enumerate(allowances) if attempts])
        self._settle(state, whole, parent, trials, events)
        return events

    def _top_up(
        self, state: GameState, asker: Asker, parent: Program, active: int, events: Batch
    ) -> list[str]:
        settings, wanted = self._settings, self._settings.lanes - active
        if settings.ideas_from == "nowhere":
            words = "mutation" if settings.proposer == "mutation" else "Make the program stronger: idea"
            return [f"{words} {len(state.ideas) + n + 1}" for n in range(wanted)]
        known = [idea.improvement for idea in state.ideas]
        left = self._search.calls_left(state.calls)
        # An idea is worth asking for only while a call is left to carry it out.
        wanted = wanted if left is None else min(wanted, max(left - 1 - active, not active))
        if settings.ideas_from == "list" or wanted <= 0 or left == 0:
            return []
        fresh, called = drafting.new_ideas(asker, parent, known, wanted)
        events.add(called)
        return fresh

    def _offered(self, state: GameState, asker: Asker, parent: Program) -> Batch:
        """The user's own candidate plays the parent, as a stack does."""
        events, round, id = Batch(), asker.outside.round, state.next_id
        draft = drafting.offered(asker, parent, self._search.own.offers[state.offers])
        match = Match(round, id, "Your own candidate.", REGRESSION, draft.stop or CRASH, draft.detail)
        if draft.stop is None:
            play_match(asker, match, draft.program, parent)
        fields = {"round": round, "id": id, "origin": "merge", "operator": USER, "parent": state.parent}
        self._search.add(events, draft.proposal, **fields)
        events.add(*match.games, match.judged())
        if match.outcome == PROMOTE:
            events.add(
                Admitted(round=round, id=id),
                Evicted(round=round, id=state.parent, reason="replaced"),
                Chosen(round=round, id=id, score=state.promoted + 1.0, root=SOURCE),
            )
        return events

    def _settle(
        self, state: GameState, asker: Asker, parent: Program, trials: list[_Trial], events: Batch
    ) -> None:
        search, round = self._search, asker.outside.round
        later = Batch()
        stacked, conflicts, match = self._regress(state, asker, parent, trials, later)
        outcomes = dict.fromkeys(conflicts, CONFLICT)
        promoted = stacked if match is not None and match.outcome == PROMOTE else []
        for trial in stacked:
            # A stack that crashes is no one idea's fault.
            outcomes[trial.match.id] = PROMOTE if promoted else ROLLBACK
        gains = {trial.match.id: float(not trial.draft.proposal.same_as_parent) for trial in promoted}
        for trial in trials:
            own, idea = trial.match, trial.idea
            drafting.add_draw(
                search,
                events,
                trial.draft,
                round=round,
                id=own.id,
                lane=trial.lane,
                parent=state.parent,
                measures=[own.won_by("candidate") / len(own.games)] if own.games else None,
                gain=gains.get(own.id),
            )
            after = reviewed(idea, outcomes.get(own.id, own.outcome), self._settings)
            made = trial.draft.proposal
            diff = None if made.program is None else history.diff(search.source, parent, made.program)
            told = {"detail": trial.draft.told(own.detail), "summary": made.summary, "diff": diff or None}
            events.add(*own.games, replace(own.judged(), **told), replace(after, round=round, id=own.id))
        events.add(*later.events(Drawn), *later.events(Kept), *later.events(Judged))
        if match is not None:
            events.add(*match.games, match.judged())
        if match is not None and promoted:
            rewards = {id: int(reward(search.rules, gain, 1.0)) for id, gain in gains.items()}
            events.add(
                *(
                    Admitted(round=round, id=id, reward=rewards.get(id, 0))
                    for id in sorted({*gains, match.id})
                )
            )
            gone = sorted({state.parent, *gains} - {match.id})
            events.add(*(Evicted(round=round, id=id, reason="replaced") for id in gone))
            events.add(Chosen(round=round, id=match.id, score=state.promoted + sum(gains.values()), root=0))

    def _regress(
        self, state: GameState, asker: Asker, parent: Program, trials: list[_Trial], events: Batch
    ) -> tuple[list[_Trial], list[int], Match | None]:
        """Stack the edits that passed, the most decisive first, and play the stack against the parent."""
        passed = sorted(
            (trial for trial in trials if trial.match.outcome == PASS), key=lambda t: len(t.match.games)
        )
        if not passed:
            return [], [], None
        round, stacked, conflicts = asker.outside.round, passed[:1], []
        id, program = passed[0].match.id, passed[0].draft.program
        for trial in passed[1:]:
            both = joined(asker, parent, trial.draft.program, program)
            error = both.error if both.program is None else asker.invalid(both.program, parent)
            donor = trial.match.id
            if both.program is None or error is not None:
                conflicts.append(donor)
                idea = trial.idea.improvement
                events.add(
                    Judged(
                        round=round, id=donor, improvement=idea, phase="stack", outcome=CONFLICT, detail=error
                    )
                )
                continue
            below, id, program = id, state.next_id + len(trials) + len(stacked) - 1, both.program
            self._search.add(
                events, both, round=round, id=id, origin="merge", operator="stack", parent=below, donor=donor
            )
            stacked.append(trial)
        match = Match(round, id, " + ".join(trial.idea.improvement for trial in stacked), REGRESSION)
        return stacked, conflicts, play_match(asker, match, program, parent)

    def fold(self, state: GameState, events: Batch) -> GameState:
        drawn = {row.id: row for row in events.events(Drawn)}
        ideas = {idea.number: idea for idea in (*state.ideas, *events.events(Reviewed))}
        operators = dict(state.mutations) | {
            idea.number: drawn[idea.id].operator or "" for idea in ideas.values() if idea.id in drawn
        }
        chosen = next(iter(events.events(Chosen)), None)
        promoted = state.promoted if chosen is None else int(chosen.score or 0)
        kept = {row.id for row in events.events(Admitted)}
        attempts = [
            attempt_of(drawn[row.id], row, outcome=KEEP if row.id in kept else None)
            for row in events.events(Judged)
            if row.phase == FITNESS and row.outcome != NO_REPLY and drawn[row.id].operator not in MUTATIONS
        ]
        return GameState(
            history=(*state.history, *attempts),
            offers=state.offers + sum(row.operator == USER for row in drawn.values()),
            next_id=state.next_id + len(drawn),
            parent=state.parent if chosen is None else chosen.id,
            promoted=promoted,
            ideas=tuple(ideas.values()),
            mutations=tuple(
                (n, name) for n, name in operators.items() if name in MUTATIONS and ideas[n].status == ACTIVE
            ),
            calls=state.calls + len(events.events(Called)),
            rounds_without_gain=0
            if promoted > state.promoted or not state.next_id
            else state.rounds_without_gain + 1,
            rounds_without_draws=0 if drawn else state.rounds_without_draws + 1,
        )

    def close(self, state: GameState, outside: Outside) -> Batch:
        try:
            return prove_by_games(self._search, outside, state.parent)
        finally:
            self._search.close()

    def owes(self, state: GameState) -> bool:
        return bool(state.next_id) and state.offers < len(self._search.own.offers)

    def epoch(self, state: GameState) -> int:
        return 0

    def alive(self, state: GameState) -> Iterable[int]:
        return [state.parent] if state.next_id else []

    def ended(self, state: GameState, budgeted: bool) -> str | None:
        if not state.next_id:
            return None
        listed = self._settings.ideas_from == "list"
        if unseen(self._settings.ideas, state.ideas):
            return self._search.exhausted(state.calls, 0)
        if listed and all(idea.status != ACTIVE for idea in state.ideas):
            return "no idea is left"
        if not listed and not budgeted and state.rounds_without_gain >= self._settings.patience:
            return f"{state.rounds_without_gain} rounds promoted nothing"
        return self._search.exhausted(state.calls, state.rounds_without_draws)
