import math

import moocore
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evstore
from evstore.rules.front import Front
from evstore.rules.history import History
from evstore.rules.objectives import Constraint, Goal
from tests.engine.tampering import edit, reseal


def test_a_candidate_with_an_operator_and_no_parent_is_a_draw(db):
    with evstore.record(db) as run:
        run.draw(measures={"loss": 3})
        run.draw(operator="seed", measures={"loss": 3})
        verdicts = [run.draw(operator="sample", measures=measures).verdict for measures in ({"loss": 3}, {})]
    assert verdicts == ["changed", "invalid"]
    store = evstore.open(db)
    assert store.candidates.sort("id")["origin"].to_list() == ["seed", "seed", "draw", "draw"]
    assert store.charges.select("operator", "charged").rows() == [("sample", 2)]
    assert evstore.replay(db)


def test_an_infeasible_candidate_is_never_the_best_and_gains_only_by_coming_nearer(db):
    with evstore.record(db, constraints={"mass": "<= 10"}) as run:
        seed = run.draw(measures={"mass": 9, "cost": 5})
        cheat = run.draw(seed, "a", {"cost": 1, "mass": 14})
        nearer = run.draw(cheat, "a", {"cost": 2, "mass": 11})
        unknown = run.draw(seed, "a", {"cost": 0})
        sound = run.draw(seed, "a", {"cost": 4, "mass": 10})
        run.admit([cheat, nearer, unknown, sound])
        run.score(cheat, 0.0)
    store = evstore.open(db)
    assert store.candidates.sort("id").select(
        "feasible", "infeasibility", "loss", "gain", "reward"
    ).rows() == [
        (True, 0, 5, None, None),
        (False, 4, None, -4, 0),
        (False, 1, None, 3, 750_000_000),
        (None, None, None, None, 0),
        (True, 0, 4, 1, 200_000_000),
    ]
    assert store.runs["best"].item() == store.sql("select id from front").item() == sound.id
    assert store.sql("select name, role, high from objectives").rows() == [
        ("cost", "objective", None),
        ("mass", "constraint", 10),
    ]
    assert evstore.replay(db)


def test_a_run_with_nothing_feasible_has_no_best(db):
    with evstore.record(db, constraints=["g"]) as run:
        run.draw(operator="a", measures={"loss": 1, "g": 0.1})
    assert evstore.open(db).runs["best"].item() is None


def test_the_front_is_moocores_and_replay_derives_it(db, cli):
    random = np.random.default_rng(1)
    values, limit = random.integers(0, 30, (900, 3)).astype(float), random.normal(size=900)
    with evstore.record(db, objectives={"a": "min", "b": "max", "c": "min"}, constraints="g") as run:
        for row, g in zip(values[:100], limit, strict=False):
            run.draw(operator="x", measures=dict(zip("abcg", [*row, g], strict=True)))
        run.draw_many(None, "x", dict(zip("abcg", [*values[100:].T, limit[100:]], strict=True)))

    def undominated(count):
        ids = np.flatnonzero(limit[:count] <= 0)
        return set(ids[moocore.is_nondominated(values[ids], maximise=[False, True, False], keep_weakly=True)])

    store = evstore.open(db)
    front = store.sql("from front")
    assert set(front["id"]) == undominated(900) and store.runs["best"].item() in undominated(900)
    assert front["objectives"].to_list() == values[front["id"]].tolist()
    with store, store.at(3) as earlier:
        assert set(earlier.sql("from front")["id"]) == undominated(300)
    edit(db, "update log_overtaken set overtaken_by = overtaken_by + 1")
    reseal(db, "recorded")
    assert "front-left.overtaken_by" in cli("replay", db, status=1).stderr


