import shutil

import pytest

import evstore
from evstore_analysis.importers import TableOptions, import_runs
from tests.importers.peers import FIXTURES


class Bench:
    """A folder with a store to import into."""

    def __init__(self, folder):
        self.folder, self.db = folder, folder / "run.duckdb"

    def write(self, name, text):
        (self.folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return self.folder / name

    def fixture(self, name):
        return shutil.copytree(FIXTURES / name, self.folder / name)

    def add(self, *paths, name=None, **options):
        return import_runs(paths, self.db, name=name, options=TableOptions(**options))

    def rows(self, query):
        with evstore.open(self.db) as store:
            return store.sql(query).rows()

    def column(self, query):
        return [value for (value,) in self.rows(query)]

    def stored_text(self):
        with evstore.open(self.db) as store:
            tables = store.sql("select view_name from duckdb_views() where view_name like 'log_%'")
            return "".join(str(store.sql(f"from {table}").rows()) for table in tables["view_name"])


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)
