import math
import pickle
import subprocess
import sys
from argparse import Namespace
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import polars as pl
import pytest

import evstore
from tests.engine.tampering import edit, reseal


def climb(db, seed, count=300):
    random = np.random.default_rng(seed)
    with evstore.record(
        db, name="climb", random_seed=seed, operators=("good", "idle"), round_draws=20
    ) as run:
        head, loss, asked = run.draw(measures={"loss": 10.0}), 10.0, {}
        for step in range(count):
            operator, made = ("good", loss + random.normal()) if step % 3 else ("idle", loss)
            asked.setdefault(step // 20, run.weights())
            child = run.draw(parent=head.id, operator=operator, measures={"loss": made})
            if child.verdict == "changed" and made < loss:
                run.admit(child.id)
                head, loss = child, made
    return asked


def test_the_weights_asked_for_are_the_policy_views(db):
    asked = climb(db, 1)
    for round, operator, weight in evstore.open(db).policy.select("round", "operator", "weight").rows():
        assert asked[round][operator] == weight
    assert asked[14] == pytest.approx({"good": 0.97, "idle": 0.03})


def test_replay_derives_the_screen_and_says_what_it_cannot(db, cli):
    climb(db, 1)
    assert "checked only for damage: operator choices" in cli("replay", db).stdout
    edit(db, "update log_drawn set same_as_parent = false where id = 1")
    reseal(db, "climb")
    assert "draw.same_as_parent" in cli("replay", db, status=1).stderr


def test_the_digest_does_not_depend_on_when_the_spool_was_drained(db, monkeypatch):
    climb(db, 1, 6)
    monkeypatch.setattr("evstore.store.recorded.spool._LOOK_INTERVAL_S", 0)
    monkeypatch.setattr("evstore.store.publishing.pace.Pace.is_due", lambda *_: True)
    climb(db, 1, 6)
    climb(db, 2, 2)
    once, piecemeal, other = evstore.replay(db)
    assert once.digest == piecemeal.digest != other.digest


def test_measures_as_people_have_them(db):
    with evstore.record(db, objective="accuracy", higher_is_better={"accuracy"}) as run:
        seed = run.draw(measures={"size": np.int64(3), "accuracy": np.float32(0.5)})
        verdicts = [
            run.draw(seed, "a", measures).verdict
            for measures in (
                {"accuracy": 0.5, "size": 3, "late": math.nan},
                {"accuracy": 0.75, "size": None, "late": math.inf},
                {"size": 3, "ID": 7, 'a "b"; --': True},
                {},
            )
        ]
        run.admit(np.int64(2))
    assert verdicts == ["no-op", "changed", "changed", "invalid"]
    store = evstore.open(db)
    rows = store.candidates.sort("id")
    assert rows["accuracy"].to_list() == [0.5, 0.5, 0.75, None, None]
    assert rows["late"].null_count() == 5
    assert rows.select("measure_ID", 'a "b"; --').row(3) == (7, 1)
    assert (store.runs["best"].item(), store.lineage["gain"].sum()) == (2, 0.25)
    assert store.measures["value"].is_finite().all()
    store.close()
    assert edit(db, 'select max("a ""b""; --") from candidates') == [(1,)]
    assert evstore.replay(db)


def test_with_content_a_no_op_is_the_same_content_or_ast(db):
    with evstore.record(db) as run:
        code = run.draw(content="x = 1\n", measures={"loss": 1})
        prose = run.draw(content="Hello # there", measures={"loss": 1})
        assert run.is_no_op(code, "x=1  # why") and not run.is_no_op(prose, "Hello # you")
        assert run.draw(code, "edit", {"loss": 2}, "x=1  # why").verdict == "no-op"
        plateau = run.draw(parents=[code, prose], operator="edit", measures={"loss": 1}, content="x = 2")
    assert plateau.verdict == "changed"
    assert evstore.open(db).content(plateau.id) == "x = 2"
    assert evstore.open(db).candidates.filter(id=plateau.id)["donor"].item() == prose.id


def test_a_run_with_no_score_and_no_admission_still_has_a_keeper(db):
    with evstore.record(db) as run:
        run.draw(run.draw(content="a"), "edit", content="b")
    store = evstore.open(db)
    assert store.keepers.select("id", "reason").rows() == [(1, "latest")]
    assert store.candidates.select(pl.col("front_score", "loss").null_count()).row(0) == (2, 2)


def test_a_bad_call_names_its_cause_and_loses_nothing(db):
    with evstore.record(db) as run:
        seed = run.draw(measures={"loss": 1})
        for call, cause in (
            (lambda: run.draw(5, "a"), "no candidate 5"),
            (lambda: run.admit(-1), "no candidate -1"),
            (lambda: run.draw(seed, "a", {"loss": "low"}), "'loss' must be a number"),
            (lambda: run.draw(seed, "a", (0.3, 1)), "has 1, not 2"),
            (lambda: run.draw(seed, "a", round=1.5), "round 1.5"),
            (lambda: run.score(seed, "high"), "score must be a number"),
            (lambda: evstore.record(db, settings=Namespace(rate=1)), r"vars\(args\)"),
            (lambda: run.draw(seed, "a", content=object()), "Content must be"),
            (lambda: run.draw(seed, "a\ud800"), "cannot be stored"),
            (lambda: pickle.dumps(run), "another process"),
        ):
            with pytest.raises(evstore.BadInput, match=cause):
                call()
        assert run.draw(seed, "a", {"loss": 0}).id == 1
    with pytest.raises(evstore.BadInput, match="closed"):
        run.draw()
    assert evstore.replay(db)[0].events == len(evstore.open(db).events)


def test_keys_in_settings_never_reach_the_store(db, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "hunter2-of-the-environment")
    settings = {
        "llm": {"api_key": "hunter2", "api-key": "hunter2", "api_keys": ["hunter2"]},
        "url": "http://me:hunter2@host",
        "argv": ["--key", "hunter2-of-the-environment"],
        "max_tokens": np.int8(5),
    }
    evstore.record(db, settings=settings).close()
    stored = evstore.open(db).runs["settings"].item()
    assert "hunter2" not in stored and '"max_tokens":5' in stored


def test_keys_in_content_and_edits_never_reach_the_store(db, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", key := "hunter2-of-the-environment")
    with evstore.record(db) as run:
        seed = run.draw(measures={"loss": 2}, content=f"KEY = '{key}'")
        child = run.draw(seed, "a", {"loss": 1}, {"key": key}, element=key, edit=f"use {key}")
    with evstore.open(db) as store:
        assert (store.content(seed.id), store.content(child.id)) == ("KEY = '[hidden]'", {"key": "[hidden]"})
        assert store.candidates.select("element", "edit").row(1) == ("[hidden]", "use [hidden]")
    assert evstore.replay(db)


def test_objects_in_settings_are_the_same_in_every_run(db):
    objects = [object(), object()]
    for thing in objects:
        evstore.record(db, settings={"thing": thing, "dtype": np.float32}, higher_is_better=np.True_).close()
    assert evstore.open(db).runs["settings"].n_unique() == 1


def test_an_objective_that_is_likely_wrong_is_pointed_out(db):
    with evstore.record(db) as run, pytest.warns(UserWarning, match="lower 'fitness'") as said:
        run.draw(measures={"fitness": 1})
    assert said[0].filename == __file__
    with (
        pytest.warns(UserWarning, match="objective 'acuracy'"),
        evstore.record(db, higher_is_better=["acuracy"]) as run,
    ):
        run.draw(measures={"accuracy": 1})


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_reader_sees_every_call_of_an_open_recorder(db):
    with evstore.record(db) as run:
        seed = run.draw(measures={"loss": 2})
        assert evstore.open(db).runs.select("status", "best").row(0) == ("running", 0)
        run.draw(seed, "a", {"loss": 1})
        assert evstore.open(db).candidates.height == 2
    assert evstore.replay(db)[0].events == len(evstore.open(db).events)
    assert list(db.parent.iterdir()) == [db]


def test_a_script_that_crashes_is_closed_at_exit_and_has_not_finished(db):
    program = "import evstore, sys; run = evstore.record(sys.argv[1]); run.draw(); 1 / 0"
    subprocess.run([sys.executable, "-c", program, db], check=False, capture_output=True)
    assert list(db.parent.iterdir()) == [db]
    assert evstore.open(db).runs["status"].item() == "halted"


def test_threads_share_a_run_and_processes_a_path(db):
    with evstore.record(db, name="threads") as run, ThreadPoolExecutor(4) as pool:
        seed = run.draw(measures={"loss": -1})
        ids = list(pool.map(lambda n: run.draw(seed, "a", {"loss": n}).id, range(4000)))
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        list(pool.map(climb, [db] * 6, range(6), [30] * 6))
    store = evstore.open(db)
    losses = dict(store.candidates.filter(run="threads").select("id", "loss").rows())
    assert [losses[id] for id in ids] == list(range(4000))
    assert sorted(store.runs.filter(draws=30)["random_seed"]) == list(range(6))
    assert len(evstore.replay(db)) == 7
    assert list(db.parent.iterdir()) == [db]


def test_a_call_that_returned_survives_kill_9(db, cli):
    program = (
        "import evstore, os, sys\n"
        "run = evstore.record(sys.argv[1])\n"
        "for n in range(5000): run.draw(n - 1 if n else None, 'a', {'loss': n})\n"
        "os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", program, db], check=False).returncode == -9
    spooled = {path: path.read_bytes() for path in db.parent.glob(".*/*")}
    with pytest.warns(UserWarning, match="waiting"):
        assert evstore.open(db).candidates.height == 5000
    cli("resume", db)
    assert list(db.parent.iterdir()) == [db]

    # As if the writer had died between publishing and deleting the spool.
    for path, data in spooled.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)
    cli("resume", db)
    assert evstore.open(db).candidates.height == 5000


def test_a_recorded_run_can_be_seen_as_it_stood_at_a_round(db):
    climb(db, 1, 100)
    early, whole = evstore.open(db, at=2), evstore.open(db)
    assert early.runs.select("draws", "digest").row(0) == (40, None)
    assert early.stats.equals(whole.stats.head(2))


def test_a_store_of_one_run_stays_on_it_when_it_looks_back(db):
    climb(db, 1, 30)
    climb(db, 2, 30)
    assert evstore.open(db, run="climb").at(1).runs.select("run", "draws").rows() == [("climb", 20)]
