"""`--check`: tries a task once, before a night is spent on it."""

import statistics
from collections.abc import Iterator, Sequence
from contextlib import closing
from threading import Event

from evstore.errors import BadInput
from evstore.problems.code.program import Program, Source
from evstore.problems.code.running.outcomes import Job, Outcome
from evstore.problems.code.running.rig import Rig
from evstore.problems.code.task.definition import Task

_BROKEN = b"this line was put here by evstore --check, so that the file cannot be loaded (\n"
_NOISY_SCORES = 5
_DEVIATIONS = {2: 20.0, 3: 8.0, 4: 6.0}
"""By the number of scores: a further one falls this far below their mean once in a hundred times. Else 5."""
_NOT_THE_COPY = (
    "not using the copy. An absolute path to the source does this, as does a script that is run as "
    "{task}/SCRIPT and imports what lies beside it. Load the code from the copy"
)


def check_task(task: Task, source: Source) -> Iterator[str]:
    """Says what is well, and raises `BadInput` at the first thing that is not."""
    first, never = Program(), Event()
    yield f"ok: watched files in {task.settings.source}: {len(source.watched(first))}"
    with closing(Rig(task, source)) as rig:
        if task.settings.validates:
            passed(rig.validate(Job(first, first, 0), never))
            yield "ok: validate passes on the source as it is"
        yield from (_games if task.kind == "games" else _scores)(rig, source)
        if task.settings.holds_out:
            passed(rig.holdout(Job(first, first, 0), never))
            yield "ok: holdout runs on the source as it is"


def _games(rig: Rig, source: Source) -> Iterator[str]:
    first, never = Program(), Event()
    winner = passed(rig.play(Job(first, first, 0), never)).winner
    yield f"ok: one game on the source as it is: winner {winner}"
    if rig.play(Job(_broken(source), first, 0), never).winner:
        raise BadInput(
            f"A copy that cannot be imported also plays, so the games are {_NOT_THE_COPY}, and let an error "
            "in loading it end the command."
        )
    yield "ok: a copy that cannot be imported fails"


def _scores(rig: Rig, source: Source) -> Iterator[str]:
    first, never, settings = Program(), Event(), rig.task.settings
    outcomes = [passed(rig.score(Job(first, first, 0), never))]
    score = outcomes[0].score or 0.0
    name = settings.metric or "score"
    yield f"ok: one evaluation on the source as it is: {name} {settings.as_metric(score):g}"
    broken = rig.score(Job(_broken(source), first, 0), never)
    # Only a broken copy that scores a little lower raises the question of noise.
    while broken.score is not None and broken.score < score and len(outcomes) < _NOISY_SCORES:
        outcomes.append(passed(rig.score(Job(first, first, len(outcomes)), never)))
        if len(outcomes) > 2 and len({outcome.score for outcome in outcomes}) == 1:
            break
    if text := _doubt(rig, broken, outcomes):
        raise BadInput(text)
    fate = "fails" if broken.score is None else f"scores {settings.as_metric(broken.score):g}"
    yield f"ok: a copy that cannot be imported {fate}"


def doubt(rig: Rig, source: Source, outcomes: Sequence[Outcome], abandoned: Event) -> str | None:
    """Score a broken copy once. Say what is wrong, unless it is clearly worse than the source was."""
    most_s = max(60.0, 10 * max(outcome.seconds for outcome in outcomes))
    job = Job(_broken(source), Program(), 0, most_s=most_s, first=outcomes[0])
    return _doubt(rig, rig.score(job, abandoned), outcomes)


def _doubt(rig: Rig, broken: Outcome, outcomes: Sequence[Outcome]) -> str | None:
    scores = [outcome.score for outcome in outcomes if outcome.score is not None]
    if not any(scores) and (broken.score == 0 or broken.placeholder == 0):
        said = f" The evaluator said: {outcomes[0].text[:1000]}" if outcomes[0].text else ""
        return f"The source scores 0, and so does a copy that cannot be imported. It may be failing.{said}"
    if broken.score is None:
        return None
    mean, shown = statistics.fmean(scores), rig.task.settings.as_metric
    noise = statistics.stdev(scores) * _DEVIATIONS.get(len(scores), 5.0) if len(scores) > 1 else 0.0
    figures = (
        f"A copy that cannot be imported scores {shown(broken.score):g}, and the source {shown(mean):g}."
    )
    if broken.score > max(scores) + noise:
        return (
            f"{figures} So a program that fails could win, or the evaluations are not using the copy. Let a "
            "failure end the command with an error, or give an `error` text beside the score."
        )
    if broken.score >= min(mean - noise, *scores):
        return f"{figures} These cannot be told apart, so the evaluations are perhaps {_NOT_THE_COPY}."
    return None


def _broken(source: Source) -> Program:
    return Program(dict.fromkeys(source.watched(Program()), _BROKEN))


def passed(outcome: Outcome) -> Outcome:
    """An outcome of the source, which must be no failure."""
    if outcome.error is not None:
        raise BadInput(f"On the source as it is, {outcome.error}")
    return outcome
