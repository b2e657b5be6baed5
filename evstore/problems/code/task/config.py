"""OpenEvolve's YAML config: the settings that we use, and the names of the rest."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
import yaml

from evstore.errors import BadInput
from evstore.problems.code.task.definition import MEMORY_MB
from evstore.problems.code.task.forms import Positive, nearest, read_small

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


class Config(msgspec.Struct):
    max_iterations: _Count | None = None
    diff_based_evolution: bool | None = None
    llm: _Llm = msgspec.field(default_factory=_Llm)
    prompt: _Prompt = msgspec.field(default_factory=_Prompt)
    database: _Database = msgspec.field(default_factory=_Database)
    evaluator: _Evaluator = msgspec.field(default_factory=_Evaluator)


_SECTIONS = {"llm": _Llm, "prompt": _Prompt, "database": _Database, "evaluator": _Evaluator}


def read_values(path: Path) -> dict[str, Any]:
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
    for prefix, (kind, table) in tables.items():
        for key in table:
            if key not in kind.__struct_fields__:
                near = nearest(key, kind.__struct_fields__, 0.82)
                yield prefix + key + (f" (did you mean {prefix}{near}?)" if near else "")


def system_message(config: Config, folder: Path) -> str | None:
    """The setting is the message itself, or the name of a file in `template_dir`."""
    message = config.prompt.system_message or config.llm.system_message or "system_message"
    if config.prompt.template_dir and re.fullmatch(r"[\w-]{1,100}", message):
        template = folder / config.prompt.template_dir / f"{message}.txt"
        if template.is_file():
            return read_small(template).decode("utf-8-sig", "replace").strip()
    return None if message == "system_message" else message.strip()
