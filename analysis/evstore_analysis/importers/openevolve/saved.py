"""The programs that were saved: in checkpoints, as the best, and in the trace if that is on."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from evstore_analysis.importers.attempts import SourceAttempt
from evstore_analysis.importers.folders import UNREADABLE, Count, Folder, Timestamp, decoded, read_text


class _TokenUsage(msgspec.Struct):
    total_tokens: Count | None = None
    model: str | None = None


class _Metadata(msgspec.Struct):
    changes: str | None = None
    parent_metrics: dict[str, Any] | None = None
    island: Count | None = None
    token_usage: _TokenUsage | None = None
    evolution_mode: str | None = None
    llm_model: str | None = None
    migrant: bool = False
    migrated_to: Count | None = None
    seeded_to_island: Count | None = None


class _Exchange(msgspec.Struct):
    user: str | None = None
    responses: list[str | None] = []


class _Saved(msgspec.Struct):
    id: str
    code: str | None = None
    solution: str | None = None
    """SkyDiscover's word for the code."""
    parent_id: str | None = None
    iteration_found: Count | None = None
    timestamp: Timestamp | None = None
    metrics: dict[str, Any] | None = None
    metadata: _Metadata | None = None
    changes_description: str | None = None
    artifacts_json: str | None = None
    artifacts: dict[str, Any] | None = None
    prompts: dict[str, _Exchange] | None = None


class _Checkpoint(msgspec.Struct):
    feature_stats: dict[str, Any] | None = None


def saved_programs(folder: Folder, missing: Counter[str]) -> Iterator[SourceAttempt]:
    """A program may come several times, each time with a part of what is known."""
    unread: dict[str, bool] = {}
    for path in sorted(_in_checkpoints(folder, "programs/*.json"), key=_checkpoint_number, reverse=True):
        if unread.setdefault(path.name, True):
            try:
                yield from _with_parent(_loads(read_text(path)))
                unread[path.name] = False
            except UNREADABLE:
                continue
    missing["program files that are cut off or unreadable"] += sum(unread.values())
    for text in folder.texts("evolution_trace.jsonl"):
        for line in filter(str.strip, text.split("\n")):
            try:
                yield from _traced(_loads(line))
            except (*UNREADABLE, TypeError):
                missing["lines of the trace that are cut off or unreadable"] += 1
    codes = {path.parent: path for path in best_files(folder)}
    for path in (
        *folder.files("best/best_program_info.json"),
        *_in_checkpoints(folder, "best_program_info.json"),
    ):
        try:
            info, code = _loads(read_text(path)), codes.get(path.parent)
            fields = {"iteration_found": info.get("iteration"), "code": code and read_text(code)}
            best = _program(msgspec.convert(info | fields, _Saved, strict=False))
        except UNREADABLE:
            missing["notes on the best program that are cut off or unreadable"] += 1
            continue
        # A checkpoint's note on its best names no parent, which does not make that a seed.
        best.origin = None
        yield best


def best_files(folder: Folder) -> list[Path]:
    return [*folder.files("best/best_program.*"), *_in_checkpoints(folder, "best_program.*")]


def _in_checkpoints(folder: Folder, pattern: str) -> list[Path]:
    return [path for home in ("", "checkpoint_*/", "checkpoints/*/") for path in folder.files(home + pattern)]


def _checkpoint_number(path: Path) -> int:
    return int(re.sub(r"\D", "", path.parent.parent.name) or 0)


def feature_dimensions(folder: Folder, missing: Counter[str]) -> set[str]:
    """The metrics that place a program in OpenEvolve's grid, as its checkpoints name them."""
    for path in _in_checkpoints(folder, "metadata.json"):
        try:
            if names := decoded(read_text(path), _Checkpoint).feature_stats:
                return set(names)
        except UNREADABLE:
            missing["checkpoints whose metadata.json is cut off or unreadable"] += 1
    return set()


def _loads(text: str) -> dict[str, Any]:
    return decoded(text, dict[str, Any])


def _with_parent(fields: dict[str, Any]) -> Iterator[SourceAttempt]:
    """A program, and then what it says of its parent's metrics."""
    saved = msgspec.convert(fields, _Saved, strict=False)
    yield (program := _program(saved))
    if program.origin == "draw" and program.parent and saved.metadata and saved.metadata.parent_metrics:
        yield SourceAttempt(program.parent, metrics=saved.metadata.parent_metrics)


def _program(saved: _Saved) -> SourceAttempt:
    about = saved.metadata or _Metadata()
    islands = (about.island, about.migrated_to, about.seeded_to_island)
    program = SourceAttempt(
        saved.id,
        saved.parent_id,
        "draw" if saved.parent_id else "seed",
        saved.iteration_found,
        next((island for island in islands if island is not None), None),
        content=saved.solution if saved.code is None else saved.code,
        admitted=True,
        metrics=saved.metrics,
        timestamp=saved.timestamp,
    )
    # A migrant carries its original's changes and tokens. A copy that fills an empty island has none.
    fills = saved.parent_id and about.island is not None and about == _Metadata(island=about.island)
    if fills or (saved.parent_id and about.migrant) or islands[1:] != (None, None):
        program.origin, program.round = "copy", saved.iteration_found or None
        return program
    usage, asked = about.token_usage or _TokenUsage(), next(iter((saved.prompts or {}).values()), _Exchange())
    program.operator, program.edit = about.evolution_mode, about.changes
    if about.changes and not about.evolution_mode:
        program.operator = "rewrite" if about.changes == "Full rewrite" else "diff"
    program.model, program.tokens = about.llm_model or usage.model, usage.total_tokens
    program.prompt, program.reply = asked.user, next(iter(asked.responses), None)
    program.idea, program.detail = saved.changes_description or None, _artifacts(saved)
    return program


def _artifacts(saved: _Saved) -> str | None:
    """What the evaluator had to say, with any traceback or error last."""
    said = dict(saved.artifacts or {})
    with suppress(*UNREADABLE):
        said |= _loads(saved.artifacts_json or "{}")
    if isinstance(error := (saved.metrics or {}).get("error"), str):
        said["error"] = error
    names = sorted(said, key=lambda name: name in ("stderr", "traceback", "error"))
    return "\n".join(f"{name}: {said[name]}" for name in names) or None


def _traced(step: dict[str, Any]) -> Iterator[SourceAttempt]:
    asked = (step.get("prompt") or {}) | {"responses": [step.get("llm_response")]}
    about = {"parent_metrics": step.get("parent_metrics") or {}, "island": step.get("island_id")}
    child = {"id": step.get("child_id"), "code": step.get("child_code"), "metrics": step.get("child_metrics")}
    child |= {"parent_id": step.get("parent_id"), "iteration_found": step.get("iteration")}
    yield from _with_parent(
        child | {"metadata": (step.get("metadata") or {}) | about, "prompts": {"": asked}}
    )
    parent = msgspec.convert({"id": step.get("parent_id"), "code": step.get("parent_code")}, _Saved)
    yield SourceAttempt(parent.id, content=parent.code)
