"""The round that opens a search by score, or opens it anew for another evaluator."""

from collections.abc import Mapping

from evstore.errors import Halted
from evstore.events import Admitted, Chosen, Evicted, Scored
from evstore.events.batch import Batch
from evstore.events.code import Judged, Measured
from evstore.problems.code.loops.asking import CHECKS, SOURCE, Asker, Search
from evstore.problems.code.loops.drafting import SCORED
from evstore.problems.code.loops.trials import measure_all, measured, measures_of
from evstore.problems.code.program import Program
from evstore.problems.code.running.live import LiveTask
from evstore.problems.code.running.outcomes import Job, Outcome
from evstore.problems.code.running.rig import Rig
from evstore.rules.gate import BASELINE, mean
from evstore.search.outside import Outside

_REPEATS = 3


def opening(search: Search, outside: Outside) -> Batch:
    """Add the source as candidate 0, and score it three times to see whether scores are noisy."""
    events, round = Batch(), outside.round
    measurements = _baseline(Asker(search, outside, CHECKS))
    scores = [0.0 - (one.loss or 0.0) for one in measurements]
    loss, shown = 0.0 - mean(scores), search.settings.as_metric
    measures = measures_of(search, loss, measurements[0], ["score"], events)
    search.add_source(outside, events, measures=measures, loss=loss)
    detail = measurements[0].detail
    events.add(
        *measurements,
        *(Scored(round=round, epoch=0, check_number=0, id=SOURCE, score=shown(score)) for score in scores),
        Judged(round=round, id=SOURCE, improvement=None, phase="seed", outcome=SCORED, detail=detail),
        Admitted(round=round, id=SOURCE),
        Chosen(round=round, id=SOURCE, score=shown(0.0 - loss), root=SOURCE),
    )
    return events


def reopening(search: Search, outside: Outside, programs: Mapping[int, Program], pool: list[int]) -> Batch:
    """Score all these programs again, and choose among those in the pool that still work."""
    asker, round = Asker(search, outside, CHECKS), outside.round
    measurements = _baseline(asker)
    repeats = 1 if len({one.loss for one in measurements}) == 1 else _REPEATS
    measurements += measure_all(asker, sorted(programs.keys() - {SOURCE}) * repeats, programs, BASELINE)
    failed = {one.id for one in measurements if one.loss is None}
    scores = {
        id: mean([0.0 - (one.loss or 0.0) for one in measurements if one.id == id])
        for id in {SOURCE, *pool} - failed
    }
    best = max(scores, key=lambda id: (scores[id], -id))
    return Batch(
        *measurements,
        *(Evicted(round=round, id=id, reason="failed a check") for id in pool if id in failed),
        Chosen(round=round, id=best, score=search.settings.as_metric(scores[best]), root=SOURCE),
    )


def _baseline(asker: Asker) -> list[Measured]:
    search, outside = asker.search, asker.outside
    asked: list[int] = []

    def score(step: int) -> Outcome:
        request = {"seed": asker.seed("seed", step), "judge": search.settings.judge}

        def first(live: LiveTask) -> Outcome:
            asked.append(step)
            return _first_score(live, asker.seed("seed", step), outside, warns=not step)

        return asker.ask("score", request, Outcome, first, step).value

    steps = [asker.step() for _ in range(_REPEATS)]
    outcomes = outside.lanes(score, steps)
    if asked and search.live is not None:
        search.live.check_broken_copy(outcomes, outside)
    return [measured(asker, SOURCE, BASELINE, asker.seed("seed", n), outcomes[n]) for n in steps]


def _first_score(live: LiveTask, seed: int, outside: Outside, *, warns: bool) -> Outcome:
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
