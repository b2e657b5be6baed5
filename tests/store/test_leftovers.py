"""What a killed 0.2.0 left beside its store: two recorders' last calls, and seven paid answers."""

import tarfile

import pytest

import evstore
from evstore.store.disk.locks import Lock
from evstore.store.writer import Writer
from tests.store.helpers import names_in, plain, seen
from tests.stores.fixtures import HERE

QUERY = "select run, digest, count(*) from runs join events using (run) group by all order by run"
AS_0_2_0_RECOVERS_IT = [
    ("hill", "6e6541cd8696327ca4f86edbf5c91369", 19),
    ("scores", "edf5ac91905ac3d626a657c9da7a3ef1", 11),
    ("unpublished", "9e8ffc2668d3298c5336786cd936da5a", 7),
]


@pytest.fixture
def left(tmp_path):
    with tarfile.open(HERE / "killed-0.2.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "run.duckdb"


def test_a_reader_shows_it_and_the_next_writer_adds_it_once(left):
    before = {path: path.read_bytes() for path in left.parent.iterdir()}
    assert seen(left, QUERY) == AS_0_2_0_RECOVERS_IT != plain(left, QUERY)
    assert {path: path.read_bytes() for path in left.parent.iterdir()} == before
    for _ in range(2):
        with Writer(left):
            pass
        assert plain(left, QUERY) == AS_0_2_0_RECOVERS_IT
        assert names_in(left.parent) == ["run.duckdb"]
        # As after a crash between the publication and the deletion.
        for path in before.keys() - {left}:
            path.write_bytes(before[path])
    assert len(evstore.replay(left)) == 3


def test_the_files_of_a_process_that_lives_are_left_to_it(left):
    names, lock = names_in(left.parent), Lock(left.with_name(".run.duckdb.evstore-lock"))
    assert lock.acquire()
    with Writer(left):
        pass
    assert names_in(left.parent) == names
    lock.release()
