"""Both loops with a model as the proposer, behind a scripted server."""

import ast
import json
import re
import threading
from collections import Counter

import pytest

import evstore
from tests.code.tasks import game_task, killed, log, one, rows, run, score_task, wait_for
from tests.models import server as answers
from tests.models.server import ModelServer

KEY = "sk-test-0123456789abcdef"
# No number or operator, so no built-in mutation stands beside the model.
PROGRAM = "X = len('a')\n"


def whole(length):
    return f"```python\nX = len({'a' * length!r})\n```"


def by_seed(request):
    return whole(2 + request.body["seed"] % 500)


def with_model(task, server, **options):
    return run(task, models=("m",), base_url=server.url, **options)


def evaluated(task):
    return {text for text in map(ast.literal_eval, log(task, "evaluations")) if text.startswith("X")}


def everything(db):
    with evstore.open(db) as store:
        tables = ("log_answered", "log_started", "log_judged", "log_drawn", "log_ended", "log_checkpointed")
        return repr([store.sql(f"from {table}").rows() for table in tables])


def test_each_fault_is_stored_fed_back_and_survived(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    script = [
        answers.RATE_LIMIT, answers.cut_off(whole(9)[:-6]), answers.REFUSAL, answers.EMPTY,
        answers.HANG, answers.HANG, f"Your key is {KEY}.", "```python\nX = (\n```",
        "```python\nX = len('a')  # tuned\n```", "```python\nX = missing\n```",
        whole(5),
    ]  # fmt: skip
    task = score_task(
        tmp_path, PROGRAM, config_yaml="llm: {timeout: 2, retries: 1}\nprompt: {system_message: Go.}"
    )
    with ModelServer.saying(*script) as server:
        db = with_model(task, server, lanes=1, draws=4)
        assert len(evstore.replay(db)) == 1
    assert len(server.requests) == len(script)
    calls = rows(db, "select id, error, tokens, gain, prompt from model_calls")
    errors = ["cut off", "refused", "empty", "timed-out", "no SEARCH", "no longer parses", None, None, None]
    for expected, (_, error, *_) in zip(errors, calls, strict=True):
        assert error is None if expected is None else expected in error
    assert [call[2:4] for call in calls] == [(100, 0)] * 3 + [(None, 0)] + [(100, 0)] * 4 + [(100, 4)]
    assert "cut off" in calls[1][4]
    assert "no semantic change" in calls[7][4]
    assert calls[8][4].startswith("Go.")
    assert "NameError: name 'missing' is not defined" in calls[8][4]
    assert evaluated(task) == {PROGRAM, "X = missing\n", "X = len('aaaaa')\n"}
    stored = everything(db)
    assert "Your key is [hidden]." in stored
    assert KEY not in stored
    assert server.url not in stored


@pytest.mark.parametrize("lockstep", [False, True])
def test_artifacts_reach_the_next_prompt_and_other_metrics_do_unless_in_lockstep(tmp_path, lockstep):
    evaluator = (
        "def evaluate(path): return {'combined_score': 1, 'time_ms': 4242, 'artifacts': {'tip': 'go left'}}"
    )
    with ModelServer(by_seed) as server:
        with_model(score_task(tmp_path, PROGRAM, evaluator), server, lanes=1, draws=1, lockstep=lockstep)
    assert "tip: go left" in server.requests[0].text
    assert ("time_ms: 4242" in server.requests[0].text) != lockstep


def test_the_screen_spares_the_evaluations_of_null_diffs(tmp_path):
    task = score_task(tmp_path, PROGRAM)
    with ModelServer.saying(f"```python\n{PROGRAM}# better\n```") as server:
        for rules in ("before", "after"):
            db = with_model(task, server, lanes=2, draws=2, rules=rules)
    assert rows(
        db, "select run, value from before_after where measure = 'games_on_null_diffs' order by run"
    ) == [
        ("after", 0),
        ("before", 2),
    ]
    assert sum("# better" in text for text in log(task, "evaluations")) == 2


def test_the_cap_holds_and_a_rounds_calls_are_in_flight_together(tmp_path):
    together = threading.Barrier(8, timeout=60)

    def script(request):
        if request.number < 8:
            together.wait()
        return by_seed(request)

    task = score_task(tmp_path, PROGRAM)
    with ModelServer(script) as server:
        db = with_model(task, server, draws=100, max_model_calls=11, workers=1)
        assert len(server.requests) == one(db, "select count(*) from model_calls") == 11
        assert "--max-model-calls" in one(db, "select reason from runs")
        evstore.resume(db, task, base_url=server.url, max_model_calls=13).close()
        assert len(server.requests) == 13
    assert len(evstore.replay(db)) == 1


def test_a_model_gives_ideas_and_edits_to_a_search_by_games(tmp_path):
    def script(request):
        if "new ideas" in request.text:
            return "Try these:\n1. win\n2. dither"
        new = 'RESULTS = "WWWWW"' if "idea: win" in request.text else 'RESULTS = "LLLLL"  # soon'
        old = re.search("RESULTS = .*", request.text)[0]
        return f"<<<<<<< SEARCH\n{old}\n=======\n{new if 'W' not in old else old}\n>>>>>>> REPLACE"

    with ModelServer(script) as server:
        db = with_model(game_task(tmp_path, None, propose=None, games=1), server, goal="Win fast.")
    assert rows(db, "select improvement, status from improvements") == [
        ("win", "promoted"),
        ("dither", "evicted"),
    ]
    assert all("Win fast." in request.text for request in server.requests)
    assert rows(db, "select count(*), sum(gain) from model_calls") == [(len(server.requests), 1)]
    assert json.loads(one(db, "select settings from runs"))["max_model_calls"] == 200
    assert len(evstore.replay(db)) == 1


def test_a_kill_with_calls_in_flight_repeats_none_that_had_returned(tmp_path, cli):
    task, db = score_task(tmp_path, PROGRAM), tmp_path / "run.duckdb"
    held = range(8 + 5, 16)

    def script(request):
        return answers.HANG if request.number in held else by_seed(request)

    with ModelServer(script) as server:
        model = ("--model", "m", "--base-url", server.url)
        with killed("run", task, "--db", db, *model, "--draws", 24, "--lockstep"):
            wait_for(lambda: len(server.requests) == 16 and one(db, "select count(*) from model_calls") == 13)
            assert one(db, "select count(*) from model_calls where pending") == 5
        assert "TASK" in cli("resume", db, status=2).stderr
        assert "--base-url" in cli("resume", db, task, status=2).stderr
        cli("resume", db, task, "--base-url", server.url)
        asked = [json.dumps(request.body) for request in server.requests]
        assert {body for body, count in Counter(asked).items() if count > 1} == {asked[n] for n in held}
        cli("fork", db, task, "--at", 1, "--base-url", server.url)
        assert len(server.requests) == len(asked)
        with_model(task, server, draws=24, workers=1, lockstep=True)
    assert rows(db, "select count(*), count(distinct digest) from runs") == [(3, 1)]


def test_a_model_is_told_what_worked_and_what_did_not(tmp_path):
    script = [
        f"Pad it.\n{whole(5)}",
        f"Trim it.\n{whole(0)}",
        "Risk it.\n```python\nX = nothing\n```",
        whole(6),
    ]
    with ModelServer.saying(*script) as server:
        db = with_model(score_task(tmp_path, PROGRAM), server, lanes=1, draws=4)
    worked, _, failed = server.requests[-1].text.partition("# Edits that did not help")
    assert "kept, better by 4\nPad it." in worked
    assert "+X = len('aaaaa')" in worked
    assert "Trim it." in failed
    assert "Risk it." in failed
    assert "NameError" in failed
    assert one(db, "select list(summary) from model_calls") == ["Pad it.", "Trim it.", "Risk it.", None]


@pytest.mark.parametrize(("usage", "calls", "why"), [({"cost": 0.1}, 5, "$0.5 of"), ({}, 1, "no cost")])
def test_the_cap_on_cost_holds_with_calls_in_flight(tmp_path, usage, calls, why):
    with ModelServer(lambda request: answers.says(by_seed(request), **usage)) as server:
        db = with_model(score_task(tmp_path, PROGRAM), server, draws=100, max_cost=0.55)
    assert len(server.requests) == calls
    assert rows(db, "select cost from model_calls") == [(usage.get("cost"),)] * calls
    assert why in one(db, "select reason from runs")
    assert len(evstore.replay(db)) == 1


@pytest.mark.parametrize("short_replies", [0, 3])
def test_a_model_with_no_listed_price_cannot_write_its_way_past_the_cap(tmp_path, short_replies):
    def billed(request):
        written = 300 if request.number < short_replies else request.body.get("max_tokens", 10**6)
        usage = {"completion_tokens": written, "total_tokens": None, "cost": 70 * 1e-5 + written * 5e-5}
        return answers.says(by_seed(request), **usage)

    with ModelServer(billed) as server:
        db = with_model(score_task(tmp_path, PROGRAM), server, draws=100, max_cost=0.5)
    assert 0.25 < one(db, "select sum(cost) from model_calls") <= 0.5
    assert all(request.body["max_tokens"] >= 300 for request in server.requests)


def test_an_outage_inside_a_200_evicts_no_idea(tmp_path):
    outage = answers.Answer(
        {"error": {"code": 502, "message": "No provider."}}, headers={"retry-after-ms": 1}
    )
    task = game_task(tmp_path, ["win", "dither"], propose=None, games=1)
    with ModelServer.saying(outage) as server, pytest.raises(evstore.errors.Halted, match="No provider"):
        with_model(task, server)
    assert one(tmp_path / "run.duckdb", "select count(*) from improvements where status = 'evicted'") == 0
