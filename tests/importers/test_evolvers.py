"""ShinkaEvolve, SkyDiscover and GEPA, as `evolvers.py` ran them, and the table of importers."""

import json
import pickle
import re
import shutil
import sqlite3
from contextlib import closing

import polars as pl
import pytest

import evstore
from evstore_analysis.importers import IMPORTERS, Importer, SourceAttempt, gepa, openevolve, run_of, shinka
from tests.importers.peers import FIXTURES

PARENTS = (
    "select c.source_id, p.source_id as made_from from candidates c join candidates p on c.parent = p.id"
)


def shinka_database(bench, *changes):
    folder = bench.fixture("shinka")
    with closing(sqlite3.connect(folder / "programs.sqlite")) as database:
        database.executescript((folder / "programs.sql").read_text() + "".join(changes))
        database.row_factory = sqlite3.Row
        return folder, database.execute("select * from programs").fetchall()


def test_gepas_result_is_known_whatever_its_name_and_the_order_of_its_keys(bench):
    result = {
        "val_aggregate_scores": [0.25, 0.5],
        "parents": [[None], [0]],
        "candidates": [{"p": "a"}, {"p": "b"}],
    }
    (done,) = bench.add(bench.write("result [2].JSON", json.dumps(result)))
    assert (done.format, done.new) == ("gepa", 2)


def test_shinkas_database_loses_nothing_and_a_failure_is_not_the_best(bench):
    failure = json.dumps({"failure_reason": "No changes applied", "api_costs": 0.5, "patch_name": "vain"})
    folder, programs = shinka_database(
        bench,
        "update programs set metadata = json_set(metadata, '$.api_costs', 0.25) where generation > 0;",
        "update programs set metadata = json_set(metadata, '$.llm_result.thinking_tokens', 7)"
        " where generation = 1;",
        f"insert into attempt_log values (1, 13, 'proposal', 'failed', '{failure}', 0);",
    )
    before = sorted(folder.iterdir())
    bench.add(folder)
    assert sorted(folder.iterdir()) == before
    assert set(bench.rows(PARENTS)) >= {(p["id"], p["parent_id"]) for p in programs if p["parent_id"]}
    assert bench.rows("select origin, count(*) from candidates group by 1 order by 1") == [
        ("copy", 1),
        ("draw", 13),
        ("seed", 1),
    ]
    assert bench.rows("select sum(cost), sum(tokens) from model_calls") == [(3.5, 1207)]
    assert bench.column("select idea from results where round = 1") == ["slope_0: Try slope number 0."]
    crash, nothing = bench.column("select cause from crashes")
    assert (crash.partition(":")[0], nothing) == ("TypeError", "No changes applied")
    best = max(program["combined_score"] for program in programs if program["correct"])
    assert bench.column("select best_score from runs") == [best] != [0]
    with evstore.open(bench.db) as store:
        assert sorted(store.contents(range(15)).values()) == sorted(p["code"] for p in programs)
    assert len(evstore.replay(bench.db)) == 1


def test_among_several_runs_an_empty_one_is_passed_over_and_a_damaged_one_is_named(bench):
    shinka_database(bench, "delete from programs;")
    bench.fixture("gepa")
    with pytest.warns(UserWarning, match="Passed over .*shinka"):
        assert [done.run for done in bench.add(bench.folder)] == ["gepa"]
    bench.write("shinka/programs.sqlite", "damaged" * 100)
    with pytest.raises(evstore.BadInput, match="In shinka: "):
        bench.add(bench.folder)


def test_shinkas_generations_alone_give_what_its_database_does(bench):
    whole = shinka.read(shinka_database(bench)[0])
    bare = shinka.read(FIXTURES / "shinka")
    told = [
        source.candidates.with_columns(source.measures["combined_score"])
        .filter(origin="draw")
        .select("round", pl.col("content").str.replace_all(r"\s", ""), "idea", "operator", "combined_score")
        .rows()[:4]
        for source in (whole, bare)
    ]
    assert told[0] == told[1]
    assert bare.candidates["parent"][1:5].null_count() == 0


def test_where_shinkas_scores_are_lost_its_own_best_stands(bench):
    folder = bench.fixture("shinka")
    shutil.rmtree(folder / "gen_1/results")
    shutil.copytree(folder / "gen_1", folder / "best")
    bench.add(folder)
    assert bench.rows("select best, best_score from runs") == [(1, None)]


