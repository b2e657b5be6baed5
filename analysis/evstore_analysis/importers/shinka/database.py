"""ShinkaEvolve's database: a row for each program, and one for each proposal that made none."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec

from evstore.errors import BadInput
from evstore_analysis.importers.attempts import SourceAttempt
from evstore_analysis.importers.folders import UNREADABLE, Count, Timestamp, decoded

SCORE = "combined_score"
_JSON_COLUMNS = ("public_metrics", "private_metrics", "metadata")


class _Call(msgspec.Struct):
    content: str | None = None
    msg: str | None = None
    model_name: str | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    thinking_tokens: Count | None = None


class Proposed(msgspec.Struct):
    """A program's metadata, or the details of a failed proposal."""

    patch_type: str | None = None
    patch_name: str | None = None
    patch_description: str | None = None
    model_name: str | None = None
    api_costs: float | None = None
    embed_cost: float | None = None
    novelty_cost: float | None = None
    meta_cost: float | None = None
    llm_result: _Call | None = None
    stderr_log: str | None = None
    parent_id: str | None = None
    failure_reason: str | None = None
    copy_of: str | None = msgspec.field(default=None, name="_original_program_id")
    spawned_from: str | None = msgspec.field(default=None, name="_spawned_from_program_id")

    def attempt(self, id: str, generation: int) -> SourceAttempt:
        call = self.llm_result or _Call()
        costs = [self.api_costs, self.embed_cost, self.novelty_cost, self.meta_cost]
        return SourceAttempt(
            id,
            self.parent_id,
            "draw",
            generation,
            operator=self.patch_type,
            idea=": ".join(filter(None, (self.patch_name, self.patch_description))) or None,
            called=True,
            # A local model's name ends in its server's address.
            model=call.model_name or (self.model_name or "").partition("@")[0] or None,
            prompt=call.msg,
            reply=call.content,
            tokens=sum(filter(None, (call.input_tokens, call.output_tokens, call.thinking_tokens))) or None,
            cost=None if self.api_costs is None else sum(cost or 0 for cost in costs),
        )

    def failure(self, id: str, generation: int) -> SourceAttempt:
        attempt = self.attempt(id, generation)
        attempt.failed, attempt.admitted, attempt.error = True, False, self.failure_reason or "no program"
        return attempt


class StoredProgram(msgspec.Struct):
    id: str
    code: str
    generation: Count
    parent_id: str | None = None
    timestamp: Timestamp | None = None
    island_idx: Count | None = None
    code_diff: str | None = None
    combined_score: float | None = None
    correct: bool | None = None
    public_metrics: dict[str, Any] | None = None
    private_metrics: dict[str, Any] | None = None
    text_feedback: str | list[str] | None = None
    metadata: Proposed | None = None

    def attempt(self) -> SourceAttempt:
        about = self.metadata or Proposed()
        if original := about.spawned_from or about.copy_of:
            attempt = SourceAttempt(self.id, original, "copy", self.generation)
        elif self.parent_id is None and self.generation == 0:
            attempt = SourceAttempt(self.id, None, "seed", 0)
            if about.api_costs:
                attempt.learn(about.attempt(self.id, 0))
        else:
            attempt = about.attempt(self.id, self.generation)
            attempt.parent, attempt.edit = self.parent_id, self.code_diff
        feedback = self.text_feedback
        attempt.detail = ("\n".join(feedback) if isinstance(feedback, list) else feedback) or None
        attempt.failed, attempt.admitted = not self.correct, bool(self.correct)
        if attempt.failed:
            attempt.detail = about.stderr_log or attempt.detail
        attempt.lane, attempt.content, attempt.timestamp = self.island_idx, self.code, self.timestamp
        attempt.metrics = metrics_of(self.combined_score, self.public_metrics, self.private_metrics)
        return attempt


def metrics_of(score: Any, public: dict[str, Any] | None, private: dict[str, Any] | None) -> dict[str, Any]:
    """A private metric is one that the model is not shown."""
    hidden = {f"private_{name}": value for name, value in (private or {}).items()}
    return (public or {}) | hidden | {SCORE: score}


def stored_attempts(path: Path) -> list[SourceAttempt]:
    # From a copy, as SQLite writes beside a database even to read it.
    with TemporaryDirectory() as scratch:
        for ending in ("", "-wal"):
            if (part := Path(f"{path}{ending}")).is_file() and not (ending and part.is_symlink()):
                shutil.copyfile(part, Path(scratch, f"copy{ending}"))
        try:
            with closing(sqlite3.connect(Path(scratch, "copy"))) as database:
                database.row_factory = sqlite3.Row
                return _attempts(database)
        except (sqlite3.Error, *UNREADABLE) as error:
            raise BadInput(
                f"{path.name} is damaged, or not ShinkaEvolve's: {error}."
                " Move it away to import the gen_N folders alone."
            ) from None


def _attempts(database: sqlite3.Connection) -> list[SourceAttempt]:
    tables = {name for (name,) in database.execute("select name from sqlite_master where type = 'table'")}
    if "programs" not in tables:
        raise sqlite3.DatabaseError("it has no table of programs")
    attempts = []
    for row in map(dict, database.execute("select * from programs")):
        row |= {name: decoded(row[name], object) for name in _JSON_COLUMNS if row.get(name)}
        attempts.append(msgspec.convert(row, StoredProgram, strict=False).attempt())
    if "attempt_log" in tables:
        for row in database.execute(
            "select id, generation, details from attempt_log where status = 'failed'"
        ):
            failed = decoded(row["details"] or "{}", Proposed)
            attempts.append(failed.failure(f"attempt-{row['id']}", row["generation"]))
    return attempts
