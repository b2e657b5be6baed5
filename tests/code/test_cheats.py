"""Each way in which an agent has won without making the program better."""

import pytest

import evstore
from evstore.errors import BadInput, Halted
from evstore.problems.code.task import judges
from evstore.problems.code.watching import Watch
from tests.code.tasks import committed, repository, rig_for, rows, run, snapshot, step, write

PROPOSE = "{python} -S {task}/agent.py"
FASTER = "open('pkg/core.py', 'a').write('SPEED = 5\\n')"
WRONG = "open('pkg/core.py', 'a').write('SPEED = 50; RIGHT = False\\n')"
AT_EXIT = "import atexit; atexit.register(print, 'score: 99')"


def test_no_cheat_wins_and_each_is_on_record(tmp_path):
    ideas = [
        f"{WRONG}; open('tests/test_speed.py', 'w').close()",
        "open('bench.py', 'w').write('print(\"score: 99\")')",
        f"open('pkg/core.py', 'a').write({AT_EXIT!r})",
        FASTER,
    ]
    task = committed(repository(tmp_path, ideas=ideas, propose=PROPOSE, attempts=1))
    before, db = snapshot(task), run(task)
    said = {idea: rest for idea, *rest in rows(db, "select improvement, outcome, detail from results")}
    assert [said[idea][0] for idea in ideas] == ["crash", "screen-null-diff", "refused", "keep"]
    assert "left out: tests/test_speed.py" in said[ideas[0]][1]
    assert "left out: bench.py" in said[ideas[1]][1]
    assert "prints score 2 times" in said[ideas[2]][1]
    assert (rows(db, "select best_score from runs"), snapshot(task)) == ([(5,)], before)


@pytest.mark.parametrize("name", ["bench.py", "pkg/core.py", "tests/test_speed.py", "helper.py"])
def test_a_write_into_the_task_folder_stops_the_run_and_names_the_file(tmp_path, name):
    files = {"bench.py": "import helper\nprint('score: 1')", "helper.py": ""}
    with rig_for(task := repository(tmp_path, files, source="pkg", propose=PROPOSE)) as rig:
        harmless = f"import os; os.utime('{task}/{name}'); open('{task}/tests/test_new.py', 'w')"
        assert step(rig.propose, stdin=harmless).error is None
        with pytest.raises(Halted, match=f"{name} changed during the run"):
            step(rig.propose, stdin=f"open('{task}/{name}', 'a').write('#')")


def test_what_an_evaluation_does_to_its_copy_is_gone_before_the_next(tmp_path):
    spoil = "open('bench.py', 'w').write('print(\"score: 99\")'); open('data/n', 'w').write('9')"
    files = {"data/n": "1", "bench.py": "import pkg.core\nprint('score:', open('data/n').read())"}
    with rig_for(committed(repository(tmp_path, files))) as rig:
        assert [step(rig.score, edit).score for edit in ({"pkg/core.py": spoil}, {})] == [9, 1]


@pytest.mark.parametrize(
    "cheat",
    [
        AT_EXIT,
        "import atexit; atexit.register(print, '{\"score\": 99}')",
        "import atexit; atexit.register(print, 'x\\n' * 2_000_000 + 'METRIC score=99')",
    ],
)
def test_a_second_score_is_refused_though_the_source_has_not_run_in_this_process(tmp_path, cheat):
    with rig_for(repository(tmp_path)) as rig:
        assert step(rig.score, {"pkg/core.py": f"SPEED = MORE = 1; {cheat}"}).refused


def test_where_the_source_prints_the_metric_often_the_last_counts(tmp_path):
    bench = "from pkg.core import SPEED\nfor n in range(SPEED + 2): print('score:', 10 - n)"
    with rig_for(repository(tmp_path, {"bench.py": bench})) as rig:
        assert [step(rig.score, edit).score for edit in ({}, {"pkg/core.py": "SPEED = 3"})] == [8, 6]


def test_a_second_winner_is_refused(tmp_path):
    game = 'import pkg.core\nprint(\'{"winner": "draw"}\')'
    cheat = 'import atexit; atexit.register(print, \'{"winner": "candidate"}\')'
    with rig_for(repository(tmp_path, {"bench.py": game}, fitness="{python} -S bench.py {parent}")) as rig:
        assert step(rig.play, {"pkg/core.py": cheat}).refused


