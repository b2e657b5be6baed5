import gzip
import json

import polars as pl
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import evstore
from evstore.events import Drawn
from evstore.importing.conversion import Telling
from evstore_analysis import audit, charts, compare
from evstore_analysis.importers import TableOptions, tables
from evstore_cli.main import main
from tests.importers.conftest import Bench

CLEAN = """id,parent,operator,loss,size,admitted,note
1,,seed,1.5,1200,true,first
2,1,flip,1.25,1300,true,"café, b"
3,2,swap,1.25,1300,false,x
4,2,flip,0.125,15000,true,y
5,4,swap,,,false,z
"""
FRAME = pl.read_csv(CLEAN.encode())
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
NESTED = FRAME.select(pl.exclude("loss", "size"), metrics=pl.struct("loss", "size"))
SAME = {
    "bom-and-crlf.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old-mac [1].CSV": CLEAN.replace("\n", "\r"),
    "titled.csv": "Results, week 3\n\n" + CLEAN,
    "excel.csv": "sep=;\n" + FRAME.write_csv(separator=";", decimal_comma=True) + ";;;;;;\n",
    "tabs.tsv": FRAME.write_csv(separator="\t"),
    "spaced.csv": CLEAN.replace(",", ", "),
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "capitals.csv": HEADER.upper().replace("PARENT", "Parent ID") + "".join(ROWS),
    "sorted.csv": HEADER + "".join(reversed(ROWS)),
    "columns-reversed.csv": FRAME[:, ::-1].write_csv(),
    "pandas.csv": FRAME.to_pandas().to_csv(),
    "marks.csv": CLEAN.replace("1,,seed", "1,-1,seed").replace(",,,", ",N/A,inf,"),
    "deap.csv": CLEAN.replace(",1.25,", ',"(1.25,)",'),
    "zipped.csv.gz": gzip.compress(CLEAN.encode()),
    "lines.jsonl": FRAME.write_ndjson(),
    "nan.jsonl": FRAME.write_ndjson()
    .replace('"loss":null', '"loss":NaN')
    .replace('"size":null', '"size":"n/a"'),
    "nested.jsonl": NESTED.write_ndjson(),
    "array.json": FRAME.write_json(),
}
REFUSED = [
    ("a.csv", "", "empty"),
    ("a.csv", HEADER, "no rows"),
    ("a.csv", CLEAN.encode("utf-16"), "--encoding"),
    ("a.csv", CLEAN.replace("0.125", "about 3"), "'about 3' in data row 4"),
    ("a.csv", CLEAN.replace("1300", '"1,300"').replace("1200", '"1,200"'), "'1,200' in data row 1"),
    ("a.csv", CLEAN.replace("true", "perhaps"), "neither true nor false"),
    ("a.csv", CLEAN + "6,5,fl", "Row 7 has 3 cells"),
    ("a.csv", CLEAN + "Total,,,4.125,,,\n", "total"),
    ("a.csv", CLEAN + ROWS[1], "rows 2 and 6 have the same id"),
    ("a.csv", CLEAN.replace("1,,seed", "1,4,seed"), "its own ancestor"),
    ("a.csv", CLEAN.replace("id,", "key,"), "--column id="),
    ("a.csv", CLEAN.replace("size", "loss"), "Two columns"),
    ("a.csv", "id,note\n1,x\n", "No column holds numbers"),
    ("a.jsonl", '{"id": 1, "loss": 2}\n{"id": 2, "lo', "line"),
    ("a.jsonl", "[" * 100_000, "JSON"),
    ("a.csv", "1,0.5\n2,0.25\n", "row of column names"),
    ("a.tsv", "ab12\t0.5\tkeep\nab13\t0.25\tkeep\n", "column names above"),
    ("a.json", FRAME.to_pandas().to_json(), "column by column"),
    ("a.parquet", CLEAN, "damaged"),
    ("a.pkl", b"\x80\x04N.", "ends in .csv"),
]


def told(path, **options):
    """The events, without the cost of a store."""
    (source,) = tables.read(path, TableOptions(**options))
    return Telling(source, print).told()[0]


def drawn(path, *fields, **options):
    return told(path, **options)[Drawn].select(fields).rows()


def test_a_table_is_judged_as_the_same_calls_to_record_are(bench):
    with evstore.record(bench.db) as run:
        for row in FRAME.to_dicts():
            parent, measures = row["parent"] and row["parent"] - 1, {"loss": row["loss"], "size": row["size"]}
            child = run.draw(parent, row["operator"], measures)
            if row["admitted"]:
                run.admit(child)
    bench.add(bench.write("rows.csv", CLEAN))
    query = "select * exclude (run, source_id) from candidates where run = '{}' order by id"
    assert bench.rows(query.format("rows")) == bench.rows(query.format("recorded"))
    verdicts = bench.column("select verdict from candidates where run = 'rows' order by id")
    assert verdicts == [None, "changed", "no-op", "changed", "invalid"]


