"""The state of a search by score, and how events change it. Playing and folding both go through `apply`."""

from collections import defaultdict
from collections.abc import Iterable
from copy import copy

import msgspec
from msgspec.structs import replace

from evstore.events import Admitted, Called, Chosen, Drawn, Evicted, Named
from evstore.events.batch import Batch
from evstore.events.code import Assigned, Gated, Judged, Measured, Reviewed
from evstore.problems.code.editing.history import Attempt
from evstore.problems.code.editing.mutations import MUTATIONS
from evstore.problems.code.loops.asking import SOURCE
from evstore.problems.code.loops.briefing import attempt_of
from evstore.problems.code.loops.combining import CONFLICT, EDITS_FOLLOWED, Edit
from evstore.problems.code.loops.drafting import NO_REPLY, USER
from evstore.problems.code.loops.ideas import EVICTED, PROMOTED
from evstore.problems.code.loops.mixing import nearest_misses
from evstore.problems.code.loops.pool import Pooled, ranked
from evstore.problems.code.loops.trials import metrics_of
from evstore.problems.code.task.definition import Settings
from evstore.rules.gate import BASELINE, FINAL, KEEP, STACK, Evidence, Gate, finite, mean
from evstore.rules.screen import CHANGED


class Work(msgspec.Struct, frozen=True, omit_defaults=True):
    """A candidate that has been assigned and is not decided yet. With no `trial` it is being drafted."""

    assigned: Assigned
    trial: Gated | None = None
    telling: Measured | None = None
    """Its first measurement, or the one that failed."""


class ScoreState(msgspec.Struct, kw_only=True):
    next_id: int = 0
    members: dict[int, Pooled] = {}
    """The pool, the source, and any that open work refers to."""
    pool: list[int] = []
    best: int = SOURCE
    source_left: bool = False
    edits: dict[int, Edit] = {}
    winners: dict[int, bool] = {}
    """The edits that belong in the best program, and whether each must be merged on its own."""
    open: dict[int, Work] = {}
    evidence: Evidence = msgspec.field(default_factory=Evidence)
    seen: dict[int, tuple[int, float | None]] = {}
    """By fingerprint, each program that was paid for: the round that decided it, and its loss."""
    names: list[str] = msgspec.field(default_factory=lambda: ["score"])
    history: list[Attempt] = []
    ideas: list[Reviewed] = []
    offers: int = 0
    calls: int = 0
    draws_without_gain: int = 0
    rounds_without_gain: int = 0
    rounds_without_draws: int = 0
    stacked_at: int = 0
    """How many measurements there had been when the last stack began."""