def test_skydiscover_keeps_its_code(bench):
    saved = [json.loads(path.read_text()) for path in FIXTURES.glob("skydiscover/checkpoints/*/programs/*")]
    (done,) = bench.add(FIXTURES / "skydiscover")
    assert (done.format, done.new) == ("skydiscover", len(saved))
    assert set(bench.rows(PARENTS)) == {(p["id"], p["parent_id"]) for p in saved if p["parent_id"]}
    best = json.loads((FIXTURES / "skydiscover/best/best_program_info.json").read_text())
    assert bench.rows("select status, best_score from runs") == [
        ("finished", best["metrics"]["combined_score"])
    ]
    assert "unsupported operand" in bench.column("select cause from crashes")[0]
    with evstore.open(bench.db) as store:
        assert sorted(store.contents(range(len(saved))).values()) == sorted(p["solution"] for p in saved)


def test_a_skydiscover_log_with_short_ids_is_joined_to_its_checkpoints(bench):
    folder = bench.fixture("skydiscover")
    log = next(folder.glob("logs/*"))
    short = re.sub(r"(Program |parent: )(\w{8})[-\w]{28}", r"\1\2", log.read_text(encoding="utf-8"))
    log.write_text(short, encoding="utf-8")
    ours, theirs = (openevolve.read(path, "skydiscover")[0] for path in (folder, FIXTURES / "skydiscover"))
    assert ours.candidates.equals(theirs.candidates)


def test_gepas_folder_agrees_with_its_result_and_adds_what_was_turned_down(bench):
    result = json.loads((FIXTURES / "gepa/result.json").read_text())
    bench.add(FIXTURES / "gepa", FIXTURES / "gepa/result.json")
    parents = [None if parent is None else str(parent) for (parent,) in result["parents"]]
    for run in ("gepa", "result"):
        assert bench.rows(
            "select c.valset_score, p.source_id from candidates c"
            " left join candidates p on (c.run, c.parent) = (p.run, p.id)"
            f" where c.admitted and c.run = '{run}' order by c.id"
        ) == list(zip(result["val_aggregate_scores"], parents, strict=True))
        with evstore.open(bench.db, run=run) as store:
            assert store.content() == result["candidates"][result["best_idx"]]
    rejected = (FIXTURES / "gepa/run_log.txt").read_text().count("is not better")
    assert bench.column("select count(*) from candidates where not admitted and verdict = 'changed'") == [
        rejected
    ]


def test_gepas_merges_and_several_proposals_at_once(bench):
    log = [
        "0: Base program full valset score: 0.1",
        "1: Selected program 0 score: 0.1",
        "1: Proposed new text for a: worse",
        "1: Proposed new text for b: better",
        "1: New subsample score 0.0 is not better than old score 1.0, skipping",
        "1: Accepted candidate (subsample score 1.0 -> 2.0); running full eval.",
        "1: Valset score for new program: 0.5 (coverage 2 / 2)",
        "1: New program candidate index: 1",
        "2: Merged programs 1 and 0 via ancestor 0",
    ]
    tasks = [{"parent_idx": 0, "subsample_scores": [1], "new_subsample_scores": [new]} for new in (0, 2)]
    bench.write("run_log.txt", "".join(f"Iteration {line}\n" for line in log))
    bench.write("run_log.json", json.dumps([{"i": 0, "tasks": tasks}]))
    bench.write("candidates.json", json.dumps([{"a": "x", "b": "y"}, {"a": "x", "b": "better"}]))
    rows = gepa.read(bench.folder).candidates.select("origin", "parent", "donor", "admitted", "files").rows()
    assert rows[1:] == [
        ("draw", "0", None, False, '{"a": "worse", "b": "y"}'),
        ("draw", "0", None, True, '{"a": "x", "b": "better"}'),
        ("merge", "1", "0", False, None),
    ]


def test_gepas_pickle_is_never_opened(bench):
    class Trap:
        def __reduce__(self):
            return open, (str(bench.folder / "ran"), "w")

    bench.write("gepa_state.bin", pickle.dumps(Trap()))
    with pytest.raises(evstore.BadInput, match="to_dict"):
        bench.add(bench.folder)
    assert not (bench.folder / "ran").exists()


def test_an_importer_of_ones_own_is_found_in_folders_of_folders(bench, monkeypatch):
    def read(path, options):
        attempts = [
            SourceAttempt("a", metrics={"m": 1}),
            SourceAttempt("b", "a", metrics={"m": len(str(path))}, idea="up"),
        ]
        return [run_of(attempts, objective="m", higher_is_better=True, name=path.name, format="mine")]

    monkeypatch.setitem(IMPORTERS, "mine", Importer(lambda path: (path / "mine.log").exists(), read))
    for name in ("all/one/out", "all/other/out"):
        (bench.folder / name).mkdir(parents=True)
        bench.write(f"{name}/mine.log", "")
    assert [done.run for done in bench.add(bench.folder / "all")] == ["one-out", "other-out"]
    assert bench.column("select idea from results join bests using (run, id)") == ["up", "up"]
