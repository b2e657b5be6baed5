"""Memory, disk and descriptors follow the job. The figures are in the benchmark `store_size`."""

import os
import resource
import shutil
import subprocess
import sys

import duckdb
import psutil
import pytest

import evstore
from evstore.store.database.attach import reading
from evstore.store.disk import scratch
from evstore.store.reader import Reader
from tests.store.helpers import names_in, plain, record, seen


def test_contents_are_stored_in_row_groups_of_bounded_size_that_are_never_rewritten(tmp_path):
    contents = [os.urandom(2**20) for _ in range(80)]
    with evstore.record(db := tmp_path / "run.duckdb") as run:
        for content in contents:
            run.draw(measures={"loss": 1}, content=content)
    record(db, "small", content="text")
    groups = """
        select sum(count) from pragma_storage_info('log_kept') where column_path = '[2]' group by row_group_id
    """
    assert max(plain(db, groups)) <= (32,)
    assert db.stat().st_size < 1.1 * 80 * 2**20
    assert evstore.open(db).content(57, "recorded") == contents[57]


def test_a_thousand_measures_need_little_memory(tmp_path):
    with evstore.record(db := tmp_path / "run.duckdb") as run:
        run.draw(measures={f"m{number}": number for number in range(1000)})
    with Reader([db], memory_limit="100MB") as reader:
        assert reader.sql("from candidates")["m999"].to_pylist() == [999]


def test_more_stores_than_descriptors_are_read_with_what_waits_beside_them(killed):
    record(other := killed.with_name("0.duckdb"), content="text")
    for number in range(1, 40):
        shutil.copy(other, other.with_stem(str(number)))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (psutil.Process().num_fds() + 30, limits[1]))
    try:
        with pytest.warns(UserWarning, match="waiting"):
            store = evstore.open(killed.with_name("*.duckdb"))
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert store.sql("select count(distinct run), sum(draws) from runs").row(0) == (41, 140)
    assert store.content(20, f"{killed.with_suffix('')}:job") == "text 20"
    assert store.content(0, f"{other.with_name('39')}:job") == "text"


def test_many_small_files_of_large_contents_are_not_copied_into_memory(tmp_path):
    record(db := tmp_path / "0.duckdb", content="text " * 2**21)
    paths = [shutil.copy(db, db.with_stem(str(number))) for number in range(1, 18)]
    with Reader(paths) as reader:
        assert reader.sql("select sum(draws)::int as n from runs")["n"].to_pylist() == [3 * 17]
        held = "select sum(memory_usage_bytes)::bigint as n from duckdb_memory()"
        assert reader.sql(held)["n"].to_pylist() < [17 * 2**22]


@pytest.mark.parametrize(
    ("said", "advice"),
    [
        ('Cannot open file "x": Too many open files', "ulimit -n"),
        ('Could not set lock on file "x": Function not implemented', "localflock"),
        ('Could not write file "x": No space left on device', "more room"),
    ],
)
def test_a_limit_of_the_system_is_not_called_damage(said, advice):
    with pytest.raises(evstore.BadInput, match=advice), reading("run.duckdb"):
        raise duckdb.IOException(said)


@pytest.mark.parametrize(
    "query", ["select 1; commit", "select error('x')", "detach nothing", "set threads = 1"]
)
def test_a_mistake_in_a_query_is_not_called_damage(bits_store, cli, query):
    assert "damaged" not in cli("sql", query, bits_store, status=2).stderr


def test_what_a_killed_reader_spilled_is_private_and_is_removed_by_the_next(killed, tmp_path, monkeypatch):
    (spill := tmp_path / "tmp").mkdir()
    program = "import os; from evstore.store.disk.scratch import *; ScratchFolder(); os._exit(0)"
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"TMPDIR": str(spill)}, check=True)
    assert [path.stat().st_mode & 0o777 for path in spill.iterdir()] == [0o700]
    monkeypatch.setattr(scratch.tempfile, "tempdir", str(spill))
    seen(killed)
    assert names_in(spill) == []


def test_a_tasks_copies_are_swept_once_its_whole_job_is_killed_and_not_before(tmp_path, monkeypatch):
    program = (
        "import sys, threading; from evstore.problems.code.running.supervisors import *\n"
        "(one := Supervisor(sys.executable, {})).start(Limits(60, 1000, 1), threading.Event())\n"
        "print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with psutil.Popen(
        [sys.executable, "-c", program], env=os.environ | {"TMPDIR": str(tmp_path)}, **pipes
    ) as job:
        job.stdout.readline()
        monkeypatch.setattr(scratch.tempfile, "tempdir", str(tmp_path))
        scratch.ScratchFolder().remove()
        for process in [*job.children(recursive=True), job]:
            process.kill()
    assert len(names_in(tmp_path)) == 1
    scratch._sweep.cache_clear()
    scratch.ScratchFolder().remove()
    assert names_in(tmp_path) == []
