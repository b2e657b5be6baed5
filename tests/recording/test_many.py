"""`draw_many`, any number of parents, and the forms in which numbers, ids and contents come."""

import json
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evstore
from evstore.problems import plain


def test_many_at_once_are_the_history_of_one_at_a_time(db):
    random = np.random.default_rng(0)
    losses, sizes = random.choice([1, 2, 3, math.nan], 400), random.choice([1, math.inf], 400)
    parents = [
        [int(id) for id in random.integers(0, n, random.integers(0, 5))] if n else [] for n in range(400)
    ]
    operators = [(None, "mix", "été")[n % 3] for n in range(400)]
    contents = [[n % 3] if n % 2 else None for n in range(400)]
    with evstore.record(db, round_draws=30) as run:
        verdicts = [
            run.draw(
                None, operators[n], {"loss": losses[n], "size": sizes[n]}, contents[n], parents=parents[n]
            ).verdict
            for n in range(400)
        ]
        for id in range(0, 400, 2):
            run.admit(id)
        weights = run.weights()
    with evstore.record(db, round_draws=30) as run:
        drawn = run.draw_many(parents, operators, {"loss": losses, "size": sizes}, contents)
        run.admit(drawn.ids[::2])
        assert drawn.verdicts.tolist() == verdicts and run.weights() == weights
    assert set(verdicts) == {"changed", "no-op", "invalid"}
    single, many = evstore.replay(db)
    assert single.digest == many.digest
    first, second = (evstore.open(db, run=run.run) for run in (single, many))
    assert first.candidates.drop("run").sort("id").equals(second.candidates.drop("run").sort("id"))
    logged = second.sql("select id, list(parent order by position) from parents group by id")
    assert dict(logged.rows()) == {id: own for id, own in enumerate(parents) if own}


def test_a_population_may_be_any_frame_or_array(db):
    columns = {"loss": [1.0, None], "size": [3, 4]}
    with evstore.record(db) as run:
        seeds = run.draw_many(measures=pl.DataFrame(columns))
        run.draw_many(seeds, "a", pd.DataFrame(columns).convert_dtypes())
        run.draw_many(pl.Series([1, None]), pd.Series(["a", "b"]), pa.table(columns))
        run.draw_many(0, "a", {"loss": np.ma.array([[1], [0]], mask=[[0], [1]]), "size": [(3,), (4,)]})
        run.draw_many(np.array([[0, 1], [-1, 1]]), "a", np.array([1, np.nan]))
        assert not len(run.draw_many(None, "a", {"loss": []}))
        run.admit(seeds)
        run.evict(id for id in (0, 1))
    rows = evstore.open(db).candidates.sort("id")
    assert rows["loss"].to_list() == [1, None] * 5 and rows["size"].to_list() == [3, 4] * 4 + [None] * 2
    assert rows["parent"].to_list() == [None, None, 0, 1, 1, None, 0, 0, 0, 1]
    assert rows["admitted"].sum() == 2


def test_a_bad_population_is_refused_whole(db):
    with evstore.record(db) as run:
        run.draw(measures={"loss": 1})
        for call, cause in (
            (lambda: run.draw_many([0, 0], "a", {"loss": [1, 2, 3]}), "parents has 2"),
            (lambda: run.draw_many([0, 7], "a", {"loss": [1, 2]}), "no candidate 7"),
            (lambda: run.draw_many(0, "a", {"loss": [1, "2"]}), "must be a number"),
            (lambda: run.draw_many(0, "a", {"loss": np.ones((2, 2))}), "one number for each"),
            (lambda: run.draw_many(0, "a"), "needs measures"),
            (lambda: run.admit(np.array([True])), "mask"),
            (lambda: run.admit([0, 1]), "no candidate 1"),
        ):
            with pytest.raises(evstore.BadInput, match=cause):
                call()
        assert run.count == 1
    assert not evstore.open(db).candidates["admitted"].item()


