"""What a user asks of a run. The fields are the options of `evstore run`; None is the problem's default."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from warnings import warn

from evstore.errors import BadInput
from evstore.search.rules import Rules
from evstore.search.spec import check_run_name

_COUNTS = ("lanes", "seeds", "pool_size", "epochs", "patience", "workers")


@dataclass(frozen=True, kw_only=True)
class Budget:
    """When to stop. It changes no decision, so a short run is the start of a longer one."""

    time_s: float | None = None
    draws: int | None = None
    rounds: int | None = None

    def __bool__(self) -> bool:
        return (self.time_s, self.draws, self.rounds) != (None, None, None)

    def spent(self, elapsed_s: float, draws: int, rounds: int) -> str | None:
        """Which part of it is used up, if any."""
        limits = (
            ("time", self.time_s, elapsed_s),
            ("draws", self.draws, draws),
            ("rounds", self.rounds, rounds),
        )
        return next((name for name, limit, used in limits if limit is not None and used >= limit), None)


@dataclass(frozen=True, kw_only=True)
class Options:
    target: Path | None = None
    """The image or task folder. On resume and fork it is the user's TASK, or None."""
    sources: tuple[Path, ...] = ()
    random_seed: int = 0
    rules: Rules = field(default_factory=Rules)
    lanes: int | None = None
    seeds: int = 5
    pool_size: int | None = None
    epochs: int | None = None
    patience: int = 5
    evaluator: str | None = None
    models: tuple[str, ...] = ()
    base_url: str | None = None
    goal: str | None = None
    max_model_calls: int | None = None
    config: Path | None = None
    python: Path | None = None
    workers: int | None = None
    cluster: str | None = None
    problem: Any = None
    """A user's own, given to `evstore.run`."""
    warn: Callable[[str], None] = warn
    """Tells the user something that does not stop the run."""


def check_request(options: Options, budget: Budget, name: str | None) -> None:
    for key, value in ({key: getattr(options, key) for key in _COUNTS} | asdict(budget)).items():
        if value is not None and not 0 < value < math.inf:
            raise BadInput(f"{key.removesuffix('_s')} must be a number above 0, not {value}.")
    if not 0 <= options.random_seed < 2**63:
        raise BadInput(f"The random seed must be from 0 to 2**63 - 1, not {options.random_seed}.")
    if name is not None:
        check_run_name(name)
