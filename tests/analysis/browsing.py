"""What the tests of the report and of the live page share."""

from contextlib import contextmanager

import evstore
from tests.analysis.loops import HOSTILE

SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 99 99" {}>{}</svg>'
PATIENCE_MS = 120_000


@contextmanager
def watched(browser, home, **options):
    """Whatever a test does, the page must ask for nothing outside `home`, log nothing and draw all."""
    with browser.new_page(**options) as page:
        trouble = []
        page.set_default_timeout(PATIENCE_MS)
        page.on("request", lambda asked: asked.url.startswith((home, "data:")) or trouble.append(asked.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(str(what)))
        yield page
        assert page.evaluate("[...document.images].filter(i => !i.naturalWidth).map(i => i.alt)") == []
        assert trouble == [], trouble


def draw_all(page):
    """Wait for every panel, and bring each chart into view so that it is drawn."""
    page.locator("[aria-busy]").first.wait_for(state="detached")
    for chart in page.locator(".chart").all():
        chart.scroll_into_view_if_needed()
        chart.locator("svg").first.wait_for()


def fits(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    return page.evaluate("document.documentElement.scrollWidth") <= width


def hostile_store(db):
    inside = '<script>top.hit=1</script><image href="leak.png"/><circle r="{}" fill="red"/>'
    with evstore.record(db, HOSTILE, settings={HOSTILE: HOSTILE}) as run:
        parent = None
        for radius, operator in enumerate([None, HOSTILE, "__proto__", "constructor", "a.b[0]\x1b\x00"]):
            content = SVG.format('onload="top.hit=1"', inside.format(radius))
            parent = run.draw(parent, operator, {HOSTILE: 9 - radius}, content, element=HOSTILE, edit=HOSTILE)
            run.admit(run.draw(parent, operator, {HOSTILE: 9 - radius}, content))
    return db
