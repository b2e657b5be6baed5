"""`--check`: tries a task once, before a night is spent on it."""

from collections.abc import Iterator
from contextlib import closing
from threading import Event

from evstore.errors import BadInput
from evstore.problems.code.program import Program, Source
from evstore.problems.code.running.rig import Job, Outcome, Rig
from evstore.problems.code.task.definition import Task

_BROKEN = b"this line was put here by evstore --check, so that the file cannot be loaded (\n"


def check_task(task: Task, source: Source) -> Iterator[str]:
    first, never = Program(), Event()
    step, what = (Rig.play, "game") if task.kind == "games" else (Rig.score, "evaluation")
    watched = source.watched(first)
    yield f"ok: watched files in {task.settings.source}: {len(watched)}"
    with closing(Rig(task, source)) as rig:
        if task.settings.validates:
            _passed(rig.validate(Job(first, first, 0), never))
            yield "ok: validate passes on the source as it is"
        whole = _passed(step(rig, Job(first, first, 0), never))
        result = f"winner {whole.winner}" if whole.winner else f"score {whole.score:g}"
        yield f"ok: one {what} on the source as it is: {result}"
        broken = step(rig, Job(Program(dict.fromkeys(watched, _BROKEN)), first, 0), never)
    # An evaluator may catch the error and give a low score, or say what went wrong.
    if broken.winner or (
        broken.score is not None and (broken.score, broken.text) == (whole.score, whole.text)
    ):
        raise BadInput(
            f"A copy that cannot be imported also {'plays' if broken.winner else 'gets that score'}, so the "
            f"{what}s are not using the copy. Absolute imports and installed packages do this. Load the "
            "code from the copy's path, and let an error in loading it end the command."
        )
    fate = "fails" if broken.error is not None else f"scores {broken.score:g}"
    yield f"ok: a copy that cannot be imported {fate}"


def _passed(outcome: Outcome) -> Outcome:
    if outcome.error is not None:
        raise BadInput(f"On the source as it is, {outcome.error}")
    return outcome
