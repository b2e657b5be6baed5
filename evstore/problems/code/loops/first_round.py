"""Round 0 of a search by score."""

from msgspec.structs import replace

from evstore.errors import Halted
from evstore.events import Admitted, Chosen, Named, Scored
from evstore.events.batch import Batch
from evstore.events.code import Judged
from evstore.problems.code.loops.drafting import SCORED, Lane, Search
from evstore.problems.code.loops.noise import CHECKS, REPEATS
from evstore.problems.code.loops.pool import SEED, Member
from evstore.problems.code.program import Program
from evstore.problems.code.running.live import Live
from evstore.problems.code.running.rig import MAX_MEASURES, Job, Outcome, Rig
from evstore.search.outside import Outside


def opening(search: Search, outside: Outside) -> Batch:
    """Score the first program three times, to see whether scores are noisy."""
    events, round, lane = Batch(), outside.round, Lane(search, outside, CHECKS)

    def score(step: int) -> Outcome:
        seed = lane.seed("seed", step)
        return lane.ask(
            "score", seed, Outcome, lambda live: _first_score(live, seed, outside, warns=not step), step
        ).value

    outcomes = outside.lanes(score, range(REPEATS))
    scores = tuple(outcome.score or 0.0 for outcome in outcomes)
    mean, first = Member(SEED, scores[0], scores).score, outcomes[0]
    measures = measures_of(replace(first, score=mean), ["score"], events)
    search.add_source(outside, events, measures=measures, loss=0.0 - mean)
    events.add(*(Scored(round=round, epoch=0, check_number=0, id=SEED, score=score) for score in scores))
    events.add(
        Judged(
            round=round,
            id=SEED,
            improvement=None,
            phase="seed",
            outcome=SCORED,
            detail=first.text or None,
        ),
        Admitted(round=round, id=SEED),
        Chosen(round=round, id=SEED, score=mean, root=SEED),
    )
    return events


def _first_score(live: Live, seed: int, outside: Outside, *, warns: bool) -> Outcome:
    """A failure is raised, and so not saved: a resume tries again, once the task is mended."""
    outcome = live.run(Rig.score, Job(Program(), Program(), seed), outside)
    said = outcome.error or outcome.text
    lacking = "No module named" in said and (outcome.error or not outcome.score)
    if outcome.error is not None or lacking:
        hint = " Name an interpreter that has it with --python." if lacking else ""
        raise Halted(f"The first program cannot be scored: {said}\nNothing was spent.{hint}")
    if warns and said.startswith("error"):
        live.warn(f"The first program scores {outcome.score:g}, with {said[:1000]}")
    return outcome


def measures_of(outcome: Outcome, names: list[str], events: Batch) -> list[float | None] | None:
    """The score and the other measures by position. A new name joins `names`, with its event."""
    if outcome.score is None:
        return None
    # An evaluator's own `score` need not be the one that decides.
    values = {"own_score" if name == "score" else name: value for name, value in outcome.measures.items()}
    for name in values:
        if name not in names and len(names) <= MAX_MEASURES:
            names.append(name)
            events.add(Named(position=len(names), name=name))
    return [outcome.score, *map(values.get, names[1:])]
