"""Measuring programs, and taking trials through the gate. It needs no loop around it."""

from collections.abc import Mapping, Sequence

import msgspec

from evstore.events import Admitted, Named
from evstore.events.batch import Batch
from evstore.events.code import Gated, Measured
from evstore.problems.code.loops.asking import Asker, Search
from evstore.problems.code.loops.drafting import REFUSED
from evstore.problems.code.program import Program
from evstore.problems.code.running.outcomes import MAX_MEASURES, Job, Outcome
from evstore.problems.code.running.rig import Rig
from evstore.rules.gate import CRASH, FINAL, HOLDOUT, PROOF, PRUNE, Gate, wanted
from evstore.rules.gate_rewards import earned

GATE, CHECK = "gate", "check"


def measure(asker: Asker, id: int, program: Program, phase: str, step: int) -> Measured:
    """Evaluate a program once. The proof and the holdout get a copy that nothing has run in."""
    seed = asker.seed("score", step)
    job = Job(program, Program(), seed, fresh=phase in (PROOF, HOLDOUT))
    kind, action = (HOLDOUT, Rig.holdout) if phase == HOLDOUT else ("score", Rig.score)
    return measured(asker, id, phase, seed, asker.run(kind, action, job, step))


def measured(asker: Asker, id: int, phase: str, seed: int, outcome: Outcome) -> Measured:
    return Measured(
        round=asker.outside.round,
        id=id,
        phase=phase,
        seed=seed,
        loss=None if outcome.score is None or outcome.error is not None else 0.0 - outcome.score,
        judge=asker.search.settings.judge,
        seconds=outcome.seconds or None,
        metrics=msgspec.json.encode(outcome.measures).decode() if outcome.measures else None,
        detail=outcome.error or outcome.text or None,
        refused=outcome.refused,
        printed=outcome.printed or None,
    )


def measure_all(
    asker: Asker, ids: Sequence[int], programs: Mapping[int, Program], phase: str
) -> list[Measured]:
    """Side by side or, if the metric is a time, in this order."""
    plans = [(id, asker.step()) for id in ids]

    def one(plan: tuple[int, int]) -> Measured:
        return measure(asker, plan[0], programs[plan[0]], phase, plan[1])

    return list(map(one, plans)) if asker.search.settings.timed else asker.outside.lanes(one, plans)


def judge(
    asker: Asker, gate: Gate, trials: Sequence[Gated], programs: Mapping[int, Program], events: Batch
) -> list[Gated]:
    """Measure whatever the gate asks for until each trial has its final verdict, and return those.

    Every measurement and verdict is added to `events`. `programs` holds the candidates and their parents.

    Example:
        trial = Gated(round=outside.round, id=7, parent=3, phase=FITNESS)
        (ruling,) = judge(asker, gate, [trial], {7: edited, 3: best}, events)
    """
    ruled = {trial.id: trial for trial in trials}
    while undecided := [trial for trial in ruled.values() if trial.verdict not in FINAL]:
        needed = dict.fromkeys(wanted(trial) for trial in undecided if trial.verdict)
        phase = PRUNE if undecided[0].phase == PRUNE else GATE
        for measurement in measure_all(asker, list(needed), programs, phase):
            gate.record(measurement)
            events.add(measurement)
        for trial in undecided:
            ruled[trial.id] = gate.look(trial)
            events.add(ruled[trial.id])
    return list(ruled.values())


def outcome_of(ruling: Gated, last: Measured) -> tuple[str, str | None]:
    """The outcome and its detail, given the measurement that failed or else the candidate's first."""
    return REFUSED if ruling.verdict == CRASH and last.refused else ruling.verdict, last.detail


def admission(
    search: Search, ruling: Gated, *, is_draw: bool, same_as_parent: bool = False
) -> list[Admitted]:
    """The candidate's admission, if it has won one."""
    reward = earned(search.rules, ruling, is_draw=is_draw, same_as_parent=same_as_parent)
    return [] if reward is None else [Admitted(round=ruling.round, id=ruling.id, reward=reward)]


def metrics_of(measurement: Measured | None) -> dict[str, float]:
    if measurement is None or measurement.metrics is None:
        return {}
    return msgspec.json.decode(measurement.metrics, type=dict[str, float])


def measures_of(
    search: Search, loss: float | None, first: Measured | None, names: Sequence[str], events: Batch
) -> list[float | None] | None:
    """The score and the other measures by position. A name that is not in `names` gets its event."""
    if loss is None:
        return None
    # An evaluator's own `score` need not be the one that decides.
    values = {"own_score" if name == "score" else name: value for name, value in metrics_of(first).items()}
    known = list(names)
    for name in values:
        if name not in known and len(known) <= MAX_MEASURES:
            known.append(name)
            events.add(Named(position=len(known), name=name))
    return [search.settings.as_metric(0.0 - loss), *map(values.get, known[1:])]
