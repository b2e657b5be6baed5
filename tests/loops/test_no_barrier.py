"""A search by score with a model behind a loopback server: no barrier, the caps, steering and replay."""

import json
import shutil
import threading

import pytest

import evstore
from evstore.problems.code.editing import prompts
from evstore.replay.difference import Difference
from evstore.search import launch
from tests.code.tasks import killed, one, rows, run, toml, wait_for, write
from tests.engine.tampering import edit, reseal
from tests.loops.scripted import in_order, knob_task, switching
from tests.models.server import HANG, ModelServer

EFFECTS = [1.0, -1.0, 0.5, -2.0] * 10


def with_model(task, server, **options):
    return run(task, models=("m",), base_url=server.url, **options)


@pytest.fixture(scope="module")
def hung(tmp_path_factory):
    """A run of 24 draws, whose first evaluation hung until 20 more calls had been made."""
    folder, seen = tmp_path_factory.mktemp("hung"), []
    task, script = knob_task(folder, EFFECTS, hang=0), switching(in_order)

    def releasing(request):
        if request.number == 20:
            seen.append(wait_for((folder / "evaluations.hung").exists))
            (folder / "evaluations.go").touch()
        return script(request)

    with ModelServer(releasing) as server:
        db = with_model(task, server, draws=24)
        assert (seen, len(server.requests)) == ([True], 24)
        yield db, task, server


def test_a_hung_evaluation_costs_one_slot_and_every_winner_is_merged(hung):
    db = hung[0]
    assert rows(db, "select draws, best_score from runs") == [(24, 109)]
    assert rows(db, "select gain, exact, proved from gains") == [(9, True, True)]
    assert one(db, "select count(*) from kept_edits") == 12
    assert one(db, "select count(*) from model_calls where pending or id is null") == 0


def test_an_unchanged_fork_reaches_the_digest_with_no_call(hung, tmp_path):
    (db, task, server), evaluations = hung, hung[1].parent / "evaluations"
    copy, before = shutil.copy(db, tmp_path), evaluations.read_text()
    for at in (0, 2):
        evstore.fork(copy, task, run="task", at=at, base_url=server.url, workers=1).close()
    assert rows(copy, "select count(*), count(distinct digest) from runs") == [(3, 1)]
    assert (len(server.requests), evaluations.read_text()) == (24, before)
    assert len(evstore.replay(copy)) == 3


def test_a_reworded_prompt_changes_nothing_in_replay(hung, monkeypatch):
    monkeypatch.setattr(prompts, "_SYSTEM", "Be brief.")
    assert evstore.replay(hung[0])[0].levels["strategy"] == "checked"


@pytest.mark.parametrize(
    ("forgery", "field"),
    [
        ("log_gated set verdict = 'keep' where verdict = 'discard'", "gate.verdict"),
        ("log_measured set loss = loss - 1 where phase = 'gate'", "measurement.loss"),
        ("log_drawn set gain = 7 where origin = 'draw'", "draw.gain"),
    ],
)
def test_a_forgery_is_found_from_the_log_alone(hung, tmp_path, forgery, field):
    copy = tmp_path / "run.duckdb"
    shutil.copy(hung[0], copy)
    edit(copy, f"update {forgery}")
    edit(copy, "update log_started set engine = 1")
    reseal(copy, "task")
    with pytest.raises(Difference, match=field):
        evstore.replay(copy)


def test_a_kill_repeats_only_the_calls_in_flight_even_those_of_an_earlier_round(tmp_path, cli):
    task, db, script = knob_task(tmp_path, EFFECTS), tmp_path / "run.duckdb", switching(in_order)
    with ModelServer(lambda request: HANG if request.number == 1 else script(request)) as server:
        with killed("run", task, "--db", db, "--model", "m", "--base-url", server.url, "--draws", 20):
            wait_for(lambda: len(server.requests) == 20 and one(db, "select count(*) from model_calls") == 19)
        cli("resume", db, task, "--base-url", server.url)
    assert [request.body for request in server.requests[20:]] == [server.requests[1].body]
    assert rows(db, "select draws, status from runs") == [(20, "finished")]
    assert len(evstore.replay(db)) == 1


