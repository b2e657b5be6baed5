"""OpenEvolve's YAML config: the settings that we use, and the names of the rest."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec

from evstore.errors import BadInput
from evstore.models.settings import OwnSettings
from evstore.problems.code.editing.prompts.templates import PLACES, places_in
from evstore.problems.code.task.definition import MEMORY_MB
from evstore.problems.code.task.forms import Positive, nearest, read_small

MAX_CONFIG_VALUES = 100_000

_Count = Annotated[int, msgspec.Meta(ge=0, le=10**9)]


class _Tuning(msgspec.Struct):
    system_message: str | None = None
    temperature: Annotated[float, msgspec.Meta(ge=0, le=100)] | None = None
    top_p: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    max_tokens: _Count | None = None
    reasoning_effort: str | None = None


class _Model(_Tuning):
    name: str | None = None
    api_base: str | None = None


class _Llm(_Tuning):
    models: list[_Model] = []
    primary_model: str | None = None
    secondary_model: str | None = None
    model: str | None = None
    timeout: Positive = 600
    retries: _Count = 5


class _Wording(msgspec.Struct):
    system_message: str | None = None
    template_dir: str | None = None
    template_variations: dict[str, list[str]] = {}
    include_artifacts: bool = True


class _Database(msgspec.Struct):
    feature_dimensions: list[str] = []


class _Evaluator(msgspec.Struct):
    timeout: Positive = 300
    memory_limit_mb: Positive = MEMORY_MB
    cascade_evaluation: bool = True
    cascade_thresholds: list[float] = msgspec.field(default_factory=lambda: [0.5, 0.75, 0.9])
    enable_artifacts: bool = True
    parallel_evaluations: Annotated[int, msgspec.Meta(ge=1, le=10**6)] = 1
    evaluator_args: dict[str, Any] = {}


class Config(msgspec.Struct):
    max_iterations: _Count | None = None
    diff_based_evolution: bool | None = None
    llm: _Llm = msgspec.field(default_factory=_Llm)
    prompt: _Wording = msgspec.field(default_factory=_Wording)
    database: _Database = msgspec.field(default_factory=_Database)
    evaluator: _Evaluator = msgspec.field(default_factory=_Evaluator)


_SECTIONS = {"llm": _Llm, "prompt": _Wording, "database": _Database, "evaluator": _Evaluator}


def read_values(path: Path) -> dict[str, Any]:
    import yaml  # `evstore try` starts sooner without it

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


def ignored(values: dict[str, Any]) -> Iterator[str]:
    tables = {"": (Config, values)} | {
        f"{name}.": (kind, values.get(name, {})) for name, kind in _SECTIONS.items()
    }
    for model in values.get("llm", {}).get("models", ()):
        prefix = f"llm.models[{model.get('name') or ''}]."
        tables[prefix] = (_Model, _given(model))
        if model.get("api_base"):
            yield f"{prefix}api_base"
    for prefix, (kind, table) in tables.items():
        for key in table:
            if key not in kind.__struct_fields__:
                near = nearest(key, kind.__struct_fields__, 0.82)
                yield prefix + key + (f" (did you mean {prefix}{near}?)" if near else "")


def model_settings(
    config: Config, folder: Path, models: Sequence[str], warn: Callable[[str], None] = warnings.warn
) -> dict[str, Any]:
    """The fields of `ModelSettings` that a config in `folder` gives to a run of these `models`."""
    llm, variations = config.llm, config.prompt.template_variations
    files = _template_files(config.prompt.template_dir, folder, warn)
    templates = {name: _template(files.pop(name), variations) for name in PLACES if name in files}
    message = config.prompt.system_message or llm.system_message or "system_message"
    if message in files:
        message = _text(files.pop(message))
    if files:
        warn(f"These templates are not used: {', '.join(path.name for path in files.values())}.")
    diffs = config.diff_based_evolution
    if diffs is None and ("diff_user" in templates) != ("full_rewrite_user" in templates):
        diffs = "diff_user" in templates
    own = {model.name: msgspec.convert(model, OwnSettings, from_attributes=True) for model in llm.models}
    for name, settings in own.items():
        if models and name not in models and (keys := msgspec.to_builtins(settings)):
            unused = ", ".join(keys)
            warn(f"llm.models[{name or ''}] is no --model of this run, so these are ignored: {unused}.")
    return {
        **{name: getattr(llm, name) for name in _Tuning.__struct_fields__},
        "system_message": None if message == "system_message" else message.strip(),
        "templates": templates,
        "variations": variations,
        "diffs": diffs,
        "artifacts": config.prompt.include_artifacts and config.evaluator.enable_artifacts,
        "per_model": {name: settings for name, settings in own.items() if name and settings != OwnSettings()},
    }


def _template_files(name: str | None, folder: Path, warn: Callable[[str], None]) -> dict[str, Path]:
    """Published configs name the folder from their own, or from the root of their repository."""
    if not name:
        return {}
    for root in (folder, *folder.resolve().parents[:3]):
        if (root / name).is_dir():
            return {path.stem: path for path in sorted((root / name).glob("*.txt"))}
    warn(f"prompt.template_dir is {name}, but {folder / name} is not a folder. The usual prompts are used.")
    return {}


def _template(path: Path, variations: dict[str, list[str]]) -> str:
    text, known = _text(path), (*PLACES[path.stem], *variations)
    try:
        unknown = [f"{{{place}}}" for place in places_in(text) if place not in known]
    except ValueError:
        unknown = ["a lone brace"]
    if unknown:
        raise BadInput(
            f"{path} has {unknown[0][:60]}, which is not filled in. Write {{{{ and }}}} for plain braces, "
            f"or use one of: {', '.join(known)}."
        )
    return text


def _text(path: Path) -> str:
    return read_small(path).decode("utf-8-sig", "replace").replace("\r\n", "\n").strip()
