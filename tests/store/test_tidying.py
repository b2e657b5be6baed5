import os
import shutil
import threading

import pytest
from click.testing import CliRunner

import evstore
from evstore.store.writer import Writer
from evstore.tidying import Labels
from evstore_cli.main import main
from tests.engine.tampering import digest, edit
from tests.store.helpers import begin, names_in, note, plain, record, seen
from tests.toys import Bits

LABELS = "select run, tags, note, excluded, forked_from from runs"


def test_labels_are_events_that_change_no_digest_and_that_forks_do_not_inherit(bits_copy, cli):
    before = digest(bits_copy)
    cli("label", bits_copy, "after", "--tag", "a", "--tag", "b", "--note", "it's fine", "--exclude")
    evstore.resume(bits_copy, Bits(), draws=1300, workers=1)
    evstore.fork(bits_copy, Bits(), at=21, name="fork", workers=1)
    shown = cli("label", bits_copy, "after", "--name", "o'rigin", "--untag", "a", "--tag", "c").stdout
    assert "b, c" in shown
    record(bits_copy, "after")
    expected = [("o'rigin", ["b", "c"], "it's fine", True, None), ("fork", [], None, False, "o'rigin")]
    assert (
        plain(bits_copy, LABELS) == seen(bits_copy, LABELS) == [*expected, ("after", [], None, False, None)]
    )
    assert evstore.open(bits_copy).reader.query("origins", run="fork") == [("o'rigin",)]
    assert evstore.open(bits_copy, run="o'rigin", at=20).runs["digest"].item() == before
    assert evstore.label(bits_copy, "o'rigin", note="", excluded=False) == Labels("o'rigin", ("b", "c"))
    assert len({verified.digest for verified in evstore.replay(bits_copy)}) == 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["jbo", "--tag", "a"], "has no run 'jbo'"),
        (["job", "--name", "job-2"], "already has a run"),
        (["job", "--name", " "], "cannot be a run's name"),
        (["job", "--tag", ""], "cannot be a tag"),
        (["job", "--untag", "a"], "has no tag"),
        (["job", "--exclude", "--include"], "not both"),
    ],
)
def test_a_label_that_cannot_be_given_changes_nothing(tmp_path, cli, words, cause):
    for _ in range(2):
        record(db := tmp_path / "run.duckdb")
    before = db.read_bytes()
    assert cause in cli("label", db, *words, status=2).stderr
    assert db.read_bytes() == before and names_in(tmp_path) == [db.name]


def test_a_run_can_be_labelled_while_it_is_searched(tmp_path):
    with Writer(db := tmp_path / "run.duckdb") as writer:
        run = begin(writer, "search")
        writer.publish()
        labelling = threading.Thread(target=evstore.label, args=(db, "search"), kwargs={"tags": "live"})
        labelling.start()
        while labelling.is_alive():
            labelling.join(0.05)
            note(run)
            writer.tick()
    assert plain(db, "select tags from runs") == [(["live"],)]
    assert sorted(seqs := plain(db, "select seq from events")) == [(seq,) for seq in range(len(seqs))]


def test_a_recorder_goes_on_under_its_new_name(tmp_path):
    with evstore.record(db := tmp_path / "run.duckdb", name="old") as run:
        seed = run.draw(measures={"loss": 1})
        evstore.label(db, "old", name="new")
        run.draw(seed, "step", {"loss": 0})
    assert plain(db) == [("new", 1)] and len(evstore.replay(db)) == 1


def test_rm_leaves_no_byte_of_the_run_and_keeps_all_else(bits_copy, cli):
    evstore.fork(bits_copy, Bits(), at=19, name="fork", workers=1)
    record(bits_copy, "embarrassment")
    edit(bits_copy, "create table notes (id int primary key); insert into notes values (7)")
    edit(bits_copy, "create macro twice(x) as 2 * x; create view mine as select twice(id) from notes, runs")
    bits_copy.chmod(0o640)
    kept = digest(bits_copy, "fork")
    assert b"embarrassment" in bits_copy.read_bytes()
    cli("rm", bits_copy, "after", "embarrassment", "--yes")
    assert b"embarrassment" not in bits_copy.read_bytes()
    assert [(verified.run, verified.digest) for verified in evstore.replay(bits_copy)] == [("fork", kept)]
    assert plain(bits_copy, "from mine") == [(14,)] and bits_copy.stat().st_mode & 0o777 == 0o640
    assert evstore.resume(bits_copy, Bits(), draws=1300, workers=1).runs["rounds"].item() == 21
    assert names_in(bits_copy.parent) == [bits_copy.name]