def test_a_late_result_joins_its_own_round_and_every_parent_is_an_ancestor(db):
    with evstore.record(db) as run:
        seeds = run.draw_many(measures=[4, 5, 6, 7])
        run.draw(0, "quick", 3, round=2)
        run.draw(parents=seeds.ids, operator="slow", measures=1, round=np.int8(1))
        assert run.round == 2
    store = evstore.open(db)
    assert store.charges.sort("round").select("round", "operator").rows() == [(1, "slow"), (2, "quick")]
    assert store.lineage["id"].to_list() == [0, 1, 2, 3, 5]


def test_a_number_in_any_wrapping(db):
    forms = [
        (2,),
        [2.0],
        np.array([2]),
        np.array([[2.0]]),
        np.array(2),
        np.float16(2),
        Decimal(2),
        Fraction(2),
    ]
    forms += [pl.Series([2]), pd.Series([2]), pa.scalar(2), np.longdouble(2)]
    lacking = [(), None, pd.NA, np.ma.masked, 10**400]
    with evstore.record(db, settings={"entropy": 2**127 + 1}) as run:
        for form in forms + lacking:
            run.draw(operator="a", measures={"loss": form})
        run.score(np.array([0]), (0.5,))
    store = evstore.open(db)
    assert store.candidates.sort("id")["loss"].to_list() == [2] * len(forms) + [None] * len(lacking)
    assert json.loads(store.runs["settings"].item()) == {"entropy": 2**127 + 1}


KEYS = (
    st.none() | st.booleans() | st.integers() | st.text(st.characters(), max_size=5) | st.binary(max_size=4)
)
ARRAYS = st.builds(
    np.zeros, st.lists(st.integers(0, 2), max_size=2), st.sampled_from(["f4", ">i2", "?", "U2"])
)
LEAVES = KEYS | st.floats() | st.complex_numbers() | st.dates() | st.decimals(allow_nan=False) | ARRAYS
CONTENTS = st.recursive(
    LEAVES | st.sets(st.integers(0, 7)),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(KEYS | st.tuples(KEYS), inner),
    max_leaves=8,
).filter(lambda content: content is not None)
SETTINGS = st.dictionaries(
    st.text(max_size=5),
    st.recursive(
        st.none()
        | st.booleans()
        | st.integers()
        | st.floats(allow_nan=False, allow_infinity=False)
        | st.text(max_size=7),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=5), inner),
        max_leaves=5,
    ),
)


def spelt(value):
    """Unlike ==, it tells 1 from 1.0 and a list from a tuple, and NaN is itself."""
    if isinstance(value, dict):
        return {"dict": [(spelt(key), spelt(item)) for key, item in value.items()]}
    if isinstance(value, list | tuple | set):
        return type(value), [spelt(item) for item in (sorted(value) if isinstance(value, set) else value)]
    return repr(value)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(CONTENTS, CONTENTS)
def test_a_content_is_encoded_exactly_and_unlike_ones_have_unlike_marks(content, other):
    data = plain.encode(content)
    assert spelt(plain.decode(data)) == spelt(content)
    assert plain.size(data) == len(plain.exported(data))
    if sorted(repr(spelt(content))) != sorted(repr(spelt(other))):
        assert plain.value_mark(data) != plain.value_mark(plain.encode(other))


@settings(derandomize=True, max_examples=6, deadline=None)
@given(st.lists(CONTENTS, min_size=10, max_size=20), SETTINGS)
def test_contents_and_settings_come_back_from_a_store_as_given(tmp_path_factory, contents, given):
    db = tmp_path_factory.mktemp("exact") / "run.duckdb"
    with evstore.record(db, settings=given) as run:
        ids = run.draw_many(contents=contents).ids
    with evstore.open(db) as store:
        back = store.contents(ids)
        assert spelt([back[id] for id in ids]) == spelt(contents)
        assert json.loads(store.runs["settings"].item()) == given


def test_infinity_is_a_change_and_the_order_of_keys_is_none(db):
    with evstore.record(db) as run:
        seed = run.draw(content={"clip": math.inf, 1: (2, 3)})
        assert run.is_no_op(seed, {1: (2, 3), "clip": math.inf})
        assert not run.is_no_op(seed, {"clip": -math.inf, 1: (2, 3)})
        assert run.is_no_op(run.draw(content={"a": 1, "b": 2}), {"b": 2, "a": 1})
    assert json.loads(plain.exported(plain.encode([(1, math.inf)]))) == [[1, math.inf]]


