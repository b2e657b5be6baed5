import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import evstore
from tests.svg.inputs.pictures import LOGO, mean_error, rendered
from tests.svg.inputs.test_tracing import fills


@pytest.fixture(autouse=True)
def logo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(rendered(LOGO)).save("logo.png")


def files():
    return sorted(str(path) for path in Path().rglob("*") if path.is_file())


def test_a_drawing_goes_beside_its_image_and_replaces_only_what_is_named(cli):
    Path("logo.svg").write_text("mine")
    assert "logo-2.svg" in cli("trace", "logo.png").stdout
    assert files() == ["logo-2.svg", "logo.png", "logo.svg"]
    assert Path("logo.svg").read_text() == "mine"
    cli("trace", "logo.png", "-o", "logo.svg")
    assert Path("logo.svg").read_text() == Path("logo-2.svg").read_text() == evstore.trace("logo.png")


def test_a_folder_is_traced_and_a_bad_image_is_named_and_skipped(cli, monkeypatch):
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT")
    Image.open("logo.png").convert("RGB").save("logo.JPG")
    Path("broken.png").write_text("not an image")
    Path("notes.txt").write_text("not for tracing")
    done = cli("trace", ".", "-o", "out/", "--colors", "2", status=2)
    assert "broken.png" in done.stderr and "notes" not in done.stderr
    assert [len(set(fills(path.read_bytes()))) for path in Path("out").iterdir()] == [2, 2]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--colours", "0"], "from 1 to 32"),
        (["--colours", "navy,bleu"], "'bleu'"),
        (["--time", "nan"], "above 0"),
        (["-o", "logo.png"], "would replace an input"),
        (["-o", "logo.pdf"], "neither an .svg file nor a folder"),
        (["other.png", "-o", "one.svg"], "2 images"),
        (["-o", "logo.png/in/"], "Cannot write"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(cli, words, cause):
    assert cause in cli("trace", "logo.png", *words, status=2).stderr
    assert files() == ["logo.png"]


def test_a_search_keeps_to_the_colours_and_is_recorded_only_if_asked():
    asked = {"colours": ["red", "navy"], "background": "none"}
    first, searched = evstore.trace("logo.png", **asked), evstore.trace("logo.png", db="runs.duckdb", **asked)
    assert set(fills(searched.encode())) == {"#ff0000", "#000080"}
    assert mean_error(rendered(searched), rendered(first)) == 0
    assert files() == ["logo.png", "runs.duckdb"]
    assert evstore.open("runs.duckdb").runs["run"].to_list() == ["logo"]


def test_with_nowhere_to_keep_what_it_compiles_it_uses_a_temporary_folder(tmp_path):
    (source := tmp_path / "install").mkdir()
    (source / "loops.py").write_text(
        "from evstore.problems.svg.compiling import compiled\nprint(compiled(lambda: 42)())"
    )
    # A file where each folder would go stops even root.
    (source / "__pycache__").touch()
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    env |= {"HOME": "logo.png", "XDG_CACHE_HOME": str(tmp_path / "logo.png"), "TMPDIR": str(tmp_path)}
    done = subprocess.run([sys.executable, source / "loops.py"], env=env, capture_output=True, text=True)
    assert done.stdout == "42\n", done.stderr
    (kept,) = tmp_path.glob("evstore-compiled-*")
    kept.chmod(0o777)
    done = subprocess.run([sys.executable, source / "loops.py"], env=env, capture_output=True, text=True)
    assert "Set NUMBA_CACHE_DIR" in done.stderr
