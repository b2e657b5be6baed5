import shutil

import pytest

import evstore
from tests.engine.tampering import edit
from tests.toys import Bits

SMALL = {"workers": 1, "lanes": 2}


def hashes(db):
    with evstore.open(db) as store:
        return {
            run: (digest, seal)
            for run, digest, seal in store.sql("select run, digest, seal from runs").rows()
        }


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    """Two stores that each have a `bits`. The second has a fork of it, and a third is the second grown."""
    first, second, grown = (tmp_path_factory.mktemp("stores") / f"{name}.duckdb" for name in "abc")
    with evstore.record(first, name="bits") as run:
        run.draw(parent=run.draw(measures={"loss": 2}), operator="flip", measures={"loss": 1})
    evstore.run(Bits(), second, name="bits", draws=48, **SMALL).close()
    evstore.fork(second, Bits(), at=1, rules={"screen": "before"}, name="fork", workers=1).close()
    shutil.copy(second, grown)
    evstore.resume(grown, Bits(), run="fork", draws=96, workers=1).close()
    return first, second, grown


def test_a_copy_has_the_same_digests_and_seals_and_is_not_made_twice(bench, stores):
    bench.add(stores[1])
    assert hashes(bench.db) == hashes(stores[1])
    before = bench.db.read_bytes()
    assert {done.outcome for done in bench.add(stores[1], bench.db)} == {"unchanged"}
    assert bench.db.read_bytes() == before


def test_names_that_clash_get_a_number_and_a_fork_follows_its_origin(bench, stores):
    first, second, grown = stores
    bench.add(first, second)
    forks = bench.rows("select run, forked_from from runs order by run")
    assert forks == [("bits", None), ("bits-2", None), ("fork", "bits-2")]
    assert hashes(bench.db)["bits-2"] == hashes(second)["bits"]
    assert hashes(bench.db)["fork"][0] == hashes(second)["fork"][0]

    outcomes = [done.outcome for done in bench.add(second, grown, second)]
    assert outcomes == ["unchanged"] * 3 + ["extended"] + ["unchanged"] * 2
    assert hashes(bench.db)["fork"][0] == hashes(grown)["fork"][0] != hashes(second)["fork"][0]
    assert len(evstore.replay(bench.db)) == 3


def test_a_store_that_is_being_recorded_into_stays_one_run(bench, stores):
    source = shutil.copy(stores[0], bench.folder / "source.duckdb")
    with evstore.record(source, name="open") as run:
        seed = run.draw(measures={"loss": 2})
        bench.add(source)
        run.draw(seed, "flip", {"loss": 1})
    bench.add(source)
    assert hashes(bench.db) == hashes(source)


def test_an_edited_store_is_refused_and_nothing_of_the_command_is_kept(bench, stores):
    bench.add(bench.write("rows.csv", "id,loss\n1,2\n"))
    before, edited = bench.db.read_bytes(), shutil.copy(stores[1], bench.folder / "edited.duckdb")
    edit(edited, "update log_drawn set loss = 0 where run = 'fork' and id = 20")
    with pytest.raises(evstore.Difference, match="'fork' differs"):
        bench.add(stores[0], edited)
    assert bench.db.read_bytes() == before
    assert sorted(path.name for path in bench.folder.iterdir()) == ["edited.duckdb", "rows.csv", "run.duckdb"]
