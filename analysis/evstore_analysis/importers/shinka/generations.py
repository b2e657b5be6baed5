"""ShinkaEvolve's `gen_N` folders, each with a program, the one that it was made from, and its results."""

import re
from pathlib import Path
from typing import Any

import msgspec

from evstore_analysis.importers.attempts import SourceAttempt
from evstore_analysis.importers.folders import Folder
from evstore_analysis.importers.shinka.database import Proposed, StoredProgram, metrics_of


class _Metrics(msgspec.Struct):
    combined_score: Any = None
    public: dict[str, Any] | None = None
    private: dict[str, Any] | None = None


class _Correctness(msgspec.Struct):
    correct: bool = False
    error: Any = None


class _Request(msgspec.Struct):
    llm_cost: float | None = None
    llm_model: str | None = None
    patch_name: str | None = None
    patch_description: str | None = None


class _Memory(msgspec.Struct):
    """`meta_memory.json`, which has the whole record of the last few programs."""

    unprocessed_programs: list[StoredProgram] = []


def generation_attempts(folder: Folder) -> list[SourceAttempt]:
    homes = {int(home.name[4:]): home for home in folder.path.iterdir() if _is_generation(home)}
    memory = folder.document("meta_memory.json", _Memory) or _Memory()
    remembered = {(program.generation, program.code): program for program in memory.unprocessed_programs}
    attempts, firsts = [], dict[str | None, str]()
    for number in sorted(homes):
        home = Folder(homes[number])
        attempt, code = _attempt(home, number), home.text("main.*")
        if code is None and not attempt.failed:
            continue
        if program := remembered.get((number, code or "")):
            attempt.learn(program.attempt())
        attempt.content, attempt.parent = code, firsts.get(_trimmed(home.text("original.*")))
        if code is not None:
            firsts.setdefault(_trimmed(code), attempt.source_id)
        attempts.append(attempt)
    add_errors(attempts, folder)
    return attempts


def add_errors(attempts: list[SourceAttempt], folder: Folder) -> None:
    """The database says that a program failed, and only its folder says why."""
    for attempt in (attempt for attempt in attempts if attempt.failed and attempt.content is not None):
        said = folder.document(f"gen_{attempt.round}/results/correct.json", _Correctness)
        if said and said.error:
            attempt.detail = str(said.error)


def _trimmed(code: str | None) -> str | None:
    """ShinkaEvolve takes the spaces off the ends of a parent's lines before it edits them."""
    return code and "\n".join(line.rstrip() for line in code.rstrip().split("\n"))


def _is_generation(home: Path) -> bool:
    return bool(re.fullmatch(r"gen_\d{1,9}", home.name)) and home.is_dir() and not home.is_symlink()


def _attempt(home: Folder, number: int) -> SourceAttempt:
    if failure := home.document("failure.json", Proposed):
        return failure.failure(home.path.name, number)
    attempt = (
        _proposed(home).attempt(home.path.name, number) if number else SourceAttempt("gen_0", None, "seed", 0)
    )
    attempt.edit, attempt.reply = home.text("edit.diff"), home.text("search_replace.txt")
    if scored := home.document("results/metrics.json", _Metrics):
        attempt.metrics = metrics_of(scored.combined_score, scored.public, scored.private)
    if checked := home.document("results/correct.json", _Correctness):
        attempt.failed, attempt.admitted = not checked.correct, checked.correct
    return attempt


def _proposed(home: Folder) -> Proposed:
    """Newer versions keep a note of each request. In older ones only the reply to a diff names its idea."""
    notes = (Folder(path.parent) for path in home.files("attempts/*/*/*/metadata.json"))
    requests = [request for note in notes if (request := note.document("metadata.json", _Request))]
    last, reply = requests[-1] if requests else _Request(), home.text("search_replace.txt")
    costs = [request.llm_cost for request in requests if request.llm_cost is not None]
    return Proposed(
        patch_type="full" if home.files("rewrite.txt") else None if reply is None else "diff",
        patch_name=last.patch_name or _tagged("NAME", reply),
        patch_description=last.patch_description or _tagged("DESCRIPTION", reply),
        model_name=last.llm_model,
        api_costs=sum(costs) if costs else None,
    )


def _tagged(tag: str, reply: str | None) -> str | None:
    inside, closed, _ = (reply or "").partition(f"<{tag}>")[2].partition(f"</{tag}>")
    return inside.strip() if closed else None
