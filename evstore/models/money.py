"""What a run has spent on calls, and whether its cap allows one more. All of it is pure."""

import math
from collections.abc import Sequence

import msgspec

NOT_YET_KNOWN = math.inf
"""In place of the most that a call can cost, until a model with no listed price has sent its first bill."""

_MARGIN = 2
"""A call with no listed price is allowed at least this many times the dearest so far."""
_MOST_CALLS = 32
"""It is also allowed its share of what is left, were this many calls in flight."""


class Spend(msgspec.Struct, frozen=True, omit_defaults=True):
    """In dollars. `most`, below, is the listed price of a call at its longest, or None if there is none."""

    total: float = 0.0
    dearest: float | None = None
    unpriced: int = 0
    """The calls whose cost is not known."""

    def after(self, cost: float | None) -> "Spend":
        if cost is None:
            return Spend(self.total, self.dearest, self.unpriced + 1)
        return Spend(round(self.total + cost, 10), max(cost, self.dearest or 0.0), self.unpriced)

    def reserve(self, cap: float, most: float | None) -> float:
        """What a call may spend, and so what is held back for it. With all that is left, it goes alone."""
        left = cap - self.total
        if most is not None:
            # A server may charge more than the list says.
            return min(left, max(most, self.dearest or 0.0))
        return left if self.dearest is None else min(left, max(_MARGIN * self.dearest, left / _MOST_CALLS))

    def allows(self, cap: float, held: Sequence[float], most: float | None) -> bool:
        """Whether a call may start, beside those in flight for which `held` is reserved."""
        if self.why_stop(cap, most):
            return False
        return not held or self.total + sum(held) + self.reserve(cap, most) <= cap

    def why_stop(self, cap: float, most: float | None) -> str | None:
        """Why not even one call alone may start, if so."""
        if self.unpriced:
            return (
                "a call reported no cost and its model has no listed price, so --max-cost cannot be kept; "
                "start a run with --max-model-calls in its place"
            )
        listed = 0.0 if most is None or most == NOT_YET_KNOWN else most
        expected = max(listed, self.dearest or 0.0)
        if self.total >= cap or round(self.total + expected, 10) > cap:
            return (
                f"${self.total:.4g} of ${cap:g} is spent, and a call may cost ${expected:.4g}; "
                "--max-cost allows more"
            )
        return None
