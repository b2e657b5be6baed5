"""Reads a folder made for OpenEvolve: `initial_program.py`, `evaluator.py` and perhaps a config."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
import yaml

from evstore.errors import BadInput
from evstore.problems.code import commands
from evstore.problems.code.copies import read_watched
from evstore.problems.code.forms import Positive, nearest, read_small, typed
from evstore.problems.code.task import MEMORY_MB, Evaluator, Settings, Task
from evstore.search.options import Options

EVALUATORS = ("evaluator.py", "evaluate.py")
MAX_CONFIG_VALUES = 100_000

_Count = Annotated[int, msgspec.Meta(ge=0, le=10**9)]


class _Model(msgspec.Struct):
    name: str | None = None
    api_base: str | None = None


class _Llm(msgspec.Struct):
    models: list[_Model] = []
    primary_model: str | None = None
    secondary_model: str | None = None
    model: str | None = None
    system_message: str | None = None
    temperature: Annotated[float, msgspec.Meta(ge=0, le=100)] | None = None
    top_p: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    max_tokens: _Count | None = None
    reasoning_effort: str | None = None
    timeout: Positive = 600
    retries: _Count = 5


class _Prompt(msgspec.Struct):
    system_message: str | None = None
    template_dir: str | None = None
    include_artifacts: bool = True


class _Database(msgspec.Struct):
    feature_dimensions: list[str] = []


class _Evaluator(msgspec.Struct):
    timeout: Positive = 300
    memory_limit_mb: Positive = MEMORY_MB
    cascade_evaluation: bool = True
    cascade_thresholds: list[float] = msgspec.field(default_factory=lambda: [0.5, 0.75, 0.9])
    enable_artifacts: bool = True
    evaluator_args: dict[str, Any] = {}


class _Config(msgspec.Struct):
    max_iterations: _Count | None = None
    diff_based_evolution: bool | None = None
    llm: _Llm = msgspec.field(default_factory=_Llm)
    prompt: _Prompt = msgspec.field(default_factory=_Prompt)
    database: _Database = msgspec.field(default_factory=_Database)
    evaluator: _Evaluator = msgspec.field(default_factory=_Evaluator)


_SECTIONS = {"llm": _Llm, "prompt": _Prompt, "database": _Database, "evaluator": _Evaluator}


def read_task(
    folder: Path, options: Options, needs_model: bool, source: str | None, config_name: str | None
) -> Task:
    """A run that has begun has its `source` already. Its `config_name` only picks among the user's files."""
    evaluator = next(name for name in EVALUATORS if (folder / name).is_file())
    files = {}
    if source is None:
        program = _program(folder, options)
        source = f"initial_program{program.suffix}"
        files[source] = read_watched(program.parent, program.name, lambda _: True)[program.name]
    path = _config_path(folder, options, config_name)
    values = _values(path) if path else {}
    config = typed(values, _Config, path or folder)
    llm, judging = config.llm, config.evaluator
    if needs_model and not options.models:
        _refuse_named_models(path, llm, values, options)
    if ignored := list(_ignored(values)):
        options.warn(f"{path}: these settings are ignored: {', '.join(ignored)}.")
    return Task(
        folder=folder,
        kind="scores",
        settings=Settings(
            source=source,
            watch=(),
            proposer="model" if options.models else "mutation",
            system_message=_system_message(config, path.parent if path else folder),
            diffs=config.diff_based_evolution,
            artifacts=config.prompt.include_artifacts and judging.enable_artifacts,
            temperature=llm.temperature,
            top_p=llm.top_p,
            max_tokens=llm.max_tokens,
            reasoning_effort=llm.reasoning_effort,
        ),
        files=files,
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
        config_name=path.name if path else None,
        default_draws=config.max_iterations,
    )


def _program(folder: Path, options: Options) -> Path:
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


