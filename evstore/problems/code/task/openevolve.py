"""Reads a folder made for OpenEvolve: a first program, an evaluator and perhaps a config."""

import json
import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from evstore.errors import BadInput
from evstore.problems.code.options import CodeOptions
from evstore.problems.code.running.listing import read_file
from evstore.problems.code.task import commands, protecting
from evstore.problems.code.task.config import Config, ignored, model_settings, read_values
from evstore.problems.code.task.definition import Evaluator, Settings, Task
from evstore.problems.code.task.forms import typed
from evstore.problems.code.watching import Watch

_USUAL_EVALUATORS = ("evaluator.py", "evaluate.py")
_DEFINES_EVALUATE = re.compile(rb"^(\xef\xbb\xbf)?((async +)?def +evaluate *\(|evaluate *=)", re.MULTILINE)
_CONFIG_KEY = re.compile(rb"^(llm|max_iterations|evaluator):", re.MULTILINE)


class Earlier(NamedTuple):
    """What a run that has begun was read from. A store's names only pick among the user's files."""

    source: str | None = None
    evaluator: str | None = None
    config: str | None = None


def read_task(folder: Path, options: CodeOptions, earlier: Earlier, *, needs_model: bool = False) -> Task:
    evaluator = _evaluator(folder, options, earlier.evaluator)
    source, files = earlier.source, {}
    if source is None:
        program = _program(folder, options)
        source = f"initial_program{program.suffix}"
        files[source] = read_file(program)
    path = _config_path(folder, options, earlier.config)
    values = read_values(path) if path else {}
    config = typed(values, Config, path or folder)
    llm, judging = config.llm, config.evaluator
    if needs_model and not options.models and options.max_model_calls != 0:
        _refuse_named_models(path, config, values, options, mutable=source.endswith(".py"))
    if unused := list(ignored(values)):
        options.warn(f"{path}: these settings are ignored: {', '.join(unused)}.")
    metric, minimizes = options.metric() or (None, False)
    judges = tuple(sorted(protecting.with_imports([evaluator], folder, Watch(source, ()))))
    return Task(
        folder=folder,
        kind="scores",
        settings=Settings(
            source=source,
            watch=(),
            metric=metric,
            minimizes=minimizes,
            proposer="model" if options.models else "mutation",
            **model_settings(config, path.parent if path else folder, options.models, options.warn),
        ),
        files=files,
        guarded=judges,
        judges=judges,
        environments=protecting.environments_in(folder),
        at_once=judging.parallel_evaluations,
        evaluator=Evaluator(
            file=evaluator,
            thresholds=judging.cascade_thresholds if judging.cascade_evaluation else None,
            arguments=json.loads(json.dumps(judging.evaluator_args, default=str, skipkeys=True)),
            features=config.database.feature_dimensions,
        ),
        python=commands.interpreter(options.python),
        timeouts_s={"fitness": judging.timeout},
        memory_mb=judging.memory_limit_mb,
        model_timeout_s=llm.timeout,
        model_retries=llm.retries,
        config_name=_name_in(folder, path) if path else None,
        default_draws=config.max_iterations,
    )


def _evaluator(folder: Path, options: CodeOptions, earlier: str | None) -> str:
    programs = {"initial_program.py", *(_name_in(folder, path) for path in options.sources)}
    scripts = sorted({path.name for path in folder.glob("[!.]*.py") if path.is_file()} - programs)
    usual = [name for name in _USUAL_EVALUATORS if name in scripts]
    others = [name for name in scripts if _holds(folder / name, _DEFINES_EVALUATE)]
    found = usual[:1] or others
    if named := options.evaluator or earlier:
        found = list(dict.fromkeys(usual + others))
        if chosen := [name for name in found if name in (named, _name_in(folder, Path(named)))]:
            return chosen[0]
    elif len(found) == 1:
        return found[0]
    if not found:
        considered = f" None of these defines `evaluate`: {', '.join(scripts[:20])}." if scripts else ""
        raise BadInput(
            f"{options.target} is not a task: a folder with an evstore.toml, or with OpenEvolve's "
            f"initial_program.py and evaluator.py.{considered} `evstore init` writes an evstore.toml."
        )
    if named:
        raise BadInput(f"{folder} has no evaluator {named!r}. Give --evaluator {' or '.join(found)}.")
    choices = _choices(options, "--evaluator", found)
    raise BadInput(f"{len(found)} files in {folder} define `evaluate`. Choose one:{choices}")


