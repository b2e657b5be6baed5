"""What an importer has read of one run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

import polars as pl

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
    "call_s": pl.Float64,
}


@dataclass(frozen=True, kw_only=True)
class Source:
    name: str
    format: str
    candidates: pl.DataFrame
    """Any of `COLUMNS`, in the order of making. `source_id` and `origin` are needed."""
    measures: pl.DataFrame
    """A column for each measure, and a row for each candidate. NaN and infinity count as missing."""
    objective: str | None
    """The measure that losses and gains are in. Without one they stay NULL."""
    higher_is_better: bool = False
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
    missing: Counter[str] = field(default_factory=Counter)
    """Counts of what only the importer can see to be missing, each under a plural phrase."""
    notes: Sequence[str] = ()
