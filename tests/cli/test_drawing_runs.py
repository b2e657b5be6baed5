import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from lxml import etree

import evstore
from evstore.examples import FOLDER
from tests.engine.tampering import digest, edit, reseal
from tests.engine.test_crashes import wait_until

TARGET, SEEDS = FOLDER / "drawing" / "target.png", FOLDER / "drawing" / "seeds"
EVSTORE = Path(sys.executable).with_name("evstore")


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    """The bare command's folder and what it printed."""
    folder = tmp_path_factory.mktemp("experiment")
    command = [EVSTORE, "run", "--draws", "50000"]
    return folder, subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)


def figures(db, run):
    with evstore.open(db, run=run) as store:
        return dict(store.before_after.select("measure", "value").rows())


def test_the_bare_run_prints_the_table_that_replay_prints(experiment, cli):
    folder, done = experiment
    table = done.stdout.partition("\n\n")[0]
    assert table.split()[:3] == ["measure", "before", "after"]
    assert cli("replay", folder / "run.duckdb").stdout.startswith(table)
    assert done.stdout.endswith("Result: after.svg\nNext: evstore replay run.duckdb\n")
    assert "\x1b" not in done.stdout + done.stderr
    assert sorted(path.name for path in folder.iterdir()) == ["after.svg", "before.svg", "run.duckdb"]


def test_the_flaws_show_under_before_and_not_under_after(experiment):
    before, after = (figures(experiment[0] / "run.duckdb", run) for run in ("before", "after"))
    for measure in ("measured_as_parent", "no_op_reward", "stacked_translates", "relative_path_elements"):
        assert before[measure] > after[measure] == 0, measure
    for measure in ("reorder_weight", "node_files", "evaluator_score"):
        assert before[measure] > after[measure], measure


@pytest.mark.parametrize("run", ["before", "after"])
def test_node_files_and_bytes_are_what_export_writes(experiment, tmp_path, cli, run):
    db = experiment[0] / "run.duckdb"
    cli("export", db, "--run", run, "--at", 3, "-o", tmp_path / "kept")
    with evstore.open(db, run=run, at=3) as store:
        counted = dict(store.before_after.select("measure", "value").rows())
    sizes = [path.stat().st_size for path in (tmp_path / "kept").iterdir()]
    assert (len(sizes), sum(sizes)) == (counted["node_files"], counted["node_bytes"])


def test_any_candidate_can_be_exported_and_the_best_is_the_result(experiment, tmp_path, cli):
    db = experiment[0] / "run.duckdb"
    cli("export", db, "-o", tmp_path / "best.svg")
    assert (tmp_path / "best.svg").read_bytes() == (experiment[0] / "after.svg").read_bytes()
    with evstore.open(db, run="after") as store:
        rejected = store.candidates.filter(~pl.col("admitted"), verdict="changed")["id"].max()
        assert "<img" in store.content(rejected)._repr_html_()
    cli("export", db, "--id", rejected, "-o", tmp_path / "rejected.svg")
    assert etree.parse(tmp_path / "rejected.svg").getroot().tag.endswith("svg")
    assert "no candidate 99999999" in cli("export", db, "--id", 99999999, status=2).stderr


def test_one_seed_gives_one_digest_in_any_process_on_any_workers(tmp_path, cli):
    db = tmp_path / "run.duckdb"
    command = [EVSTORE, "run", TARGET, "--from", SEEDS, "--db", db, "--draws", "9000", "--workers"]
    for workers in "13":
        env = os.environ | {"PYTHONHASHSEED": workers}
        subprocess.run([*command, workers], env=env, capture_output=True, check=True)
    assert digest(db, "target") == digest(db, "target-2")
    assert len(list(tmp_path.glob("*.svg"))) == 2


def test_resume_and_fork_reach_the_unbroken_digest(experiment, tmp_path, cli):
    whole = experiment[0] / "run.duckdb"
    cli("run", "--rules", "after", "--db", db := tmp_path / "run.duckdb", "--draws", 10000)
    cli("resume", db, "--draws", 50000)
    cli("fork", db, "--at", 7)
    assert digest(db, "after") == digest(db, "after-fork") == digest(whole, "after")


def test_only_execute_finds_a_forged_edit(tmp_path, cli):
    cli("run", "--rules", "after", "--db", db := tmp_path / "run.duckdb", "--draws", 5000)
    assert "edits, measures." in cli("replay", db, "--execute").stdout.partition("Read from the log")[0]
    edit(db, "update log_drawn set edit = 'fill: #000000 -> #000001' where id = 100")
    reseal(db, "after")
    cli("replay", db)
    assert (
        json.loads(cli("replay", db, "--execute", "--json", status=1).stdout)["difference"]["field"]
        == "draw.edit"
    )


def test_ctrl_c_on_a_terminal_ends_with_the_best_drawing(tmp_path):
    command = [EVSTORE, "run", TARGET, "--from", SEEDS, "--time", "600", "--workers", "2", "-o", "out.svg"]
    db = tmp_path / "run.duckdb"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, text=True, start_new_session=True, **pipes) as run:
        wait_until(lambda: db.exists() and evstore.open(db).runs["rounds"].item() > 1, 300)
        os.killpg(run.pid, signal.SIGINT)
        printed, said = run.communicate()
    assert run.returncode == 0 and "Traceback" not in said
    assert "interrupted" in printed and "evstore resume" in printed
    assert (tmp_path / "out.svg").read_text() == evstore.open(db).content()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["absent.png"], "no file or folder absent.png"),
        (["notes.txt"], "notes.txt"),
        (["target.png", "--from", "broken.svg"], "line 2"),
        (["target.png", "--from", "absent"], "absent"),
        (["target.png", "--db", "notes.txt"], "not an evstore store"),
        (["target.png", "--db", "absent/run.duckdb"], "no folder"),
        (["target.png", "-o", "target.png"], "would replace an input"),
        (["target.png", "--set", "sceen=before"], "Did you mean screen"),
        (["target.png", "--set", "screen=maybe"], "screen=before"),
        (["target.png", "--time", "nan"], "above 0"),
        (["target.png", "--workers", "0"], "--workers"),
        (["target.png", "--random-seed", "-1"], "random seed"),
        (["target.png", "--evaluator", "taste"], "taste"),
        (["target.png", "--check"], "code task"),
        (["--from", "broken.svg"], "needs a TARGET"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_every_file_alone(tmp_path, monkeypatch, cli, words, cause):
    monkeypatch.chdir(tmp_path)
    shutil.copy(TARGET, "target.png")
    Path("notes.txt").write_text("mine")
    Path("broken.svg").write_text("<svg>\n<rect</svg>")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cause in cli("run", *words, status=2).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
