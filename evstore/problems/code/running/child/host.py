"""Calls an OpenEvolve evaluator in a process forked from a warm one.

Only libraries are loaded before the fork. The evaluator itself runs afresh in each job, so that its
random generators, threads and caches are that job's own, as they would be in a new interpreter.
"""

from __future__ import annotations

import ast
import contextlib
import gc
import importlib
import importlib.machinery
import importlib.util
import inspect
import itertools
import math
import os
import random
import sys
import traceback
import types
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, Iterator  # noqa: UP035

NOTE_CHARS = 20_000
_NESTED = "\0"
"""Marks the numbers of an inner dict, which are kept but never taken for the score unasked."""


@dataclass
class EvaluationResult:
    """Stands in for OpenEvolve's class of this name."""

    metrics: dict[str, Any]
    artifacts: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, metrics: dict[str, Any]) -> EvaluationResult:
        return cls(metrics)

    def to_dict(self) -> dict[str, Any]:
        return self.metrics

    def has_artifacts(self) -> bool:
        return bool(self.artifacts)

    def get_artifact_keys(self) -> list[str]:
        return list(self.artifacts)


def stand_in_for_openevolve() -> None:
    """Where the package is installed its other modules still load, but not its slow `__init__`."""
    installed = importlib.util.find_spec("openevolve")
    package, module = types.ModuleType("openevolve"), types.ModuleType("openevolve.evaluation_result")
    package.__path__ = list(installed.submodule_search_locations or ()) if installed else []
    package.__spec__ = installed or importlib.machinery.ModuleSpec("openevolve", None, is_package=True)
    vars(module).update(EvaluationResult=EvaluationResult)
    vars(package).update(EvaluationResult=EvaluationResult, evaluation_result=module)
    EvaluationResult.__module__ = module.__name__
    sys.modules.update({package.__name__: package, module.__name__: module})


def libraries(*paths: Path) -> Iterator[tuple[str, list[str]]]:
    """What these files import at their top level, up to a statement that may configure a library."""
    for path in paths:
        try:
            statements = ast.parse(path.read_bytes()).body
        except (SyntaxError, ValueError):
            continue
        for statement in statements:
            if isinstance(statement, ast.Import):
                yield from ((alias.name, []) for alias in statement.names)
            elif isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
                yield statement.module, [alias.name for alias in statement.names]
            elif not isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)) and any(
                getattr(node, "attr", None) == "environ" for node in ast.walk(statement)
            ):
                return


def activate() -> None:
    """An evaluator that starts `python` means the one that has the task's packages."""
    ours, folders = str(Path(sys.executable).parent), os.get_exec_path()
    if sys.prefix != sys.base_prefix or ours not in folders:
        os.environ["PATH"] = os.pathsep.join([ours, *folders])