def _config_path(folder: Path, options: Options, earlier: str | None) -> Path | None:
    if options.config is not None:
        beside = folder / options.config
        return beside if beside.exists() and not options.config.exists() else options.config
    files = sorted(path for path in folder.iterdir() if path.suffix.lower() in (".yaml", ".yml"))
    found = [path for path in files if path.is_file() and path.name[0] != "." and _is_config(path)]
    if earlier is not None:
        found = [path for path in found if path.name == earlier]
        if not found:
            raise BadInput(f"The run's config, {earlier!r}, is not in {folder}. Name it with --config.")
    if len(found) > 1:
        choices = "".join(f"\n  {_again(options, '--config', path)}" for path in found)
        raise BadInput(f"{folder} has {len(found)} configs. Choose one:{choices}")
    return found[0] if found else None


def _is_config(path: Path) -> bool:
    if "config" in path.name.lower():
        return True
    with path.open("rb") as file:
        return bool(re.search(rb"^(llm|max_iterations|evaluator):", file.read(1 << 16), re.MULTILINE))


def _values(path: Path) -> dict[str, Any]:
    try:
        values = yaml.safe_load(read_small(path))
    except RecursionError:
        raise BadInput(f"{path} nests too deeply for a config.") from None
    except yaml.MarkedYAMLError as error:  # its own text quotes the line, which may hold a key
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BadInput(f"{path} is not valid YAML at line {line}: {error.problem}.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise BadInput(f"{path} is not YAML in UTF-8: {str(error).splitlines()[0]}.") from None
    if not isinstance(values, dict | None):
        raise BadInput(f"{path} is not a config: it should hold lines such as `max_iterations: 100`.")
    queue: list[Any] = [values]
    for value in queue:  # aliases can make a small file a huge tree
        queue += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        if len(queue) > MAX_CONFIG_VALUES:
            raise BadInput(f"{path} expands to more than {MAX_CONFIG_VALUES:,} values.")
    return {
        key: _given(value) if isinstance(value, dict) else value
        for key, value in _given(values or {}).items()
    }


def _given(values: dict[Any, Any]) -> dict[str, Any]:
    return {str(key): value for key, value in values.items() if value is not None}


def _ignored(values: dict[str, Any]) -> Iterator[str]:
    tables = {"": (_Config, values)} | {
        f"{name}.": (kind, values.get(name, {})) for name, kind in _SECTIONS.items()
    }
    for prefix, (kind, table) in tables.items():
        for key in table:
            if key not in kind.__struct_fields__:
                near = nearest(key, kind.__struct_fields__, 0.82)
                yield prefix + key + (f" (did you mean {prefix}{near}?)" if near else "")


def _refuse_named_models(path: Path | None, llm: _Llm, values: dict[str, Any], options: Options) -> None:
    listed = (llm.primary_model, llm.secondary_model, llm.model, *(model.name for model in llm.models))
    if names := list(dict.fromkeys(filter(None, listed))):
        words = [word for name in names for word in ("--model", name)]
        addresses = (values["llm"].get("api_base"), *(model.api_base for model in llm.models))
        if not options.base_url and (address := next(filter(None, addresses), None)):
            words += ["--base-url", re.sub(r"(?<=://)[^/]*@|\?.*", "", str(address))]
        raise BadInput(
            f"{path} names models, but a file never decides where your key is sent. To send OPENAI_API_KEY "
            f"as it says, type:\n  {_again(options, *words)}\n"
            f"For built-in mutations alone, with no model and no config, add --config {os.devnull} instead."
        )


def _again(options: Options, *more: object) -> str:
    """The user's command with more words."""
    given = {
        "--config": options.config,
        "--python": options.python,
        "--from": next(iter(options.sources), None),
    }
    words = [word for flag, value in given.items() if value for word in (flag, value)]
    words += [word for model in options.models for word in ("--model", model)]
    if options.base_url and "@" not in options.base_url:
        words += ["--base-url", options.base_url]
    return shlex.join(map(str, ("evstore", "run", options.target, *words, *more)))


def _system_message(config: _Config, folder: Path) -> str | None:
    """The setting is the message itself, or the name of a file in `template_dir`."""
    message = config.prompt.system_message or config.llm.system_message or "system_message"
    if config.prompt.template_dir and re.fullmatch(r"[\w-]{1,100}", message):
        template = folder / config.prompt.template_dir / f"{message}.txt"
        if template.is_file():
            return read_small(template).decode("utf-8-sig", "replace").strip()
    return None if message == "system_message" else message.strip()
