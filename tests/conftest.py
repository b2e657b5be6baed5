import gc
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

import evstore
from evstore_cli.main import main
from tests.fonts import fontconfig
from tests.toys import BITS_DRAWS, Bits

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Hypothesis mixes in constants from whichever of our modules are loaded, and that differs from run to run.
providers._get_local_constants = lambda: providers._local_constants

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_configure(config):
    folder = TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    os.environ["FONTCONFIG_FILE"] = str(fontconfig(folder.name))
    # The tests share the cores already. One that wants several workers asks for them.
    os.environ |= {"LOKY_MAX_CPU_COUNT": "1", "OPENBLAS_NUM_THREADS": "1"}


def pytest_collection_finish():
    """All that the tests import stays to the end, so the collector need not look at it again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("../shared is absent")
    return SHARED


@pytest.fixture(scope="session")
def bits_store(tmp_path_factory):
    """A finished run of 20 rounds on the toy problem. Tests that change it use `bits_copy`."""
    path = tmp_path_factory.mktemp("bits") / "run.duckdb"
    evstore.run(Bits(), path, draws=BITS_DRAWS, random_seed=7, workers=1, rules="after").close()
    return path


@pytest.fixture
def bits_copy(bits_store, tmp_path):
    return Path(shutil.copy(bits_store, tmp_path / "run.duckdb"))


@pytest.fixture
def cli():
    """Runs a command in this process, and returns click's result."""

    def invoke(*words, status=0):
        result = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke
