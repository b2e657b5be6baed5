"""The evaluator check of a noisy search by score. It keeps a lucky score from becoming the result."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from evstore.events import Chosen, Scored
from evstore.events.batch import Batch
from evstore.problems.code.loops.drafting import Lane
from evstore.problems.code.loops.pool import SEED, Member, leader, ranked, surely_better
from evstore.problems.code.program import Program
from evstore.problems.code.running.rig import Job, Outcome, Rig

CHECKS = -2
"""The lane of evaluator checks."""
REPEATS = 3
_PROVEN = 9
"""The fresh scores that a program needs before it can be the result."""


def _repeated(lane: Lane, programs: Mapping[int, Program], check: int) -> list[tuple[int, Outcome]]:
    """Fresh scores of each program, by id."""

    def score(plan: tuple[int, int]) -> tuple[int, Outcome]:
        id, step = plan
        return id, lane.run(
            "score", Rig.score, Job(programs[id], Program(), lane.seed("check", check, step)), step
        )

    return lane.outside.lanes(score, [(id, lane.step()) for id in programs for _ in range(REPEATS)])


def check(
    lane: Lane,
    pool: Sequence[Member],
    best: int,
    programs: Mapping[int, Program],
    number: int,
    front_size: int,
) -> Batch:
    """Score the front again, then whichever leads until it is proven, and choose by the mean."""
    events, round = Batch(), lane.outside.round
    members = {member.id: member for member in pool}

    def again(ids: Sequence[int]) -> None:
        for id, outcome in _repeated(lane, {id: programs[id] for id in ids}, number):
            events.add(Scored(round=round, epoch=0, check_number=number, id=id, score=outcome.score))
            if id in members and outcome.score is not None:
                members[id] = replace(members[id], checks=(*members[id].checks, outcome.score))
            elif id != SEED:  # a program that only works at times is no result
                members.pop(id, None)

    again(sorted({best, *(member.id for member in ranked(pool)[:front_size])}))
    while (top := leader(list(members.values()))).id != SEED and len(top.checks) < _PROVEN:
        again([top.id])
    if top.id != SEED and (len(members[SEED].checks) < _PROVEN or not surely_better(top, members[SEED])):
        again([SEED])
    seed = members[SEED]
    chosen = leader(
        [seed, *(m for m in members.values() if len(m.checks) >= _PROVEN and surely_better(m, seed))]
    )
    events.add(Chosen(round=round, id=chosen.id, score=chosen.score, root=SEED))
    return events
