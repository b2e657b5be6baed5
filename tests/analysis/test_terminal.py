"""`evstore runs`, `log` and `show`, and how a run ends."""

import json
import re
import shutil

import polars as pl

import evstore
from evstore.examples import FOLDER
from evstore_analysis.browsing import diffs, gains, runs
from evstore_analysis.browsing.attempts import Filter
from evstore_analysis.browsing.following import log_pages
from tests.analysis.loops import ending_at


def ending(db):
    with evstore.open(db) as store:
        return gains.ending(store.reader, runs.listed_runs(store.reader)[-1])


def test_every_kind_of_run_is_listed_logged_and_shown(any_store, cli):
    with evstore.open(any_store) as store:
        expected = store.runs.sort("started", "run").select("run", "status", "draws", "best").rows()
    listed = json.loads(cli("runs", any_store, "--json").stdout)
    assert [(run["run"], run["status"], run["draws"], run["best_id"]) for run in listed] == expected
    assert len(cli("runs", any_store).stdout.splitlines()) == 2 + len(expected)
    logged = json.loads(cli("log", any_store, "--json").stdout)
    assert len(cli("log", any_store).stdout.splitlines()) == 2 + len(logged) < 100
    assert expected[-1][3] in [row["id"] for row in logged]
    assert f"Candidate {expected[-1][3]} " in cli("show", "best", any_store).stdout


def test_the_default_store_is_run_duckdb(recorded, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    assert "run.duckdb" in cli("runs", status=2).stderr
    shutil.copy(recorded, "run.duckdb")
    assert "climb" in cli("runs").stdout
    assert "climb" in cli("sql", "select run from runs").stdout
    assert "operator" in cli("log").stdout
    assert json.loads(cli("show", 1, "--json").stdout)["parents"] == [0]


def test_a_code_run_has_a_line_for_each_attempt_and_a_crash_shows_its_stderr(scores, cli):
    with evstore.open(scores) as store:
        ids, crashes = store.candidates.filter(origin="draw")["id"], store.results.filter(outcome="crash")
    logged = json.loads(cli("log", scores, "--json").stdout)
    assert sorted(row["id"] for row in logged if row["origin"] == "draw") == sorted(ids)
    crashed = json.loads(cli("log", scores, "--outcome", "crash", "--json").stdout)
    assert sorted(row["id"] for row in crashed) == sorted(crashes["id"])
    text = cli("show", crashes["id"][0], scores).stdout
    assert crashes["detail"][0].strip() in text
    assert "\n@@ " in text
    assert f"{len(crashed)} crashed:" in ending(scores)
    assert len(json.loads(cli("log", scores, "-n", 3, "--json").stdout)) == 3


def test_show_has_the_prompt_and_the_reply(games, cli):
    with evstore.open(games) as store:
        call = store.model_calls.filter(pl.col("id").is_not_null()).row(0, named=True)
    text = cli("show", call["id"], games, "--run", call["run"]).stdout
    assert call["prompt"].strip() in text
    assert call["reply"].strip() in text


def test_a_mistake_is_explained(recorded, cli):
    assert "no candidate 999" in cli("show", 999, recorded, status=2).stderr
    assert "no candidate 999" in cli("show", 1, recorded, "--against", 999, status=2).stderr
    assert "is no candidate" in cli("show", recorded, status=2).stderr
    assert "Did you mean crash?" in cli("log", recorded, "--outcome", "crashed", status=2).stderr


def test_long_and_unprintable_text_is_tamed(tmp_path, cli):
    with evstore.record(db := tmp_path / "run.duckdb") as run:
        run.draw(operator="\x1b[2J", measures={"loss": 1}, content="\x1b[2J\n" * 1000)
    text = cli("show", 0, db).stdout + cli("log", db).stdout
    assert "\x1b" not in text
    assert len(text.splitlines()) < 200 < len(cli("show", 0, db, "--full").stdout.splitlines())


def test_following_gives_each_new_line_once_and_ends_with_the_run(tmp_path):
    with evstore.record(db := tmp_path / "run.duckdb") as run:
        seed = run.draw(measures={"loss": 10})
        pages = log_pages(db, None, Filter(), True, print)
        assert [row["id"] for row in next(pages).rows] == [0]
        run.draw(seed, "worse", {"loss": 11})
        run.draw(seed, "better", {"loss": 7})
        run.draw(seed, "best", {"loss": 6})
    assert [(row["id"], row["gain"]) for page in pages for row in page.rows] == [(2, 3), (3, 1)]


def test_an_ending_says_what_was_gained_in_the_objectives_own_direction(tmp_path):
    db = tmp_path / "run.duckdb"
    for loss, rises, said in (
        (400, False, "It gained 600"),
        (400, True, "It gained nothing"),
        (1500, True, "rose"),
    ):
        ending_at(db, loss, higher_is_better=rises)
        assert said in ending(db)[1]


def test_a_metric_is_called_by_its_name_and_a_noisy_gain_has_its_interval(tried, cli):
    _, gained, interval, *_ = said = ending(tried)
    assert re.fullmatch(r"It gained [45]\.\d+ over its start: ms fell from 9\.\d+ to 4\.\d+\.", gained)
    assert re.search(r"95% interval of 4\.\d+ to 5\.\d+", interval)
    assert "1 crashed:" in said
    header, _, _, kept, crashed = cli("log", tried).stdout.splitlines()
    assert header.split() == ["id", "outcome", "gain", "ms", "cost", "idea"]
    assert re.search(r"keep +\+[45]\.\d+ ±0\.\d+ .* be quick$", kept)
    assert re.search("crash .* break it", crashed)
    assert "score" not in cli("runs", tried).stdout + cli("show", 1, tried).stdout


def test_with_several_objectives_the_log_is_the_front_and_a_trade_off_is_not_better(fronted, cli):
    assert ending(fronted)[1] == "It found a front of 3 points, on the objectives seconds, games."
    front = json.loads(cli("log", fronted, "--json").stdout)
    assert [(row["id"], row["objectives"]) for row in front] == [(2, [4, 2]), (3, [7, 9]), (4, [2, 1])]
    each = json.loads(cli("log", fronted, "--operator", "step", "--json").stdout)
    assert [row["outcome"] for row in each[1:]] == ["dominated", "front", "front", "front"]


def test_an_infeasible_candidate_is_neither_the_start_nor_the_best(tmp_path, cli):
    with evstore.record(db := tmp_path / "run.duckdb", constraints={"mass": "<= 10"}) as run:
        for loss, mass in ((1, 99), (8, 9), (5, 9), (2, 11)):
            run.draw(measures={"loss": loss, "mass": mass}, operator="sample")
    assert ending(db)[1] == "It gained 3 over its start: loss fell from 8 to 5."
    assert json.loads(cli("runs", db, "--json").stdout)[0]["best"] == 5


def test_a_result_is_named_after_its_run_and_replaces_nothing(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "score").write_text("mine")
    text = cli("run", FOLDER / "score", "--draws", 1, "--lanes", 1, "--workers", 1).stdout
    assert "Result: score-2\n" in text
    assert "It gained" in text
    assert "It cost" in text
    assert "after" not in text
    assert (tmp_path / "score").read_text() == "mine"


def test_a_change_deep_in_a_long_file_is_found_and_marked():
    old = [f"value = {number}" for number in range(9000)]
    new = [*old[:5000], "value = other", *old[5001:]]
    lines = list(diffs.marked(diffs.changes("\n".join(old), "\n".join(new))))
    assert lines[0] == ("hunk", ("@@ -4998,7 +4998,7 @@", "", ""))
    assert ("add", ("+value = ", "other", "")) in lines
