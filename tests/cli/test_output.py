import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import evstore
from evstore.store import views
from evstore_cli.main import COMMANDS

HOSTILE = [
    "=1+1",
    "+SUM(A1)",
    "-2+3",
    "@cmd",
    "\t=1",
    " =1",
    "\x1b[31mred\x9b0m",
    "[bold]x[/bold]",
    'a,"b"\nc',
]


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    path = tmp_path_factory.mktemp("hostile") / "run.duckdb"
    with evstore.record(path, name="[red]=x") as run:
        seed = run.draw(measures={"=loss": -1.5})
        for text in HOSTILE:
            run.draw(seed, text, {"=loss": -2.5})
    return path


QUERY = 'select operator, "=loss" from candidates where id > 0 order by id'


def test_a_table_shows_text_as_text(hostile, cli):
    printed = cli("sql", QUERY, hostile).stdout
    assert "[bold]x[/bold]" in printed and r"\x1b[31mred\x9b0m" in printed
    assert len(printed.splitlines()) == 2 + len(HOSTILE)


def test_csv_holds_no_formula_and_numbers_stay_numbers(hostile, cli):
    header, *rows = csv.reader(io.StringIO(cli("sql", QUERY, hostile, "--format", "csv").stdout))
    assert header == ["operator", "'=loss"]
    assert [text for text, _ in rows[:6]] == [f"'{text}" for text in HOSTILE[:6]]
    assert "\x1b" not in rows[6][0] and rows[8][0] == HOSTILE[8]
    assert {number for _, number in rows} == {"-2.5"}


def test_json_is_one_array_that_keeps_every_text(hostile, cli):
    printed = cli("sql", QUERY, hostile, "--format", "json").stdout
    assert [row["operator"] for row in json.loads(printed)] == HOSTILE
    assert printed.strip().isprintable()
    assert json.loads(cli("sql", "from games", hostile, "--format", "json").stdout) == []


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_every_type_can_be_printed(bits_store, cli, form):
    query = """select sum(draws), sum(draws), [1, null], {'a': 1}, now(), interval 3 day, 'x'::blob, uuid(),
        'nan'::double, null, 'a'::enum('a'), time '10:00', any_value(settings) from runs"""
    assert "1280" in cli("sql", query, bits_store, "--format", form).stdout


@pytest.mark.parametrize(
    ("query", "cause"),
    [("selec 1", "syntax error"), ("from canidates", "candidates"), ("select 'x'::int from runs", "convert")],
)
def test_a_bad_query_names_its_cause(bits_store, cli, query, cause):
    said = cli("sql", query, bits_store, status=2).stderr
    assert cause in said and "damaged" not in said


def test_sql_cannot_change_a_store(bits_copy, cli):
    before = bits_copy.read_bytes()
    for table in ("log_drawn", "store0.log_drawn"):
        assert "damaged" not in cli("sql", f"delete from {table}", bits_copy, status=2).stderr
    assert bits_copy.read_bytes() == before


def test_parquet_holds_every_view(bits_store, tmp_path, cli):
    cli("export", bits_store, "--parquet", tmp_path)
    with evstore.open(bits_store) as store:
        for name in views.NAMES:
            assert pl.read_parquet(tmp_path / f"{name}.parquet").shape == store.sql(f"from {name}").shape


def test_every_view_is_a_frame_and_a_sum_of_any_size_arrives(bits_store):
    with evstore.open(bits_store) as store:
        assert all("run" in getattr(store, name) for name in store.views)
        sums = store.sql("select sum(n) as huge, sum(1) as small from unnest([?, ?]) as t(n)", [2**62] * 2)
    assert (sums.row(0), sums["small"].dtype) == ((2**63, 2), pl.Int64)


def test_no_output_replaces_a_store(bits_store, bits_copy, cli):
    before = bits_copy.read_bytes()
    assert "run.duckdb exists" in cli("export", bits_store, "-o", bits_copy, status=2).stderr
    (drawing := bits_copy.with_name("a.svg")).write_text("<svg/>")
    assert "is a store" in cli("normalize", drawing, "-o", bits_copy, status=2).stderr
    assert bits_copy.read_bytes() == before
    misnamed = bits_copy.rename(bits_copy.with_suffix(".svg"))
    assert "is a store" in cli("normalize", drawing, "-o", misnamed, status=2).stderr
    assert misnamed.read_bytes() == before


@pytest.mark.parametrize("name", COMMANDS)
def test_every_help_has_an_example(cli, name):
    assert f"  evstore {name} " in cli(name, "--help").stdout.partition("Example")[2]


def test_the_shell_completes_commands_and_options():
    for typed, offered in (("evstore rep", "replay"), ("evstore run --rules b", "before")):
        env = {"_EVSTORE_COMPLETE": "bash_complete", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
        command = Path(sys.executable).with_name("evstore")
        assert offered in subprocess.check_output(command, env=os.environ | env, text=True)
