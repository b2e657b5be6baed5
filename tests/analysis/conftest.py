"""One real store of each kind of run."""

import lzma
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import evstore
from evstore.examples import FOLDER
from evstore_analysis.importers import import_runs
from tests.analysis.loops import HOSTILE, climb, trade_off

IMPORTED = Path(__file__).parents[1] / "importers" / "fixtures"


def both_arms(target, db, **options):
    for rules in ("before", "after"):
        evstore.run(target, db, rules=rules, workers=1, **options).close()
    return db


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("stores")


@pytest.fixture(scope="session")
def drawing(folder):
    example = FOLDER / "drawing"
    return both_arms(
        example / "target.png", folder / "drawing.duckdb", sources=example / "seeds", draws=50_000
    )


@pytest.fixture(scope="session")
def games(folder):
    task = shutil.copytree(FOLDER / "bot", folder / "bot")
    settings = (task / "evstore.toml").read_text()
    ideas = f"ideas = ['take a winning move', 'build lines of three', '''{HOSTILE}''']\n"
    (task / "evstore.toml").write_text('source = "bot"\n' + ideas + settings[settings.index("propose =") :])
    return both_arms(task, folder / "games.duckdb")


@pytest.fixture(scope="session")
def scores(folder):
    evstore.run(FOLDER / "score", folder / "scores.duckdb", draws=48, workers=1).close()
    return folder / "scores.duckdb"


@pytest.fixture(scope="session")
def recorded(folder):
    climb(folder / "recorded.duckdb", seed=1, step=0.1)
    return folder / "recorded.duckdb"


@pytest.fixture(scope="session")
def imported(folder):
    import_runs([IMPORTED / "openevolve", IMPORTED / "vectrify"], folder / "imported.duckdb")
    return folder / "imported.duckdb"


@pytest.fixture(scope="session")
def tried(folder):
    """An agent's loop on a noisy metric that should fall: a new test, a keep, a crash and the proof."""
    (task := folder / "tried").mkdir()
    (task / "model.sh").write_text("MS=9\n")
    (task / "bench.sh").write_text('. ./model.sh || exit 1\necho "ms: $MS.0$(($1 % 89))"\n')

    def do(*words):
        subprocess.run(words, cwd=task, check=True, capture_output=True)

    do("git", "init")
    do("git", "config", "user.name", "agent")
    do("git", "config", "user.email", "agent@example.com")
    do("git", "add", ".")
    do("git", "commit", "-m", "Start")
    command = Path(sys.executable).with_name("evstore")
    do(command, "init", "--fitness", "sh bench.sh {seed}", "--minimize", "ms", "--watch", "model.sh")
    (task / "test_new.sh").write_text("true\n")
    for idea, text in (("be quick", "MS=4\n"), ("break it", "MS=3; false\n")):
        (task / "model.sh").write_text(text)
        do(command, "try", "-m", idea)
    do(command, "try", "--final")
    return task / "run.duckdb"


@pytest.fixture(scope="session")
def fronted(folder):
    return trade_off(folder / "fronted.duckdb")


@pytest.fixture(scope="session")
def released(folder):
    """A code search, as release 0.2.0 wrote it."""
    packed = Path(__file__).parents[1] / "stores" / "format-1-engine-2" / "scores.duckdb.xz"
    (db := folder / "released.duckdb").write_bytes(lzma.decompress(packed.read_bytes()))
    return db


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        # With its emulated GPU on a busy machine, Chromium has stopped drawing frames.
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture(params=["drawing", "games", "scores", "recorded", "imported"])
def any_kind(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["drawing", "games", "scores", "recorded", "imported", "tried", "fronted", "released"])
def any_store(request):
    return request.getfixturevalue(request.param)
