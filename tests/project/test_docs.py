import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import evstore
from tests.project.references import pages

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|sql)\n(.*?)^```$", re.S | re.M)


def test_the_reference_pages_are_what_the_code_says():
    for path, text in pages().items():
        assert path.read_text(encoding="utf-8") == text, "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if BLOCK.search(page.read_text(encoding="utf-8"))],
    ids=lambda page: page.name,
)
def test_every_snippet_runs(page, tmp_path):
    """In order, in one folder. Python blocks that follow one another are one program."""
    # The pages' commands name the bundled examples as they lie in a checkout.
    (tmp_path / "evstore").symlink_to(ROOT / "evstore")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    steps = []
    for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python" and steps and steps[-1][0] == "python":
            code = steps.pop()[1] + code
        steps.append((language, code))
    for language, code in steps:
        if language == "sql":
            with evstore.open(tmp_path / "run.duckdb") as store:
                assert store.sql(code).width
            continue
        # CI itself is running `make test`, and has done the installing part of `make run`.
        script = tmp_path / "snippet"
        script.write_text(
            re.sub(r"^make (test|lint|bench).*$", "", code, flags=re.M).replace("make run", "evstore run")
        )
        command = [sys.executable, script] if language == "python" else ["bash", "-euo", "pipefail", script]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"{code}\n{done.stderr}"
