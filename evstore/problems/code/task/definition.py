"""A task as the user gave it. `Task` runs things and is never stored. `Settings` decide, and are stored."""

import math
import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from evstore.models.settings import ModelSettings
from evstore.problems.code.program import Changes, Files
from evstore.problems.code.running.supervisors import Limits
from evstore.problems.code.task.commands import Command
from evstore.problems.code.watching import Watch

TIMEOUTS_S = {"ideas": 900.0, "propose": 900.0, "validate": 900.0, "fitness": 2700.0, "holdout": 2700.0}
MEMORY_MB = 4096.0
OUTPUT_MB = 64.0

IdeasFrom = Literal["list", "command", "model", "nowhere"]
AGENTS = ("claude", "codex")
"""The coding agents that `propose` can name in one word."""

_TIME_WORDS = re.compile(
    r"\b((run|wall|cpu)?time|timing|(milli|micro|nano)?sec(ond)?s?|[mnuµ]?s|elapsed|duration|latency"
    r"|speed(up)?|throughput|[fqrt]ps|[gmt]?flops|p50|p9\d+)\b"
)

_shared_watch = lru_cache(maxsize=8)(Watch)
"""A `Watch` remembers its answers, and in a large repository those take a while."""


class Settings(ModelSettings, frozen=True, kw_only=True):
    source: str
    watch: tuple[str, ...]
    protect: tuple[str, ...] = ()
    proposer: Literal["command", "model", "mutation", "agent"]
    """An `agent` runs its own loop, and calls `evstore try`."""
    ideas_from: IdeasFrom = "nowhere"
    ideas: tuple[str, ...] = ()
    validates: bool = False
    attempts: int = 3
    lanes: int = 8
    patience: int = 5

    metric: str | None = None
    """What `minimize` or `maximize` names. None is `score`, `combined_score` or the only number."""
    minimizes: bool = False
    repeats: int | None = None
    """The most evaluations of one candidate. None leaves it to the gate."""
    holds_out: bool = False
    judge: str | None = None
    """None until a fork takes on a changed evaluator, and then its mark. Scores under two marks never mix."""
    judges: dict[str, str] = {}  # noqa: RUF012 - msgspec copies it
    """Then also the mark of each of its files."""

    games: int | Literal["auto"] = 5
    retry_limit: int = 3
    null_limit: int = 2

    pool_size: int = 16
    check_rounds: int = 4

    @property
    def watched(self) -> Watch:
        return _shared_watch(self.source, self.watch, self.protect)

    @property
    def timed(self) -> bool:
        """Whether the metric's name says that it is a time or a rate, which other work would disturb."""
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", self.metric or "").lower()
        return bool(_TIME_WORDS.search(words))

    def as_metric(self, score: float) -> float:
        """A score, of which more is always better, with the sign that the task printed."""
        return 0.0 - score if self.minimizes else score


@dataclass(frozen=True)
class Evaluator:
    """An OpenEvolve evaluator, and how to call it."""

    file: str
    thresholds: list[float] | None
    arguments: dict[str, Any]
    features: list[str]


@dataclass(frozen=True, kw_only=True)
class Task:
    folder: Path
    kind: Literal["games", "scores"]
    settings: Settings
    files: Files
    """The first program's watched files."""
    guarded: tuple[str, ...] = ()
    """The files that the commands name or import. A change to one stops the run."""
    judges: tuple[str, ...] = ()
    """Those of them that decide a score."""
    guards_watched: bool = True
    """Whether a change to a watched file of the task folder stops the run too."""
    pinned: Changes = field(default_factory=dict)
    """What copies get in place of these unwatched files and folders. None is nothing."""
    held_out: tuple[str, ...] = ()
    """The files and folders that would tell a proposer of the holdout."""
    unseen: tuple[str, ...] = ()
    """Those of them that `validate` and `fitness` do without too."""
    environments: tuple[str, ...] = ()
    """The virtual environments that the commands name. A copy has a link to each."""
    linked: tuple[str, ...] = ()
    """The data that the user lets commands use in place. A copy has a link to each."""
    twins: tuple[Path, ...] = ()
    """Other folders from which the task's package may be installed."""
    commands: dict[str, Command] = field(default_factory=dict)
    evaluator: Evaluator | None = None
    agent: str | None = None
    """One of `AGENTS`, if `propose` is just that word."""
    at_once: int | None = None
    """How many evaluations run together unless --workers is given. None is one for each core."""
    python: str | None = None
    key_names: tuple[str, ...] = ()
    """More variables that hold models' keys."""
    timeouts_s: dict[str, float] = field(default_factory=TIMEOUTS_S.copy)
    memory_mb: float = MEMORY_MB
    output_mb: float = OUTPUT_MB
    retry_wait_s: float | None = None
    model_timeout_s: float = 600
    model_retries: int = 5
    config_name: str | None = None
    default_draws: int | None = None

    def limits(self, step: str, most_s: float = math.inf) -> Limits:
        return Limits(min(self.timeouts_s[step], most_s), self.memory_mb, self.output_mb)
