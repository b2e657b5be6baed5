"""A recorder's measures: from names to positions, packed as doubles. The objective comes first."""

import math
import struct
from array import array
from collections.abc import Callable, Mapping
from typing import Any

from evstore.errors import BadInput

MOST_MEASURES = 1000
RISING = ("combined_score", "fitness", "score", "reward", "accuracy", "acc", "auc", "f1")
"""Names of measures that are nearly always better when higher."""


class Packer:
    def __init__(self, objective: str | None, named: Callable[[int, str], None]) -> None:
        self.names: tuple[str, ...] = ()
        self._pack = struct.Struct("0d").pack
        self._objective, self._named = objective, named

    def pack(self, measures: Any) -> bytes:
        """It is quickest when each call gives the same names in the same order, and all are numbers."""
        try:
            if tuple(measures) == self.names:
                return self._pack(*measures.values())
        except (struct.error, TypeError, AttributeError):
            pass
        return self._pack_any({} if measures is None else measures)

    def _pack_any(self, measures: Mapping[str, Any]) -> bytes:
        if not hasattr(measures, "items"):
            raise BadInput(f'Measures have names, as in {{"loss": 0.3}}, and {measures!r} has none.')
        values = {_name(name): number(value, f"The measure {name!r}") for name, value in measures.items()}
        names = self.names
        if values and not names:
            names = (self._objective or ("loss" if "loss" in values else next(iter(values))),)
        row = dict.fromkeys(names, math.nan) | values
        if len(row) > MOST_MEASURES:
            raise BadInput(f"A run can have {MOST_MEASURES} measures. Is a value being used as a name?")
        for name in list(row)[len(self.names) :]:
            self._named(len(self.names) + 1, name)
            self.names += (name,)
            self._pack = struct.Struct(f"{len(self.names)}d").pack
        return self._pack(*row.values())


def number(value: Any, what: str) -> float:
    """None is NaN. Unlike `float`, it takes no text."""
    try:
        return math.nan if value is None else array("d", [value])[0]
    except (TypeError, OverflowError):
        raise BadInput(f"{what} must be a number or None, not {value!r}.") from None


def _name(name: Any) -> str:
    if not isinstance(name, str) or not name.isprintable():
        raise BadInput(f"A measure's name must be printable text, not {name!r}.")
    return name
