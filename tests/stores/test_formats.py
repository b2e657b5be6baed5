import duckdb
import pytest

import evstore
from evstore.examples import FOLDER
from evstore.rules import policy
from evstore.store import views
from evstore.store.schema import FORMAT
from tests.engine.tampering import edit
from tests.stores.fixtures import FORMAT_1, STORES, is_driven, kind_of, noted, unpacked
from tests.stores.rows import contents, rows
from tests.toys import Bits

RULES = {
    "verdicts",
    "losses",
    "gains",
    "charges",
    "rewards",
    "policy weights",
    "operator choices",
    "admissions",
}
DRIVEN = [name for name in FORMAT_1 if is_driven(name)]
PROBLEMS = {"svg": None, "games": FOLDER / "bot", "scores": FOLDER / "score", "custom": Bits(30)}


def is_as_released(store, name):
    return contents(store) == noted(name, "expected") and rows(store, noted(name, "rows")) == noted(
        name, "rows"
    )


@pytest.mark.parametrize("name", STORES)
def test_a_store_of_any_release_opens_whole_and_its_rules_are_derived(tmp_path, name):
    written = (db := unpacked(name, tmp_path)).read_bytes()
    verified = evstore.replay(db)
    assert sum(run.events for run in verified) == noted(name, "expected")["events"]
    undriven = {"recorded": {"verdicts", "gains", "charges", "rewards"}, "imported": {"losses"}}
    undriven["two-objectives"] = undriven["recorded"]
    for run in verified:
        assert undriven.get(kind_of(name), RULES) <= set(run.derived)
        assert run.levels["rules"] == "checked"
        assert name not in FORMAT_1 or run.levels["strategy"].startswith("not checked, as")
    with evstore.open(db) as store:
        assert is_as_released(store, name)
        # The two releases of format 1 have the same tables.
        assert "engine-1" in name or all("run" in store.sql(f"from {view}").columns for view in store.views)
        assert kind_of(name) in ("imported", "two-objectives") or store.content()
    assert db.read_bytes() == written
    assert [path.name for path in tmp_path.iterdir()] == ["run.duckdb"]


@pytest.mark.parametrize("name", [name for name in FORMAT_1 if "engine-2" in name])
def test_writing_migrates_a_store_and_keeps_every_event_digest_and_figure(tmp_path, name):
    db = unpacked(name, tmp_path)
    with evstore.record(db, name="new") as run:
        run.draw(measures={"loss": 1})
    assert edit(db, "from evstore_format") == [(FORMAT,)]
    with duckdb.connect(db, read_only=True) as plain:
        stored = {view for (view,) in plain.sql("select view_name from duckdb_views()").fetchall()}
        assert stored >= set(views.NAMES) and plain.sql("from runs join before_after using (run)").fetchall()
    assert len(evstore.replay(db)) == len(noted(name, "expected")["runs"]) + 1
    evstore.remove(db, "new")
    with evstore.open(db) as store:
        assert is_as_released(store, name)


@pytest.mark.parametrize("name", DRIVEN)
def test_a_driven_run_of_any_release_resumes_and_forks_and_the_result_replays(tmp_path, name):
    db, problem, said = unpacked(name, tmp_path), PROBLEMS[kind_of(name)], []
    with evstore.open(db) as store:
        run, draws, rounds = store.runs.select("run", "draws", "rounds").row(0)
        old = store.candidates.filter(run=run).select("id", "parent", "loss").sort("id")
    asked = {"run": run, "workers": 1, "warn": said.append}
    with evstore.fork(db, problem, at=1, draws=draws, name="forked", **asked) as forked:
        assert forked.runs["rounds"].item() > 1 or kind_of(name) == "svg"
    with evstore.resume(db, problem, draws=draws + 1, **asked) as resumed:
        assert resumed.events.filter(kind="upgraded")["round"].to_list() == [rounds]
        candidates = resumed.candidates.sort("id")
        assert candidates.select(old.columns).head(old.height).equals(old)
        assert resumed.runs["draws"].item() > draws
        assert set(candidates["parent"][old.height :]) & set(old["id"])
    assert sum("goes on from its pool" in line for line in said) == 2
    verified = {each.run: each for each in evstore.replay(db)}
    assert verified[run].levels["strategy"].startswith(f"checked from round {rounds}")
    assert set(verified["forked"].derived) >= RULES


def test_old_stores_keep_their_figures_when_the_default_policy_changes(tmp_path, monkeypatch, bits_store):
    monkeypatch.setitem(policy.POLICIES, "first", lambda spec, _: [0.7, 0.1, 0.1, 0.1])
    monkeypatch.setattr(policy, "DEFAULT", "first")
    db = unpacked(name := "format-1-engine-2/svg", tmp_path)
    assert "policy weights" in evstore.replay(db)[0].derived
    assert is_as_released(evstore.open(db), name)
    assert evstore.replay(bits_store)[0].levels["strategy"] == "checked"
    with evstore.run(Bits(), tmp_path / "new.duckdb", draws=200, workers=1) as store:
        assert set(store.policy["weight"]) == {0.7, 0.1}
    assert evstore.replay(tmp_path / "new.duckdb")[0].levels["strategy"] == "checked"


def test_a_policy_view_that_disagrees_with_the_weights_is_a_difference(tmp_path, monkeypatch):
    sql_file = views.sql_file
    monkeypatch.setattr(
        views, "sql_file", lambda name: sql_file(name).replace("floor + (1", "floor / 2 + (1")
    )
    with pytest.raises(evstore.Difference, match=r"policy\.weight"):
        evstore.replay(unpacked("format-1-engine-2/custom", tmp_path))
