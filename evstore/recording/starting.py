"""`evstore.record`: opening a run for a loop of your own."""

import os
import sys
import warnings
from collections.abc import Collection, Mapping, Sequence
from operator import index
from pathlib import Path
from typing import Any
from uuid import uuid4

from msgspec.structs import replace

from evstore.errors import BadInput
from evstore.events.spec import Spec, canonical, check_run_name, now
from evstore.recording import resuming
from evstore.recording.measures import RISING, Packer
from evstore.recording.outbox import Outbox
from evstore.recording.recorded_run import RecordedRun
from evstore.recording.recorder import Recorder, status_after
from evstore.rules.objectives import GOAL_KEY, Constraints, Goal, Objective, Objectives
from evstore.search.provenance import provenance
from evstore.secrets import Secrets
from evstore.store.recorded import records

_HERE = str(Path(__file__).parent)


def record(
    path: str | os.PathLike[str] = "run.duckdb",
    name: str = "recorded",
    random_seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    objective: str | None = None,
    higher_is_better: bool | Collection[str] | None = None,
    objectives: Objectives | None = None,
    constraints: Constraints | None = None,
    resume: bool = False,
    operators: Sequence[str] = (),
    round_draws: int = 100,
    suffix: str = ".txt",
) -> Recorder:
    """Start recording a run, and return its `Recorder`.

    Args:
        path: The store. Many processes may record into one.
        name: The run's name. One that is taken in the store gets a number.
        random_seed: The seed of your loop, by which `compare` pairs runs.
        settings: What `compare` groups runs by, such as `vars(args)`.
        objective: The measure to improve. By default it is the one called `loss`, or else the first.
        higher_is_better: A flag for the objectives and the scores, or the names of the measures that should
            rise, the first of which is then the default objective.
        objectives: Several measures to improve: their names, or `{"cost": "min", "accuracy": "max"}`.
        constraints: Measures that a feasible candidate keeps within bounds: their names if each must be
            at most 0, or `{"mass": "<= 10", "size": (1, 5)}`.
        resume: Go on with the run called `name`, if the store has one. Its candidates keep their ids, and
            the recorder's `count` says how many there are.
        operators: Operators that `weights` should know before they are drawn.
        round_draws: The draws in a round, unless `draw` is told the round.
        suffix: That of the files which `export` writes.

    Example:
        >>> with evstore.record("hill.duckdb", name="hill", settings={"step": 0.5}) as run:
        ...     seed = run.draw(measures={"loss": 81.0})
        ...     run.draw(seed, "nudge", {"loss": 72.3})
        Candidate(id=1, verdict='changed')
    """
    check_run_name(name)
    if round_draws < 1:
        raise BadInput(f"round_draws must be above 0, not {round_draws}.")
    store, secrets, random_seed = Path(path).expanduser().resolve(), Secrets(), _random_seed(random_seed)
    aims = (objective, objectives, constraints, higher_is_better)
    goal, stored = _goal(*aims), None if settings is None else secrets.hide_settings(settings)
    if GOAL_KEY in (stored or ()):
        raise BadInput(f"The setting {GOAL_KEY!r} is evstore's own. Pass objectives= and constraints=.")
    origin = provenance(secrets)
    spec = Spec(
        kind="recorded",
        random_seed=random_seed,
        settings=(stored or {}) | goal.settings(),
        operators=tuple(map(str, operators)),
        measures=None,
        higher_is_better=goal.higher_is_better,
        about={"token": uuid4().hex, "suffix": suffix, "objective": goal.names[0]} | origin,
    )
    if earlier := resuming.earlier_spec(store, name) if resume else None:
        is_aimed = any(aim is not None for aim in aims)
        resuming.check_same(name, earlier, random_seed, stored, goal if is_aimed else None)
        spec, goal = earlier, goal if is_aimed else Goal.of(earlier.settings, earlier.higher_is_better)
    try:
        outbox = Outbox(store, records.Preamble.of(name, spec, now()), resume=earlier is not None)
    except OSError as error:
        raise BadInput(f"Cannot record beside {path}: {error.strerror}.") from None
    directed = higher_is_better is not None or isinstance(objectives, Mapping)

    def named(position: int, names: Sequence[str]) -> None:
        if position == 1 and not directed:
            _doubt_directions(names[: len(goal.objectives)])
        outbox.put(records.Names(position, names))

    run = RecordedRun(outbox, Packer(goal, named), spec, goal, round_draws)
    recorder = Recorder(run, secrets)
    if earlier is not None:
        try:
            resuming.restore(store, name, run)
        except BaseException as error:
            recorder.close(status_after(type(error)))
            raise
        outbox.put(records.Resumption(now()))
        if any(origin[part] != earlier.about.get(part) for part in ("git", "command")):
            told = canonical(origin).encode()
            outbox.put(records.Attachment(f"provenance-from-{run.count}.json", told, now()))
    return recorder


def _goal(objective: str | None, objectives: Any, constraints: Any, higher_is_better: Any) -> Goal:
    if objective is not None and objectives is not None:
        raise BadInput("Pass objective= or objectives=, not both.")
    if isinstance(objectives, Mapping) and higher_is_better is not None:
        raise BadInput("The dict of objectives says which should rise, so leave out higher_is_better.")
    goal = Goal.declared(objective if objectives is None else objectives, constraints)
    if higher_is_better is None:
        return goal
    if not isinstance(higher_is_better, Collection):
        aims = [Objective(aim.name, bool(higher_is_better)) for aim in goal.objectives]
    else:
        rising = [aim.name for aim in Goal.declared(higher_is_better).objectives if aim.name]
        names = [aim.name or next(iter(rising), None) for aim in goal.objectives]
        aims = [Objective(name, name in rising) for name in names]
    return replace(goal, objectives=tuple(aims))


def _random_seed(given: Any) -> int | None:
    try:
        if (seed := None if given is None else index(given)) is None or abs(seed) < 2**63:
            return seed
    except TypeError:
        pass
    raise BadInput(
        f"random_seed must be an integer of 64 signed bits, not {given!r}. Put it in the settings."
    )


def _doubt_directions(objectives: Sequence[str]) -> None:
    # Among several objectives, `f1` is the first function and not the F1 score.
    for name in objectives:
        if name.lower() in RISING and not (len(objectives) > 1 and name.lower() == "f1"):
            warnings.warn(
                f"A lower {name!r} counts as better. Pass higher_is_better=True or False to evstore.record.",
                stacklevel=_callers_level(),
            )


def _callers_level() -> int:
    """The `stacklevel` of the first frame outside this package."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_HERE):
        level, frame = level + 1, frame.f_back
    return level
