"""How soon each screen of `evstore ui` is there, on large stores and beside optuna-dashboard."""

import socket
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from urllib.parse import urlencode

import evstore
from tests.benchmarks.figures import Figure
from tests.benchmarks.pages_browser import chromium, load_s, started, tab, ui
from tests.benchmarks.pages_stores import long_run, many_runs

_START = "the command, until it prints its address"
# Its fastest storage, with the trials already in memory.
_DASHBOARD = """
import sys, optuna, optuna_dashboard
optuna.logging.disable_default_handler()
storage = optuna.storages.InMemoryStorage()
study = optuna.create_study(storage=storage, sampler=optuna.samplers.RandomSampler(1))
study.optimize(lambda trial: trial.suggest_float("x", -1, 1) ** 2, int(sys.argv[1]))
print(flush=True)
optuna_dashboard.run_server(storage, host="127.0.0.1", port=int(sys.argv[2]))
"""
_PLOTTED = """(trials) => [...document.querySelectorAll(".js-plotly-plot")].some(
    (plot) => plot._fullData?.[0]?.x?.length === trials && plot.querySelector(".point, canvas")
)"""


def visit(browser, db, run):
    """A new server and an empty cache. Each screen is opened as soon as the one before is there."""
    query = urlencode({"q": "select operator, count(*), min(loss) from candidates group by all"})
    began = time.perf_counter()
    with tab(browser) as page, ui(db) as address:
        yield _START, time.perf_counter() - began
        yield "runs", load_s(page, address(""))
        began = time.perf_counter()
        yield "a run", load_s(page, address("run", f"run={run}"))
        page.locator("[aria-busy]:not(#findings)").first.wait_for(state="detached")
        yield "a run, with all below the window but its findings", time.perf_counter() - began
        began = time.perf_counter()
        page.evaluate("document.querySelector('#findings').scrollIntoView()")
        page.locator("[aria-busy]").first.wait_for(state="detached")
        yield "its findings, once scrolled to", time.perf_counter() - began
        yield "a candidate", load_s(page, address("candidate", f"run={run}"))
        began = time.perf_counter()
        assert page.goto(address("compare")).ok
        yield "compare all, its verdicts and tables", time.perf_counter() - began
        page.locator(".chart svg").first.wait_for()
        yield "compare all, with its first chart", time.perf_counter() - began
        yield "SQL over all candidates", load_s(page, address("sql", query))


def screens(browser, db, size, repeats):
    with evstore.open(db) as store:
        run = store.runs["run"][-1]
    seconds = defaultdict(list)
    for _ in range(repeats):
        for screen, took_s in visit(browser, db, run):
            seconds[screen].append(took_s)
    for screen, samples in seconds.items():
        yield Figure(f"{size}: {screen}", samples, "s", at_most=None if screen == _START else 1)


def dashboard_s(browser, trials):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with started(sys.executable, "-c", _DASHBOARD, trials, port) as server, tab(browser) as page:
        server.stdout.readline()
        time.sleep(1)
        began = time.perf_counter()
        page.goto(f"http://127.0.0.1:{port}/dashboard/studies/0")
        page.wait_for_function(_PLOTTED, arg=trials, polling=20)
        return time.perf_counter() - began


def run_s(browser, db):
    with ui(db) as address, tab(browser) as page:
        time.sleep(1)
        return load_s(page, address("run", "run=long"))


def beside_dashboard(browser, db, repeats):
    pairs = [(run_s(browser, db), dashboard_s(browser, 10_000)) for _ in range(repeats)]
    yield Figure("a run of a million candidates, from an empty cache", [ours for ours, _ in pairs], "s")
    yield Figure("optuna-dashboard on 10,000 trials, likewise", [theirs for _, theirs in pairs], "s")
    yield Figure("the ratio of those", [ours / theirs for ours, theirs in pairs], "x", at_most=0.5)


def measure(quick):
    repeats = 1 if quick else 3
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        million = long_run(Path(folder, "million.duckdb"), 1_000_000)
        long = million if quick else long_run(Path(folder, "long.duckdb"), 5_000_000)
        yield from screens(browser, long, f"{2 if quick else 10} million events", repeats)
        yield from screens(browser, many_runs(Path(folder, "many.duckdb"), 1000), "1,000 runs", repeats)
        yield from beside_dashboard(browser, million, repeats)
