"""The logs of agents' loops: `results.tsv`, pi-autoresearch's JSON lines, and their repositories."""

import json
import subprocess

import pytest

import evstore
from evstore_analysis import audit
from evstore_analysis.importers import TableOptions, autoresearch, import_runs, tables
from tests.conftest import SHARED

RESULTS = """commit\tval_bpb\tmemory_gb\tstatus\tdescription
baseline\t1.00\t44.0\tkeep\tbaseline
aaaaaa1\t0.90\t45.0\tkeep\t"wider" layers, 5" apart
aaaaaa2\t0.95\t45.0\tdiscard\tadd warmup
aaaaaa3\t0.000000\t0.0\tcrash\tdouble the batch (OOM)
aaaaaa4\t0.85\t46.0\tkeep\tdeeper
aaaaaa4\t0.80\t90.0\tdiscard\ttoo complex to keep
"""


def config(metric="ms", direction="lower"):
    return {"type": "config", "name": "faster", "metricName": metric, "bestDirection": direction}


def entry(run, metric, status, **more):
    return {
        "run": run,
        "commit": "abc1234",
        "metric": metric,
        "status": status,
        "description": f"idea {run}",
    } | more


def lines(*entries):
    return "".join(json.dumps(one) + "\n" for one in entries)


def source_of(bench, text, **options):
    (source,) = tables.read(bench.write("results.tsv", text), TableOptions(**options))
    return source


def test_results_keep_their_parents_outcomes_and_ideas_and_only_a_keep_is_the_best(bench):
    path = bench.write("results.tsv", "".join(RESULTS.splitlines(keepends=True)[:4]))
    bench.add(path)
    (done,) = bench.add(bench.write("results.tsv", RESULTS))
    assert (done.format, done.outcome, done.new) == ("autoresearch", "extended", 3)
    assert bench.rows(
        "select origin, parent, admitted, loss, outcome from candidates join results using (id) order by id"
    ) == [
        ("seed", None, True, 1, "keep"),
        ("draw", 0, True, 0.9, "keep"),
        ("draw", 1, False, 0.95, "discard"),
        ("draw", 1, False, None, "crash"),
        ("draw", 1, True, 0.85, "keep"),
        ("draw", 4, False, 0.8, "discard"),
    ]
    assert bench.column("select idea from results where id = 1") == ['"wider" layers, 5" apart']
    assert bench.rows("select best, best_score, higher_is_better from runs") == [(4, 0.85, False)]
    assert bench.rows("select id, cause from crashes") == [(3, "out of memory")]
    assert len(evstore.replay(bench.db)) == 1


@pytest.mark.parametrize(
    ("header", "sign", "expected"),
    [("score", 1, False), ("loss", -1, True), ("seconds", 1, False), ("anything", -1, True)],
)
def test_the_direction_is_what_the_keeps_show_whatever_the_name(bench, header, sign, expected):
    rows = [(50, "keep"), (40, "keep"), (45, "discard"), (30, "Keep (simpler)"), (35, "reverted")]
    text = f"exp\t{header}\tstatus\n" + "".join(f"{n}\t{sign * v}\t{s}\n" for n, (v, s) in enumerate(rows))
    goal = source_of(bench, text).goal
    assert (goal.names, goal.higher_is_better) == ((header,), expected)


def test_a_direction_that_nothing_shows_is_not_guessed(bench):
    text = "commit\tquality\tstatus\na\t3\tkeep\nb\t0\tcrash\n"
    assert source_of(bench, text).goal is None
    assert source_of(bench, text, maximize="quality").goal.higher_is_better


def test_a_later_column_that_fits_one_choice_is_not_the_objective(bench):
    text = "mean_score\tpart\tstatus\n7\t-\tkeep\n9\t-\tkeep\n8\t3\tkeep\n-\t4\tdiscard\n"
    goal = source_of(bench, text).goal
    assert (goal.names, goal.higher_is_better) == (("mean_score",), True)


def test_what_agents_really_write(bench):
    text = RESULTS.replace("0.95\t45.0", "FAIL\t~45").replace("0.80\t90.0", "0.0\t0.0")
    source = source_of(
        bench, text + "# second night\n" + RESULTS.splitlines()[0] + "\nb\t0.9\t1\tpending\tx\n"
    )
    assert source.measures["val_bpb"].to_list() == [1, 0.9, None, None, 0.85, None, 0.9]
    assert source.candidates["outcome"][-1] == "pending"
    assert source.candidates["detail"][2] == "memory_gb: ~45\nreason: FAIL"


