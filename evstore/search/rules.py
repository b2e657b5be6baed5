"""The named switches of a run, and the decisions that follow from them.

`screened_out` and `survives` work alike on numbers and arrays, and compile under numba, so a lane's
inner loop and the fold decide with the same code.
"""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from evstore.errors import BadInput

Arm = Literal["before", "after"]

CHANGED, NO_OP, INVALID = VERDICTS = ("changed", "no-op", "invalid")
FULL_REWARD = 10**9
_ARMS = {"before": "before", "after": "after", "off": "before", "on": "after"}


class Rules(msgspec.Struct, frozen=True, kw_only=True):
    """Each rule is `after` (sound) or `before` (the flawed control). A run's settings hold them by name."""

    screen: Arm = "after"
    reward: Arm = "after"
    colour: Arm = "after"
    move: Arm = "after"
    normalize: Arm = "after"
    keep: Arm = "after"

    @classmethod
    def of(cls, settings: dict[str, Any]) -> "Rules":
        return msgspec.convert(settings, cls)

    @classmethod
    def preset(cls, arm: str) -> "Rules":
        return cls().changed(f"{name}={arm}" for name in cls.__struct_fields__)

    def changed(self, assignments: Iterable[str]) -> "Rules":
        """These rules after assignments such as `screen=before`."""
        values = self.settings()
        for assignment in assignments:
            name, _, value = (part.strip().lower() for part in assignment.partition("="))
            if name not in values:
                near = "".join(f" Did you mean {match}?" for match in get_close_matches(name, values, 1))
                raise BadInput(f"There is no rule {name!r}.{near} The rules are {', '.join(values)}.")
            if value not in _ARMS:
                raise BadInput(f"{assignment!r} sets no rule. Write {name}=before or {name}=after.")
            values[name] = _ARMS[value]
        return Rules.of(values)

    @property
    def name(self) -> str:
        arms = set(self.settings().values())
        return str(arms.pop()) if len(arms) == 1 else "custom"

    def settings(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self)


def screened_out(by_bytes: Any, same_bytes: Any, same_as_parent: Any) -> Any:
    """Whether the screen calls a draw a no-op. `by_bytes` is `rules.screen == "before"`."""
    return same_as_parent & (same_bytes | (by_bytes ^ True))


def survives(passed: Any, loss: Any, parent_loss: Any) -> Any:
    """Whether a valid draw that `passed` the screen becomes its lane's head."""
    return passed & (loss <= parent_loss)


def charged(rules: Rules, passed: ArrayLike) -> NDArray[np.bool_]:
    """Whether a draw counts against its operator."""
    return np.logical_or(passed, rules.reward == "after")


def reward(rules: Rules, gain: ArrayLike, parent_loss: ArrayLike) -> NDArray[np.int64]:
    """What an admitted draw earns: 1 for surviving, or its gain in billionths of the parent's loss."""
    gained = np.fmax(gain, 0.0)
    if rules.reward == "before":
        return np.ones_like(gained, dtype=np.int64)
    scale = np.fmax(np.abs(parent_loss), gained)
    return np.asarray(np.ceil(gained / np.where(scale > 0, scale, 1.0) * FULL_REWARD), dtype=np.int64)