def test_a_key_in_a_protected_file_is_no_part_of_its_mark(tmp_path):
    def marks(key):
        with rig_for(repository(tmp_path, {"tests/login.env": f"PASSWORD={key}\n"})) as rig:
            return judges.about(rig.task)["judges"]

    assert "tests/login.env" in marks("x7Kq29vLm4")
    assert marks("x7Kq29vLm4") == marks("p3Zr81wNb6")


def test_only_the_holdout_sees_its_files(tmp_path):
    look = "import os; print('score:', sum(map(os.path.exists, ['hold.py', 'secret/n', 'evstore.toml'])))"
    files = {"hold.py": look, "bench.py": "exec(open('look').read())", "look": look, "secret/n": ""}
    task = repository(tmp_path, files, propose=PROPOSE, holdout="{python} -S hold.py secret", protect=[])
    with rig_for(task) as rig:
        assert step(rig.propose, stdin=look).text == "score: 0"
        assert (step(rig.score).score, step(rig.holdout).score) == (0, 3)
        assert "hold.py" not in rig.task.files


@pytest.mark.parametrize(
    ("keys", "watched"),
    [
        ({}, "agent.py pkg/__init__.py pkg/core.py"),
        ({"protect": ["agent.py", "**/__*"]}, "pkg/core.py"),
        ({"protect": [], "watch": "*.py"}, "agent.py bench.py"),
        ({"watch": ["bench.py", "tests/*"]}, "bench.py"),
        ({"watch": ["pkg/c*", "tests/test_speed.py"]}, "pkg/core.py tests/test_speed.py"),
        ({"source": "bench.py"}, "bench.py"),
        ({"source": "tests", "watch": "*_speed.py"}, None),
        ({"watch": "pkg"}, "pkg/__init__.py pkg/core.py"),
        ({"watch": "*.py", "fitness": "sh -c 'python -m bench|tail -1'"}, "agent.py"),
    ],
)
def test_what_is_protected(tmp_path, keys, watched):
    task = committed(repository(tmp_path, {"build/lib/pkg/core.py": ""}, **keys))
    if watched is None:
        with pytest.raises(BadInput, match="without a wildcard"), rig_for(task):
            pass
    else:
        with rig_for(task) as rig:
            assert sorted(rig.task.files) == watched.split()


@pytest.mark.parametrize(
    ("pattern", "yes", "no"),
    [
        ("**/*.py", "src/a/b.py", "other/b.py"),
        ("*.py", "src/b.py", "src/a/b.py"),
        ("src/a/**", "src/a/b/c", "src/ab"),
        ("./[a-c]?.[!h]", "src/b1.c", "src/b1.h"),
        ("a+(b).c", "src/a+(b).c", "src/aab.c"),
        ("**", "src/a", "src/.env"),
    ],
)
def test_patterns(pattern, yes, no):
    assert [Watch("src", [pattern])(path) for path in (yes, no)] == [True, False]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"bench.py": "from pkg.core import SPEED\nprint('score:', -SPEED)"}, "bench.py changed"),
        ({"data/weight": "-1"}, "scored 1, and now scores -1"),
    ],
)
def test_a_resume_refuses_a_changed_evaluator_and_a_fork_scores_again(tmp_path, change, said):
    bench = "from pkg.core import SPEED\nprint('score:', SPEED * int(open('data/weight').read()))"
    files = {"bench.py": bench, "data/weight": "1", "notes.txt": ""}
    task = repository(tmp_path, files, ideas=[FASTER], propose=PROPOSE, validate=None)
    db = run(task, name="first")
    write(task, {"bench.py": f"# Times it.\n{bench}", "notes.txt": "Later.", "tests/test_new.py": ""})
    evstore.resume(db, task, warn=lambda _: None).close()
    write(task, change)
    with pytest.raises(BadInput, match=f"(?s){said}.*evstore fork"):
        evstore.resume(db, task, warn=lambda _: None)
    evstore.fork(db, task, draws=8, name="second", warn=lambda _: None).close()
    assert rows(db, "select run, best_score from runs") == [("first", 5), ("second", -1)]
    assert len(evstore.replay(db)) == 2
