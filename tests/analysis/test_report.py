"""The report, in headless Chromium."""

import shutil
from contextlib import contextmanager
from random import Random

import pytest
from playwright.sync_api import sync_playwright

import evstore
from evstore_analysis import report
from tests.analysis.loops import HOSTILE

SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 99 99" {}>{}</svg>'


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def opened(browser, db, path, **options):
    """Whatever a test does, the page must ask for nothing, log nothing and draw every picture."""
    with evstore.open(db) as store:
        assert report(store, path).stat().st_size < 5_000_000
    with browser.new_page(**options) as page:
        trouble = []
        page.on(
            "request", lambda r: r.url == path.as_uri() or r.url.startswith("data:") or trouble.append(r.url)
        )
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(str(what)))
        page.goto(path.as_uri())
        yield page
        assert page.evaluate("[...document.images].filter(i => !i.naturalWidth).map(i => i.alt)") == []
        assert trouble == []


def shown(lineage):
    return lineage.locator(".step:visible").inner_html()


def test_the_slider_works_and_the_page_fits_any_width(browser, any_kind, tmp_path):
    with opened(browser, any_kind, tmp_path / "report.html") as page:
        lineage = page.locator(".lineage").last
        result = shown(lineage)
        lineage.locator("input").press("Home")
        seed = shown(lineage)
        lineage.locator("input").press("ArrowRight")
        assert "Seed" in seed
        assert seed != shown(lineage)
        lineage.locator("input").press("End")
        assert shown(lineage) == result
        assert "<img" in result or 'class="add"' in result
        assert page.get_by_alt_text("Chart: What became of the draws").count() > 0
        for width in (340, 1400):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        for part in ("paid-no-ops", "no_op_draws"):
            assert part in page.inner_text("main")
        if any_kind.stem == "drawing":
            for name in ("Target", "Seed", "Result", "Difference", "Chart: Operator weights"):
                assert page.get_by_alt_text(name, exact=True).count() == 2


def test_hostile_names_ideas_and_drawings_stay_inert(browser, games, tmp_path):
    db = tmp_path / "run.duckdb"
    inside = '<script>top.hit=1</script><image href="leak.png"/><circle r="{}"/>'
    with evstore.record(db, HOSTILE, settings={HOSTILE: HOSTILE}) as run:
        parent = None
        for radius, operator in enumerate([None, HOSTILE, "__proto__", "constructor", "a.b[0]\x1b\x00"]):
            content = SVG.format('onload="top.hit=1"', inside.format(radius))
            parent = run.draw(parent, operator, {HOSTILE: 9 - radius}, content, element=HOSTILE, edit=HOSTILE)
            run.admit(run.draw(parent, operator, {HOSTILE: 9 - radius}, content))
    # The content policy is a second line of defence, so the page must be safe without it.
    with opened(browser, [db, games], tmp_path / "report.html", bypass_csp=True) as page:
        page.locator(".lineage input").last.press("Home")
        assert page.evaluate("[window.hit, document.scripts.length]") == [None, 1]
        assert page.locator("h2", has_text=HOSTILE).count() == 1
        assert page.locator("th", has_text=HOSTILE).count() == 2
        assert page.get_by_alt_text("Result", exact=True).count() == 1


def test_large_contents_and_many_operators_stay_under_five_megabytes(browser, tmp_path):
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
    with opened(browser, db, tmp_path / "report.html") as page:
        assert page.get_by_alt_text("Result", exact=True).get_attribute("src").startswith("data:image/webp")
        assert page.locator(".lineage").count() == 2


def test_runs_with_nothing_in_them_have_a_report(browser, tmp_path):
    db = tmp_path / "run.duckdb"
    evstore.record(db, "empty").close()
    with evstore.record(db, "unmeasured") as run:
        run.draw(run.draw())
    with opened(browser, db, tmp_path / "report.html") as page:
        assert "No findings in 2 runs" in page.inner_text("header")


def test_no_store_is_replaced_nor_without_a_path_any_file(recorded, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "report.html").write_text("mine")
    assert "report-2.html" in cli("report", recorded).stdout
    assert (tmp_path / "report.html").read_text() == "mine"
    assert "is a store" in cli("report", recorded, "-o", recorded, status=2).stderr
    assert "Cannot write" in cli("report", recorded, "-o", tmp_path, status=2).stderr