def test_lockstep_has_one_digest_on_any_number_of_workers(tmp_path):
    task = knob_task(tmp_path, EFFECTS)
    with ModelServer(switching(lambda request, off: off[request.body["seed"] % len(off)], 0.02)) as server:
        for workers in (1, 3):
            db = with_model(task, server, draws=8, lanes=4, lockstep=True, workers=workers)
    assert rows(db, "select count(*), count(distinct digest) from runs") == [(2, 1)]


def test_max_cost_holds_with_calls_in_flight_and_over_a_resume(tmp_path):
    task = knob_task(tmp_path, EFFECTS)
    with ModelServer(switching(in_order, 0.02, cost=0.1)) as server:
        db = with_model(task, server, max_cost=0.75)
        assert len(server.requests) == one(db, "select draws from runs") == 7
        assert "--max-cost" in one(db, "select reason from runs")
        evstore.resume(db, task, base_url=server.url, max_cost=1.0).close()
    assert one(db, "select sum(cost) from model_calls") == pytest.approx(1.0)
    assert len(evstore.replay(db)) == 1


def test_under_max_cost_a_model_with_no_price_is_called_once(tmp_path):
    with ModelServer(switching(in_order)) as server:
        db = with_model(knob_task(tmp_path, EFFECTS), server, max_cost=5)
    assert len(server.requests) == 1
    assert "no cost" in one(db, "select reason from runs")


def test_progress_moves_before_a_round_is_whole(tmp_path, monkeypatch):
    task, script, moved = knob_task(tmp_path, EFFECTS), switching(in_order), threading.Event()
    start = launch.start

    def watch(progress):
        if (progress.round, progress.draws) == (1, 3):
            moved.set()

    monkeypatch.setattr(launch, "start", lambda *given: start(*given[:-1], watch))
    with ModelServer(lambda request: (request.number < 3 or moved.wait(60)) and script(request)) as server:
        with_model(task, server, draws=4)
    assert moved.is_set()


TIMED = """
import os, re, time
running = os.path.dirname(os.path.abspath(__file__)) + "/../running"
os.mkdir(running)
time.sleep(0.02)
os.rmdir(running)
print("time_ms:", 100 - sum(map(int, re.findall(r"= (-?\\d+)", open("f.py").read()))))
"""


def test_a_minimised_time_is_measured_alone_and_a_resume_takes_ideas_and_a_candidate(tmp_path):
    def task(*ideas):
        keys = {"source": "f.py", "fitness": "{python} -S {task}/bench.py", "minimize": "time_ms"}
        keys |= {"ideas": ideas, "propose": "sh -c 'read idea; sed -i.old \"$idea\" f.py'"}
        return write(tmp_path / "task", {"evstore.toml": toml(**keys), "bench.py": TIMED, "f.py": first})

    first, warnings, ideas = "A = 0\nB = 0\nC = 0\nD = 0\n", [], ["1s/0/5/", "2s/0/-5/", "3s/0/2/"]
    db = run(task(*ideas[:2]), draws=32, workers=4, warn=warnings.append)
    assert any("2 ideas is tried once" in text for text in warnings)
    assert rows(db, "select source_score, score, gain from gains") == [(100, 95, 5)]
    mine = write(tmp_path / "mine", {"f.py": first.replace("D = 0", "D = 20").replace("A = 0", "A = 5")})
    evstore.resume(db, task(*ideas), sources=mine, warn=warnings.append).close()
    assert rows(db, "select best_score, higher_is_better from runs") == [(73, False)]
    assert [status for (status,) in rows(db, "select status from improvements")] == [
        "promoted",
        "evicted",
        "promoted",
    ]
    assert one(db, "select count(*) from results where outcome = 'crash'") == 0
    assert json.loads(one(db, "select settings from runs"))["offers"]
    assert len(evstore.replay(db)) == 1