def _program(folder: Path, options: CodeOptions) -> Path:
    found = sorted(path for path in folder.glob("initial_program.*") if len(path.suffixes) == 1)
    if options.sources:
        (given,) = options.sources
        inside = sorted(given.glob("initial_program.*"))[:1]
        for path in (given, *inside, folder / given):
            if path.is_file():
                return path
        raise BadInput(f"--from {given} is not a file. Give the first program.")
    if folder / "initial_program.py" in found:
        return folder / "initial_program.py"
    if len(found) == 1:
        return found[0]
    guess = next(iter(found or sorted(folder.glob("init*"))), "PROGRAM")
    raise BadInput(
        f"{folder} has no initial_program.py. Name the first program:\n  {_again(options, '--from', guess)}"
    )


def _config_path(folder: Path, options: CodeOptions, earlier: str | None) -> Path | None:
    if options.config is not None:
        beside = folder / options.config
        return beside if beside.exists() and not options.config.exists() else options.config
    found = sorted(filter(_is_config, folder.iterdir()))
    if earlier is not None:
        found = [path for path in found if path.name == earlier]
        if not found:
            raise BadInput(f"The run's config, {earlier!r}, is not in {folder}. Name it with --config.")
    if len(found) > 1:
        raise BadInput(
            f"{folder} has {len(found)} configs. Choose one:{_choices(options, '--config', found)}"
        )
    return found[0] if found else None


def _is_config(path: Path) -> bool:
    is_yaml = path.suffix.lower() in (".yaml", ".yml") and path.name[0] != "." and path.is_file()
    return is_yaml and ("config" in path.name.lower() or _holds(path, _CONFIG_KEY))


def _holds(path: Path, pattern: re.Pattern[bytes]) -> bool:
    with path.open("rb") as file:
        return bool(pattern.search(file.read(1 << 20)))


def _name_in(folder: Path, path: Path) -> str:
    """A file elsewhere keeps its whole path, so that it is never taken for the folder's file of its name."""
    return path.name if path.parent.resolve() == folder else str(path.absolute())


def _refuse_named_models(
    path: Path | None, config: Config, values: dict[str, Any], options: CodeOptions, *, mutable: bool
) -> None:
    llm = config.llm
    listed = (llm.primary_model, llm.secondary_model, llm.model, *(model.name for model in llm.models))
    if names := list(dict.fromkeys(filter(None, listed))):
        words = [word for name in names for word in ("--model", name)]
        addresses = (values["llm"].get("api_base"), *(model.api_base for model in llm.models))
        if not options.base_url and (address := next(filter(None, addresses), None)):
            words += ["--base-url", re.sub(r"(?<=://)[^/]*@|\?.*", "", str(address))]
        without = _again(options, "--max-model-calls", 0)
        raise BadInput(
            f"{path} names models, but a file never decides where your key is sent. To send OPENAI_API_KEY "
            f"as it says, type:\n  {_again(options, *words)}"
            + (f"\nFor built-in mutations alone, which need no key:\n  {without}" if mutable else "")
        )


def _choices(options: CodeOptions, flag: str, values: Iterable[object]) -> str:
    return "".join(f"\n  {_again(options, flag, value)}" for value in values)


def _again(options: CodeOptions, *more: object) -> str:
    """The user's command with more words."""
    given = {
        "--config": options.config,
        "--evaluator": options.evaluator,
        "--python": options.python,
        "--minimize": options.minimize,
        "--maximize": options.maximize,
        "--max-model-calls": options.max_model_calls,
        "--from": next(iter(options.sources), None),
    }
    words = [word for flag, value in given.items() if value is not None for word in (flag, value)]
    words += [word for model in options.models for word in ("--model", model)]
    words += options.as_words()
    return shlex.join(map(str, ("evstore", "run", options.target, *words, *more)))
