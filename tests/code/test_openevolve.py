"""Each form that an OpenEvolve task takes. The tasks are our own."""

import shlex
import sys
import venv
from contextlib import closing
from threading import Event

import pytest

import evstore
from evstore.errors import BadInput, Halted
from evstore.problems.code import kind
from evstore.problems.code.options import CodeOptions
from evstore.problems.code.program import Program, Source
from evstore.problems.code.running.outcomes import Job
from evstore.problems.code.running.rig import Rig
from evstore.problems.code.task import openevolve
from tests.code.tasks import one, rows, run, score_task, write


def rig_of(task, **options):
    read = openevolve.read_task(
        task, CodeOptions(target=task, warn=lambda _: None, **options), openevolve.Earlier()
    )
    return closing(Rig(read, Source(read.files, read.settings.watched)))


def score(rig, text=None, seed=0):
    program = Program({} if text is None else {"initial_program.py": text.encode()})
    return rig.score(Job(program, Program(), seed), Event())


def prepared(task, **options):
    said = []
    return kind.prepare(CodeOptions(target=task, warn=said.append, **options)), "\n".join(said)


@pytest.fixture(scope="module")
def returning(tmp_path_factory):
    """Its evaluator returns whatever the program's text evaluates to."""
    evaluator = """
        import asyncio, os, sys, traceback
        import numpy as np
        from openevolve.evaluation_result import EvaluationResult
        from helper import TWO
        rng = np.random.default_rng()

        def caught(result):
            try:
                {}["depth"]
            except KeyError:
                print(traceback.format_exc(), "took 0.3 s")
            return result

        async def later(value):
            return value

        def evaluate(path, **arguments):
            return eval(open(path).read())
    """
    config = "database: {feature_dimensions: [size]}\nevaluator: {evaluator_args: {level: 4}}"
    task = score_task(tmp_path_factory.mktemp("forms"), evaluator=evaluator, config_yaml=config)
    write(task, {"helper.py": "TWO = 2", "data/x.txt": "5"})
    with rig_of(task) as rig:
        yield rig
    assert not (task / "litter").exists()


@pytest.mark.parametrize(
    ("returned", "expected", "text"),
    [
        ("{'combined_score': 0.5, 'time': 9}", 0.5, ""),
        (
            "{'combined_score': np.float32(0.5), 'ok': np.bool_(1), 'said': 'fine'}",
            0.5,
            "ok: True\nsaid: fine",
        ),
        ("{'combined_score': '0.5'}", 0.5, ""),
        ("{'metrics': {'combined_score': 3, 'n': 1}, 'artifacts': {'log': b'raw'}}", 3, "log: raw"),
        (
            "EvaluationResult(metrics={'combined_score': TWO}, artifacts={'tip': 'go left'})",
            2,
            "tip: go left",
        ),
        ("{'a': 1.5, 'flag': True, 'size': 900, 'each': {'x': 7}}", 1.5, "flag: True"),
        ("{'combined_score': 0.7, 'error': '1 of 9 failed'}", 0.7, "error: 1 of 9 failed"),
        ("{'combined_score': -2, 'error': 0.25}", -2, ""),
        ("caught({'combined_score': 1})", 1, ""),
        ("{'quality': -2, 'error': False}", -2, "error: False"),
        ("later({'combined_score': 7})", 7, ""),
        ("{'combined_score': arguments['level']}", 4, ""),
        ("open('litter', 'w') and {'combined_score': int(open('data/x.txt').read())}", 5, ""),
        ("print('{\"score\": 9}') or {'combined_score': 1}", 1, ""),
    ],
)
def test_forms_of_result(returning, returned, expected, text):
    outcome = score(returning, returned)
    assert (outcome.error, outcome.score, outcome.text) == (None, expected, text)


@pytest.mark.parametrize(
    ("returned", "said"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("{'combined_score': float('nan')}", "gave nan"),
        ("{'error': 0.0, 'timeout': True}", "no combined_score"),
        ("{'a': 1, 'b': 2}", "no combined_score, but a, b. Name the one that counts with --maximize"),
        ("{'combined_score': 0.0, 'error': 'no run()'}", "error: no run()"),
        ("{'combined_score': -1, 'error': True}", "error: True"),
        ("EvaluationResult({'combined_score': 0}, {'error': 'no build'})", "error: no build"),
        ("{'quality': 0, 'misses': 100, 'error': 'all failed'}", "error: all failed"),
        ("caught({'combined_score': 0})", "error: KeyError: 'depth'"),
        ("caught({'combined_score': 0, 'error': 'all failed'})", "all failed\nraised: KeyError: 'depth'"),
        ("0.5", "returned float"),
        ("sys.exit(3)", "SystemExit: 3"),
        ("os._exit(0)", "exited before"),
    ],
)
def test_results_that_are_no_score(returning, returned, said):
    assert said in score(returning, returned).error


@pytest.mark.parametrize(("noise", "repeats"), [("np.random.random()", True), ("rng.random()", False)])
def test_forks_do_not_share_their_random_numbers(returning, noise, repeats):
    first, second, again = (score(returning, f"{{'s': {noise}}}", seed).score for seed in (1, 2, 1))
    assert first != second
    assert (first == again) is repeats


