"""`evstore ui` in a process of its own, and a browser that can reach only this machine."""

import shutil
import subprocess
import time
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.benchmarks.figures import EVSTORE

PATIENCE_MS = 180_000
_LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
_READY = """(selector) => ![...document.querySelectorAll(selector)].some((part) =>
    (part.ariaBusy || !part.querySelector("svg")) && part.getBoundingClientRect().top < innerHeight
)"""


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[_LOOPBACK_ONLY])


@contextmanager
def tab(browser):
    """It has nothing cached."""
    with browser.new_page(viewport={"width": 1280, "height": 800}) as page:
        page.set_default_timeout(PATIENCE_MS)
        yield page


@contextmanager
def started(*command):
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as child:
        try:
            yield child
        finally:
            child.terminate()


@contextmanager
def ui(db):
    """Gives the address of any screen."""
    with started(EVSTORE, "ui", db, "--no-browser") as server:
        home, _, token = server.stdout.readline().decode().strip().partition("?")
        yield lambda screen, asked="": f"{home}{screen}?{asked}&{token}"


def load_s(page, address):
    """Until the window is filled: every panel in it has come, and every chart in it is drawn."""
    began = time.perf_counter()
    assert page.goto(address).ok
    page.wait_for_function(_READY, arg="[aria-busy], .chart", polling=20)
    return time.perf_counter() - began