@pytest.mark.parametrize("name", SAME)
def test_however_it_was_saved(bench, name):
    clean, other = told(bench.write("clean.csv", CLEAN)), told(bench.write(name, SAME[name]))
    assert {kind: rows.rows() for kind, rows in other.items()} == {
        kind: rows.rows() for kind, rows in clean.items()
    }


@pytest.mark.parametrize(("name", "text", "cause"), REFUSED, ids=[cause for *_, cause in REFUSED])
def test_what_cannot_be_read_says_why(bench, name, text, cause):
    with pytest.raises(evstore.BadInput, match=cause):
        told(bench.write(name, text))


def test_an_unknown_parent_is_no_seed_and_no_no_op(bench):
    (done,) = bench.add(bench.write("rows.csv", "id,parent,loss\na,,1\nb,gone,1\nc,b,1\n"))
    rows = bench.rows("select origin, parent, verdict, same_as_parent, gain from candidates order by id")
    assert rows[1:] == [("draw", None, None, None, None), ("draw", 1, "no-op", True, 0)]
    assert done.missing["attempts whose parent is not known"] == 1


def test_times_and_counters_do_not_hide_a_no_op(bench):
    path = bench.write(
        "rows.csv", "id,parent,score,eval_time,x\n1,,5,0.1,1\n2,1,5,0.2,1\n3,1,5,0.3,2\n4,1,7,0.3,2\n"
    )
    assert drawn(path, "verdict", "gain")[1:] == [("no-op", 0), ("changed", 0), ("changed", 2)]
    assert drawn(path, "verdict", columns=["ignore=x"])[2] == ("no-op",)


def test_code_is_compared_by_its_tree_and_two_parents_give_a_donor(bench):
    rows = [
        {"id": "c", "parents": ["b", "a"], "code": "x = 2", "fitness": 1},
        {"id": "a", "parents": [], "code": "x = 1", "fitness": 1},
        {"id": "b", "parents": ["a"], "code": "x=1  # faster", "fitness": 2},
    ]
    path = bench.write("rows.jsonl", "\n".join(map(json.dumps, rows)))
    expected = [("a", None, None, None), ("b", 0, None, "no-op"), ("c", 1, 0, "changed")]
    assert drawn(path, "source_id", "parent", "donor", "verdict") == expected


def test_odd_columns_of_a_parquet_file(bench):
    columns = {"id": [b"\xff", b"a"], "fitness": [[1, 2], [3]], "^x.*$": [5, 6], "day": ["01.02.2024"] * 2}
    pl.DataFrame(columns).write_parquet(path := bench.folder / "rows.parquet")
    rows = drawn(path, "source_id", "loss", "measures", maximize="fitness_0")
    assert rows == [("ff", -1, [1, 5, 2]), ("61", -3, [3, 6])]


def test_named_columns_runs_and_settings(bench):
    text = "trial_no,from,t,rate,random_seed,judge\n" + "".join(
        f"{n},{n - 1 if n else ''},{n + seed},0.5,{seed},{-n}\n" for seed in (1, 2) for n in range(3)
    )
    columns = ["id=trial_no", "parent=from", "setting=rate", "evaluator=judge"]
    bench.add(bench.write("grid.csv", text), columns=columns, maximize="t")
    runs = bench.rows("select random_seed, settings ->> 'rate', draws, best from runs order by 1")
    assert runs == [(1, "0.5", 2, 0), (2, "0.5", 2, 0)]
    assert bench.column("select gain from candidates where origin = 'draw'") == [1] * 4
    with pytest.raises(evstore.BadInput, match="The nearest are: from"):
        bench.add(bench.folder / "grid.csv", columns=["parent=form"])


def test_runs_with_no_objective_are_not_each_compared_with_all_before(bench, monkeypatch):
    tellings, tell = [], Telling.told
    monkeypatch.setattr(Telling, "told", lambda *given: tellings.append(1) or tell(*given))
    path = bench.write("rows.csv", "run,x\n" + "".join(f"r{n // 2},{n}\n" for n in range(10)))
    assert [done.outcome for done in bench.add(path, path)] == ["added"] * 5 + ["unchanged"] * 5
    assert len(tellings) == 10


def test_nothing_is_claimed_of_a_table_that_has_only_results(bench):
    (done,) = bench.add(bench.write("rows.csv", "method,seed,accuracy\na,1,0.5\nb,1,0.75\n"))
    assert any("--column setting=" in note for note in done.notes)
    with evstore.open(bench.db) as store:
        assert compare(store).figures == ["best accuracy", "draws"]
        assert "paid-no-ops" in {gap.finding for gap in audit(store).unexamined}
        assert charts.draw_fates(store).data["fate"].to_list() == ["measured"]


