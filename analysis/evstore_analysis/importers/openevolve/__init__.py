"""An output folder of OpenEvolve, or of SkyDiscover, which writes nearly the same.

No checkpoint holds the whole run, so all are read, with the logs.
"""

from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from statistics import mean
from typing import Any

import yaml

from evstore.importing import SourceRun
from evstore_analysis.importers.attempts import SourceAttempt, numeric, origins_note, run_of
from evstore_analysis.importers.folders import Folder, NothingYet
from evstore_analysis.importers.openevolve.joining import SHORT_ID, Evolution, evolutions
from evstore_analysis.importers.openevolve.logs import read_log
from evstore_analysis.importers.openevolve.saved import best_files, feature_dimensions, saved_programs

_SIGNS = (
    "checkpoints/*/metadata.json", "checkpoint_*/programs", "programs/*.json", "logs/openevolve_*.log",
    "best/best_program_info.json",
)  # fmt: skip
_FAILURE_METRICS = {"error", "timeout", "stage1_passed"}
_SCORE, _MEAN = "combined_score", "mean_of_metrics"
_SILENCE = timedelta(days=2)
"""A log that has been quiet for longer is of a run that was killed, whatever its time zone."""


def is_output(path: Path) -> bool:
    """An output folder, its checkpoints or one of them."""
    return any(any(path.glob(sign)) for sign in _SIGNS)


def is_skydiscover(path: Path) -> bool:
    folder = Folder(path)
    if any(b" - skydiscover." in _head(log) for log in folder.files("logs/*.log")):
        return True
    homes = ("programs", "checkpoint_*/programs", "checkpoints/*/programs")
    program = next((file for home in homes for file in path.glob(f"{home}/*.json") if file.is_file()), None)
    return program is not None and b'"solution":' in _head(program)


def read(path: Path, tool: str) -> list[SourceRun]:
    """A source for each run, as every run of a task is written into the same folder."""
    folder, unreadable = Folder(path), Counter[str]()
    logs = folder.texts("logs/*.log")
    sessions = [read_log(text, number) for number, text in enumerate(logs)]
    if not (runs := evolutions(sessions, saved_programs(folder, unreadable))):
        raise NothingYet("Neither its checkpoints nor its logs hold a program.")
    # By default the output folder is inside the task's, which gives the run its name and holds its config.
    task = Folder(folder.path.parent) if folder.path.name == "openevolve_output" else folder
    configs = [text for home in {folder, task} for text in home.texts("*.y*ml")]
    features = feature_dimensions(folder, unreadable) or _configured_features(task)
    sources = []
    for number, run in enumerate(runs, 1):
        is_last = run is runs[-1]
        about = {
            "name": task.path.name + (f"-{number}" if number > 1 else ""),
            "format": tool,
            "configs": [*logs, *configs],
            "suffix": next((file.suffix for file in best_files(folder)), None),
            "status": _status(run, folder) if is_last else run.sessions[-1].status or "interrupted",
        }
        logged = {name for session in run.sessions for name in session.features}
        sources.append(_source(run, logged or features, unreadable if is_last else Counter(), about))
    return sources


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(200)


def _configured_features(task: Folder) -> set[str]:
    try:
        return set(map(str, yaml.safe_load(task.text("config.y*ml") or "")["database"]["feature_dimensions"]))
    except (yaml.YAMLError, RecursionError, TypeError, KeyError):
        return set()


def _status(run: Evolution, folder: Folder) -> str | None:
    if not run.sessions:
        return "finished" if folder.files("best/*") else None
    last = run.sessions[-1]
    is_quiet = last.ended is not None and datetime.now() - last.ended > _SILENCE
    return last.status or ("interrupted" if is_quiet else None)


def _source(run: Evolution, features: set[str], unreadable: Counter[str], about: dict[str, Any]) -> SourceRun:
    programs = run.completed()
    objective = _SCORE if any(_SCORE in numeric(program.metrics) for program in programs) else _MEAN
    models = run.sessions[0].models if run.sessions else []
    for program in programs:
        values, error = numeric(program.metrics), (program.metrics or {}).get("error")
        if values.get("error") == 0 and values.keys() <= _FAILURE_METRICS:
            # The tool's own mark for an evaluation that crashed or timed out. It is no score.
            if (program.metrics or {}).get("timeout"):
                program.detail = program.detail or "timed out"
            program.failed, values = True, {}
        elif error and isinstance(error, str) and not values.get(_SCORE):
            program.failed = True
        elif values and objective == _MEAN:
            values[_MEAN] = mean([v for name, v in values.items() if name not in features] or values.values())
        program.metrics, program.called = values, program.origin == "draw"
        program.decimals = program.decimals if values else None
        if len(models) == 1:
            program.model = program.model or models[0]
    return run_of(
        programs,
        objective=objective,
        higher_is_better=True,
        no_op="content",
        unique_ids=True,
        random_seed=run.sessions[0].random_seed if run.sessions else None,
        settings={"models": ", ".join(models)} if models else {},
        elapsed_s=sum(session.elapsed_s for session in run.sessions) or None,
        missing=unreadable + _lost(run, programs),
        notes=_notes(run, programs, objective, features, about["format"]),
        **about,
    )


def _lost(run: Evolution, programs: list[SourceAttempt]) -> Counter[str]:
    drawn = [program for program in programs if program.origin == "draw"]
    last = max((program.round or 0 for program in drawn), default=0)
    # A program that the database rejected is logged without its iteration.
    rejected = sum(not (p.admitted or p.failed) for p in drawn)
    seen = len({p.round for p in drawn if p.admitted or p.failed}) + rejected
    unsaved = run.migrants.keys() - {p.source_id[:SHORT_ID] for p in programs}
    return Counter(
        {"iterations that left no trace": last - seen, "migrants that left only a log line": len(unsaved)}
    )


def _notes(
    run: Evolution, programs: list[SourceAttempt], objective: str, features: set[str], tool: str
) -> list[str]:
    notes = [origins_note(programs)]
    if any(_MEAN in (program.metrics or ()) for program in programs) and objective == _MEAN:
        left_out = sorted(features & {name for program in programs for name in program.metrics or ()})
        but = f" but {', '.join(left_out)}" if left_out else ""
        notes.append(f"There is no {_SCORE}, so gains are in the mean of the metrics{but}, as in the tool.")
    if not run.sessions:
        notes.append("No log was found. Import the whole output folder, as checkpoints drop programs.")
    if tool == "openevolve" and any(
        p.origin == "draw" and p.content is None and not p.failed for p in programs
    ):
        notes.append(
            "To keep every program's code, run OpenEvolve with evolution_trace enabled and include_code."
        )
    return notes