@pytest.mark.parametrize(
    ("cell", "outcome"),
    [("OOM", "crash"), ("CUDA error at step 200", "crash"), ("timed out", "crash"), ("n/a", "discard")],
)
def test_a_failure_that_is_written_in_place_of_the_score_is_a_crash(bench, cell, outcome):
    source = source_of(bench, RESULTS.replace("0.95", cell))
    assert source.candidates.select("outcome", "failed").row(2) == (outcome, outcome == "crash")


def test_a_baseline_is_the_start_though_it_is_marked_as_a_discard(bench):
    source = source_of(bench, RESULTS.replace("keep\tbaseline", "discard\tBaseline measurement"))
    assert source.candidates.select("origin", "parent").rows()[:2] == [("seed", None), ("draw", "baseline")]


def test_a_loop_that_ended_on_a_worse_keep_is_said_to(bench):
    assert not any("last keep" in note for note in source_of(bench, RESULTS).notes)
    source = source_of(bench, RESULTS + "b\t0.88\t1\tkeep\tsimpler\n", minimize="val_bpb")
    assert "Its last keep scores 0.88, which is worse than its best, 0.85." in source.notes


def test_units_and_remarks_are_no_attempts_and_commas_no_delimiter(bench):
    header, *rows = RESULTS.replace("deeper", "deeper, wider, slower").splitlines(keepends=True)
    text = header + "\t-\tGB\t\t\n" + "".join(rows) + "--- tries 7, 8 and 9 are left out ---\n"
    assert source_of(bench, text).measures["val_bpb"].to_list() == [1, 0.9, 0.95, None, 0.85, 0.8]


def test_the_columns_of_a_loop_can_be_named(bench):
    text = RESULTS.replace("status\tdescription", "fate\twhat")
    source = source_of(bench, text, columns=["outcome=fate", "idea=what"])
    assert source.candidates.select("parent", "idea").row(2) == ("aaaaaa1", "add warmup")


def test_a_log_kept_by_hand_with_no_config_is_read_by_what_it_kept(bench):
    rows = [(2.0, True), (1.0, False), (3.0, True), (2.5, False)]
    bench.write("autoresearch.jsonl", lines(*({"change": "x", "bleu": b, "keep": k} for b, k in rows)))
    bench.add(bench.folder)
    assert bench.column("select parent from candidates order by id") == [None, 0, 0, 2]
    assert bench.rows("select run, best_score from runs") == [(bench.folder.name, 3)]


def test_a_session_loses_no_metric_and_a_description_can_give_a_cause(bench):
    crash = entry(2, 0, "crash", description="split on braces — raw blocks break. Undone")
    text = lines(config(), entry(1, "9", "keep", metrics={"allocs": "7", "gc": "off"}), crash)
    bench.add(bench.write("autoresearch.jsonl", text))
    assert bench.rows("select loss, allocs, detail from candidates join results using (id) where id = 0") == [
        (9, 7, "commit: abc1234\ngc: off")
    ]
    assert bench.column("select cause from crashes") == ["raw blocks break"]


def test_attempts_that_say_they_changed_nothing_show_the_noise(bench):
    ideas = [
        "Last verification. Noisy, no code change",
        "another seed: 7",
        "new seed for each worker",
        "Verify input",
    ]
    rows = "".join(f"{11 + n}\tdiscard\t{idea}\n" for n, idea in enumerate(ideas))
    bench.add(bench.write("results.tsv", f"loss\tstatus\tdescription\n10\tkeep\tbaseline\n{rows}"))
    assert bench.rows("select method, ids from score_noise") == [("reruns", [1, 2])]


def test_a_faulty_score_of_a_keep_is_refused(bench):
    with pytest.raises(evstore.BadInput, match=r"'about 0\.9' in data row 2"):
        source_of(bench, RESULTS.replace("0.90", "about 0.9"))


