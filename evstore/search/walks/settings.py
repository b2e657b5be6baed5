"""The constants of a walking search. All of them are recorded in the run's settings."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from evstore.search.options import SETTING, Options

LANES = 8


@dataclass(frozen=True, kw_only=True)
class WalkOptions(Options):
    seeds: int = field(default=5, metadata=SETTING)
    epochs: int | None = field(default=None, metadata=SETTING)


class WalkSettings(msgspec.Struct, frozen=True, kw_only=True):
    loss_weights: tuple[float, ...]
    """The loss is the measures' sum under these. Integers keep it exact."""
    lanes: int = LANES
    lane_draws: int = 256
    merges: bool = True
    seeds: int = 5
    pool_size: int = 8
    halving_rounds: int = 3
    """The lanes narrow to the better half of their parents after each so many rounds of an epoch."""
    least_parents: int = 1
    check_rounds: int = 4
    front_size: int = 2
    patience: int = 5
    epochs: int | None = None
    least_gain: float = 0.005
    """The share of the score that a check or an epoch must win to count as a gain."""
    near_tie: float = 0.002
    """Of candidates whose scores are within this share of the best seen, the smallest is the result."""


def walk_settings(options: WalkOptions, **constants: Any) -> dict[str, Any]:
    """A run's settings, from the user's options over the problem's own `WalkSettings` constants."""
    asked = {name: getattr(options, name) for name in ("lanes", "seeds", "pool_size", "patience", "epochs")}
    chosen = constants | {name: value for name, value in asked.items() if value is not None}
    return dict(msgspec.to_builtins(WalkSettings(**chosen))) | options.rules.settings()