def test_a_fork_is_not_given_to_the_run_that_takes_its_removed_origins_name(bits_copy):
    evstore.fork(bits_copy, Bits(), at=20, name="fork", workers=1).close()
    evstore.remove(bits_copy, "after")
    assert seen(bits_copy, "select run, origin from forks") == [("fork", "after")]
    record(bits_copy, "after")
    assert seen(bits_copy, "select run, origin from forks") == [("fork", None)]


def test_a_read_only_store_is_not_replaced(bits_copy, cli, monkeypatch):
    before = bits_copy.read_bytes()
    # No mode stops root.
    monkeypatch.setattr("os.access", lambda _, how: how != os.W_OK)
    for words in (["rm", bits_copy, "after", "--yes"], ["label", bits_copy, "after", "--tag", "a"]):
        assert "is read-only" in cli(*words, status=2).stderr
    assert bits_copy.read_bytes() == before


def test_a_content_above_the_first_memory_limit_is_kept_and_given_away(tmp_path, monkeypatch, cli):
    record(db := tmp_path / "run.duckdb", "large", content=(content := "text " * 2**22))
    record(db, "small")
    monkeypatch.setattr("evstore.store.reader._MEMORY_LIMITS", ("16MB",))
    with pytest.raises(evstore.Halted, match="out of memory"):
        evstore.remove(db, "small")
    monkeypatch.setattr("evstore.store.reader._MEMORY_LIMITS", ("16MB", None))
    evstore.remove(db, "small")
    evstore.extract(db, one := tmp_path / "one.duckdb")
    cli("import", one, "--db", both := tmp_path / "all.duckdb")
    assert evstore.open(both).content(0) == content


def test_rm_clears_a_killed_run_from_the_files_beside_the_store(killed):
    evstore.remove(killed, "job")
    assert seen(killed) == [] and names_in(killed.parent) == [killed.name]


def test_rm_asks_first_and_removes_all_or_nothing(bits_copy, cli, monkeypatch):
    before = bits_copy.read_bytes()
    for answer in ("n\n", ""):
        refused = CliRunner().invoke(main, ["rm", str(bits_copy), "after"], input=answer)
        assert refused.exit_code == 1 and "1,280 draws" in refused.stderr
    assert "no run 'absent'" in cli("rm", bits_copy, "after", "absent", "--yes", status=2).stderr
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("evstore.store.publishing.rewriting._carry_over", lambda *_: 1 / 0)
        evstore.remove(bits_copy, "after")
    assert bits_copy.read_bytes() == before and names_in(bits_copy.parent) == [bits_copy.name]
    assert CliRunner().invoke(main, ["rm", str(bits_copy), "after"], input="y\n").exit_code == 0
    assert seen(bits_copy) == []


@pytest.mark.parametrize("writing", [Writer, evstore.record])
def test_rm_refuses_while_anything_writes(bits_copy, writing):
    with writing(bits_copy), pytest.raises(evstore.StoreBusy):
        evstore.remove(bits_copy, "after")
    assert seen(bits_copy)[0] == ("after", 1280)


def test_one_run_is_given_away_whole_and_alone(killed, cli):
    record(killed, "private")
    evstore.label(killed, "job", tags=["gift"])
    cli("export", killed, "--run", "job", "-o", one := killed.with_name("one.duckdb"))
    assert plain(one, "select run, draws, tags from runs") == [("job", 20, ["gift"])]
    assert b"private" not in one.read_bytes() and one.stat().st_mode & 0o777 == 0o600
    assert evstore.replay(one)[0].digest == digest(killed, "job")
    for taken in (one, killed):
        with pytest.raises(evstore.BadInput, match="exists"):
            evstore.extract(killed, taken, run="job")


def test_a_labelled_run_is_recognised_when_its_store_is_imported_again(bits_copy, cli, tmp_path):
    joined = shutil.copy(bits_copy, tmp_path / "all.duckdb")
    evstore.label(joined, "after", name="mine", tags="here")
    evstore.label(bits_copy, "after", note="there")
    evstore.resume(bits_copy, Bits(), draws=1400, workers=1)
    for _ in range(2):
        cli("import", bits_copy, "--db", joined)
        assert [(run.run, run.digest) for run in evstore.replay(joined)] == [("mine", digest(bits_copy))]
        assert plain(joined, "select tags from runs") == [(["here"],)]
