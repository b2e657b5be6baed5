import csv

import pytest

import evstore
from evstore_analysis.importers import vectrify
from tests.importers.peers import FIXTURES

(RUN,) = (FIXTURES / "vectrify/runs").iterdir()
MEASURES = ("score", "visual_complexity", "structural_complexity")


def read(name):
    return list(csv.DictReader((RUN / name).read_text().splitlines()))


NODES = {row["id"]: row for row in read("lineage.csv") if not row["evicted"]}


def test_a_real_run(bench):
    (done,) = bench.add(FIXTURES / "vectrify")
    kept = bench.rows(f"select source_id, {', '.join(MEASURES)} from candidates where admitted order by id")
    assert kept == [(id, *(float(row[name]) for name in MEASURES)) for id, row in NODES.items()]
    same = [
        id
        for id, row in NODES.items()
        if all(row[m] == NODES.get(row["parent"], {}).get(m) for m in MEASURES)
    ]
    assert bench.column("select source_id from candidates where same_as_parent order by id") == same != []

    totals = read("stats.csv")[-1]
    only_counted = done.missing["rejected or invalid attempts that vectrify only counted"]
    assert done.new + only_counted == int(totals["tasks_completed"])
    assert bench.column("select count(*) from model_calls") == [int(totals["llm_call_count"])]
    evicted = sum(row["id"] in NODES for row in read("lineage.csv") if row["evicted"])
    assert bench.column("select count(*) from events where kind = 'eviction'") == [evicted]
    with evstore.open(bench.db) as store:
        assert store.content() == min(RUN.glob("nodes/*.svg")).read_text()


def test_any_path_to_the_run_is_the_same_run(bench):
    done = bench.add(RUN, RUN.parent, RUN / "lineage.csv")
    assert [imported.outcome for imported in done] == ["added", "unchanged", "unchanged"]


def test_infinity_and_the_zero_of_a_lacking_measure_are_null(bench):
    (run,) = bench.fixture("vectrify").glob("runs/*")
    with (run / "lineage.csv").open("a") as lineage:
        lineage.write(
            "91,1,,0,inf,0,0,llm edit,,\n92,1,,0,0.5,0,7,llm edit,,\n93,80,,0,0.5,1,7,llm edit,,\n94,1,,0,0."
        )
    (done,) = bench.add(run)
    added = bench.rows(
        f"select {', '.join(MEASURES)}, verdict from candidates where source_id like '9_' order by id"
    )
    assert added == [(None, None, None, "invalid"), (0.5, None, 7, "changed"), (0.5, 1, 7, None)]
    assert done.missing["candidates with no score"] == 1


def test_a_run_that_went_on_is_extended(bench):
    (run,) = bench.fixture("vectrify").glob("runs/*")
    (run / "search.log").unlink()
    lines = (run / "lineage.csv").read_text().splitlines(keepends=True)
    (run / "lineage.csv").write_text("".join(lines[:12]))
    bench.add(run)
    (run / "lineage.csv").write_text("".join(lines))
    assert bench.add(run)[0].outcome == "extended"
    assert bench.column("select source_id from candidates order by id") == list(NODES)


@pytest.mark.parametrize(
    "text",
    [
        "elapsed,invalid_count\n1.5,1\n2.5e0,9\n3.",
        "Run 3\n\nElapsed;Invalid Count\n1.5;1\n2.5;9\n",
    ],
)
def test_totals_are_read_from_a_killed_runs_file_and_from_a_spreadsheets(bench, text):
    (run,) = bench.fixture("vectrify").glob("runs/*")
    (run / "search.log").unlink()
    (run / "stats.csv").write_text(text)
    source = vectrify.read(run)
    assert (source.elapsed_s, source.missing.total()) == (2.5, 9)
