"""An OpenEvolve output folder. No checkpoint holds the whole run, so all are read, with the logs."""

import math
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean
from typing import Any

import polars as pl

from evstore.errors import BadInput
from evstore.importing import COLUMNS, Source
from evstore_analysis.importers.folders import Folder, secrets_in
from evstore_analysis.importers.openevolve.logs import DECIMALS, Session, read_log
from evstore_analysis.importers.openevolve.program import Program
from evstore_analysis.importers.openevolve.saved import best_files, saved_programs

_SIGNS = ("checkpoints/*/metadata.json", "checkpoint_*/programs", "programs/*.json", "logs/openevolve_*.log")
_FAILURE_METRICS = {"error", "timeout", "stage1_passed"}
_SCORE, _MEAN = "combined_score", "mean_of_metrics"
_SHORT_ID = 8


@dataclass
class _Run:
    sessions: list[Session] = field(default_factory=list)
    programs: dict[str, Program] = field(default_factory=dict)
    migrants: dict[str, Program] = field(default_factory=dict)

    def knows(self, id: str | None) -> bool:
        return id is not None and (id in self.programs or id[:_SHORT_ID] in self.migrants)


def output_folder(path: Path) -> Path | None:
    """An output folder, its checkpoints or one of them, or a task folder with the usual output folder."""
    homes = (path, path / "openevolve_output")
    return next((home for home in homes if any(any(home.glob(sign)) for sign in _SIGNS)), None)


def read(path: Path) -> list[Source]:
    """A source for each run, as OpenEvolve writes every run of a task into the same folder."""
    folder, unreadable = Folder(path), Counter[str]()
    logs = folder.texts("logs/*.log")
    runs = _logged_runs([read_log(text, number) for number, text in enumerate(logs)])
    saved: dict[str, Program] = {}
    for program in saved_programs(folder, unreadable):
        saved.setdefault(program.source_id, program).learn(program)
    for program in sorted(saved.values(), key=lambda program: program.timestamp or math.inf):
        homes = (run for id in (program.source_id, program.parent) for run in runs if run.knows(id))
        run = next(homes, runs[-1])
        if logged := run.programs.get(program.source_id):
            program.learn(logged)
        run.programs[program.source_id] = program
    if not (runs := [run for run in runs if run.programs]):
        raise BadInput("Neither its checkpoints nor its logs hold a program.")
    # By default the output folder is inside the task's, which gives the run its name and holds its config.
    task = Folder(folder.path.parent) if folder.path.name == "openevolve_output" else folder
    configs = [text for home in {folder, task} for text in home.texts("*.y*ml")]
    shared = {
        "secrets": secrets_in([*logs, *configs]),
        "suffix": next((p.suffix for p in best_files(folder)), None),
    }
    name = task.path.name
    return [
        _source(run, name + f"-{number}" * (number > 1), unreadable if run is runs[-1] else Counter(), shared)
        for number, run in enumerate(runs, 1)
    ]


def _logged_runs(sessions: list[Session]) -> list[_Run]:
    runs: list[_Run] = []
    for session in (session for session in sessions if session.programs):
        if session.resumed and runs:
            parents = (program.parent for program in session.programs.values())
            run = next((run for parent in parents for run in runs if run.knows(parent)), runs[-1])
        else:
            runs.append(run := _Run())
        earlier_s = sum(earlier.elapsed_s for earlier in run.sessions)
        for program in session.programs.values():
            program.elapsed_s = (program.elapsed_s or 0) + earlier_s
        run.sessions.append(session)
        run.programs |= session.programs
        run.migrants |= session.migrants
    return runs or [_Run()]


