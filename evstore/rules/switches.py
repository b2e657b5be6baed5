"""The named switches of a run. Each is `after` (sound) or `before` (the flawed control)."""

from collections.abc import Iterable
from typing import Any, Literal, Self

import msgspec

from evstore.errors import BadInput, did_you_mean

Arm = Literal["before", "after"]
_ARMS = {"before": "before", "after": "after", "off": "before", "on": "after"}


class Rules(msgspec.Struct, frozen=True, kw_only=True):
    """The switches of every run. A kind adds its own in a subclass, and settings hold them by name."""

    screen: Arm = "after"
    reward: Arm = "after"
    keep: Arm = "after"

    @classmethod
    def of(cls, settings: dict[str, Any]) -> Self:
        return msgspec.convert(settings, cls)

    @classmethod
    def preset(cls, arm: str) -> Self:
        return cls().changed(f"{name}={arm}" for name in cls.__struct_fields__)

    def changed(self, assignments: Iterable[str]) -> Self:
        """These rules after assignments such as `screen=before`."""
        values = self.settings()
        for assignment in assignments:
            name, _, value = (part.strip().lower() for part in assignment.partition("="))
            if name not in values:
                near = did_you_mean(name, values)
                raise BadInput(f"This run has no rule {name!r}.{near} The rules are {', '.join(values)}.")
            if value not in _ARMS:
                raise BadInput(f"{assignment!r} sets no rule. Write {name}=before or {name}=after.")
            values[name] = _ARMS[value]
        return self.of(values)

    @property
    def name(self) -> str:
        arms = set(self.settings().values())
        return str(arms.pop()) if len(arms) == 1 else "custom"

    def settings(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self)
