"""pi-autoresearch's `autoresearch.jsonl` or `.auto/log.jsonl`: a config, then a line an attempt."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import pyarrow as pa

from evstore.errors import BadInput
from evstore.importing import SourceRun
from evstore_analysis.importers.attempts import SourceAttempt, epoch_seconds, numeric
from evstore_analysis.importers.autoresearch.loop import free_id, loop_run
from evstore_analysis.importers.folders import UNREADABLE, Count, NothingYet, decoded
from evstore_analysis.importers.goals import objective_note
from evstore_analysis.importers.reading import file_text, kind_of, stem
from evstore_analysis.importers.roles import TableOptions
from evstore_analysis.importers.statuses import CRASH, KEEP, outcome_of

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
    """Such a log under any name. One that has no config line is left to be read as a table."""
    if not path.is_file() or kind_of(path) not in (".jsonl", ".ndjson", ".json", ".txt"):
        return False
    with pa.input_stream(path) as stream:
        # Without its zero bytes, UTF-16 is recognised too, and gets the message about its encoding.
        return bool(_CONFIG.search(stream.read(_HEAD_BYTES).replace(b"\0", b"")))


def read_session(log: Path, options: TableOptions) -> list[SourceRun]:
    """A run for each segment that has an attempt."""
    segments, missing = _segments(file_text(log, options.encoding))
    if not segments:
        raise NothingYet("It holds no attempt yet.")
    names = [stem(log), *(f"{stem(log)}-{number}" for number in range(2, len(segments) + 1))]
    return [
        _run(segment, log, name, missing if segment is segments[-1] else Counter())
        for segment, name in zip(segments, names, strict=True)
    ]


def _segments(text: str) -> tuple[list[_Segment], Counter[str]]:
    segments, missing = [_Segment()], Counter[str]()
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    unended = text.count("\n") + 1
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
            if number != unended or not isinstance(error, json.JSONDecodeError):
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
    metrics: dict[str, Any] = numeric(entry.metrics)
    remarks = {name: value for name, value in (entry.metrics or {}).items() if name not in metrics}
    said = {"commit": entry.commit if outcome == KEEP else None} | remarks | (entry.asi or {})
    if outcome == CRASH and entry.status != CRASH:
        said["status"] = entry.status
    # The end of a detail is where its cause is looked for.
    keys = sorted(
        (key for key in said if said[key] is not None), key=lambda key: (key == "error", "reason" in key)
    )
    return SourceAttempt(
        id,
        idea=entry.description,
        outcome=outcome,
        detail="\n".join(f"{key}: {said[key]}" for key in keys) or None,
        called=entry.iteration_tokens is not None,
        tokens=entry.iteration_tokens,
        metrics=metrics | {metric: entry.metric},
        timestamp=epoch_seconds(entry.timestamp) if isinstance(entry.timestamp, float) else None,
    )
