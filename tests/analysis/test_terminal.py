"""`evstore runs`, `log` and `show`, and how a run ends."""

import json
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


def test_every_kind_of_run_is_listed_logged_and_shown(any_kind, cli):
    with evstore.open(any_kind) as store:
        expected = store.runs.select("run", "status", "draws", "best").rows()
    listed = json.loads(cli("runs", any_kind, "--json").stdout)
    assert [(run["run"], run["status"], run["draws"], run["best_id"]) for run in listed] == expected
    assert len(cli("runs", any_kind).stdout.splitlines()) == 2 + len(expected)
    logged = json.loads(cli("log", any_kind, "--json").stdout)
    assert len(cli("log", any_kind).stdout.splitlines()) == 2 + len(logged) < 100
    assert expected[-1][3] in [row["id"] for row in logged]
    assert f"Candidate {expected[-1][3]} " in cli("show", "best", any_kind).stdout


def test_the_default_store_is_run_duckdb(recorded, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    assert "run.duckdb" in cli("runs", status=2).stderr
    shutil.copy(recorded, "run.duckdb")
    assert "climb" in cli("runs").stdout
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
