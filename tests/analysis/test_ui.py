"""`evstore ui`, served in this process on a free loopback port and driven by headless Chromium."""

import html
import re
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from playwright.sync_api import expect

import evstore
from evstore_analysis.pages.live import screens
from evstore_analysis.pages.live.server import PageServer
from tests.analysis.browsing import PATIENCE_MS, draw_all, fits, hostile_store, watched
from tests.analysis.loops import HOSTILE, ending_at

SHAPES = ("path", "rect", "circle", "ellipse", "line", "polygon", "polyline", "text")
expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def served(*dbs):
    site = PageServer(dbs, None, print)
    (thread := threading.Thread(target=site.serve)).start()
    try:
        yield site.address
    finally:
        site.stop()
        thread.join()


@contextmanager
def opened(browser, *dbs, **options):
    with served(*dbs) as address, watched(browser, address.partition("?")[0], **options) as page:
        page.goto(address)
        yield page


@pytest.fixture(scope="module")
def site(recorded):
    with served(recorded) as address:
        yield urlsplit(address)


def get(site, path, headers=None, method="GET", **asked):
    connection = HTTPConnection(site.hostname, site.port, timeout=PATIENCE_MS / 1000)
    connection.request(
        method, f"{path}?{urlencode(parse_qs(site.query) | asked, doseq=True)}", headers=headers or {}
    )
    response = connection.getresponse()
    return response.status, html.unescape(response.read().decode())


def follow(page, link):
    with page.expect_navigation():
        link.press("Enter")


@pytest.mark.parametrize("kind", ["drawing", "games", "imported", "fronted", "released"])
def test_every_kind_of_run_and_its_best_are_shown(browser, request, kind):
    """A search by score, an agent's loop and a recorded run each have a test of their own below."""
    with opened(browser, request.getfixturevalue(kind)) as page:
        follow(page, page.locator("tbody th a").first)
        draw_all(page)
        expect(page.locator(".lead")).to_contain_text(re.compile("It gained|It found a front"))
        assert page.locator("#points svg, #descent svg").count() >= 2
        assert fits(page, 375)
        follow(page, page.locator("#summary .facts a").first)
        assert page.title().startswith("Candidate")
        assert fits(page, 375)


def test_a_long_run_is_audited_on_sight_and_the_keyboard_leads_to_a_query_and_a_diff(
    browser, scores, monkeypatch
):
    monkeypatch.setattr(screens, "_LONG", 10)
    with opened(browser, scores) as page:
        follow(page, page.locator("tbody th a"))
        expect(page.locator("#settings")).to_contain_text("Settings")
        expect(page.locator("#findings")).to_be_empty()
        page.locator("#findings").scroll_into_view_if_needed()
        expect(page.locator("#findings")).to_contain_text("Findings")
        draw_all(page)
        follow(page, page.locator("#points .query").first)
        assert page.locator("tbody tr").count() > 1
        follow(page, page.locator("tbody a").last)
        title = page.title()
        assert title.startswith("Candidate")
        page.get_by_label("Against").fill("0")
        follow(page, page.get_by_label("Against"))
        page.reload()
        assert (page.title(), page.get_by_label("Against").input_value()) == (title, "0")


def test_a_point_leads_to_its_candidate_and_a_drawing_has_its_anatomy(browser, drawing):
    with opened(browser, drawing) as page:
        follow(page, page.locator("tbody th a").first)
        page.locator("#points .chart").scroll_into_view_if_needed()
        box = page.locator("#points svg").bounding_box()
        page.mouse.move(box["x"] + 300, box["y"] + 100)
        page.mouse.down()
        page.mouse.move(box["x"] + 310, box["y"] + 100, steps=2)
        with page.expect_navigation():
            page.mouse.up()
        expect(page.locator("#points")).to_contain_text("Every attempt")
        with page.expect_navigation():
            page.locator("#points .mark-symbol.role-mark path").last.click(force=True)
        follow(page, page.get_by_role("link", name="The best"))
        with evstore.open(drawing) as store:
            svg = store.content()
        assert page.locator(".palette code").first.inner_text() in svg
        assert f"Shapes\n{sum(svg.count(f'<{tag} ') for tag in SHAPES)}\n" in page.inner_text("main")
        page.get_by_label("Outlines").press("Space")
        expect(page.get_by_alt_text("Outlines")).to_be_visible()
        page.get_by_label("Zoom", exact=True).press("End")
        assert page.locator(".window").evaluate("view => view.scrollWidth > 30 * view.clientWidth")


def test_a_noisy_run_shows_its_proof_and_a_candidate_its_evaluations(browser, tried):
    with evstore.open(tried) as store:
        fresh, own = store.measurements.filter(phase="proof").height, store.measurements.filter(id=1).height
    with opened(browser, tried) as page:
        follow(page, page.locator("tbody th a"))
        draw_all(page)
        expect(page.locator(".facts")).to_contain_text("95% interval")
        assert page.get_by_label("Chart: The proof").locator(".mark-symbol.role-mark path").count() == fresh
        follow(page, page.locator("#log").get_by_role("link", name="1", exact=True))
        draw_all(page)
        assert page.get_by_role("region", name="Evaluations").locator("tbody tr").count() == own


