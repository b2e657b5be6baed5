"""What a recorder's operators were charged and paid, for the policy."""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from evstore.events.spec import Spec
from evstore.rules import policy
from evstore.rules.front import Ids
from evstore.rules.history import History


class Tally:
    """The recorder only appends here. Sums are made when weights are asked for, over what is new."""

    def __init__(self, spec: Spec, history: History) -> None:
        self.operators: list[str | None] = []
        self._starts, self._rounds = array("q"), array("i")
        """Where each stretch of candidates of one round starts, and that round."""
        self.admitted: dict[int, None] = {}
        self._spec, self._history = spec, history
        self._charged: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self._rewards: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self._known = dict.fromkeys(spec.operators)
        self._counted = self._paid = 0
        self._cached: tuple[int, dict[str, float]] | None = None

    def extend(self, names: Sequence[str | None], codes: Ids, rounds: NDArray[np.int32]) -> None:
        """Many candidates. A code is a place in `names`, or the one after them for a seed."""
        starts = np.flatnonzero(np.diff(rounds, prepend=-1))
        self._rounds.extend(rounds[starts].tolist())
        self._starts.extend((starts + len(self.operators)).tolist())
        self.operators += np.array([*names, None], object)[codes].tolist()

    def enter(self, round: int) -> None:
        """The next candidates are of this round."""
        if not self._rounds or self._rounds[-1] != round:
            self._rounds.append(round)
            self._starts.append(len(self.operators))

    def truncate(self, count: int) -> None:
        """Forget all but so many candidates."""
        kept = bisect_left(self._starts, count)
        del self.operators[count:], self._starts[kept:], self._rounds[kept:]

    def weights(self, round: int) -> dict[str, float]:
        """Each operator's, from the rounds before this one."""
        if self._sum_up(round) or self._cached is None or self._cached[0] != round:
            paid = max((past for past in self._rewards if past < round), default=None)
            charges = [
                policy.Charge(past, operator, count, self._rewards.get(past, Counter())[operator])
                for past in policy.looked_at(round, paid, self._spec.policy_window)
                for operator, count in self._charged.get(past, Counter()).items()
            ]
            spec = replace(self._spec, operators=tuple(self._known))
            self._cached = round, dict(zip(spec.operators, policy.weights(spec, charges, round), strict=True))
        return dict(self._cached[1])

    def _sum_up(self, round: int) -> bool:
        """Whether anything new bears on the weights of `round`."""
        matters = False
        for id in range(self._counted, len(self.operators)):
            if (operator := self.operators[id]) is not None:
                self._charged[own := self._round_of(id)][operator] += 1
                matters |= own < round or operator not in self._known
                self._known[operator] = None
        ids = list(islice(reversed(self.admitted), len(self.admitted) - self._paid))
        self._counted, self._paid = len(self.operators), len(self.admitted)
        for id, reward in zip(ids, self._history.rewards(np.array(ids)) if ids else (), strict=True):
            if reward and (operator := self.operators[id]) is not None:
                self._rewards[own := self._round_of(id)][operator] += int(reward)
                matters |= own < round
        return matters

    def _round_of(self, id: int) -> int:
        return self._rounds[bisect_right(self._starts, id) - 1]
