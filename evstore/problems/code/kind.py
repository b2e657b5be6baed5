"""The kinds of run `games` and `scores`, as the engine sees them."""

import math
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec

from evstore.errors import BadInput, Damaged
from evstore.events.spec import Spec, given
from evstore.models import Client, own_address
from evstore.models.keys import Keys
from evstore.problems.code.contents import ProgramContents, load_files
from evstore.problems.code.editing.mutations import MUTATIONS, TUNING, usable
from evstore.problems.code.editing.prompts import COMBINE, EXPLORE, IMPROVE
from evstore.problems.code.loops.drafting import AGENT, Search
from evstore.problems.code.loops.games import GameLoop
from evstore.problems.code.loops.scores import ScoreLoop
from evstore.problems.code.options import CodeOptions
from evstore.problems.code.program import Source, dump, is_storable
from evstore.problems.code.running.live import Live
from evstore.problems.code.task import openevolve, taskfile
from evstore.problems.code.task.checking import check_task
from evstore.problems.code.task.definition import Settings, Task
from evstore.problems.code.task.openevolve import Earlier
from evstore.rules.switches import Rules
from evstore.search.loop import Loop

WHAT, OPTIONS, RULES = "a code search", CodeOptions, Rules
EXECUTES = False
DEFAULT_MODEL_CALLS = 200


def prepare(options: CodeOptions) -> Spec:
    task = _read(options, Earlier(), needs_model=True)
    settings = _settings(task, options)
    keys = Keys()
    for path, data in task.files.items():
        if keys.scrub_bytes(data) != data:
            raise BadInput(
                f"{path} holds a key from your environment, and would be stored. Take the key out."
            )
    operators = _operators(task, settings)
    about = {
        "target": str(task.folder),
        "evaluator": task.evaluator and task.evaluator.file,
        "config": task.config_name,
        "own_server": bool(own_address(options.base_url)),
    }
    return Spec(
        kind=task.kind,
        random_seed=options.random_seed,
        settings=msgspec.json.decode(keys.scrub_bytes(msgspec.json.encode(settings)))
        | options.rules.settings(),
        operators=operators,
        measures=("win_rate",) if task.kind == "games" else ("score",),
        higher_is_better=True,
        policy_floor=min(0.03, 0.5 / len(operators)),
        inputs=(given("source", dump(task.files)),),
        about=about | ({"default_draws": task.default_draws} if task.default_draws else {}),
    )


def problem(spec: Spec, options: CodeOptions) -> Live:
    if options.target is None:
        raise BadInput(
            "A code run takes its commands from you, never from a store. Give its TASK folder after DB."
        )
    settings, source = _stored(spec)
    if settings.models and spec.about.get("own_server") and not own_address(options.base_url):
        raise BadInput(
            "This run called a server of your choosing, and a store keeps no address. Give --base-url."
        )
    evaluator, config = (name and str(name) for name in map(spec.about.get, ("evaluator", "config")))
    again = replace(options, models=settings.models, warn=lambda _: None)
    task = _read(again, Earlier(settings.source, evaluator, config))
    differing = {
        "propose": settings.proposer == "command" and "propose" not in task.commands,
        "validate": settings.validates and "validate" not in task.commands,
        "ideas": settings.ideas_from == "command" and "ideas" not in task.commands,
        "fitness": task.kind != spec.kind,
        "source": task.settings.source != settings.source,
    }
    for key, differs in differing.items():
        if differs:
            raise BadInput(
                f"{task.folder} is not this run's task: its `{key}` differs. Give the task that it ran."
            )
    return Live(task, source, settings, options)


def loop(spec: Spec, problem: Any | None) -> Loop[Any]:
    settings, source = _stored(spec)
    search = Search(spec, source, settings, problem)
    return GameLoop(search) if spec.kind == "games" else ScoreLoop(search)


def contents(spec: Spec) -> ProgramContents:
    return ProgramContents(_stored(spec)[1])


def check(options: CodeOptions) -> Iterator[str]:
    task = _read(options, Earlier())
    if options.models:
        Client(options.base_url)
    yield from check_task(task, Source(task.files, task.settings.watched))


def _read(options: CodeOptions, earlier: Earlier, *, needs_model: bool = False) -> Task:
    if os.name != "posix":
        raise BadInput("A code search needs Linux or macOS. On Windows, run it under WSL.")
    assert options.target is not None
    target = options.target.resolve()
    folder = target.parent if target.name == taskfile.NAME else target
    if len(options.sources) > 1:
        raise BadInput("A code search starts from one program. Give --from once.")
    try:
        if (folder / taskfile.NAME).exists():
            return taskfile.read_task(folder, options)
        return openevolve.read_task(folder, options, earlier, needs_model=needs_model)
    except OSError as error:
        raise BadInput(f"{error.filename or folder} cannot be read: {error.strerror}.") from None


def _settings(task: Task, options: CodeOptions) -> Settings:
    settings = task.settings
    if settings.proposer == "mutation" and settings.ideas_from != "nowhere":
        options.warn(
            "The task has `ideas`, but no `propose` or --model to read them. Mutations are drawn at random."
        )
    lanes, cap = options.lanes or settings.lanes, options.max_model_calls
    calls_model = settings.proposer == "model" or settings.ideas_from == "model"
    if options.models and not calls_model:
        options.warn("--model is not used: the task has its own `ideas` and `propose`.")
    if calls_model and cap is None:
        # Twice, because a draw may be tried again.
        cap = 2 * lanes * math.ceil(task.default_draws / lanes) if task.default_draws else DEFAULT_MODEL_CALLS
        options.warn(f"The run makes at most {cap} model calls. --max-model-calls changes that.")
    return msgspec.structs.replace(
        settings,
        lanes=lanes,
        pool_size=options.pool_size or settings.pool_size,
        patience=options.patience,
        models=tuple(dict.fromkeys(options.models)) if calls_model else (),
        max_model_calls=cap,
        goal=options.goal,
    )


def _operators(task: Task, settings: Settings) -> tuple[str, ...]:
    if settings.proposer == "command":
        return (AGENT,)
    if settings.proposer == "model":
        if task.kind == "games" or settings.ideas_from != "nowhere":
            return tuple(f"{model}:{IMPROVE}" for model in settings.models)
        asked = (f"{model}:{kind}" for model in settings.models for kind in (IMPROVE, EXPLORE, COMBINE))
        return (*asked, *usable(TUNING, task.files))
    found = usable(
        tuple(name for name in MUTATIONS if name != "crossover" or task.kind == "scores"), task.files
    )
    if not found:
        raise BadInput(
            f"The built-in mutations find nothing to change in {settings.source}. They need valid Python "
            "with numbers, operators or statements. Give --model, or a `propose` command."
        )
    return found


def _stored(spec: Spec) -> tuple[Settings, Source]:
    try:
        settings = msgspec.convert(spec.settings, Settings)
        files = load_files(spec.input("source"))
    except (msgspec.ValidationError, KeyError) as error:
        raise Damaged(f"The store lacks this run's source or settings: {error}.") from None
    if settings.source != "." and not is_storable(settings.source):
        raise Damaged(f"The store names a source {settings.source!r}, which evstore never stores.")
    return settings, Source(files, settings.watched)
