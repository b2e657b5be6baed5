"""What a user asks of a run. Each kind of run brings its own options, as a subclass of `Options`."""

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from evstore.errors import BadInput
from evstore.rules.switches import Rules

AT_START = {"when": "start"}
"""Marks an option that only a new run takes."""

SETTING = {"when": "any"}
"""Marks an option that `resume` and `fork` write over the run's setting of the same name."""

_OTHERS = ("db", "name", "draws", "time_s")
"""The keywords that come beside the options."""
_COUNTS = ("lanes", "seeds", "pool_size", "epochs", "patience", "workers")


@dataclass(frozen=True, kw_only=True)
class Budget:
    """When to stop. It changes no decision, so a short run is the start of a longer one."""

    time_s: float | None = None
    draws: int | None = None
    rounds: int | None = None

    def __post_init__(self) -> None:
        _check_positive({name: limit for name, limit in asdict(self).items() if name != "rounds"})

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
    """The options of every kind. None is the problem's default."""

    target: Path | None = None
    """The image or task folder. On resume and fork it is the user's TASK, or None."""
    random_seed: int = field(default=0, metadata=AT_START)
    rules: Rules = field(default_factory=Rules)
    lanes: int | None = field(default=None, metadata=SETTING)
    pool_size: int | None = field(default=None, metadata=SETTING)
    patience: int = field(default=5, metadata=SETTING)
    workers: int | None = None
    cluster: str | None = None
    warn: Callable[[str], None] = warnings.warn
    """Tells the user something that does not stop the run."""


K = TypeVar("K", bound=Options)


@dataclass(frozen=True)
class Request:
    """The options that were given, before the kind of run is known. `spell` names one as the user did."""

    given: Mapping[str, Any]
    warn: Callable[[str], None] = warnings.warn
    spell: Callable[[str], str] = str

    def __post_init__(self) -> None:
        given = {key: value for key, value in self.given.items() if not _is_absent(value)}
        object.__setattr__(self, "given", given)
        _check_positive({key: given.get(key) for key in _COUNTS})
        if not 0 <= given.get("random_seed", 0) < 2**63:
            raise BadInput(f"The random seed must be from 0 to 2**63 - 1, not {given['random_seed']}.")

    @property
    def target(self) -> Path | None:
        return self.given.get("target")

    def options(self, kind: type[K], what: str, rules: Rules, *, started: bool = False) -> K:
        """As the options of `what`. One that it would ignore is refused."""
        known = {option.name: option.metadata for option in fields(kind) if option.name != "warn"}
        for key in self.given:
            if key not in known:
                near = "".join(
                    f" Did you mean {self.spell(n)}?" for n in get_close_matches(key, [*known, *_OTHERS], 1)
                )
                raise BadInput(f"{self.spell(key)} is not an option of {what}.{near or ' Leave it out.'}")
            if started and known[key] == AT_START:
                raise BadInput(f"{self.spell(key)} is fixed once a run has started. Start a new run with it.")
        return kind(**self.given, rules=rules, warn=self.warn)

    def settings(self, kind: type[Options]) -> dict[str, Any]:
        """Those that change the settings of a run that has started."""
        names = (option.name for option in fields(kind) if option.metadata == SETTING)
        return {name: self.given[name] for name in names if name in self.given}


def _is_absent(value: Any) -> bool:
    return value is None or (isinstance(value, tuple) and not value)


def _check_positive(values: Mapping[str, Any]) -> None:
    for key, value in values.items():
        if value is not None and not 0 < value < math.inf:
            raise BadInput(f"{key.removesuffix('_s')} must be a number above 0, not {value}.")
