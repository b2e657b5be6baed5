"""What is known of one OpenEvolve program, gathered from wherever it was seen."""

from dataclasses import dataclass, fields
from typing import Any


@dataclass
class Program:
    """The fields that share a name with a column of an imported candidate mean the same."""

    source_id: str
    parent: str | None = None
    origin: str | None = None
    round: int | None = None
    lane: int | None = None
    operator: str | None = None
    edit: str | None = None
    content: str | None = None
    failed: bool | None = None
    admitted: bool | None = None
    elapsed_s: float | None = None
    model: str | None = None
    prompt: str | None = None
    reply: str | None = None
    error: str | None = None
    tokens: int | None = None
    metrics: dict[str, Any] | None = None
    rounded_metrics: dict[str, Any] | None = None
    parent_metrics: dict[str, Any] | None = None
    timestamp: float | None = None

    def learn(self, other: "Program") -> None:
        """Fill in what is not known yet."""
        for field in fields(self):
            if getattr(self, field.name) is None:
                setattr(self, field.name, getattr(other, field.name))