class ScoreBoard:
    """A working copy of the state, for one round."""

    def __init__(self, state: ScoreState, settings: Settings) -> None:
        self.state = ScoreState(**{name: copy(getattr(state, name)) for name in state.__struct_fields__})
        self.gate = Gate(state.evidence, settings.repeats)
        self._settings = settings

    @property
    def ranked(self) -> list[Pooled]:
        return ranked(self.state.members[id] for id in self.state.pool)

    def apply(self, events: Batch, *, looked: bool = False) -> None:
        """A whole round, or any part of one. `looked` says that the gate has seen these events already."""
        state = self.state
        for assigned in events.events(Assigned):
            state.open[assigned.id] = Work(assigned)
            state.next_id = max(state.next_id, assigned.id + 1)
            state.offers += assigned.operator == USER
            state.stacked_at = assigned.told if assigned.operator == STACK else state.stacked_at
        self._note_trials(events, looked)
        for idea in events.events(Reviewed):
            state.ideas[idea.number : idea.number + 1] = [idea]
        drawn = {row.id: row for row in events.events(Drawn)}
        admitted = {row.id for row in events.events(Admitted)}
        for judged in events.events(Judged):
            self._conclude(drawn, judged, judged.id in admitted)
        self._rescore([row for row in events.events(Measured) if row.phase == BASELINE])
        for gone in events.events(Evicted):
            state.pool.remove(gone.id)
            state.source_left |= gone.id == SOURCE
        for chosen in events.events(Chosen):
            state.best = chosen.id
        if Chosen in events and state.best not in state.pool:
            state.pool.insert(0, state.best)
        state.next_id = max(state.next_id, max(drawn, default=-1) + 1)
        state.names += [row.name for row in events.events(Named)]
        state.calls += len(events.events(Called))

    def saved(self) -> ScoreState:
        """The state without what no later round can need."""
        state = self.state
        named = {id for work in state.open.values() for id in _referred(work.assigned)}
        members = {
            id: state.members[id] for id in sorted({SOURCE, *state.pool, *named} & state.members.keys())
        }
        held = {id for member in members.values() for id in member.edits}
        winners = dict(list(state.winners.items())[-EDITS_FOLLOWED:])
        wanted = {*held, *named, *winners, *near_misses(state)}
        return replace(
            state,
            members=members,
            winners=winners,
            edits={id: edit for id, edit in state.edits.items() if id in wanted},
            evidence=self.gate.saved({*members, *state.open}),
        )

    def _note_trials(self, events: Batch, looked: bool) -> None:
        open, measurements, trials = self.state.open, events.events(Measured), events.events(Gated)
        for trial in trials if looked else self.gate.follow(measurements, trials):
            if not looked:
                self.gate.note(trial)
            open[trial.id] = replace(open[trial.id], trial=trial)
        decided = {trial.id: trial.after for trial in trials if trial.verdict in FINAL}
        for number, row in enumerate(measurements, self.gate.count - len(measurements)):
            work = open.get(row.id)
            if (
                work
                and number < decided.get(row.id, number + 1)
                and (work.telling is None or row.loss is None)
            ):
                open[row.id] = replace(work, telling=row)
            if row.phase == BASELINE:
                open.update({id: Work(work.assigned) for id, work in open.items()})

    def _conclude(self, drawn: dict[int, Drawn], judged: Judged, admitted: bool) -> None:
        state, row = self.state, drawn[judged.id]
        work = state.open.pop(row.id, None)
        trial = work.trial if work else None
        if row.fingerprint is not None and row.verdict in (None, CHANGED):
            state.seen.setdefault(row.fingerprint, (row.round, row.loss))
        if judged.phase == STACK:
            added = self._stacked(drawn, row, judged, admitted)
            if len(added) == 1 and trial and trial.error and added[0] in state.edits:
                state.edits[added[0]] = state.edits[added[0]].measured_again(
                    trial.measured or 0.0, trial.error
                )
        else:
            added = [] if row.parent is None else [row.id]
            self._drawn(row, judged, work, admitted)
        if not admitted:
            return
        parent = state.members.get(work.assigned.parent if work else row.parent or SOURCE)
        score = _score(row, trial, parent)
        if not state.pool or score > state.members[state.pool[0]].score:
            state.draws_without_gain = 0
        edits = (*(parent.edits if parent else ()), *added)
        for settled in edits[:-EDITS_FOLLOWED]:
            state.winners.pop(settled, None)
        telling = work.telling if work else None
        notes = (telling.detail if telling else judged.detail) or ""
        state.members[row.id] = Pooled(row.id, score, edits[-EDITS_FOLLOWED:], notes, metrics_of(telling))
        state.pool = [member.id for member in ranked(state.members[id] for id in (*state.pool, row.id))]

    def _drawn(self, row: Drawn, judged: Judged, work: Work | None, admitted: bool) -> None:
        state, trial = self.state, work.trial if work else None
        if row.parent is None:
            return
        state.draws_without_gain += 1
        if work is None and judged.improvement:  # an earlier release had no events for these ideas
            idea = Reviewed(round=row.round, number=len(state.ideas), improvement=judged.improvement)
            state.ideas.append(replace(idea, status=PROMOTED if admitted else EVICTED))
        if admitted or (trial and trial.error):
            gain, error = (trial.measured, trial.error) if trial else (row.gain, 0.0)
            state.edits[row.id] = Edit(row.id, row.parent, gain or 0.0, error or 0.0)
            # An idea is tried once. If it does no harm it is kept for now, as a later one may need it.
            # An earlier release had no trials, and left an idea that gained unmerged.
            is_harmless_idea = admitted and judged.improvement and (gain or 0.0) >= 0
            if is_harmless_idea or (trial and trial.verdict == KEEP):
                state.winners[row.id] = False
        news = judged.outcome != NO_REPLY and (row.operator not in MUTATIONS or judged.outcome == KEEP)
        if news and self._settings.proposer != "mutation":
            state.history.append(attempt_of(row, judged, trial, work.telling if work else None))

    def _stacked(self, drawn: dict[int, Drawn], row: Drawn, judged: Judged, admitted: bool) -> list[int]:
        """The edits of a stack. One that fails on its own is given up, and those of a larger one go alone."""
        edits = [row.donor or 0]
        while judged.outcome != CONFLICT and row.parent in drawn and row.parent not in self.state.members:
            row = drawn[row.parent]
            edits.insert(0, row.donor or 0)
        for id in edits if not admitted else ():
            if len(edits) == 1:
                self.state.winners.pop(id, None)
            elif id in self.state.winners:
                self.state.winners[id] = True
        return edits

    def _rescore(self, baseline: list[Measured]) -> None:
        state = self.state
        if baseline and state.next_id:  # scores by another evaluator say nothing now
            state.seen = {}
        if baseline and baseline[0].judge is not None:
            state.edits = {id: Edit(id, edit.parent) for id, edit in state.edits.items()}
        by_id: dict[int, list[Measured]] = defaultdict(list)
        for row in baseline:
            by_id[row.id].append(row)
        for id, rows in by_id.items():
            if scores := [0.0 - row.loss for row in rows if row.loss is not None]:
                facts = {"notes": rows[0].detail or "", "metrics": metrics_of(rows[0])}
                state.members[id] = replace(state.members[id], score=mean(scores), **facts)
        if baseline:
            state.pool = [member.id for member in self.ranked]


def alive(state: ScoreState) -> set[int]:
    """The candidates whose content a later round or the proof may need."""
    return {*state.members, *state.edits, *(edit.parent for edit in state.edits.values())}


def near_misses(state: ScoreState) -> list[int]:
    """Among the edits that the best program lacks."""
    held = set(state.members[state.best].edits)
    return [edit.id for edit in nearest_misses(edit for edit in state.edits.values() if edit.id not in held)]


def _referred(assigned: Assigned) -> Iterable[int]:
    return (assigned.parent, assigned.donor or SOURCE, *(assigned.others or ()))


def _score(row: Drawn, trial: Gated | None, parent: Pooled | None) -> float:
    """The score that picked a noisy candidate is too high, and the machine may have drifted since."""
    own = 0.0 - (row.loss or 0.0)
    if trial is None or parent is None or not trial.error or trial.gain is None:
        return own
    believed = finite(parent.score + trial.gain)
    return own if own > parent.score and abs(own - believed) > 6 * trial.error else believed
