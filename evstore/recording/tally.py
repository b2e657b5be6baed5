"""What a recorder's operators were charged and paid, for the policy."""

from array import array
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
        self.rounds = array("i")
        self.admitted: dict[int, None] = {}
        self._spec, self._history = spec, history
        self._charged: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self._rewards: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self._known = dict.fromkeys(spec.operators)
        self._counted = self._paid = 0
        self._cached: tuple[int, dict[str, float]] | None = None

    def extend(self, names: Sequence[str | None], codes: Ids, rounds: NDArray[np.int32]) -> None:
        """Many candidates. A code is a place in `names`, or the one after them for a seed."""
        self.operators += np.array([*names, None], object)[codes].tolist()
        self.rounds.frombytes(rounds.tobytes())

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
                self._charged[self.rounds[id]][operator] += 1
                matters |= self.rounds[id] < round or operator not in self._known
                self._known[operator] = None
        ids = list(islice(reversed(self.admitted), len(self.admitted) - self._paid))
        self._counted, self._paid = len(self.operators), len(self.admitted)
        for id, reward in zip(ids, self._history.rewards(np.array(ids)) if ids else (), strict=True):
            if reward and (operator := self.operators[id]) is not None:
                self._rewards[self.rounds[id]][operator] += int(reward)
                matters |= self.rounds[id] < round
        return matters
