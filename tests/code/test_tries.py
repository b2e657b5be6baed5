"""`evstore init` and `evstore try`, in a git repository that has no identity."""

import json
import os
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path
from statistics import mean

import pytest

import evstore
from evstore.errors import BadInput
from evstore.problems.code.running import listing
from evstore.problems.code.task import commands
from evstore.problems.code.tries import suggesting, trying
from evstore.store.disk.locks import Lock
from tests.code.agent import opened, play, simulate
from tests.code.tasks import committed, git, one, repository, rows, snapshot, write
from tests.loops.world import World, effects_of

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
        {"evstore.toml": "fitness = ["},
        {"pkg/core.py": CORE(1, True, 0) + "import atexit; atexit.register(print, 'score: 99')"},
        {"pkg/core.py": CORE(9, True, 0) + f"KEY = 'ghp_{'aB3dE6gH9jK2' * 3}'"},
    ):
        before = own_files(write(task, cheat))
        assert (attempt({})["outcome"], own_files(task)) == ("refused", before), cheat
        git(task, "checkout", ".")
    for name in ("bench.py", "evstore.toml"):
        (task / name).unlink()
        assert attempt({})["detail"].startswith(f"{name} must not change")
        git(task, "checkout", ".")
    litter = {"n": "50", "conftest.py": "", "pkg/__pycache__/core.pyc": "", "results.tsv": ""}
    answer = attempt(litter | {"pkg/core.py": CORE(2, True, 0)})
    assert (answer["gain"], answer["detail"].endswith("watched: conftest.py, n.")) == (1, True)


def test_an_edit_gets_no_credit_for_what_else_has_changed(begin, attempt):
    bench = """
        import glob, os, runpy
        real = os.path.dirname(__file__)
        print(file=open(f"{real}/calls", "a"))
        speed = runpy.run_path("pkg/core.py")["SPEED"]
        print("score:", speed + int(open(f"{real}/bonus").read()) + 10 * len(glob.glob("data/*")))
    """
    begin({"bench.py": bench, "bonus": "0"}, fitness="{python} -S {task}/bench.py", validate=None)
    worse = {"pkg/core.py": CORE(0, True, 0)}
    answers = [attempt(worse | more) for more in ({"bonus": "5"}, {"data/new": ""}, {})]
    assert [(one["gain"], one["evaluations"]) for one in answers] == [(-1, 1), (-1, 1), (-1, 0)]


def test_a_score_that_stops_being_exact_is_found_out():
    world = World([1.0, *[-5.0] * 8], noise=0)
    exact = world.measure
    world.measure = lambda on: exact(on) + (0 in on) * world.dice.gauss(0, 0.1)
    book = opened(world)
    play(book, world, range(9))
    assert book.loop().gate(book.state).noise is not None


def test_a_noisy_loop_beats_keeping_whatever_is_better():
    ours = [simulate(World(effects_of(seed, ideas=40), seed=seed)) for seed in range(3)]
    worlds = [World(effects_of(seed % 3, ideas=40), seed=seed) for seed in range(30)]
    theirs = [(world, world.keep_if_better()) for world in worlds]
    assert mean(run.gain for run in ours) > mean(world.truth(on) for world, on in theirs)
    assert mean(run.false_keeps for run in ours) < mean(world.false_keeps(on) for world, on in theirs) / 2


def test_commands_that_are_committed_later_hold_from_then_on(begin, attempt, cli):
    task = begin(source=".")
    keys = (task / "evstore.toml").read_text() + 'holdout = "{python} -S hold.py"'
    write(task, {"evstore.toml": keys, "hold.py": "from pkg.core import *\nprint('score:', 2 * SPEED)"})
    git(task, "add", "-A")
    git(task, "commit", "-qm", "Add a holdout")
    cli("label", "run.duckdb", "task", "--name", "renamed")
    assert attempt(CORE(3, True, 0))["outcome"] == "keep"
    assert attempt({"hold.py": "print('score: 99')"})["outcome"] == "refused"
    git(task, "checkout", ".")
    assert json.loads(cli("try", "--final", "--json").stdout)["holdout_gain"] == 4
    assert evstore.replay(task / "run.duckdb")[0].levels["strategy"] == "checked"


def test_the_proof_is_of_the_branch_as_a_person_has_left_it(begin, attempt, cli):
    task = begin(validate=None)
    assert [attempt(edit)["gain"] for edit in (CORE(3, True, 0), CORE(3, True, 4))] == [2, 4]
    write(task, {"pkg/a/b.py": ""})
    assert "judged first" in cli("try", "--final", status=2).stderr
    (task / "pkg/a/b.py").unlink()
    git(task, "reset", "-q", "--hard", "HEAD~")
    (task / "pkg/core.py").chmod(0o755)
    head, proof = git(task, "rev-parse", "HEAD"), json.loads(cli("try", "--final", "--json").stdout)
    assert (proof["gain"], proof["pruned"], git(task, "rev-parse", "HEAD")) == (2, 0, head)
    assert rows(task / "run.duckdb", "select id from kept_edits") == [(1,), (2,), (3,)]
    assert evstore.replay(task / "run.duckdb")[0].levels["strategy"] == "checked"


def test_any_idea_is_kept_as_text_and_the_whole_program_cannot_be_deleted(begin, attempt, cli):
    task = begin(watch="core.py", validate=None)
    for speed, idea in enumerate(('{"result": "x", "type": "result", "is_error": true}', "caf\udce9"), 2):
        write(task, {"pkg/core.py": CORE(speed, True, 0)})
        assert cli("try", "-m", idea).stdout.startswith("keep")
        assert git(task, "log", "-1", "--format=%s") == idea.replace("\udce9", "\ufffd")
    (task / "pkg/core.py").unlink()
    assert attempt({})["detail"].startswith("The task cannot do without pkg/core.py.")


