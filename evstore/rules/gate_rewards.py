"""Which of the gate's verdicts admit a candidate, and what its operator earns."""

from evstore.events.code import Gated
from evstore.rules.gate import DISCARD, KEEP, finite
from evstore.rules.rewards import reward
from evstore.rules.switches import Rules


def earned(rules: Rules, ruling: Gated, *, is_draw: bool, same_as_parent: bool) -> int | None:
    """The reward of a candidate with this final verdict, or None if it is not admitted.

    With an exact score, one that ties with its parent or clears the bar lives on too, and earns nothing.
    """
    loss, gain = ruling.loss or 0.0, ruling.gain or 0.0
    is_harmless = gain == 0 or (ruling.bar is not None and loss < ruling.bar)
    if ruling.verdict != KEEP and not (ruling.verdict == DISCARD and ruling.error == 0 and is_harmless):
        return None
    return int(reward(rules, 0.0 if same_as_parent else gain, finite(loss + gain))) if is_draw else 0
