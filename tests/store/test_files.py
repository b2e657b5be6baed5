import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

import evstore
from evstore.store import views
from evstore.store.reader import Reader
from evstore.store.writer import Writer
from tests.engine.tampering import digest, edit
from tests.toys import Bits


def test_every_view_works_in_plain_duckdb_and_says_what_it_holds(bits_store):
    ours = evstore.open(bits_store)
    with duckdb.connect() as plain:
        plain.execute(f"attach '{bits_store}' as s (read_only); use s")
        for name in views.NAMES:
            assert len(plain.sql(f"from {name}").fetchall()) == ours.sql(f"from {name}").height
        unexplained = """
            select table_name, column_name from duckdb_columns() semi join (
                select view_name as table_name from duckdb_views() where not internal and comment is not null
            ) using (table_name) where comment is null"""
        assert plain.sql(unexplained).fetchall() == []
        commented = plain.sql("select count(comment) from duckdb_views() where not internal").fetchall()
        assert commented == [(len(views.NAMES),)]


def test_the_oldest_duckdb_reads_the_same_from_every_view_without_evstore(bits_store):
    oldest = Path(sys.prefix, "oldest-duckdb")
    if not oldest.is_dir():
        pytest.skip("`make test` installs DuckDB 1.4")
    program = (
        "import duckdb, sys\n"
        "store = duckdb.connect(sys.argv[1], read_only=True)\n"
        "print([store.sql(f'select count(columns(*)) from {name}').fetchall() for name in sys.argv[2:]])"
    )
    command = [sys.executable, "-S", "-c", program, bits_store, *views.NAMES]
    printed = subprocess.check_output(command, cwd=oldest, text=True)
    ours = [
        Reader([bits_store]).connection.sql(f"select count(columns(*)) from {n}").fetchall()
        for n in views.NAMES
    ]
    assert printed.strip() == str(ours)


def test_a_reader_that_may_not_spill_reads_its_views_and_no_file(bits_store):
    with Reader([bits_store], spills=False) as reader:
        assert reader.sql("from runs").num_rows == 1
        with pytest.raises(evstore.BadInput, match="disabled"):
            reader.sql(f"from read_blob('{bits_store}')")


def test_events_are_numbered_without_gaps(bits_store):
    assert sorted(seqs := evstore.open(bits_store).events["seq"]) == list(range(len(seqs)))


def test_a_strangers_views_and_macros_are_not_run(bits_copy, tmp_path, cli):
    (secret := tmp_path / "secret.csv").write_text("word\nswordfish\n")
    honest = cli("replay", bits_copy).stdout
    edit(bits_copy, f"create or replace view runs as from '{secret}'; create macro sum(x) as 666")
    assert cli("replay", bits_copy).stdout == honest
    assert "666" not in cli("sql", "select sum(draws) from runs", bits_copy).stdout
    assert "swordfish" not in cli("sql", "from store0.runs", bits_copy, status=2).output
    assert "swordfish" not in cli("sql", f"from '{secret}'", bits_copy, status=2).output


@pytest.mark.parametrize(
    "statement",
    [
        "alter table log_ended rename to old; create view log_ended as from old",
        "alter table log_ended alter reason set default 'x'",
        "create index sly on log_ended (lower(status))",
        "alter table log_ended drop column status",
    ],
)
def test_a_table_that_is_not_plain_is_refused(bits_copy, cli, statement):
    edit(bits_copy, statement)
    for words in (("sql", "from runs"), ("resume",)):
        assert "log_ended is missing or was altered" in cli(*words, bits_copy, status=2).stderr


def test_no_name_in_a_store_is_taken_for_a_path(tmp_path, cli, monkeypatch):
    (inside := tmp_path / "a" / "b").mkdir(parents=True)
    with evstore.record(tmp_path / "s.duckdb", name="../../x", suffix="/../../../y") as run:
        run.draw(measures={"loss": 1}, content="text")
    monkeypatch.chdir(inside)
    cli("export", tmp_path / "s.duckdb")
    cli("export", tmp_path / "s.duckdb", "-o", "kept")
    assert {path for path in tmp_path.rglob("*.*") if inside not in path.parents} == {tmp_path / "s.duckdb"}