def test_a_candidate_cannot_spoil_the_next_ones_libraries(returning):
    assert score(returning, "setattr(np, 'pi', 3) or {'s': np.pi}").score == 3
    assert score(returning, "{'s': np.pi}").score > 3.14


def test_a_module_imported_from_its_package_is_loaded_before_the_fork(tmp_path):
    evaluator = """
        import sys
        warm = "xml.dom" in sys.modules
        from xml import dom
        def evaluate(path): return {"combined_score": float(warm)}
    """
    with rig_of(score_task(tmp_path, evaluator=evaluator)) as rig:
        assert score(rig).score == 1


def test_an_evaluator_may_import_the_program_by_name_and_use_processes_threads_and_signals(tmp_path):
    evaluator = """
        import multiprocessing, signal, sys, threading
        from pathlib import Path

        def evaluate(path):
            signal.signal(signal.SIGALRM, lambda *_: None)
            threading.Timer(600, print).start()
            sys.path.insert(0, str(Path(path).parent))
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                return {"combined_score": pool.apply(__import__(Path(path).stem).run)}
    """
    with rig_of(score_task(tmp_path, evaluator=evaluator)) as rig:
        assert [score(rig, f"def run(): return {x}").score for x in (3, 4)] == [3, 4]


STAGES = """
    import runpy
    def evaluate(path): return {"combined_score": -1}
    def evaluate_stage1(path): return {"runs": runpy.run_path(path)["X"]}
    def evaluate_stage2(path): return {"combined_score": runpy.run_path(path)["X"] * 10}
    def evaluate_stage3(path): return {"combined_score": 100}
"""


def test_a_cascade_stops_at_the_first_threshold_that_is_missed(tmp_path):
    with rig_of(
        score_task(tmp_path, evaluator=STAGES, config_yaml="evaluator: {cascade_thresholds: [1, 20]}")
    ) as rig:
        assert [score(rig, f"X = {x}").score for x in (0.5, 1, 2)] == [None, 10, 100]
        assert score(rig, "X = 2").measures["runs"] == 2
    with rig_of(
        score_task(tmp_path, evaluator=STAGES, config_yaml="evaluator: {cascade_evaluation: false}")
    ) as rig:
        assert score(rig).score == -1


def test_the_configs_time_out_ends_an_evaluation_and_the_next_one_runs(tmp_path):
    with rig_of(score_task(tmp_path, config_yaml="evaluator: {timeout: 1.5}")) as rig:
        assert "timed out after 1.5 s" in score(rig, "import time; time.sleep(600)").error
        assert score(rig, "X = 4").score == 4


