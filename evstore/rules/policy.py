"""The operators' weights for a round, from what each was charged and paid in the rounds before it."""

from collections import Counter
from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from evstore.errors import BadInput
from evstore.events import Admitted, Drawn
from evstore.events.arrays import numbers_of
from evstore.events.batch import Batch
from evstore.events.spec import Spec


class Charge(msgspec.Struct, frozen=True):
    round: int
    operator: str
    charged: int
    reward: int


def _reward_share(spec: Spec, charges: Sequence[Charge]) -> list[float]:
    """The floor, plus a share of the rest by reward per charged draw. Integers keep it exact."""
    charged, paid = Counter[str](), Counter[str]()
    for charge in charges:
        charged[charge.operator] += charge.charged
        paid[charge.operator] += charge.reward
    rates = [(paid[name] << 20) // charged[name] if charged[name] else 0 for name in spec.operators]
    count, total = len(rates), float(sum(rates))
    floor = min(spec.policy_floor, 0.5 / count)
    return [floor + (1 - count * floor) * (rate / total) if total else 1 / count for rate in rates]


POLICIES: dict[str, Callable[[Spec, Sequence[Charge]], list[float]]] = {"reward-share": _reward_share}
"""By the value of a run's setting `policy`. Stores name these, so none may change: add another instead."""

DEFAULT = "reward-share"
_UNNAMED = "reward-share"
"""The policy of a run that names none."""


def weights(spec: Spec, charges: Sequence[Charge], round: int) -> list[float]:
    """In the order of `spec.operators`."""
    name = spec.rule("policy") or _UNNAMED
    if name not in POLICIES:
        raise BadInput(f"This evstore knows no policy {name!r}. Upgrade evstore.")
    if not spec.operators:
        return []
    paid = max((charge.round for charge in charges if charge.reward and charge.round < round), default=None)
    rounds = looked_at(round, paid, spec.policy_window)
    return POLICIES[name](spec, [charge for charge in charges if charge.round in rounds])


def looked_at(round: int, last_paid: int | None, window: int) -> range:
    """The rounds that decide the weights of `round`. A window with no reward leaves them as they were."""
    end = round if last_paid is None else min(round, last_paid + window)
    return range(end - window, end)


def still_needed(charges: Sequence[Charge], round: int, window: int) -> tuple[Charge, ...]:
    """What the policy may look at from `round` on: what it would now, and what it would after a reward."""
    paid = max((charge.round for charge in charges if charge.reward), default=None)
    now, soon = looked_at(round, paid, window), looked_at(round, None, window)
    return tuple(charge for charge in charges if charge.round in now or charge.round in soon)


def charges_of(events: Batch) -> list[Charge]:
    """What each operator was charged and paid in each round of these events, by round and name."""
    if Drawn not in events:
        return []
    drawn, admitted = events.table(Drawn), events.table(Admitted)
    operators = drawn["operator"].combine_chunks().dictionary_encode(null_encoding="encode")
    names, rounds = operators.dictionary.to_pylist(), numbers_of(drawn["round"]).astype(np.int64)
    first = int(rounds.min())
    cells = (rounds - first) * len(names) + numbers_of(operators.indices)
    charged = np.bincount(cells[numbers_of(drawn["charged"])], minlength=cells.max() + 1)
    ids, paid = numbers_of(drawn["id"]), numbers_of(admitted["id"])
    order = np.argsort(ids, kind="stable")
    rows = order[np.minimum(np.searchsorted(ids, paid, sorter=order), len(ids) - 1)]
    earned = (ids[rows] == paid) & (rounds[rows] == numbers_of(admitted["round"]))
    rewards = np.zeros(len(charged), np.int64)
    np.add.at(rewards, cells[rows[earned]], numbers_of(admitted["reward"])[earned])
    used = np.flatnonzero(charged)
    found = (
        Charge(first + cell // len(names), names[cell % len(names)], count, reward)
        for cell, count, reward in zip(
            used.tolist(), charged[used].tolist(), rewards[used].tolist(), strict=True
        )
    )
    return sorted(found, key=lambda charge: (charge.round, charge.operator))
