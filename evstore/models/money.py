"""What a run has spent on calls, and whether its cap allows one more. All of it is pure."""

from collections.abc import Sequence

import msgspec

_MARGIN = 2
"""A call with no listed price is expected to cost at most this many times the dearest so far."""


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

    def reserve(self, most: float | None) -> float | None:
        """What to hold back while a call is in flight. None means that it must go alone."""
        if most is None:
            return None if self.dearest is None else _MARGIN * self.dearest
        # A server may charge more than the list says.
        return most if self.dearest is None or self.dearest <= most else self.dearest

    def allows(self, cap: float | None, held: Sequence[float | None], most: float | None) -> bool:
        """Whether a call may start, beside those in flight for which `held` is reserved."""
        if cap is None:
            return True
        if self.why_stop(cap, most):
            return False
        amounts = [amount for amount in (*held, self.reserve(most)) if amount is not None]
        return not held or (len(amounts) > len(held) and self.total + sum(amounts) <= cap)

    def why_stop(self, cap: float | None, most: float | None) -> str | None:
        """Why not even one call alone may start, if so."""
        if cap is None:
            return None
        if self.unpriced:
            return (
                "a call reported no cost and its model has no listed price, so --max-cost cannot be kept; "
                "start a run with --max-model-calls in its place"
            )
        expected = max(most or 0.0, self.dearest or 0.0)
        if self.total >= cap or round(self.total + expected, 10) > cap:
            return (
                f"${self.total:.4g} of ${cap:g} is spent, and a call may cost ${expected:.4g}; "
                "--max-cost allows more"
            )
        return None
