import shutil
import subprocess
import sys

import pytest

from evstore.store.database import loading
from evstore.store.disk import access
from evstore.store.publishing import pace, working

KILLED_RECORDER = """
import evstore, os, sys
from evstore.store.publishing import pace
from evstore.store.recorded import spool
spool._LOOK_INTERVAL_S = 0
with evstore.record(sys.argv[1], name="job") as run:
    for number in range(21):
        pace.Pace.is_due = lambda *_: number == 10
        run.draw(*(number - 1, "step") if number else (None, None), {"loss": -number}, f"text {number}")
    os.kill(os.getpid(), 9)
"""


@pytest.fixture(scope="session")
def killed_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("killed")
    (folder / "run.duckdb").touch(0o600)
    assert subprocess.run([sys.executable, "-c", KILLED_RECORDER, folder / "run.duckdb"]).returncode == -9
    return folder


@pytest.fixture
def killed(killed_once, tmp_path):
    """A store of mode 0600 whose recorder died after 20 draws. The file has 9, and the rest wait."""
    return shutil.copytree(killed_once, tmp_path / "here") / "run.duckdb"


@pytest.fixture
def all_large(monkeypatch):
    """Every store counts as large."""
    for module in (access, loading, pace, working):
        monkeypatch.setattr(module, "SMALL_BYTES", 0)