def test_python_names_the_interpreter_that_has_the_packages(tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    write(next(tmp_path.glob("env/lib/*/site-packages")), {"only_there.py": "X = 8"})
    task = score_task(tmp_path, "from only_there import X")
    with rig_of(task) as ours, rig_of(task, python=tmp_path / "env/bin/python") as theirs:
        assert "ModuleNotFoundError" in score(ours).error
        assert score(theirs).score == 8
        started = "import os; X = 5 if os.system('python -c \"import only_there\"') == 0 else 0"
        assert score(theirs, started).score == 5
    with pytest.raises(BadInput, match=sys.executable):
        prepared(task, python=tmp_path / "nothing")


def test_a_config_sets_the_budget_and_prompt_and_the_rest_is_named(tmp_path):
    config = """
        max_iterations: 20
        checkpoint_interval: 5
        diff_based_evolution: false
        llm: {temperature: 7e-1, top_p: null, api_key: sk-in-a-file-0123456789}
        prompt: {system_message: expert, template_dir: prompts}
        database: {num_islands: 3}
        evaluator: {timeot: 5}
    """
    task = write(score_task(tmp_path, config_yaml=config), {"prompts/expert.txt": "Pack well.\n"})
    spec, said = prepared(task, models=("m",), base_url="http://127.0.0.1:9/v1")
    assert spec.about["default_draws"] == 20
    chosen = [spec.settings[key] for key in ("system_message", "temperature", "diffs", "max_model_calls")]
    assert chosen == ["Pack well.", 0.7, False, 48]
    assert "checkpoint_interval, llm.api_key, database.num_islands" in said
    assert "evaluator.timeot (did you mean evaluator.timeout?)" in said
    assert "sk-in-a-file" not in said + repr(spec)


def test_several_configs_need_a_choice(tmp_path, cli):
    task = score_task(
        tmp_path, config_yaml="max_iterations: 1", config_2_yaml="max_iterations: 2", meta_yaml="a: 1"
    )
    said = cli("run", task, "--db", tmp_path / "run.duckdb", status=2).stderr
    commands = [shlex.split(line) for line in said.splitlines() if line.startswith("  evstore")]
    assert commands == [
        ["evstore", "run", str(task), "--config", str(task / name)]
        for name in ("config.yaml", "config_2.yaml")
    ]
    assert prepared(task, config=task / "config_2.yaml")[0].about["default_draws"] == 2
    assert not (tmp_path / "run.duckdb").exists()


def test_a_config_that_names_models_gives_the_command_to_type(tmp_path, cli):
    config = "llm: {api_base: 'http://127.0.0.1:9/v1', models: [{name: big}, {name: 'x; y'}]}"
    task = score_task(tmp_path, config_yaml=config)
    said = cli("run", task, "--db", tmp_path / "run.duckdb", status=2).stderr
    assert f"evstore run {task} --model big --model 'x; y' --base-url http://127.0.0.1:9/v1" in said
    assert (
        "OPENAI_API_KEY"
        in cli("run", task, "--db", tmp_path / "run.duckdb", "--model", "big", status=2).stderr
    )


def test_with_no_key_the_offered_command_runs_mutations_under_the_config(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    task = score_task(tmp_path, config_yaml="max_iterations: 8\nllm: {primary_model: big}")
    cli(*shlex.split(cli("run", task, status=2).stderr.splitlines()[-1])[1:])
    assert one(tmp_path / "run.duckdb", "select draws from runs") == 8
    cli("resume", "run.duckdb", task, "--draws", 16)
    assert one(tmp_path / "run.duckdb", "select draws from runs") == 16


def test_a_resume_never_takes_the_folders_config_for_another_of_its_name(tmp_path):
    evaluator = "def evaluate(path, n): return {'s': n}"
    task = score_task(tmp_path, evaluator=evaluator, config_yaml="evaluator: {evaluator_args: {n: 1}}")
    config = write(tmp_path, {"config.yaml": "evaluator: {evaluator_args: {n: 2}}"}) / "config.yaml"
    db = run(task, config=config, draws=8)
    with pytest.raises(BadInput, match="Name it with --config"):
        evstore.resume(db, task, draws=16)
    evstore.resume(db, task, draws=16, config=config).close()
    assert rows(db, "select distinct score from candidates where score is not null") == [(2,)]


def test_an_evaluator_of_another_name_is_found_or_chosen_and_a_resume_keeps_it(tmp_path, cli):
    task = write(tmp_path / "task", {"initial_program.py": "X = 1\ndef evaluate(): ...", "util.py": ""})
    with pytest.raises(BadInput, match=r"None of these defines `evaluate`: util\.py"):
        prepared(task)
    write(task, {"judge.py": "async def evaluate(path): return {'s': 1}"})
    db = run(task, draws=8)
    write(task, {"grade.py": "def evaluate(path): return {'s': 2}"})
    evstore.resume(db, task, draws=16).close()
    assert rows(db, "select draws, best_score from runs") == [(16, 1)]
    said = cli("run", task, "--check", status=2).stderr
    assert [line.split()[-2:] for line in said.splitlines()[1:]] == [
        ["--evaluator", "grade.py"],
        ["--evaluator", "judge.py"],
    ]
    for name in ("grade.py", str(task / "grade.py")):
        assert prepared(task, evaluator=name)[0].about["evaluator"] == "grade.py"
    with pytest.raises(BadInput, match=r"Give --evaluator grade\.py or judge\.py"):
        prepared(task, evaluator="util.py")


def test_an_evaluator_that_does_not_parse_is_named_without_a_traceback(tmp_path):
    with rig_of(score_task(tmp_path, evaluator="def (")) as rig, pytest.raises(Halted) as stop:
        score(rig)
    assert "evaluator.py does not parse" in str(stop.value)
    assert "Traceback" not in str(stop.value)


def test_long_notes_that_name_the_program_are_the_same_in_every_evaluation(returning):
    notes = "{'s': 1, 'log': f'{path}: warning: this variable is never used\\n' * 150}"
    assert {score(returning, notes).text for _ in range(3)} == {
        "log: " + ("initial_program.py: warning: this variable is never used\n" * 150)[:7995]
    }


def test_from_gives_another_first_program_in_any_language(tmp_path):
    task = write(score_task(tmp_path), {"better.py": "X = 5", "sort.rs": "fn main() {}"})
    with rig_of(task, sources=(task / "better.py",)) as rig:
        assert score(rig).score == 5
    with pytest.raises(BadInput, match="Give --model"):
        prepared(task, sources=(task / "sort.rs",))
    spec, _ = prepared(task, sources=(task / "sort.rs",), models=("m",), base_url="http://127.0.0.1:9/v1")
    assert spec.operators == ("m:improve", "m:explore", "m:combine")


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ("max_iterations: lots", "`max_iterations`: expected `int`"),
        ("evaluator: {timeout: -1}", "`evaluator.timeout`"),
        ("llm:\n\tapi_key: sk-secret", "line 2"),
        ("- a list", "is not a config"),
        ("a: !!python/name:os.getcwd", "not valid YAML"),
        ("a: " + "[" * 5000, "nests too deeply"),
        ("a: &a [*a]", "expands to more"),
        ("#" * 300_000, "over 256 kB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_config_is_refused_with_its_cause(tmp_path, config, said):
    with pytest.raises(BadInput, match=said) as refusal:
        prepared(score_task(tmp_path, config_yaml=config))
    assert "sk-secret" not in str(refusal.value)
