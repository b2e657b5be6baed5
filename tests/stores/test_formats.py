import json
import lzma

import pytest

import evstore
from tests.stores.make import HERE, MAKERS, contents


@pytest.mark.parametrize("version", sorted(path.name for path in HERE.glob("format-*")))
@pytest.mark.parametrize("kind", MAKERS)
def test_a_store_of_any_release_opens_whole_with_its_seal_intact(tmp_path, kind, version):
    folder = HERE / version
    expected = json.loads((folder / "expected.json").read_text())[kind]
    (db := tmp_path / "run.duckdb").write_bytes(lzma.decompress((folder / f"{kind}.duckdb.xz").read_bytes()))
    assert sum(run.events for run in evstore.replay(db)) == expected["events"]
    with evstore.open(db) as store:
        assert contents(store) == expected
        assert all("run" in store.sql(f"from {view}").columns for view in store.views)
        assert kind == "imported" or store.content()