def _source(run: _Run, name: str, unreadable: Counter[str], shared: dict[str, Any]) -> Source:
    programs = _completed(run)
    metrics = [_numeric(p.rounded_metrics if p.metrics is None else p.metrics) for p in programs]
    objective = _SCORE if any(_SCORE in values for values in metrics) else _MEAN
    models = run.sessions[0].models if run.sessions else []
    for program, values in zip(programs, metrics, strict=True):
        if values.get("error") == 0 and values.keys() <= _FAILURE_METRICS:
            # OpenEvolve's mark for an evaluation that crashed or timed out. It is no score.
            values.clear()
            program.failed = True
        elif values and objective == _MEAN:
            values[_MEAN] = mean(values.values())
        if len(models) == 1:
            program.model = program.model or models[0]
    kinds = {column: kind for column, kind in COLUMNS.items() if hasattr(programs[0], column)}
    rounded = (p.metrics is None and bool(values) for p, values in zip(programs, metrics, strict=True))
    candidates = pl.DataFrame({column: [getattr(p, column) for p in programs] for column in kinds}, kinds)
    names = dict.fromkeys(name for values in metrics for name in values)
    began = min((p.timestamp for p in programs if p.timestamp and p.origin == "seed"), default=None)
    return Source(
        name=name,
        format="openevolve",
        candidates=candidates.with_columns(
            called=pl.col("origin") == "draw",
            decimals=pl.Series([DECIMALS if is_rounded else None for is_rounded in rounded], dtype=pl.Int32),
        ),
        measures=pl.DataFrame(
            {n: [values.get(n) for values in metrics] for n in names}, dict.fromkeys(names, pl.Float64)
        ),
        objective=objective if names else None,
        higher_is_better=True,
        no_op="content",
        unique_ids=True,
        random_seed=run.sessions[0].random_seed if run.sessions else None,
        settings={"models": ", ".join(models)} if models else {},
        started=None if began is None else datetime.fromtimestamp(began, UTC).replace(tzinfo=None),
        status=run.sessions[-1].status if run.sessions else None,
        elapsed_s=sum(session.elapsed_s for session in run.sessions) or None,
        missing=unreadable + _lost(run, programs),
        notes=_notes(run, programs, objective),
        **shared,
    )


def _completed(run: _Run) -> list[Program]:
    """The programs by iteration, each with what its children and copies tell of it."""
    programs = run.programs
    for id in {program.parent for program in programs.values()} - programs.keys():
        if id is not None and run.knows(id):
            programs[id] = Program(id)
    for program in programs.values():
        if migrant := run.migrants.get(program.source_id[:_SHORT_ID]):
            program.origin, program.round = "copy", migrant.round
            program.learn(migrant)
        program.origin = program.origin or ("draw" if program.parent or program.round else "seed")
    for program in sorted(programs.values(), key=lambda program: program.origin == "copy"):
        if (parent := programs.get(program.parent or "")) is None:
            continue
        if program.origin == "copy":
            parent.learn(Program("", content=program.content, metrics=program.metrics))
            program.round = max(program.round or 0, parent.round or 0)
        else:
            parent.learn(Program("", metrics=program.parent_metrics))
    return sorted(
        programs.values(), key=lambda p: (p.round or 0, p.origin == "copy", p.elapsed_s or 0, p.source_id)
    )


def _numeric(metrics: dict[str, Any] | None) -> dict[str, float]:
    """Flags are no scores, for OpenEvolve either."""
    numbers = {name: value for name, value in (metrics or {}).items() if type(value) in (int, float)}
    return {name: float(value) for name, value in numbers.items() if abs(value) < 1e308}


def _lost(run: _Run, programs: list[Program]) -> Counter[str]:
    drawn = [program for program in programs if program.origin == "draw"]
    last = max((program.round or 0 for program in drawn), default=0)
    # A program that the database rejected is logged without its iteration.
    rejected = sum(not (p.admitted or p.failed) for p in drawn)
    seen = len({p.round for p in drawn if p.admitted or p.failed}) + rejected
    unsaved = run.migrants.keys() - {p.source_id[:_SHORT_ID] for p in programs}
    return Counter(
        {"iterations that left no trace": last - seen, "migrants that left only a log line": len(unsaved)}
    )


def _notes(run: _Run, programs: list[Program], objective: str) -> list[str]:
    counts = Counter(program.origin for program in programs)
    notes = [f"Seeds: {counts['seed']:,}. Draws: {counts['draw']:,}. Free copies: {counts['copy']:,}."]
    if objective == _MEAN:
        notes.append(f"There is no {_SCORE}, so gains are in the mean of the metrics, as in OpenEvolve.")
    if not run.sessions:
        notes.append("No log was found. Import the whole output folder, as checkpoints drop programs.")
    if any(p.origin == "draw" and p.content is None and not p.failed for p in programs):
        notes.append(
            "To keep every program's code, run OpenEvolve with evolution_trace enabled and include_code."
        )
    return notes
