"""The report: what it says, and how it behaves in headless Chromium."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from random import Random

import lxml.html
import pytest

import evstore
from evstore_analysis import report
from tests.analysis.browsing import SVG, draw_all, fits, hostile_store, watched
from tests.analysis.loops import HOSTILE, ending_at


def written(db, path):
    with evstore.open(db) as store:
        assert report(store, path).stat().st_size < 5_000_000
    return path


def parsed(db, folder):
    page = lxml.html.fromstring(written(db, folder / "report.html").read_text())
    for part in page.xpath("//script | //style"):
        part.drop_tree()
    return page


def words(part):
    return " ".join(part.text_content().split())


@contextmanager
def opened(browser, db, folder, **options):
    address = written(db, folder / "report.html").as_uri()
    with watched(browser, address, **options) as page:
        page.goto(address)
        yield page


def test_a_drawings_report_says_which_arm_won_and_explains_itself(browser, drawing, tmp_path):
    with opened(browser, drawing, tmp_path, color_scheme="dark") as page:
        draw_all(page)
        text = page.inner_text("main")
        assert re.search(r"rules=after is ahead of rules=before: .*( times|%) lower", text)
        assert page.title().startswith("target.png")
        assert "edits that passed for changes" in text
        assert not re.search("`|measured_as_parent", text)
        for name in ("Target", "Start", "Result", "Difference"):
            assert page.get_by_alt_text(name, exact=True).count() == 2
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(16, 20, 25)"
        assert fits(page, 375)

        lineage = page.locator(".lineage").last
        slider, step = lineage.locator("input"), lineage.locator(".step:visible")
        slider.press("Home")
        assert step.inner_text().startswith("Seed")
        slider.press("ArrowRight")
        assert re.search(r"% of the seed's loss, a gain of \+[\d.e+]+%", step.inner_text())
        page.goto("data:text/html,elsewhere")
        page.go_back()
        place = int(slider.input_value())
        assert lineage.locator(".step").nth(place).inner_text() == step.inner_text()


def test_crashes_are_told_with_their_causes(scores, tmp_path):
    page = parsed(scores, tmp_path)
    with evstore.open(scores) as store:
        causes = store.crashes["cause"]
    assert len(causes) > 0
    assert f"Crashes by cause {len(causes)} in all" in words(page)
    assert all(cause in words(page) for cause in causes)
    assert not re.search(r"\b(before and after|rules=)", words(page).lower())


def test_a_promoted_null_diff_is_marked_and_the_counts_agree(games, tmp_path):
    page = parsed(games, tmp_path)
    standings = [words(cell) for cell in page.xpath("(//*[@aria-label='Ideas'])[1]//tbody/tr/td[1]")]
    with evstore.open(games, run=evstore.open(games).runs["run"][0]) as store:
        real = store.runs["best_score"].item()
        promoted = store.improvements.filter(status="promoted").height
    assert (standings.count("promoted"), standings.count("promoted no-op")) == (real, promoted - real)
    assert page.xpath("//*[@aria-label='Ideas']//span[. = 'no-op']")


def test_runs_with_findings_are_shown_in_full_before_newer_ones(tmp_path):
    db = tmp_path / "run.duckdb"
    with evstore.record(db, "wasteful", 1) as run:
        seed = run.draw(measures={"loss": 1}, content="same")
        for _ in range(20):
            run.admit(run.draw(seed, "copy", {"loss": 1}, "same"))
    for seed in range(6):
        ending_at(db, 5 + seed, 1)
    evstore.record(db, "empty", 1).close()
    page = parsed(db, tmp_path)
    assert [words(title) for title in page.find_class("chapter")] == ["Run wasteful", "Run run-6"]
    assert "share one random seed" in words(page)


def test_an_excluded_run_is_left_out_unless_it_is_named(tmp_path, cli):
    for name, loss in (("first", 5), ("second", 6), ("spoilt", 0.125)):
        ending_at(db := tmp_path / "run.duckdb", loss, 1, name, {"alg": name})
    cli("label", db, "spoilt", "--exclude")
    page = parsed(db, tmp_path)
    assert [words(title) for title in page.find_class("chapter")] == ["Run first", "Run second"]
    assert "0.125" not in words(page)
    cli("report", db, "--run", "spoilt", "-o", tmp_path / "named.html")
    assert "0.125" in (tmp_path / "named.html").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit")
def test_a_first_report_is_written_under_a_limit_on_address_space(recorded, tmp_path):
    command = [Path(sys.executable).with_name("evstore"), "report", recorded]
    limited = ["sh", "-c", 'ulimit -c 0; ulimit -v 4000000; exec "$@"', "sh", *command]
    subprocess.run(limited, cwd=tmp_path, env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)}, check=True)
    assert "window.vegaEmbed" in (tmp_path / "report.html").read_text()


def test_hostile_names_ideas_and_drawings_stay_inert(browser, games, tmp_path):
    # The content policy is a second line of defence, so the page must be safe without it.
    with opened(browser, [hostile_store(tmp_path / "run.duckdb"), games], tmp_path, bypass_csp=True) as page:
        draw_all(page)
        page.locator(".lineage input").last.press("Home")
        assert page.evaluate("[window.hit, document.scripts.length]") == [None, 2]
        assert page.locator("h1", has_text=HOSTILE).count() == 1
        assert page.get_by_alt_text("Result", exact=True).count() == 1


def test_large_contents_and_many_operators_stay_under_five_megabytes(tmp_path):
    db, dice = tmp_path / "run.duckdb", Random(1)
    with evstore.record(db, "drawings") as run:
        parent = None
        for step in range(4):
            padded = f'<rect width="{step + 50}" height="50"/><!-- {dice.randbytes(600_000).hex()} -->'
            parent = run.draw(parent, "grow", {"loss": 9 - step}, SVG.format("", padded))
    with evstore.record(db, "texts") as run:
        parent = None
        for step in range(32):
            text = "\n".join(f'<"{dice.random()}">' * 3 for _ in range(2100))
            parent = run.draw(parent, f"operator {step}", {"loss": 99 - step}, text)
    page = parsed(db, tmp_path)
    assert page.xpath("//img[@alt='Result']/@src")[0].startswith("data:image/webp")
    assert len(page.find_class("lineage")) == 2


@pytest.mark.parametrize("names", [["empty"], ["empty", "unmeasured"]])
def test_runs_with_nothing_in_them_have_a_report(tmp_path, names):
    for name in names:
        with evstore.record(tmp_path / "run.duckdb", name) as run:
            if name == "unmeasured":
                run.draw(run.draw())
    assert "Its gain is not known" in words(parsed(tmp_path / "run.duckdb", tmp_path))


def test_no_store_is_replaced_nor_without_a_path_any_file(recorded, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "report.html").write_text("mine")
    assert "report-2.html" in cli("report", recorded).stdout
    assert (tmp_path / "report.html").read_text() == "mine"
    assert "is a store" in cli("report", recorded, "-o", recorded, status=2).stderr
    assert "Cannot write" in cli("report", recorded, "-o", tmp_path, status=2).stderr