def test_with_two_objectives_either_can_gain_and_the_best_is_the_balanced_one(db):
    with evstore.record(db, objectives=["f1", "f2"]) as run:
        seed = run.draw(measures=(10, 1000))
        for point in ((10, 500), (11, 1001), (0, 900), (20, 0), (4, 510)):
            run.admit(run.draw(seed, "a", point))
    store = evstore.open(db)
    rows = store.candidates.sort("id")
    assert rows["gain"].to_list() == [None, 500, -1, 100, 1000, 490]
    assert rows["reward"].to_list() == [None, 5e8, 0, 1e9, 1e9, 6e8]
    assert store.runs["best"].item() == 1
    assert store.sql("select id, overtaken_by from advances").rows() == [
        (0, 1), (1, None), (3, None), (4, None), (5, None),
    ]  # fmt: skip


def test_with_one_objective_the_advances_are_the_new_bests(db):
    scores = np.random.default_rng(2).normal(size=5000) + np.arange(5000) // 4000 * 5
    with evstore.record(db, objectives={"score": "max"}) as run:
        run.draw_many(operator="x", measures=scores)
    store = evstore.open(db)
    records = np.flatnonzero(scores == np.maximum.accumulate(scores))
    assert store.sql("from advances")["id"].to_list() == records.tolist()
    assert store.sql("select id, objectives from front").rows() == [(scores.argmax(), [scores.max()])]
    assert store.runs["settings"].item() == "{}"


@pytest.mark.parametrize(
    ("given", "bounds"),
    [
        ("g", (None, 0)),
        (["g >= 2"], (2, None)),
        ({"g": "<=1e3"}, (None, 1000)),
        ({"g": "== 0"}, (0, 0)),
        ({"g": "< 1"}, (None, math.nextafter(1, 0))),
        ({"g": (np.float32(1), math.inf)}, (1, None)),
    ],
)
def test_constraints_as_people_write_them(given, bounds):
    assert Goal.declared(None, given).constraints == (Constraint("g", *bounds),)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"constraints": {"g": 3}}, "such as"),
        ({"constraints": {"g": (2, 1)}}, "such as"),
        ({"objectives": {"f": "up"}}, '"min" or "max"'),
        ({"objectives": 2}, "names of measures"),
        ({"objectives": ["f", "f"]}, "twice"),
        ({"objectives": ["f"], "objective": "g"}, "not both"),
        ({"objectives": {"f": "min"}, "higher_is_better": True}, "leave out"),
    ],
)
def test_an_unclear_goal_is_refused(db, keywords, cause):
    with pytest.raises(evstore.BadInput, match=cause):
        evstore.record(db, **keywords)


VALUES = st.sampled_from([0.0, -0.0, 1.0, -2.5, 1e308, -1e308, math.nan, math.inf])
ROWS = st.tuples(st.integers(-1, 20), st.lists(VALUES, max_size=3), st.sampled_from([0, 0, 1, 2]))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(ROWS, min_size=1, max_size=12), st.booleans())
def test_one_at_a_time_is_judged_as_many_are(rows, higher_is_better):
    single, many = History(Goal.single(higher_is_better)), History(Goal.single(higher_is_better))
    parents = np.array([min(parent, id - 1) for id, (parent, _, _) in enumerate(rows)])
    each = [
        single.add(p, np.array(v).tobytes(), m) for p, (_, v, m) in zip(parents.tolist(), rows, strict=True)
    ]
    padded = np.array([[*values, *[math.nan] * (3 - len(values))] for _, values, _ in rows])
    together = np.array(many.extend(parents, True, padded, [mark for _, _, mark in rows])[:3]).T
    np.testing.assert_array_equal(np.where(np.isfinite(each), each, np.nan), together)
    assert [single.reward(id) for id in range(len(rows))] == many.rewards(np.arange(len(rows))).tolist()


def test_a_front_does_not_depend_on_how_its_points_are_cut():
    points, ids = np.random.default_rng(3).integers(0, 40, (700, 2)).astype(float), np.arange(700)
    points[:, 1] -= points[:, 0]
    piecemeal = Front()
    parts = [piecemeal.extend(ids[at : at + 1], points[at : at + 1]) for at in ids]
    for pieces, whole in zip(zip(*parts, strict=True), Front().extend(ids, points), strict=True):
        assert np.concatenate(pieces).tolist() == whole.tolist()