def test_a_row_whose_status_is_a_failure_is_not_the_best(bench):
    text = "id,parent,loss,status\n1,,5,ok\n2,1,0,crashed\n3,1,1,FAILED\n4,1,4,ok\n5,4,6,rejected\n"
    bench.add(bench.write("rows.csv", text))
    assert bench.rows(
        "select loss, failed_loss, outcome from candidates join results using (id) order by id"
    ) == [
        (5, None, "scored"),
        (None, None, "crash"),
        (None, 1, "crash"),
        (4, None, "scored"),
        (6, None, "discard"),
    ]
    assert bench.column("select best from runs") == [3]


def test_a_cost_beside_an_accuracy_is_not_the_objective(bench):
    assert drawn(bench.write("rows.csv", "id,cost,accuracy\n1,3,0.5\n"), "loss") == [(-0.5,)]


def test_keys_in_a_table_never_reach_the_store(bench):
    key = "0a1b2c3d4e5f6a7b"
    bench.add(bench.write("rows.csv", f"id,loss,api_key,code\n1,2,{key},call('{key}')\n2,1,{key},sk-{key}\n"))
    assert "call(" in bench.stored_text()
    assert key not in bench.stored_text()


@settings(max_examples=5)
@given(
    st.lists(st.tuples(st.integers(0, 9), st.sampled_from([1, 2, None]), st.booleans()), min_size=2),
    st.data(),
)
def test_importing_in_two_steps_gives_the_digest_of_one(tmp_path_factory, draws, data):
    rows = [{"id": 0, "parent": None, "loss": 3, "admitted": True}]
    for id, (parent, loss, admitted) in enumerate(draws, 1):
        rows.append({"id": id, "parent": parent % id, "loss": loss, "admitted": admitted, f"m{id // 2}": id})
    lines = [json.dumps(row) + "\n" for row in rows]
    start = "".join(lines[: data.draw(st.integers(1, len(draws)))])
    steps, once = (Bench(tmp_path_factory.mktemp("growth")) for _ in range(2))
    done = steps.add(
        steps.write("a.jsonl", start), steps.write("b.jsonl", "".join(lines)), steps.folder / "a.jsonl"
    )
    once.add(steps.folder / "b.jsonl")
    assert [imported.outcome for imported in done] == ["added", "extended", "unchanged"]
    query = "select digest, draws, best from runs"
    assert steps.rows(query) == once.rows(query)


def test_a_changed_table_is_a_new_run_and_the_old_one_stays(bench):
    bench.add(bench.write("rows.csv", CLEAN))
    (done,) = bench.add(bench.write("rows.csv", CLEAN.replace("1300,false", "1301,false")))
    assert (done.run, done.outcome) == ("rows-2", "added")
    assert bench.column("select size from candidates where id = 2 order by run") == [1300, 1301]


def test_the_command_keeps_nothing_after_an_error(bench):
    good, bad = bench.write("good.csv", CLEAN), bench.write("bad.csv", CLEAN + "6")
    failed = CliRunner().invoke(main, ["import", str(good), str(bad), "--db", str(bench.db)])
    assert (failed.exit_code, bench.db.exists()) == (2, False)
    assert "bad.csv. Row 7" in failed.stderr
    done = CliRunner().invoke(main, ["import", str(good), "--db", str(bench.db), "--name", "mine"])
    assert done.stdout.startswith("mine (table): added 5 candidates\n")
    assert "candidates with no loss: 1" in done.stdout


def test_objectives_and_constraints_of_a_table(bench):
    path = bench.write("rows.csv", "id,price,speed,mass\n0,5,5,1\n1,4,6,1\n2,1,9,99\n3,6,8,1\n")
    bench.add(path, minimize="price", maximize=["speed"], constraints=["mass <= 10"])
    assert bench.column("select id from front order by id") == [1, 3]


def test_a_long_row_never_costs_the_rows_above_it(bench):
    with pytest.raises(evstore.BadInput, match="Row 4 has 4 cells"):
        told(bench.write("rows.csv", "id,note,loss\na,x,2\nb,y,3\nc,z,w,4\n"))


def test_an_apostrophe_or_a_hash_is_text(bench):
    path = bench.write("rows.csv", "id,loss,edit\na,2,'tis\nb,3,dogs'\n#c,4,#fff\n")
    assert drawn(path, "source_id", "edit") == [("a", "'tis"), ("b", "dogs'"), ("#c", "#fff")]
