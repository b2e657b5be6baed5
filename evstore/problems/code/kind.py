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
from evstore.problems.code.contents import ProgramContents, load_files
from evstore.problems.code.editing.mutations import MUTATIONS, TUNING, usable
from evstore.problems.code.editing.prompts import COMBINE, EXPLORE, IMPROVE
from evstore.problems.code.loops import settings as loop_settings
from evstore.problems.code.loops.asking import Search
from evstore.problems.code.loops.drafting import AGENT
from evstore.problems.code.loops.games import GameLoop
from evstore.problems.code.loops.scores import ScoreLoop
from evstore.problems.code.options import CodeOptions
from evstore.problems.code.program import Files, Source, dump
from evstore.problems.code.running.live import LiveTask
from evstore.problems.code.task import judges, openevolve, taskfile
from evstore.problems.code.task.checking import check_task
from evstore.problems.code.task.definition import Settings, Task
from evstore.problems.code.task.openevolve import Earlier
from evstore.problems.code.tries.loop import TryLoop
from evstore.problems.code.watching import is_storable
from evstore.rules.switches import Rules
from evstore.search.loop import Loop
from evstore.secrets import Secrets
from evstore.store.log import Log

WHAT, OPTIONS, RULES = "a code search", CodeOptions, Rules
EXECUTES = False
DEFAULT_MODEL_CALLS = 200


def prepare(options: CodeOptions) -> Spec:
    task = read_task(options, needs_model=True)
    settings = _settings(task, options)
    return spec_of(task, settings, _operators(task, settings), options)


def spec_of(task: Task, settings: Settings, operators: tuple[str, ...], options: CodeOptions) -> Spec:
    """What opens a run of this task."""
    secrets = Secrets([os.environ.get(name, "") for name in task.key_names], task.folder, options.warn)
    refuse_secrets(task.files, secrets)
    about = {
        "target": str(task.folder),
        "evaluator": task.evaluator and task.evaluator.file,
        "config": task.config_name,
        "own_server": bool(own_address(options.base_url)),
        "metric_flag": options.metric() is not None,
        **judges.about(task),
    }
    return Spec(
        kind=task.kind,
        random_seed=options.random_seed,
        settings=secrets.hide_settings(msgspec.to_builtins(settings))
        | options.rules.settings()
        | loop_settings.started(task, options),
        operators=operators,
        measures=("win_rate",) if task.kind == "games" else ("score",),
        higher_is_better=not settings.minimizes,
        policy_floor=min(0.03, 0.5 / len(operators)),
        inputs=(given("source", dump(task.files)),),
        about=about | ({"default_draws": task.default_draws} if task.default_draws else {}),
    )


def refuse_secrets(files: Files, secrets: Secrets) -> None:
    """A first program is stored as it is, so it must hold none."""
    for path, data in files.items():
        if found := secrets.find(data):
            raise BadInput(
                f"{path} holds a key ({found}), and would be stored. Take it out, or `protect` the file."
            )


def taken_from_the_task(ours: Settings, theirs: Settings) -> dict[str, Any]:
    """The settings that have changed in the task's file, and that a run takes on when it goes on."""
    names = ("repeats", "attempts", "validates", "holds_out")
    taken = {name: getattr(theirs, name) for name in names}
    # The run keeps its own files, so one that has lost its protection since stays protected.
    taken["protect"] = tuple(dict.fromkeys((*ours.protect, *theirs.protect)))
    return {name: msgspec.to_builtins(value) for name, value in taken.items() if value != getattr(ours, name)}


def rejudged(spec: Spec, options: CodeOptions, log: Log, run: str, forking: bool) -> Spec:
    settings, source = stored(spec)
    task = _task_again(spec, options)
    _refuse_idle(spec.kind, settings, options)
    for name in ("watch", "games"):
        if getattr(task.settings, name) != getattr(settings, name):
            options.warn(f"`{name}` is fixed once a run has started, so this run keeps its own.")
    spec = replace(spec, settings=spec.settings | taken_from_the_task(settings, task.settings))
    if options.sources:
        refuse_secrets(task.files, Secrets(folder=task.folder, warn=options.warn))
    spec = replace(spec, settings=spec.settings | loop_settings.going_on(spec.settings, task, options))
    return judges.rejudged(spec, replace(task, settings=settings_of(spec)), source, log, run, forking)


def problem(spec: Spec, options: CodeOptions) -> LiveTask:
    settings, source = stored(spec)
    return LiveTask(replace(_task_again(spec, options), settings=settings), source, settings, options)