def test_runs_are_sorted_filtered_and_compared(browser, tmp_path):
    for name, loss in (("slow", 9), ("quick", 2), ("other", 5)):
        ending_at(tmp_path / "run.duckdb", loss, 1, name, {"alg": name})
    with opened(browser, tmp_path / "run.duckdb") as page:
        names = page.locator("tbody th")
        follow(page, page.get_by_role("link", name="best"))
        expect(names).to_have_text(["quick", "other", "slow"])
        page.get_by_label("Pick slow").press("Space")
        page.get_by_label("Filter the runs").fill("o")
        page.get_by_label("Filter the runs").fill("alg=slow")
        expect(names).to_have_text(["slow"])
        page.get_by_label("Filter the runs").fill("")
        page.get_by_label("Pick quick").press("Space")
        follow(page, page.get_by_role("button", name="Compare 2 picked"))
        draw_all(page)
        expect(page.locator(".lead")).to_contain_text("alg=quick is ahead of alg=slow")


def test_with_several_problems_the_curves_come_by_themselves(tmp_path):
    for loss, (alg, problem) in enumerate(("ax", "ay", "bx", "by")):
        ending_at(tmp_path / "run.duckdb", loss, 1, alg + problem, {"alg": alg, "problem": problem})
    with served(tmp_path / "run.duckdb") as address:
        curves, others = (get(urlsplit(address), "/panel", panel=part)[1] for part in ("curves", "charts"))
    assert ("loss so far" in curves, "loss so far" in others, "Ranks" in others) == (True, False, True)


def test_a_run_that_is_going_is_followed(browser, tmp_path):
    with evstore.record(tmp_path / "run.duckdb", "going") as run:
        seed = run.draw(measures={"loss": 10})
        with opened(browser, tmp_path / "run.duckdb") as page:
            follow(page, page.locator("tbody th a"))
            draw_all(page)
            expect(page.locator("#summary")).to_contain_text("running")
            page.get_by_label("Words in the idea").fill("half typed")
            run.draw(seed, "leap", {"loss": 4})
            expect(page.locator("#summary")).to_contain_text("It gained 6")
            expect(page.locator("#log")).to_contain_text("leap")
            expect(page.get_by_label("Words in the idea")).to_have_value("half typed")
            expect(page.get_by_label("Words in the idea")).to_be_focused()
            run.close()
            expect(page.locator("#summary")).to_contain_text("finished")
            expect(page.locator("#points .mark-symbol.role-mark path")).to_have_count(2)


def test_text_from_a_store_stays_inert(browser, tmp_path):
    with opened(browser, hostile_store(tmp_path / "run.duckdb"), bypass_csp=True) as page:
        for link in ("tbody th a", "#summary a", "h1 a", "#points .query", "nav a[href^='/compare']"):
            follow(page, page.locator(link).first)
            draw_all(page)
            for point in page.locator(".mark-symbol.role-mark path").all()[2:3]:
                point.hover(force=True)
            assert page.evaluate("window.hit") is None
            assert "Cannot" not in page.title()
        follow(page, page.get_by_role("link", name="Runs"))
        assert page.locator("tbody th").inner_text().startswith(HOSTILE[:30])


def test_a_request_needs_the_token_and_this_host(site):
    assert (site.hostname, get(site, "/")[0]) == ("127.0.0.1", 200)
    assert get(site, "/", {"Host": f"localhost:{site.port}"})[0] == 200
    for path in ("/", "/sql", "/pulse", "/page.js"):
        assert get(site, path, token=[])[0] == get(site, path, token="é")[0] == 403
        assert get(site, path, {"Host": f"other.invalid:{site.port}"})[0] == 403
    assert get(site, "/sql", method="POST")[0] == 405


def test_the_sql_box_reads_no_file_and_changes_nothing(site, recorded, tmp_path):
    (own := tmp_path / "own.csv").write_text("word\nprivate")
    queries = [f"from '{own}'", f"from read_text('{own}')", f"from glob('{tmp_path}/*')"]
    queries += [f"select size from read_blob('{recorded}')", f"copy (select 1) to '{tmp_path}/out.csv'"]
    queries += [
        f"attach '{tmp_path}/new.duckdb'; select 1",
        "drop view runs; select 1",
        "delete from log_drawn",
    ]
    queries += [f"copy (pivot runs on kind using count(*)) to '{tmp_path}/out.csv'"]
    for query in queries:
        assert 'role="alert"' in get(site, "/sql", q=query)[1], query
    assert [path.name for path in tmp_path.iterdir()] == ["own.csv"]
    for query in (
        "select now(), uuid()",
        "explain from runs",
        "pivot runs on kind using count(*)",
    ):
        assert 'role="alert"' not in get(site, "/sql", q=query)[1], query
    assert "The first 500 rows" in get(site, "/sql", q="from range(1000000000)")[1]
    assert ">200<" in get(site, "/sql", q="select draws from runs")[1]


@pytest.mark.parametrize(
    ("path", "asked", "message"),
    [
        ("/run", {"run": "clim"}, "climb"),
        ("/candidate", {"run": "climb", "id": "999"}, "no candidate 999"),
        ("/candidate", {"run": "climb", "id": "x"}, "whole number"),
        ("/sql", {"q": "select 'infinity'::date"}, "::varchar"),
        ("/", {"sort": "x"}, "cannot be sorted"),
        ("/compare", {"by": "nothing"}, "No run has a setting"),
    ],
)
def test_a_wrong_address_is_explained(site, path, asked, message):
    assert message in get(site, path, **asked)[1]


def test_a_port_that_is_taken_is_refused(site, recorded, cli):
    assert "Leave out --port" in cli("ui", recorded, "--port", site.port, "--no-browser", status=2).stderr
