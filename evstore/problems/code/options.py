"""The options of a code search."""

from dataclasses import dataclass, field
from pathlib import Path

from evstore.models.options import ModelOptions
from evstore.search.options import AT_START


@dataclass(frozen=True, kw_only=True)
class CodeOptions(ModelOptions):
    sources: tuple[Path, ...] = ()
    evaluator: str | None = None
    config: Path | None = None
    python: Path | None = None
    minimize: str | None = field(default=None, metadata=AT_START)
    maximize: str | None = field(default=None, metadata=AT_START)
    lockstep: bool | None = field(default=None, metadata=AT_START)
