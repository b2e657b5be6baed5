"""The operators' weights for the next round, from the same SQL as the `policy` view."""

from collections.abc import Sequence
from functools import cache
from threading import Lock

import duckdb
import msgspec
import numpy as np

from evstore.events import Admitted, Drawn
from evstore.events.batch import Batch
from evstore.events.spec import Spec
from evstore.store.attach import connect
from evstore.store.schema import literal
from evstore.store.views import sql_file, view

_mutex = Lock()


class Charge(msgspec.Struct, frozen=True):
    round: int
    operator: str
    charged: int
    reward: int


def charges_of(round: int, events: Batch) -> list[Charge]:
    drawn, admitted = events.table(Drawn), events.table(Admitted)
    if not drawn.num_rows:
        return []
    operators = drawn["operator"].combine_chunks().dictionary_encode(null_encoding="encode")
    codes, names = operators.indices.to_numpy(), operators.dictionary.to_pylist()
    charged = np.bincount(codes[drawn["charged"].to_numpy()], minlength=len(names))
    ids, paid = drawn["id"].to_numpy(), admitted["id"].to_numpy()
    known = np.isin(paid, ids)
    order = np.argsort(ids, kind="stable")
    rewards = np.zeros(len(names), np.int64)
    rows = order[np.searchsorted(ids, paid[known], sorter=order)]
    np.add.at(rewards, codes[rows], admitted["reward"].to_numpy()[known])
    return sorted(
        (
            Charge(round, *row)
            for row in zip(names, charged.tolist(), rewards.tolist(), strict=True)
            if row[1]
        ),
        key=lambda charge: charge.operator,
    )


def still_needed(charges: Sequence[Charge], round: int, window: int) -> tuple[Charge, ...]:
    """What the policy may look at from `round` on: the latest window, and the last that held a reward."""
    paid = max((charge.round for charge in charges if charge.reward), default=round)
    return tuple(c for c in charges if c.round >= round - window or paid <= c.round < paid + window)


def weights(spec: Spec, charges: Sequence[Charge], round: int) -> list[float]:
    """In the order of `spec.operators`."""
    asked = {
        "round": round,
        "window": spec.policy_window,
        "floor": spec.policy_floor,
        "operators": spec.operators,
        "charges": charges,
    }
    with _mutex:
        rows = _prepared().execute(f"execute policy({literal(msgspec.json.encode(asked).decode())})")
        by_operator = dict(rows.fetchall())
    return [by_operator[operator] for operator in spec.operators]


@cache
def _prepared() -> duckdb.DuckDBPyConnection:
    query = sql_file("queries/policy_inputs").replace("/* policy */", view("policy").select)
    return connect().execute(f"set threads = 1; prepare policy as {query}")
