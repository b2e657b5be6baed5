import json
import subprocess
import sys

import pytest

import evstore

LOOP = """
import os, sys
import evstore
with evstore.record(sys.argv[1], "job", 1, {"rate": 2}, objectives=["a", "b"], constraints="g", resume=True, round_draws=5) as run:
    for n in range(run.count, 60):
        if n == int(sys.argv[2]):
            os.kill(os.getpid(), 9)
        operator = max(weights, key=weights.get) if (weights := run.weights()) and n % 3 else "xy"[n % 2]
        child = run.draw(n // 2 if n else None, operator, {"a": n * 7 % 11, "b": n * 5 % 13, "g": n % 4 - 2})
        run.admit([child.id, n // 2])
        run.score(child, n)
"""  # noqa: E501


def test_a_killed_run_goes_on_to_the_history_of_an_unbroken_one(db, tmp_path):
    ends = [(db, 23), (db, 41), (db, -1), (tmp_path / "whole.duckdb", -1)]
    done = [subprocess.run([sys.executable, "-c", LOOP, path, str(at)], check=False) for path, at in ends]
    assert [each.returncode for each in done] == [-9, -9, 0, 0]
    (resumed,), (whole,) = evstore.replay(db), evstore.replay(tmp_path / "whole.duckdb")
    assert resumed.digest == whole.digest
    assert evstore.open(db).runs.select("run", "status", "draws").rows() == [("job", "finished", 60)]


def test_a_resumed_run_knows_its_contents_and_direction_without_being_told(db):
    with evstore.record(db, higher_is_better=True) as run:
        seed = run.draw(measures={"score": 1}, content="x = 1")
    with evstore.record(db, resume=True) as run:
        assert evstore.open(db).runs["status"].item() == "running"
        assert run.is_no_op(seed, "x=1")
        child = run.draw(seed, "a", {"late": 0, "score": 3})
        with pytest.raises(evstore.EvstoreError):
            evstore.record(db, resume=True)
    assert evstore.open(db).candidates.filter(id=child.id).select("gain", "late").row(0) == (2, 0)


def test_a_run_is_not_resumed_as_another_experiment(db):
    evstore.record(db, random_seed=1, settings={"rate": 1, "size": (2, 3)}, objective="cost").close()
    for changed, cause in (
        ({"settings": {"rate": 2, "size": (2, 3)}}, "for rate\\."),
        ({"random_seed": 2}, "random_seed"),
        ({"objective": "size"}, "objectives"),
        ({"constraints": "g"}, "constraints"),
    ):
        with pytest.raises(evstore.BadInput, match=cause):
            evstore.record(db, resume=True, **changed)


def test_a_run_says_which_code_made_it_and_keeps_its_files(db, tmp_path):
    def git(*words):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        return subprocess.check_output(["git", *identity, *words], cwd=code, text=True).strip()

    (code := tmp_path / "code").mkdir()
    program = (
        "import deap, evstore, sys\nwith evstore.record(sys.argv[1]) as run:\n    run.attach(__file__)\n"
    )
    (script := code / "job.py").write_text(program)
    git("init", "-q"), git("add", "."), git("commit", "-qm", "Start")
    subprocess.run(
        [sys.executable, script, db, "--api-key", "hunter2-of-the-line"], check=True, capture_output=True
    )
    script.write_text(program + "\n")
    subprocess.run([sys.executable, script, db], check=True)
    store = evstore.open(db)
    clean, dirty = map(json.loads, store.runs["about"])
    assert [clean["git"], dirty["git"]] == [
        {"commit": git("rev-parse", "HEAD"), "dirty": d} for d in (False, True)
    ]
    assert "job.py" in clean["command"] and "hunter2" not in clean["command"]
    assert {"deap", "numpy", "evstore", "python"} <= clean["versions"].keys()
    files = store.sql("select name, data from attachments order by bytes").rows()
    assert files == [("job.py", program.encode()), ("job.py", script.read_bytes())]
