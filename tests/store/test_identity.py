"""Files beside a store belong to that store, and not to its name."""

import errno
import fcntl
import os
import shutil
import stat
import sys
from warnings import catch_warnings

import pytest

import evstore
from evstore.events import Answered, Launched
from evstore.events.batch import Batch
from evstore.events.spec import now
from evstore.store.hashes import NOTE
from evstore.store.waiting.answers import AnswerSpool, Spooled
from evstore.store.writer import Writer
from tests.store.helpers import begin, dying, names_in, note, plain, record, seen
from tests.toys import Bits

linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux says where an open file has gone")


def pay(writer, run):
    answered = Answered(round=0, lane=0, step=0, kind="model", key="k", request="1", answer="2", seconds=0)
    AnswerSpool(writer.path).save(Spooled(run, writer.log.opening_seal(run), answered))


def test_a_new_store_of_the_same_name_gets_none_of_a_dead_recorders_calls(killed):
    killed.unlink()
    with pytest.warns(UserWarning, match="belongs to an earlier run.duckdb"):
        record(killed, "job")
    assert seen(killed) == [("job", 3)]
    assert len(evstore.replay(killed)) == 1


def test_a_renamed_store_keeps_what_waited_and_a_copy_does_not_take_it(killed):
    record(copy := shutil.copy(killed, killed.with_name("copy.duckdb")), "other")
    assert seen(copy) == [("job", 9), ("other", 3)]
    copy.unlink()
    night = killed.rename(killed.with_name("night.duckdb"))
    assert seen(night) == [("job", 20)]
    with Writer(night):
        assert plain(night) == [("job", 20)]
    assert names_in(night.parent) == [night.name]


def test_paid_answers_follow_a_store_into_another_folder(tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / name).mkdir()
    with dying(db := tmp_path / "a" / "run.duckdb") as writer:
        begin(writer, "search")
        writer.publish()
        pay(writer, "search")
    moved = db.rename(tmp_path / "b" / "night.duckdb")
    if not (hasattr(os, "listxattr") and os.listxattr(moved)):
        monkeypatch.chdir(db.parent)
    with Writer(moved):
        assert plain(moved, "select key from answers") == [("k",)]
    assert names_in(db.parent) == []


def test_answers_that_are_saved_without_the_writers_lock_are_shown_and_not_warned_of(tmp_path):
    with Writer(db := tmp_path / "run.duckdb") as writer:
        begin(writer, "tries")
        writer.publish()
        pay(writer, "tries")
    with catch_warnings(action="error"), evstore.open(db) as store:
        assert store.sql("select key from answers").rows() == [("k",)]


def test_resuming_a_killed_run_without_its_folder_is_warned_of(bits_copy, tmp_path):
    with dying(bits_copy) as writer:
        writer.appender("after").append(NOTE, 20, Batch(Launched(workers=1, budget="{}", at=now())))
        writer.publish()
        copy = shutil.copyfile(bits_copy, tmp_path / "copy.duckdb")
        pay(writer, "after")
    for db, warnings in ((copy, 1), (bits_copy, 0)):
        with catch_warnings(record=True, action="always") as said:
            evstore.resume(db, Bits(), draws=1, workers=1).close()
        assert sum("paid for again" in str(one.message) for one in said) == warnings


@linux
@pytest.mark.parametrize("moved", ["a/night.duckdb", "run.duckdb", "b/run.duckdb"])
def test_a_store_that_is_moved_while_it_is_written_is_followed(tmp_path, moved):
    (tmp_path / "a").mkdir()
    db, moved = tmp_path / "a" / "run.duckdb", tmp_path / moved
    with evstore.record(db) as recorder, Writer(db) as writer:
        run = begin(writer, "search")
        writer.publish()
        db.rename(moved) if moved.parent.exists() else db.parent.rename(moved.parent)
        recorder.draw(recorder.draw(measures={"loss": 1}), "step", {"loss": 0})
        note(run)
        writer.tick()
        pay(writer, "search")
        assert seen(moved, "select count(*) from log_described") == [(1,)]
        with pytest.raises(evstore.StoreBusy):
            Writer(moved, wait_s=0)
    assert plain(moved) == [("recorded", 1), ("search", 0)]
    assert [path for path in tmp_path.rglob("*") if path.is_file() or path.name[0] == "."] == [moved]


@linux
def test_a_store_that_is_replaced_while_it_is_written_is_put_back_beside_the_new_one(tmp_path):
    said = []
    with Writer(db := tmp_path / "run.duckdb", said.append) as writer:
        run = begin(writer, "old")
        writer.publish()
        db.unlink()
        with pytest.warns(UserWarning, match="earlier"):
            record(db, "new")
        note(run)
    assert plain(db) == [("new", 3)]
    assert plain(tmp_path / "run.restored-1.duckdb", "select run from log_described") == [("old",)]
    assert "run.restored-1.duckdb" in said[0]


def test_events_that_do_not_follow_on_from_an_older_copy_are_kept_out_of_it(tmp_path):
    record(db := tmp_path / "run.duckdb")
    older = db.read_bytes()
    with dying(db) as writer:
        run = begin(writer, "search")
        writer.publish()
        note(run)
        writer.tick()
    db.write_bytes(older)
    said = []
    with Writer(db, said.append):
        assert seen(db) == [("job", 3)]
    assert "do not follow on" in said[0] and len(evstore.replay(db)) == 1


def test_every_file_beside_a_private_store_is_private(killed, monkeypatch):
    monkeypatch.setattr("evstore.store.writer.FLUSH_BYTES", 0)
    with evstore.record(killed), Writer(killed) as writer:
        note(begin(writer, "search"))
        writer.publish()
        pay(writer, "search")
        note(writer.appender("search"))
        writer.tick()
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in killed.parent.rglob("*")}
    assert {"batches", "working", "writer.lock", "reserve"} <= modes.keys()
    assert set(modes.values()) == {0o600, 0o700} and stat.S_IMODE(killed.stat().st_mode) == 0o600


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_without_flock_there_is_still_one_writer_and_the_dead_are_told_from_the_living(
    killed, monkeypatch, code
):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", refuse)
    with evstore.record(killed, name="live"), Writer(killed):
        with pytest.raises(evstore.StoreBusy):
            Writer(killed, wait_s=0)
        assert seen(killed, "select run, status from runs") == [("job", "killed"), ("live", "running")]
    assert names_in(killed.parent) == [killed.name]


@linux
def test_a_recorder_that_has_lost_sight_of_its_store_leaves_its_calls_for_it(tmp_path, monkeypatch):
    (tmp_path / "a").mkdir()
    recorder = evstore.record(db := tmp_path / "a" / "run.duckdb")
    record(db, "other")
    moved = db.rename(tmp_path / "night.duckdb")
    recorder.draw(recorder.draw(measures={"loss": 1}), "step", {"loss": 0})
    with pytest.warns(UserWarning, match="wherever it is now"):
        recorder.close()
    monkeypatch.chdir(db.parent)
    with Writer(moved):
        assert plain(moved) == [("recorded", 1), ("other", 3)]
