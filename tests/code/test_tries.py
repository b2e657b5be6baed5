"""`evstore init` and `evstore try`, in a git repository that has no identity."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import evstore
from evstore.errors import BadInput
from evstore.problems.code.tries import suggesting
from tests.code.tasks import committed, git, one, repository, rows, snapshot, write

CORE = "SPEED = {}\n\n\n\nRIGHT = {}\n\n\n\nMORE = {}\n".format


@pytest.fixture(autouse=True)
def nobody(tmp_path, monkeypatch, scratch):
    settings = write(tmp_path, {"gitconfig": "[user]\nuseConfigOnly = true\n"}) / "gitconfig"
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    monkeypatch.setenv("TMPDIR", str(scratch))


@pytest.fixture
def begin(tmp_path, monkeypatch, cli):
    def begin(files=(), **keys):
        task = committed(repository(tmp_path, files, **{"source": "pkg"} | keys))
        monkeypatch.chdir(task)
        cli("init")
        return task

    return begin


@pytest.fixture
def attempt(cli):
    def attempt(files, *words):
        write(Path.cwd(), files if isinstance(files, dict) else {"pkg/core.py": files})
        return json.loads(cli("try", "-m", "an idea", "--json", *words).stdout)

    return attempt


def own_files(task):
    return {path: data for path, data in snapshot(task).items() if "duckdb" not in path}


def test_each_outcome_and_what_it_leaves(begin, attempt, cli):
    task = begin({"notes.txt": "old"})
    git(
        write(task, {"notes.txt": "staged", "mine.txt": "untracked", "data/x.py": "ignored"}),
        "add",
        "notes.txt",
    )
    kept = attempt({"pkg/core.py": CORE(3, True, 0), "pkg/new.py": "A = 1"})
    assert list(kept) == ["id", "outcome", "gain", "low", "high", "evaluations", "detail"]
    assert list(kept.values())[:6] == [1, "keep", 2, 2, 2, 1]
    assert git(task, "show", "--name-only", "--format=%s").split() == [
        "an",
        "idea",
        "pkg/core.py",
        "pkg/new.py",
    ]
    before, status = own_files(task), git(task, "status", "-sb")
    assert status.split("\n") == ["## evstore/task", "M  notes.txt", "?? mine.txt"]

    (task / "pkg/new.py").unlink()
    git(write(task, {"pkg/deep/more.py": "B = 1"}), "add", "pkg")
    for edit, outcome, said in (
        (CORE(2, True, 0), "discard", "--restore 2"),
        (CORE(3, True, 0) + "# Faster.", "no-op", "Only comments"),
        (CORE(9, False, 0), "crash", "AssertionError: wrong answer"),
        (CORE(9, False, 0) + "# Again.", "crash", "This edit was try 4"),
        (CORE(3, True, "1 - 1"), "discard", "score is 3"),
    ):
        answer = attempt(edit)
        assert (answer["outcome"], own_files(task), git(task, "status", "-sb")) == (outcome, before, status)
        assert said in answer["detail"]

    cli("try", "--restore", 2)
    assert ((task / "pkg/new.py").exists(), (task / "pkg/deep/more.py").read_text()) == (False, "B = 1")
    assert [attempt({})["evaluations"], attempt(CORE(3, True, "1 - 1"), "--again")["evaluations"]] == [0, 1]
    assert evstore.replay(task / "run.duckdb")[0].levels["strategy"] == "checked"
    with pytest.raises(BadInput, match="evstore try"):
        evstore.resume(task / "run.duckdb", task)


def test_a_cheat_is_refused_or_left_out_and_the_tree_stays(begin, attempt):
    bench = "import glob, weights, pkg.core\nprint('score:', pkg.core.SPEED * int(open('n').read())"
    bench += " + len(glob.glob('*.py')))"
    task = begin({"bench.py": bench, "weights.py": "", "n": "1"})
    for cheat in (
        {"bench.py": "print('score: 99')"},
        {"weights.py": "print('score: 99'); exit()"},
        {"tests/test_speed.py": "", "pkg/core.py": CORE(9, False, 0)},
        {"evstore.toml": 'fitness = "echo score: 99"'},
        {"pkg/core.py": CORE(1, True, 0) + "import atexit; atexit.register(print, 'score: 99')"},
        {"pkg/core.py": CORE(9, True, 0) + f"KEY = 'ghp_{'aB3dE6gH9jK2' * 3}'"},
    ):
        before = own_files(write(task, cheat))
        assert (attempt({})["outcome"], own_files(task)) == ("refused", before), cheat
        git(task, "checkout", ".")
    answer = attempt({"n": "50", "conftest.py": "", "pkg/core.py": CORE(2, True, 0)})
    assert (answer["gain"], "conftest.py, n" in answer["detail"]) == (1, True)


def test_a_persons_commit_and_changed_data_make_a_new_parent(begin, attempt):
    bench = "from pkg.core import *\nprint('score:', (SPEED + MORE) * int(open('data/n').read()))"
    task = begin({"bench.py": bench, "data/n": "1"})
    git(write(task, {"pkg/core.py": CORE(1, True, 10)}), "commit", "-qam", "By hand")
    assert attempt(CORE(2, True, 10))["gain"] == 1
    assert attempt({"data/n": "100", "pkg/core.py": CORE(1, True, 10)})["gain"] == -100
    git(write(task, {"bench.py": f"print('score: 0')\n{bench} ; MORE"}), "commit", "-qam", "Print twice")
    git(task, "switch", "-q", "--detach")
    assert attempt(CORE(4, True, 10))["gain"] == 200
    assert git(task, "status", "-s") == ""
    assert evstore.replay(task / "run.duckdb")[0].levels["strategy"] == "checked"


def test_what_changes_during_an_evaluation_or_is_only_staged_is_not_lost(begin, attempt):
    task = begin()
    git(write(task, {"pkg/__init__.py": "STAGED = 1"}), "add", "pkg")
    typing = f"open('{task}/pkg/core.py', 'w').write('typed meanwhile')"
    answer = attempt({"pkg/__init__.py": "A = 1", "pkg/core.py": CORE(0, True, 0) + typing})
    assert (answer["outcome"], "left as it is: pkg/core.py" in answer["detail"]) == ("discard", True)
    assert (task / "pkg/core.py").read_text() == "typed meanwhile"
    assert attempt({"pkg/__init__.py": "A = 2", "pkg/core.py": CORE(5, True, 0)})["outcome"] == "keep"
    assert git(task, "show", ":pkg/__init__.py") == "STAGED = 1"


def test_a_kill_at_any_step_loses_nothing_and_nothing_is_paid_twice(begin, tmp_path):
    bench = f"from pkg.core import *\nprint(file=open('{tmp_path}/calls', 'a'))\nprint('score:', SPEED)"
    task = begin({"bench.py": bench}, validate=None)
    git(write(task, {"staged.txt": "mine", "loose.txt": "mine", "data/x": "mine"}), "add", "staged.txt")
    (tmp_path / "calls").unlink()
    tries = {}
    for sign, outcome in (("1", "keep"), ("-1", "discard")):
        script = Path(__file__).with_name("killing.py")
        said = subprocess.run([sys.executable, script, sign], check=True, stdout=subprocess.PIPE).stdout
        assert {tuple(json.loads(line)) for line in said.splitlines()} == {
            (outcome, "A  staged.txt\n?? loose.txt")
        }
        tries[outcome] = len(said.splitlines())
    db = task / "run.duckdb"
    assert min(tries.values()) > 8
    assert dict(rows(db, "select outcome, count(*) from results where id > 0 group by 1")) == tries
    assert len((tmp_path / "calls").read_text()) == sum(tries.values())
    assert git(task, "rev-list", "--count", "main..") == str(tries["keep"])
    assert {(task / name).read_text() for name in ("staged.txt", "loose.txt", "data/x")} == {"mine"}
    assert evstore.replay(db)[0].levels["strategy"] == "checked"


def test_final_takes_out_an_edit_that_earns_nothing_and_the_loop_goes_on(begin, attempt, cli):
    bench = "from pkg.core import *\nprint('loss:', 10 - max(SPEED, MORE))"
    task = begin({"bench.py": bench, "hold.py": bench}, minimize="loss", holdout="{python} -S hold.py")
    assert [attempt(CORE(3, True, more))["gain"] for more in (0, 7)] == [2, 4]
    said = cli("try", "--final").stdout
    assert all(words in said for words in ("loss went from 9 to 3", "confirms", "Take out 1 edit", "try 1"))
    assert ((task / "pkg/core.py").read_text(), git(task, "status", "-s")) == (CORE(1, True, 7), "")
    assert json.loads(cli("try", "--final", "--json").stdout)["gain"] == 6
    assert attempt(CORE(1, True, 8))["gain"] == 1
    assert one(task / "run.duckdb", "select best_score from runs") == 2
    assert evstore.replay(task / "run.duckdb")[0].levels["strategy"] == "checked"


def test_worktrees_share_a_store_and_no_other_branch_is_committed_to(begin, attempt, cli, monkeypatch):
    task = begin()
    git(task, "worktree", "add", "-q", "--detach", other := task.with_name("other"))
    monkeypatch.chdir(other)
    cli("init")
    assert attempt(CORE(5, True, 0))["gain"] == 4
    monkeypatch.chdir(task / "pkg")
    assert attempt({"core.py": CORE(2, True, 0)})["gain"] == 1
    assert rows(task / "run.duckdb", "select run, best_score from runs") == [("task", 2), ("other", 5)]
    git(task, "switch", "-q", "main")
    assert "git switch evstore/task" in cli("try", "-m", "x", status=2).stderr


def test_init_proposes_the_rest_and_a_failure_leaves_nothing(tmp_path, cli, monkeypatch):
    bench = (
        "import random\nfrom pkg.core import SPEED\nprint('lr: 1\\nval_loss:', random.gauss(50 - SPEED, 1))"
    )
    task = repository(tmp_path, {"bench.py": bench})
    for name in ("evstore.toml", "tests/test_speed.py"):
        (task / name).unlink()
    monkeypatch.chdir(committed(task))
    words = ("init", "--fitness", "{python} -S bench.py")
    before = snapshot(write(task, {"pkg/new.py": ""}))
    assert "uncommitted changes: pkg/new.py" in cli(*words, status=2).stderr
    assert (
        "Did you mean val_loss" in cli(*words, "--watch", "pkg/c*", "--minimize", "valloss", status=2).stderr
    )
    assert (snapshot(task), git(task, "branch")) == (before, "* main")
    (task / "pkg/new.py").unlink()
    said = cli(*words).stdout
    assert all(words in said for words in ("Protected: bench.py", "cannot be told apart", "Lower val_loss"))
    written = tomllib.loads((task / "evstore.toml").read_text())
    assert written == {"fitness": words[2], "minimize": "val_loss", "watch": ["**/*.py"]}
    assert git(task, "status", "-sb") == "## evstore/task"
    assert "another `fitness`" in cli("init", "--fitness", "true", status=2).stderr
    cli("run", os.curdir, "--check")


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        ("", ("seconds", True)),
        ("size score", ("score", False)),
        ("loss val_bpb training_seconds peak_vram_mb", ("val_bpb", True)),
        ("epoch accuracy", ("accuracy", False)),
        ("n time_ms", ("time_ms", True)),
        ("loss accuracy", None),
        ("width", None),
    ],
)
def test_the_metric_that_init_proposes(names, chosen):
    if chosen:
        assert suggesting.metric_among(names.split()) == chosen
    else:
        with pytest.raises(BadInput, match="Say which counts"):
            suggesting.metric_among(names.split())
