"""The programs that OpenEvolve saved: in its checkpoints, as its best, and in its trace if that is on."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec

from evstore_analysis.importers.folders import Folder, read_text
from evstore_analysis.importers.openevolve.program import Program

_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31 - 1)]
_UNREADABLE = (ValueError, RecursionError, msgspec.ValidationError)


class _Usage(msgspec.Struct):
    total_tokens: _Count | None = None
    model: str | None = None


class _Metadata(msgspec.Struct):
    changes: str | None = None
    parent_metrics: dict[str, Any] | None = None
    island: _Count | None = None
    token_usage: _Usage | None = None
    evolution_mode: str | None = None
    llm_model: str | None = None
    migrant: bool = False


class _Prompt(msgspec.Struct):
    user: str | None = None
    responses: list[str | None] = []


class _Saved(msgspec.Struct):
    id: str
    code: str | None = None
    parent_id: str | None = None
    iteration_found: _Count | None = None
    timestamp: Annotated[float, msgspec.Meta(ge=0, lt=1e11)] | None = None
    metrics: dict[str, Any] | None = None
    metadata: _Metadata | None = None
    prompts: dict[str, _Prompt] | None = None


def saved_programs(folder: Folder, missing: Counter[str]) -> Iterator[Program]:
    """The fullest account of a program comes first."""
    unread: dict[str, bool] = {}
    for path in sorted(_in_checkpoints(folder, "programs/*.json"), key=_checkpoint_number, reverse=True):
        if unread.setdefault(path.name, True):
            try:
                yield _program(_loads(read_text(path)))
                unread[path.name] = False
            except _UNREADABLE:
                continue
    missing["program files that are cut off or unreadable"] += sum(unread.values())
    for text in folder.texts("evolution_trace.jsonl"):
        for line in filter(str.strip, text.split("\n")):
            try:
                yield from _traced(_loads(line))
            except (*_UNREADABLE, TypeError):
                missing["lines of the trace that are cut off or unreadable"] += 1
    codes = {path.parent: path for path in best_files(folder)}
    for path in (
        *folder.files("best/best_program_info.json"),
        *_in_checkpoints(folder, "best_program_info.json"),
    ):
        try:
            info, code = _loads(read_text(path)), codes.get(path.parent)
            best = _program(
                info | {"iteration_found": info.get("iteration"), "code": code and read_text(code)}
            )
        except _UNREADABLE:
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


def _loads(text: str) -> dict[str, Any]:
    """The standard library's reader, as OpenEvolve writes NaN. Half a surrogate pair cannot be stored."""
    value = json.loads(text)
    if "\\ud" in text:
        value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return msgspec.convert(value, dict[str, Any])


def _program(fields: dict[str, Any]) -> Program:
    saved = msgspec.convert(fields, _Saved, strict=False)
    about = saved.metadata or _Metadata()
    program = Program(
        saved.id,
        saved.parent_id,
        "draw" if saved.parent_id else "seed",
        saved.iteration_found,
        about.island,
        content=saved.code,
        admitted=True,
        metrics=saved.metrics,
        timestamp=saved.timestamp,
    )
    # A migrant carries its original's changes and tokens. A copy that fills an empty island has none.
    if saved.parent_id and (
        about.migrant or (about.island is not None and about == _Metadata(island=about.island))
    ):
        program.origin, program.round = "copy", saved.iteration_found or None
        return program
    usage, asked = about.token_usage or _Usage(), next(iter((saved.prompts or {}).values()), _Prompt())
    program.operator, program.edit = about.evolution_mode, about.changes
    if about.changes and not about.evolution_mode:
        program.operator = "rewrite" if about.changes == "Full rewrite" else "diff"
    program.model, program.tokens = about.llm_model or usage.model, usage.total_tokens
    program.prompt, program.reply = asked.user, next(iter(asked.responses), None)
    program.parent_metrics = about.parent_metrics
    return program


def _traced(step: dict[str, Any]) -> Iterator[Program]:
    asked = (step.get("prompt") or {}) | {"responses": [step.get("llm_response")]}
    about = {"parent_metrics": step.get("parent_metrics"), "island": step.get("island_id")}
    child = {"id": step.get("child_id"), "code": step.get("child_code"), "metrics": step.get("child_metrics")}
    child |= {"parent_id": step.get("parent_id"), "iteration_found": step.get("iteration")}
    yield _program(child | {"metadata": (step.get("metadata") or {}) | about, "prompts": {"": asked}})
    parent = _program({"id": step.get("parent_id"), "code": step.get("parent_code")})
    yield Program(parent.source_id, content=parent.content)
