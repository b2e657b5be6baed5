"""The slow work of a search by score. Each job follows from logged events and its own answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from evstore.events.code import Assigned, Measured
from evstore.problems.code.editing.mutations import MUTATIONS
from evstore.problems.code.editing.prompts import Brief, Rival
from evstore.problems.code.loops import drafting
from evstore.problems.code.loops.asking import Asker, Search
from evstore.problems.code.loops.board import ScoreState, Work
from evstore.problems.code.loops.briefing import plain_brief
from evstore.problems.code.loops.combining import CONFLICT, Steps, combined
from evstore.problems.code.loops.drafting import USER, Draft
from evstore.problems.code.loops.trials import GATE, measure
from evstore.problems.code.program import Program
from evstore.rules.gate import CRASH, STACK, wanted
from evstore.search.outside import Outside


@dataclass(frozen=True)
class Made:
    draft: Draft
    steps: Steps = field(default_factory=list)
    """Of a stack."""


def make(search: Search, state: ScoreState, assigned: Assigned, outside: Outside) -> Made:
    """The program that was assigned. It reads only what stays the same while the work is open."""
    asker = Asker(search, outside.at(assigned.round), assigned.id)
    programs = outside.contents
    parent = programs[assigned.parent]
    if assigned.operator == USER:
        return Made(drafting.offered(asker, parent, search.own.offers[assigned.told]))
    if assigned.operator == STACK:
        steps = combined(asker, parent, [state.edits[id] for id in assigned.others or ()], programs, STACK)
        last = steps[-1][1]
        if last.program is None:
            return Made(Draft(STACK, last, stop=CONFLICT), steps)
        error = asker.invalid(last.program, parent)
        return Made(Draft(STACK, last, stop=None if error is None else CRASH, detail=error), steps)

    def was_tried(fingerprint: int | None) -> bool:
        return fingerprint in state.seen and state.seen[fingerprint][0] < assigned.round

    brief = _brief(search, state, assigned, programs)
    return Made(drafting.draft(asker, parent, brief, assigned.attempts, asker.seed("draft"), was_tried))


def evaluate(search: Search, work: Work, program: Program, outside: Outside) -> Measured:
    """The measurement that a trial waits for."""
    trial = work.trial
    assert trial is not None
    asker = Asker(search, outside.at(trial.round), wanted(trial))
    # Only a proposer's new program has the right to be far slower than all before it.
    asker.wary = work.assigned.operator in (*MUTATIONS, STACK) or trial.evaluations > 0
    return measure(asker, wanted(trial), program, GATE, trial.after)


def _brief(search: Search, state: ScoreState, assigned: Assigned, programs: Mapping[int, Program]) -> Brief:
    shown, members = search.settings.as_metric, state.members
    parent = members[assigned.parent]
    idea = None if assigned.idea is None else state.ideas[assigned.idea].improvement
    attempts = [] if assigned.operator in MUTATIONS else state.history[: assigned.told]
    donor = None if assigned.donor is None else members[assigned.donor]
    return replace(
        plain_brief(search, assigned.operator, idea, attempts),
        score=shown(parent.score),
        measures=parent.metrics,
        notes=parent.notes,
        donor=search.source.watched(programs[donor.id]) if donor else None,
        donor_score=shown(donor.score) if donor else None,
        others=[
            Rival(search.source.watched(programs[id]), shown(members[id].score), members[id].metrics)
            for id in assigned.others or ()
        ],
        stall=assigned.stall,
    )