def test_each_segment_of_a_session_is_a_run_with_its_own_direction(bench):
    (bench.folder / "project/.auto").mkdir(parents=True)
    text = lines(
        config(),
        entry(1, 10, "keep", metrics={"allocs": 7}, timestamp=1_773_000_000_000),
        entry(2, 0, "crash", asi={"error": "E: no such name", "hint": "retry"}, iterationTokens=900),
        entry(3, 2, "checks_failed", timestamp=1_773_000_060_000),
        entry(4, 8, "keep"),
        config("ops", "higher"),
        entry(5, 100, "keep"),
        entry(6, 120, "keep"),
    )
    bench.write("project/.auto/log.jsonl", text + '{"run": 7, "met')
    done = bench.add(bench.folder / "project")
    assert done[-1].missing["last lines that are cut off"] == 1
    assert bench.rows("select run, best_score, draws, seconds from runs order by run") == [
        ("project", 8, 3, 60),
        ("project-2", 120, 1, None),
    ]
    assert bench.rows("select id, cause from crashes") == [(1, "E: no such name"), (2, "failed its checks")]
    assert bench.rows("select loss, failed_ms from candidates where source_id = '3'") == [(None, 2)]
    assert bench.rows("select id, tokens from model_calls") == [(1, 900)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lines(config()) + "{oops\n" + lines(entry(1, 1, "keep")), "Line 2"),
        (lines(config(direction="up"), entry(1, 1, "keep")), "Line 1"),
        (lines(entry(1, 1, "keep"), config()), "does not say what is better"),
        (lines(config()) + json.dumps(entry(1, 1, "keep")) + ",\n", "Line 2"),
        (lines(config()), "no attempt"),
    ],
)
def test_a_session_that_cannot_be_read_says_why(bench, text, cause):
    with pytest.raises(evstore.BadInput, match=cause):
        autoresearch.read_session(bench.write("autoresearch.jsonl", text), TableOptions())


def test_an_option_that_a_session_would_ignore_is_refused(bench):
    with pytest.raises(evstore.BadInput, match="--maximize"):
        bench.add(bench.write("any.jsonl", lines(config(), entry(1, 1, "keep"))), maximize="ms")


def test_code_and_diffs_come_from_the_repository_which_runs_nothing(bench):
    def git(*words):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
        done = subprocess.run(["git", *identity, *words], cwd=bench.folder, check=True, capture_output=True)
        return done.stdout.decode().strip()

    def commit(text, undo=False):
        bench.write("train.py", text)
        git("add", "train.py")
        git("commit", "-m", "edit")
        made = git("rev-parse", "--short", "HEAD")
        if undo:
            git("reset", "--hard", "HEAD^")
        return made

    git("init")
    commit("rate = 1\n")
    rows = [
        "baseline\t5\tkeep",
        commit("rate = 2\n") + "\t4\tkeep",
        commit("rate = 2  # tuned\n", undo=True) + "\t4.5\tdiscard",
        "abcdef1\t6\tdiscard",
    ]
    git("config", "diff.external", "touch ran")
    bench.add(bench.write("results.tsv", "commit\tloss\tstatus\n" + "\n".join(rows)))
    assert bench.column("select verdict from candidates order by id") == [None, "changed", "no-op", None]
    assert "-rate = 1\n+rate = 2\n" in bench.column("select edit from candidates where id = 1")[0]
    assert bench.rows("select noise, method from score_noise") == [(0.5, "repeats")]
    with evstore.open(bench.db) as store:
        assert store.contents([0, 1]) == {0: {"train.py": "rate = 1\n"}, 1: {"train.py": "rate = 2\n"}}
    assert not (bench.folder / "ran").exists()


@pytest.mark.skipif(not (SHARED / "data/logs").is_dir(), reason="needs ../shared")
def test_two_public_logs_import_whole_and_keep_noise(bench):
    bench.add(SHARED / "data/logs/results.tsv", SHARED / "data/logs/autoresearch.jsonl")
    assert bench.rows(
        "select count(*), count(*) filter (admitted), any_value(best_score)"
        " from candidates join runs using (run) group by run order by run"
    ) == [(29, 10, 3314), (126, 23, 0.969686)]
    with evstore.open(bench.db) as store:
        found = {case.run: case.cost.draws for case in audit(store) if case.finding == "within-noise"}
    assert found == {"results": 14, "autoresearch": 4}


@pytest.mark.parametrize(("repeated", "is_found"), [(2, True), (3, False)])
def test_a_log_kept_by_hand_is_a_loop_and_a_rerun_of_the_parent_shows_the_noise(tmp_path, repeated, is_found):
    (log := tmp_path / "experiments.csv").write_text(
        "Experiment,What I changed,Val acc,Kept?\n1,baseline,81.2%,yes\n2,lower the rate,83.0%,yes\n"
        f"3,add dropout,82.1%,no\n4,rerun of {repeated} with another seed,82.6%,no\n5,bigger batch,OOM,no\n"
        "6,label smoothing,83.1%,yes\n7,cosine schedule,83.3%,yes\n"
    )
    import_runs([log], db := tmp_path / "run.duckdb")
    with evstore.open(db) as store:
        assert store.runs.select("best", "best_score").row(0) == (6, 83.3)
        assert store.crashes.select("id", "cause").rows() == [(4, "out of memory")]
        assert ("within-noise" in [case.finding for case in audit(store)]) == is_found
