"""What the rig is asked to run, and what that comes to."""

import math
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from evstore.problems.code.program import Files, Program

Winner = Literal["candidate", "parent", "draw"]

DETAIL_CHARS = 8000
MAX_MEASURES = 200


class Form(msgspec.Struct, frozen=True, omit_defaults=True):
    """How a result was given. A candidate's is held against the source's."""

    metric: str | None = None
    """The name that was taken for the score, unless it is the usual one or the one that was asked for."""
    prints: int = 1
    unit: str | None = None
    """Of a time that was printed with one."""
    stages_missed: int = 0


class Outcome(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a step came to: its own fields, or an `error`."""

    error: str | None = None
    winner: Winner | None = None
    score: float | None = None
    """More is better: a metric to minimise is negated."""
    measures: dict[str, float] = {}
    """Every other number as it was printed, and a named metric too."""
    text: str = ""
    """What an agent or `ideas` printed, or an evaluator's artifacts."""
    program: Program | None = None
    seconds: float = 0.0
    refused: bool = False
    """The edit broke a rule, which `error` gives. It did not crash."""
    left_out: tuple[str, ...] = ()
    """The files that an agent changed in vain, because they are protected or not watched."""
    stderr: str = ""
    """Of an agent."""
    placeholder: float | None = None
    """The number that came beside an error text."""
    form: Form = Form()
    printed: str = ""
    """The end of what an evaluation that worked printed, if an agent may want to read it."""


@dataclass(frozen=True)
class Job:
    program: Program
    parent: Program
    seed: int
    stdin: str = ""
    most_s: float = math.inf
    """A time-out below the task's own."""
    fresh: bool = False
    """Whether the copy must hold nothing of earlier evaluations, not even their build output."""
    extra: Files = field(default_factory=dict)
    """Files for an agent to read in its copy. They are no part of its edit."""
    first: Outcome | None = None
    """The source's own outcome of this step. Without it the rig runs the source, if that comes to matter."""
