"""Which number is the score, and when there is none."""

import pytest

from evstore.errors import BadInput
from evstore.problems.code.running.metrics import held_against, read_report, scored
from evstore.problems.code.task.definition import Settings
from tests.code.tasks import one, repository, rig_for, run, score_task, step


def read(stdout, stderr="", metric="loss", minimizes=False):
    settings = Settings(source=".", watch=(), proposer="mutation", metric=metric, minimizes=minimizes)
    return scored(read_report(stdout, stderr, metric or "score"), settings, "score", [], first=False)


@pytest.mark.parametrize(
    ("printed", "value"),
    [
        ('{"loss": 2, "lr": 1}\nDone.', 2),
        ('{\n  "loss": 2.5,\n  "lr": 1\n}', 2.5),
        ('{"metrics": {"loss": 3}}', 3),
        ("{'loss': 0.25}", 0.25),
        ("loss:          0.997900\r\n", 0.9979),
        ("METRIC loss=-1e-3", -0.001),
        ("step 1 | loss: 9 | lr: 1\rstep 2 | loss: .5 | lr: 1", 0.5),
        ("loss: 4\nval_loss: 5\nbest loss: 6\ntrain/loss: 7", 4),
        ("\x1b[1mloss\x1b[0m = 1,234.5 ms", 1234.5),
        ("INFO:root:loss: 8%", 8),
    ],
)
def test_a_metric_as_programs_print_it(printed, value):
    assert read(printed).score == read("", stderr=printed).score == value
    assert read(printed, minimizes=True).score == -value


@pytest.mark.parametrize(
    ("printed", "said"),
    [
        ("loss: 1\nloss: nan", "gave nan"),
        ("loss: 0,5", "not one number"),
        ("loss: 1:23.5", "not one number"),
        ('loss: 1\n{"loss": null}', "not one number"),
        ("los: 1", "Did you mean los?"),
        ('{"loss": 0.001, "error": "wrong answer"}', "wrong answer"),
        ("x" * 1_000_000, "gave no loss"),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_no_score(printed, said):
    assert said in read(printed).error


def test_no_direction_is_guessed():
    assert "but loss. Name the one" in read("loss: 1", metric=None).error
    assert read('epoch: 3\n{"score": 1, "size": 2}', metric=None).measures == {"size": 2}


def test_a_time_is_read_in_the_sources_unit():
    assert held_against(read("loss: 900ms"), read("loss: 1.2s"), "loss").score == pytest.approx(0.9)


def test_seconds_is_the_commands_own_time(tmp_path):
    bench = "import time; time.sleep(0.2); print('seconds: 0.001')"
    with rig_for(repository(tmp_path, {"bench.py": bench}, minimize="seconds")) as rig:
        assert step(rig.score).score <= -0.2


SEVERAL = (
    "import runpy\ndef evaluate(path): x = runpy.run_path(path)['X']; return {'error': abs(x), 'size': x}"
)


def test_several_metrics_are_listed_and_the_named_one_decides(tmp_path, cli):
    task = score_task(tmp_path, "X = 8.0", SEVERAL)
    assert "but error, size" in cli("run", task, "--db", tmp_path / "no.duckdb", status=2).stderr
    assert "not both" in cli("run", task, "--minimize", "a", "--maximize", "b", status=2).stderr
    assert 0 <= one(run(task, minimize="error", draws=16), "select best_score from runs") < 8


STAGES = """
    import runpy
    def evaluate(path): ...
    def evaluate_stage1(path): return runpy.run_path(path)["X"]
    def evaluate_stage2(path): return {"combined_score": 0.2}
"""


@pytest.mark.parametrize(
    ("result", "score"), [("combined_score=0.4", None), ("runs=0.4", None), ("combined_score=0.1", 0.1)]
)
def test_a_program_that_stops_at_an_early_stage_cannot_beat_the_source(tmp_path, result, score):
    with rig_for(score_task(tmp_path, "X = dict(combined_score=1)", STAGES)) as rig:
        assert step(rig.score, {"initial_program.py": f"X = dict({result})"}).score == score


CATCHING = """
    import random, runpy
    def evaluate(path):
        try:
            return {"combined_score": runpy.run_path(path)["X"] + NOISE * random.random()}
        except Exception as error:
            return {"combined_score": NOISE * random.random(), **SAID}
"""


@pytest.mark.parametrize(
    ("x", "noise", "said", "doubt"),
    [
        (-6, 0, {}, "a program that fails could win"),
        (0, 0, {}, "scores 0, and so does"),
        (0, 0, {"error": "no"}, "scores 0, and so does"),
        (0.2, 1, {}, "cannot be told apart"),
        (-6, 0, {"error": "no"}, None),
        (50, 1, {}, None),
    ],
)
def test_check_is_ok_only_if_the_broken_copy_is_clearly_worse(tmp_path, cli, x, noise, said, doubt):
    task = score_task(tmp_path, f"X = {x}", f"    NOISE, SAID = {noise}, {said}{CATCHING}")
    assert (doubt or "") in cli("run", task, "--check", status=2 if doubt else 0).stderr


def test_a_run_only_warns_of_the_broken_copy(tmp_path):
    said = []
    run(score_task(tmp_path, "X = -6", f"    NOISE, SAID = 0, {{}}{CATCHING}"), draws=1, warn=said.append)
    assert sum("could win" in text for text in said) == 1


def test_a_failed_program_does_not_beat_negative_scores(tmp_path):
    evaluator = CATCHING.replace('runpy.run_path(path)["X"]', '-1 - abs(runpy.run_path(path)["X"])')
    task = score_task(
        tmp_path, "Y = 2\nY = Y\nX = Y + Y", f"    NOISE, SAID = 0, {{'error': 'no'}}{evaluator}"
    )
    db = run(task, draws=40)
    assert (
        one(db, "select best_score from runs")
        < 0
        < one(db, "select count(*) from results where outcome = 'crash'")
    )


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"games": 3}, "`games` would do nothing"),
        ({"fitness": "true {parent}", "minimize": "x"}, "would do nothing"),
        ({"holdout": "true {parent}"}, "Write `holdout` in the same way"),
    ],
)
def test_no_key_is_accepted_and_ignored(tmp_path, cli, keys, said):
    assert said in cli("run", repository(tmp_path, **keys), "--check", status=2).stderr


@pytest.mark.parametrize("option", [{"pool_size": 4}, {"goal": "win"}, {"max_cost": 1}])
def test_no_option_is_accepted_and_ignored(tmp_path, option):
    with pytest.raises(BadInput, match="would do nothing"):
        run(repository(tmp_path, fitness="true {parent}"), **option)


def test_a_model_that_nothing_would_call_is_refused(tmp_path):
    with pytest.raises(BadInput, match="--model would do nothing"):
        run(repository(tmp_path, ideas=["an idea"], propose="true"), models=("m",))
