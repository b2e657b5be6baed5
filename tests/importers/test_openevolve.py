import json
import re
import shutil
from datetime import date

import pytest

import evstore
from evstore_analysis import audit
from evstore_analysis.importers import import_runs, openevolve
from tests.importers.peers import FIXTURES, KEY

OUTPUT = FIXTURES / "openevolve"
LOG = next(OUTPUT.glob("logs/*.log")).read_text(encoding="utf-8")
SAVED = {path.stem: json.loads(path.read_text()) for path in OUTPUT.glob("checkpoints/*/programs/*")}
MIGRANTS = {id for id, program in SAVED.items() if program["metadata"].get("migrant")}
LOGGED = dict(re.findall(r"Iteration \d+: Program (\S+) \(parent: (\S+)\)", LOG))
COMMENT_ONLY = {
    id
    for id in LOGGED
    if {id, LOGGED[id]} <= SAVED.keys()
    and re.sub("#.*", "", SAVED[id]["code"]) == re.sub("#.*", "", SAVED[LOGGED[id]]["code"])
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    db = tmp_path_factory.mktemp("openevolve") / "run.duckdb"
    import_runs(OUTPUT, db)
    with evstore.open(db) as opened:
        yield opened


def ids(store, condition):
    return set(store.sql(f"select source_id from candidates where {condition}")["source_id"])


def log_of(folder):
    return next(folder.glob("logs/*.log"))


def test_every_iteration_is_one_draw_and_one_model_call_though_no_checkpoint_has_them_all(store):
    assert LOGGED.keys() - SAVED.keys()
    draws = store.sql("select round from candidates where origin = 'draw' order by id")
    assert draws["round"].to_list() == list(range(1, 25))
    (tokens,) = re.findall(r"\(24 calls\): total_tokens=(\d+)", LOG)
    calls = store.sql("select count(id), sum(tokens), bool_or(pending) from model_calls")
    assert calls.row(0) == (24, int(tokens), False)
    parents = store.sql(
        "select c.source_id, p.source_id as made_from from candidates c join candidates p on c.parent = p.id"
    )
    assert LOGGED.items() <= set(parents.rows())


def test_migrants_are_free_copies(store):
    assert MIGRANTS
    assert ids(store, "origin = 'copy'") >= MIGRANTS
    assert not ids(store, "origin = 'copy' and (charged or same_as_parent or gain is not null or reward > 0)")
    assert not ids(store, "origin = 'copy' and id in (select id from model_calls)")


def test_the_audit_finds_the_comment_only_edits(store):
    assert len(COMMENT_ONLY) >= 3
    assert ids(store, "same_as_parent") == COMMENT_ONLY
    (found,) = (finding for finding in audit(store) if finding.finding == "paid-no-ops")
    assert (found.cost.draws, found.cost.tokens) == (len(COMMENT_ONLY), 100 * len(COMMENT_ONLY))
    assert ids(store, f"id in {found.ids}") <= COMMENT_ONLY


def test_a_program_known_from_the_log_alone_has_no_verdict_and_no_gain_from_rounding(store):
    assert ids(store, "verdict is null and origin = 'draw'") >= LOGGED.keys() - SAVED.keys()
    assert not ids(store, "gain != 0 and abs(gain) < 5e-5")


def test_a_crashed_evaluation_has_no_score_of_zero(store):
    crashed = {id for id, program in SAVED.items() if program["metrics"] == {"error": 0.0}}
    assert crashed
    assert ids(store, "verdict = 'invalid' and loss is null and len(source_id) = 36") >= crashed
    assert set(store.measures["name"]) == {"combined_score", "miss"}


def test_the_best_is_openevolves_own(store):
    best = json.loads((OUTPUT / "best/best_program_info.json").read_text())
    assert ids(store, "id = (select best from runs)") == {best["id"]}
    assert store.content() == (OUTPUT / "best/best_program.py").read_text()
    run = store.runs.row(0, named=True)
    assert (run["best_score"], run["random_seed"]) == (best["metrics"]["combined_score"], 7)
    assert (run["status"], run["higher_is_better"]) == ("finished", True)


def test_a_run_killed_before_its_first_checkpoint_is_read_from_its_log(bench):
    (bench.folder / "out/logs").mkdir(parents=True)
    today = re.sub(r"(?m)^\d{4}-\d\d-\d\d", str(date.today()), LOG)
    bench.write("out/logs/openevolve_1.log", today[: today.index("Iteration 5: ") + 30])
    (done,) = bench.add(bench.folder / "out")
    assert bench.rows("select draws, status from runs") == [(4, "running")]
    assert done.missing["candidates with only rounded measures"] == 5


def test_without_the_log_the_iterations_that_are_lost_are_counted(bench):
    folder = bench.fixture("openevolve")
    shutil.rmtree(folder / "logs")
    (done,) = bench.add(folder)
    rounds = bench.column("select round from candidates where origin = 'draw'")
    assert done.missing["iterations that left no trace"] == max(rounds) - len(rounds) > 0


def test_a_run_that_went_on_is_extended(bench):
    folder = bench.fixture("openevolve")
    log_of(folder).write_text(LOG[: LOG.index("Iteration 22: ")], encoding="utf-8")
    bench.add(folder)
    log_of(folder).write_text(LOG, encoding="utf-8")
    assert [(done.outcome, done.new) for done in bench.add(folder, folder)] == [
        ("extended", 3),
        ("unchanged", 0),
    ]
    assert bench.rows("select draws, status from runs") == [(24, "finished")]
    assert len(evstore.replay(bench.db)) == 1


def test_a_folder_that_has_lost_files_adds_nothing_and_one_that_has_more_code_is_a_new_run(bench):
    folder = bench.fixture("openevolve")
    shutil.rmtree(folder / "checkpoints")
    done = bench.add(folder, OUTPUT, folder, OUTPUT / "checkpoints/checkpoint_10")
    assert [imported.outcome for imported in done] == ["added", "added", "unchanged", "unchanged"]
    assert bench.rows("select run, excluded from runs order by run") == [
        ("openevolve", True),
        ("openevolve-2", False),
    ]
    assert len(evstore.replay(bench.db)) == 2


def test_the_trace_gives_the_code_that_no_checkpoint_kept(bench):
    folder = bench.fixture("openevolve")
    child = next(id for id in LOGGED if id not in SAVED and LOGGED[id] in SAVED)
    step = {"child_id": child, "parent_id": LOGGED[child], "child_code": SAVED[LOGGED[child]]["code"] + "#"}
    (folder / "evolution_trace.jsonl").write_text(json.dumps(step) + '\n{"child_id": "cu')
    (done,) = bench.add(folder)
    assert bench.column(f"select verdict from candidates where source_id = '{child}'") == ["no-op"]
    assert done.missing["lines of the trace that are cut off or unreadable"] == 1


def test_two_runs_in_one_folder_stay_apart(bench):
    folder = bench.fixture("openevolve")
    other = re.sub(r"\b[0-9a-f]{8}(?=-[0-9a-f]{4}-| migrated)", lambda id: id[0][::-1], LOG)
    (folder / "logs/openevolve_99999999.log").write_text(other, encoding="utf-8")
    bench.add(folder)
    assert bench.rows("select run, draws from runs order by run") == [
        ("openevolve", 24),
        ("openevolve-2", 24),
    ]


def test_keys_never_reach_the_store(bench):
    folder, plain_key = bench.folder / "openevolve_output", "9f8e7d6c5b4a39281706"
    bench.fixture("openevolve").rename(folder)
    (bench.folder / "config.yaml").write_text(f"llm:\n  api_key: {plain_key}\n")
    said = f"LLM generation failed: the server knows no {KEY} or unlisted-1234-5678"
    log_of(folder).write_text(LOG.replace("No valid diffs found in response", said), encoding="utf-8")
    for path in folder.glob("checkpoints/*/programs/*"):
        path.write_text(path.read_text().replace("(user prompt)", f"stderr: {plain_key} {KEY}"))
    bench.add(folder)
    stored = bench.stored_text()
    assert "stderr: " in stored
    assert "LLM generation failed" in stored
    assert not any(key in stored for key in (KEY, plain_key, "unlisted-1234"))


def test_a_damaged_file_is_counted_and_a_link_out_of_the_folder_is_not_followed(bench):
    folder = bench.fixture("openevolve")
    programs = folder / "checkpoints/checkpoint_20/programs"
    (programs / "cut.json").write_text('{"id": "cut", "code": "x =')
    (programs / "odd.json").write_text('{"id": ["odd"]}')
    (programs / "link.json").symlink_to(bench.write("outside.json", '{"id": "a", "code": "private"}'))
    (done,) = bench.add(folder)
    assert done.missing["program files that are cut off or unreadable"] == 2
    assert "private" not in bench.stored_text()


def test_code_is_never_run_and_metrics_may_be_odd(bench):
    (programs := bench.folder / "out/programs").mkdir(parents=True)
    code = f"open({str(bench.folder / 'ran')!r}, 'w') # \ud83d"
    metrics = {"a": 1, "b": 3.0, "c": float("nan"), "flag": True, "note": "text"}
    (programs / "p.json").write_text(json.dumps({"id": "p", "code": code, "metrics": metrics}))
    bench.add(bench.folder / "out")
    assert bench.rows("select name, value from measures order by 1") == [
        ("a", 1),
        ("b", 3),
        ("mean_of_metrics", 2),
    ]
    assert not (bench.folder / "ran").exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("metadata.json", '{"feature_stats": {"length": {}}}'),
        ("config.yaml", "database:\n  feature_dimensions: [length]\n"),
    ],
)
def test_a_feature_dimension_is_no_part_of_the_score(bench, name, text):
    (bench.folder / "programs").mkdir()
    for id, metrics in {
        "good": {"accuracy": 0.9, "length": 10},
        "long": {"accuracy": 0.1, "length": 90},
    }.items():
        bench.write(f"programs/{id}.json", json.dumps({"id": id, "code": id, "metrics": metrics}))
    bench.write(name, text)
    (source,) = openevolve.read(bench.folder, "openevolve")
    assert source.measures["mean_of_metrics"].to_list() == [0.9, 0.1]


def test_an_old_run_is_not_running(bench):
    folder = bench.fixture("openevolve")
    old = re.sub(r"(?m)^\d{4}-", "2024-", LOG)
    for log, status in (
        (re.sub(".*Evolution completed.*\n", "", old), "finished"),
        (old[:9000], "interrupted"),
    ):
        log_of(folder).write_text(log, encoding="utf-8")
        assert openevolve.read(folder, "openevolve")[0].status == status


def test_metrics_in_quotes_are_numbers_and_each_file_that_is_cut_off_is_counted(bench):
    (bench.folder / "programs").mkdir()
    bench.write("programs/p.json", json.dumps({"id": "p", "code": "x", "metrics": {"combined_score": "0.5"}}))
    bench.write(
        "evolution_trace.jsonl",
        json.dumps({"parent_id": "p", "child_id": "c", "iteration": 1, "island_id": 1}),
    )
    for name in ("metadata.json", "best_program_info.json"):
        bench.write(name, '{"id": ')
    (source,) = openevolve.read(bench.folder, "openevolve")
    assert source.measures["combined_score"].to_list() == [0.5, None]
    assert source.candidates["origin"].to_list() == ["seed", "draw"]
    assert sum(count for what, count in source.missing.items() if "cut off" in what) == 2
