import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evstore
from evstore.events.spec import Spec
from evstore.rules import policy
from evstore.rules.policy import Charge
from evstore.store.reader import Reader


def spec_of(count, window=3):
    operators = tuple(f"o'{number}" for number in range(count))
    return Spec(kind="", random_seed=0, settings={}, operators=operators, measures=(), policy_window=window)


@st.composite
def histories(draw):
    spec = spec_of(draw(st.integers(1, 24)))
    rewards = st.one_of(st.just(0), st.integers(0, 10**13))
    cells = st.tuples(st.integers(0, 14), st.sampled_from(spec.operators))
    rows = draw(st.dictionaries(cells, st.tuples(st.integers(1, 5000), rewards), max_size=30))
    return spec, [Charge(*cell, *paid) for cell, paid in sorted(rows.items())]


@given(histories())
def test_weights_sum_to_one_and_keep_the_floor(history):
    spec, charges = history
    weights = policy.weights(spec, charges, 15)
    assert sum(weights) == pytest.approx(1)
    assert min(weights) >= min(0.03, 0.5 / len(weights))


@given(histories())
def test_what_the_engine_forgets_changes_no_weight(history):
    spec, charges = history
    kept = ()
    for round in range(15):
        arrived = [charge for charge in charges if charge.round == round]
        kept = policy.still_needed([*kept, *arrived], round + 1, spec.policy_window)
    assert policy.weights(spec, kept, 15) == policy.weights(spec, charges, 15)


def test_reward_is_divided_by_what_was_charged():
    weights = policy.weights(spec_of(2), [Charge(0, "o'0", 10, 100), Charge(0, "o'1", 30, 100)], 1)
    assert weights == pytest.approx([0.03 + 0.94 * 0.75, 0.03 + 0.94 * 0.25])


def test_a_window_without_reward_leaves_the_weights_as_they_were():
    charges = [Charge(0, "o'0", 1, 5), *(Charge(round, "o'1", 9, 0) for round in range(20))]
    assert policy.weights(spec_of(2), charges, 0) == [0.5, 0.5]
    assert policy.weights(spec_of(2), charges, 20) == pytest.approx([0.97, 0.03])


def test_the_view_is_what_the_engine_draws_from(bits_store):
    store = evstore.open(bits_store)
    spec = Reader([bits_store]).spec("after")
    charges = [Charge(*row) for row in store.charges.select("round", "operator", "charged", "reward").rows()]
    for (round,), rows in store.policy.group_by("round"):
        drawn_from = dict(zip(spec.operators, policy.weights(spec, charges, round), strict=True))
        assert dict(rows.select("operator", "weight").rows()) == drawn_from


def test_an_operator_that_only_makes_no_ops_ends_on_the_floor(bits_store):
    store = evstore.open(bits_store)
    assert store.policy.filter(operator="keep", round=19)["weight"].item() == 0.03
    kept = store.candidates.filter(operator="keep")
    assert kept.height and kept.select((pl.col("charged") & ~pl.col("admitted")).all()).item()
