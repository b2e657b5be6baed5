"""pi-autoresearch's `autoresearch.jsonl` or `.auto/log.jsonl`: a config, then a line an attempt."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from evstore.errors import BadInput
from evstore.importing import SourceRun
from evstore_analysis.importers.attempts import SourceAttempt
from evstore_analysis.importers.autoresearch.loop import CRASH, KEEP, free_id, loop_run, outcome_of
from evstore_analysis.importers.folders import UNREADABLE, Count, Folder, decoded
from evstore_analysis.importers.goals import objective_note
from evstore_analysis.importers.reading import file_text, stem
from evstore_analysis.importers.roles import TableOptions

_NAMES = (".auto/log.jsonl", "autoresearch.jsonl")
_CONFIG = re.compile(rb'"(metricName|bestDirection)"\s*:')
_HEAD_BYTES = 2**16


class _Config(msgspec.Struct, rename="camel"):
    metric_name: str | None = None
    best_direction: Literal["lower", "higher"] = "lower"


class _LogLine(msgspec.Struct, rename="camel"):
    status: str
    run: int | str | None = None
    commit: str | int | None = None
    metric: float | None = None
    metrics: dict[str, Any] | None = None
    description: str | None = None
    timestamp: Annotated[float, msgspec.Meta(ge=0, lt=1e14)] | str | None = None
    iteration_tokens: Count | None = None
    asi: dict[str, Any] | None = None
    """The agent's own notes."""


@dataclass
class _Segment:
    """Each config line begins one, with a baseline and perhaps a metric of its own."""

    metric: str = "metric"
    rises: bool = False
    entries: list[_LogLine] = field(default_factory=list)


def is_session(path: Path) -> bool:
    """Such a log under any name, or the folder of a project that has one."""
    if not path.is_file():
        return bool(_logs(path))
    if path.suffix.lower() not in (".jsonl", ".ndjson", ".json", ".txt"):
        return path.name == "autoresearch.jsonl.gz"
    with path.open("rb") as file:
        # Without its zero bytes, UTF-16 is recognised too, and gets the message about its encoding.
        head = file.read(_HEAD_BYTES).replace(b"\0", b"")
    return bool(_CONFIG.search(head)) or any(path.match(name) for name in _NAMES)


def read_session(path: Path, options: TableOptions) -> list[SourceRun]:
    """A run for each segment that has an attempt."""
    runs: list[SourceRun] = []
    for log in [path] if path.is_file() else _logs(path):
        name = stem(log) if path.is_file() else path.resolve().name
        name = log.resolve().parents[1].name if log.resolve().match(_NAMES[0]) else name
        segments, missing = _segments(file_text(log, options.encoding))
        for segment in segments:
            numbered = f"{name}-{len(runs) + 1}" if runs else name
            runs.append(_run(segment, log, numbered, missing if segment is segments[-1] else Counter()))
    if not runs:
        raise BadInput("It holds no attempt yet.")
    return runs


def _logs(path: Path) -> list[Path]:
    return [log for name in _NAMES for log in Folder(path).files(name)]


def _segments(text: str) -> tuple[list[_Segment], Counter[str]]:
    segments, missing = [_Segment()], Counter[str]()
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    for number, line in lines:
        try:
            fields = decoded(line, dict[str, Any])
            if fields.get("type") == "config":
                config = msgspec.convert(fields, _Config)
                metric = config.metric_name or segments[-1].metric
                segments.append(_Segment(metric, config.best_direction == "higher"))
            elif "status" in fields or "run" in fields:
                segments[-1].entries.append(msgspec.convert(fields, _LogLine, strict=False))
            else:
                missing["lines that are neither a config nor an attempt"] += 1
        except UNREADABLE as error:
            # A lost line could be a keep, and then every later parent would be wrong.
            if number != lines[-1][0] or not isinstance(error, json.JSONDecodeError):
                raise BadInput(f"Line {number} cannot be read: {error}. Mend or delete it.") from None
            missing["last lines that are cut off"] += 1
    if segments[0].entries:
        raise BadInput(
            "No config line comes before its first attempt, so it does not say what is better."
            ' Put one on top, such as {"type": "config", "metricName": "seconds", "bestDirection": "lower"}'
        )
    return [segment for segment in segments if segment.entries], missing


def _run(segment: _Segment, log: Path, name: str, missing: Counter[str]) -> SourceRun:
    taken: set[str] = set()
    attempts = [
        _attempt(entry, free_id(str(entry.run or row), row, taken), segment.metric)
        for row, entry in enumerate(segment.entries, 1)
    ]
    # An attempt that is undone is never committed: its line names the commit that it started from.
    commits = [
        str(e.commit) if a.outcome == KEEP else None for e, a in zip(segment.entries, attempts, strict=True)
    ]
    notes = [objective_note(segment.metric, segment.rises)]
    about = {"name": name, "format": "pi-autoresearch", "missing": missing}
    return loop_run(attempts, commits, log, segment.metric, segment.rises, notes, **about)


def _attempt(entry: _LogLine, id: str, metric: str) -> SourceAttempt:
    outcome = outcome_of(entry.status)
    said = {"commit": entry.commit if outcome == KEEP else None} | (entry.asi or {})
    if outcome == CRASH and entry.status != CRASH:
        said["status"] = entry.status
    # The end of a detail is where its cause is looked for.
    keys = sorted(
        (key for key in said if said[key] is not None), key=lambda key: (key == "error", "reason" in key)
    )
    is_timed = isinstance(entry.timestamp, float)
    return SourceAttempt(
        id,
        idea=entry.description,
        outcome=outcome,
        detail="\n".join(f"{key}: {said[key]}" for key in keys) or None,
        called=entry.iteration_tokens is not None,
        tokens=entry.iteration_tokens,
        metrics=(entry.metrics or {}) | {metric: entry.metric},
        timestamp=_seconds(float(entry.timestamp or 0)) if is_timed else None,
    )


def _seconds(timestamp: float) -> float:
    """The tool writes milliseconds, and agents that keep such a log by hand write seconds."""
    return timestamp / 1000 if timestamp >= 1e11 else timestamp