def _task_again(spec: Spec, options: CodeOptions) -> Task:
    """The user's task, if it is the one that this run began with."""
    if spec.settings.get("proposer") == "agent":
        raise BadInput("An agent drives this run. It goes on with `evstore try`, on its branch.")
    if options.target is None:
        raise BadInput(
            "A code run takes its commands from you, never from a store. Give its TASK folder after DB."
        )
    settings = settings_of(spec)
    if settings.models and spec.about.get("own_server") and not own_address(options.base_url):
        raise BadInput(
            "This run called a server of your choosing, and a store keeps no address. Give --base-url."
        )
    evaluator, config = (name and str(name) for name in map(spec.about.get, ("evaluator", "config")))
    again = replace(options, models=settings.models, warn=lambda _: None)
    task = read_task(again, Earlier(settings.source, evaluator, config))
    differing = {
        "propose": settings.proposer == "command" and "propose" not in task.commands,
        "validate": settings.validates and "validate" not in task.commands,
        "ideas": settings.ideas_from == "command" and "ideas" not in task.commands,
        "fitness": task.kind != spec.kind,
        "source": task.settings.source != settings.source,
        "minimize` or `maximize": not spec.about.get("metric_flag")
        and (task.settings.metric, task.settings.minimizes) != (settings.metric, settings.minimizes),
    }
    for key, differs in differing.items():
        if differs:
            raise BadInput(
                f"{task.folder} is not this run's task: its `{key}` differs. Give the task that it ran."
            )
    return task


def loop(spec: Spec, problem: Any | None) -> Loop[Any]:
    settings, source = stored(spec)
    search = Search(spec, source, settings, problem)
    if settings.proposer == "agent":
        return TryLoop(search)
    return GameLoop(search) if spec.kind == "games" else ScoreLoop(search)


def contents(spec: Spec) -> ProgramContents:
    return ProgramContents(stored(spec)[1])


def check(options: CodeOptions) -> Iterator[str]:
    task = read_task(options)
    if options.models:
        Client(options.base_url, options.models, keys=options.key_env).close()
    yield from check_task(task, Source(task.files, task.settings.watched))


def read_task(
    options: CodeOptions,
    earlier: Earlier | None = None,
    *,
    needs_model: bool = False,
    text: str | None = None,
) -> Task:
    """The task that `options.target` names, in either format. `text` stands in for its `evstore.toml`."""
    if os.name != "posix":
        raise BadInput("A code search needs Linux or macOS. On Windows, run it under WSL.")
    assert options.target is not None
    target = options.target.resolve()
    folder = target.parent if target.name == taskfile.NAME else target
    if len(options.sources) > 1:
        raise BadInput("A code search starts from one program. Give --from once.")
    try:
        if text is not None or (folder / taskfile.NAME).exists():
            task = taskfile.read_task(folder, options, None if text is None else text.encode())
        else:
            task = openevolve.read_task(folder, options, earlier or Earlier(), needs_model=needs_model)
    except OSError as error:
        raise BadInput(f"{error.filename or folder} cannot be read: {error.strerror}.") from None
    return replace(task, key_names=options.key_names)


def _settings(task: Task, options: CodeOptions) -> Settings:
    settings = task.settings
    if settings.proposer == "mutation" and settings.ideas_from != "nowhere":
        options.warn(
            "The task has `ideas`, but no `propose` or --model to read them. Mutations are drawn at random."
        )
    lanes, cap = options.lanes or settings.lanes, options.max_model_calls
    calls_model = settings.proposer == "model" or settings.ideas_from == "model"
    if options.models and not calls_model:
        raise BadInput("--model would do nothing: the task has its own `ideas` and `propose`. Leave it out.")
    _refuse_idle(task.kind, settings, options)
    if _pays(settings) and cap is None:
        # Twice, because a draw may be tried again.
        cap = 2 * lanes * math.ceil(task.default_draws / lanes) if task.default_draws else DEFAULT_MODEL_CALLS
        cap = max(cap, len(settings.ideas) * settings.attempts)
        if calls_model or not settings.ideas:
            options.warn(f"The run makes at most {cap} model calls. --max-model-calls changes that.")
    return msgspec.structs.replace(
        settings,
        lanes=lanes,
        pool_size=options.pool_size or settings.pool_size,
        patience=options.patience,
        models=tuple(dict.fromkeys(options.models)),
        max_model_calls=cap,
        max_cost=options.max_cost,
        goal=options.goal,
        screen_languages=True,
    )


def _pays(settings: Settings) -> bool:
    return settings.proposer != "mutation" or settings.ideas_from in ("model", "command")


def _refuse_idle(kind: str, settings: Settings, options: CodeOptions) -> None:
    unpaid = "the run calls no model or agent"
    idle = (
        ("--max-cost", options.max_cost is not None and not _pays(settings), unpaid),
        ("--goal", options.goal is not None and settings.proposer == "mutation", unpaid),
        ("--pool-size", options.pool_size is not None and kind == "games", "a search by games has no pool"),
    )
    for flag, is_idle, why in idle:
        if is_idle:
            raise BadInput(f"{flag} would do nothing: {why}. Leave it out.")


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


def stored(spec: Spec) -> tuple[Settings, Source]:
    """A run's settings and first program, as its store has them."""
    settings = settings_of(spec)
    try:
        files = load_files(spec.input("source"))
    except KeyError:
        raise Damaged("The store lacks this run's source.") from None
    return settings, Source(files, settings.watched, settings.screen_languages)


def settings_of(spec: Spec) -> Settings:
    try:
        settings = msgspec.convert(spec.settings, Settings)
    except msgspec.ValidationError as error:
        raise Damaged(f"The store lacks this run's settings: {error}.") from None
    if settings.source != "." and not is_storable(settings.source):
        raise Damaged(f"The store names a source {settings.source!r}, which evstore never stores.")
    return settings
