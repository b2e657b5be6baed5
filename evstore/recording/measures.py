"""A recorder's measures: from names to positions, packed as doubles."""

import math
from array import array
from collections.abc import Callable, Mapping
from struct import Struct
from typing import Any

from evstore.errors import BadInput

MOST_MEASURES = 1000


class Packer:
    def __init__(self, objective: str | None, named: Callable[[int, str], None]) -> None:
        self.names: tuple[str, ...] = ()
        self.pack = Struct("0d").pack
        """Packs a value for each of `names`. It is the fast path, for a call that gives just those."""
        self._objective, self._named = objective, named

    def pack_any(self, measures: Mapping[str, Any]) -> bytes:
        values = {name: _number(name, value) for name, value in measures.items()}
        fresh = [name for name in values if name not in self.names]
        if fresh and not self.names:
            first = self._objective or ("loss" if "loss" in values else fresh[0])
            fresh = [first, *(name for name in fresh if name != first)]
        if len(self.names) + len(fresh) > MOST_MEASURES:
            raise BadInput(f"A run can have {MOST_MEASURES} measures. Is a value being used as a name?")
        for name in fresh:
            self._named(len(self.names) + 1, name)
            self.names += (name,)
            self.pack = Struct(f"{len(self.names)}d").pack
        return self.pack(*[values.get(name, math.nan) for name in self.names])


def _number(name: Any, value: Any) -> float:
    if not isinstance(name, str) or not name.isprintable():
        raise BadInput(f"A measure's name must be printable text, not {name!r}.")
    try:
        return math.nan if value is None else array("d", [value])[0]
    except (TypeError, OverflowError):
        raise BadInput(f"The measure {name!r} must be a number or None, not {value!r}.") from None