def test_large_data_is_shared_from_call_to_call_or_linked_if_init_is_told_to(
    tmp_path, attempt, cli, monkeypatch
):
    monkeypatch.setattr(listing, "OWN_DATA_MB", 1)
    bench = "import os, pkg.core\nassert os.path.islink('build')\n"
    bench += "print('score:', pkg.core.SPEED + len(open('data/large').read()))"
    task = repository(tmp_path, {"bench.py": bench, "data/large": bytes(2 << 20), "build/a": ""})
    (task / "evstore.toml").unlink()
    monkeypatch.chdir(committed(task))
    cli("init", "--fitness", "{python} -S bench.py", "--maximize", "score", "--link", "build/")
    assert attempt(CORE(2, True, 0))["detail"].startswith("score is 2.09715e+06")
    assert attempt({"data/large": bytes(3 << 20), "pkg/core.py": CORE(3, True, 0)})["detail"].startswith(
        "score is 3.14573e+06"
    )


def test_a_time_stays_in_the_unit_that_the_loop_began_with(begin, attempt):
    bench = "from pkg.core import TOOK\nprint('time:', TOOK)"
    task = begin({"bench.py": bench, "pkg/core.py": "TOOK = '2 s'"}, validate=None, minimize="time")
    git(write(task, {"pkg/core.py": "TOOK = '750 ms'"}), "commit", "-qam", "By hand")
    assert attempt("TOOK = '500 ms'")["gain"] == 0.25


def test_the_other_commands_read_the_run(begin, attempt, cli):
    task = begin()
    for edit in (CORE(3, True, 0), CORE(9, False, 0), {"bench.py": "print('score: 99')"}):
        attempt(edit)
    assert "3 draws" in cli("runs").stdout
    assert [line.split()[1] for line in cli("log").stdout.splitlines()[-3:]] == ["keep", "crash", "refused"]
    assert "+SPEED = 3" in cli("show", 1).stdout
    assert "bench.py" in cli("audit", "run.duckdb", "--json").stdout
    cli("report", "run.duckdb", "-o", task / "report.html")
    assert "an idea" in (task / "report.html").read_text()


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


def test_a_kill_at_any_step_loses_nothing_and_nothing_is_paid_twice(begin, cli, tmp_path):
    bench = f"from pkg.core import *\nprint(file=open('{tmp_path}/calls', 'a'))\nprint('score:', SPEED)"
    task = begin({"bench.py": bench}, validate=None)
    git(write(task, {"staged.txt": "mine", "loose.txt": "mine", "data/x": "mine"}), "add", "staged.txt")
    cli("try", "-m", "nothing but new data")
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
    assert min(tries.values()) > 5
    assert dict(rows(db, "select outcome, count(*) from results where id > 1 group by 1")) == tries
    checks = sum(tries.values()).bit_length() - 2  # of the parent, after 4, 8, 16... trials
    assert len((tmp_path / "calls").read_text()) == sum(tries.values()) + checks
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


def test_worktrees_take_turns_to_measure_a_time(begin):
    task = begin(validate=None, minimize="time", files={"bench.py": "import pkg.core\nprint('time: 1')"})
    other, said = Lock(task / ".git/evstore-timing-lock"), []
    assert other.acquire()

    def warn(text):
        said.append(text)
        other.release()

    trying.try_edit(write(task, {"pkg/core.py": "A = 1"}), "an idea", said.append, warn)
    assert ("waits for another worktree" in said[0], said[1].outcome) == (True, "discard")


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
    assert written.pop("memory_mb") >= 4096
    assert written.pop("timeout_s")["fitness"] in (60, 120)
    assert written == {"fitness": words[2], "minimize": "val_loss", "watch": ["**/*.py"]}
    assert git(task, "status", "-sb") == "## evstore/task"
    assert "another `fitness`" in cli("init", "--fitness", "true", status=2).stderr
    cli("run", os.curdir, "--check")


@pytest.mark.parametrize(
    ("typed", "needs_shell"),
    [
        ("make&&./bench", True),
        ("N=5 python bench.py", True),
        ("python bench.py 2>&1 | tail", True),
        ('python bench.py "$HOME/data"', True),
        ("python bench.py --size=5 {seed}", False),
        ("python -c 'import a; a.b(2 * 3)'", False),
    ],
)
def test_init_takes_a_command_as_a_shell_would(typed, needs_shell):
    assert commands.as_typed(typed) == (shlex.join(["sh", "-c", typed]) if needs_shell else typed)


@pytest.mark.parametrize(
    ("files", "script", "watch", "protect"),
    [
        ("prepare.py train.py", "train.py", "train.py", ""),
        ("model.py train.py eval_utils.py docs/a/conf.py", "train.py", "**/*.py", "docs/ eval_utils.py"),
        ("src/a.c src/a.h src/b.c run.py tests/t.c benchmarks/b.c", "run.py", "**/*.c **/*.h", "benchmarks/"),
        ("bench.py", "bench.py", "bench.py", ""),
    ],
)
def test_the_files_that_init_proposes(tmp_path, files, script, watch, protect):
    write(tmp_path, dict.fromkeys(files.split(), ""))
    proposed = suggesting.files_for(tmp_path, files.split(), [f"python {script}"])
    assert proposed == (tuple(watch.split()), tuple(protect.split()))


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
