"""Readers see the published file and what waits beside it."""

import shutil
import subprocess
import sys
import time

import duckdb
import pytest

import evstore
from evstore.store.disk import files
from evstore.store.opening import stamp
from evstore.store.publishing.pace import Pace
from evstore.store.writer import Writer
from tests.store.helpers import begin, dying, names_in, note, plain, record, seen

TRAITS = "select count(*) from log_described"
STATUSES = "select run, status from runs"


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.setattr("evstore.store.publishing.pace.Pace.is_due", lambda *_: False)
    record(tmp_path / "run.duckdb", "first")
    return tmp_path / "run.duckdb"


def test_a_tick_shows_events_without_touching_or_copying_the_file(db, monkeypatch):
    before = files.stamp(db)
    with Writer(db) as writer:
        with monkeypatch.context() as patch:
            patch.delattr(shutil, "copyfile")
            run = begin(writer, "second")
            for count in (1, 2):
                earlier = stamp(db)
                note(run)
                assert stamp(db) == earlier
                writer.tick()
                assert seen(db, TRAITS) == [(count,)] and stamp(db) != earlier
        assert files.stamp(db) == before
        assert seen(db, STATUSES) == [("first", "finished"), ("second", "running")]
    assert plain(db, TRAITS) == [(2,)]
    assert names_in(db.parent) == [db.name]


def test_a_journal_outlives_its_writer_up_to_a_torn_frame_and_is_added_once(db):
    with dying(db) as writer:
        run = begin(writer, "second")
        for _ in range(3):
            note(run)
            writer.tick()
    (batches,) = db.parent.glob(".*/batches")
    batches.write_bytes(torn := batches.read_bytes()[:-5])
    assert seen(db, TRAITS) == [(2,)]
    for _ in range(2):
        # The second time is as if the writer had died between publishing and deleting the batches.
        batches.parent.mkdir(exist_ok=True)
        batches.write_bytes(torn)
        with Writer(db):
            assert plain(db, TRAITS) == seen(db, TRAITS) == [(2,)]
    assert names_in(db.parent) == [db.name]


def test_a_dead_run_is_killed_also_beside_another_writer_and_then_in_plain_duckdb(killed):
    assert seen(killed, STATUSES) == [("job", "killed")]
    with dying(killed) as writer:
        begin(writer, "search")
        writer.publish()
    with Writer(killed) as writer:
        begin(writer, "next")
        writer.publish()
        expected = [("job", "killed"), ("search", "killed"), ("next", "running")]
        assert seen(killed, STATUSES) == plain(killed, STATUSES) == expected


def test_a_recorder_is_seen_beside_another_writer_and_its_count_never_falls(db, monkeypatch):
    monkeypatch.setattr("evstore.store.recorded.spool._LOOK_INTERVAL_S", 0)
    monkeypatch.setattr("evstore.store.publishing.pace.Pace.is_due", lambda *_: True)
    count = "select count(*), max(status) from candidates join runs using (run) where run = 'mine'"
    with evstore.record(db, name="mine") as run, Writer(db) as writer:
        for number in range(1, 4):
            run.draw(measures={"loss": number})
            assert seen(db, count) == [(number, "running")]
            writer.publish()
            assert seen(db, count) == [(number, "running")]
        assert plain(db, count) == [(2, "running")]
    assert [verified.run for verified in evstore.replay(db)] == ["first", "mine"]


def test_a_restart_does_not_take_the_name_of_a_run_that_is_not_published_yet(db):
    with evstore.record(db, name="job") as earlier:
        earlier.draw(measures={"loss": 1})
        record(db, "job", draws=5)
        with Writer(db) as writer:
            assert writer.free_name("job") == "job-3"
    assert plain(db) == [("first", 3), ("job", 0), ("job-2", 5)]


def test_a_job_that_fails_before_it_writes_leaves_no_store(tmp_path):
    with dying(tmp_path / "run.duckdb") as writer:
        begin(writer, "never")
    assert names_in(tmp_path) == []


@pytest.mark.parametrize("later", ["select 1", "create table notes as select 'mine' as note"])
def test_a_connection_left_open_for_writing_stops_no_job_and_loses_nothing(db, later):
    pause = "print(); input()"
    program = f"import duckdb, sys; c = duckdb.connect(sys.argv[1]); {pause}; c.execute({later!r}); {pause}"
    command = [sys.executable, "-uc", program, db]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as notebook:
        notebook.stdout.readline()
        with pytest.warns(UserWarning, match="open for writing"):
            record(db, "second")
        notebook.stdin.write(b"\n")
        notebook.stdout.readline()
        assert len(seen(db)) == 2
        record(db, "third")
        with pytest.raises(evstore.StoreBusy, match="open for writing"):
            evstore.remove(db, "first")
        notebook.communicate(b"\n")
    assert len(plain(db)) == 3
    said = []
    with Writer(db, said.append):
        pass
    if later == "select 1":
        assert (said, names_in(db.parent)) == ([], [db.name])
    else:
        assert plain(db.with_name("run.edited-1.duckdb"), "from notes") == [("mine",)]
        assert "run.edited-1.duckdb" in said[0]


def test_a_large_store_is_appended_to_in_place_unless_anything_has_it_open(db, all_large):
    inode = db.stat().st_ino
    record(db, "second")
    assert db.stat().st_ino == inode or sys.platform != "linux"
    for number, opened in enumerate((evstore.open, lambda db: duckdb.connect(db, read_only=True)), 2):
        with opened(db) as reader:
            inode = db.stat().st_ino
            record(db, "more")
            assert db.stat().st_ino != inode
            assert (
                len(reader.sql("select run from runs").to_arrow() if number == 2 else reader.sql("from runs"))
                == number
            )
    assert len(plain(db)) == len(evstore.replay(db)) == 4


def test_a_slow_run_on_a_large_store_is_seldom_published(tmp_path, monkeypatch):
    with (file := tmp_path / "large").open("wb") as opened:
        opened.truncate(10**9)
    pace, began = Pace(), time.monotonic()
    monkeypatch.setattr(time, "monotonic", lambda: began + 60)
    assert not pace.is_due(file, 200_000)
    assert pace.is_due(file, 10**7) or sys.platform != "linux"
    with file.open("rb"):
        assert not pace.is_due(file, 10**7)
        assert pace.is_due(file, 2 * 10**8)


def test_a_resumed_recorder_publishes_what_its_killed_self_left_before_its_own_calls(killed, monkeypatch):
    monkeypatch.setattr("evstore.store.recorded.spool._LOOK_INTERVAL_S", 0)
    monkeypatch.setattr("evstore.store.publishing.pace.Pace.is_due", lambda *_: True)
    with evstore.record(killed, name="job", resume=True) as run:
        for parent in (20, 21):
            run.draw(parent, "step", {"loss": 0})
        assert plain(killed, "select draws, status from runs") == [(21, "running")]
    assert plain(killed) == [("job", 22)] and names_in(killed.parent) == [killed.name]