def test_the_quickest_path_gives_the_same_history(db):
    random = np.random.default_rng(1)
    losses, late = random.choice([*range(9), math.nan, math.inf], 600), np.arange(600) % 200 >= 150
    parents = [int(random.integers(n)) if n % 7 else None for n in range(600)]
    with evstore.record(db, higher_is_better=True) as run:
        for n, loss in enumerate(losses):
            child = run.draw(
                parents[n], "ab"[n % 2], {"size": 1, "loss": loss} | ({"late": 1} if late[n] else {})
            )
            if n % 50 == 9:
                run.admit(child)
    rows = evstore.open(db).candidates.sort("id")
    assert rows["parent"].to_list() == parents and rows["late"].is_not_null().to_list() == late.tolist()
    assert rows["round"].to_list() == [n // 100 for n in range(600)]
    assert set(rows["verdict"]) == {"changed", "no-op"} and evstore.replay(db)


def test_operators_of_any_name_and_rows_of_any_width_keep_their_order_across_segments(db, monkeypatch):
    monkeypatch.setattr("evstore.store.recorded.spool._SMALLEST_BYTES", 4000)
    monkeypatch.setattr("evstore.store.recorded.spool._LARGEST_BYTES", 9000)
    names, expected = ["a", "", "ends in\0", "é" * 40, "a.", None], []
    with evstore.record(db) as run:
        run.draw(measures={"loss": 0.0})
        for n in range(1, 600):
            name, more = names[n % (2 + n // 130)], {"late": n} if n > 250 and n % 40 else {}
            if n % 70 == 0:
                run.draw_many([n - 1], [name], {"loss": [n]})
            else:
                run.draw(np.int64(n - 1), name, {"loss": n} | more, "text" if n % 90 == 0 else None)
            expected.append((n, n - 1, name, n, -1, more.get("late") if n % 70 else None))
        columns = "id", "parent", "operator", "loss", "gain", "late"
        assert evstore.open(db).candidates.sort("id").select(columns).rows()[1:] == expected
    store = evstore.open(db)
    assert store.candidates.sort("id").select(columns).rows()[1:] == expected
    assert store.content(540) == "text" and evstore.replay(db)


def test_told_late_and_counted_rounds_are_the_same_on_the_quickest_path(db):
    rounds = [None] * 7 + [5, 5, 2, None, None, 1, 5, 6] + [None] * 20 + [6, 20, None]
    weights = []
    for element in (None, "takes the long way"):
        with evstore.record(db, round_draws=3) as run:
            for n, round in enumerate(rounds):
                run.admit(
                    run.draw(
                        n - 1 if n else None,
                        "ab"[n % 3 > 0],
                        {"loss": 50.0 - n},
                        round=round,
                        element=element,
                    )
                )
                if n % 9 == 8:
                    run.draw_many(n, "a", {"loss": [99.0]}, round=0)
            weights.append([run.weights(round) for round in range(22)])
    assert weights[0] == weights[1] and evstore.open(db).runs["digest"].n_unique() == 1


def test_an_interrupted_call_leaves_no_trace(db, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    for goal in ({}, {"objectives": ["loss", "size"]}):
        with evstore.record(db, **goal) as run:
            for loss in (9.0, 8.0, 7.0):
                run.draw(None, "a", {"loss": loss, "size": 1})
            with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
                patch.setattr(run._run.outbox, "put", interrupt)
                patch.setattr("evstore.recording.shortcut.monotonic", lambda: interrupt(None))
                run.draw(2, "a", {"loss": 1.0, "size": 1})
            assert run.draw(2, "a", {"loss": 7.0, "size": 1}) == evstore.Candidate(3, "no-op")
            run.draw(3, "a", {"loss": 2.0, "size": 1})
    assert len(evstore.replay(db)) == 2