def warm_up(evaluator: str, program: str) -> Callable[[dict[str, Any]], dict[str, Any]]:
    folder = Path(evaluator).parent
    files = [path for path in (Path(evaluator), Path(program)) if path.is_file()]
    activate()
    stand_in_for_openevolve()
    for name, members in libraries(*files):
        top = name.partition(".")[0]
        if not (folder / top).exists() and not (folder / f"{top}.py").exists():
            # A library that does not load will say why when the evaluator imports it.
            with contextlib.suppress(Exception):
                __import__(name, fromlist=members)  # a member may be a module, as scipy's `signal` is
    if "numpy" in sys.modules and any(b"random" in path.read_bytes() for path in files):
        importlib.import_module("numpy.random")
    sys.dont_write_bytecode = True
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    try:
        code = compile(Path(evaluator).read_bytes(), evaluator, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        sys.exit(f"{evaluator} does not parse: {error}")
    # Under its file's name, a spawned process can import it to find a function.
    name = Path(evaluator).stem
    name = "evaluation_module" if name in sys.modules or "." in name else name
    flush()
    gc.freeze()

    def evaluate(request: dict[str, Any]) -> dict[str, Any]:
        # What it writes beside its own file, or beside a module that it imports, stays in the copy.
        copied = Path(request["folder"], request["file"])
        sys.path.insert(0, str(copied.parent))
        sys.argv[:] = [str(copied)]
        spec = importlib.util.spec_from_file_location(name, copied)
        assert spec is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        # Forks would otherwise share numpy's state, and a noisy evaluator would pass for an exact one.
        random.seed(request["seed"])
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed(request["seed"])
        try:
            exec(code, vars(module))
            return cascade(module, request)
        except BaseException as error:  # noqa: BLE001 - whatever a candidate raises is its result
            frames = error.__traceback__
            while frames is not None and frames.tb_frame.f_code.co_filename == __file__:
                frames = frames.tb_next
            return {"error": "".join(traceback.format_exception(type(error), error, frames))[-NOTE_CHARS:]}
        finally:
            flush()

    return evaluate


def flush() -> None:
    with contextlib.suppress(OSError, ValueError, AttributeError):
        sys.stdout.flush()
        sys.stderr.flush()


def cascade(module: types.ModuleType, request: dict[str, Any]) -> dict[str, Any]:
    thresholds, path = request["thresholds"], request["program"]
    measures: dict[str, float] = {}
    notes: dict[str, str] = {}
    missed = 0
    if thresholds is None or not hasattr(module, "evaluate_stage1"):
        absorb(module.evaluate(path, **request["arguments"]), measures, notes)
    else:
        absorb(module.evaluate_stage1(path), measures, notes)
        stages = [getattr(module, f"evaluate_stage{number}", None) for number in (2, 3)][: len(thresholds)]
        for stage, threshold in zip(itertools.takewhile(bool, stages), thresholds):  # noqa: B905
            if stage is None or missed or not standing(measures) >= threshold:
                missed += 1
            else:
                absorb(stage(path), measures, notes)
    return {
        "numbers": {name.replace(_NESTED, "."): value for name, value in measures.items()},
        "plain": [name for name in measures if _NESTED not in name],
        "texts": notes,
        "stages_missed": missed,
    }


def absorb(result: Any, measures: dict[str, float], notes: dict[str, str]) -> None:
    """Sort what a stage returned into numbers and text."""
    if inspect.iscoroutine(result):
        result = importlib.import_module("asyncio").run(result)
    if hasattr(result, "metrics"):
        result = {"metrics": result.metrics, "artifacts": getattr(result, "artifacts", None) or {}}
    if not isinstance(result, dict):
        raise TypeError(f"the evaluator returned {type(result).__name__}, not a dict or an EvaluationResult")
    for name, value in result.items():
        if name == "metrics" and isinstance(value, dict):
            absorb(value, measures, notes)
        elif name == "artifacts" and isinstance(value, dict):
            notes.update((str(key), as_text(item)) for key, item in value.items())
        elif is_number(value):
            measures[str(name)] = float(value)
        elif isinstance(value, dict) and value and all(map(is_number, value.values())):
            measures.update((f"{name}{_NESTED}{key}", float(item)) for key, item in value.items())
        elif name == "combined_score":
            measures[name] = math.nan if value is None else float(value)
        elif value is not None and as_text(value):
            notes[str(name)] = as_text(value)


def is_number(value: Any) -> bool:
    """numpy's and torch's scalars are; flags and arrays are not."""
    is_flag = type(value).__name__.startswith("bool")
    return hasattr(value, "__float__") and getattr(value, "ndim", 0) == 0 and not is_flag


def as_text(value: Any) -> str:
    return (
        value[:NOTE_CHARS].decode(errors="replace") if isinstance(value, bytes) else str(value)[:NOTE_CHARS]
    )


def standing(measures: dict[str, float]) -> float:
    """What OpenEvolve holds against a cascade's threshold: `combined_score`, or else the mean."""
    plain = [value for name, value in measures.items() if _NESTED not in name and name != "error"]
    numbers = [value for value in plain if not math.isnan(value)]
    return measures.get("combined_score", sum(numbers) / len(numbers) if numbers else math.nan)
