"""Running a page's snippets, and checking the output that it shows.

A block marked `sh`, `python` or `sql` is run, unless `skip` follows the mark. A block marked `text output` is
what the snippet before it prints, where `...` stands for any text. In `text output varies`, numbers and
hashes may differ too.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import evstore

ROOT = Path(__file__).parents[2]
_BLOCK = re.compile(r"^```([\w ]*)\n(.*?)^```$", re.S | re.M)
_FIGURE = r"\b[0-9a-f]{7,}\b|[-+]?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?|-{2,}"
_FOLDER = "snippet-folder"


class Snippet(NamedTuple):
    language: str
    code: str
    shown: str = ""
    varies: bool = False


def snippets(page):
    """Python blocks that follow one another are one program."""
    found = []
    for mark, text in _BLOCK.findall(page):
        if mark.startswith("text output"):
            last = found.pop()
            found.append(last._replace(shown=last.shown + text, varies=last.varies or "varies" in mark))
        elif mark == "python" and found and found[-1].language == "python":
            last = found.pop()
            found.append(last._replace(code=last.code + text, shown=last.shown and last.shown + "...\n"))
        elif mark in ("sh", "python", "sql"):
            found.append(Snippet(mark, text))
    return found


def is_as_shown(printed, snippet):
    def plain(text):
        return " ".join((re.sub(_FIGURE, "0", text) if snippet.varies else text).split())

    parts = (re.escape(part.strip()) for part in plain(snippet.shown).split("..."))
    return re.fullmatch(".*".join(parts), plain(printed)) is not None


def run_page(page, folder):
    """In order. Each starts in the folder in which the last one ended."""
    # The pages' commands name the bundled examples as they lie in a checkout.
    (folder / "evstore").symlink_to(ROOT / "evstore")
    script, marker = folder / "snippet", folder / _FOLDER
    marker.write_text(str(folder))
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    env |= {f"GIT_{who}_{what}": "reader" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    for snippet in snippets(page):
        here = Path(marker.read_text().strip())
        if snippet.language == "sql":
            with evstore.open(here / "run.duckdb") as store:
                assert store.sql(snippet.code).width
            continue
        command = [sys.executable, "-u", script]
        script.write_text(snippet.code)
        if snippet.language == "sh":
            # CI itself is running `make test`, and has done the installing part of `make run`.
            code = re.sub(r"^make (test|lint|bench).*$", "", snippet.code, flags=re.M)
            code = code.replace("make run", "evstore run --draws 8000")
            script.write_text(f"{code}\npwd > '{marker}'\n")
            command = ["bash", "-euo", "pipefail", script]
        done = subprocess.run(
            command,
            cwd=here,
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert done.returncode == 0, f"{snippet.code}\n{done.stdout}"
        assert not snippet.shown or is_as_shown(done.stdout, snippet), f"{snippet.code}\n{done.stdout}"
