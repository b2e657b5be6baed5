"""What an importer has read of one run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

import polars as pl

from evstore.rules.objectives import Goal

COLUMNS: dict[str, Any] = {
    "source_id": pl.String,
    "parent": pl.String,  # a source_id, as is the donor
    "donor": pl.String,
    "origin": pl.String,  # seed, draw, merge or copy
    "round": pl.Int32,
    "epoch": pl.Int32,
    "lane": pl.Int32,
    "operator": pl.String,
    "element": pl.String,
    "edit": pl.String,
    "content": pl.String,
    "files": pl.String,  # in place of a content: a JSON object of texts by their names
    "idea": pl.String,
    "outcome": pl.String,  # as in the view `results`
    "detail": pl.String,  # what its evaluation said, with any error last
    "failed": pl.Boolean,
    "admitted": pl.Boolean,
    "evicted_round": pl.Int32,
    "decimals": pl.Int32,  # set where the source has only rounded measures
    "evaluator": pl.Float64,
    "elapsed_s": pl.Float64,
    "called": pl.Boolean,  # a model was called for it, and the columns below say more
    "model": pl.String,
    "prompt": pl.String,
    "reply": pl.String,
    "error": pl.String,
    "tokens": pl.Int64,
    "cost": pl.Float64,  # in dollars
    "call_s": pl.Float64,
}


@dataclass(frozen=True, kw_only=True)
class SourceRun:
    """One run of another program. Only `name`, `format`, `candidates`, `measures` and `goal` are needed."""

    name: str
    format: str
    candidates: pl.DataFrame
    """Any of `COLUMNS`, in the order of making. `source_id` and `origin` are needed."""
    measures: pl.DataFrame
    """A column for each measure, and a row for each candidate. NaN and infinity count as missing."""
    goal: Goal | None
    """Its objectives and constraints, each a measure by name. Without one, losses and gains stay NULL."""
    best_is_admitted: bool = False
    """Only an admitted candidate can be the result, as in a loop that undoes the others."""
    best: str | None = None
    """The source's own result. It counts only if its score is lost, and so cannot compete."""
    no_op: Literal["content", "measures", "either"] = "either"
    """What a no-op shares with its parent. `either` is the content if both have one, else the measures."""
    uncompared: Sequence[str] = ()
    """Measures, such as a time, that differ even for a no-op."""
    unique_ids: bool = False
    """No other run has these ids, so a source that has lost files since its import is still known."""
    suffix: str | None = None
    random_seed: int | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    started: datetime | None = None
    status: str | None = "finished"
    """None if it was still going, or was killed."""
    elapsed_s: float | None = None
    secrets: Sequence[str] = field(default=(), repr=False)
    """Keys that the source gives away. They are hidden wherever they appear."""
    configs: Sequence[str] = field(default=(), repr=False)
    """The texts of its configs and logs. They are not stored, but the keys that they name are hidden too."""
    missing: Counter[str] = field(default_factory=Counter)
    """Counts of what only the importer can see to be missing, each under a plural phrase."""
    notes: Sequence[str] = ()
