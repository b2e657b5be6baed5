"""For sources that tell of one candidate at a time: what is known of each, and the run that they make."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any

import polars as pl

from evstore.importing import COLUMNS, Goal, Objective, SourceRun
from evstore_analysis.wording import counted


@dataclass
class SourceAttempt:
    """One candidate. A field that shares its name with one of `evstore.importing.COLUMNS` means the same.

    `content` is a text, or a dict of texts by their names. `metrics` maps names to numbers, and its other
    values are left out. `timestamp` is in seconds since 1970. What the source does not say stays None.
    """

    source_id: str
    parent: str | None = None
    origin: str | None = None
    round: int | None = None
    lane: int | None = None
    donor: str | None = None
    operator: str | None = None
    element: str | None = None
    edit: str | None = None
    content: str | dict[str, str] | None = None
    idea: str | None = None
    outcome: str | None = None
    detail: str | None = None
    failed: bool | None = None
    admitted: bool | None = None
    decimals: int | None = None
    elapsed_s: float | None = None
    called: bool | None = None
    model: str | None = None
    prompt: str | None = None
    reply: str | None = None
    error: str | None = None
    tokens: int | None = None
    cost: float | None = None
    metrics: dict[str, Any] | None = None
    timestamp: float | None = None

    def learn(self, other: "SourceAttempt") -> None:
        """Fill in from `other` what is not known yet."""
        for field in fields(self):
            if getattr(self, field.name) is None:
                setattr(self, field.name, getattr(other, field.name))


def run_of(
    attempts: Sequence[SourceAttempt], *, objective: str | None, higher_is_better: bool = False, **about: Any
) -> SourceRun:
    """The run that these attempts make, in this order.

    Args:
        attempts: An attempt with no `origin` is a draw if it has a parent, and otherwise a seed.
        objective: The metric that the search was after. A failed attempt never competes on it, so
            its value there is kept as `failed_<objective>`, unless that is 0.
        higher_is_better: The direction of the objective.
        about: The other fields of `SourceRun`, of which `name` and `format` are needed.

    Example:
        run_of([SourceAttempt("a", metrics={"loss": 2})], objective="loss", name="mine", format="my-tool")
    """
    metrics = [_measured(attempt, objective) for attempt in attempts]
    names = dict.fromkeys(name for values in metrics for name in values)
    began = min((attempt.timestamp for attempt in attempts if attempt.timestamp), default=None)
    rows = [_row(attempt, began) for attempt in attempts]
    started = None if began is None else datetime.fromtimestamp(began, UTC).replace(tzinfo=None)
    if objective is not None and objective not in names:
        about["missing"] = Counter(about.get("missing")) + Counter(
            {f"candidates with no {objective}": len(rows)}
        )
    return SourceRun(
        candidates=pl.DataFrame({name: [row.get(name) for row in rows] for name in COLUMNS}, COLUMNS),
        measures=pl.DataFrame(
            {name: [values.get(name) for values in metrics] for name in names},
            dict.fromkeys(names, pl.Float64),
        ),
        goal=Goal((Objective(objective, higher_is_better),)) if objective in names else None,
        started=started,
        **about,
    )


def numeric(metrics: dict[str, Any] | None) -> dict[str, float]:
    """The finite numbers among `metrics`, in quotes or not. A flag is no number."""
    numbers = {}
    for name, value in (metrics or {}).items():
        with suppress(ValueError, OverflowError):
            if type(value) in (int, float, str) and math.isfinite(float(value)):
                numbers[name] = float(value)
    return numbers


def origins_note(attempts: Sequence[SourceAttempt]) -> str:
    """What an evolved run's candidates are."""
    counts = Counter(attempt.origin for attempt in attempts)
    note = f"It made {counted(counts['draw'], 'attempt')} from {counted(counts['seed'], 'first program')}."
    return note + (
        f" Copies between islands, which cost nothing: {counts['copy']:,}." if counts["copy"] else ""
    )


def epoch_seconds(timestamp: float) -> float:
    """Some write milliseconds since 1970, and some seconds. No run is from before 1973 or after 5000."""
    return timestamp / 1000 if timestamp >= 1e11 else timestamp


def _measured(attempt: SourceAttempt, objective: str | None) -> dict[str, float]:
    values = numeric(attempt.metrics)
    if not attempt.failed:
        return values
    # Tools write 0 for whatever a failure left unmeasured.
    return {f"failed_{name}" if name == objective else name: v for name, v in values.items() if v != 0}


def _row(attempt: SourceAttempt, began: float | None) -> dict[str, Any]:
    row = vars(attempt) | {"origin": attempt.origin or ("draw" if attempt.parent else "seed")}
    if attempt.elapsed_s is None and attempt.timestamp and began:
        row["elapsed_s"] = attempt.timestamp - began
    if isinstance(attempt.content, dict):
        row |= {"content": None, "files": json.dumps(attempt.content, sort_keys=True)}
    return row