def test_each_kind_of_unusable_file_is_named(bits_copy, tmp_path, cli):
    data = bits_copy.read_bytes()
    (tmp_path / "text").write_text("hello" * 9000)
    (tmp_path / "cut").write_bytes(data[: len(data) // 2])
    (tmp_path / "stub").write_bytes(data[:5000])
    (tmp_path / "rotten").write_bytes(data[:12288] + bytes(byte ^ 1 for byte in data[12288:]))
    edit(tmp_path / "foreign", "create table t as select 1")
    edit(shutil.copy(bits_copy, tmp_path / "newer"), "update evstore_format set version = 3")
    expected = {
        "text": ("not a DuckDB file", 2),
        "foreign": ("not an evstore store", 2),
        "newer": ("newer format", 2),
        "cut": ("cut off", 1),
        "stub": ("cut off", 1),
        "rotten": ("damaged", 1),
    }
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for name, (cause, status) in expected.items():
        assert cause in cli("replay", tmp_path / name, status=status).stderr
        assert cause in cli("resume", tmp_path / name, status=2).stderr
    assert "no store at" in cli("replay", tmp_path / "absent", status=2).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_many_stores_are_one_set_of_runs_even_when_names_collide(bits_copy, tmp_path):
    shutil.copy(bits_copy, tmp_path / "it's.duckdb")
    both = evstore.open([tmp_path / "*.duckdb", bits_copy])
    assert sorted(both.runs["run"]) == [f"{tmp_path}/it's:after", f"{tmp_path}/run:after"]
    assert both.candidates.height == 2 * evstore.open(bits_copy).candidates.height
    for number in range(3):
        shutil.copy(bits_copy, tmp_path / f"{number}.duckdb")
    assert [run.digest for run in evstore.replay(tmp_path / "*.duckdb")] == [digest(bits_copy)] * 5


def test_a_second_writer_is_told_who_holds_the_store(bits_copy):
    with Writer(bits_copy), pytest.raises(evstore.StoreBusy, match=r"process \d+ on"):
        evstore.resume(bits_copy, Bits())


def test_a_reader_left_open_blocks_nothing_and_keeps_its_snapshot(bits_copy):
    with evstore.open(bits_copy) as early, duckdb.connect(bits_copy, read_only=True):
        assert evstore.resume(bits_copy, Bits(), draws=1400, workers=1).runs["rounds"].item() == 22
        assert early.runs["rounds"].item() == 20


def test_what_someone_else_wrote_meanwhile_stays_in_the_store(bits_copy):
    with Writer(bits_copy) as writer:
        edit(bits_copy, "create table notes as select 'mine' as note")
        writer.copy(writer.log, "after", "twin")
    assert edit(bits_copy, "from notes") == [("mine",)]
    assert digest(bits_copy, "twin") == digest(bits_copy, "after")


def test_what_someone_else_wrote_after_the_copy_was_taken_is_set_aside(bits_copy, tmp_path, monkeypatch):
    said = []
    monkeypatch.setattr("evstore.store.writer.FLUSH_BYTES", 0)
    with Writer(bits_copy, said.append) as writer:
        writer.copy(writer.log, "after", "twin")
        edit(bits_copy, "create table notes as select 'mine' as note")
    assert edit(tmp_path / "run.edited-1.duckdb", "from notes") == [("mine",)]
    assert digest(bits_copy, "twin") == digest(bits_copy, "after")
    assert "run.edited-1.duckdb" in said[0]


def test_a_users_own_tables_survive_a_later_run(bits_copy):
    edit(bits_copy, "create table notes as select 'mine' as note")
    evstore.resume(bits_copy, Bits(), draws=1300, workers=1)
    assert edit(bits_copy, "from notes") == [("mine",)]


def test_a_plain_connection_left_open_for_writing_shuts_no_reader_out(bits_copy):
    with duckdb.connect(bits_copy):
        assert evstore.open(bits_copy).runs["rounds"].item() == 20


@pytest.mark.parametrize(
    "statement", ["update log_started set settings = '{'", "update log_checkpointed set state = '[]'"]
)
def test_an_edited_log_is_called_damaged_and_is_not_extended(bits_copy, statement):
    edit(bits_copy, statement)
    before = bits_copy.read_bytes()
    with pytest.raises(evstore.Damaged, match="cannot be read back"):
        evstore.resume(bits_copy, Bits(), draws=2000, workers=1)
    assert bits_copy.read_bytes() == before
