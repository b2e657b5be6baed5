import re
import subprocess

import pytest

from tests.project.references import pages
from tests.project.snippets import ROOT, Snippet, is_as_shown, run_page, snippets

PAGES = {path.name: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
TEXTS = {name: path.read_text(encoding="utf-8") for name, path in PAGES.items()}
RELEASED = "586a957"


def released_pages():
    """Those with a snippet that today's page of that name lacks. There are none without git's history."""

    def git(*words):
        return subprocess.run(["git", *words], cwd=ROOT, capture_output=True, text=True, check=False).stdout

    for path in git("ls-tree", "--name-only", RELEASED, "README.md", "docs/").split():
        if path.endswith(".md"):
            text, today = git("show", f"{RELEASED}:{path}"), TEXTS.get(path.removeprefix("docs/"), "")
            if {each.code for each in snippets(text)} - {each.code for each in snippets(today)}:
                yield pytest.param(text, id=path)


def headings(text):
    titles = re.findall(r"^#+ (.*)$", re.sub(r"^```.*?^```$", "", text, flags=re.S | re.M), re.M)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_reference_pages_are_what_the_code_says():
    for path, text in pages().items():
        assert path.read_text(encoding="utf-8") == text, "run `make docs`"


@pytest.mark.parametrize("name", PAGES)
def test_every_link_leads_somewhere(name):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", TEXTS[name])
    assert [file for file, _ in links if not (PAGES[name].parent / file).exists()] == []
    parts = [((file or name).rpartition("/")[2], part) for file, part in links if part]
    assert [(file, part) for file, part in parts if part not in headings(TEXTS[file])] == []


@pytest.mark.parametrize("name", [name for name, text in TEXTS.items() if snippets(text)])
def test_every_snippet_runs_and_prints_what_is_shown(name, tmp_path):
    run_page(TEXTS[name], tmp_path)


@pytest.mark.released
@pytest.mark.parametrize("page", list(released_pages()))
def test_every_snippet_of_the_last_release_still_runs(page, tmp_path):
    run_page(page, tmp_path)


@pytest.mark.parametrize(
    ("shown", "varies", "matches"),
    [
        ("keep: gain 0.25\nDone.", False, True),
        ("keep: ...", False, True),
        ("keep: gain 0.5\nDone.", False, False),
        ("keep: gain 0.5\nDone.", True, True),
        ("discard: gain 0.25\nDone.", True, False),
        ("keep: gain 0.25", True, False),
    ],
)
def test_a_shown_output_is_held_to_its_words(shown, varies, matches):
    assert is_as_shown("keep:  gain 0.25\nDone.\n", Snippet("sh", "", shown, varies)) == matches
