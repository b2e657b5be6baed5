import statistics

import pytest

import evstore
from evstore.errors import Halted
from evstore.problems.code.running import live
from evstore.rules.pool import survivors
from tests.code.tasks import SCORE, log, one, rows, run, score_task, toml, write

NOISY = """
import random, runpy

def evaluate(path):
    program = runpy.run_path(path)
    with open("{task}/count.log", "a") as count:
        count.write(".")
        count.flush()
        noise = random.Random(count.tell()).gauss(0, 0.25)
    return {"combined_score": %s + noise}
"""


def test_the_bundled_task_improves_by_mutations_with_one_digest_on_any_workers(tmp_path):
    one_worker, two = (run(SCORE, db=tmp_path / f"{n}.duckdb", draws=32, workers=n) for n in (1, 2))
    assert one(one_worker, "select digest from runs") == one(two, "select digest from runs")
    assert (
        one(two, "select best_score from runs") > one(two, "select score from candidates where id = 0") + 0.01
    )
    assert one(two, "select count(*) from evaluations") == 3
    assert len(evstore.replay(two)) == 1


def test_a_program_is_paid_for_once_even_after_a_resume_and_a_plateau_lives_unrewarded(tmp_path):
    task = score_task(tmp_path, "X = min(3, 2)\nUNUSED = 1\n")
    db = run(task, draws=24)
    evstore.resume(db, task, draws=48).close()
    assert one(db, "select count(*) from measurements") + 1 == len(log(task, "evaluations"))
    paid = "from measurements join candidates using (id) where phase = 'gate' and origin = 'draw'"
    assert one(db, f"select count(*) - count(distinct fingerprint) {paid}") == 0
    assert one(db, "select count(*) from results where outcome = 'repeat'") > 0
    plateau = "from candidates where gain = 0 and admitted"
    assert rows(db, f"select distinct verdict, same_as_parent, reward {plateau}") == [("changed", False, 0)]
    assert len(evstore.replay(db)) == 1


def test_the_pool_crosses_a_plateau(tmp_path):
    evaluator = """
        from runpy import run_path
        def evaluate(path): return {"s": int(run_path(path)["A"] > 5 < run_path(path)["B"])}
    """
    db = run(score_task(tmp_path, "A = 1\nB = 1\n", evaluator), draws=120)
    assert one(db, "select best_score from runs") == 1


def test_no_plateau_crowds_out_the_rest_of_the_pool():
    scores = dict(enumerate([1.0] * 5 + [2.0] * 5 + [3.0] * 9))
    assert survivors(scores, 8, spared={10}) == {18, 17, 16, 15, 10, 9, 8, 4}


def test_a_fitness_command_scores_and_only_its_score_is_digested(tmp_path):
    script = """
        import json, os, runpy
        print(json.dumps({"score": -abs(runpy.run_path("f.py")["X"] - 7), "pid": os.getpid(), "note": "hi"}))
    """
    files = {"evstore.toml": toml(source="f.py", fitness="{python} -S {task}/score.py"), "f.py": "X = 3\n"}
    task = write(tmp_path / "task", files | {"score.py": script})
    db = run(task, draws=8)
    run(task, draws=8)
    assert rows(db, "select count(*), count(distinct digest), min(best_score) > -4 from runs") == [
        (2, 1, True)
    ]
    assert one(db, "select count(distinct pid) from candidates where id = 0") == 2


def test_pure_noise_never_makes_a_copy_of_the_seed_the_best(tmp_path):
    db = run(score_task(tmp_path, "UNUSED = 1.0\n", NOISY % "1"), draws=32, workers=1)
    ((best, score),) = rows(db, "select best, best_score from runs")
    assert best == 0
    assert rows(db, "select score, gain from gains") == [(score, 0)]
    assert one(db, "select max(score) from measurements") > 1.25


def test_under_noise_a_true_gain_is_found_and_reported_by_its_mean(tmp_path):
    db = run(score_task(tmp_path, "X = 1.0\n", NOISY % "min(program['X'], 2)"), draws=24, workers=1)
    ((best, score),) = rows(db, "select best, best_score from runs")
    checks = [
        value
        for (value,) in rows(db, f"select score from measurements where id = {best} and phase = 'proof'")
    ]
    assert len(checks) == 8
    assert score == pytest.approx(statistics.fmean(checks), abs=0.1) == pytest.approx(2, abs=0.25)
    assert len(evstore.replay(db)) == 1


def test_a_first_program_that_cannot_be_scored_stops_the_run_until_it_is_mended(tmp_path):
    task = score_task(tmp_path, evaluator="import helper\ndef evaluate(path): return {'combined_score': 1}")
    with pytest.raises(Halted, match=r"(?s)No module named 'helper'.*--python"):
        run(task, draws=8)
    (task / "helper.py").touch()
    with evstore.resume(tmp_path / "run.duckdb", task) as store:
        assert store.sql("select draws, best_score from runs").rows() == [(8, 1)]
    assert not (task / "__pycache__").exists()


def test_an_endless_mutant_is_not_given_the_whole_time_out(tmp_path, monkeypatch):
    monkeypatch.setattr(live, "_MUTANT_LEAST_S", 0.5)
    monkeypatch.setattr(live, "_MUTANT_SLOWDOWN", 1)
    task = score_task(tmp_path, "X = 0\nif X:\n    from signal import pause\n    pause()\n")
    details = rows(run(task, lanes=4, draws=4), "select detail from results where outcome = 'crash'")
    assert any("timed out" in detail and "300 s" not in detail for (detail,) in details)
